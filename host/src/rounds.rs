//! The kernel calls of one run, in a size that depends on none of its steps, batches and waves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use stencl_manifest::{Iteration, Scalar, Visit, Walk, Within};

use crate::batches::{Batch, Batches};
use crate::cl::{Memory, Range, Texture};
use crate::module::Entry;

/// What is passed for one parameter.
pub(crate) enum Value {
    /// With whether the kernel writes it.
    Memory(Arc<Memory>, bool),
    /// The same for a manifest's buffer, for which another may stand in from round to round.
    Buffer(String, bool),
    Scalar(Scalar),
    Texture(Arc<Texture>),
    /// The steps that are not yet taken as the round starts.
    StepsLeft,
    /// The first layer of the batch.
    BatchStart,
    Wave,
}

/// One kernel with all that it takes.
pub(crate) struct Call {
    pub entry: Arc<Entry>,
    pub values: Vec<Value>,
    pub range: Range,
    /// Whether the kernel has been given its values, if it is this call's alone and they never change.
    pub is_set: Option<AtomicBool>,
}

/// Kernels that run at the same time: once for each wave of each batch.
pub(crate) struct Pass {
    pub calls: Vec<Call>,
    pub batches: Option<Batches>,
    pub waves: u32,
}

/// Passes, and the iterations that repeat them.
#[derive(Default)]
pub(crate) struct Rounds {
    pub passes: Vec<Pass>,
    /// Each with its steps.
    pub iterations: Vec<(Iteration, u32)>,
    /// The passes of each iteration's short rounds, by the position of its own first pass.
    pub short: BTreeMap<usize, Vec<Pass>>,
    pub memories: BTreeMap<String, Arc<Memory>>,
}

/// One run of a pass.
pub(crate) struct Turn<'a> {
    pub calls: &'a [Call],
    pub batch: Option<Batch<'a>>,
    pub wave: u32,
    /// Whether its one kernel has just run on all the same values but the wave.
    pub is_repeat: bool,
    pub steps_left: u32,
    /// What each [`Value::Buffer`] of its calls is in this round, in order. A repeat has none.
    pub buffers: Vec<&'a Memory>,
}

impl Rounds {
    pub fn walk(&self) -> Walk<'_> {
        Walk::new(self.passes.len(), self.iterations.iter().map(|(each, steps)| (each, *steps)))
    }

    /// What runs at `position` in one round. A short round takes the place of its iteration's first pass.
    fn pass(&self, position: usize, within: &Within<'_>) -> &Pass {
        static NOTHING: Pass = Pass { calls: Vec::new(), batches: None, waves: 1 };
        match within.innermost().and_then(|(it, round)| Some((it, it.short_round(round)?))) {
            Some((it, short)) if position == it.passes.start => &self.short[&position][short],
            Some(_) => &NOTHING,
            None => &self.passes[position],
        }
    }

    /// The runs of the pass at `position` in one round, in order. One without kernels has none.
    pub fn turns<'a>(
        &'a self,
        position: usize,
        within: &Within<'a>,
    ) -> impl Iterator<Item = Turn<'a>> {
        let Pass { calls, batches, waves } = self.pass(position, within);
        let memory = |name| &self.memories[within.buffer(name)];
        let count = if calls.is_empty() { 0 } else { batches.as_ref().map_or(1, Batches::count) };
        let turn = move |index, wave| {
            let is_repeat = wave > 0 && calls.len() == 1;
            let values = calls.iter().filter(|_| !is_repeat).flat_map(|call| &call.values);
            let buffers = values.filter_map(|value| match value {
                Value::Buffer(name, _) => Some(&**memory(name)),
                _ => None,
            });
            Turn {
                calls,
                batch: batches.as_ref().map(|batches| batches.get(index, memory(&batches.buffer))),
                wave,
                is_repeat,
                steps_left: within.steps_left(),
                buffers: buffers.collect(),
            }
        };
        (0..count).flat_map(move |index| (0..*waves).map(move |wave| turn(index, wave)))
    }

    /// The first run of each pass in each round that differs from the others in its buffers.
    pub fn distinct_turns(&self) -> Vec<Turn<'_>> {
        let (mut walk, mut turns) = (self.walk().distinct(), Vec::new());
        while let Some(visit) = walk.next() {
            if let Visit::Pass(position) = visit {
                turns.extend(self.turns(position, walk.within()).next());
            }
        }
        turns
    }

    /// Whether the host has to wait for the device before all of it is enqueued: to learn when an
    /// iteration may end, or since it has more turns than `backlog`.
    pub fn is_long(&self, backlog: usize) -> bool {
        let turns = self.walk().filter_map(|visit| match visit {
            Visit::Pass(position) => {
                let Pass { batches, waves, .. } = &self.passes[position];
                Some(batches.as_ref().map_or(1, Batches::count) * *waves as usize)
            }
            Visit::Until(_) => Some(backlog + 1),
            Visit::State(_) => None,
        });
        turns.take(backlog + 1).sum::<usize>() > backlog
    }
}

impl<'a> Turn<'a> {
    /// Whether it is one kernel and nothing else.
    pub fn is_plain(&self) -> bool {
        self.calls.len() == 1 && self.batch.is_none()
    }

    /// The memory that it uses, each with whether it is written.
    pub fn memories(&self) -> impl Iterator<Item = (&'a Memory, bool)> {
        let mut buffers = self.buffers.iter();
        let values = self.calls.iter().flat_map(|call| &call.values);
        let passed = values.filter_map(move |value| match value {
            Value::Memory(memory, writes) => Some((&**memory, *writes)),
            Value::Buffer(_, writes) => Some((*buffers.next()?, *writes)),
            _ => None,
        });
        passed.chain(self.batch.iter().map(|batch| (&**batch.memory, false)))
    }
}
