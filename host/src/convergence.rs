//! Learns when an iteration may end, without leaving the device idle.
//!
//! Rounds after the end change nothing, so there is no hurry where they are quick: the host reads the
//! flag between two of them, and looks at the answer once it has enqueued some more. Where they are
//! slow, a wait for the answer costs less than a round for nothing.

use std::time::{Duration, Instant};

use stencl_manifest::Round;

use crate::cl::{Commands, Event, HostMemory, Memory, Part, Queue, Transfer};
use crate::{Device, Error};

/// A round that takes longer is slow. Waiting for a GPU leaves it idle for a tenth of this.
const SLOW_ROUND: Duration = Duration::from_micros(200);

/// Between two reads lie at least two quick rounds, and about one in so many of those taken so far.
const SHARE: u32 = 32;

/// What is known of the flag of one iteration.
pub(crate) struct Convergence {
    /// The read that is under way. It ends before `flag` is dropped.
    reading: Option<Commands>,
    /// It is pinned, since a read into other memory may block.
    flag: HostMemory,
    /// The round after which the flag was last read, and when.
    last: Option<(u32, Instant)>,
    is_slow: bool,
}

impl Convergence {
    pub fn new(device: &Device) -> Result<Self, Error> {
        Ok(Self { reading: None, flag: HostMemory::new(device, 1)?, last: None, is_slow: true })
    }

    /// Whether it wants to be asked after `round`, at whose end the iteration could stop.
    pub fn is_due(&mut self, round: Round) -> bool {
        // The first such round is one of the first two.
        if round.index < 2 {
            self.forget();
        }
        self.last.is_none_or(|(last, _)| self.is_slow || round.index - last >= last / SHARE)
    }

    /// Whether the iteration is known to have ended. The commands `after` leave the flag of `round` in
    /// `memory`, and the next round will start on `queue`.
    pub fn has_ended(
        &mut self,
        round: Round,
        memory: &Memory,
        queue: &Queue,
        after: &[&Event],
    ) -> Result<bool, Error> {
        let mut has_ended = self.answer()?;
        if !has_ended {
            let copy = Transfer::down(memory, Part::At(0), &mut self.flag);
            // SAFETY: `flag` is not touched until the read has been waited for or dropped.
            let read = |_: &[&Event]| unsafe { queue.copy([copy], after) };
            self.reading = Some(Commands::start(&[], read)?);
            has_ended = self.is_slow && self.answer()?;
        }
        let now = Instant::now();
        if let Some((last, then)) = self.last.replace((round.index, now)) {
            self.is_slow = now - then > SLOW_ROUND * (round.index - last);
        }
        Ok(has_ended)
    }

    /// Drops what an earlier run of the iteration has left.
    pub fn forget(&mut self) {
        (self.reading, self.last) = (None, None);
    }

    /// Waits for the read, if one is under way.
    fn answer(&mut self) -> Result<bool, Error> {
        self.reading.take().map_or(Ok(false), |read| read.wait().map(|()| self.flag[0] != 0))
    }
}
