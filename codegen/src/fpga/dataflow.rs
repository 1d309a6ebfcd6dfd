//! A pass as one dataflow region: the target `vitis`.
//!
//! The region's FIFOs are written as arrays, and an emulator runs its functions one after another.
//! So that the source means the same either way, the region takes a block of rows at a time, as many
//! as the arrays hold. Only the line buffers live from one block to the next.

use serde::Serialize;
use stencl_manifest::Access;

use super::areas::Areas;
use super::compute::Compute;
use super::fifos::Link;
use super::function::{Body, Function, Linkage, Variable};
use super::mover::Transfer;
use super::{Source, divided_up};
use crate::opencl::offset;
use crate::stream::{Mover, Node, Pass};

/// The context of `fpga/blocks.cl.tera`.
#[derive(Clone, Serialize)]
pub(super) struct Blocks {
    rows: u32,
    /// Twice the padded width of a strip that may be narrower than `span`.
    room: Option<String>,
    span: u32,
    bottom: String,
    call: String,
}

impl Source<'_> {
    pub(super) fn add_dataflow(&mut self, pass: &Pass, areas: &Areas) {
        let (plan, tiling) = (self.plan, &pass.tiling);
        let rows = tiling.block_rows.expect("a dataflow pass has blocks");
        let links = self.links(pass);
        let (region, lines) = self.add_region(pass, &links, rows);
        let padded = divided_up("area.right - area.left", plan.row_alignment);
        let blocks = Blocks {
            rows,
            room: tiling.strips.then(|| format!("({padded}) * {}", 2 * plan.row_alignment)),
            span: tiling.span,
            bottom: offset("area.bottom", pass.kernels[0].drain.rows),
            call: region.call("area"),
        };
        let from_host: Vec<_> =
            region.parameters.iter().filter(|p| p.value.is_some()).cloned().collect();
        self.functions.push(region);
        for band in 0..tiling.bands {
            let name = self.kernel_name(plan.graph.name());
            let note = "Runs the dataflow region over its part of a frame.";
            let mut kernel =
                Function::new(name, note, Linkage::Kernel, Body::Blocks(blocks.clone()));
            kernel.take(plan, from_host.iter().cloned());
            kernel.prologue.extend(lines.iter().map(|line| format!("{};", line.declaration)));
            kernel.strips = areas.strips.clone();
            kernel.areas = vec![areas.fetched("area", band), areas.kept("kept", band)];
            self.functions.push(kernel);
        }
    }

    /// Adds the region's functions, and gives the region itself and its line buffers.
    fn add_region(&mut self, pass: &Pass, links: &[Link], rows: u32) -> (Function, Vec<Variable>) {
        let plan = self.plan;
        let name = self.names.fresh(&format!("{}_block", plan.graph.name()));
        let hint = |node: Node| match node {
            Node::Kernel(_) => format!("compute_{}", plan.name(pass, node)),
            _ => plan.name(pass, node),
        };
        let mut names: Vec<_> = pass.nodes().map(|node| self.names.fresh(&hint(node))).collect();
        let (compute, lines) = self.dataflow_stages(pass, links, names.remove(pass.readers.len()));

        let mut scope = self.names.scope();
        lines.iter().for_each(|line| _ = scope.fresh(&line.name));
        let readers = pass.readers.iter().map(|reader| (reader, Access::Read));
        let movers = readers.chain(pass.writers.iter().map(|writer| (writer, Access::Write)));
        let pointer = |(mover, access)| (mover, Variable::pointer(plan, mover, access, &mut scope));
        let movers: Vec<_> = movers.map(pointer).collect();
        let mut parts: Vec<_> = (movers.iter().zip(names))
            .map(|((mover, pointer), name)| self.dataflow_mover(pass, mover, links, name, pointer))
            .collect();
        parts.insert(pass.readers.len(), compute);
        let area = |node| if matches!(node, Node::Writer(_)) { "kept" } else { "area" };
        let calls = parts.iter().zip(pass.nodes()).map(|(part, node)| part.call(area(node)));

        let note = "Streams a block of rows. Each array becomes a FIFO between two functions.";
        let mut region = Function::new(name, note, Linkage::Dataflow, Body::Calls(calls.collect()));
        region.parameters.extend(movers.into_iter().map(|(_, pointer)| pointer));
        region.parameters.extend(lines.iter().cloned().chain(places(&["area", "kept"])));
        region.parameters.extend(Variable::sizes());
        region.parameters.extend(self.arguments_of(&pass.kernels));
        region.prologue.extend(links.iter().map(|link| {
            let entries = rows * pass.tiling.span / link.packing.lanes;
            format!("{} {}[{entries}];", link.packing.c_type(), array(link).name)
        }));
        self.functions.extend(parts);
        (region, lines)
    }

    fn dataflow_stages(
        &mut self,
        pass: &Pass,
        links: &[Link],
        name: String,
    ) -> (Function, Vec<Variable>) {
        let (compute, lines) = Compute::new(self, pass, &pass.kernels[0], links);
        let mut function = compute.into_function(name, Linkage::Helper);
        function.parameters.extend(links.iter().map(array).chain(lines.iter().cloned()));
        function.parameters.extend(places(&["area", "kept"]));
        function.parameters.extend(Variable::sizes().into_iter().take(2));
        function.parameters.extend(self.arguments_of(&pass.kernels));
        (function, lines)
    }

    fn dataflow_mover(
        &mut self,
        pass: &Pass,
        mover: &Mover,
        links: &[Link],
        name: String,
        pointer: &Variable,
    ) -> Function {
        let link = &links[mover.fifo.index()];
        let transfer = Transfer::new(self, pass, mover, link, &pointer.name);
        let mut function = transfer.into_function(name, Linkage::Helper);
        function.parameters = vec![pointer.clone(), array(link)];
        function.parameters.extend(places(&["area"]).chain(Variable::sizes()));
        function
    }
}

fn array(link: &Link) -> Variable {
    let (name, _) = link.array().expect("a dataflow region has arrays");
    let declaration = format!("{} *{name}", link.packing.c_type());
    Variable { name: name.to_owned(), declaration, value: None }
}

/// These areas, and the rows of the block.
fn places(areas: &[&str]) -> impl Iterator<Item = Variable> {
    let rows = ["block_top", "block_bottom"].map(|name| Variable::constant("int", name, None));
    areas.iter().map(|name| Variable::constant("Area", name, None)).chain(rows)
}
