//! A timeline of steps, in the Trace Event format that Perfetto and Chrome open.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Records when each transfer, launch and host task ran: a process for each controller, and a
/// track for each of its threads. Clones write to the same timeline.
#[derive(Clone)]
pub struct Trace(Arc<Mutex<Timeline>>);

struct Timeline {
    /// Events go out as they happen, so a long run needs no more memory than a short one.
    out: Option<BufWriter<Box<dyn Write + Send>>>,
    failure: Option<io::Error>,
    origin: Instant,
    events: u64,
    processes: u32,
    /// Each track's number, and the end of its last event.
    threads: HashMap<(u32, Row), (usize, Instant)>,
}

/// What a track is for.
#[derive(PartialEq, Eq, Hash)]
enum Row {
    Thread(ThreadId),
    Lane(&'static str),
}

impl Trace {
    /// A timeline that starts now, and is written to `out` as JSON.
    pub fn new(out: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Timeline {
            out: Some(BufWriter::new(Box::new(out))),
            failure: None,
            origin: Instant::now(),
            events: 0,
            processes: 0,
            threads: HashMap::new(),
        })))
    }

    /// Ends the timeline, and says whether all of it was written. Later steps are not recorded.
    pub fn finish(self) -> io::Result<()> {
        let mut timeline = self.lock();
        let Some(mut out) = timeline.out.take() else {
            return timeline.failure.take().map_or(Ok(()), Err);
        };
        out.write_all(if timeline.events == 0 { b"[]\n" } else { b"\n]\n" })?;
        out.flush()
    }

    pub(crate) fn track(&self, name: &str) -> Track {
        let mut timeline = self.lock();
        timeline.processes += 1;
        let pid = timeline.processes;
        timeline
            .write(&json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}));
        Track { trace: self.clone(), pid }
    }

    fn lock(&self) -> MutexGuard<'_, Timeline> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Trace")
    }
}

/// One controller's part of a timeline.
pub(crate) struct Track {
    trace: Trace,
    pid: u32,
}

impl Track {
    /// Puts a step on the track of a `lane`, or else on that of this thread.
    ///
    /// Events of one track must not overlap, so a small drift between clocks delays the later one.
    pub fn record(&self, lane: Option<&'static str>, name: &str, start: Instant, time: Duration) {
        let (thread, pid, mut timeline) = (thread::current(), self.pid, self.trace.lock());
        let next = timeline.threads.len() + 1;
        let row = lane.map_or(Row::Thread(thread.id()), Row::Lane);
        let (tid, free) = timeline.threads.entry((pid, row)).or_insert((next, start));
        let (tid, start) = (*tid, start.max(*free));
        *free = start + time;
        if tid == next {
            let args = json!({"name": lane.or(thread.name()).unwrap_or("caller")});
            timeline.write(
                &json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args}),
            );
        }
        let [ts, dur] = [start - timeline.origin, time].map(|time| time.as_nanos() as f64 / 1e3);
        timeline
            .write(&json!({"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur}));
    }
}

impl Timeline {
    fn write(&mut self, event: &Value) {
        let Some(out) = &mut self.out else { return };
        let separator = if self.events == 0 { '[' } else { ',' };
        self.events += 1;
        if let Err(error) = write!(out, "{separator}\n{event}") {
            (self.out, self.failure) = (None, Some(error));
        }
    }
}
