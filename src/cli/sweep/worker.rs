//! A worker process: it answers a sweep's requests, until the sweep is gone.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc;
use std::{panic, process, thread};

use serde::Serialize;
use stencl_codegen::{Design, Error, Interface, MadeUp};
use stencl_host::{Build, Device, DeviceKind, Program, Timer};
use stencl_manifest::{BindingError, Bindings, Buffer, Frame, Role, Size};

use super::protocol::{ANSWER_MARK, Examined, Fault, Request, Resolved, Work};
use crate::cli::arguments::ArgumentOptions;
use crate::cli::failure::Result;
use crate::cli::options::Pair;
use crate::cli::port_files::Inputs;
use crate::cli::ports::{self, Frames};
use crate::cli::times::{median, sorted_ms};
use crate::cli::{report, sizes};
use crate::sweep::{Point, Settings, Status, Study, accuracy, digest, with};

/// The largest random frames on which errors are found.
const ACCURACY_SIZE: Size = Size::new(256, 256).with_layers(16);
/// The runs that tell whether a point is hopeless.
const TRIAL_RUNS: usize = 2;
const COPY_RUNS: usize = 11;

type Answer<T> = std::result::Result<T, Fault>;

/// What a worker takes from the command line.
pub(in crate::cli) struct Brief<'a> {
    pub designs: &'a [Design],
    pub arguments: &'a ArgumentOptions,
    pub inputs: &'a [Pair],
    pub device: Option<&'a str>,
}

struct Desk<'a> {
    brief: Brief<'a>,
    study: Study,
    bare: Design,
    /// The same with the fixed settings.
    base: Design,
    yardstick: Option<(Settings, Sample)>,
    /// The inputs that are timed, and the ports that they are for.
    noise: (Vec<Buffer>, MadeUp),
    prepared: Option<Timer>,
}

/// A run of the reference.
struct Sample {
    interface: Interface,
    inputs: Frames,
    outputs: Frames,
}

pub(in crate::cli) fn serve(brief: Brief<'_>) -> Result {
    panic::set_hook(Box::new(|panic| report::say("panic", panic)));
    let (sender, requests) = mpsc::channel();
    // On a thread of its own, so that even a worker that hangs ends with its sweep.
    thread::spawn(move || {
        for line in io::stdin().lines().map_while(io::Result::ok) {
            _ = serde_json::from_str::<Request>(&line).map(|request| sender.send(request));
        }
        process::exit(0);
    });
    let Ok(Request::Join(study)) = requests.recv() else { return Ok(()) };
    let (bare, base) = (study.bare(brief.designs)?, study.base(brief.designs)?);
    let noise = Default::default();
    let mut desk =
        Desk { brief, study: *study, bare, base, yardstick: None, noise, prepared: None };
    say(desk.warm_up());
    requests.into_iter().for_each(|request| desk.answer(request));
    Ok(())
}

fn say<T: Serialize>(answer: Answer<T>) {
    let text = serde_json::to_string(&answer).expect("it is plain data");
    _ = io::stdout().write_all(format!("{ANSWER_MARK}{text}\n").as_bytes());
}

impl Desk<'_> {
    fn answer(&mut self, request: Request) {
        match request {
            Request::Join(_) => unreachable!("it comes once"),
            Request::Examine(parameters) => say(Ok(self.examine(&parameters))),
            Request::Yardstick(parameters) => say(self.yardstick(&parameters).map(Sample::digest)),
            Request::Compare(parameters, yardstick) => say(self.compare(&parameters, &yardstick)),
            Request::Estimate(point) => say(self.estimate(*point)),
            Request::Resolve(settings, keys) => say(self.resolve(&settings, &keys)),
            Request::Copy(settings) => say(self.copy(&settings)),
            Request::Prepare { settings, binary } => {
                say(self.prepare(&settings, binary.as_deref()))
            }
            Request::Time { runs, hopeless_ms } => say(self.time(runs, hopeless_ms)),
        }
    }

    fn examine(&self, parameters: &Settings) -> Examined {
        let interface = with(&self.base, parameters).and_then(|design| design.interface());
        let values = interface.as_ref().ok().and_then(|interface| {
            self.arguments(interface, self.study.size)
                .ok()?
                .bindings()
                .bind_arguments(&interface.arguments)
                .ok()
        });
        Examined {
            fingerprint: self.study.fingerprint(&self.bare, parameters),
            arguments: digest(&Vec::from_iter(values.iter().flatten().map(|value| value.raw()))),
            is_valid: interface.is_ok(),
        }
    }

    /// The arguments that go with made-up inputs for a frame of `size`.
    fn arguments(&self, interface: &Interface, size: Size) -> Result<MadeUp> {
        Ok(interface.made_up(&self.brief.arguments.partial(interface)?, (size, 0), |_| false)?)
    }

    fn estimate(&self, mut point: Point) -> Answer<Point> {
        let design = with(&self.base, &point.settings)?;
        if !self.study.arguments.is_empty() {
            self.brief.arguments.given(&design.interface()?)?;
        }
        self.study.estimate(&design, &mut point)?;
        Ok(point)
    }

    fn resolve(&self, settings: &Settings, keys: &[String]) -> Answer<Resolved> {
        let generate =
            |settings: &Settings| with(&self.base, settings)?.generate_unchecked(self.study.target);
        let generated = generate(settings)?;
        let mut spelled = generated.manifest.settings.clone();
        spelled.retain(|key, _| keys.contains(key));
        spelled.extend(settings.clone());
        let is_same = generate(&spelled).is_ok_and(|same| same.source == generated.source);
        let spelled = if is_same { spelled } else { settings.clone() };
        Ok(Resolved { settings: generated.manifest.settings, spelled })
    }

    fn sample(
        &self,
        parameters: &Settings,
        inputs: impl FnOnce(&Interface) -> Result<MadeUp>,
    ) -> Answer<Sample> {
        let design = with(&self.base, parameters)?;
        let interface = design.interface()?;
        let inputs = inputs(&interface)?;
        let outputs = design.with_unchecked_sums().run_reference(&inputs.bindings())?;
        Ok(Sample { interface, inputs: inputs.frames, outputs })
    }

    fn accuracy_size(&self, interface: &Interface) -> Size {
        sizes::within(interface, self.study.size, ACCURACY_SIZE)
    }

    fn yardstick(&mut self, parameters: &Settings) -> Answer<&Sample> {
        if self.yardstick.as_ref().is_none_or(|(own, _)| own != parameters) {
            let sample = self.sample(parameters, |interface| match self.brief.inputs {
                [] => self.brief.arguments.made_up(interface, self.accuracy_size(interface), 0),
                files => {
                    let arguments = self.brief.arguments.bind(interface)?;
                    let read = Inputs::check(interface, files)?.read(
                        interface,
                        &arguments,
                        Some(self.study.size),
                    )?;
                    Ok(MadeUp::new(arguments, read.frames))
                }
            })?;
            self.yardstick = Some((parameters.clone(), sample));
        }
        Ok(&self.yardstick.as_ref().expect("it was just made").1)
    }

    /// `None` for a design that the yardstick's inputs do not fit.
    fn compare(&mut self, parameters: &Settings, yardstick: &Settings) -> Answer<Option<[f64; 2]>> {
        self.yardstick(yardstick)?;
        let (_, expected) = self.yardstick.as_ref().expect("it was just made");
        let actual = self.sample(parameters, |interface| {
            let ports = expected.frames(Role::Input).zip(ports::with_role(interface, Role::Input));
            let frames = ports
                .map(|((from, frame), to)| (to.name.clone(), accuracy::converted(frame, from, to)));
            Ok(match self.brief.inputs {
                [] => {
                    let mut inputs = self.arguments(interface, self.accuracy_size(interface))?;
                    inputs.frames = frames.collect();
                    inputs
                }
                _ => MadeUp::new(self.brief.arguments.bind(interface)?, frames.collect()),
            })
        });
        let errors = |actual: Sample| {
            accuracy::errors(expected.frames(Role::Output), actual.frames(Role::Output))
        };
        // JSON has no infinity.
        Ok(actual.ok().and_then(errors).map(|errors| errors.map(|error| error.min(f64::MAX))))
    }

    fn device(&self) -> Answer<Device> {
        Ok(Device::find(self.brief.device.expect("only a sweep with a device times"))?)
    }

    /// Many processes that open a GPU at once wait for each other, which should not count against a point.
    fn warm_up(&self) -> Answer<()> {
        let device = self.brief.device.map(Device::find).transpose()?;
        if let Some(gpu) = device.filter(|device| device.kind() == DeviceKind::Gpu) {
            gpu.time_copy(1, 1, 0)?;
        }
        Ok(())
    }

    fn copy(&self, settings: &Settings) -> Answer<f64> {
        let interface = with(&self.base, settings)?.interface()?;
        let [read, written] = ports::bytes(
            &interface,
            &self.arguments(&interface, self.study.size)?.bindings(),
            self.study.size,
        )?;
        let times = sorted_ms(self.device()?.time_copy(read, written, COPY_RUNS)?);
        Ok((read + written) as f64 / (median(&times) * 1e6))
    }

    fn prepare(&mut self, settings: &Settings, binary: Option<&Path>) -> Answer<Work> {
        self.prepared = None;
        let design = with(&self.base, settings)?;
        let interface = design.interface()?;
        sizes::check(&interface, self.study.size)?;
        let program = match binary {
            Some(path) => Build::find(path, &self.device()?, |_| true)?.load(&self.device()?)?,
            None => {
                let generated = design.generate(self.study.target)?;
                Program::from_source(&self.device()?, &generated.manifest, &generated.source)?
            }
        };
        // A length that was given for the timed size would make every check as slow.
        let mut given = self.brief.arguments.given(&interface)?;
        given.retain(|(name, _)| !interface.is_length(name));
        let given =
            given.into_iter().fold(Bindings::new(), |all, (name, value)| all.argument(name, value));
        for size in sizes::to_verify(&interface, Some(program.manifest())) {
            let inputs = interface.made_up(
                &given,
                (sizes::within(&interface, size, self.study.size), 0),
                |_| true,
            )?;
            verify(&design, &program, &inputs.bindings())?;
        }
        if self.noise.0 != interface.ports {
            self.noise = (
                interface.ports.clone(),
                self.brief.arguments.made_up(&interface, self.study.size, 0)?,
            );
        }
        let bindings = self.noise.1.bindings();
        self.prepared = Some(program.timer(&bindings)?);
        let bytes =
            ports::bytes(&interface, &bindings, self.study.size)?.iter().sum::<usize>() as u64;
        Ok(Work { operations: design.operations(&bindings)?, bytes })
    }

    fn time(&mut self, runs: usize, hopeless_ms: Option<f64>) -> Answer<Vec<f64>> {
        let timer = self.prepared.as_ref().expect("a point was prepared");
        let time = |runs| -> Answer<Vec<f64>> { Ok(sorted_ms(timer.time(runs)?)) };
        if let Some(hopeless) = hopeless_ms {
            let trial = time(TRIAL_RUNS)?;
            if trial.iter().all(|&ms| ms > hopeless) {
                return Ok(trial);
            }
        }
        time(runs)
    }
}

impl Sample {
    fn frames(&self, role: Role) -> impl Iterator<Item = (&Buffer, &Frame)> {
        let frames = if role == Role::Input { &self.inputs } else { &self.outputs };
        let frame_of = |port: &Buffer| frames.iter().find(|(name, _)| *name == port.name);
        let ports = ports::with_role(&self.interface, role).into_iter();
        ports.filter_map(move |port| Some((port, &frame_of(port)?.1)))
    }

    fn digest(&self) -> u64 {
        let frames = self.inputs.iter().chain(&self.outputs);
        digest(&Vec::from_iter(
            frames.map(|(_, frame)| xxhash_rust::xxh64::xxh64(frame.bytes(), 0)),
        ))
    }
}

fn verify(design: &Design, program: &Program, bindings: &Bindings<'_>) -> Answer<()> {
    let outputs = match (design.run_reference(bindings), program.run(bindings)) {
        // Noise need not suit the type of a sum.
        (Err(Error::Binding(own @ BindingError::SumOverflow { .. })), Err(other))
            if other.to_string() == own.to_string() =>
        {
            return Ok(());
        }
        (expected, actual) => expected?.into_iter().zip(actual?),
    };
    for (((port, expected), (_, actual)), tolerance) in outputs.zip(design.tolerances()?) {
        if let count @ 1.. = tolerance.compare(&expected, &actual).mismatches {
            let size = expected.size();
            let reason = format!("at {size}, {count} pixels of `{port}` differ from the reference");
            return Err(Fault::new(Status::Wrong, reason));
        }
    }
    Ok(())
}
