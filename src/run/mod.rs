//! Runs a design on files: one frame, or a video.
//!
//! ```
//! use stencl::Job;
//! use stencl::run::Run;
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! std::fs::write("step.csv", "0,0,9\n0,0,9\n")?;
//! let job = Job::new(stencl::designs::sobel::design()).device("reference");
//! Run::new().input("src", "step.csv").output("dst", "edges.csv").run(&job)?;
//! assert_eq!(std::fs::read_to_string("edges.csv")?, "0,36,36\n0,36,36\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ends;
mod report;
mod stream;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use stencl_codegen::{Design, Interface, Parameter};
use stencl_host::Policy;
use stencl_manifest::{Bindings, Buffer, Role, Size};

pub use self::report::{Rate, Report};
pub use crate::files::video::{ColourRange, Matrix, PixelFormat, Planes};

use self::stream::{Flow, StreamOptions};
use crate::failure::{Failure, Result};
use crate::files::overlaps;
use crate::files::ports::{Inputs, Outputs, Read, output_files};
use crate::files::video::{Name, PortFile, VideoOptions};
use crate::job::{Job, Prepared, Runner, user_cache};
use crate::settings::Pair;
use crate::{notice, ports};

/// A run on files, as the command `run` makes one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Run {
    inputs: Vec<Pair<PathBuf>>,
    outputs: Vec<Pair<PathBuf>>,
    video: VideoOptions,
    stream: StreamOptions,
}

impl Run {
    /// A run with no files yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads an input port from a file, from numbered files such as `in%04d.png`, or from stdin (`-`).
    pub fn input(mut self, port: &str, file: impl Into<PathBuf>) -> Self {
        self.inputs.push(Pair::new(port, file.into()));
        self
    }

    /// Writes an output port to any of those, where `-` is stdout. Ports for luma and chroma may name one
    /// video, here and in [`input`](Self::input).
    pub fn output(mut self, port: &str, file: impl Into<PathBuf>) -> Self {
        self.outputs.push(Pair::new(port, file.into()));
        self
    }

    /// States the frame size of raw video, or of text with one number to a line. It resizes nothing.
    pub fn size(mut self, size: Size) -> Self {
        self.video.size = Some(size);
        self
    }

    /// States the layout of raw input, which otherwise follows from its name, or else is `yuv420p`.
    pub fn pixel_format(mut self, pixel_format: PixelFormat) -> Self {
        self.video.pixel_format = Some(pixel_format);
        self
    }

    /// Chooses the layout of the videos that are written, which otherwise take after the input.
    pub fn out_pixel_format(mut self, pixel_format: PixelFormat) -> Self {
        self.video.out_pixel_format = Some(pixel_format);
        self
    }

    /// States how the YUV of every video stands for RGB, which otherwise follows from its size.
    pub fn matrix(mut self, matrix: Matrix) -> Self {
        self.video.matrix = Some(matrix);
        self
    }

    /// States the range of every YUV video, which otherwise is limited unless the input says it is full.
    pub fn range(mut self, range: ColourRange) -> Self {
        self.video.range = Some(range);
        self
    }

    /// Chooses what a design of one channel takes of a colour video.
    pub fn planes(mut self, planes: Planes) -> Self {
        self.video.planes = planes;
        self
    }

    /// Chooses whether reading, transfers, kernels and writing overlap. They do by default.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.stream.policy = policy;
        self
    }

    /// Sets the most frames in flight on each device, which is 4 by default.
    pub fn in_flight(mut self, frames: u8) -> Self {
        self.stream.in_flight = frames;
        self
    }

    /// Shares the frames with this OpenCL device too.
    pub fn also(mut self, device: impl Into<String>) -> Self {
        self.stream.also.push(device.into());
        self
    }

    /// Fails when one launch or transfer takes longer.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.stream.time_limit = Some(limit);
        self
    }

    /// Writes a timeline that Perfetto opens.
    pub fn trace(mut self, file: impl Into<PathBuf>) -> Self {
        self.stream.trace = Some(file.into());
        self
    }

    /// Reads the inputs, runs `job`, and writes the outputs.
    ///
    /// The outputs of one frame are written all or none. Each frame of a video stays written, whatever
    /// happens to a later one. No output may replace a file that is read.
    pub fn run(&self, job: &Job) -> Result<Report> {
        let prepared = job.prepare(&self.inputs, Some(&self.video))?;
        let interface = prepared.design.interface()?;
        let arguments = job.arguments.bind(&interface)?;
        let inputs = Inputs::check(&interface, &self.inputs)?;

        let read: Vec<_> = self.inputs.iter().map(|input| Name::input(&input.value)).collect();
        let input_moves = read.iter().any(Name::moves);
        let name = |path: &Path| Name::output(path, input_moves);
        let written: Vec<_> = self.outputs.iter().map(|output| name(&output.value)).collect();
        let read = read.iter().flat_map(Name::files).chain(job.files()?).chain(prepared.files()?);
        if input_moves || written.iter().any(Name::moves) || self.stream.opencl_option().is_some() {
            let files = output_files(&interface, &self.outputs)?;
            let outputs = PortFile::all(&files, &ports::for_files(&interface, Role::Output));
            let trace = self.stream.trace.as_deref().map(Name::literal);
            let written: Vec<_> =
                outputs.iter().map(|file| name(&file.path)).chain(trace).collect();
            overlaps::check(read, &written)?;
            let inputs = PortFile::all(&inputs.0, &ports::for_files(&interface, Role::Input));
            self.run_stream(&prepared, &interface, &arguments, [&inputs, &outputs], input_moves)
        } else {
            let outputs = Outputs::check(&interface, &self.outputs)?;
            overlaps::check(read, &written)?;
            self.run_once(&prepared, &interface, arguments, &inputs, &outputs)
        }
    }

    fn run_once(
        &self,
        job: &Prepared,
        interface: &Interface,
        arguments: Bindings<'static>,
        inputs: &Inputs,
        outputs: &Outputs,
    ) -> Result<Report> {
        let (read, size) = inputs.read(interface, &arguments, self.video.size)?;
        self.check_size(size)?;
        ports::warn(&job.design, &arguments, size)?;
        let mut runner =
            Runner::new(&job.design, job.load(&[size], user_cache().as_ref())?, arguments)?;
        let wanted: Vec<_> = self.outputs.iter().map(|output| &*output.name).collect();
        let results = runner.results(&ports::borrowed(&read.frames), &wanted)?;
        let (values, score) = (report::values(interface, &results), read.score(&results)?);
        let Read { frames, white, losses, .. } = read;
        let setup = runner.setup();
        // Encoding an output takes about its size once more, and a program keeps its buffers.
        drop((frames, runner));
        let outputs = outputs.write(&ports::borrowed(&results), white, losses)?;
        Ok(Report { setup, size, rate: None, values, score, outputs })
    }

    fn run_stream(
        &self,
        job: &Prepared,
        interface: &Interface,
        arguments: &Bindings<'static>,
        [inputs, outputs]: [&[PortFile]; 2],
        input_moves: bool,
    ) -> Result<Report> {
        let is_whole =
            |port: &&Buffer| port.extent.is_array() || interface.host.steps(&port.name).is_some();
        if let Some(port) = inputs.iter().chain(outputs).flat_map(|file| &file.ports).find(is_whole)
        {
            return Err(Failure::usage(format!(
                "`{}` cannot be part of a stream of frames",
                port.name
            )));
        }
        self.check_mosaic(&job.design);
        let (sources, mut sinks) =
            ends::open((interface, arguments), inputs, outputs, input_moves, &self.video)?;
        let (sizes, cache) = (sources.planes().to_vec(), user_cache());
        let size = sizes[0];
        self.check_size(size)?;
        ports::warn(&job.design, arguments, size)?;
        let backend = job.load(&sizes, cache.as_ref())?;
        let others =
            self.stream.also.iter().map(|device| job.build_for(device, &sizes, cache.as_ref()));
        let others: Vec<_> = others.collect::<Result<_>>()?;

        let start = Instant::now();
        let frames = self.stream.run(
            &backend,
            &others,
            Flow { sources, sinks: &mut sinks, interface, arguments },
        );
        let seconds = start.elapsed().as_secs_f64();
        sinks.close()?;
        let frames = frames?;
        let named = |(port, file): (&Buffer, &PortFile)| {
            let only = sinks.first_file(&port.name).filter(|_| frames == 1);
            (port.name.clone(), only.unwrap_or(file.path.clone()))
        };
        let each = outputs.iter().flat_map(|file| file.ports.iter().map(move |port| (port, file)));
        let outputs = each.map(named).collect();
        sinks.finish();
        Ok(Report {
            setup: backend.setup(),
            size,
            rate: Some(Rate { frames, seconds }),
            values: BTreeMap::new(),
            score: None,
            outputs,
        })
    }

    /// A design is not told the input's mosaic, and a wrong one only swaps the colours.
    fn check_mosaic(&self, design: &Design) {
        let Some(mosaic) = self.video.pixel_format.and_then(PixelFormat::mosaic) else { return };
        for Parameter { name, value, .. } in design.parameters() {
            let Some(value) = value else { continue };
            if value != mosaic && format!("bayer_{value}8").parse::<PixelFormat>().is_ok() {
                notice::warn(format!(
                    "the input's mosaic is {mosaic}, and the design's is {value}; add --set {name}={mosaic}"
                ));
            }
        }
    }

    /// `--size` resizes nothing, so it must agree with an input that states its own.
    fn check_size(&self, found: Size) -> Result {
        match self.video.size.filter(|&size| size != found) {
            Some(size) => Err(Failure::usage(format!(
                "--size {size} describes raw video or text and resizes nothing, but the frame is {found}"
            ))),
            None => Ok(()),
        }
    }
}
