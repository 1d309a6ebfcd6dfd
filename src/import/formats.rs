//! The kinds of report, and how each is known.

use std::path::Path;

use super::figures::Vendor::{self, Intel, Xilinx};
use super::finding::Finding;
use super::text::Parsed;
use super::{hls, intel, vitis};

pub(super) struct Format {
    pub vendor: Vendor,
    pub title: &'static str,
    /// Its name in a vendor's folders, where `*` is any text.
    pattern: &'static str,
    /// Words that no other kind has, for a file that was renamed.
    marker: &'static str,
    pub parse: fn(&str) -> Parsed<Finding>,
}

/// Where two kinds give the same figure, the earlier one's is kept.
static FORMATS: [Format; 11] = [
    Format {
        vendor: Intel,
        title: "a Quartus report",
        pattern: "acl_quartus_report.txt",
        marker: "Logic utilization:",
        parse: intel::quartus,
    },
    Format {
        vendor: Intel,
        title: "a summary of aoc",
        pattern: "summary.json",
        marker: "\"estimatedResources\"",
        parse: intel::summary,
    },
    Format {
        vendor: Intel,
        title: "an area report of aoc",
        pattern: "area*.json",
        marker: "\"max_resources\"",
        parse: intel::area,
    },
    Format {
        vendor: Intel,
        title: "a loop report of aoc",
        pattern: "loops.json",
        marker: "\"Pipelined\"",
        parse: intel::loops,
    },
    Format {
        vendor: Intel,
        title: "an fmax and II report of aoc",
        pattern: "fmax_ii.json",
        marker: "\"basicblocks\"",
        parse: intel::blocks,
    },
    Format {
        vendor: Intel,
        title: "a description of an aoc build",
        pattern: "info.json",
        marker: "\"AOC Version\"",
        parse: intel::info,
    },
    Format {
        vendor: Xilinx,
        title: "a routed utilization report",
        pattern: "*kernel_util_routed.rpt",
        marker: "| User Budget",
        parse: vitis::utilization,
    },
    Format {
        vendor: Xilinx,
        title: "a description of an xclbin",
        pattern: "*.xclbin.info",
        marker: "xclbin Information",
        parse: vitis::xclbin_info,
    },
    Format {
        vendor: Xilinx,
        title: "an HLS report",
        pattern: "*_csynth.rpt",
        marker: "HLS Report for",
        parse: hls::text_report,
    },
    Format {
        vendor: Xilinx,
        title: "an HLS report in XML",
        pattern: "*csynth.xml",
        marker: "<PerformanceEstimates>",
        parse: hls::xml_report,
    },
    Format {
        vendor: Xilinx,
        title: "a system estimate",
        pattern: "*system_estimate*.xtxt",
        marker: "Kernels mapped to",
        parse: vitis::system_estimate,
    },
];

impl Format {
    pub(super) fn named(path: &Path) -> Option<&'static Self> {
        let name = path.file_name()?.to_string_lossy();
        FORMATS.iter().find(|format| matches(format.pattern, &name))
    }

    pub(super) fn marked(text: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| text.contains(format.marker))
    }

    /// All the patterns, for people.
    pub(super) fn names() -> String {
        FORMATS.each_ref().map(|format| format.pattern).join(", ")
    }

    pub(super) fn rank(&self) -> usize {
        FORMATS.iter().take_while(|format| format.title != self.title).count()
    }
}

/// Why a file of no known kind is not read.
pub(super) fn refusal(text: &str) -> String {
    if text.contains("\"quartusFitClockSummary\"") {
        "it is not needed: acl_quartus_report.txt has the clock and the area after routing".into()
    } else {
        format!("it is none of the reports that stencl reads: {}", Format::names())
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(start).is_some_and(|rest| {
        rest.char_indices().any(|(skipped, _)| matches(pattern, &rest[skipped..]))
    })
}
