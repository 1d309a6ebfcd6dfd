//! Worker processes, as the sweep sees them. Each is this program again, with the same arguments.

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, iter, thread};

use serde::de::DeserializeOwned;

use super::protocol::{ANSWER_MARK, Fault, Request};
use crate::cli::children;
use crate::cli::failure::{Failure, Result};
use crate::sweep::{Status, Study};

const WORKER_VARIABLE: &str = "STENCL_SWEEP_WORKER";
/// To open a device, which is no point's fault.
const START_LIMIT: Duration = Duration::from_secs(300);

pub(in crate::cli) fn is_worker() -> bool {
    env::var_os(WORKER_VARIABLE).is_some()
}

/// Why a request has no answer.
#[derive(Clone, Debug)]
pub(super) enum Setback {
    Point(Fault),
    /// The sweep's time is spent.
    Deadline,
    /// No worker can be started.
    Fatal(String),
}

pub(super) type Asked<T> = std::result::Result<T, Setback>;

impl From<Setback> for Failure {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Point(fault) => fault.into(),
            Setback::Deadline => Self::job("the budget was spent before the first point; raise it"),
            Setback::Fatal(reason) => Self::Job(reason),
        }
    }
}

pub(in crate::cli) struct Crew(Vec<Worker>);

/// A process that is started when it is needed, and again after it has gone wrong.
pub(super) struct Worker {
    study: Study,
    /// For one request.
    limit: Duration,
    deadline: Option<Instant>,
    process: Option<Process>,
}

struct Process {
    child: Child,
    requests: ChildStdin,
    heard: Receiver<Heard>,
}

enum Heard {
    Answer(String),
    /// With the last thing that it printed.
    End(String),
}

impl Crew {
    pub(in crate::cli) fn new(study: &Study, count: usize, limit: Duration) -> Self {
        let worker = || Worker { study: study.clone(), limit, deadline: None, process: None };
        Self(iter::repeat_with(worker).take(count).collect())
    }

    pub(super) fn stop_at(&mut self, deadline: Option<Instant>) {
        self.0.iter_mut().for_each(|worker| worker.deadline = deadline);
    }

    /// A worker, and one that is running if any is.
    pub(super) fn any(&mut self) -> &mut Worker {
        self.0.iter_mut().min_by_key(|worker| worker.process.is_none()).expect("there is one")
    }

    /// Lets go of the workers that would have to be started, unless that is all of them.
    pub(super) fn keep_running(&mut self) {
        if self.any().process.is_some() {
            self.0.retain(|worker| worker.process.is_some());
        }
    }

    /// Shares `items` out until they or the time run out. `gather` gets the outcomes on this thread,
    /// all that have come in since its last call.
    pub(super) fn share<I, O: Send>(
        &mut self,
        items: impl Iterator<Item = I> + Send,
        work: impl Fn(&mut Worker, I) -> Asked<O> + Sync,
        mut gather: impl FnMut(Vec<O>) -> Result,
    ) -> Result {
        let items = Mutex::new(items);
        let next = || items.lock().expect("no thread panics").next();
        let work = &work;
        thread::scope(|scope| {
            let (sender, outcomes) = mpsc::channel();
            for worker in &mut self.0 {
                let sender = sender.clone();
                scope.spawn(move || {
                    for item in iter::from_fn(next) {
                        let outcome = work(worker, item);
                        let is_last = outcome.is_err();
                        if sender.send(outcome).is_err() || is_last {
                            return;
                        }
                    }
                });
            }
            drop(sender);
            while let Ok(first) = outcomes.recv() {
                let (done, setbacks): (Vec<_>, Vec<_>) =
                    iter::once(first).chain(outcomes.try_iter()).partition(Asked::is_ok);
                gather(done.into_iter().flatten().collect())?;
                let mut setbacks = setbacks.into_iter().filter_map(Asked::err);
                if let Some(fatal) = setbacks.find(|setback| !matches!(setback, Setback::Deadline))
                {
                    return Err(fatal.into());
                }
            }
            Ok(())
        })
    }
}

impl Drop for Crew {
    /// A GPU's driver takes a while to clear up after each, so all are ended before any is waited for.
    fn drop(&mut self) {
        let running = self.0.iter_mut().filter_map(|worker| worker.process.as_mut());
        running.for_each(|process| drop(process.child.kill()));
    }
}

impl Worker {
    /// Tells a point's fault from the sweep's. A crash counts once it has happened twice, since it
    /// may come from an earlier point's damage or from a signal that is meant for the whole sweep.
    pub(super) fn attempt<T>(
        &mut self,
        mut requests: impl FnMut(&mut Self) -> Asked<T>,
    ) -> Asked<std::result::Result<T, Fault>> {
        let outcome = match requests(self) {
            Err(Setback::Point(Fault { status: Status::Crashed, .. })) => requests(self),
            outcome => outcome,
        };
        match outcome {
            Err(Setback::Point(fault)) => Ok(Err(fault)),
            outcome => outcome.map(Ok),
        }
    }

    pub(super) fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Asked<T> {
        if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(Setback::Deadline);
        }
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        let answer = process.ask(request, self.limit, self.deadline);
        // Any other fault may have left the device or the process damaged.
        if matches!(answer, Ok(_) | Err(Setback::Point(Fault { status: Status::Invalid, .. }))) {
            self.process = Some(process);
        }
        answer
    }

    fn start(&self) -> Asked<Process> {
        let fatal = |reason: String| Setback::Fatal(format!("a worker did not start: {reason}"));
        let mut process = Process::spawn().map_err(|error| fatal(error.to_string()))?;
        match process.ask(&Request::Join(self.study.clone().into()), START_LIMIT, self.deadline) {
            Ok(()) => Ok(process),
            Err(Setback::Point(fault)) => Err(fatal(fault.reason)),
            Err(setback) => Err(setback),
        }
    }
}

impl Process {
    fn spawn() -> io::Result<Self> {
        let (output, printed) = io::pipe()?;
        let mut child = children::command(env::current_exe()?)
            .args(env::args_os().skip(1))
            .env(WORKER_VARIABLE, "1")
            .stdin(Stdio::piped())
            .stdout(printed.try_clone()?)
            .stderr(printed)
            .spawn()?;
        let (sender, heard) = mpsc::channel();
        thread::spawn(move || listen(output, &sender));
        Ok(Self { requests: child.stdin.take().expect("it is piped"), child, heard })
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        limit: Duration,
        deadline: Option<Instant>,
    ) -> Asked<T> {
        let fault = |status, reason: String| Setback::Point(Fault::new(status, reason));
        let line = serde_json::to_string(request).expect("it is plain data") + "\n";
        // If the worker is gone, its end is heard of below.
        _ = self.requests.write_all(line.as_bytes());
        let left = deadline.map_or(limit, |deadline| deadline - Instant::now());
        match self.heard.recv_timeout(limit.min(left)) {
            Ok(Heard::Answer(text)) => match serde_json::from_str(&text) {
                Ok(answer) => std::result::Result::map_err(answer, Setback::Point),
                Err(error) => {
                    Err(fault(Status::Crashed, format!("its answer is garbled: {error}")))
                }
            },
            Ok(Heard::End(words)) => {
                let status = self.child.wait().map_or_else(|e| e.to_string(), |s| s.to_string());
                let reason = if words.is_empty() { status } else { format!("{words} ({status})") };
                Err(fault(Status::Crashed, reason))
            }
            Err(RecvTimeoutError::Timeout) if left < limit => Err(Setback::Deadline),
            Err(_) => Err(fault(Status::TimedOut, format!("it took over {limit:.0?}"))),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn listen(output: PipeReader, sender: &Sender<Heard>) {
    let mut last_words = String::new();
    for line in BufReader::new(output).split(b'\n').map_while(io::Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if let Some((_, answer)) = line.split_once(ANSWER_MARK) {
            _ = sender.send(Heard::Answer(answer.to_owned()));
            last_words.clear();
        } else if !line.trim().is_empty() {
            last_words = line.trim().to_owned();
        }
    }
    _ = sender.send(Heard::End(last_words));
}
