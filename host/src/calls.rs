//! Turns a manifest's passes into the calls of one run: rounds laid out, and parameters filled in.

use std::collections::BTreeMap;
use std::sync::Arc;

use stencl_manifest::{
    Access, Iteration, Kernel, Manifest, Parameter, Pass, Round, Scalar, Shape, Size, Steps,
};

use crate::Error;
use crate::cl::Memory;
use crate::error::bail;
use crate::launch::{Call, Range, Value};
use crate::module::Entry;

/// All that one run of a design is given.
pub(crate) struct Run<'a> {
    pub manifest: &'a Manifest,
    pub entries: &'a BTreeMap<String, Arc<Entry>>,
    pub frame: Size,
    pub memories: BTreeMap<&'a str, &'a Arc<Memory>>,
    /// One value for each of the manifest's arguments.
    pub arguments: &'a [Scalar],
}

impl Run<'_> {
    /// The calls of each pass, as often as it runs.
    pub fn passes(&self) -> Result<Vec<Vec<Call>>, Error> {
        let Manifest { passes, iterations, .. } = self.manifest;
        let mut calls = Vec::new();
        for (position, pass) in passes.iter().enumerate() {
            match iterations.iter().find(|iteration| iteration.passes.contains(&position)) {
                None => calls.push(self.pass(pass, None)?),
                Some(iteration) if iteration.passes.start == position => {
                    for round in iteration.rounds(self.steps(iteration)) {
                        for pass in &passes[iteration.passes.clone()] {
                            calls.push(self.pass(pass, Some((iteration, round)))?);
                        }
                    }
                }
                Some(_) => {}
            }
        }
        Ok(calls)
    }

    fn steps(&self, iteration: &Iteration) -> u32 {
        match &iteration.steps {
            Steps::Fixed(steps) => *steps,
            Steps::Argument(name) => self.argument(name).raw() as u32,
        }
    }

    fn argument(&self, name: &str) -> Scalar {
        let position = self.manifest.arguments.iter().position(|argument| argument.name == name);
        self.arguments[position.expect("a checked manifest declares every name")]
    }

    fn pass(&self, pass: &Pass, round: Option<(&Iteration, Round)>) -> Result<Vec<Call>, Error> {
        let size = pass.extent.at(self.frame);
        let int = |value: u32| Value::Scalar((value as i32).into());
        let value = |parameter: &Parameter| {
            Ok(match (parameter, round) {
                (Parameter::Buffer { name, access }, _) => {
                    let name =
                        round.map_or(&**name, |(iteration, round)| iteration.buffer(round, name));
                    Value::Memory(self.memories[name].clone(), *access != Access::Read)
                }
                (Parameter::Argument { name }, _) => Value::Scalar(self.argument(name)),
                (Parameter::Width, _) => int(size.width),
                (Parameter::Height, _) => int(size.height),
                (Parameter::Layers, _) => int(size.layers),
                (Parameter::Pitch, _) => int(self.manifest.pitch_of(pass.extent, self.frame)),
                (Parameter::Side { axis, side }, _) => int(side.at(axis.length(self.frame))),
                (Parameter::StepsLeft, Some((_, round))) => Value::Scalar(round.steps_left.into()),
                (Parameter::Constant { value }, _) => Value::Scalar((*value).into()),
                (other, _) => bail!(Manifest, "this host cannot pass {other:?} here"),
            })
        };
        let call = |kernel: &Kernel| {
            let values = kernel.parameters.iter().map(value).collect::<Result<_, Error>>()?;
            let entry = self.entries[&kernel.name].clone();
            Ok(Call { entry, values, range: range(kernel.shape, size) })
        };
        pass.kernels.iter().filter(is_enqueued).map(call).collect()
    }
}

pub(crate) fn is_enqueued(kernel: &&Kernel) -> bool {
    kernel.shape != Shape::Autorun
}

fn range(shape: Shape, size: Size) -> Range {
    let (groups, local) = match shape {
        Shape::Grid { tile, work_group: [across, down] } => (
            [size.width.div_ceil(tile[0]), size.height.div_ceil(tile[1]), size.layers],
            [across, down, 1],
        ),
        Shape::Groups { count, items } => ([count, 1, 1], [items, 1, 1]),
        _ => return Range::TASK,
    };
    let global = std::array::from_fn(|axis| groups[axis] as usize * local[axis] as usize);
    Range { global, local: Some(local.map(|side| side as usize)) }
}
