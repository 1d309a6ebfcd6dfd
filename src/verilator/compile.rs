//! Builds the program that simulates a core.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use stencl_codegen::Generated;
use stencl_codegen::fpga::module_name;
use stencl_manifest::{Manifest, Role};
use xxhash_rust::xxh64::xxh64;

use crate::cxx;
use crate::failure::{Failure, Result};

/// The program's file.
pub(super) const PROGRAM: &str = "simulation";
/// The folder of Verilator's C++. No design has a name with a hyphen.
const MODEL: &str = "verilated-model";
const HARNESS: &str = include_str!("harness.h");
const USER: &str = "`verilator`";

/// What a simulation is compiled for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Run,
    Trace,
    Test,
}

/// Builds [`PROGRAM`] in `folder`. Verilator's own library is kept in `cache`.
pub(super) fn compile(
    generated: &Generated,
    folder: &Path,
    purpose: Purpose,
    cache: Option<&Path>,
) -> Result {
    let Manifest { design, source, .. } = &generated.manifest;
    fs::write(folder.join(source), &generated.source).map_err(no_room)?;
    let (own, level): (&[_], _) = match purpose {
        Purpose::Run => (&[], "-O1"),
        Purpose::Trace => (&["--trace"], "-O1"),
        Purpose::Test => (&["-Wall"], "-O0"),
    };
    let traces = matches!(purpose, Purpose::Trace);
    let options = ["--cc", "--prefix", "Core", "--Mdir", MODEL, "--output-split", "0"];
    let top = ["--top-module", &module_name(design), source];
    verilator(folder, &[&options[..], &top, own].concat())?;

    let root =
        PathBuf::from(verilator(folder, &["--getenv", "VERILATOR_ROOT"])?.trim()).join("include");
    let mut options: Vec<OsString> = vec!["-std=c++17".into(), "-pthread".into(), "-w".into()];
    options.extend([format!("-DVM_TRACE={}", u8::from(traces)).into(), level.into()]);
    options.extend(
        [root.join("vltstd"), root].into_iter().flat_map(|path| ["-I".into(), path.into()]),
    );
    let library = library(&options, cache.unwrap_or(folder))?;

    let files =
        fs::read_dir(folder.join(MODEL)).map_err(no_room)?.flatten().map(|file| file.path());
    let mut parts: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|end| end == "cpp")).collect();
    parts.sort();
    let includes: String = parts
        .iter()
        .map(|part| format!("#include {:?}\n", part.file_name().unwrap_or_default()))
        .collect();
    let main = folder.join(MODEL).join("main.cc");
    fs::write(&main, includes + &self::main(generated)).map_err(no_room)?;
    let files = [main, library.join("library.o"), "-o".into(), folder.join(PROGRAM)];
    options.extend(["-include".into(), library.join("harness.h").into()]);
    cxx::compile(USER, design, &options, &files)
}

/// Runs Verilator in `folder`, and gives what it prints.
fn verilator(folder: &Path, arguments: &[&str]) -> Result<String> {
    match Command::new("verilator").args(arguments).current_dir(folder).output() {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(output) => Err(Failure::job(format!(
            "`verilator` failed:\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        ))),
        Err(error) => Err(Failure::job(format!(
            "`verilator` did not start: {error}; install release 5 or later, as with `apt install verilator`"
        ))),
    }
}

/// The folder within `parent` that has Verilator's library and the harness, both compiled. Those take
/// several times as long as a small core.
fn library(options: &[OsString], parent: &Path) -> Result<PathBuf> {
    let versions =
        (verilator(Path::new("."), &["--version"])?, cxx::version(USER)?, env::var_os("CXXFLAGS"));
    let key = xxh64(format!("{versions:?} {options:?} {HARNESS}").as_bytes(), 0);
    let folder = parent.join(format!("verilator-{key:016x}"));
    if folder.is_dir() {
        return Ok(folder);
    }
    let draft = fs::create_dir_all(parent)
        .and_then(|()| stencl_host::drafts::folder_in(parent))
        .map_err(no_room)?;
    let parts = "#include <verilated.cpp>\n#include <verilated_threads.cpp>\n#if VM_TRACE\n#include <verilated_vcd_c.cpp>\n#endif\n";
    for (name, text, kind, product) in [
        ("library.cc", parts, "c++", "library.o"),
        ("harness.h", HARNESS, "c++-header", "harness.h.gch"),
    ] {
        let [source, product] = [name, product].map(|name| draft.path().join(name));
        fs::write(&source, text).map_err(no_room)?;
        cxx::compile(
            USER,
            name,
            options,
            &["-c".into(), "-x".into(), kind.into(), source, "-o".into(), product],
        )?;
    }
    // Another run may have been faster.
    fs::rename(&draft, &folder)
        .or_else(|error| folder.is_dir().then_some(()).ok_or(error))
        .map_err(no_room)?;
    Ok(folder)
}

/// Tells the harness of the core's ports. Every register and RAM starts with random bits.
fn main(Generated { manifest, patience, .. }: &Generated) -> String {
    let beats = manifest.buffers.iter().filter_map(|buffer| manifest.beats(buffer));
    let streams = beats.map(|beats| {
        let (name, is_input) = (&beats.port.name, beats.buffer.role == Role::Input);
        let marks = ["valid", "ready", "user", "last"]
            .map(|role| format!("core.{name}_t{role}"))
            .join(", ");
        format!(
            "{{\"`{name}`\", {is_input}, {}, {}, &core.{name}_tdata, {marks}}},\n",
            beats.data_bytes(),
            beats.beat_bytes()
        )
    });
    let signals = "wdata rdata wstrb awvalid awready wvalid wready bvalid bready arvalid arready rvalid rready";
    let signals: String =
        signals.split(' ').map(|name| format!(", core.s_axi_control_{name}")).collect();
    let control = match manifest.registers.is_empty() {
        true => "nullptr".to_owned(),
        false => format!(
            "new harness::Control{{&core.s_axi_control_awaddr, &core.s_axi_control_araddr, sizeof core.s_axi_control_awaddr{signals}}}"
        ),
    };
    format!(
        "int main(int, char **arguments) {{\nVerilatedContext context;\ncontext.randReset(2);\ncontext.randSeed(1);\n\
         context.traceEverOn(VM_TRACE);\nCore core(&context);\n\
         harness::Bench<Core>(core, {{\n{}}}, {control}, {patience}, arguments[1]).serve();\n}}\n",
        streams.collect::<String>()
    )
}

pub(super) fn no_room(error: std::io::Error) -> Failure {
    Failure::job(format!("the simulation in Verilator cannot write its files: {error}"))
}
