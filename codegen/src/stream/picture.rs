//! A picture of a plan: kernels as boxes, and FIFOs as arrows with their width and depth.

use layout::backends::svg::SVGWriter;
use layout::gv::{DotParser, GraphBuilder};
use stencl_manifest::{Access, Buffer};

use super::{Kernel, Launch, Node, Pass, Plan, Stream};
use crate::ir::{ImageId, Pattern};

/// A box lists this many of its stages.
const LISTED_STAGES: usize = 8;
/// With more FIFOs, untangling the arrows or routing long ones can take minutes.
const MANY_FIFOS: usize = 24;
const LONGEST_ARROW: usize = 4;

/// One compute unit of each pass, in Graphviz's language.
pub fn dot(plan: &Plan<'_>) -> String {
    describe(plan, usize::MAX)
}

/// The same picture, laid out.
pub fn svg(plan: &Plan<'_>) -> String {
    let is_large = plan.passes.iter().map(|pass| pass.fifos.len()).sum::<usize>() > MANY_FIFOS;
    let dot = describe(plan, if is_large { LONGEST_ARROW } else { usize::MAX });
    let graph = DotParser::new(&dot).process().expect("the picture is valid DOT");
    let (mut builder, mut writer) = (GraphBuilder::new(), SVGWriter::new());
    builder.visit_graph(&graph);
    builder.get().do_it(false, is_large, false, &mut writer);
    // The library lists its font classes in the order of a hash map.
    let text = writer.finalize();
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.chunk_by_mut(|a, b| a.starts_with(".a") && b.starts_with(".a")).for_each(<[_]>::sort);
    lines.concat()
}

/// An arrow that would pass more than `longest` kernels ends at the name of its reader instead.
fn describe(plan: &Plan<'_>, longest: usize) -> String {
    let buffer = |(index, buffer): (usize, &Buffer)| {
        let bank = buffer.bank.map_or(String::new(), |bank| format!(", bank {bank}"));
        let label = format!("{}\\n{}{bank}", plain(&buffer.name), buffer.element);
        format!("buffer{index} [{}]", style("#e8e8e8", &label))
    };
    let passes = (0..plan.passes.len()).flat_map(|index| statements(plan, index, longest));
    let singles =
        plan.launches.iter().enumerate().flat_map(|(at, launch)| single(plan, at, launch));
    let lines: Vec<_> =
        plan.buffers.iter().enumerate().map(buffer).chain(passes).chain(singles).collect();
    format!("digraph pipeline {{\n    {};\n}}\n", lines.join(";\n    "))
}

/// The box of a launch that is one kernel, with its arrows.
fn single(plan: &Plan<'_>, position: usize, launch: &Launch) -> Vec<String> {
    let (stages, images) = match launch {
        Launch::Stream(_) => return Vec::new(),
        Launch::Tables(kernel) => (kernel.stages.clone(), kernel.tables.clone()),
        Launch::Engine(id) => {
            let read = plan.graph[*id].tables.iter().map(|&image| (image, Access::Read));
            let mut all: Vec<_> = read
                .chain(plan.graph[*id].results.iter().map(|&image| (image, Access::Write)))
                .collect();
            all.dedup_by_key(|&mut (image, access)| (plan.buffer_of(image), access));
            (vec![*id], all)
        }
        Launch::Resample(kernel) => (
            vec![kernel.stage],
            vec![(kernel.source, Access::Read), (kernel.result, Access::Write)],
        ),
    };
    let names = stages.iter().take(LISTED_STAGES).map(|&stage| plain(&plan.graph[stage].name));
    let (id, label) = (format!("launch{position}"), names.collect::<Vec<_>>().join("\\n"));
    let arrows = images.into_iter().filter_map(|(image, access)| direct(plan, &id, image, access));
    [format!("{id} [{}]", style("#d9ead3", &label))].into_iter().chain(arrows).collect()
}

/// The arrow between a kernel and a buffer that it reaches without a mover.
fn direct(plan: &Plan<'_>, kernel: &str, image: ImageId, access: Access) -> Option<String> {
    let buffer = format!("buffer{}", plan.buffer_of(image)?);
    Some(if access == Access::Read {
        format!("{buffer} -> {kernel}")
    } else {
        format!("{kernel} -> {buffer}")
    })
}

fn statements(plan: &Plan<'_>, index: usize, longest: usize) -> Vec<String> {
    let pass = &plan.passes[index];
    let id = |node| match node {
        Node::Reader(at) => format!("pass{index}_reader{at}"),
        Node::Kernel(at) => format!("pass{index}_kernel{at}"),
        Node::Writer(at) => format!("pass{index}_writer{at}"),
        Node::List(at) => format!("pass{index}_list{at}"),
    };
    let arrow = |from: &str, to: &str, label: &str| format!("{from} -> {to} [label=\"{label}\"]");
    let node = |node| format!("{} [{}]", id(node), node_style(plan, pass, node));
    let mut lines: Vec<_> = pass.nodes().map(node).collect();

    let bursts =
        format!("{} bits, bursts of {}", plan.options.port_bits, plan.options.burst_words());
    for (at, reader) in pass.readers.iter().enumerate() {
        lines.push(arrow(&format!("buffer{}", reader.buffer), &id(Node::Reader(at)), &bursts));
    }
    let position = |node| if let Node::Kernel(at) = node { at } else { 0 };
    for (at, fifo) in pass.fifos.iter().enumerate() {
        let mut to = id(fifo.to);
        if position(fifo.to).saturating_sub(position(fifo.from)) > longest {
            to = format!("pass{index}_fifo{at}");
            let label = format!("to {}", plain(&plan.name(pass, fifo.to)));
            lines.push(format!("{to} [{}]", style("#ffffff", &label)));
        }
        let image = plain(&plan.graph[fifo.image].name);
        let label = format!("{image}\\n{} bits, depth {}", plan.width(fifo), fifo.depth);
        lines.push(arrow(&id(fifo.from), &to, &label));
    }
    for (at, writer) in pass.writers.iter().enumerate() {
        lines.push(arrow(&id(Node::Writer(at)), &format!("buffer{}", writer.buffer), &bursts));
    }
    for (at, list) in pass.lists.iter().enumerate() {
        lines.push(arrow(&id(Node::List(at)), &format!("buffer{}", list.buffer), "entries"));
    }
    for (at, kernel) in pass.kernels.iter().enumerate() {
        let stages = kernel.stages.iter().map(|&(stage, _)| &plan.graph[stage]);
        let totals =
            stages.filter(|s| matches!(s.pattern, Pattern::Reduce(_) | Pattern::Histogram));
        let read = kernel.tables.iter().map(|held| (held.table, Access::Read));
        let tables = read.chain(totals.map(|stage| (stage.results[0], Access::Write)));
        let kernel = id(Node::Kernel(at));
        lines.extend(tables.filter_map(|(table, access)| direct(plan, &kernel, table, access)));
    }
    lines
}

fn node_style(plan: &Plan<'_>, pass: &Pass, node: Node) -> String {
    let units = match pass.tiling.bands {
        1 => String::new(),
        units => format!("\\n{units} compute units"),
    };
    match node {
        Node::Kernel(at) => style("#cfe3ff", &(stages(plan, &pass.kernels[at]) + &units)),
        _ => style("#fff2cc", &(plain(&plan.name(pass, node)) + &units)),
    }
}

fn stages(plan: &Plan<'_>, kernel: &Kernel) -> String {
    let names = kernel.stages.iter().map(|&(stage, _)| plain(&plan.graph[stage].name));
    let mut lines: Vec<_> = names.take(LISTED_STAGES).collect();
    if kernel.stages.len() > LISTED_STAGES {
        lines.push(format!("and {} more", kernel.stages.len() - LISTED_STAGES));
    }
    let total = |each: fn(&Stream) -> u32| kernel.streams.iter().map(each).sum::<u32>();
    let counts =
        [("line", total(Stream::line_buffers)), ("plane", total(|s| s.planes.len() as u32))];
    let counts = counts.into_iter().filter(|&(_, count)| count > 0);
    lines.extend(counts.map(|(kind, count)| format!("{kind} buffers: {count}")));
    lines.join("\\n")
}

fn style(colour: &str, label: &str) -> String {
    format!("shape=box, style=filled, fillcolor=\"{colour}\", label=\"{label}\"")
}

/// A user's name, with nothing in it that DOT or XML would read as markup.
fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "_")
}
