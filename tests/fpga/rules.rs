//! Every attribute, pragma, name, depth and built-in function in the sources, against what the
//! vendors' manuals allow: Xilinx's UG1393 and Intel's Programming Guide.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use stencl::designs::{gridding, harris, sobel};
use stencl::{Generated, Size, Target};

use crate::beyond_windows::{self, cramped, narrow_case};
use crate::cases::{Case, TARGETS, awkward, bits, with};
use crate::engines;
use crate::form_cases::in_memory;
use crate::support::random::Limits;

/// OpenCL 1.0's math and work-item functions, the reinterpretations, and three integer functions.
const XILINX_BUILTINS: &str = "abs min max acos asin atan atan2 cbrt ceil copysign cos cosh exp exp2 \
    fabs floor fma fmax fmin fmod hypot log log10 log2 pow rint round sin sinh sqrt tan tanh trunc \
    as_int as_uint as_long as_ulong as_float as_double barrier get_global_id get_group_id \
    get_local_id";
const HDL_WORDS: &str = "in out inout input output signal wire reg buffer port begin end entity";

pub fn sources(target: Target) -> &'static [Generated] {
    static ALL: LazyLock<[Vec<Generated>; 3]> = LazyLock::new(|| TARGETS.map(generate_all));
    &ALL[TARGETS.iter().position(|&known| known == target).unwrap()]
}

fn generate_all(target: Target) -> Vec<Generated> {
    let mut designs = stencl::designs::all();
    designs.extend([bits::design(), engines::wild::design(), engines::stamps::design()]);
    designs.extend([engines::tinted::design(), engines::squared::design()]);
    designs.push(engines::with(&engines::tinted::design(), "layout=interleaved"));
    designs.push(engines::with(&gridding::design(), "layout=interleaved unroll=8"));
    designs.push(harris::design().with_size(Size::new(640, 480)));
    designs.push(with(awkward::design(), &[("vector", 40)]));
    if target == Target::Aoc {
        designs.push(with(awkward::design(), &[("autorun", true)]));
        designs.push(with(awkward::design(), &[("interface", "stream")]));
    }
    let limits = Limits { stages: 4, radius: 2, operations: 8 };
    designs.extend((0..12).map(|seed| Case::random(seed, target, limits, Size::new(9, 9)).design));
    designs.extend(beyond_windows::designs().into_iter().map(|design| cramped(design, 3)));
    designs.extend((0..12).map(|seed| narrow_case(seed, target, Size::new(9, 9)).design));
    designs.extend((0..13).map(|seed| in_memory(seed, target, Size::new(9, 9), 4).design));
    designs.iter().map(|design| design.generate_unchecked(target).unwrap()).collect()
}

/// The first group of each match.
pub fn found<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|groups| groups.get(1).unwrap().as_str()).collect()
}

/// The source with no comments, and each statement or header on one line.
pub fn code(source: &str) -> String {
    let lines = source.lines().map(str::trim).filter(|line| !line.starts_with("//"));
    lines
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
        .replace(",\n", ", ")
        .replace(" =\n", " = ")
}

/// Each line that has a pragma or an attribute must begin one of the `forms`.
fn unknown_directive(code: &str, forms: &[&str]) -> Option<String> {
    let allowed = Regex::new(&format!("^(?:{})", forms.join("|"))).unwrap();
    let starts = [0].into_iter().chain(code.match_indices('\n').map(|(at, _)| at + 1));
    let line = |start: usize| code[start..].lines().next().unwrap_or_default();
    let is_directive =
        |&start: &usize| ["__attribute__", "#"].iter().any(|w| line(start).contains(w));
    let mut directives = starts.filter(is_directive);
    directives.find(|&start| !allowed.is_match(&code[start..])).map(|start| line(start).to_owned())
}

const OPENCL_FORMS: [&str; 2] =
    [r"#pragma OPENCL FP_CONTRACT (ON|OFF)\n", r"#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"];

const INTEL_FORMS: [&str; 16] = [
    r#"#ifndef [SM]_AXIS_\w+\n#define [SM]_AXIS_\w+ "\w+"\n#endif\n"#,
    r#"(#define [SM]_AXIS_\w+ "\w+"\n)?#endif\nchannel \w+ \w+ __attribute__\(\(io\("#,
    r"channel \w+ \w+ __attribute__\(\(io\([SM]_AXIS_\w+\)\)\);\n",
    r"\w+ \w+\[\d+\]\[\d+\] __attribute__\(\(numbanks\((1|2|4|8|16|32|64)\), bankwidth\((1|2|4|8|32|64)\)\)\);\n",
    r"__attribute__\(\(reqd_work_group_size\(\d+, \d+, 1\)\)\)\n__attribute__\(\(num_simd",
    r"__attribute__\(\(num_simd_work_items\((1|2|4|8|16)\)\)\)\n__attribute__\(\(num_compute",
    r"__attribute__\(\(num_compute_units\([1-9]\d*\)\)\)\n__kernel void ",
    r"(#pragma ivdep array\(\w+\)\n)+for ",
    r"#pragma OPENCL EXTENSION cl_intel_channels : enable\n",
    r"channel \w+ \w+ __attribute__\(\(depth\([1-9]\d*\)\)\);\n",
    r"__attribute__\(\(max_global_work_dim\(0\)\)\)\n__kernel void ",
    r"__attribute__\(\(max_global_work_dim\(0\)\)\)\n__attribute__\(\(autorun\)\)\n",
    r"__attribute__\(\(autorun\)\)\n__kernel void \w+\(\)\n",
    r"#pragma unroll\nfor \(int \w+ = \d+; \w+ [<>]=? \d+; ",
    r"#pragma loop_coalesce 2\nfor [^\n]*\nfor ",
    r"(#pragma ivdep array\(\w+\) safelen\(\d+\)\n)+for ",
];

const XILINX_FORMS: [&str; 14] = [
    r"(__local )?\w+ \w+\[\d+\]\[\d+\] __attribute__\(\(xcl_array_partition\(complete, [012]\)\)\);\n",
    r"__attribute__\(\(xcl_pipeline_workitems\)\) \{\n",
    r#"(__attribute__\(\(xcl_dependence\(variable=\w+, type="inter", direction="(RAW|WAR)", dependent="false"\)\)\)\n)+#endif\n__attribute__\(\(xcl_pipeline_loop(\(1\))?\)\)\nfor "#,
    r"pipe [a-z]+(2|4|8|16)? [a-z][a-z0-9]* __attribute__\(\(xcl_reqd_pipe_depth\(\d+\)\)\);\n",
    r"__attribute__\(\(reqd_work_group_size\([1-9]\d*, [1-9]\d*, 1\)\)\)\n__kernel void \w+\(\w",
    r"__attribute__\(\(xcl_dataflow\)\)\nstatic void ",
    r"__attribute__\(\(always_inline\)\) static \w+ \w+\([^\n_]*(_[a-z]+[^\n_]*)*\)\n",
    r"__attribute__\(\(always_inline\)\) static void (read|write|compute|downsample|upsample)\w*\(",
    r"__attribute__\(\(xcl_pipeline_loop(\([1-9]\d*\))?\)\)\n(\w+: )?(for|while) ",
    r"__attribute__\(\(opencl_unroll_hint\)\)\nfor \(int \w+ = \d+; \w+ [<>]=? \d+; ",
    r"(const )?\w+ \w+(\[\d+\])+ __attribute__\(\(xcl_array_partition\(complete, 0\)\)\)( = \{[^\n]*\})?;\n",
    r#"(__attribute__\(\(xcl_dependence\(variable=\w+, type="inter", direction="RAW", distance=\d+, dependent="true"\)\)\)\n)+#endif\n__attribute__\(\(xcl_pipeline_loop(\([1-9]\d*\))?\)\)\n(for|while) "#,
    r"#if defined\(STENCL_XILINX\) \|\| defined\(__xilinx__\)\n__attribute__\(\(xcl_dependence",
    r"#endif\n",
];

fn forms(target: Target) -> Vec<&'static str> {
    [&OPENCL_FORMS[..], if target == Target::Aoc { &INTEL_FORMS } else { &XILINX_FORMS }].concat()
}

#[test]
fn every_directive_has_a_documented_spelling_and_place() {
    for target in TARGETS {
        for Generated { source, .. } in sources(target) {
            assert_eq!(unknown_directive(&code(source), &forms(target)), None, "{source}");
        }
    }
}

#[test]
fn the_check_of_directives_finds_planted_faults() {
    let faults = [
        (Target::Aoc, "safelen(16)", "safe_len(16)"),
        (Target::Aoc, "#pragma unroll", "__attribute__((opencl_unroll_hint))"),
        (Target::Sdaccel, "srcwords", "src_words"),
        (Target::Sdaccel, "complete, 0", "complete"),
        (Target::Vitis, "for (int tick", "stream: for (int tick"),
    ];
    for (target, sound, faulty) in faults {
        let source = sobel::design().generate(target).unwrap().source.replace(sound, faulty);
        assert!(unknown_directive(&code(&source), &forms(target)).is_some(), "{faulty}");
    }
}

#[test]
fn xilinx_sources_call_only_listed_builtins() {
    for target in [Target::Sdaccel, Target::Vitis] {
        let pipes = if target == Target::Sdaccel { "read_pipe_block write_pipe_block" } else { "" };
        for Generated { source, .. } in sources(target) {
            let code = Regex::new(r"__attribute__\(\(.*\)\)|#if .*")
                .unwrap()
                .replace_all(&code(source), "")
                .into_owned();
            let own = found(r"(?:static|__kernel) \w+ (\w+)\(", &code);
            let known = XILINX_BUILTINS.split(' ').chain(pipes.split(' ')).chain(own);
            let called: BTreeSet<_> = found(r"(\w+)\(", &code).into_iter().collect();
            let unknown: Vec<_> = called.difference(&known.collect()).copied().collect();
            assert_eq!(unknown, [""; 0], "{source}");
        }
    }
}

#[test]
fn each_channel_and_pipe_joins_one_writing_kernel_to_another_that_reads() {
    for target in [Target::Aoc, Target::Sdaccel] {
        for Generated { source, .. } in sources(target) {
            // The parts of a shared kernel count as kernels.
            let kernels: Vec<_> = source.split("\n}\n").collect();
            let names = found(r"\n(?:channel|pipe) \w+ (\w+)", source);
            assert_eq!(
                names.is_empty(),
                !["// Reads ", "// Cuts ", "// Takes "].iter().any(|note| source.contains(note))
            );
            let calls = ["write", "read"].map(|verb| {
                let call =
                    format!(r"{verb}_(?:channel_intel|channel_nb_intel|pipe_block)\((\w+)[,)]");
                kernels.iter().map(|kernel| found(&call, kernel)).collect::<Vec<_>>()
            });
            for name in names {
                let [writers, readers] = calls.each_ref().map(|calls| {
                    (0..calls.len()).filter(|&at| calls[at].contains(&name)).collect::<Vec<_>>()
                });
                // An I/O channel has one end outside, and a kept register's leads back to its kernel.
                let ends = [!name.starts_with("s_axis_"), !name.starts_with("m_axis_")];
                assert_eq!([writers.len(), readers.len()], ends.map(usize::from), "{name}");
                assert_eq!(
                    writers == readers,
                    ["kept_data", "kept_user", "kept_last"]
                        .iter()
                        .any(|kept| name.starts_with(kept)),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn pipes_have_legal_depths_and_vitis_has_none() {
    for Generated { source, .. } in sources(Target::Sdaccel) {
        for depth in found(r"xcl_reqd_pipe_depth\((\d+)\)", source) {
            let depth: u32 = depth.parse().unwrap();
            assert!(depth.is_power_of_two() && (16..=32768).contains(&depth), "{depth}");
        }
    }
    for Generated { source, manifest, .. } in sources(Target::Vitis) {
        assert_eq!(found(r"(\bpipe\b|_pipe_|\nglobal |\n__global )", &code(source)), [""; 0]);
        let kinds = "Computes stages on tables|Keeps one of|Repeats as|Sums each|Works out each item|Stage `\\w+`: (?:sums|buffers)";
        let singles = found(&format!(r"\n// ({kinds})"), source);
        assert_eq!(
            found("(xcl_dataflow)", source).len() + singles.len(),
            manifest.kernels().count()
        );
    }
}

#[test]
fn kernels_have_names_and_parameters_that_an_hdl_can_take() {
    for target in TARGETS {
        for Generated { source, manifest, .. } in sources(target) {
            let (code, fingerprint) = (code(source), manifest.fingerprint.as_ref().unwrap());
            let names = found(r"__kernel void (\w+)", &code);
            let launched: BTreeSet<_> = manifest.kernels().map(|kernel| &*kernel.name).collect();
            assert!(
                names.len() == launched.len() && names.iter().all(|own| launched.contains(own))
            );
            assert_eq!(names.iter().filter(|name| name.ends_with(fingerprint)).count(), 1);
            assert!(names.iter().all(|name| name.len() <= 31 && !name.contains("__")), "{names:?}");
            for parameters in found(r"__kernel void \w+\((.*)\)", &code) {
                assert_eq!(
                    parameters.matches('*').count(),
                    parameters.matches("*restrict").count()
                );
                let names = found(r"(\w+)(?:,|$)", parameters);
                assert!(HDL_WORDS.split(' ').all(|word| !names.contains(&word)), "{parameters}");
            }
        }
    }
}

/// A buffer keeps the promise if it has one index, which steps through at least that many values. A
/// histogram does if as many of its latest counts override what it reads. A scatter's promise depends
/// on its data, so the test `engines` watches it in a run.
#[test]
fn a_promised_dependence_distance_is_true() {
    for target in TARGETS {
        let mut promises = 0;
        for Generated { source, .. } in sources(target) {
            let code = code(source);
            for function in code.split(" void ").filter(|own| !own.contains("surveyed_view")) {
                let arrays = found(r"(?:ivdep array\(|variable=)(\w+)", function);
                let distances = found(r"(?:safelen\(|distance=)(\d+)", function);
                for (array, distance) in arrays.iter().zip(distances) {
                    if array.ends_with("_tile") {
                        continue;
                    }
                    if function.contains(&format!("_tally = {array}[")) {
                        let recent = array.replace("_counts", "_recent_counts");
                        assert_eq!(
                            found(&format!(r"uint {recent}\[\d+\]\[(\d+)\]"), function),
                            [distance]
                        );
                        continue;
                    }
                    let (slot, end) = match array.contains("_plane") {
                        true => ("plane_slot", "plane_ticks"),
                        false => ("slot", "columns"),
                    };
                    // A scan reads so many slots ahead. Its planes and a band have a whole row between a write and a read.
                    let mut ahead = 0;
                    match found(r"^(\w+?)_(?:above\d|back\d+_\w+_line|band)", array)[..] {
                        [image] => {
                            let lead =
                                found(&format!(r"int {image}_slot = slot \+ (\d+) >="), function);
                            ahead = lead.first().map_or(0, |lead| lead.parse().unwrap());
                        }
                        _ => assert_eq!(
                            found(&format!(r"\b{array}\[(\D\w*)\]"), function),
                            [slot; 2]
                        ),
                    }
                    if array.contains("_band") {
                        let row = found(r"int columns = max\(.*, (\d+)\);", function);
                        assert!(row.iter().all(
                            |least| least.parse::<u32>().unwrap() >= distance.parse().unwrap()
                        ));
                        continue;
                    }
                    let changes = found(&format!(r"\n(?:int )?{slot} = (.*);"), function);
                    let last =
                        found(&format!(r"^{slot} == (.*) \? 0 : {slot} \+ 1$"), changes[1])[0];
                    assert_eq!((changes.len(), changes[0]), (2, "0"));
                    // With a size that is baked in, the length of a row is a number.
                    let least = match last.parse::<u32>() {
                        Ok(last) => last + 1,
                        Err(_) => {
                            assert_eq!(last, format!("{end} - 1"));
                            let row = found(
                                r"int (?:columns = max\(.*,|plane_ticks = .* \*) (\d+)\)?;",
                                function,
                            );
                            row[0].parse().unwrap()
                        }
                    };
                    assert!(least - ahead >= distance.parse().unwrap(), "{array}");
                    promises += 1;
                }
            }
        }
        assert!(promises > 30, "{promises}");
    }
}

#[test]
fn no_control_path_divides() {
    for target in TARGETS {
        for vector in [1, 5, 16] {
            let source =
                with(harris::design(), &[("vector", vector)]).generate(target).unwrap().source;
            let divisions = found(r"(.*[/%].*)", &code(&source)).join("\n");
            // A division by a constant, once for each strip.
            let expected = "const int columns = max((right - left + 4) / 5, 16);";
            assert!(divisions.lines().all(|line| line == expected), "{divisions}");
        }
    }
}
