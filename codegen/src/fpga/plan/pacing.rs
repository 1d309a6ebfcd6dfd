//! How long vectors wait in the FIFOs of a pass that has several sizes.
//!
//! It gives each kernel a start at which all its inputs are there, if every image takes the same time
//! for its rows. FIFOs that hold what waits in that schedule cannot deadlock. Only those on a circle of
//! FIFOs need to: the writer of any other can simply wait.

use petgraph::unionfind::UnionFind;
use stencl_manifest::Side;

use super::links::stretch;
use super::{Kernel, Lag, Node, Pass, Plan, Port, Scaler};
use crate::ir::{Axis, Scale};

/// Each upsampling multiplies a time's vectors. They stop here, which is more than any chip holds.
const ENDLESS: i32 = 1 << 28;

/// So many of the frame's rows after the start, and then so many vectors.
#[derive(Clone, Copy, Default, PartialEq)]
struct Time {
    rows: f64,
    vectors: i32,
}

/// A FIFO between two kernels.
struct Edge<'a> {
    fifo: usize,
    /// The positions of its writer and its reader.
    kernels: [usize; 2],
    /// Whose starts its two ends follow.
    ends: [usize; 2],
    writer: &'a Kernel,
    /// The lags of its two ports.
    lags: [Lag; 2],
    /// The frame's rows for each of its own.
    period: f64,
}

/// The slack of each FIFO that lies on a circle, by its position. A kernel keeps `held` results back.
pub(super) fn slacks(
    plan: &Plan<'_>,
    pass: &Pass,
    held: impl Fn(&Kernel) -> u32,
) -> Vec<(usize, Lag)> {
    let edges = on_circles(edges(plan, pass), 2 * pass.kernels.len());
    let ready = |edge: &Edge<'_>, start: Time| {
        let start = Time { vectors: start.vectors + held(edge.writer) as i32, ..start };
        match edge.writer.scaler {
            Some(scaler) => scaled(pass, scaler, start, edge.period),
            None => start.after(edge.lags[0], edge.period),
        }
    };
    let due = |edge: &Edge<'_>, start| {
        ready(edge, start).after(Lag::default() - edge.lags[1], edge.period)
    };

    let mut starts = vec![Time::default(); 2 * pass.kernels.len()];
    for _ in &pass.kernels {
        for edge @ &Edge { ends: [from, to], .. } in &edges {
            starts[to] = starts[to].latest(due(edge, starts[from]));
        }
    }
    // A kernel that waits for no other starts as late as it can.
    for first in (0..pass.kernels.len()).filter(|&at| edges.iter().all(|edge| edge.ends[1] != at)) {
        let outputs = edges.iter().filter(|edge| edge.ends[0] == first);
        let spare = outputs.map(|edge| starts[edge.ends[1]].rows - due(edge, starts[first]).rows);
        starts[first].rows += spare.reduce(f64::min).unwrap_or(0.0);
    }

    let slack = |edge: &Edge<'_>| {
        let (start, read) =
            (starts[edge.ends[0]], starts[edge.ends[1]].after(edge.lags[1], edge.period));
        if read.vectors >= ENDLESS {
            return (edge.fifo, Lag { vectors: ENDLESS, ..Lag::default() });
        }
        let written = start.after(edge.lags[0], edge.period);
        // A scaler gives a row as soon as it has it, which may be before its time.
        let early = i32::from(edge.writer.scaler.is_some_and(|scaler| scaler.axis == Axis::Y));
        let rows = ((read.rows - written.rows) / edge.period - 1e-6).ceil() as i32;
        let rows = rows.min(ENDLESS) + early;
        (edge.fifo, Lag { layers: 0, rows, vectors: read.vectors - written.vectors })
    };
    edges.iter().map(slack).collect()
}

/// The FIFOs, by position, that need room for a row to keep the rate: those into a scaler that repeats
/// rows behind one that drops some. The next row comes while the last is being repeated.
pub(super) fn between_drops_and_repeats(pass: &Pass) -> Vec<usize> {
    let drops = |kernel: &Kernel| {
        kernel.scaler.is_some_and(|scaler| {
            scaler.axis == Axis::Y && matches!(scaler.scale, Scale::Down(_) | Scale::Fit(..))
        })
    };
    let mut is_behind = Vec::<bool>::new();
    for kernel in &pass.kernels {
        let feeds = |port: &Port| matches!(pass[port.fifo].from, Node::Kernel(from) if is_behind[from] || drops(&pass.kernels[from]));
        is_behind.push(kernel.inputs.iter().any(feeds));
    }
    let repeats = |(kernel, is_behind): &(&Kernel, bool)| {
        *is_behind && kernel.scaler.is_some_and(|scaler| scaler.replays)
    };
    let scalers = pass.kernels.iter().zip(is_behind).filter(repeats);
    scalers.flat_map(|(kernel, _)| &kernel.inputs).map(|port| port.fifo.index()).collect()
}

/// Each kernel has one start. The scalers that stretch rows alike share one, and a second for their results.
fn edges<'a>(plan: &Plan<'_>, pass: &'a Pass) -> Vec<Edge<'a>> {
    let stretch_of = |kernel: &Kernel| stretch(plan.graph, &plan.graph[kernel.scaler?.stage]);
    let twin = |at: usize| {
        let how = stretch_of(&pass.kernels[at])?;
        pass.kernels.iter().position(|kernel| stretch_of(kernel) == Some(how))
    };
    let each = pass.fifos.iter().enumerate().filter_map(|(at, fifo)| {
        let (Node::Kernel(from), Node::Kernel(to)) = (fifo.from, fifo.to) else { return None };
        let (writer, reader) = (&pass.kernels[from], &pass.kernels[to]);
        let lags = [&writer.outputs, &reader.inputs].map(|ports| {
            ports.iter().find(|port| port.fifo.index() == at).expect("a FIFO has two ends").lag
        });
        let ends =
            [twin(from).map_or(from, |twin| pass.kernels.len() + twin), twin(to).unwrap_or(to)];
        Some(Edge {
            fifo: at,
            kernels: [from, to],
            ends,
            writer,
            lags,
            period: period(plan.graph[fifo.image].extent.rows),
        })
    });
    each.collect()
}

/// FIFOs that are written together and read together count as one.
fn on_circles(mut edges: Vec<Edge<'_>>, nodes: usize) -> Vec<Edge<'_>> {
    let all: Vec<_> = edges.iter().map(|edge| ((edge.kernels, edge.lags), edge.ends)).collect();
    edges.retain(|edge| {
        let mut parts = UnionFind::new(nodes);
        let others = all.iter().filter(|(bundle, _)| *bundle != (edge.kernels, edge.lags));
        others.for_each(|&(_, [from, to])| _ = parts.union(from, to));
        parts.equiv(edge.ends[0], edge.ends[1])
    });
    edges
}

/// When the results of a scaler are there, if its sources are at `time`. In a narrow frame, a few
/// vectors are several rows.
fn scaled(
    pass: &Pass,
    scaler: Scaler,
    Time { rows, vectors }: Time,
    period_of_result: f64,
) -> Time {
    let source = &pass.tilings[scaler.source];
    let least = source.least_columns as i32;
    // Constant sides are rounded, so their ratio may be off by a row over the whole image.
    let rounding = source
        .extent
        .rows
        .as_constant()
        .map_or(0.0, |_| period(source.extent.rows).max(period_of_result));
    let factor = if let Scale::Up(factor) = scaler.scale { factor as i32 } else { 1 };
    let repeated = |vectors: i32| vectors.saturating_mul(factor).min(ENDLESS);
    match (scaler.axis, scaler.scale) {
        (Axis::X, Scale::Down(_) | Scale::Up(_)) => {
            Time { rows, vectors: repeated(vectors + least + 2) }
        }
        (Axis::X, _) => {
            let whole = (vectors as u32).div_ceil(least as u32) + 1;
            Time { rows: rows + f64::from(whole) * period_of_result, vectors }
        }
        (_, Scale::Down(_) | Scale::Up(_)) => {
            let first_row = f64::from(factor - 1) * period_of_result;
            Time { rows: rows + first_row + rounding, vectors: repeated(vectors + 1) }
        }
        _ => Time { rows, vectors },
    }
}

/// The frame's rows for each of an image with this side. Only the ratio of two constant sides means anything.
fn period(side: Side) -> f64 {
    match side {
        Side::Scaled { divisor, factor, .. } => f64::from(divisor) / f64::from(factor),
        _ => unreachable!("an image follows the frame"),
    }
}

impl Time {
    fn after(self, lag: Lag, period: f64) -> Self {
        Self { rows: self.rows + f64::from(lag.rows) * period, vectors: self.vectors + lag.vectors }
    }

    fn latest(self, other: Self) -> Self {
        Self { rows: self.rows.max(other.rows), vectors: self.vectors.max(other.vectors) }
    }
}
