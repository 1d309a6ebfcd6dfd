//! Line buffers, and the register windows that they feed.

use serde::Serialize;

use super::border::{Axis, Extent};
use super::compute::Loop;
use super::function::Variable;
use crate::ir::{Border, Input, Tap};
use crate::opencl::offset;
use crate::stream::{Lag, Stream};

/// An image during one step: its newest vector, and the vector above it in each earlier row.
#[derive(Clone, Serialize)]
pub(super) struct Held {
    declarator: String,
    pub newest: String,
    lines: Option<Lines>,
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    lag: Lag,
}

/// The context of `fpga/lines.cl.tera`.
#[derive(Clone, Default, Serialize)]
struct Lines {
    loads: Vec<String>,
    shift: Option<ShiftRegister>,
    condition: Option<String>,
    stores: Vec<String>,
}

#[derive(Clone, Serialize)]
struct ShiftRegister {
    name: String,
    length: u32,
}

/// One part of `fpga/window.cl.tera`: an array that is filled from the one before, row by row.
#[derive(Serialize)]
pub(super) struct Layer {
    name: String,
    /// Left out for a shift register, which is declared before the loop.
    declarator: Option<String>,
    rows: u32,
    /// The pixels of a row that stay, moved left by a vector.
    kept: u32,
    copied: u32,
    source: String,
    border: Option<String>,
}

/// Where a stage finds the taps of one input.
pub(super) enum View {
    /// In the image's own rows, the centre this many above the newest.
    Rows(Held, i32),
    /// In a window, the first centre at this row and column.
    Window(String, [i32; 2]),
}

impl View {
    pub(super) fn tap(&self, Tap { dx, dy, .. }: Tap) -> String {
        match self {
            Self::Rows(held, age) => format!("{}[lane]", held.row(&(age - dy).to_string())),
            Self::Window(name, [row, column]) => {
                format!("{name}[{}][{}]", row + dy, offset("lane", column + dx))
            }
        }
    }
}

impl Held {
    fn row(&self, age: &str) -> String {
        if self.lines.is_some() { format!("{}[{age}]", self.name) } else { self.name.clone() }
    }
}

impl Loop<'_> {
    /// Gives a stream its variable and its line buffers.
    pub(super) fn hold(&mut self, stream: &Stream) {
        let name = self.names.fresh(&self.plan.graph[stream.image].name);
        let lines = match (stream.lines, self.pass.tiling.shifts) {
            (0, _) => None,
            (_, true) => Some(self.shift_register(stream, &name)),
            (_, false) => Some(self.memories(stream, &name)),
        };
        let mut held =
            Held { declarator: String::new(), newest: String::new(), lines, name, lag: stream.lag };
        let (rows, packing) =
            (held.row(&(stream.lines + 1).to_string()), self.packing(stream.image));
        held.declarator = format!("{} {rows}[{}]", packing.pixel(), packing.lanes);
        held.newest = held.row("0");
        self.held.insert(stream.image, held);
    }

    /// One shift register for all rows, with a tap at each.
    fn shift_register(&mut self, stream: &Stream, rows: &str) -> Lines {
        let (packing, columns) = (self.packing(stream.image), self.pass.tiling.most_columns);
        let (name, length) = (self.name(stream.image, "lines"), stream.lines * columns);
        self.keep(format!("{} {name}[{length}]", packing.c_type()), false, "{0}");
        let load = |age: u32| {
            let tap = format!("{name}[{}]", length - age * columns);
            self.helpers.unpack(packing, &tap, &format!("{rows}[{age}]"), 0)
        };
        let loads = (1..=stream.lines).map(load).collect();
        let newest = self.helpers.pack(packing, &format!("{rows}[0]"), 0);
        let stores = vec![format!("{name}[{}] = {newest};", length - 1)];
        Lines { loads, shift: Some(ShiftRegister { name, length }), condition: None, stores }
    }

    /// A RAM for each row, with one load and one store of a whole vector each step.
    fn memories(&mut self, stream: &Stream, rows: &str) -> Lines {
        let (packing, columns) = (self.packing(stream.image), self.pass.tiling.most_columns);
        let condition = self.counters.in_block(stream.lag, &mut self.names);
        let mut lines = Lines { condition, ..Lines::default() };
        for age in 1..=stream.lines {
            let name = self.name(stream.image, &format!("line{age}"));
            let word = format!("{name}[slot]");
            let younger = self.helpers.pack(packing, &format!("{rows}[{}]", age - 1), 0);
            lines.loads.push(self.helpers.unpack(packing, &word, &format!("{rows}[{age}]"), 0));
            lines.stores.push(format!("{word} = {younger};"));
            let declaration = format!("{} {name}[{columns}]", packing.c_type());
            self.memories.push(Variable { name, declaration, value: None });
        }
        lines
    }

    /// The arrays that bring an input's pixels to a stage at `lag`, and where they then are.
    ///
    /// The rows' border is applied to the column that enters the window, where it is narrowest.
    pub(super) fn window(&mut self, input: &Input, lag: Lag) -> (Vec<Layer>, View) {
        let (held, reach) = (self.held[&input.image].clone(), input.footprint());
        let (delay, vector) = (lag - held.lag, self.plan.options.vector);
        let (rows, pixel) = (reach.along() + 1, self.packing(input.image).pixel());
        let has_border = input.border != Border::Wrap;
        let mut source = held.row(&format!("{} - row", delay.rows + reach.up as i32));
        let mut layers = Vec::new();
        let mut copy = |name: &str, kept: u32, copied: u32, border| {
            let declarator = (kept == 0).then(|| format!("{pixel} {name}[{rows}][{copied}]"));
            let source = std::mem::replace(&mut source, format!("{name}[row]"));
            layers.push(Layer {
                name: name.to_owned(),
                declarator,
                rows,
                kept,
                copied,
                source,
                border,
            });
        };

        if has_border && reach.along() > 0 {
            let name = self.name(input.image, "column");
            let entering = Lag { rows: lag.rows, vectors: held.lag.vectors };
            copy(&name, 0, vector, Some(self.border(input, Axis::Rows, &name, entering)));
        }
        let kept = reach.left + delay.vectors as u32 * vector;
        if kept > 0 {
            let name = self.name(input.image, "window");
            self.keep(format!("{pixel} {name}[{rows}][{}]", kept + vector), true, "{0}");
            copy(&name, kept, vector, None);
        }
        if has_border && reach.across() > 0 {
            let name = self.name(input.image, "taps");
            let border = self.border(input, Axis::Columns, &name, lag);
            copy(&name, 0, vector + reach.across(), Some(border));
        }
        let centre = [reach.up as i32, reach.left as i32];
        let last = layers.last().map(|copy| View::Window(copy.name.clone(), centre));
        (layers, last.unwrap_or(View::Rows(held, delay.rows)))
    }

    /// The call that applies an input's border to `window`, whose centre is at `lag`.
    fn border(&mut self, input: &Input, axis: Axis, window: &str, lag: Lag) -> String {
        let (reach, vector) = (input.footprint(), self.plan.options.vector);
        let (before, lanes, after, across) = match axis {
            Axis::Rows => (reach.up, 1, reach.down, vector),
            Axis::Columns => (reach.left, vector, reach.right, reach.along() + 1),
        };
        let (position, side) = match axis {
            Axis::Rows => (self.counters.y(lag, &mut self.names), "height"),
            Axis::Columns => (self.counters.x(lag, &mut self.names), "width"),
        };
        let begins_anywhere = self.pass.tiling.origin() % lanes as i32 != 0;
        let extent = Extent { axis, before, lanes, after, across, begins_anywhere };
        let function = self.helpers.border(self.packing(input.image), input.border, extent);
        let last = offset(side, i64::from(before) - 1);
        format!("{function}({window}, {before} - {position}, {last} - {position});")
    }
}
