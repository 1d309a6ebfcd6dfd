//! The vendor's build files: a makefile for each target, and the settings of `v++`.

use serde::Serialize;
use stencl_manifest::{Manifest, Parameter, Target};

use super::function::{Function, Variable};
use crate::opencl::render;
use crate::stream::Plan;

/// The context of the makefiles and of the `.cfg` files.
#[derive(Serialize)]
struct Build<'a> {
    design: &'a str,
    source: &'a str,
    makefile: String,
    tool: &'static str,
    platform: &'a str,
    clock: Option<u32>,
    banked: bool,
    kernels: Vec<&'a str>,
    places: Vec<Place<'a>>,
    config: Option<Config>,
}

/// A kernel's pointer, and the bank that it is wired to.
#[derive(Serialize)]
struct Place<'a> {
    kernel: &'a str,
    parameter: &'a str,
    bank: String,
}

#[derive(Serialize)]
struct Config {
    compile: String,
    link: String,
    depth: u32,
}

/// The vendor's compiler for an FPGA target.
pub fn tool(target: Target) -> &'static str {
    match target {
        Target::Sdaccel => "xocc",
        Target::Vitis => "v++",
        _ => "aoc",
    }
}

/// Each file's name and text.
pub(super) fn files(
    plan: &Plan<'_>,
    manifest: &Manifest,
    functions: &[Function],
) -> Vec<(String, String)> {
    let (options, design) = (&plan.options, manifest.design.as_str());
    let kernels = || functions.iter().filter(|function| function.launch().is_some());
    let depths = plan.passes.iter().flat_map(|pass| &pass.fifos).map(|fifo| fifo.depth);
    let build = Build {
        design,
        source: &manifest.source,
        makefile: format!("{design}.mk"),
        tool: tool(options.target),
        platform: options.board.as_ref().map_or("", |board| &board.platform),
        clock: options.clock,
        banked: plan.buffers.iter().any(|buffer| buffer.bank.is_some()),
        kernels: kernels().map(|kernel| kernel.name.as_str()).collect(),
        places: kernels()
            .flat_map(|kernel| kernel.parameters.iter().filter_map(|p| place(plan, kernel, p)))
            .collect(),
        config: (options.target == Target::Vitis).then(|| Config {
            compile: format!("{design}.compile.cfg"),
            link: format!("{design}.link.cfg"),
            depth: depths.max().expect("every pass writes an image"),
        }),
    };
    let makefile = if options.is_xilinx() { "fpga/xilinx.mk.tera" } else { "fpga/aoc.mk.tera" };
    let mut files = vec![(build.makefile.clone(), render(makefile, &build))];
    if let Some(Config { compile, link, .. }) = &build.config {
        files.push((compile.clone(), render("fpga/compile.cfg.tera", &build)));
        files.push((link.clone(), render("fpga/link.cfg.tera", &build)));
    }
    files
}

fn place<'a>(plan: &Plan<'_>, kernel: &'a Function, pointer: &'a Variable) -> Option<Place<'a>> {
    let Some(Parameter::Buffer { name, .. }) = &pointer.value else { return None };
    let bank = plan.buffers.iter().find(|buffer| buffer.name == *name)?.bank? as usize;
    let board = plan.options.board.as_ref();
    let bank = board.map_or(format!("DDR[{bank}]"), |board| board.memory.banks[bank].clone());
    Some(Place { kernel: &kernel.name, parameter: &pointer.name, bank })
}
