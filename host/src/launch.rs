//! The one way that kernels reach a device.

use std::cell::Cell;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{iter, mem, slice};

use opencl3::kernel::{Kernel, set_kernel_arg};
use stencl_manifest::{Visit, Walk};

use crate::batches::Feed;
use crate::cl::{Commands, Event, Events, Fence, Memory, Queue};
use crate::convergence::Convergence;
use crate::error::{Doing, bail};
use crate::module::{Module, Queues};
use crate::rounds::{Call, Pass, Rounds, Turn, Value};
use crate::{Device, Error};

/// Passes that run one after another, each of kernels that run at the same time.
pub(crate) struct Launch {
    module: Arc<Module>,
    rounds: Rounds,
    /// The module's channels, and then each buffer once, however many rounds take it, with whether it is written.
    uses: Vec<(Arc<Fence>, bool)>,
}

/// The queues that a launch goes on.
#[derive(Clone, Copy)]
pub(crate) enum Route<'a> {
    /// Its module's, where it also follows all that use the module's channels.
    Shared { is_timed: bool },
    /// The caller's, for kernels that each run by themselves. If it `is_alone`, only that queue uses its
    /// buffers. No event then ends it, and the caller has to wait for a later command there.
    Own { queue: &'a Queue, is_alone: bool },
}

impl Route<'_> {
    const UNTIMED: Self = Self::Shared { is_timed: false };
}

impl Launch {
    /// Make it before any transfer to its buffers, since a runtime may place them only once they are passed.
    pub fn new(module: &Arc<Module>, rounds: Rounds) -> Result<Self, Error> {
        let turns = rounds.distinct_turns();
        for turn in turns.iter().filter(|_| module.device.vendor().places_buffers_late) {
            let mut buffers = turn.buffers.iter().copied();
            for call in turn.calls {
                with_arguments(call, turn, &mut buffers, |_| Ok(()))?;
            }
        }
        let mut uses = vec![(module.channels.clone(), true)];
        for (memory, writes) in turns.iter().flat_map(Turn::memories) {
            Queue::make_resident(memory)?;
            match uses.iter_mut().find(|(fence, _)| Arc::ptr_eq(fence, &memory.fence)) {
                Some((_, written)) => *written |= writes,
                None => uses.push((memory.fence.clone(), writes)),
            }
        }
        Ok(Self { module: module.clone(), rounds, uses })
    }

    pub fn of_call(module: &Arc<Module>, call: Call) -> Result<Self, Error> {
        let passes = vec![Pass { calls: vec![call], batches: None, waves: 1 }];
        Self::new(module, Rounds { passes, ..Rounds::default() })
    }

    /// Whether any kernel is given `memory`. A single round has no use for a state's second buffer.
    pub fn takes(&self, memory: &Memory) -> bool {
        self.uses.iter().any(|(fence, _)| Arc::ptr_eq(fence, &memory.fence))
    }

    /// Whether starting it takes too long for it to be queued behind other launches.
    pub fn is_long(&self) -> bool {
        self.rounds.is_long(Commands::BACKLOG)
    }

    /// Enqueues it all, to follow the commands that use its buffers or its program's channels.
    pub fn start(&self, is_timed: bool) -> Result<Commands, Error> {
        self.start_on(Route::Shared { is_timed })
    }

    pub fn start_on(&self, route: Route<'_>) -> Result<Commands, Error> {
        // SAFETY: there is no feed.
        Ok(unsafe { self.follow(&mut self.rounds.walk(), 1, false, route, None) }?.0)
    }

    /// As [`Self::start`], with each batch of an input uploaded just ahead of the first call that takes it.
    ///
    /// # Safety
    /// As [`Batch::upload`](crate::batches::Batch::upload), until the commands are waited for or dropped.
    pub unsafe fn start_fed(
        &self,
        is_timed: bool,
        feed: Option<&Feed<'_>>,
    ) -> Result<Commands, Error> {
        // SAFETY: the caller answers for the feed.
        let started = unsafe {
            self.follow(&mut self.rounds.walk(), 1, false, Route::Shared { is_timed }, feed)
        };
        // Nothing else waits for the upload of a pass that is only half enqueued.
        Ok(started.inspect_err(|_| feed.iter().for_each(|feed| feed.queue.drain()))?.0)
    }

    /// Starts it a step at a time. Each item has the buffer in which its commands leave a new state.
    pub fn steps(&self) -> impl Iterator<Item = Result<(Commands, Option<&str>), Error>> {
        let mut walk = Some(self.rounds.walk());
        iter::from_fn(move || {
            // SAFETY: there is no feed.
            let started = unsafe { self.follow(walk.as_mut()?, 1, true, Route::UNTIMED, None) };
            walk.take_if(|_| !matches!(started, Ok((_, Some(_)))));
            Some(started)
        })
    }

    /// Enqueues what is left of `walk`, and then whole runs up to `runs` in all. If it `pauses`, that is only as far as the next state.
    ///
    /// # Safety
    /// As [`Self::start_fed`].
    unsafe fn follow<'a>(
        &'a self,
        walk: &mut Walk<'a>,
        mut runs: usize,
        pauses: bool,
        route: Route<'_>,
        feed: Option<&Feed<'_>>,
    ) -> Result<(Commands, Option<&'a str>), Error> {
        let (device, mut locked) =
            (&self.module.device, self.module.queues.lock().expect("no launch panics"));
        let Queues { by_timing, flags } = &mut *locked;
        let (queues, uses, is_timed) = match route {
            Route::Shared { is_timed } => {
                let queues = &mut by_timing[usize::from(is_timed)];
                let widest = self.rounds.passes.iter().map(|pass| pass.calls.len()).max();
                while queues.len() < widest.unwrap_or(0).max(1) {
                    queues.push(Queue::new(device, is_timed)?);
                }
                (&queues[..], &self.uses[..], is_timed)
            }
            Route::Own { queue, is_alone } => {
                (slice::from_ref(queue), if is_alone { &[][..] } else { &self.uses[1..] }, false)
            }
        };
        let mut chain = Chain::new(Commands::after(uses, is_timed), queues, feed);
        let failure = Draining(queues);
        let mut state = None;
        while runs > 0 {
            let Some(visit) = walk.next() else {
                (*walk, runs) = (self.rounds.walk(), runs - 1);
                continue;
            };
            match visit {
                Visit::Pass(position) => {
                    let mut turns = self.rounds.turns(position, walk.within());
                    turns.try_for_each(|turn| chain.add(Some(turn)))?;
                }
                Visit::State(name) if pauses => {
                    state = Some(name);
                    break;
                }
                Visit::State(_) => {}
                Visit::Until(name) => {
                    let (iteration, round) = walk.within().innermost().expect("it ends a round");
                    let flag = match flags.entry(iteration.until.clone()) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => new.insert(Convergence::new(device)?),
                    };
                    if flag.is_due(round) {
                        chain.add(None)?;
                        let (memory, after) = (&self.rounds.memories[name], chain.commands.last());
                        if flag.has_ended(round, memory, &queues[0], &after)? {
                            walk.stop();
                        }
                    }
                }
            }
        }
        chain.is_open = matches!(route, Route::Own { is_alone: true, .. });
        chain.add(None)?;
        mem::forget(failure);
        // No fence knows of a read that is still under way.
        flags.values_mut().for_each(Convergence::forget);
        Ok((chain.commands.sealed(uses), state))
    }

    /// Whether the gaps between its kernels are a part of its work, as those between waves are, or the
    /// waits for the end of an iteration. The kernels' own times would leave them out.
    pub fn is_paced_by_host(&self) -> bool {
        self.rounds.passes.iter().any(|pass| pass.waves > 1)
            || self.rounds.iterations.iter().any(|(iteration, _)| iteration.until.is_some())
    }

    /// The times of `repeats` runs, after one that warms caches and lazy compilers.
    pub fn time(&self, repeats: usize) -> Result<Vec<Duration>, Error> {
        let run = |_| match self.is_paced_by_host() {
            true => {
                let start = Instant::now();
                self.start(false)?.wait().map(|()| start.elapsed())
            }
            false => Ok(self.start(true)?.wait_timed()?.busy),
        };
        run(0)?;
        (0..repeats).map(run).collect()
    }

    /// The mean time of `runs` that are enqueued as one series, on the host's clock, after one more.
    pub fn back_to_back(&self, runs: usize) -> Result<Duration, Error> {
        self.start(false)?.wait()?;
        let start = Instant::now();
        // SAFETY: there is no feed.
        unsafe { self.follow(&mut self.rounds.walk(), runs, false, Route::UNTIMED, None) }?
            .0
            .wait()?;
        Ok(start.elapsed().div_f64(runs.max(1) as f64))
    }
}

/// Waits for its queues when it is dropped. After a failure, no event stands for their last commands.
struct Draining<'a>(&'a [Queue]);

impl Drop for Draining<'_> {
    fn drop(&mut self) {
        self.0.iter().filter(|queue| queue.spares_events).for_each(Queue::drain);
    }
}

/// Turns on their way to the device. Those of one kernel share a queue, whose order costs less than
/// events and flushes do.
struct Chain<'a> {
    commands: Commands,
    queues: &'a [Queue],
    /// The input that is uploaded meanwhile, and its bytes that have been sent.
    feed: Option<&'a Feed<'a>>,
    sent: Cell<usize>,
    /// The last turn, which is enqueued once it is known what follows it.
    held: Option<Turn<'a>>,
    /// Whether the queue orders that after the one before.
    follows: bool,
    enqueued: usize,
    /// Whether the queue orders the last turn before what its caller enqueues next.
    is_open: bool,
}

impl<'a> Chain<'a> {
    /// Only [`Launch::follow`] makes one, and its caller answers for the `feed`.
    fn new(commands: Commands, queues: &'a [Queue], feed: Option<&'a Feed<'a>>) -> Self {
        Self {
            commands,
            queues,
            feed,
            sent: Cell::new(0),
            held: None,
            follows: false,
            enqueued: 0,
            is_open: false,
        }
    }

    /// Takes the `next` turn. With none, all that it has taken is sent, and ends with an event.
    fn add(&mut self, next: Option<Turn<'a>>) -> Result<(), Error> {
        let Some(turn) = mem::replace(&mut self.held, next) else { return Ok(()) };
        self.enqueued += 1;
        // A chain ends with each backlog, so that there is an event to wait for.
        let leads = turn.is_plain()
            && self.held.as_ref().map_or(self.is_open, Turn::is_plain)
            && !self.enqueued.is_multiple_of(Commands::BACKLOG);
        let follows = mem::replace(&mut self.follows, leads);
        self.commands.push(|after| {
            let mut started = match turn.batch.as_ref().zip(self.feed) {
                // SAFETY: the launch's caller answers for the feed, and the upload has ended before
                // the launch gives an error.
                Some((batch, feed)) => unsafe { batch.upload(feed, &self.sent) }?,
                None => Events::new(),
            };
            let mut after = if follows { Vec::new() } else { after.to_vec() };
            after.extend(started.iter().map(|(event, _)| event));
            let (mut kernels, mut buffers) = (Events::new(), turn.buffers.iter().copied());
            for (call, queue) in turn.calls.iter().zip(self.queues) {
                if let Some(batch) = &turn.batch {
                    kernels.extend(batch.fill_texture(queue, &after)?);
                }
                let enqueue = |kernel: &Kernel| enqueue(call, kernel, queue, &after, leads);
                kernels.extend(with_arguments(call, &turn, &mut buffers, enqueue)?);
            }
            started.extend(kernels);
            Ok(started)
        })
    }
}

/// Takes the `buffers` of `call` from those of its turn.
fn with_arguments<'a, T>(
    call: &Call,
    turn: &Turn<'_>,
    buffers: &mut impl Iterator<Item = &'a Memory>,
    then: impl FnOnce(&Kernel) -> Result<T, Error>,
) -> Result<T, Error> {
    let kernel = call.entry.raw.lock().expect("no launch panics");
    // Such a call is the only one of its turn.
    if call.is_set.as_ref().is_some_and(|is_set| is_set.load(Relaxed)) {
        return then(&kernel);
    }
    let first_layer = turn.batch.as_ref().map_or(0, |batch| batch.layers.start as i32);
    for (index, value) in (0..).zip(&call.values) {
        let bytes: &[u8] = match value {
            Value::Wave => &turn.wave.to_ne_bytes(),
            _ if turn.is_repeat => continue,
            Value::Memory(memory, _) => &(memory.handle() as usize).to_ne_bytes(),
            Value::Buffer(..) => {
                &(buffers.next().expect("the turn has each").handle() as usize).to_ne_bytes()
            }
            Value::Texture(texture) => &(texture.handle() as usize).to_ne_bytes(),
            Value::Scalar(scalar) => &scalar.to_bytes(),
            Value::StepsLeft => &turn.steps_left.to_ne_bytes(),
            Value::BatchStart => &first_layer.to_ne_bytes(),
        };
        // SAFETY: OpenCL copies the bytes before it returns, and the launch keeps the memory alive.
        // Where the kernel takes a pointer it reads them as a handle, so a manifest or a
        // signature that the runtime cannot check is trusted as its kernel is.
        unsafe { set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast()) }
            .doing(format_args!("to pass parameter {index} of kernel `{}`", call.entry.name))?;
    }
    call.is_set.iter().for_each(|is_set| is_set.store(true, Relaxed));
    then(&kernel)
}

/// Starts the `kernel` of `call`, whose arguments are set, without waiting for it: it may need the
/// others of its pass to finish.
fn enqueue(
    call: &Call,
    kernel: &Kernel,
    queue: &Queue,
    after: &[&Event],
    holds: bool,
) -> Result<Events, Error> {
    let purpose = format_args!("to run kernel `{}`", call.entry.name);
    if holds && queue.spares_events && !after.iter().any(|event| queue.must_name(event)) {
        // SAFETY: the arguments are set, and the kernel stays locked.
        unsafe { queue.run_unobserved(kernel, &call.range) }.doing(purpose)?;
        return Ok(Events::new());
    }
    // SAFETY: as above.
    let event = unsafe { queue.run(kernel, &call.range, after) };
    let purpose = purpose.to_string().into();
    if holds { queue.hold(event, purpose) } else { queue.submit(event, purpose) }
}

/// Refuses a work-group that is larger than the device's, in all or along one axis.
pub(crate) fn check_work_group(
    device: &Device,
    kernel: &str,
    sides: [usize; 3],
) -> Result<(), Error> {
    let items = sides.iter().fold(1, |items: usize, &side| items.saturating_mul(side));
    if let Ok(limit) = device.raw().max_work_group_size()
        && items > limit
    {
        bail!(
            Unsupported,
            "kernel `{kernel}` has a work-group of {items} items, and {device} allows {limit}"
        );
    }
    let limits = device.raw().max_work_item_sizes().unwrap_or_default();
    if let Some((side, limit)) = sides.iter().zip(&limits).find(|(side, limit)| side > limit) {
        bail!(
            Unsupported,
            "kernel `{kernel}` has a work-group side of {side}, and {device} allows {limit}"
        );
    }
    Ok(())
}
