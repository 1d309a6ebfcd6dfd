//! Writes the kernels of a plan: one module for each strategy fills its template.

mod accumulator;
mod attached;
mod binder;
mod bins;
mod block;
mod bound;
mod direct;
mod kernel;
mod list;
mod local;
mod march;
mod pixel;
mod place;
mod scan;
mod search;
mod signature;
mod slide;
mod tables;
mod vectors;

use stencl_manifest::Manifest;

use self::accumulator::SideKernel;
use self::kernel::FusedKernel;
use self::signature::Signature;
use super::context::Context;
use super::plan::{Buffers, Fused, Launch, ShortRound, span};
use super::source::SourceFile;
use crate::ir::Extent;
use crate::opencl::{Preamble, render};
use crate::schedule::Strategy;

/// The source of `launches`. They are added to `manifest` as its passes, and the `short` rounds to its iterations.
pub fn write(
    context: &Context<'_>,
    (launches, buffers): (&[Launch], &Buffers<'_>),
    short: &[ShortRound<'_>],
    manifest: &mut Manifest,
) -> String {
    let graph = context.graph;
    let (mut file, preamble) = SourceFile::new(graph, manifest);
    let is_alone = launches.iter().filter_map(Launch::fused).count() == 1;
    let mut first_passes = Vec::new();
    let whole = launches.iter().map(|launch| (launch, buffers));
    for (launch, buffers) in whole.chain(short.iter().map(|it| (&it.launch, &it.buffers))) {
        first_passes.push(file.manifest.passes.len());
        match launch {
            Launch::Images(fused) => {
                let hint = match is_alone && first_passes.len() <= launches.len() {
                    true => graph.name().to_owned(),
                    false => format!("{}_{}", graph.name(), graph[fused.group.last()].name),
                };
                write_fused(context, fused, &hint, buffers, &preamble, &mut file);
            }
            Launch::March(plan) => march::write(context, plan, buffers, &preamble, &mut file),
            Launch::Search(plan) => search::write(context, plan, buffers, &preamble, &mut file),
            Launch::Tables(kernel) => {
                let (source, launch) = tables::print(kernel, graph, &preamble, &mut file.names);
                file.add(source, [launch], Extent::FRAME);
            }
            Launch::Engine(engine) => {
                let placements = graph.images().map(|(image, _)| buffers.placement(image));
                engine.write(context, placements.collect(), &preamble, &mut file);
            }
            Launch::Scan(plan) => scan::write(context, plan, buffers, &preamble, &mut file),
            Launch::Bins(stages) => bins::write(context, stages, buffers, &preamble, &mut file),
            Launch::Lists(stages) => list::write(context, stages, buffers, &mut file),
        }
        file.end_part();
    }
    first_passes.push(file.manifest.passes.len());
    for iteration in graph.iterations() {
        let repeated = span(launches, iteration);
        let passes = first_passes[repeated.start]..first_passes[repeated.end];
        file.manifest.iterations.push(graph.launch(iteration, passes));
    }
    let source = file.finish(&preamble);
    for (round, pass) in short.iter().zip(manifest.passes.split_off(first_passes[launches.len()])) {
        let rounds = &mut manifest.iterations[round.iteration].short_rounds;
        rounds.push(stencl_manifest::ShortRound { steps: round.steps, pass });
    }
    source
}

/// Writes a kernel on images, between those that start and finish its reductions and histograms.
fn write_fused(
    context: &Context<'_>,
    fused: &Fused,
    hint: &str,
    buffers: &Buffers<'_>,
    preamble: &Preamble,
    file: &mut SourceFile<'_>,
) {
    let signature = &Signature::new(context, fused, hint, (buffers, preamble), file);
    let side = SideKernel { context, fused, of: &signature.name, all: &signature.accumulators };
    side.write_clear(file);
    let SourceFile { names, helpers, .. } = file;
    let kernel = &FusedKernel { context, fused, preamble, signature, helpers };
    let source = match fused.shape.strategy {
        Strategy::Direct => render("ndrange/direct.cl.tera", &direct::plan(kernel, names)),
        Strategy::Block => render("ndrange/block.cl.tera", &block::plan(kernel, names)),
        Strategy::Local => render("ndrange/local.cl.tera", &local::plan(kernel, names)),
        Strategy::Slide => render("ndrange/slide.cl.tera", &slide::plan(kernel, names)),
        Strategy::March => unreachable!("a march is a launch of its own"),
    };
    file.add(source, [signature.launch()], fused.grid());
    side.write_finish(file);
}
