//! One run of a sweep: which points are finished already, and the recording of the others.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::subjects::Subjects;
use crate::cli::failure::Result;
use crate::sweep::{Evidence, Point, Settings, Status, Study, Sweep};

/// How often a long run brings its reports up to date.
const REPORT_INTERVAL: Duration = Duration::from_secs(10);

pub(in crate::cli) struct Run<'a> {
    pub sweep: &'a mut Sweep,
    pub study: &'a Study,
    pub subjects: &'a Subjects,
    /// Whether points that failed, crashed or hung count as unfinished.
    pub retries: bool,
    pub tally: Tally,
}

/// The points that a run has worked on.
pub(in crate::cli) struct Tally {
    evaluated: BTreeSet<String>,
    progress: ProgressBar,
    reported: Instant,
}

impl Tally {
    pub(in crate::cli) fn new() -> Self {
        let progress = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        progress.set_style(style("{spinner} {pos} points, {elapsed}"));
        Self { evaluated: BTreeSet::new(), progress, reported: Instant::now() }
    }

    pub(super) fn expect(&self, points: usize) {
        self.progress.set_length(points as u64);
        self.progress.set_style(style("{wide_bar} {pos}/{len} points, {eta} left"));
    }

    pub(in crate::cli) fn finish(self) -> usize {
        self.evaluated.len()
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is sound")
}

impl Run<'_> {
    /// The point with `settings`, as an earlier run has left it or else blank.
    pub(super) fn point(&self, settings: Settings) -> Point {
        let id = self.subjects.id(self.study, &settings);
        let mut point = self.sweep.point(&id).cloned().unwrap_or(Point::new(id, Settings::new()));
        point.settings = settings;
        if self.retries && !matches!(point.status, Status::Ok | Status::Invalid | Status::Oversized)
        {
            point.mark(Status::Ok, "");
            point.basis.clear();
        }
        point
    }

    /// Whether the journal has `point` as it is, with figures of one kind from this `basis`.
    pub(super) fn is_finished(&self, point: &Point, evidence: Evidence, basis: u64) -> bool {
        point.basis.get(&evidence) == Some(&basis) && self.sweep.point(&point.id) == Some(point)
    }

    /// Replaces the reports at once, so that none of an earlier design outlives this run's start.
    pub(super) fn begin(&mut self, ids: Vec<String>) -> Result {
        self.sweep.begin(self.study.clone(), ids)?;
        Ok(self.sweep.write_reports().map(drop)?)
    }

    pub(super) fn record(&mut self, points: Vec<Point>) -> Result {
        let Tally { evaluated, progress, reported } = &mut self.tally;
        evaluated.extend(points.iter().map(|point| point.id.clone()));
        progress.set_position(evaluated.len() as u64);
        self.sweep.add(points)?;
        if reported.elapsed() > REPORT_INTERVAL {
            self.sweep.write_reports()?;
            *reported = Instant::now();
        }
        Ok(())
    }
}
