//! Frame after frame of a design, with what each leaves for the next kept on the device.

use std::convert::Infallible;
use std::fmt;

use stencl_manifest::{Bindings, Bound, Buffer, Carry, Frame, Manifest, Size};

use crate::carried::Kept;
use crate::job::{Given, Places};
use crate::{Error, Program};

/// Runs a design on one frame at a time, so that each finds what the one before has left in a `Previous`.
///
/// That stays on the device, and is not among the inputs and outputs here.
pub struct History {
    program: Program,
    carry: Carry<Kept>,
    /// The manifest's, as the caller sees them.
    buffers: Vec<Buffer>,
}

impl History {
    /// The start of a video.
    pub fn new(program: &Program) -> Self {
        let Manifest { feedback, buffers, .. } = program.manifest();
        let Ok(carry) = Carry::new(feedback, buffers, |_| Ok::<_, Infallible>(Kept::default()));
        Self { program: program.clone(), buffers: carry.hide_ends(buffers), carry }
    }

    /// As [`Program::run`], for the next frame.
    pub fn run(&mut self, bindings: &Bindings) -> Result<Vec<(String, Frame)>, Error> {
        let bound = self.bind(bindings)?;
        let given = self.given(&bound);
        given.frames(|places| self.run_frame(given, places))
    }

    /// As [`Program::run_into`], for the next frame.
    pub fn run_into(
        &mut self,
        bindings: &Bindings,
        outputs: &mut [(&str, &mut [u8])],
    ) -> Result<Vec<Size>, Error> {
        let bound = self.bind(bindings)?;
        self.run_frame(self.given(&bound), outputs)
    }

    fn bind<'a>(&mut self, bindings: &Bindings<'a>) -> Result<Bound<'a>, Error> {
        let bound = bindings.bind(&self.buffers, &self.program.manifest().arguments)?;
        self.carry.check_size(bound.size)?;
        Ok(bound)
    }

    fn given<'a>(&'a self, bound: &'a Bound<'a>) -> Given<'a> {
        Given { program: &self.program, buffers: &self.buffers, bound, turns: &[] }
    }

    fn run_frame(&self, given: Given<'_>, places: &mut Places) -> Result<Vec<Size>, Error> {
        self.carry.run_frame(|turns| {
            Given { turns, ..given }.run(&|beats, frame| beats.encode(frame), places)
        })
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("History").field(&self.program).finish()
    }
}
