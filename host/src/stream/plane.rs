//! The launches that are prepared for one plane of one frame in flight.

use std::sync::{Arc, Mutex};

use stencl_manifest::{Bindings, Buffer, Feedback, Layout, Scalar, Size, Turn};

use crate::carried::{self, Kept, Start};
use crate::cl::Memory;
use crate::control::{Role, ports};
use crate::launch::Launch;
use crate::pool::Pools;
use crate::workspace::Memories;
use crate::{Error, Program, transfers};

/// The ports that a stream's reader fills, or that its writer gets.
pub(super) fn ports_with(program: &Program, role: Role) -> Vec<Buffer> {
    let is_own = |port: &Buffer| !Feedback::is_end(&program.manifest().feedback, port);
    let ports = ports(program.manifest()).filter(|port| port.1 == role && is_own(port.0));
    ports.map(|port| port.0.clone()).collect()
}

pub(super) struct Plane {
    size: Size,
    /// The buffers of its ports, by name.
    ports: Vec<(String, Arc<Memory>)>,
    /// Other slots may have the same.
    scratch: Arc<Mutex<Memories>>,
    /// The last two, since what frames leave for each other takes turns between two places.
    prepared: Vec<Prepared>,
}

/// A launch, and what it was made for.
struct Prepared {
    arguments: Vec<u64>,
    carried: Vec<Arc<Memory>>,
    launch: Arc<Launch>,
}

/// One run of the design on a plane, and the buffers that the host has to fill just before it.
pub(super) struct Run {
    pub launch: Arc<Launch>,
    pub starts: Vec<(Start, Layout, Arc<Memory>)>,
}

impl Plane {
    pub fn new(
        size: Size,
        ports: Vec<(String, Arc<Memory>)>,
        scratch: Arc<Mutex<Memories>>,
    ) -> Self {
        Self { size, ports, scratch, prepared: Vec::new() }
    }

    /// Takes its scratch, and clears that so that a GPU allocates it now.
    pub fn take_scratch(&self, program: &Program, pools: &Pools) -> Result<(), Error> {
        let can_clear = program.device().is_gpu_or_cpu();
        let mut scratch = self.scratch.lock().expect("no launch panics");
        for (position, layout) in scratch_of(program, self.size).filter(|_| can_clear) {
            if let (memory, true) = scratch.get(program.device(), position, layout)? {
                transfers::clear(&layout, pools, &memory)?;
            }
        }
        Ok(())
    }

    /// A value for each of the design's arguments.
    pub fn arguments(
        &self,
        program: &Program,
        inputs: &[Buffer],
        given: &Bindings<'_>,
    ) -> Result<Vec<Scalar>, Error> {
        let sizes = Vec::from_iter(inputs.iter().map(|port| (port, port.extent.at(self.size))));
        Ok(given.measure(&sizes, &program.manifest().arguments)?.1)
    }

    /// The next run. Its launch is made only if neither of the last two will do.
    pub fn run(
        &mut self,
        program: &Program,
        arguments: &[Scalar],
        turns: &[Turn<'_, Kept>],
    ) -> Result<Run, Error> {
        let (mut carried, mut starts) = (Vec::new(), Vec::new());
        let is_end = |buffer: &&Buffer| Feedback::is_end(&program.manifest().feedback, buffer);
        let ends = program.manifest().buffers.iter().filter(is_end);
        for buffer in ends.filter(|buffer| program.needs(buffer)) {
            let layout = program.layout(buffer, self.size, arguments);
            let placed = carried::place(program.device(), turns, buffer, layout)?;
            let (memory, start) = placed.expect("each end has its turn");
            starts.push((start, layout, memory.clone()));
            carried.push(memory);
        }
        let raw = Vec::from_iter(arguments.iter().map(|value| value.raw()));
        let suits = |known: &&Prepared| {
            known.arguments == raw
                && known.carried.iter().zip(&carried).all(|(own, other)| Arc::ptr_eq(own, other))
        };
        if let Some(known) = self.prepared.iter().find(suits) {
            return Ok(Run { launch: known.launch.clone(), starts });
        }

        program.check_size(self.size, arguments)?;
        let (mut scratch, mut ends) =
            (self.scratch.lock().expect("no launch panics"), carried.iter());
        let memory = |(position, buffer): (usize, &Buffer)| match self
            .ports
            .iter()
            .find(|(name, _)| *name == buffer.name)
        {
            Some((_, memory)) => Ok(memory.clone()),
            None if is_end(&buffer) => Ok(ends.next().expect("each was placed").clone()),
            None => {
                let layout = program.layout(buffer, self.size, arguments);
                Ok(scratch.get(program.device(), position, layout)?.0)
            }
        };
        let memories = program.buffers().enumerate().map(memory);
        let memories = memories.collect::<Result<Vec<_>, Error>>()?;
        let launch = Arc::new(program.prepared_launch(self.size, &memories, arguments)?);
        self.prepared.truncate(1);
        self.prepared.insert(0, Prepared { arguments: raw, carried, launch: launch.clone() });
        Ok(Run { launch, starts })
    }
}

/// The scratch that the host never reads, by its position among [`Program::buffers`], but for any
/// whose size waits for the arguments.
pub(super) fn scratch_of(program: &Program, size: Size) -> impl Iterator<Item = (usize, Layout)> {
    let is_own = |buffer: &Buffer| {
        let mut extents = buffer.spare.iter().map(|spare| spare.extent).chain([buffer.extent]);
        !extents.any(|extent| extent.is_array())
            && ports(program.manifest()).all(|(port, _)| port.name != buffer.name)
    };
    let own = program.buffers().enumerate().filter(move |(_, buffer)| is_own(buffer));
    own.map(move |(position, buffer)| (position, program.layout(buffer, size, &[])))
}
