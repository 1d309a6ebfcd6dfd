//! Runs frame after frame on any device, each with the values that the one before has left.

use stencl_codegen::Interface;
use stencl_manifest::{Bindings, Frame, Size};

use super::device::Runner;
use super::failure::Result;
use super::ports::{self, Frames};

pub(super) struct History<'a> {
    interface: &'a Interface,
    /// Empty before the first frame.
    values: Frames,
}

impl<'a> History<'a> {
    pub(super) fn new(interface: &'a Interface) -> Self {
        Self { interface, values: Frames::new() }
    }

    /// The outputs of the next frame.
    pub(super) fn run(&mut self, runner: &Runner, bindings: &Bindings<'_>) -> Result<Frames> {
        if self.values.is_empty() {
            let ports = self.interface.ports.iter();
            let kept = ports
                .filter(|port| self.interface.feedback.iter().any(|own| own.input == port.name));
            self.values = kept
                .map(|port| (port.name.clone(), Frame::zeroed(port.element, Size::new(1, 1))))
                .collect();
            for _ in &self.interface.feedback {
                self.step(runner, bindings)?;
            }
        }
        self.step(runner, bindings)
    }

    fn step(&mut self, runner: &Runner, bindings: &Bindings<'_>) -> Result<Frames> {
        let results = runner.run(&ports::bind(bindings, &self.values))?;
        let left = self.interface.feedback.iter();
        self.values = left
            .map(|own| (own.input.clone(), ports::named(&results, &own.output).clone()))
            .collect();
        Ok(results)
    }
}
