//! Builds the program of a C simulation.

use std::path::Path;
use std::{fs, io};

use stencl_codegen::Generated;
use stencl_manifest::Manifest;

use crate::cxx;
use crate::failure::Result;

/// The program's file.
pub(super) const PROGRAM: &str = "simulation";
/// No design has a name with a hyphen, so none of its files has these.
const MAIN: &str = "csim-main.cpp";
const INCLUDE: &str = "csim-include";

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("include/", $name)))),*] };
}

pub(super) fn write_sources(generated: &Generated, folder: &Path) -> io::Result<()> {
    for (name, text) in generated.files() {
        fs::write(folder.join(name), text)?;
    }
    write_main(generated, &driver(&generated.manifest), folder)
}

/// The stand-ins, and a program that has the source, with a thread for each process, and then `main`.
pub(super) fn write_main(generated: &Generated, main: &str, folder: &Path) -> io::Result<()> {
    fs::create_dir(folder.join(INCLUDE))?;
    for (name, text) in embed![
        "ap_axi_sdata.h",
        "ap_int.h",
        "csim.h",
        "csim_ports.h",
        "csim_threads.h",
        "hls_stream.h"
    ] {
        fs::write(folder.join(INCLUDE).join(name), text)?;
    }
    let Generated { manifest, processes, .. } = generated;
    let [declared, defined] = ["DECLARE", "DEFINE"].map(|verb| {
        processes.iter().map(|name| format!("{verb}_PROCESS({name})\n")).collect::<String>()
    });
    let source = &manifest.source;
    let text = format!("#include <csim.h>\n{declared}#include \"{source}\"\n{defined}{main}");
    fs::write(folder.join(MAIN), text)
}

/// A `main` that calls the kernels as a script says.
fn driver(manifest: &Manifest) -> String {
    let kernels: String = manifest
        .kernels()
        .map(|kernel| format!("    [] {{ csim::call({}); }},\n", kernel.name))
        .collect();
    format!(
        "static void (*const KERNELS[])() = {{\n{kernels}}};\n\
         int main() {{ return csim::main(KERNELS); }}\n"
    )
}

pub(super) fn compile(design: &str, folder: &Path, options: &[&str]) -> Result {
    // Hardware rounds each product, and a port reads pixels as words.
    let own = ["-std=c++14", "-O1", "-pthread", "-ffp-contract=off", "-fno-strict-aliasing"];
    let files =
        ["-I".into(), folder.join(INCLUDE), folder.join(MAIN), "-o".into(), folder.join(PROGRAM)];
    cxx::compile("`csim`", design, &[&own, options].concat(), &files)
}
