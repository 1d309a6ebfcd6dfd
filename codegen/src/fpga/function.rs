//! What kernels and dataflow functions have in common: a signature, and a loop over tiles.

use serde::{Serialize, Serializer};
use stencl_manifest::{Access, Parameter, Shape};

use super::Source;
use super::areas::Strips;
use super::compute::Compute;
use super::dataflow::Blocks;
use super::helpers::Packing;
use super::mover::Transfer;
use crate::ir::ArgumentId;
use crate::opencl::{Names, comment, storage_type};
use crate::stream::{Kernel, Mover, Plan};

/// The context of `fpga/function.cl.tera`.
#[derive(Serialize)]
pub(super) struct Function {
    pub name: String,
    comment: String,
    linkage: Linkage,
    pub parameters: Vec<Variable>,
    pub prologue: Vec<String>,
    pub strips: Option<Strips>,
    pub areas: Vec<String>,
    body: Body,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Linkage {
    Kernel,
    Autorun,
    Dataflow,
    Helper,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Body {
    Mover(Box<Transfer>),
    Compute(Box<Compute>),
    Blocks(Blocks),
    Calls(Vec<String>),
}

/// A parameter. A template sees its declaration.
#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub declaration: String,
    /// What the host passes for it, if it is a kernel's.
    pub value: Option<Parameter>,
}

impl Serialize for Variable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.declaration)
    }
}

impl Function {
    pub(super) fn new(name: String, note: &str, linkage: Linkage, body: Body) -> Self {
        let (parameters, prologue, areas) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            name,
            comment: comment(note),
            linkage,
            parameters,
            prologue,
            strips: None,
            areas,
            body,
        }
    }

    /// Takes `variables` as parameters, but for the sizes that are baked in.
    pub(super) fn take(&mut self, plan: &Plan<'_>, variables: impl IntoIterator<Item = Variable>) {
        for variable in variables {
            let baked = plan.options.size.and_then(|size| match variable.value {
                Some(Parameter::Width) => Some(size.width),
                Some(Parameter::Height) => Some(size.height),
                Some(Parameter::Pitch) => Some(size.width.next_multiple_of(plan.row_alignment)),
                _ => None,
            });
            match baked {
                Some(value) => self.prologue.push(format!("{} = {value};", variable.declaration)),
                None => self.parameters.push(variable),
            }
        }
    }

    /// The statement that calls it with `area`, and with variables named as its other parameters.
    pub(super) fn call(&self, area: &str) -> String {
        let names = self.parameters.iter().map(|variable| variable.name.as_str());
        let names: Vec<_> = names.map(|name| if name == "area" { area } else { name }).collect();
        format!("{}({});", self.name, names.join(", "))
    }

    /// Its entry in the manifest, if it is a kernel.
    pub(super) fn launch(&self) -> Option<stencl_manifest::Kernel> {
        let shape = match self.linkage {
            Linkage::Kernel => Shape::Task,
            Linkage::Autorun => Shape::Autorun,
            Linkage::Dataflow | Linkage::Helper => return None,
        };
        let values = self.parameters.iter().filter_map(|variable| variable.value.clone());
        Some(stencl_manifest::Kernel::new(&self.name, shape, values.collect()))
    }
}

impl Variable {
    pub(super) fn constant(ty: &str, name: &str, value: Option<Parameter>) -> Self {
        Self { name: name.to_owned(), declaration: format!("const {ty} {name}"), value }
    }

    /// `width`, `height` and `pitch`.
    pub(super) fn sizes() -> [Self; 3] {
        [("width", Parameter::Width), ("height", Parameter::Height), ("pitch", Parameter::Pitch)]
            .map(|(name, value)| Self::constant("int", name, Some(value)))
    }

    /// A mover's buffer, as memory words.
    pub(super) fn pointer(
        plan: &Plan<'_>,
        mover: &Mover,
        access: Access,
        names: &mut Names,
    ) -> Self {
        let buffer = &plan.buffers[mover.buffer];
        let word = Packing::new(buffer.element, mover.word_lanes).c_type();
        let constant = if access == Access::Read { "const " } else { "" };
        let name = names.fresh(&buffer.name);
        Self {
            declaration: format!("__global {constant}{word} *restrict {name}"),
            name,
            value: Some(Parameter::Buffer { name: buffer.name.clone(), access }),
        }
    }
}

impl Source<'_> {
    /// The run-time arguments that `kernels` read, in the graph's order.
    pub(super) fn arguments_of(&self, kernels: &[Kernel]) -> Vec<Variable> {
        let graph = self.plan.graph;
        let stages = kernels.iter().flat_map(|kernel| &kernel.stages);
        let mut read: Vec<_> = stages.flat_map(|&(id, _)| graph[id].body.arguments()).collect();
        read.sort();
        read.dedup();
        let variable = |id: ArgumentId| {
            let value = graph[id].parameter.clone();
            let ty = storage_type(graph[id].ty, 1);
            Variable::constant(&ty, &self.arguments[id.index()], Some(value))
        };
        read.into_iter().map(variable).collect()
    }
}
