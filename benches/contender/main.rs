//! stencl's side of `scripts/benchmark`: answers each line of JSON on its input with one line.

// By its path, so that its modules are the files beside it.
#[path = "catalogue.rs"]
mod catalogue;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stencl::host::{Device, DeviceKind, Program, TaskResult, Timer};
use stencl::{Bindings, Design, Frame, Interface, Scalar, ScalarType, Size, Target};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// Writes the inputs that a design makes up for itself.
    Sample(Job),
    /// Builds a design, runs it once, and keeps its data on the device.
    Load(Job),
    /// The kernel times of a job, by its place among those loaded.
    Time { job: usize, runs: usize },
    /// The mean time of so many frames of a job, by the wall clock.
    BackToBack { job: usize, frames: usize },
    /// The times of a copy of so many bytes.
    Copy { read: usize, written: usize, runs: usize },
}

#[derive(Deserialize)]
struct Job {
    design: String,
    size: Size,
    settings: BTreeMap<String, String>,
    arguments: BTreeMap<String, String>,
    inputs: BTreeMap<String, Array>,
    /// Where the outputs go.
    folder: PathBuf,
}

/// A frame's bytes in a file.
#[derive(Deserialize, Serialize)]
struct Array {
    path: PathBuf,
    element: ScalarType,
    size: Size,
    channels: u32,
}

fn main() -> TaskResult {
    let Some(device) = std::env::args().nth(1).filter(|word| word != "--bench") else {
        return Err("run this through scripts/benchmark".into());
    };
    let (device, mut timers) = (Device::find(&device)?, Vec::new());
    for line in io::stdin().lines() {
        let answer = answer(serde_json::from_str(&line?)?, &device, &mut timers);
        println!("{}", answer.unwrap_or_else(|error| json!({ "error": error.to_string() })));
    }
    Ok(())
}

fn answer(request: Request, device: &Device, timers: &mut Vec<Timer>) -> TaskResult<Value> {
    let times = match request {
        Request::Time { job, runs } => timers[job].time(runs)?,
        Request::BackToBack { job, frames } => vec![timers[job].back_to_back(frames)?],
        Request::Copy { read, written, runs } => device.time_copy(read, written, runs)?,
        Request::Sample(job) => return job.sample(),
        Request::Load(job) => {
            let (timer, outputs) = job.load(device)?;
            timers.push(timer);
            let (job, device) = (timers.len() - 1, device.to_string());
            return Ok(json!({ "job": job, "device": device, "outputs": outputs }));
        }
    };
    Ok(json!({ "seconds": times.iter().map(Duration::as_secs_f64).collect::<Vec<_>>() }))
}

fn design(name: &str) -> TaskResult<Design> {
    let mut all = catalogue::designs().into_iter();
    Ok(all.find(|design| design.name() == name).ok_or("no such design")?)
}

impl Job {
    fn arguments(&self, interface: &Interface) -> TaskResult<Bindings<'static>> {
        self.arguments.iter().try_fold(Bindings::new(), |all, (name, text)| {
            let argument = interface.arguments.iter().find(|argument| argument.name == *name);
            Ok(all.argument(name, Scalar::parse(argument.ok_or("no such argument")?.ty, text)?))
        })
    }

    fn sample(&self) -> TaskResult<Value> {
        let interface = design(&self.design)?.interface()?;
        let made = interface.made_up(&self.arguments(&interface)?, (self.size, 0), |_| true)?;
        let values = made.bindings().bind_arguments(&interface.arguments)?;
        let arguments = interface.arguments.iter().zip(values);
        let arguments: BTreeMap<_, _> =
            arguments.map(|(argument, value)| (&argument.name, value.to_string())).collect();
        Ok(json!({ "inputs": self.write(&made.frames)?, "arguments": arguments }))
    }

    fn write(&self, frames: &[(String, Frame)]) -> TaskResult<Vec<Array>> {
        frames.iter().map(|(port, frame)| Array::write(frame, self.folder.join(port))).collect()
    }

    fn load(&self, device: &Device) -> TaskResult<(Timer, Vec<Array>)> {
        let mut design = design(&self.design)?.with_size(self.size);
        for (key, value) in &self.settings {
            design = design.set(key, value)?;
        }
        let target = if device.kind() == DeviceKind::Gpu { Target::Gpu } else { Target::Cpu };
        let generated = design.generate(target)?;
        let program = Program::from_source(device, &generated.manifest, &generated.source)?;

        let frames: Vec<_> = self.inputs.values().map(Array::read).collect::<TaskResult<_>>()?;
        let ports = self.inputs.keys().zip(&frames);
        let bindings = ports.fold(self.arguments(&design.interface()?)?, |all, (port, frame)| {
            all.input(port, frame)
        });
        let outputs = self.write(&program.run(&bindings)?)?;
        Ok((program.timer(&bindings)?, outputs))
    }
}

impl Array {
    fn read(&self) -> TaskResult<Frame> {
        let mut frame = Frame::zeroed_channels(self.element, self.size, self.channels);
        io::Read::read_exact(&mut fs::File::open(&self.path)?, frame.bytes_mut())?;
        Ok(frame)
    }

    fn write(frame: &Frame, path: PathBuf) -> TaskResult<Self> {
        fs::write(&path, frame.bytes())?;
        Ok(Self { path, element: frame.element(), size: frame.size(), channels: frame.channels() })
    }
}
