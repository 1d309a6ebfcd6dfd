//! C++ for AMD's Vitis HLS.

use super::abilities::{
    BuildFile, Dialect, Emulation, Fabric, Mode, Ports, Processes, StreamPorts, Tools, Vendor,
};
use super::xilinx;
use crate::opencl::Language;

pub(super) const DIALECT: Dialect = Dialect {
    folders: &["phrases", "v++", "vitis-hls"],
    language: Language::Cpp,
    processes: Processes::Streams { budget: 24 },
    compiler: xilinx::COMPILER,
    ports: Ports { least_burst_words: 2, ..xilinx::PORTS },
    stream_ports: Some(StreamPorts::Axi),
    fabric: Fabric { builds_fma: true, ..xilinx::FABRIC },
    tools: Tools {
        vendor: Vendor::Xilinx,
        compiler: "v++",
        package: "AMD Vitis",
        extension: "xclbin",
        build_files: &[
            BuildFile::new("Makefile", "mk"),
            // A component has one top function.
            BuildFile {
                for_others: Some("hls_config.*.cfg"),
                ..BuildFile::new("hls_config.cfg", "hls_config.cfg")
            },
            BuildFile::new("run_hls.tcl", "run_hls.tcl"),
            BuildFile::new("hls_helpers.h", "helpers.h"),
            BuildFile { is_for_linker: true, ..BuildFile::new("*.link.cfg", "link.cfg") },
        ],
        modes: &[
            Mode::Csim,
            Mode::Report,
            Mode::Cosim,
            Mode::Ip,
            Mode::Emulation,
            Mode::Profile,
            Mode::Hardware,
        ],
        emulation: Emulation::Csim,
        emulation_options: &[],
        others: &[on_hls(Mode::Csim), on_hls(Mode::Report), on_hls(Mode::Cosim), on_hls(Mode::Ip)],
        synthesis: None,
    },
};

/// A mode that links nothing needs only the HLS compiler.
const fn on_hls(mode: Mode) -> (Mode, &'static str, &'static str) {
    (mode, "vitis-run", "AMD Vitis, whose releases before 2023.2 have `vitis_hls` instead")
}
