//! The coordinates that a kernel keeps: one counter for each lag at which it must know them.

use serde::Serialize;

use super::all_of;
use crate::opencl::{Names, offset};
use crate::stream::Lag;

/// The column of the vector at some lag, with the rows that advance when it comes round.
#[derive(Serialize)]
pub(super) struct Counter {
    x: String,
    start: String,
    rows: Vec<Row>,
    #[serde(skip)]
    vectors: i32,
}

#[derive(Serialize)]
struct Row {
    y: String,
    start: String,
    #[serde(skip)]
    rows: i32,
}

/// The counters of one kernel, each made when it is first asked for.
pub(super) struct Counters {
    pub all: Vec<Counter>,
    vector: u32,
    drain: Lag,
    /// Whether the loop covers one block of rows, and not the whole tile.
    in_block: bool,
}

impl Counters {
    pub(super) fn new(vector: u32, drain: Lag, in_block: bool) -> Self {
        Self { all: Vec::new(), vector, drain, in_block }
    }

    /// The column of the first pixel at `lag`. It is left of the area until that pixel arrives.
    pub(super) fn x(&mut self, lag: Lag, names: &mut Names<'_>) -> String {
        self.counter(lag, names).x.clone()
    }

    /// The row of the pixels at `lag`.
    pub(super) fn y(&mut self, lag: Lag, names: &mut Names<'_>) -> String {
        let start = offset(if self.in_block { "block_top" } else { "area.top" }, -lag.rows);
        let rows = &mut self.counter(lag, names).rows;
        if let Some(row) = rows.iter().find(|row| row.rows == lag.rows) {
            return row.y.clone();
        }
        let y = names.fresh("y");
        rows.push(Row { y: y.clone(), start, rows: lag.rows });
        y
    }

    /// When the vector at `lag` is one of the tile's, unless it always is.
    pub(super) fn in_area(&mut self, lag: Lag, names: &mut Names<'_>) -> Option<String> {
        all_of([
            (lag.rows > 0).then(|| format!("{} >= area.top", self.y(lag, names))),
            (lag != self.drain).then(|| format!("{} < area.bottom", self.y(lag, names))),
            self.has_begun(lag, names),
            self.has_not_ended(lag, names),
        ])
    }

    /// When the vector at `lag` belongs to this block; never asked without blocks.
    pub(super) fn in_block(&mut self, lag: Lag, names: &mut Names<'_>) -> Option<String> {
        self.in_block
            .then(|| all_of([self.has_begun(lag, names), self.has_not_ended(lag, names)]))?
    }

    /// When the vector at `lag` is not one of the next block's.
    pub(super) fn has_not_ended(&mut self, lag: Lag, names: &mut Names<'_>) -> Option<String> {
        (self.in_block && lag.vectors < self.drain.vectors)
            .then(|| format!("{} < {}", self.y(lag, names), offset("block_bottom", -lag.rows)))
    }

    fn has_begun(&mut self, lag: Lag, names: &mut Names<'_>) -> Option<String> {
        (lag.vectors > 0).then(|| format!("{} >= area.left", self.x(lag, names)))
    }

    fn counter(&mut self, lag: Lag, names: &mut Names<'_>) -> &mut Counter {
        let position = self.all.iter().position(|counter| counter.vectors == lag.vectors);
        let position = position.unwrap_or_else(|| {
            let start = offset("area.left", -lag.vectors * self.vector as i32);
            let x = names.fresh("x");
            self.all.push(Counter { x, start, rows: Vec::new(), vectors: lag.vectors });
            self.all.len() - 1
        });
        &mut self.all[position]
    }
}
