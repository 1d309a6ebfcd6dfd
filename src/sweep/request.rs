//! What a sweep is asked to do, and the order in which it does that.

use std::fmt::Display;
use std::num::NonZero;
use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};
use std::{slice, thread};

use stencl_codegen::Design;
use stencl_codegen::fpga::model;
use stencl_codegen::schedule::Key;
use stencl_host::{Device, DeviceKind};

use super::caps::Caps;
use super::estimating;
use super::goal::Goal;
use super::journal::Journal;
use super::point::Figure;
use super::recorder::{Recorder, check_sound};
use super::reports::{self, write_reports};
use super::space::{Axis, Space};
use super::study::Study;
use super::summary::Report;
use super::timing::Timing;
use super::variants::{self, Variants};
use super::workers::{Assignment, Isolation, Pool};
use crate::failure::{Failure, Result};
use crate::job::{Job, built_in, target_for};
use crate::settings::{self, Pair, Settings, is_parameter};
use crate::times::check_repeats;
use crate::{notice, text};

/// The most points that a sweep tries one by one.
const MAX_POINTS: usize = 250_000;
const DEFAULT_BUDGET: Duration = Duration::from_secs(60);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const LEAST_TIMEOUT: Duration = Duration::from_secs(10);
/// Far longer than any sweep, and short enough to add to the clock.
const LONGEST_TIME: Duration = Duration::from_secs(100_000_000);
/// Of a device's memory, what to allow each worker for its context, and for each pixel.
const CONTEXT_BYTES: u64 = 1 << 30;
const PIXEL_BYTES: u64 = 48;

/// A sweep, as the command `sweep` makes one. A job with a device is timed there, and one without is
/// estimated on its board.
///
/// Its workers are threads, unless the job comes from [`Workers`](super::Workers).
#[derive(Clone, Debug)]
#[must_use]
pub struct Sweep {
    folder: PathBuf,
    vary: Vec<Pair>,
    resident: bool,
    goal: Vec<(Figure, f64)>,
    caps: Vec<(Figure, f64)>,
    budget: Option<Duration>,
    start: Vec<Pair>,
    against: Vec<Pair>,
    inputs: Vec<Pair<PathBuf>>,
    repeats: Option<u16>,
    timeout: Option<Duration>,
    retry: bool,
    jobs: Option<u16>,
}

impl Sweep {
    /// A sweep of the usual keys, with its results in `folder`. One that is there goes on where it stopped.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            vary: Vec::new(),
            resident: false,
            goal: Vec::new(),
            caps: Vec::new(),
            budget: None,
            start: Vec::new(),
            against: Vec::new(),
            inputs: Vec::new(),
            repeats: None,
            timeout: None,
            retry: false,
            jobs: None,
        }
    }

    /// Varies `key` over `values`, such as `4,16` or `8..12` or `1..64:x2`, in place of the usual keys.
    pub fn vary(mut self, key: &str, values: &str) -> Self {
        self.vary.push(Pair::new(key, values.to_owned()));
        self
    }

    /// Whether to leave out the link to the host, for frames that stay on the card.
    pub fn resident(self, resident: bool) -> Self {
        Self { resident, ..self }
    }

    /// Makes the best point the smallest that has at least this [`Figure::Fps`], or at most these
    /// [`Figure::Seconds`], [`Figure::RmsError`] or [`Figure::MaxError`]. It has to meet each one that is given.
    pub fn goal(mut self, figure: Figure, bound: f64) -> Self {
        self.goal.push((figure, bound));
        self
    }

    /// Lets a point take this `share` of one of the board's [`Figure::RESOURCES`]. By default that is 0.7
    /// of the LUTs, 0.5 of the flip-flops, and 0.8 of the block RAMs and of the DSPs.
    pub fn cap(mut self, resource: Figure, share: f64) -> Self {
        self.caps.push((resource, share));
        self
    }

    /// Searches on the device for this long instead of timing every point. The usual keys get a minute.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget.min(LONGEST_TIME)), ..self }
    }

    /// Starts the search here, and not at the default schedule.
    pub fn start(mut self, key: &str, value: impl Display) -> Self {
        self.start.push(Pair::new(key, value.to_string()));
        self
    }

    /// Gives errors against the design with this parameter, and not with the last values of those that vary.
    pub fn against(mut self, key: &str, value: impl Display) -> Self {
        self.against.push(Pair::new(key, value.to_string()));
        self
    }

    /// Finds errors on this file, in place of random data.
    pub fn input(mut self, port: &str, file: impl Into<PathBuf>) -> Self {
        self.inputs.push(Pair::new(port, file.into()));
        self
    }

    /// Sets how many runs of each point are timed, which is 21 by default.
    pub fn repeats(self, repeats: u16) -> Self {
        Self { repeats: Some(repeats), ..self }
    }

    /// Gives up on a point that takes this long to build or to run. The default is two minutes, or less in a search.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout.min(LONGEST_TIME)), ..self }
    }

    /// Whether to try again the points that failed, were wrong, crashed or timed out.
    pub fn retry(self, retry: bool) -> Self {
        Self { retry, ..self }
    }

    /// Sets how many points are worked on at once, which is one for each core by default.
    pub fn jobs(self, jobs: u16) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Sweeps `job`, which needs a size, and writes the reports. It fails if no point has a time.
    pub fn run(&self, job: &Job) -> Result<Report> {
        let axis = |Pair { name, value }: &Pair| {
            Axis::new(name, value)
                .map_err(|why| Failure::usage(format!("--vary {name}={value}: {why}")))
        };
        let axes = &self.vary.iter().map(axis).collect::<Result<Vec<Axis>>>()?;
        if job.device.is_none() && (self.budget.is_some() || !self.start.is_empty()) {
            return Err(Failure::usage("--budget and --start need a --device"));
        }
        if job.device.is_some() && self.resident {
            return Err(Failure::usage("--resident is for an estimate, and a --device is timed"));
        }
        if job.device.is_some() && !self.caps.is_empty() {
            return Err(Failure::usage("--cap is for an estimate, and a --device is timed"));
        }
        job.check_outputs(reports::NAMES.map(|name| self.folder.join(name)))?;
        let began = Instant::now();
        let device = job.device.as_deref().map(find_device).transpose()?;
        let fpga = device.as_ref().filter(|device| device.target().is_fpga());
        let mut sweep = Journal::at(&self.folder)?;
        let evaluated = match fpga {
            Some(device) if sweep.is_of_board() => {
                self.time_builds(axes, job, device, &mut sweep)?
            }
            Some(device) if device.kind() == DeviceKind::Fpga => {
                let folder = self.folder.display();
                let message = format!(
                    "{device} runs what `sweep --board` and `build` have made, and {folder} has no such sweep"
                );
                return Err(Failure::job(message));
            }
            _ => self.explore(axes, job, device.as_ref(), &mut sweep, began)?,
        };
        let files = write_reports(&mut sweep)?;
        check_sound(sweep.points())?;
        let elapsed_seconds = began.elapsed().as_secs_f64();
        Ok(Report { journal: sweep, evaluated, elapsed_seconds, files, job: job.clone() })
    }

    /// Gives the number of points that this run has worked on.
    fn explore(
        &self,
        axes: &[Axis],
        job: &Job,
        device: Option<&Device>,
        sweep: &mut Journal,
        began: Instant,
    ) -> Result<usize> {
        let mut study = self.study(axes, job, device)?;
        let base = study.base(slice::from_ref(&job.design))?;
        let searches = device.is_some() && axes.is_empty();
        let budget = self.budget.or(searches.then_some(DEFAULT_BUDGET));
        let mut pool = self.pool(job, &study, device, budget);
        let (space, start) = self.space(axes, &study, &base, &mut pool, budget.is_some())?;
        study.keys = space.keys();

        let varied = space.of_parameters(&base);
        let listed = if budget.is_some() { varied.count() } else { space.count() };
        if listed > MAX_POINTS {
            let message = format!("a sweep has at most {MAX_POINTS} points; give fewer values");
            return Err(Failure::usage(message));
        }
        let against = self.yardstick_parameters(&base)?;
        let varies = !varied.0.is_empty();
        if study.goal.needs_errors() && !varies && against.is_empty() {
            let message = "a goal for the error needs a design parameter that varies, or --against";
            return Err(Failure::usage(message));
        }
        let is_asked = !against.is_empty() || !self.inputs.is_empty() || study.goal.needs_errors();
        let mut variants = Variants::examine(&mut pool, &base, varied, start.as_ref())?;
        let is_compared = (is_asked || varies) && variants.last_that_builds().is_some();
        match is_compared.then(|| variants.choose_yardstick(&mut pool, &against)).transpose() {
            Ok(yardstick) => study.yardstick = yardstick,
            Err(failure) if is_asked => return Err(failure),
            Err(failure) => notice::note(format!("no errors are given, since {failure}")),
        }

        let timing = device.map(|device| self.timing(device)).transpose()?;
        if let (Some(timing), Some(parameters)) = (&timing, variants.last_that_builds()) {
            let rate = timing.copy_rate(&mut pool, &parameters)?;
            study.roofs.extend(rate.map(|rate| (Study::COPY_ROOF.to_owned(), rate)));
        }
        let mut run = Recorder::new(sweep, &study, &variants, self.retry);
        match (timing, budget) {
            (Some(timing), Some(budget)) => {
                timing.search(&mut run, &mut pool, (&space, start), (began, budget))?
            }
            (Some(timing), None) => timing.all(&mut run, &mut pool, space.points())?,
            (None, _) => estimating::estimate(
                &mut run,
                &mut pool,
                &space,
                base.board().expect("it was asked for"),
            )?,
        }
        let evaluated = run.finish()?;
        if study.yardstick.is_some()
            && sweep.points().all(|point| point.value(Figure::RmsError).is_none())
        {
            notice::note(
                "no point has an error: their outputs and the yardstick's differ in shape",
            );
        }
        Ok(evaluated)
    }

    fn time_builds(
        &self,
        axes: &[Axis],
        job: &Job,
        device: &Device,
        sweep: &mut Journal,
    ) -> Result<usize> {
        let mut study = Study { device: Some(device.name().to_owned()), ..sweep.study().clone() };
        if !self.goal.is_empty() {
            study.goal = Goal::new(&self.goal)?;
        }
        let Study { design, size, .. } = &study;
        let is_same = *design == job.design.name()
            && job.size.is_none_or(|asked| asked == *size)
            && job.target.is_none_or(|asked| asked == study.target)
            && job
                .choice()?
                .set
                .iter()
                .all(|pair| study.fixed.get(&pair.name) == Some(&pair.value))
            && axes.iter().all(|axis| study.keys.contains(&axis.key));
        if !is_same || self.budget.is_some() || !self.start.is_empty() {
            let folder = self.folder.display();
            return Err(Failure::usage(format!(
                "{folder} holds a board's sweep of `{design}` at {size}; to time its builds, give only --device and --out"
            )));
        }
        let mut pool = self.pool(job, &study, Some(device), None);
        let base = study.base(slice::from_ref(&job.design))?;
        let varied = Space::around(&study.keys, sweep.points().map(|point| &point.settings));
        let variants = Variants::examine(&mut pool, &base, varied.of_parameters(&base), None)?;
        let mut run = Recorder::new(sweep, &study, &variants, self.retry);
        self.timing(device)?.builds(&mut run, &mut pool)?;
        run.finish()
    }

    fn study(&self, axes: &[Axis], job: &Job, device: Option<&Device>) -> Result<Study> {
        let mut choice = job.choice()?;
        choice.set.extend(job.arguments.implied(&choice.design));
        let design = &choice.design;
        let target = match (device, design.board()) {
            (Some(device), board) => {
                let scheduled = choice.target.filter(|_| board.is_none());
                job.target.unwrap_or(target_for(device, scheduled))
            }
            (None, Some(_)) => choice.fpga_target(job.target)?,
            (None, None) => {
                return Err(Failure::usage("give --board to estimate, or --device to time"));
            }
        };
        for (at, Axis { key, .. }) in axes.iter().enumerate() {
            check_key(design, key)?;
            if axes[..at].iter().any(|other| other.key == *key)
                || job.set.iter().any(|pair| pair.name == *key)
            {
                return Err(Failure::usage(format!("`{key}` was given twice")));
            }
            choice.set.retain(|pair| pair.name != *key);
        }
        let board = design.board().filter(|_| device.is_none());
        Ok(Study {
            size: choice.required_size()?,
            design: design.name().to_owned(),
            target,
            board: board.and(choice.board).map(|name| {
                match Path::new(&name).is_file() && name.contains('.') {
                    true => path::absolute(&name).map_or(name, |path| path.display().to_string()),
                    false => name,
                }
            }),
            resident: self.resident,
            device: device.map(|device| device.name().to_owned()),
            fixed: settings::from_pairs(&choice.set),
            arguments: settings::from_pairs(job.arguments.pairs()),
            keys: Vec::new(),
            yardstick: None,
            roofs: board.map(model::roofs).unwrap_or_default(),
            caps: board.map(|_| Caps::new(&self.caps)).transpose()?.unwrap_or_default(),
            goal: Goal::new(&self.goal)?,
        })
    }

    /// The points, and the one that a search starts from.
    fn space(
        &self,
        axes: &[Axis],
        study: &Study,
        base: &Design,
        pool: &mut Pool,
        searches: bool,
    ) -> Result<(Space, Option<Settings>)> {
        let asked = settings::from_pairs(&self.start);
        if !searches && !asked.is_empty() {
            return Err(Failure::usage("--start is for a search; add --budget"));
        }
        let mut space = Space(axes.to_vec());
        if axes.is_empty() {
            let used = variants::resolve(pool, &asked, Vec::new())?.settings;
            // Between stream ports, the steps in a chain are the steps that a frame takes, and
            // another layout would have other ports.
            let is_settled =
                |key: &str| used.contains_key("tlast") && ["unroll", "layout"].contains(&key);
            space = Space::usual(study.target, |key| {
                used.keys().any(|used| used.rsplit('.').next() == Some(key))
                    && !study.fixed.contains_key(key)
                    && !is_parameter(base, key)
                    && !is_settled(key)
            });
            // A marked loop is unrolled whole by default, so no setting speaks of it.
            let rolled = Settings::from([("unroll".to_owned(), "1".to_owned())]);
            if study.target.is_fpga()
                && !used.keys().any(|key| key.ends_with("unroll"))
                && variants::resolve(pool, &rolled, Vec::new()).is_ok()
            {
                space.0.push(Axis::new("unroll", "1..256:x4").expect("it is well formed"));
            }
        }
        let keys = space.keys();
        if let Some(key) = asked.keys().find(|key| !keys.contains(key)) {
            let keys = text::list(keys);
            return Err(Failure::usage(format!("--start has `{key}`, but what varies is {keys}")));
        }
        let is_needed = axes.is_empty() || !asked.is_empty();
        let start = match searches.then(|| variants::resolve(pool, &asked, keys)) {
            Some(Ok(resolved)) if is_needed || space.find(&resolved.spelled).is_some() => {
                Some(resolved.spelled)
            }
            Some(Err(failure)) if is_needed => return Err(failure),
            _ => None,
        };
        Ok((space, start))
    }

    fn yardstick_parameters(&self, design: &Design) -> Result<Settings> {
        let names = || design.parameters().iter().map(|parameter| parameter.name);
        match self.against.iter().find(|pair| names().all(|name| name != pair.name)) {
            Some(pair) => Err(Failure::unknown("parameter", &pair.name, names())),
            None => Ok(settings::from_pairs(&self.against)),
        }
    }

    fn pool(
        &self,
        job: &Job,
        study: &Study,
        device: Option<&Device>,
        budget: Option<Duration>,
    ) -> Pool {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let each = CONTEXT_BYTES + PIXEL_BYTES * study.size.pixels() as u64;
        let room =
            device.and_then(Device::memory_bytes).map_or(cores, |bytes| (bytes / each) as usize);
        let count = match device.map(Device::kind) {
            // A card holds one bitstream at a time.
            Some(DeviceKind::Fpga) => 1,
            _ => self.jobs.map_or(cores.min(room), usize::from).max(1),
        };
        let of_budget = budget.map(|budget| (budget / 5).clamp(LEAST_TIMEOUT, DEFAULT_TIMEOUT));
        let assignment = Assignment {
            study: study.clone(),
            arguments: job.arguments.clone(),
            inputs: self.inputs.clone(),
            device: job.device.clone(),
        };
        let isolation = match job.has_worker_processes {
            true => Isolation::Process,
            false => Isolation::Thread(job.design.clone().into()),
        };
        Pool::new(
            &assignment,
            &isolation,
            count,
            self.timeout.or(of_budget).unwrap_or(DEFAULT_TIMEOUT),
        )
    }

    fn timing(&self, device: &Device) -> Result<Timing> {
        Ok(Timing { kind: device.kind(), runs: check_repeats(self.repeats)? })
    }
}

fn find_device(name: &str) -> Result<Device> {
    match built_in(name) {
        Some(name) => Err(Failure::usage(format!(
            "`{name}` has no speed to tune; give an OpenCL device, or --board"
        ))),
        None => Ok(Device::find(name)?),
    }
}

/// A value that a key refuses makes an invalid point, but a key that does not exist is a mistake.
fn check_key(design: &Design, key: &str) -> Result {
    let name = key.split_once('.').map_or(key, |(_, name)| name);
    if !is_parameter(design, key) && Key::named(name).is_none() {
        design.clone().set(key, "")?;
    }
    Ok(())
}
