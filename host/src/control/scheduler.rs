//! Threads that run each step once those before it have finished.
//!
//! Nothing in OpenCL's queues ever waits for the host. So a failed host task cancels its dependents
//! cleanly, and no runtime is asked for user events, which FPGA runtimes support poorly.

use std::any::Any;
use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::graph::{Cell, Graph, Role, StepId};
use super::trace::Track;
use super::{Options, Policy};
use crate::cores::cores;
use crate::error::bail;
use crate::{Device, Error, ErrorKind};

/// A program that gets this far ahead of its steps waits, so that its tiles do not pile up.
const MAX_PENDING: usize = 1024;
/// How often a waiting thread looks for a step that is past the time limit.
const WATCH_PERIOD: Duration = Duration::from_millis(20);

/// A kind of step. Each has its own threads, so the kinds overlap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Hands commands to the device, and never waits for them.
    Enqueue,
    Upload,
    Kernels,
    Download,
    Host,
}

impl Lane {
    const NAMES: [&str; 5] = ["enqueue", "upload", "kernels", "download", "host tasks"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    fn threads(self) -> usize {
        // Tasks may block on I/O, so there are a few even on one core.
        if self == Self::Host { cores().max(4) } else { 1 }
    }
}

type Work = Box<dyn FnOnce() -> Result<(), Error> + Send>;

struct Job {
    lane: Lane,
    name: String,
    work: Work,
}

pub(crate) struct Scheduler {
    state: Mutex<State>,
    has_work: [Condvar; Lane::NAMES.len()],
    progressed: Condvar,
    pub options: Options,
    device: Device,
    track: Option<Track>,
}

#[derive(Default)]
struct State {
    graph: Graph,
    /// Jobs that have not started. A step that its caller runs has none.
    jobs: HashMap<StepId, Job>,
    /// What wakes the caller who waits to run a step. Each has its own, since a stream has many.
    turns: HashMap<StepId, Arc<Condvar>>,
    /// Jobs that have not finished.
    pending: usize,
    /// Jobs on the device, if there is a time limit.
    running: HashMap<StepId, (Lane, String, Instant)>,
    lanes: [LaneState; Lane::NAMES.len()],
    closed: bool,
}

#[derive(Default)]
struct LaneState {
    /// The earliest in program order goes first.
    ready: BTreeSet<StepId>,
    threads: usize,
    idle: usize,
    /// OpenCL cannot stop a command, so a lane that ran past the time limit is lost.
    stuck: Option<Error>,
}

thread_local! {
    /// The scheduler whose step this thread is running.
    static STEP_OF: std::cell::Cell<*const Scheduler> = const { std::cell::Cell::new(ptr::null()) };
}

impl Scheduler {
    pub fn new(device: &Device, options: &Options) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            has_work: Default::default(),
            progressed: Condvar::new(),
            options: options.clone(),
            device: device.clone(),
            track: options.trace.as_ref().map(|trace| trace.track(device.name())),
        })
    }

    /// Adds a step that a thread of `lane` will run.
    pub fn add(
        self: &Arc<Self>,
        lane: Lane,
        name: String,
        uses: &[(Cell, Role)],
        work: impl FnOnce() -> Result<(), Error> + Send + 'static,
    ) {
        let mut state = self.lock();
        let id = state.graph.add(uses);
        state.jobs.insert(id, Job { lane: self.route(lane), name, work: Box::new(work) });
        state.pending += 1;
        if state.graph.is_ready(id) {
            self.dispatch(&mut state, id);
        }
    }

    /// Adds a step that the caller must then give to [`Self::run_here`].
    pub fn reserve(&self, uses: &[(Cell, Role)]) -> StepId {
        self.lock().graph.add(uses)
    }

    /// Waits for a reserved step's turn, and runs it on this thread.
    pub fn run_here<T>(
        self: &Arc<Self>,
        id: StepId,
        name: &str,
        work: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        let (mut state, turn) = (self.lock(), Arc::default());
        state.turns.insert(id, Arc::clone(&turn));
        state = self.wait_until(state, &turn, |state| state.graph.is_ready(id));
        state.turns.remove(&id);
        let inherited = state.graph.inherited(id);
        drop(state);
        let outcome = inherited.map_or_else(|| self.perform(name, work), Err);
        self.finish(&mut self.lock(), id, outcome.as_ref().map(drop).map_err(Error::clone));
        outcome
    }

    /// Refuses a call from inside a step, which could wait for that very step.
    pub fn check_caller(&self) -> Result<(), Error> {
        if ptr::eq(STEP_OF.get(), self) {
            bail!(
                Task,
                "a host task may only use the tiles that it declares, and may not call its controller"
            );
        }
        Ok(())
    }

    pub fn failure(&self) -> Result<(), Error> {
        self.lock().graph.failure()
    }

    /// Waits as long as the policy asks of a call that has just added steps.
    pub fn pace(self: &Arc<Self>) -> Result<(), Error> {
        match self.options.policy {
            Policy::Synchronous => self.wait(),
            Policy::Asynchronous => {
                drop(self.wait_until(self.lock(), &self.progressed, |state| {
                    state.pending < MAX_PENDING
                }));
                Ok(())
            }
        }
    }

    /// Waits for every job.
    pub fn wait(self: &Arc<Self>) -> Result<(), Error> {
        self.check_caller()?;
        self.wait_until(self.lock(), &self.progressed, |state| state.pending == 0).graph.failure()
    }

    /// Puts a step on this thread's track of the trace, if there is one.
    pub fn record(&self, name: &str, start: Instant, time: Duration) {
        if let Some(track) = &self.track {
            track.record(None, name, start, time);
        }
    }

    /// From now on a thread with nothing to do ends.
    pub fn close(&self) {
        self.lock().closed = true;
        self.has_work.iter().for_each(Condvar::notify_all);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no step runs under the scheduler's lock")
    }

    fn wait_until<'a>(
        self: &Arc<Self>,
        mut state: MutexGuard<'a, State>,
        signal: &Condvar,
        done: impl Fn(&State) -> bool,
    ) -> MutexGuard<'a, State> {
        while !done(&state) {
            state = match self.options.time_limit {
                None => signal.wait(state).expect("as for `lock`"),
                Some(limit) => {
                    let (mut state, _) =
                        signal.wait_timeout(state, WATCH_PERIOD).expect("as for `lock`");
                    self.abandon_overdue(&mut state, limit);
                    state
                }
            };
        }
        state
    }

    /// Fails the jobs that are past the limit. Their threads stay blocked, and so keep alive all
    /// the memory that the device may still touch.
    fn abandon_overdue(self: &Arc<Self>, state: &mut State, limit: Duration) {
        let overdue: Vec<_> =
            state.running.extract_if(|_, (.., start)| start.elapsed() > limit).collect();
        for (id, (lane, name, _)) in overdue {
            let error = Error::timed_out(&name, &self.device, limit);
            let lane = &mut state.lanes[lane as usize];
            lane.stuck = Some(error.clone());
            for queued in std::mem::take(&mut lane.ready) {
                self.dispatch(state, queued);
            }
            self.finish_job(state, id, Err(error));
        }
    }

    /// Hands a step that is ready to a thread.
    fn dispatch(self: &Arc<Self>, state: &mut State, id: StepId) {
        let Some(job) = state.jobs.get(&id) else {
            if let Some(turn) = state.turns.get(&id) {
                turn.notify_one();
            }
            return;
        };
        // A host thread disposes of a job that will not run, since its own lane may be stuck.
        let lane = if state.cancellation(id, job.lane).is_some() { Lane::Host } else { job.lane };
        let LaneState { ready, threads, idle, .. } = &mut state.lanes[lane as usize];
        ready.insert(id);
        if ready.len() <= *idle {
            self.has_work[lane as usize].notify_one();
        } else if *threads < lane.threads() {
            *threads += 1;
            let scheduler = self.clone();
            let thread = thread::Builder::new().name(format!("{} {threads}", lane.name()));
            thread.spawn(move || scheduler.serve(lane)).expect("the system can start a thread");
        }
    }

    /// A kernel that hangs on the host's own cores can starve a transfer for ever. So under a time
    /// limit they take turns there, and a finished result is fetched before the next launch.
    fn route(&self, lane: Lane) -> Lane {
        if self.device.is_the_host() && self.options.time_limit.is_some() && lane != Lane::Host {
            Lane::Kernels
        } else {
            lane
        }
    }

    fn serve(self: Arc<Self>, lane: Lane) {
        let mut state = self.lock();
        loop {
            if let Some(id) = state.lanes[lane as usize].ready.pop_first() {
                state = self.run_job(state, id);
            } else if state.closed {
                state.lanes[lane as usize].threads -= 1;
                return;
            } else {
                state.lanes[lane as usize].idle += 1;
                state = self.has_work[lane as usize].wait(state).expect("as for `lock`");
                state.lanes[lane as usize].idle -= 1;
            }
        }
    }

    fn run_job<'a>(
        self: &'a Arc<Self>,
        mut state: MutexGuard<'a, State>,
        id: StepId,
    ) -> MutexGuard<'a, State> {
        let Job { lane, name, work } = state.jobs.remove(&id).expect("a job is dispatched once");
        let cancellation = state.cancellation(id, lane);
        if self.options.time_limit.is_some() && lane != Lane::Host && cancellation.is_none() {
            state.running.insert(id, (lane, name.clone(), Instant::now()));
        }
        drop(state);
        let result = match cancellation {
            None if lane == Lane::Host => self.perform(&name, work).flatten(),
            None => self.guarded(&name, work).flatten(),
            // What the job captured may have a destructor, which is its owner's code too.
            Some(error) => self.guarded(&name, || drop(work)).and(Err(error)),
        };
        let mut state = self.lock();
        state.running.remove(&id);
        if state.graph.is_open(id) {
            self.finish_job(&mut state, id, result);
        }
        state
    }

    fn perform<T>(&self, name: &str, work: impl FnOnce() -> T) -> Result<T, Error> {
        let start = Instant::now();
        let outcome = self.guarded(name, work);
        self.record(name, start, start.elapsed());
        outcome
    }

    /// Runs a step's code, which may not call this scheduler.
    fn guarded<T>(&self, name: &str, work: impl FnOnce() -> T) -> Result<T, Error> {
        let outer = STEP_OF.replace(self);
        let outcome = guarded(name, work);
        STEP_OF.set(outer);
        outcome
    }

    fn finish_job(self: &Arc<Self>, state: &mut State, id: StepId, result: Result<(), Error>) {
        self.finish(state, id, result);
        state.pending -= 1;
        if state.pending == 0 || state.pending == MAX_PENDING - 1 {
            self.progressed.notify_all();
        }
    }

    fn finish(self: &Arc<Self>, state: &mut State, id: StepId, result: Result<(), Error>) {
        for ready in state.graph.finish(id, result) {
            self.dispatch(state, ready);
        }
    }
}

impl State {
    fn cancellation(&self, id: StepId, lane: Lane) -> Option<Error> {
        self.graph.inherited(id).or_else(|| self.lanes[lane as usize].stuck.clone())
    }
}

/// Runs a caller's code, and turns a panic into a failure.
pub(crate) fn guarded<T>(name: &str, work: impl FnOnce() -> T) -> Result<T, Error> {
    // What a panic leaves half-written is never seen: every later step on it is cancelled.
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        Error::new(ErrorKind::Task, format!("`{name}` panicked: {}", panic_message(&*panic)))
    })
}

pub(crate) fn panic_message(panic: &dyn Any) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    text.and_then(|text| text.lines().next()).unwrap_or("no message")
}
