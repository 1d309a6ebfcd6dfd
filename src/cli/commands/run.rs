//! `run`: a design on files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fmt};

use serde::Serialize;
use stencl_codegen::{Design, Interface};
use stencl_host::Cache;
use stencl_manifest::{Bindings, Buffer, Extent, Role, ScalarType, Size};

use crate::cli::arguments::ArgumentOptions;
use crate::cli::device::Setup;
use crate::cli::failure::{Failure, Result};
use crate::cli::frames;
use crate::cli::history::History;
use crate::cli::job::{Job, JobOptions};
use crate::cli::options::Pair;
use crate::cli::overlaps;
use crate::cli::port_files::{self, Inputs, Outputs, Read};
use crate::cli::ports::{self, Frames};
use crate::cli::report::{self, ReportOptions};
use crate::cli::stream::{Flow, StreamOptions};
use crate::files::rctd::{Score, Scoring};
use crate::files::video::{Name, PIPE};
use crate::files::{FileError, fixed};

#[derive(clap::Args)]
pub(in crate::cli) struct Run {
    #[command(flatten)]
    job: JobOptions,
    /// Read an input port from a PNG, TIFF, PGM, JPEG, .npy, text, .rctd, .y4m or .yuv file, from numbered
    /// pictures (in%04d.png), or from stdin (-)
    #[arg(long = "in", value_name = "PORT=FILE", num_args = 1..)]
    inputs: Vec<Pair>,
    /// Write an output port to any of those but JPEG, or to stdout (-)
    #[arg(long = "out", value_name = "PORT=FILE", num_args = 1..)]
    outputs: Vec<Pair>,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    stream: StreamOptions,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setup: Setup,
    size: Size,
    #[serde(flatten)]
    rate: Option<Rate>,
    /// The outputs that are one number.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    values: BTreeMap<String, serde_json::Value>,
    #[serde(flatten)]
    score: Option<Score>,
    outputs: BTreeMap<String, PathBuf>,
}

#[derive(Serialize)]
struct Rate {
    frames: u64,
    /// On the wall clock, after the compile.
    seconds: f64,
}

impl Run {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.job.choose_for(
            designs,
            &self.arguments,
            &self.inputs,
            self.stream.raw_format().as_ref(),
        )?;
        let interface = job.design.interface()?;
        let arguments = self.arguments.bind(&interface)?;
        let inputs = Inputs::check(&interface, &self.inputs)?;
        let to_stdout = self.outputs.iter().any(|output| output.value == PIPE);
        if to_stdout && self.report.is_json() {
            return Err(Failure::usage("--json and a video cannot both go to stdout"));
        }

        let read: Vec<_> =
            self.inputs.iter().map(|own| Name::input(Path::new(&own.value))).collect();
        let input_moves = read.iter().any(Name::moves);
        let written =
            self.outputs.iter().map(|own| Name::output(Path::new(&own.value), input_moves));
        let written: Vec<_> =
            written.chain(self.stream.trace.as_deref().map(Name::literal)).collect();
        let read = read.iter().flat_map(Name::files).chain(self.job.files(&job)?);
        let report = if input_moves
            || written.iter().any(Name::moves)
            || self.stream.opencl_option().is_some()
        {
            overlaps::check(read, &written)?;
            self.run_stream(&job, &interface, &arguments, &inputs, input_moves)?
        } else {
            let outputs = Outputs::check(&interface, &self.outputs)?;
            overlaps::check(read, &written)?;
            self.run_once(&job, &interface, &arguments, &inputs, &outputs)?
        };
        if to_stdout {
            report::note(report.headline());
            return Ok(());
        }
        self.report.print(&report)
    }

    /// One frame, whose outputs are written all or none.
    fn run_once(
        &self,
        job: &Job,
        interface: &Interface,
        arguments: &Bindings<'static>,
        inputs: &Inputs,
        outputs: &Outputs,
    ) -> Result<Report> {
        let Read { frames, size, white, losses, scoring } =
            inputs.read(interface, arguments, self.stream.size)?;
        self.stream.check_size(size)?;
        ports::warn(&job.design, arguments, size)?;
        let (runner, bindings) =
            (job.load(&[size], cache().as_ref())?, ports::bind(arguments, &frames));
        let mut steps: Vec<_> = self
            .outputs
            .iter()
            .filter_map(|own| Some((&own.name, interface.host.steps(&own.name)?)))
            .collect();
        if let Some((port, _)) = steps.first() {
            let whole =
                size.with_layers(size.layers.saturating_mul(job.design.steps(&bindings)? + 1));
            if !whole.is_supported() {
                let limits = Size::limits();
                return Err(Failure::usage(format!(
                    "`{port}` would be {whole}; frames have {limits}"
                )));
            }
        }
        let mut results = match steps.is_empty() {
            true => History::new(interface).run(&runner, &bindings)?,
            false => runner.run_watching(&bindings, |state| {
                steps.iter_mut().for_each(|(_, own)| own.watch(state))
            })?,
        };
        let (values, score) = (values(interface, &results), score(scoring, &results)?);
        for (port, layers) in steps {
            results.push((port.clone(), layers.finish()?));
        }
        results.extend(self.host_outputs(interface, &frames, &results)?);
        // Encoding an output takes about its size once more.
        drop(frames);
        let outputs = outputs.write(&results, white, losses)?.into_iter().collect();
        Ok(Report { setup: runner.setup(), size, rate: None, values, score, outputs })
    }

    /// The wanted outputs that are not among `results`.
    fn host_outputs(
        &self,
        interface: &Interface,
        inputs: &Frames,
        results: &Frames,
    ) -> Result<Frames> {
        let mut host = interface.host.on_frames(results.iter().chain(inputs));
        let wanted = self.outputs.iter().map(|own| &own.name);
        let missing = wanted.filter(|&name| results.iter().all(|(own, _)| own != name));
        missing.map(|name| Ok((name.clone(), host.output(name)?))).collect()
    }

    /// Any number of frames, each of which stays written whatever happens to a later one.
    fn run_stream(
        &self,
        job: &Job,
        interface: &Interface,
        arguments: &Bindings<'static>,
        inputs: &Inputs,
        input_moves: bool,
    ) -> Result<Report> {
        let outputs = port_files::output_files(interface, &self.outputs)?;
        let is_whole =
            |port: &&Buffer| port.extent.is_array() || interface.host.steps(&port.name).is_some();
        if let Some(port) = inputs.0.iter().chain(&outputs).map(|&(port, _)| port).find(is_whole) {
            return Err(Failure::usage(format!(
                "`{}` cannot be part of a stream of frames",
                port.name
            )));
        }
        let raw = self.stream.raw_format();
        let (sources, mut sinks) =
            frames::open(&inputs.0, &outputs, input_moves, raw.as_ref(), self.stream.planes)?;
        let (sizes, cache) = (sources.planes().to_vec(), cache());
        let size = sizes[0];
        self.stream.check_size(size)?;
        ports::warn(&job.design, arguments, size)?;
        let runner = job.load(&sizes, cache.as_ref())?;
        let others =
            self.stream.also.iter().map(|device| job.build_for(device, &sizes, cache.as_ref()));
        let others: Vec<_> = others.collect::<Result<_>>()?;

        let start = Instant::now();
        let frames = self.stream.run(
            &runner,
            &others,
            Flow { sources, sinks: &mut sinks, interface, arguments },
        )?;
        let seconds = start.elapsed().as_secs_f64();
        let file = |&(port, path): &(&Buffer, &str)| {
            let only = sinks.first_file(&port.name).filter(|_| frames == 1);
            (port.name.clone(), only.unwrap_or(path.into()))
        };
        let outputs = outputs.iter().map(file).collect();
        sinks.finish();
        Ok(Report {
            setup: runner.setup(),
            size,
            rate: Some(Rate { frames, seconds }),
            values: BTreeMap::new(),
            score: None,
            outputs,
        })
    }
}

/// JSON has no NaN and no infinity, so those are text.
fn values(interface: &Interface, results: &Frames) -> BTreeMap<String, serde_json::Value> {
    let ports = ports::for_files(interface, Role::Output).into_iter();
    let single = ports.filter(|port| {
        port.extent == Extent::table(1, 1) && port.channels == 1 && port.count.is_none()
    });
    let value = |port: &Buffer| {
        let own = ports::named(results, &port.name).get(0, 0);
        let text = port
            .values
            .point
            .map_or(own.to_string(), |_| fixed::number(own, port.values).to_string());
        (port.name.clone(), text.parse().unwrap_or_else(|_| text.into()))
    };
    single.map(value).collect()
}

/// RabbitCT's measures of the first cube among `results`.
fn score(scoring: Option<(Scoring, PathBuf)>, results: &Frames) -> Result<Option<Score>> {
    let is_cube = |size: Size| size.width == size.height && size.height == size.layers;
    let volume = results
        .iter()
        .map(|(_, frame)| frame)
        .find(|own| is_cube(own.size()) && own.element() == ScalarType::F32 && own.channels() == 1);
    let Some(((scoring, path), volume)) = scoring.zip(volume) else { return Ok(None) };
    let score = scoring.score(volume).map_err(|fault| FileError::new(&path, fault))?;
    if score.is_none() {
        report::note(format!(
            "{} has no reference volume of {}, so there is no score",
            path.display(),
            volume.size()
        ));
    }
    Ok(score)
}

/// The folder that `STENCL_CACHE` names, none if that is empty, or else the user's own.
fn cache() -> Option<Cache> {
    match env::var_os("STENCL_CACHE") {
        Some(folder) => (!folder.is_empty()).then(|| Cache::new(folder)),
        None => Some(Cache::new(dirs::cache_dir()?.join("stencl/programs"))),
    }
}

impl Report {
    fn headline(&self) -> String {
        let rate =
            self.rate.as_ref().filter(|rate| rate.frames > 1).map(|Rate { frames, seconds }| {
                format!(
                    ": {frames} frames in {seconds:.2} s, {:.1} a second",
                    *frames as f64 / seconds
                )
            });
        format!("ran {} at {}{}", self.setup, self.size, rate.unwrap_or_default())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        self.values.iter().try_for_each(|(port, value)| match value.as_str() {
            Some(text) => writeln!(f, "{port} = {text}"),
            None => writeln!(f, "{port} = {value}"),
        })?;
        self.score.iter().try_for_each(|Score { mse, psnr_db }| {
            writeln!(f, "MSE {mse:.6} HU², PSNR {psnr_db:.2} dB")
        })?;
        self.outputs.values().try_for_each(|file| writeln!(f, "wrote {}", file.display()))
    }
}
