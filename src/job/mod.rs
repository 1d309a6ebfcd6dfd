//! A design with its settings, its arguments and its device.

mod arguments;
mod backend;
mod binary;
mod choice;
#[cfg(test)]
mod damage;
mod device;
mod folder;
mod history;
mod prepared;
mod runner;
mod schedule;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use stencl_codegen::{Design, Generated};
use stencl_manifest::{Size, Target};

pub(crate) use self::arguments::Arguments;
pub use self::backend::Setup;
pub(crate) use self::backend::{BUILT_IN, Backend, REFERENCE};
pub(crate) use self::choice::Choice;
pub(crate) use self::device::{built_in, generate, target_for, user_cache};
pub(crate) use self::folder::files_for;
pub(crate) use self::history::History;
pub(crate) use self::prepared::Prepared;
pub use self::runner::Runner;
pub(crate) use self::schedule::ScheduleFile;

use self::binary::BinaryChoice;
use self::device::{DeviceChoice, board_target};
use crate::failure::{Failure, Result};
use crate::files::video::VideoOptions;
use crate::files::{Batch, overlaps};
use crate::settings::Pair;
use crate::text;

/// A design with its settings, its arguments and its device: what every command works on.
///
/// Each method stands for the command line's option of the same name. None of them fails; a mistake is
/// reported by the function that uses the job. That function ignores what it has no use for, as an
/// estimate ignores the device.
///
/// ```
/// use stencl::{Frame, Job, Size};
///
/// let job = Job::new(stencl::designs::sobel::design()).device("sim").set("vector", 4);
/// let flat = Frame::from_pixels(Size::new(8, 2), &[7u8; 16]);
/// let [edges] = job.load()?.run(&[("src", &flat)], ["dst"])?;
/// assert_eq!(edges.pixels::<u8>(), Some(&[0; 16][..]));
/// # Ok::<(), stencl::Failure>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    /// As it was given, without the settings below.
    pub(crate) design: Design,
    pub(crate) set: Vec<Pair>,
    board: Option<String>,
    schedule: Option<PathBuf>,
    pub(crate) size: Option<Size>,
    pub(crate) arguments: Arguments,
    pub(crate) device: Option<String>,
    pub(crate) target: Option<Target>,
    waveform: Option<PathBuf>,
    binary: BinaryChoice,
    /// Whether a copy of this program can find the design, and so work for a sweep.
    pub(crate) has_worker_processes: bool,
}

impl Job {
    /// A job for `design` with its default schedule, on the best device present.
    pub fn new(design: Design) -> Self {
        Self {
            design,
            set: Vec::new(),
            board: None,
            schedule: None,
            size: None,
            arguments: Arguments::default(),
            device: None,
            target: None,
            waveform: None,
            binary: BinaryChoice::default(),
            has_worker_processes: false,
        }
    }

    /// A job for the one of `designs` that has this name.
    pub(crate) fn named(designs: &[Design], name: &str) -> Result<Self> {
        let unknown = || Failure::unknown("design", name, designs.iter().map(Design::name));
        let design = designs.iter().find(|design| design.name() == name).ok_or_else(unknown)?;
        Ok(Self::new(design.clone()))
    }

    /// Sets a design parameter, a schedule key, or `STAGE.KEY` for one stage.
    pub fn set(mut self, key: &str, value: impl Display) -> Self {
        self.set.push(Pair::new(key, value.to_string()));
        self
    }

    /// Gives a run-time argument. A fixed-point one is given as the number that it stands for.
    pub fn arg(mut self, name: &str, value: impl Display) -> Self {
        self.arguments.push(Pair::new(name, value.to_string()));
        self
    }

    /// Names the FPGA card: a built-in one, or a `.toml` file.
    pub fn board(self, board: impl Into<String>) -> Self {
        Self { board: Some(board.into()), ..self }
    }

    /// Takes settings, board, target and size from a file, such as a sweep's `best.toml`. The other
    /// methods win over it.
    pub fn schedule(self, file: impl Into<PathBuf>) -> Self {
        Self { schedule: Some(file.into()), ..self }
    }

    /// Sets the size of the frame, which is baked into the kernels unless frames of another size have to
    /// go through them.
    pub fn size(self, size: Size) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Chooses `reference`, `sim`, `csim`, `verilator`, or an OpenCL device as [`Device::find`](crate::host::Device::find) does.
    pub fn device(self, selector: impl Into<String>) -> Self {
        Self { device: Some(selector.into()), ..self }
    }

    /// Chooses the target, in place of the one that suits the device or the board.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Lets the device `verilator` write every signal of every cycle into this `.vcd` file.
    pub fn waveform(self, file: impl Into<PathBuf>) -> Self {
        Self { waveform: Some(file.into()), ..self }
    }

    /// Runs this binary and compiles nothing. In a folder, it is the one that fits the device and the settings.
    pub fn binary(mut self, path: impl Into<PathBuf>) -> Self {
        self.binary.path = Some(path.into());
        self
    }

    /// Names the binary's manifest, in place of the one beside it that fits.
    pub fn manifest(mut self, file: impl Into<PathBuf>) -> Self {
        self.binary.manifest = Some(file.into());
        self
    }

    /// Whether to choose the profiling build in the binary's folder.
    pub fn profiling(mut self, is_wanted: bool) -> Self {
        self.binary.profiling = is_wanted;
        self
    }

    /// Builds the design for its device, or loads its binary.
    pub fn load(&self) -> Result<Runner> {
        let prepared = self.prepare(&[], None)?;
        let arguments = self.arguments.bind(&prepared.design.interface()?)?;
        Runner::new(&prepared.design, prepared.load(&[], user_cache().as_ref())?, arguments)
    }

    /// The source, the manifest and the build files for the job's target, or else for its board's.
    pub fn generate(&self) -> Result<Generated> {
        let choice = self.choice()?;
        let design = choice.baked();
        let target = self.target.or(choice.target).or(board_target(&design)).ok_or_else(|| {
            Failure::usage(format!("give --board, or a --target: {}", text::list(Target::ALL)))
        })?;
        generate(&design, target)
    }

    /// Writes those files into `folder`, as `gen` does, and gives their paths too. It replaces no file
    /// that someone else has written or changed.
    pub fn generate_into(&self, folder: impl AsRef<Path>) -> Result<(Generated, Vec<PathBuf>)> {
        let (generated, mut batch) = (self.generate()?, Batch::default());
        for (name, bytes) in files_for(folder.as_ref(), &self.choice()?.baked(), &generated)? {
            batch.add_in(folder.as_ref(), &name, &bytes)?;
        }
        Ok((generated, batch.commit()?))
    }

    /// What the settings and the schedule's file ask for together.
    pub(crate) fn choice(&self) -> Result<Choice> {
        let schedule = self.schedule.as_deref();
        Choice::new(&self.design, &self.set, self.board.as_deref(), self.size, schedule)
    }

    /// The design with its settings, and with the optional arguments that are given. It has no size.
    pub(crate) fn configured(&self) -> Result<Design> {
        self.arguments.fit(self.choice()?.design)
    }

    /// The design for an FPGA, with the size that the job must have baked in.
    pub(crate) fn on_fpga(&self) -> Result<(Design, Target, Size)> {
        let choice = self.choice()?;
        let (size, target) = (choice.required_size()?, choice.fpga_target(self.target)?);
        Ok((self.arguments.fit(choice.design)?.with_size(size), target, size))
    }

    /// Settles the design and finds its binary. A port that takes either of two types gets that of
    /// its file among the `inputs`.
    pub(crate) fn prepare(
        &self,
        inputs: &[Pair<PathBuf>],
        raw: Option<&VideoOptions>,
    ) -> Result<Prepared> {
        let choice = self.choice()?;
        let design = self.arguments.fit(choice.design.clone())?;
        let device = DeviceChoice {
            selector: self.device.clone(),
            target: self.target,
            preferred: choice.target,
            waveform: self.waveform.clone(),
        };
        device.simulator()?;
        let build = self.binary.find(&device, &choice, &design)?;
        Ok(Prepared::new(design, choice, device, build)?.fitted_to(inputs, raw))
    }

    /// The schedule, the board and the manifest, where they are files.
    pub(crate) fn files(&self) -> Result<Vec<PathBuf>> {
        let board = self.choice()?.board.map(PathBuf::from);
        Ok([self.schedule.clone(), board, self.binary.manifest.clone()]
            .into_iter()
            .flatten()
            .collect())
    }

    /// Refuses `outputs` that would replace one of those.
    pub(crate) fn check_outputs(&self, outputs: impl IntoIterator<Item: AsRef<Path>>) -> Result {
        overlaps::check_files(self.files()?, outputs)
    }
}
