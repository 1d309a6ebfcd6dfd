//! A pass as kernels that channels or pipes join: the targets `aoc` and `sdaccel`.

use stencl_manifest::{Access, Parameter};

use super::Source;
use super::areas::Areas;
use super::compute::Compute;
use super::fifos::{Channel, Link};
use super::function::{Body, Function, Linkage, Variable};
use super::mover::Transfer;
use crate::stream::{Kernel, Mover, Node, Pass};

/// One compute unit of a pass.
struct Unit<'a> {
    pass: &'a Pass,
    areas: &'a Areas,
    links: Vec<Link>,
    band: u32,
}

impl Source<'_> {
    pub(super) fn add_kernels(&mut self, pass: &Pass, areas: &Areas) {
        let mut starts = Vec::new();
        for band in 0..pass.tiling.bands {
            let unit = Unit { pass, areas, links: self.links(pass), band };
            for node in pass.nodes() {
                let name = self.plan.name(pass, node);
                let mut function = match node {
                    Node::Reader(at) => self.mover(&unit, &name, &pass.readers[at], Access::Read),
                    Node::Kernel(at) => self.stages(&unit, &pass.kernels[at], &mut starts),
                    Node::Writer(at) => self.mover(&unit, &name, &pass.writers[at], Access::Write),
                };
                function.strips = areas.strips.clone();
                self.functions.push(function);
            }
        }
        if !starts.is_empty() {
            self.add_starter(pass, &starts);
        }
    }

    fn mover(&mut self, unit: &Unit<'_>, name: &str, mover: &Mover, access: Access) -> Function {
        let name = self.kernel_name(name);
        let pointer = Variable::pointer(self.plan, mover, access, &mut self.names.scope());
        let link = &unit.links[mover.fifo.index()];
        let transfer = Transfer::new(self, unit.pass, mover, link, &pointer.name);
        let mut function = transfer.into_function(name, Linkage::Kernel);
        function.take(self.plan, [pointer].into_iter().chain(Variable::sizes()));
        function.areas.push(match access {
            Access::Read => unit.areas.fetched("area", unit.band),
            _ => unit.areas.kept("area", unit.band),
        });
        function
    }

    /// An `autorun` kernel adds the channel that starts it to `starts`.
    fn stages(&mut self, unit: &Unit<'_>, kernel: &Kernel, starts: &mut Vec<String>) -> Function {
        let autorun = self.plan.options.autorun;
        let hint = format!("compute_{}", kernel.name);
        let name = if autorun { self.names.fresh(&hint) } else { self.kernel_name(&hint) };
        let start = autorun.then(|| self.names.fresh(&format!("start_{}", kernel.name)));
        let (compute, lines) = Compute::new(self, unit.pass, kernel, &unit.links);
        let linkage = if autorun { Linkage::Autorun } else { Linkage::Kernel };
        let mut function = compute.into_function(name, linkage);

        let sizes = Variable::sizes().into_iter().take(2);
        function.take(self.plan, sizes.chain(self.arguments_of(std::slice::from_ref(kernel))));
        if let Some(start) = start {
            let fields = function.parameters.drain(..);
            let fields =
                fields.map(|field| format!("{} = setup.{};", field.declaration, field.name));
            let wait = format!("const Setup setup = read_channel_intel({start});");
            function.prologue.splice(..0, [wait].into_iter().chain(fields));
            let ty = "Setup".to_owned();
            self.channels.push(Channel { comment: None, ty, name: start.clone(), depth: 1 });
            starts.push(start);
        } else if function.parameters.is_empty() && !self.intel {
            // Every kernel that Xilinx shows has a parameter.
            function.parameters.push(Variable::constant("int", "unused", Some(Parameter::Height)));
        }
        // Inside the loop over strips, Intel's compiler would make a copy for each strip under way.
        function.prologue.extend(lines.iter().map(|line| format!("{};", line.declaration)));
        function.areas.push(unit.areas.fetched("area", unit.band));
        if kernel.outputs.iter().any(|port| !unit.pass[port.fifo].joins_kernels()) {
            function.areas.push(unit.areas.kept("kept", unit.band));
        }
        function
    }

    /// The kernel that hands each `autorun` kernel of a pass what others take as parameters.
    fn add_starter(&mut self, pass: &Pass, starts: &[String]) {
        let sizes = || Variable::sizes().into_iter().take(2);
        let all = self.plan.passes.iter().flat_map(|pass| self.arguments_of(&pass.kernels));
        for field in sizes().chain(all).collect::<Vec<_>>() {
            let field = field.declaration.trim_start_matches("const ").to_owned();
            if !self.setup.contains(&field) {
                self.setup.push(field);
            }
        }
        let taken: Vec<_> = sizes().chain(self.arguments_of(&pass.kernels)).collect();
        let mut lines = vec!["Setup setup = {0};".to_owned()];
        lines.extend(taken.iter().map(|field| format!("setup.{0} = {0};", field.name)));
        lines.extend(starts.iter().map(|start| format!("write_channel_intel({start}, setup);")));
        let (name, note) = (self.kernel_name("start_stages"), "Lets the stages run for one frame.");
        let mut function = Function::new(name, note, Linkage::Kernel, Body::Calls(lines));
        function.take(self.plan, taken);
        self.functions.push(function);
    }
}
