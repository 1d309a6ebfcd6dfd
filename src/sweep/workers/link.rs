//! One running worker, which is a process or a thread, and the lines that go to it and come back.

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::{self, Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, thread};

use stencl_codegen::Design;

use super::evaluator::serve;
use crate::notice;
use crate::text::write_line;

/// It tells a copy of this program that it is a worker.
const WORKER_VARIABLE: &str = "STENCL_SWEEP_WORKER";
/// Goes before each answer of a process, since a design or a driver may print too.
const ANSWER_MARK: &str = "\u{1}stencl answers ";
/// As much as a main thread usually has, so that a design builds on a worker thread if it does there.
const STACK_BYTES: usize = 8 << 20;

/// What a worker is.
#[derive(Clone)]
pub(crate) enum Isolation {
    /// This program again, with the same arguments. It finds the design by its name.
    Process,
    /// A thread with this design. One that hangs cannot be stopped, and is left behind.
    Thread(Box<Design>),
}

pub(super) struct Link {
    end: End,
    messages: Receiver<Message>,
}

enum End {
    Process(Child),
    Thread(Sender<String>),
}

pub(super) enum Message {
    Answer(String),
    /// With the last thing that the worker said.
    End(String),
}

impl Link {
    pub(super) fn start(isolation: &Isolation) -> io::Result<Self> {
        let (sender, messages) = mpsc::channel();
        let end = match isolation {
            Isolation::Process => End::Process(start_process(sender)?),
            Isolation::Thread(design) => End::Thread(start_thread(Design::clone(design), sender)?),
        };
        Ok(Self { end, messages })
    }

    /// If the worker is gone, [`Self::receive`] says so.
    pub(super) fn send(&mut self, request: String) {
        match &mut self.end {
            End::Process(child) => {
                _ = child
                    .stdin
                    .as_mut()
                    .expect("it is piped")
                    .write_all((request + "\n").as_bytes());
            }
            End::Thread(requests) => _ = requests.send(request),
        }
    }

    pub(super) fn receive(&self, limit: Duration) -> Result<Message, RecvTimeoutError> {
        self.messages.recv_timeout(limit)
    }

    /// Why a worker with these `last_words` has ended.
    pub(super) fn cause_of_end(&mut self, last_words: String) -> String {
        let End::Process(child) = &mut self.end else { return last_words };
        let status =
            child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        if last_words.is_empty() { status } else { format!("{last_words} ({status})") }
    }

    /// Ends a process without waiting for it. A thread ends once the link is dropped.
    pub(super) fn kill(&mut self) {
        if let End::Process(child) = &mut self.end {
            _ = child.kill();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let End::Process(child) = &mut self.end {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}

fn start_thread(design: Design, messages: Sender<Message>) -> io::Result<Sender<String>> {
    let (sender, requests) = mpsc::channel();
    thread::Builder::new().name("sweep worker".to_owned()).stack_size(STACK_BYTES).spawn(
        move || {
            notice::mute_this_thread();
            let work =
                || serve(&[design], requests, |answer| _ = messages.send(Message::Answer(answer)));
            if let Err(cause) = panic::catch_unwind(AssertUnwindSafe(work)) {
                let text = cause.downcast_ref::<String>().map(String::as_str);
                let text = text.or(cause.downcast_ref::<&str>().copied()).unwrap_or("no message");
                _ = messages
                    .send(Message::End(format!("panic: {}", text.replace(char::is_control, " "))));
            }
        },
    )?;
    Ok(sender)
}

fn start_process(messages: Sender<Message>) -> io::Result<Child> {
    let (output, printed) = io::pipe()?;
    let child = Command::new(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(WORKER_VARIABLE, "1")
        .stdin(Stdio::piped())
        .stdout(printed.try_clone()?)
        .stderr(printed)
        .spawn()?;
    thread::spawn(move || listen(output, &messages));
    Ok(child)
}

fn listen(output: PipeReader, sender: &Sender<Message>) {
    let mut last_words = String::new();
    for line in BufReader::new(output).split(b'\n').map_while(io::Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if let Some((_, answer)) = line.split_once(ANSWER_MARK) {
            _ = sender.send(Message::Answer(answer.to_owned()));
            last_words.clear();
        } else if !line.trim().is_empty() {
            last_words = line.trim().to_owned();
        }
    }
    _ = sender.send(Message::End(last_words));
}

/// In a process that a sweep has started, it answers that sweep and then ends the process.
pub(super) fn serve_if_worker(designs: &[Design]) {
    if env::var_os(WORKER_VARIABLE).is_none() {
        return;
    }
    panic::set_hook(Box::new(|panic| write_line(io::stderr(), "panic", panic)));
    let (sender, requests) = mpsc::channel();
    // On a thread of its own, so that even a worker that hangs ends with its sweep.
    thread::spawn(move || {
        io::stdin().lines().map_while(io::Result::ok).for_each(|line| _ = sender.send(line));
        process::exit(0);
    });
    serve(designs, requests, |answer| {
        _ = io::stdout().write_all(format!("{ANSWER_MARK}{answer}\n").as_bytes());
    });
    process::exit(0);
}
