//! A picture of a plan: kernels as boxes, and FIFOs as arrows with their width and depth.

use std::fmt::Write;

use layout::backends::svg::SVGWriter;
use layout::gv::{DotParser, GraphBuilder};

use super::{Kernel, Node, Pass, Plan};

/// A box lists this many of its stages.
const LISTED_STAGES: usize = 8;

/// One compute unit of each pass, in Graphviz's language.
pub fn dot(plan: &Plan<'_>) -> String {
    let mut text = String::from("digraph pipeline {\n");
    let mut line = |line: String| _ = writeln!(text, "    {line};");
    for (index, buffer) in plan.buffers.iter().enumerate() {
        let bank = buffer.bank.map_or(String::new(), |bank| format!(", bank {bank}"));
        let label = format!("{}\\n{}{bank}", plain(&buffer.name), buffer.element);
        line(format!("buffer{index} [{}]", style("#e8e8e8", &label)));
    }
    for (index, pass) in plan.passes.iter().enumerate() {
        let id = |node| match node {
            Node::Reader(at) => format!("pass{index}_reader{at}"),
            Node::Kernel(at) => format!("pass{index}_kernel{at}"),
            Node::Writer(at) => format!("pass{index}_writer{at}"),
        };
        for node in pass.nodes() {
            line(format!("{} [{}]", id(node), node_style(plan, pass, node)));
        }
        let bursts = format!("{} bits, bursts of {}", plan.options.port_bits, plan.options.burst);
        for (at, reader) in pass.readers.iter().enumerate() {
            let (from, to) = (reader.buffer, id(Node::Reader(at)));
            line(format!("buffer{from} -> {to} [label=\"{bursts}\"]"));
        }
        for fifo in &pass.fifos {
            let image = plain(&plan.graph[fifo.image].name);
            let label = format!("{image}\\n{} bits, depth {}", plan.width(fifo), fifo.depth);
            line(format!("{} -> {} [label=\"{label}\"]", id(fifo.from), id(fifo.to)));
        }
        for (at, writer) in pass.writers.iter().enumerate() {
            let (from, to) = (id(Node::Writer(at)), writer.buffer);
            line(format!("{from} -> buffer{to} [label=\"{bursts}\"]"));
        }
    }
    text + "}\n"
}

/// The picture that [`dot`] describes, laid out.
pub fn svg(dot: &str) -> String {
    let graph = DotParser::new(dot).process().expect("the picture is valid DOT");
    let (mut builder, mut writer) = (GraphBuilder::new(), SVGWriter::new());
    builder.visit_graph(&graph);
    builder.get().do_it(false, false, false, &mut writer);
    writer.finalize()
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
