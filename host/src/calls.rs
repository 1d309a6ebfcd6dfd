//! Turns a manifest's passes into the calls of one run, with their parameters filled in.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use stencl_manifest::{
    self as manifest, Access, Iteration, Kernel, Manifest, Parameter, Passed, Run, Shape, Size,
    Within,
};

use crate::batches::Batches;
use crate::cl::{Memory, Range, Texture};
use crate::error::bail;
use crate::module::{Entry, Module};
use crate::rounds::{Call, Pass, Rounds, Value};
use crate::{Device, Error};

/// One run of a design, with its kernels and its memory on a device.
pub(crate) struct Calls<'a> {
    pub device: &'a Device,
    pub run: Run<'a>,
    pub entries: &'a BTreeMap<String, Arc<Entry>>,
    pub memories: BTreeMap<String, Arc<Memory>>,
    /// Where each call gets a kernel of its own, if the run is to be repeated.
    pub own_from: Option<&'a Module>,
}

impl<'a> Calls<'a> {
    /// Its passes and its iterations.
    pub fn rounds(self) -> Result<Rounds, Error> {
        let Manifest { passes, iterations, .. } = self.run.manifest;
        let passes = passes.iter().enumerate().map(|(at, pass)| self.pass(at, pass));
        let short = iterations.iter().filter(|it| !it.short_rounds.is_empty()).map(|it| {
            let passes =
                it.short_rounds.iter().map(|round| self.pass(it.passes.start, &round.pass));
            Ok((it.passes.start, passes.collect::<Result<_, Error>>()?))
        });
        Ok(Rounds {
            short: short.collect::<Result<_, Error>>()?,
            passes: passes.collect::<Result<_, _>>()?,
            iterations: iterations.iter().map(|it| (it.clone(), self.run.steps(it))).collect(),
            memories: self.memories,
        })
    }

    fn batches(&self, pass: &manifest::Pass) -> Result<Option<Batches>, Error> {
        let Some(batch) = &pass.batch else { return Ok(None) };
        let buffer = self.run.manifest.buffer(&batch.buffer);
        let layout = self.run.layout(buffer.expect("a checked manifest declares every name"));
        let ([pitch, rows, layers], most) = (layout.padded, batch.layers as usize);
        let mut parameters = pass.kernels.iter().flat_map(|kernel| &kernel.parameters);
        let texture = parameters
            .any(|parameter| *parameter == Parameter::Texture)
            .then(|| Texture::new(self.device, [pitch, rows, most.min(layers)]).map(Arc::new));
        Ok(Some(Batches {
            buffer: batch.buffer.clone(),
            extent: layout.padded,
            layer_bytes: layout.bytes() / layers,
            layers: most,
            texture: texture.transpose()?,
        }))
    }

    fn pass(&self, position: usize, pass: &'a manifest::Pass) -> Result<Pass, Error> {
        let batches = self.batches(pass)?;
        let size = pass.extent.given(self.run.frame, self.run.arguments);
        let is_repeated = Iteration::around(&self.run.manifest.iterations, position).count() > 0;
        let value = |parameter: &'a Parameter| {
            Ok(match (self.run.passed(pass, parameter, &Within::default()), parameter, &batches) {
                (_, Parameter::Buffer { name, access }, _) => {
                    Value::Buffer(name.clone(), *access != Access::Read)
                }
                (Some(Passed::Scalar(scalar)), ..) => Value::Scalar(scalar),
                (_, Parameter::StepsLeft, _) if is_repeated => Value::StepsLeft,
                (_, Parameter::Wave, _) if pass.waves.is_some() => Value::Wave,
                (_, Parameter::BatchStart, Some(_)) => Value::BatchStart,
                (_, Parameter::Texture, Some(Batches { texture: Some(texture), .. })) => {
                    Value::Texture(texture.clone())
                }
                (_, other, _) => bail!(Manifest, "this host cannot pass {other:?} here"),
            })
        };
        let call = |kernel: &'a Kernel| {
            let values = kernel.parameters.iter().map(value).collect::<Result<_, Error>>()?;
            let own = self.own_from.map(|it| it.entry(&kernel.name, kernel.parameters.len()));
            let is_fixed = !is_repeated && batches.is_none() && pass.waves.is_none();
            let is_set = (own.is_some() && is_fixed).then(AtomicBool::default);
            let entry = own.unwrap_or_else(|| Ok(self.entries[&kernel.name].clone()))?;
            Ok(Call { entry, values, range: range(kernel.shape, size), is_set })
        };
        let calls = pass
            .kernels
            .iter()
            .filter(|kernel| kernel.is_enqueued())
            .map(call)
            .collect::<Result<_, Error>>()?;
        Ok(Pass { calls, batches, waves: self.run.waves(pass) })
    }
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
