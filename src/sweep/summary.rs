//! What a sweep gives when it ends.

use std::path::PathBuf;
use std::{fmt, slice};

use serde::{Serialize, Serializer};

use super::journal::Journal;
use super::point::{Figure, Point, Status};
use super::reports::Results;
use super::study::Study;
use crate::job::Job;
use crate::settings::{is_parameter, with};
use crate::text;

/// The most points that are printed.
const ROWS: usize = 12;

/// What a [`Sweep`](super::Sweep) has found.
#[derive(Debug)]
pub struct Report {
    /// The points, with the best of them and the Pareto front.
    pub journal: Journal,
    /// How many points this run has worked on. The others were finished by earlier runs.
    pub evaluated: usize,
    /// The time that this run took.
    pub elapsed_seconds: f64,
    /// The reports and the best schedule, in the sweep's folder.
    pub files: Vec<PathBuf>,
    pub(super) job: Job,
}

/// A report as JSON has it.
#[derive(Serialize)]
struct Fields<'a> {
    evaluated: usize,
    reused: usize,
    elapsed_seconds: f64,
    files: &'a [PathBuf],
    #[serde(flatten)]
    results: Results<'a>,
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let &Self { ref journal, evaluated, elapsed_seconds, ref files, .. } = self;
        let (reused, results) = (self.reused(), Results::of(journal));
        Fields { evaluated, reused, elapsed_seconds, files, results }.serialize(to)
    }
}

impl Report {
    /// The job that was swept, with the very kernels of `point`, which is one of the journal's.
    pub fn job_at(&self, point: &Point) -> Job {
        let study = self.journal.study();
        let mut job = Job::new(self.job.design.clone()).target(study.target);
        (job.size, job.device) = (study.baked_size(), self.job.device.clone());
        (job.arguments, job.has_worker_processes) =
            (self.job.arguments.clone(), self.job.has_worker_processes);
        let job = study.board.iter().fold(job, Job::board);
        study.all_of(&point.settings).iter().fold(job, |job, (key, value)| job.set(key, value))
    }

    fn reused(&self) -> usize {
        self.journal.points().count().saturating_sub(self.evaluated)
    }

    /// The front, or the fastest points where time is all that counts.
    fn leaders(&self) -> (&'static str, Vec<&Point>) {
        let Study { board, yardstick, .. } = self.journal.study();
        if board.is_some() || yardstick.is_some() {
            return ("PARETO FRONT", self.journal.front());
        }
        ("FASTEST", self.journal.by_speed())
    }

    /// Those of the `leaders` that there is room for. Of a front, that is both ends and some between.
    fn shown<'a>(&self, leaders: &[&'a Point]) -> Vec<&'a Point> {
        match self.journal.study().board.is_some() && leaders.len() > ROWS {
            true => (0..ROWS).map(|row| leaders[row * (leaders.len() - 1) / (ROWS - 1)]).collect(),
            false => leaders.iter().copied().take(ROWS).collect(),
        }
    }

    /// What became of the goal, and what the caps have cost.
    fn verdicts(&self) -> impl Iterator<Item = String> {
        let (sweep, goal) = (&self.journal, &self.journal.study().goal);
        let describe = |point: &Point| {
            let (fps, evidence) = point.figure(Figure::Fps)?;
            Some(format!("{}, at {fps:.1} frames/s, {}", point.label(), evidence.name()))
        };
        let of_goal = goal.is_set().then(|| match sweep.best().and_then(describe) {
            Some(best) => format!("the best for {goal}: {best}"),
            None => match sweep.front().first().copied().and_then(describe) {
                Some(fastest) => format!("no point has {goal}; the fastest is {fastest}"),
                None => format!("no point has {goal}"),
            },
        });
        let is_capped = |point: &&Point| {
            point.status == Status::Oversized && point.value(Figure::Area).is_some_and(|a| a <= 1.0)
        };
        let of_caps = match sweep.points().filter(is_capped).count() {
            0 => None,
            count => Some(format!(
                "of the oversized points, {count} would fit the board, and are only over a cap; --cap raises the caps"
            )),
        };
        of_goal.into_iter().chain(self.with_stream_ports()).chain(of_caps)
    }

    /// On a Zynq, most of a small design can be its memory ports, and the overlay works without them.
    fn with_stream_ports(&self) -> Option<String> {
        let (study, best) = (self.journal.study(), self.journal.best()?);
        let bare = study.bare(slice::from_ref(&self.job.design)).ok()?;
        if !study.goal.is_set() || bare.board()?.zynq.is_none() {
            return None;
        }
        let mut settings = best.settings.clone();
        settings.retain(|key, _| key == "vector" || key == "clock" || is_parameter(&bare, key));
        let design = with(&bare, &study.all_of(&settings)).ok()?.set("interface", "stream").ok()?;
        let mut other = best.clone();
        study.estimate(&design, &mut other).ok()?;
        let [old, new] = [best, &other].map(|point| point.value(Figure::Footprint));
        let (old, new) = (100.0 * old?, 100.0 * new?);
        (2.0 * new < old && study.goal.is_met_by(&other)).then(|| {
            format!(
                "most of its footprint of {old:.2}% is memory ports; --set interface=stream would \
                 take {new:.2}%, and a DMA for each port"
            )
        })
    }
}

fn row(point: &Point) -> [String; 9] {
    let cell = |figure, text: fn(f64) -> String| point.value(figure).map(text).unwrap_or_default();
    [
        point.label(),
        cell(Figure::Seconds, |seconds| format!("{:.4}", seconds * 1e3)),
        cell(Figure::Fps, |fps| format!("{fps:.1}")),
        point.figure(Figure::Seconds).map_or("", |(_, evidence)| evidence.name()).to_owned(),
        point.bound.map_or("", |bound| bound.name()).to_owned(),
        cell(Figure::Area, |share| format!("{:.2}%", 100.0 * share)),
        cell(Figure::Footprint, |share| format!("{:.2}%", 100.0 * share)),
        cell(Figure::ShareOfCopy, |share| format!("{:.1}%", 100.0 * share)),
        cell(Figure::RmsError, |error| format!("{error:.3e}")),
    ]
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { journal: sweep, evaluated, elapsed_seconds, .. }, reused) =
            (self, self.reused());
        let Study { design, size, board, device, target, .. } = sweep.study();
        let count = |status: &Status| {
            let count = sweep.points().filter(|point| point.status == *status).count();
            (count > 0).then(|| format!("{count} {}", status.name()))
        };
        let counts = text::list(Status::ALL.iter().filter_map(count));
        writeln!(
            f,
            "{design} at {size} on {} (target {target})",
            text::list(board.iter().chain(device))
        )?;
        writeln!(
            f,
            "{evaluated} point{} in {elapsed_seconds:.1} s, and {reused} from earlier runs: {counts}\n",
            if *evaluated == 1 { "" } else { "s" }
        )?;

        let (title, leaders) = self.leaders();
        let rows: Vec<_> = self.shown(&leaders).into_iter().map(row).collect();
        let titles = [
            title,
            "MS",
            "FRAMES/S",
            "EVIDENCE",
            "BOUND",
            "AREA",
            "FOOTPRINT",
            "OF COPY",
            "RMS ERROR",
        ];
        let is_used = |column: usize| rows.iter().any(|row| !row[column].is_empty());
        let packed = |mut row: [String; 9]| {
            let mut used = (0..row.len()).filter(|&column| is_used(column));
            std::array::from_fn::<_, 9, _>(|_| {
                used.next().map(|at| std::mem::take(&mut row[at])).unwrap_or_default()
            })
        };
        match leaders.len() {
            0 => writeln!(f, "no point fits")?,
            _ => text::table(
                f,
                [titles.map(str::to_owned)].into_iter().chain(rows.clone()).map(packed),
            )?,
        }
        if leaders.len() > rows.len() {
            writeln!(f, "and {} more", leaders.len() - rows.len())?;
        }
        writeln!(f)?;
        self.verdicts().try_for_each(|verdict| writeln!(f, "{verdict}"))?;
        self.files.iter().try_for_each(|file| writeln!(f, "wrote {}", file.display()))
    }
}
