//! What `sweep` prints when it ends.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use crate::cli::report;
use crate::sweep::{Figure, Point, Results, Status, Study, Sweep};

/// The most points that are printed.
const ROWS: usize = 12;

#[derive(Serialize)]
pub(super) struct Summary<'a> {
    #[serde(skip)]
    sweep: &'a Sweep,
    /// The points that this run has worked on, and those that it found finished.
    evaluated: usize,
    reused: usize,
    elapsed_seconds: f64,
    files: Vec<PathBuf>,
    #[serde(flatten)]
    results: Results<'a>,
}

impl<'a> Summary<'a> {
    pub(super) fn new(
        sweep: &'a Sweep,
        evaluated: usize,
        elapsed: Duration,
        files: Vec<PathBuf>,
    ) -> Self {
        let (reused, results) =
            (sweep.points().count().saturating_sub(evaluated), Results::of(sweep));
        Self { sweep, evaluated, reused, elapsed_seconds: elapsed.as_secs_f64(), files, results }
    }

    /// The front, or the fastest points where time is all that counts.
    fn leaders(&self) -> (&'static str, Vec<&Point>) {
        let Study { board, yardstick, .. } = self.sweep.study();
        if board.is_some() || yardstick.is_some() {
            return ("PARETO FRONT", self.sweep.front());
        }
        ("FASTEST", self.sweep.by_speed())
    }
}

fn row(point: &Point) -> [String; 8] {
    let cell = |figure, text: fn(f64) -> String| point.value(figure).map(text).unwrap_or_default();
    [
        point.label(),
        cell(Figure::Seconds, |seconds| format!("{:.4}", seconds * 1e3)),
        cell(Figure::Fps, |fps| format!("{fps:.1}")),
        point.figure(Figure::Seconds).map_or("", |(_, evidence)| evidence.name()).to_owned(),
        point.bound.map_or("", |bound| bound.name()).to_owned(),
        cell(Figure::Area, |share| format!("{:.2}%", 100.0 * share)),
        cell(Figure::ShareOfCopy, |share| format!("{:.1}%", 100.0 * share)),
        cell(Figure::RmsError, |error| format!("{error:.3e}")),
    ]
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sweep, evaluated, reused, elapsed_seconds, .. } = self;
        let Study { design, size, board, device, target, .. } = sweep.study();
        let count = |status: &Status| {
            let count = sweep.points().filter(|point| point.status == *status).count();
            (count > 0).then(|| format!("{count} {}", status.name()))
        };
        let counts = report::list(Status::ALL.iter().filter_map(count));
        writeln!(
            f,
            "{design} at {size} on {} (target {target})",
            report::list(board.iter().chain(device))
        )?;
        writeln!(
            f,
            "{evaluated} point{} in {elapsed_seconds:.1} s, and {reused} from earlier runs: {counts}\n",
            if *evaluated == 1 { "" } else { "s" }
        )?;

        let (title, leaders) = self.leaders();
        let rows: Vec<_> = leaders.iter().take(ROWS).map(|point| row(point)).collect();
        let titles = [title, "MS", "FRAMES/S", "EVIDENCE", "BOUND", "AREA", "OF COPY", "RMS ERROR"];
        let is_used = |column: usize| rows.iter().any(|row| !row[column].is_empty());
        let packed = |mut row: [String; 8]| {
            let mut used = (0..row.len()).filter(|&column| is_used(column));
            std::array::from_fn::<_, 8, _>(|_| {
                used.next().map(|at| std::mem::take(&mut row[at])).unwrap_or_default()
            })
        };
        match leaders.len() {
            0 => writeln!(f, "no point fits")?,
            _ => report::table(
                f,
                [titles.map(str::to_owned)].into_iter().chain(rows.clone()).map(packed),
            )?,
        }
        if leaders.len() > ROWS {
            writeln!(f, "and {} more", leaders.len() - ROWS)?;
        }
        writeln!(f)?;
        self.files.iter().try_for_each(|file| writeln!(f, "wrote {}", file.display()))
    }
}
