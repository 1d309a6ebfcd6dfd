//! Turns a manifest's passes into the calls of one run: rounds laid out, and parameters filled in.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use stencl_manifest::{
    Access, Iteration, Kernel, Manifest, Parameter, Pass, Round, Scalar, Shape, Size, Steps,
};

use crate::batches::Batch;
use crate::cl::{Memory, Texture};
use crate::error::bail;
use crate::launch::{Call, Range, Value};
use crate::layout::Layout;
use crate::module::Entry;
use crate::{Device, Error};

/// All that one run of a design is given.
pub(crate) struct Run<'a> {
    pub device: &'a Device,
    pub manifest: &'a Manifest,
    pub entries: &'a BTreeMap<String, Arc<Entry>>,
    pub frame: Size,
    pub memories: BTreeMap<&'a str, &'a Arc<Memory>>,
    /// One value for each of the manifest's arguments.
    pub arguments: &'a [Scalar],
}

/// Passes that follow each other, and the buffer in which they leave an iteration's first image.
pub(crate) struct Stretch<'a> {
    pub passes: Vec<Vec<Call>>,
    pub state: Option<&'a str>,
}

impl<'a> Run<'a> {
    /// The calls of each pass, as often as it runs.
    pub fn passes(&self) -> Result<Vec<Vec<Call>>, Error> {
        Ok(self.stretches()?.into_iter().flat_map(|stretch| stretch.passes).collect())
    }

    /// The same, cut where an iteration starts and after each round that takes a step.
    pub fn stretches(&self) -> Result<Vec<Stretch<'a>>, Error> {
        let Manifest { passes, iterations, .. } = self.manifest;
        let (mut all, mut calls) = (Vec::new(), Vec::new());
        for (position, pass) in passes.iter().enumerate() {
            match iterations.iter().find(|iteration| iteration.passes.contains(&position)) {
                None => calls.extend(self.batches(pass, None)?),
                Some(iteration) if iteration.passes.start == position => {
                    let first = iteration.carried.first();
                    all.push(Stretch {
                        passes: take(&mut calls),
                        state: first.map(|own| &*own.initial),
                    });
                    for round in iteration.rounds(self.steps(iteration)?) {
                        for pass in &passes[iteration.passes.clone()] {
                            calls.extend(self.batches(pass, Some((iteration, round)))?);
                        }
                        let state = first.filter(|_| round.steps_left > 0);
                        let state = state.map(|own| iteration.buffer(round, &own.after));
                        all.push(Stretch { passes: take(&mut calls), state });
                    }
                }
                Some(_) => {}
            }
        }
        all.push(Stretch { passes: calls, state: None });
        Ok(all)
    }

    fn steps(&self, iteration: &Iteration) -> Result<u32, Error> {
        let steps = match &iteration.steps {
            Steps::Fixed(steps) => *steps,
            Steps::Argument(name) => self.argument(name).raw() as u32,
        };
        if steps > Iteration::MAX_STEPS {
            bail!(Mismatch, "a run takes at most {} steps, not {steps}", Iteration::MAX_STEPS);
        }
        Ok(steps)
    }

    fn argument(&self, name: &str) -> Scalar {
        let position = self.manifest.arguments.iter().position(|argument| argument.name == name);
        self.arguments[position.expect("a checked manifest declares every name")]
    }

    fn memory(&self, name: &str, round: Option<(&Iteration, Round)>) -> Arc<Memory> {
        self.memories[round.map_or(name, |(iteration, round)| iteration.buffer(round, name))]
            .clone()
    }

    /// The calls of a pass, for each of its batches if it has any.
    fn batches(
        &self,
        pass: &Pass,
        round: Option<(&Iteration, Round)>,
    ) -> Result<Vec<Vec<Call>>, Error> {
        let Some(batch) = &pass.batch else { return Ok(vec![self.pass(pass, round, None)?]) };
        let buffer = self.manifest.buffer(&batch.buffer);
        let buffer = buffer.expect("a checked manifest declares every name");
        let layout = Layout::of(self.manifest, buffer, self.frame, self.arguments);
        let ([pitch, rows, layers], most) = (layout.padded, batch.layers as usize);
        let mut parameters = pass.kernels.iter().flat_map(|kernel| &kernel.parameters);
        let texture = parameters
            .any(|own| *own == Parameter::Texture)
            .then(|| Texture::new(self.device, [pitch, rows, most.min(layers)]).map(Arc::new));
        let (texture, layer_bytes) = (texture.transpose()?, layout.bytes() / layers);
        let calls = |first: usize| {
            let count = most.min(layers - first);
            let batch = Batch {
                memory: self.memory(&batch.buffer, round),
                bytes: first * layer_bytes..(first + count) * layer_bytes,
                region: [pitch, rows, count],
                texture: texture.clone(),
            };
            self.pass(pass, round, Some((first as u32, &batch)))
        };
        (0..layers).step_by(most).map(calls).collect()
    }

    fn pass(
        &self,
        pass: &Pass,
        round: Option<(&Iteration, Round)>,
        batch: Option<(u32, &Batch)>,
    ) -> Result<Vec<Call>, Error> {
        let size = pass.extent.given(self.frame, self.arguments);
        let int = |value: u32| Value::Scalar((value as i32).into());
        let value = |parameter: &Parameter| {
            Ok(match (parameter, round) {
                (Parameter::Buffer { name, access }, _) => {
                    Value::Memory(self.memory(name, round), *access != Access::Read)
                }
                (Parameter::Argument { name }, _) => Value::Scalar(self.argument(name)),
                (Parameter::Width, _) => int(size.width),
                (Parameter::Height, _) => int(size.height),
                (Parameter::Layers, _) => int(size.layers),
                (Parameter::Pitch, _) => int(self.manifest.pitch_of(pass.extent, self.frame)),
                (Parameter::Side { axis, side }, _) => {
                    int(side.given(axis.length(self.frame), self.arguments))
                }
                (Parameter::BatchStart, _) if let Some((first, _)) = batch => int(first),
                (Parameter::Texture, _)
                    if let Some((_, Batch { texture: Some(own), .. })) = batch =>
                {
                    Value::Texture(own.clone())
                }
                (Parameter::StepsLeft, Some((_, round))) => Value::Scalar(round.steps_left.into()),
                (Parameter::Constant { value }, _) => Value::Scalar((*value).into()),
                (other, _) => bail!(Manifest, "this host cannot pass {other:?} here"),
            })
        };
        let call = |kernel: &Kernel| {
            let values = kernel.parameters.iter().map(value).collect::<Result<_, Error>>()?;
            let entry = self.entries[&kernel.name].clone();
            let batch = batch.map(|(_, batch)| batch.clone());
            Ok(Call { entry, values, range: range(kernel.shape, size), batch })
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
