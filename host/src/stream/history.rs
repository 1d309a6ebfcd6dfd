//! What each frame of a stream leaves on the device for the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use stencl_manifest::{Feedback, Size};

use crate::control::{Engine, Store};
use crate::{Error, Program};

/// The values of one plane. Each has two tiles, which take turns to be read and written.
pub(super) struct History {
    values: Vec<(Feedback, [Store; 2])>,
    runs: AtomicUsize,
}

impl History {
    pub fn new(program: &Program, engine: &Arc<Engine>, size: Size) -> Result<Self, Error> {
        let manifest = program.manifest();
        let value = |feedback: &Feedback| {
            let buffer = manifest.buffer(&feedback.input);
            let buffer = buffer.expect("a checked manifest declares every name");
            let tile = || {
                Store::new(
                    engine,
                    buffer.name.clone(),
                    buffer.element,
                    program.layout(buffer, size, &[]).extent,
                )
            };
            Ok((feedback.clone(), [tile()?, tile()?]))
        };
        let values = manifest.feedback.iter().map(value).collect::<Result<_, Error>>()?;
        Ok(Self { values, runs: AtomicUsize::new(0) })
    }

    /// How often the design runs on frame `index`.
    pub fn runs_for(&self, index: u64) -> usize {
        if index == 0 { 1 + self.values.len() } else { 1 }
    }

    /// The tiles of the next run.
    pub fn next(&self) -> impl Iterator<Item = (&str, &Store)> {
        let turn = self.runs.fetch_add(1, Ordering::Relaxed) % 2;
        self.values.iter().flat_map(move |(Feedback { input, output, .. }, tiles)| {
            [(input.as_str(), &tiles[turn]), (output.as_str(), &tiles[1 - turn])]
        })
    }
}
