//! The vendor's build files: a makefile, and whatever settings it refers to.

use std::path::Path;

use serde::Serialize;
use stencl_manifest::Manifest;

use super::verilog::Ports;
use crate::fpga::dialect::{BuildFile, Dialect, Mode, Tools};
use crate::fpga::kernel::{Function, Module, Storage};
use crate::fpga::model;
use crate::fpga::plan::{Plan, pixel_traffic};
use crate::interface::TestCase;
use crate::ir::Pattern;
use crate::opencl::Templates;

/// A kernel that is tied to an SLR cannot spill over, and the area is only an estimate.
const MOST_OF_AN_SLR: f64 = 0.5;

/// The context of the makefiles and of the `.cfg` files.
#[derive(Serialize)]
struct Build<'a> {
    design: &'a str,
    source: &'a str,
    makefile: String,
    tool: &'static str,
    platform: &'a str,
    part: Option<&'a str>,
    /// The clock that was asked for, and that or else the usual one.
    clock: Option<u32>,
    mhz: u32,
    /// Whether it is an IP for a block design, and whether that design is generated too.
    is_ip: bool,
    is_overlay: bool,
    banked: bool,
    burst: u32,
    kernels: Vec<&'a str>,
    /// The kernel that the file is for, if each has its own.
    top: &'a str,
    /// Whether a loop keeps a promise only with the help of registers.
    forwards: bool,
    /// The files that a test bench reads.
    test_files: Vec<String>,
    /// Each kernel with its number of compute units.
    copies: Vec<(&'a str, u32)>,
    /// The kernels that have a memory port.
    movers: Vec<&'a str>,
    places: Vec<Place<'a>>,
    floorplan: Vec<Floor<'a>>,
    /// That of the deepest FIFO.
    fifo_depth: u32,
    /// For a Verilog core: Yosys's command, nextpnr's options, and its ports.
    synthesis: Option<&'static str>,
    nextpnr: String,
    core: Ports,
}

/// A kernel, and the super logic region that it is placed in.
#[derive(Serialize)]
struct Floor<'a> {
    kernel: &'a str,
    units: u32,
    slr: usize,
}

/// A kernel's pointer, and the bank that it is wired to.
#[derive(Serialize)]
struct Place<'a> {
    kernel: &'a str,
    units: u32,
    parameter: &'a str,
    /// Its position among the kernel's pointers.
    port: usize,
    bank: String,
}

/// How to build a generated design, in the folder that holds its files.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The vendor's compiler.
    pub tool: &'static str,
    /// The product that it comes with.
    pub package: &'static str,
    /// The file to give to `make -f`.
    pub makefile: String,
    /// The goal to make.
    pub goal: &'static str,
    /// The binary that it makes, or the folder of the reports.
    pub product: String,
    /// Whether it runs nextpnr, on a board that has options for that.
    pub routes: bool,
}

impl Recipe {
    /// The recipe for the manifest of an FPGA target.
    pub fn new(Manifest { design, target, .. }: &Manifest, mode: Mode) -> Self {
        let dialect = Dialect::of(*target).expect("only an FPGA target has a makefile");
        let Tools { compiler, package, extension, build_files, others, .. } = dialect.tools;
        let other = others.iter().find(|(served, ..)| *served == mode);
        let (_, tool, package) = other.copied().unwrap_or((mode, compiler, package));
        let goal = mode.name();
        let product = match mode.links() {
            true => format!("build/{goal}/{design}.{extension}"),
            false => format!("build/{goal}"),
        };
        let (makefile, routes) =
            (build_files[0].name.replace('*', design), dialect.is_rtl() && mode == Mode::Report);
        Self { tool, package, makefile, goal, product, routes }
    }

    /// The recipe for the bitstream of a design that is an overlay for PYNQ.
    pub fn of_overlay(manifest: &Manifest) -> Self {
        let recipe = Self::new(manifest, Mode::Hardware);
        let product = format!("build/{}/{}.bit", recipe.goal, manifest.design);
        Self { tool: "vivado", package: "AMD Vivado", product, ..recipe }
    }

    /// What a user types to follow it, where the design's files are in `folder`.
    pub fn command(&self, folder: &Path) -> String {
        let Self { makefile, goal, .. } = self;
        let file = if makefile == "Makefile" { String::new() } else { format!(" -f {makefile}") };
        format!("make -C {}{file} {goal}", folder.display())
    }
}

/// A kernel, and for each of its memory ports the name and the position of its buffer in the plan.
struct Linked<'a> {
    name: &'a str,
    /// The linker copies an NDRange kernel, and the runtime shares its work-groups among the copies.
    units: u32,
    ports: Vec<(&'a str, usize)>,
}

/// Each file's name and text. `kernels` have the names of their parameters.
pub(super) fn files(
    plan: &Plan<'_>,
    manifest: &Manifest,
    module: &Module,
    kernels: &[(&Function, Vec<String>)],
) -> Vec<(String, String)> {
    let (options, design) = (&plan.options, manifest.design.as_str());
    let kernels: Vec<_> =
        kernels.iter().map(|(kernel, names)| Linked::new(plan, module, kernel, names)).collect();
    let depths = module.variables().filter_map(|variable| match &variable.storage {
        Storage::Fifo(fifo) => Some(fifo.depth),
        _ => None,
    });
    let Recipe { tool, makefile, .. } = Recipe::new(manifest, Mode::Hardware);
    let is_overlay = options.overlay().is_some();
    let is_ip = is_overlay || options.dialect.is_ip_only(manifest);
    let mut build = Build {
        design,
        source: &manifest.source,
        makefile,
        tool,
        platform: options.board.as_ref().map_or("", |board| &board.platform),
        part: options.board.as_ref().and_then(|board| board.part.as_deref()),
        clock: options.clock,
        mhz: options.clock_mhz().unwrap_or(options.dialect.fabric.delays.usual_mhz),
        top: "",
        forwards: plan.graph.stages().any(|(_, stage)| stage.pattern == Pattern::Histogram),
        test_files: manifest.ports().iter().map(|port| TestCase::file(design, port)).collect(),
        is_ip,
        is_overlay,
        banked: plan.buffers.iter().any(|buffer| buffer.bank.is_some()),
        burst: options.burst_words(),
        kernels: kernels.iter().map(|kernel| kernel.name).collect(),
        copies: kernels.iter().map(|kernel| (kernel.name, kernel.units)).collect(),
        movers: kernels
            .iter()
            .filter(|kernel| !kernel.ports.is_empty())
            .map(|kernel| kernel.name)
            .collect(),
        places: kernels.iter().flat_map(|kernel| kernel.places(plan)).collect(),
        floorplan: floorplan(plan, &kernels),
        fifo_depth: depths.max().unwrap_or(1),
        synthesis: options.dialect.tools.synthesis.map(|synthesis| synthesis.command),
        nextpnr: options.board.as_ref().map_or(String::new(), |board| board.nextpnr.join(" ")),
        core: Ports::new(manifest),
    };
    let templates = Templates::of(options.dialect.folders);
    let mut files = Vec::new();
    let is_needed = |file: &&BuildFile| !(file.is_for_linker && is_ip);
    for BuildFile { name, template, for_others, .. } in
        options.dialect.tools.build_files.iter().filter(is_needed)
    {
        let others = for_others
            .iter()
            .flat_map(|name| kernels[1..].iter().map(|k| (k.name, name.replace('*', k.name))));
        for (top, name) in [(kernels[0].name, name.replace('*', design))].into_iter().chain(others)
        {
            build.top = top;
            files.push((name, templates.render(&format!("dialect/{template}.tera"), &build)));
        }
    }
    files
}

impl<'a> Linked<'a> {
    fn new(plan: &Plan<'_>, module: &Module, kernel: &'a Function, names: &'a [String]) -> Self {
        let ports = kernel.parameters.iter().zip(names).filter_map(|(&var, name)| {
            Some((name.as_str(), plan.buffer_named(module[var].buffer()?)?))
        });
        Self { name: &kernel.name, units: kernel.linkage.units(), ports: ports.collect() }
    }

    fn places(&self, plan: &Plan<'_>) -> impl Iterator<Item = Place<'a>> {
        self.ports.iter().enumerate().filter_map(|(port, &(parameter, buffer))| {
            Some(Place {
                kernel: self.name,
                units: self.units,
                parameter,
                port,
                bank: plan.memory_of(buffer)?,
            })
        })
    }
}

/// Puts each kernel beside the bank to which it moves the most, if the design is sure to fit there.
fn floorplan<'a>(plan: &Plan<'_>, kernels: &[Linked<'a>]) -> Vec<Floor<'a>> {
    let board = plan.options.board.as_ref().filter(|board| !board.memory.slrs.is_empty());
    let Some(board) = board else { return Vec::new() };
    let area = model::area(plan);
    let floor = |kernel: &Linked<'a>| {
        let mut traffic = vec![(0, 0); board.slr.len()];
        for &(_, buffer) in &kernel.ports {
            let slr = board.memory.slrs[plan.buffers[buffer].bank? as usize];
            let (bytes, ports) = &mut traffic[slr];
            (*bytes, *ports) = (*bytes + pixel_traffic(&plan.buffers[buffer]), *ports + 1);
        }
        let slr = (0..traffic.len()).rev().max_by_key(|&slr| traffic[slr])?;
        let fits = area.fullest(board.slr[slr].into()).1 <= MOST_OF_AN_SLR;
        fits.then_some(Floor { kernel: kernel.name, units: kernel.units, slr })
    };
    kernels.iter().filter_map(floor).collect()
}
