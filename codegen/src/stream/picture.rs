//! A picture of a plan: kernels as boxes, and FIFOs as arrows with their width and depth.

use layout::backends::svg::SVGWriter;
use layout::gv::{DotParser, GraphBuilder};
use stencl_manifest::Buffer;

use super::{Kernel, Node, Pass, Plan};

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
    writer.finalize()
}

/// An arrow that would pass more than `longest` kernels ends at the name of its reader instead.
fn describe(plan: &Plan<'_>, longest: usize) -> String {
    let buffer = |(index, buffer): (usize, &Buffer)| {
        let bank = buffer.bank.map_or(String::new(), |bank| format!(", bank {bank}"));
        let label = format!("{}\\n{}{bank}", plain(&buffer.name), buffer.element);
        format!("buffer{index} [{}]", style("#e8e8e8", &label))
    };
    let passes = (0..plan.passes.len()).flat_map(|index| statements(plan, index, longest));
    let lines: Vec<_> = plan.buffers.iter().enumerate().map(buffer).chain(passes).collect();
    format!("digraph pipeline {{\n    {};\n}}\n", lines.join(";\n    "))
}

fn statements(plan: &Plan<'_>, index: usize, longest: usize) -> Vec<String> {
    let pass = &plan.passes[index];
    let id = |node| match node {
        Node::Reader(at) => format!("pass{index}_reader{at}"),
        Node::Kernel(at) => format!("pass{index}_kernel{at}"),
        Node::Writer(at) => format!("pass{index}_writer{at}"),
    };
    let arrow = |from: &str, to: &str, label: &str| format!("{from} -> {to} [label=\"{label}\"]");
    let node = |node| format!("{} [{}]", id(node), node_style(plan, pass, node));
    let mut lines: Vec<_> = pass.nodes().map(node).collect();

    let bursts = format!("{} bits, bursts of {}", plan.options.port_bits, plan.options.burst);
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
    match kernel.streams.iter().map(|stream| stream.lines).sum() {
        0u32 => {}
        count => lines.push(format!("line buffers: {count}")),
    }
    lines.join("\\n")
}

fn style(colour: &str, label: &str) -> String {
    format!("shape=box, style=filled, fillcolor=\"{colour}\", label=\"{label}\"")
}

/// A user's name, with nothing in it that DOT or XML would read as markup.
fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "_")
}
