//! Frames through a design: read, upload, compute, download and write, all at once.

mod frame;
mod lists;
mod monitor;
mod plane;
mod side;
mod slot;
mod slot_pool;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;
use std::{fmt, thread};

use stencl_manifest::Size;

pub use frame::{Inputs, Outputs};
use monitor::Monitor;
use slot::{Common, Slot};
use slot_pool::SlotPool;

use crate::control::same_interface;
use crate::error::bail;
use crate::{Device, Error, Options, Policy, Program, TaskResult};

/// How long a stream that has failed waits for its reader, which may be blocked on a pipe.
const READER_GRACE: Duration = Duration::from_millis(250);

/// Runs a design on frame after frame, in a fixed amount of memory, and gives the results in order.
///
/// A frame has one or more planes, such as Y, U and V, and the design runs on each by itself.
pub struct Stream {
    policy: Policy,
    devices: Vec<Device>,
    /// For each device.
    slots: Vec<Vec<Slot>>,
}

/// A frame on its way to the writer, or `None` for the end.
type Message = Result<Option<Slot>, Error>;

impl Stream {
    /// A stream of frames with planes of these sizes, with room for `in_flight` of them on each of
    /// the devices that `programs` were built for. Four keep every part busy.
    ///
    /// Each frame goes to the device that is expected to finish it first.
    pub fn new(
        programs: &[Program],
        planes: &[Size],
        in_flight: usize,
        options: &Options,
    ) -> Result<Self, Error> {
        let ([first, others @ ..], [_, ..], 1..) = (programs, planes, in_flight) else {
            bail!(
                Mismatch,
                "a stream needs at least one program, one plane and one frame in flight"
            );
        };
        if let Some(other) =
            others.iter().find(|other| !same_interface(first.manifest(), other.manifest()))
        {
            bail!(Mismatch, "{first:?} and {other:?} differ in their ports or arguments");
        }
        if !others.is_empty() && !first.manifest().feedback.is_empty() {
            bail!(
                Unsupported,
                "each frame of {first:?} needs the one before, so devices cannot share them"
            );
        }
        let count = if options.policy == Policy::Synchronous { 1 } else { in_flight };
        let slots_of = |(device, program): (usize, &Program)| {
            let monitor = Monitor::new(program.device(), options, !others.is_empty());
            let common = Arc::new(Common::new(program, planes, count, monitor)?);
            (0..count).map(|_| Slot::new(device, &common)).collect()
        };
        let slots = programs.iter().enumerate().map(slots_of);
        let mut slots: Vec<Vec<_>> = slots.collect::<Result<_, Error>>()?;
        // Only now is any memory touched, so a stream that does not fit is refused quickly.
        slots.iter_mut().flatten().try_for_each(Slot::pin)?;
        let devices = programs.iter().map(|program| program.device().clone()).collect();
        Ok(Self { policy: options.policy, devices, slots })
    }

    /// Calls `read` for each frame until it returns `false`, and `write` for each result, in order.
    /// Gives the number of frames.
    ///
    /// Whatever fails, every frame before it has been written. `read` runs on a thread of its own,
    /// which is left behind if it is blocked when the stream fails.
    pub fn run(
        self,
        read: impl FnMut(&mut Inputs) -> TaskResult<bool> + Send + 'static,
        mut write: impl FnMut(&Outputs) -> TaskResult,
    ) -> Result<u64, Error> {
        self.run_on(0, read, |_| Ok(()), |slot, ()| slot.show("write", &mut write))
    }

    /// The same, where `prepare` first works on each result and hands what it makes to `write`.
    /// It runs on a thread for each frame in flight, so slow work on the host belongs there.
    pub fn run_prepared<T: Send>(
        self,
        read: impl FnMut(&mut Inputs) -> TaskResult<bool> + Send + 'static,
        prepare: impl Fn(&Outputs) -> TaskResult<T> + Sync,
        mut write: impl FnMut(&Outputs, T) -> TaskResult,
    ) -> Result<u64, Error> {
        let threads = self.slots.iter().map(Vec::len).sum();
        let write = |slot: &Slot, made| slot.show("write", |frame| write(frame, made));
        self.run_on(threads, read, |slot| slot.show("prepare", &prepare), write)
    }

    fn run_on<T: Send>(
        self,
        threads: usize,
        read: impl FnMut(&mut Inputs) -> TaskResult<bool> + Send + 'static,
        prepare: impl Fn(&Slot) -> Result<T, Error> + Sync,
        mut write: impl FnMut(&Slot, T) -> Result<(), Error>,
    ) -> Result<u64, Error> {
        let Self { policy, slots, .. } = self;
        let (pool, mut written) = (SlotPool::new(slots), 0);
        let mut write = |slot: &Slot, made| write(slot, made).map(|()| written += 1);
        let outcome = match policy {
            Policy::Synchronous => one_by_one(pool, read, |slot| write(slot, prepare(slot)?)),
            Policy::Asynchronous => overlapped(pool, threads, read, prepare, write),
        };
        let plural = if written == 1 { "" } else { "s" };
        outcome
            .map(|()| written)
            .map_err(|error| error.within(format_args!("after {written} frame{plural}")))
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.devices).finish()
    }
}

fn one_by_one(
    mut pool: SlotPool,
    mut read: impl FnMut(&mut Inputs) -> TaskResult<bool>,
    mut write: impl FnMut(&Slot) -> Result<(), Error>,
) -> Result<(), Error> {
    for index in 0.. {
        let mut slot = pool.take().expect("no frame is in flight");
        if !slot.read(index, &mut read)? {
            break;
        }
        let mut slot = slot.launch()?;
        slot.finish()?;
        write(&slot)?;
        pool.put(slot);
    }
    Ok(())
}

/// Slots go round from the reader's thread to the launcher's, through one of `threads` that prepare
/// if there are any, to this one. Reading and writing are usually the slowest parts, so their
/// threads do nothing else.
fn overlapped<T: Send>(
    pool: SlotPool,
    threads: usize,
    read: impl FnMut(&mut Inputs) -> TaskResult<bool> + Send + 'static,
    prepare: impl Fn(&Slot) -> Result<T, Error> + Sync,
    mut write: impl FnMut(&Slot, T) -> Result<(), Error>,
) -> Result<(), Error> {
    let ((to_launch, filled), (to_read, emptied)) = (channel(), channel());
    let (reading, reader_ended) = channel::<()>();
    let stop = to_launch.clone();
    let reader = thread::Builder::new().name("reader".to_owned()).spawn(move || {
        let end = feed(pool, read, &emptied, &to_launch);
        _ = to_launch.send(end.map(|()| None));
        drop((emptied, to_launch, reading));
    });
    reader.expect("the system can start a thread");

    let outcome = thread::scope(|scope| {
        let prepared = |message: Message| {
            let Some(mut slot) = message? else { return Ok(None) };
            slot.finish()?;
            prepare(&slot).map(|made| Some((slot, made)))
        };
        let (to_lanes, lanes): (Vec<_>, Vec<_>) = (0..threads.max(1)).map(|_| channel()).unzip();
        if threads == 0 {
            scope.spawn(move || pass_on(&filled, Slot::launch, &to_lanes));
        } else {
            // A GPU's runtime spins as it waits, and slows the launcher, so only one thread does that.
            let (to_wait, launched) = channel();
            scope.spawn(move || pass_on(&filled, Slot::launch, &[to_wait]));
            let finish = |mut slot: Slot| slot.finish().map(|()| slot);
            scope.spawn(move || pass_on(&launched, finish, &to_lanes));
        }
        let results_of = |lane: Receiver<Message>| -> Box<dyn Iterator<Item = _>> {
            let results = lane.into_iter().map(prepared);
            if threads == 0 {
                return Box::new(results);
            }
            let (to_write, ready) = channel();
            scope.spawn(move || results.into_iter().all(|result| to_write.send(result).is_ok()));
            Box::new(ready.into_iter())
        };
        let mut lanes: Vec<_> = lanes.into_iter().map(results_of).collect();
        let mut drain = || {
            for turn in (0..lanes.len()).cycle() {
                let next = lanes[turn].next().expect("the launcher sends an end");
                let Some((slot, made)) = next? else { break };
                write(&slot, made)?;
                _ = to_read.send(slot);
            }
            Ok(())
        };
        let outcome = drain();
        _ = stop.send(Ok(None));
        outcome
    });
    drop(to_read);
    _ = reader_ended.recv_timeout(READER_GRACE);
    outcome
}

fn feed(
    mut pool: SlotPool,
    mut read: impl FnMut(&mut Inputs) -> TaskResult<bool>,
    emptied: &Receiver<Slot>,
    to_launch: &Sender<Message>,
) -> Result<(), Error> {
    for index in 0.. {
        emptied.try_iter().for_each(|slot| pool.put(slot));
        let mut slot = loop {
            match pool.take() {
                Some(slot) => break slot,
                None if let Ok(slot) = emptied.recv() => pool.put(slot),
                None => return Ok(()),
            }
        };
        if !slot.read(index, &mut read)? || to_launch.send(Ok(Some(slot))).is_err() {
            break;
        }
    }
    Ok(())
}

/// Takes each frame through `step`, and deals them out to `lanes` in turn.
fn pass_on(
    from: &Receiver<Message>,
    step: fn(Slot) -> Result<Slot, Error>,
    lanes: &[Sender<Message>],
) {
    for (message, lane) in from.iter().zip(lanes.iter().cycle()) {
        let message = message.and_then(|slot| slot.map(step).transpose());
        let is_last = !matches!(message, Ok(Some(_)));
        if lane.send(message).is_err() || is_last {
            return;
        }
    }
}
