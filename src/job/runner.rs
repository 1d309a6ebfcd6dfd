//! A design that is ready to run frame after frame on any device.

use std::fmt;

use stencl_codegen::{Design, Interface};
use stencl_manifest::{Bindings, Frame, Role, Scalar, Size};

use super::backend::{Backend, Setup};
use super::history::History;
use crate::failure::{Failure, Result};
use crate::ports::{self, Frames};

/// A design on its device, which runs frames in memory; see [`Job::load`](crate::Job::load).
pub struct Runner {
    design: Design,
    interface: Interface,
    backend: Backend,
    arguments: Bindings<'static>,
    history: History,
}

impl Runner {
    pub(crate) fn new(
        design: &Design,
        backend: Backend,
        arguments: Bindings<'static>,
    ) -> Result<Self> {
        let interface = design.interface()?;
        let history = History::new(&interface);
        Ok(Self { design: design.clone(), interface, backend, arguments, history })
    }

    /// What runs where.
    pub fn setup(&self) -> Setup {
        self.backend.setup()
    }

    /// Gives `value` to a run-time argument, from the next frame on.
    pub fn argument(&mut self, name: &str, value: impl Into<Scalar>) {
        self.arguments = std::mem::take(&mut self.arguments).argument(name, value);
    }

    /// Runs the design on a frame for each input port, and gives the `outputs` that are named, whether
    /// the kernels or the host make them. A [`Previous`](crate::Previous) finds what the last call left.
    pub fn run<const N: usize>(
        &mut self,
        inputs: &[(&str, &Frame)],
        outputs: [&str; N],
    ) -> Result<[Frame; N]> {
        self.check_names(inputs, &outputs)?;
        let mut results = self.results(inputs, &outputs)?;
        Ok(std::array::from_fn(|at| {
            let found = results.iter().position(|(port, _)| port == outputs[at]);
            let found = found.expect("the ports were checked");
            match outputs[at + 1..].contains(&outputs[at]) {
                true => results[found].1.clone(),
                false => results.swap_remove(found).1,
            }
        }))
    }

    /// All outputs of the kernels, and then those of the `wanted` that the host makes.
    pub(crate) fn results(&mut self, inputs: &[(&str, &Frame)], wanted: &[&str]) -> Result<Frames> {
        let bindings =
            inputs.iter().fold(self.arguments.clone(), |all, (port, frame)| all.input(port, frame));
        let host = &self.interface.host;
        let watched = |bindings: &Bindings<'_>| {
            let mut steps: Vec<_> =
                wanted.iter().filter_map(|&port| Some((port, host.steps(port)?))).collect();
            check_room_for_steps(&self.design, &self.interface, steps[0].0, bindings)?;
            let watch =
                |state: &Frame| steps.iter_mut().for_each(|(_, layers)| layers.watch(state));
            let mut results = self.backend.run_watching(bindings, watch)?;
            for (port, layers) in steps {
                results.push((port.to_owned(), layers.finish()?));
            }
            Ok(results)
        };
        let mut results = match wanted.iter().any(|port| host.steps(port).is_some()) {
            true => self.history.run_with(&bindings, watched)?,
            false => self.history.run(&self.backend, &bindings)?,
        };

        let mut stages = host.on(|port| {
            let input = inputs.iter().find(|(name, _)| *name == port).map(|&(_, frame)| frame);
            let result = results.iter().find(|(name, _)| name == port).map(|(_, frame)| frame);
            let missing = || Failure::job(format!("there is no frame for the port `{port}`"));
            result.or(input).cloned().ok_or_else(missing)
        });
        let missing = wanted.iter().filter(|&port| results.iter().all(|(name, _)| name != port));
        let made = missing.map(|&port| Ok((port.to_owned(), stages.output(port)?)));
        let made: Frames = made.collect::<Result<_>>()?;
        results.extend(made);
        Ok(results)
    }

    /// A wrong name is the same mistake on every device.
    fn check_names(&self, inputs: &[(&str, &Frame)], outputs: &[&str]) -> Result {
        let given = inputs.iter().map(|&(name, _)| (Role::Input, name));
        for (role, name) in given.chain(outputs.iter().map(|&name| (Role::Output, name))) {
            ports::find(&self.interface, role, name)?;
        }
        let mut needed = ports::for_files(&self.interface, Role::Input).into_iter();
        match needed.find(|port| inputs.iter().all(|(name, _)| *name != port.name)) {
            Some(port) => Err(Failure::usage(format!("the input `{}` was not given", port.name))),
            None => Ok(()),
        }
    }
}

/// The output `port` has layers for each time step, so it may be too large where the frame is not.
fn check_room_for_steps(
    design: &Design,
    interface: &Interface,
    port: &str,
    bindings: &Bindings<'_>,
) -> Result {
    let size = bindings.bind(&interface.ports, &interface.arguments)?.size;
    let whole = size.with_layers(size.layers.saturating_mul(design.steps(bindings)? + 1));
    let too_large =
        || Failure::usage(format!("`{port}` would be {whole}; frames have {}", Size::limits()));
    whole.is_supported().then_some(()).ok_or_else(too_large)
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Runner({})", self.setup())
    }
}
