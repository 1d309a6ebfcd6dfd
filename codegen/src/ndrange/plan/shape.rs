//! How a kernel divides the frame among its work-items, and what that costs.

use stencl_manifest::Target;

use super::group::{Group, Member, View};
use super::stagger::{Stagger, staggered};
use super::summary::Summary;
use crate::ir::{Op, Reach};
use crate::ndrange::context::Context;
use crate::opencl::MAX_LANES;
use crate::schedule::{Settings, Strategy, WorkGroup};

/// The widest load or store of a GPU.
pub const GPU_ACCESS_BYTES: u32 = 16;
/// The work-items that NVIDIA runs in step, which can read each other's registers.
pub const WARP: u32 = 32;
/// The warps that a large GPU has to run at once to issue an instruction in every cycle.
pub(super) const WARP_SLOTS: f64 = 2640.0;
/// 32-bit registers of windows that leave a GPU work-item room to compute without spilling, and
/// enough others running to hide memory's latency. One that is bound by arithmetic needs fewer others.
const GOOD_REGISTERS: u32 = 112;
const BUSY_REGISTERS: u32 = 176;
/// The same where many of them are alive only for a part of each step, or in some steps.
const FLEETING_REGISTERS: u32 = 208;
/// Past this the unrolled windows take a compiler minutes.
const MAX_REGISTERS: u32 = 4096;
/// What it costs to take a pixel from another work-item, in operations.
const EXCHANGE_OPERATIONS: f64 = 2.0;
/// The same for each byte that is read from a cache or local memory.
const READ_OPERATIONS_PER_BYTE: f64 = 2.0;
/// What it costs a block to start a stage's row, in columns.
const ROW_START_COLUMNS: u32 = 64;
/// The local memory that OpenCL 1.2 promises.
pub const LOCAL_BYTES: u32 = 32 << 10;
/// Row buffers that stay in a CPU core's own caches, and the most that go on its stack.
const GOOD_BUFFER_BYTES: u32 = 256 << 10;
const MAX_BUFFER_BYTES: u32 = 1 << 20;
/// A CPU's runtime puts those of a whole work-group on one stack. This many fit a thread's usual
/// stack, and the host makes room for the most.
const GOOD_GROUP_BYTES: u32 = 1 << 20;
const MAX_GROUP_BYTES: u32 = 16 << 20;

/// How a kernel divides the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub strategy: Strategy,
    pub vector: u32,
    /// Columns per work-item: `vector`, or many vectors for a block on a CPU.
    pub columns: u32,
    pub rows: u32,
    /// What a slide takes instead on a small frame, if it only learns the size as it runs.
    pub fewest_rows: Option<u32>,
    /// The layers that a work-item goes through.
    pub layers: u32,
    pub work_group: [u32; 2],
    /// If the work-items of a slide take their halos from each other, how many at each end of a row
    /// of them only serve the others.
    pub apron: u32,
    /// Whether a slide holds partial results instead of a window's rows.
    pub is_staggered: bool,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Good,
    /// It works, but is taken only if the user's keys leave nothing better.
    Poor,
    Impossible(&'static str),
}

impl Shape {
    /// The shape with these defaults for the keys that are not set.
    pub(super) fn with_defaults(
        settings: &Settings,
        strategy: Strategy,
        vector: u32,
        rows: u32,
        work_group: [u32; 2],
    ) -> Self {
        let vector = settings.vector.unwrap_or(vector);
        Self {
            strategy,
            vector,
            columns: vector,
            rows: settings.rows.unwrap_or(rows),
            fewest_rows: None,
            layers: 1,
            work_group: settings.work_group.map_or(work_group, |size| size.0),
            apron: 0,
            is_staggered: false,
        }
    }

    /// The keys that decide a shape, and so must agree among a kernel's stages.
    pub fn keys_of(settings: &Settings) -> Settings {
        let Settings { strategy, vector, rows, work_group, .. } = *settings;
        Settings { strategy, vector, rows, work_group, ..Settings::default() }
    }

    /// The keys that give this shape.
    pub fn settings(self) -> Settings {
        Settings {
            strategy: Some(self.strategy),
            vector: Some(self.vector),
            rows: Some(self.rows),
            work_group: Some(WorkGroup(self.work_group)),
            ..Settings::default()
        }
    }

    /// Whether what `group` holds fits registers, local memory or a CPU's caches.
    pub fn fit(self, context: &Context<'_>, group: &Group) -> Fit {
        let graph = context.graph;
        let [local, private] = self.reserved_bytes(context, group);
        let [columns, rows] = self.unshared_tile();
        let row_bytes = |view: &View| {
            u64::from(columns + view.halo.across()) * graph[view.image].ty.bytes() as u64
        };
        match self.strategy {
            _ if local > LOCAL_BYTES.into() || private > MAX_BUFFER_BYTES.into() => {
                Fit::Impossible("its reductions and histograms do not fit a work-group's memory")
            }
            Strategy::Direct
                if group.views.iter().all(|view| view.is_loaded || view.halo.is_point()) =>
            {
                Fit::Good
            }
            Strategy::Direct => Fit::Impossible("it keeps no rows of earlier stages"),
            Strategy::Slide | Strategy::March => {
                let good = match self.apron {
                    _ if self.is_staggered || !group.thinned.is_empty() => FLEETING_REGISTERS,
                    0 => GOOD_REGISTERS,
                    _ => BUSY_REGISTERS,
                };
                let why = "its windows do not fit registers; lower `vector`, or use `local`";
                rate(self.registers(context, group), good, MAX_REGISTERS, why)
            }
            Strategy::Local => {
                let tiles =
                    group.views.iter().filter(|view| !view.is_read_in_place()).map(|view| {
                        (u64::from(rows + view.halo.along()) * row_bytes(view)).next_multiple_of(8)
                    });
                let why = "its tiles exceed 32 KiB of local memory; lower `vector`, `rows` or `work_group`";
                rate(local + tiles.sum::<u64>(), LOCAL_BYTES, LOCAL_BYTES, why)
            }
            Strategy::Block => {
                let rings = group.views.iter().map(|view| u64::from(view.depth) * row_bytes(view));
                let interleaved = group
                    .outputs
                    .iter()
                    .filter(|&&image| graph.placement(image, context.layout).channels > 1);
                let interleaved =
                    interleaved.map(|&image| u64::from(columns) * graph[image].ty.bytes() as u64);
                let bytes: u64 = rings.chain(interleaved).sum();
                let why = "its row buffers exceed 1 MiB; use `direct`";
                let of_item = rate(bytes, GOOD_BUFFER_BYTES, MAX_BUFFER_BYTES, why);
                let why = "a work-group's row buffers exceed 16 MiB; lower `work_group`";
                let all = bytes * u64::from(self.items());
                of_item.max(rate(all, GOOD_GROUP_BYTES, MAX_GROUP_BYTES, why))
            }
        }
    }

    /// The local and the private memory of its reductions, histograms and exchanges.
    pub(super) fn reserved_bytes(self, context: &Context<'_>, group: &Group) -> [u64; 2] {
        let exchanging = u64::from(if self.apron > 0 { self.vector * self.items() * 4 } else { 0 });
        let summaries = group.summaries.iter().map(|&result| Summary::of(context.graph, result));
        let held: u64 = summaries.map(|summary| summary.bytes(self.items(), self.tile())).sum();
        if self.items() == 1 { [exchanging, held] } else { [exchanging + held, 0] }
    }

    /// The 32-bit registers that a slide holds from step to step.
    fn registers(self, context: &Context<'_>, group: &Group) -> u64 {
        let row = |view: &View| {
            let across = if self.apron > 0 { view.reach.across() } else { view.halo.across() };
            let pixels = u64::from(self.vector + across);
            match view.held.is_packed {
                true => pixels.div_ceil(2),
                false => pixels * context.graph[view.image].ty.bytes().div_ceil(4) as u64,
            }
        };
        if let Some(group) = self.is_staggered.then(|| staggered(context, group)).flatten() {
            let rows: u64 = group.views.iter().map(|view| u64::from(view.depth) * row(view)).sum();
            let members = group.stages.iter().filter(|member| member.is_staggered);
            let partial = members.map(|member| Stagger::of(context, &group, member).registers());
            return rows + partial.sum::<u64>() * u64::from(self.vector);
        }
        let stacks = if self.layers > 1 { group.stacks() } else { Vec::new() };
        let planes = stacks.iter().map(|stack| {
            u64::from(stack.planes() * (self.rows + stack.whole.halo.along())) * row(&stack.whole)
        });
        let windows = group.views.iter().enumerate();
        let windows =
            windows.filter(|(at, _)| stacks.iter().all(|stack| !stack.views.contains(at)));
        let windows = windows.map(|(_, view)| u64::from(view.depth) * row(view));
        planes.chain(windows).sum::<u64>() + fixed_entries(context, group)
    }

    /// The operations for one pixel, with those that halos repeat.
    pub fn operations(self, context: &Context<'_>, group: &Group) -> f64 {
        let [columns, rows] = self.unshared_tile().map(f64::from);
        let with_apron = f64::from(self.work_group[0] * self.columns) / f64::from(self.tile()[0]);
        let computing = group.stages.iter().map(|member| {
            operations(context, member)
                * (1.0 + f64::from(self.extra_columns(member.halo)) / columns)
                * (1.0 + f64::from(member.halo.along()) / rows)
        });
        let exchanged = group.views.iter().filter(|view| self.apron > 0 && !view.is_loaded);
        let exchanging = exchanged.map(|view| {
            let words = view.reach.across().div_ceil(1 + u32::from(view.held.is_packed));
            EXCHANGE_OPERATIONS * f64::from(words) / columns
        });
        computing.chain(exchanging).sum::<f64>() * with_apron
    }

    /// The time of all but traffic for one pixel, in operations.
    pub fn work(self, context: &Context<'_>, group: &Group) -> f64 {
        self.operations(context, group) + self.reads(context, group)
    }

    /// What a GPU's reads from its cache or local memory cost for one pixel, in operations.
    pub(super) fn reads(self, context: &Context<'_>, group: &Group) -> f64 {
        let [columns, rows] = self.unshared_tile().map(f64::from);
        let repeats = |halo: Reach| {
            (1.0 + f64::from(halo.across()) / columns) * (1.0 + f64::from(halo.along()) / rows)
        };
        let bytes = |view: &View| context.graph[view.image].ty.bytes() as f64;
        let taps = group.stages.iter().flat_map(|member| {
            let taps = context.usual_body(member.id).taps();
            taps.map(|tap| bytes(&group.views[member.views[tap.input]]) * repeats(member.halo))
        });
        let loaded = group.views.iter().filter(|view| view.is_loaded);
        let loaded = loaded.map(|view| bytes(view) * repeats(view.halo));
        let bytes: f64 = match self.strategy {
            _ if context.target != Target::Gpu => 0.0,
            Strategy::Slide | Strategy::Block => loaded.sum(),
            _ => taps.chain(loaded).sum(),
        };
        bytes * READ_OPERATIONS_PER_BYTE
    }

    /// The columns beside its own that a work-item spends on a stage with this halo.
    pub(super) fn extra_columns(self, halo: Reach) -> u32 {
        let in_vectors = |side: u32| side.next_multiple_of(self.vector);
        match self.strategy {
            Strategy::Block if self.columns > self.vector => {
                in_vectors(halo.left) + in_vectors(halo.right) + ROW_START_COLUMNS
            }
            _ if self.apron > 0 => 0,
            _ => halo.across(),
        }
    }

    /// Whether it can hold two pixels in a register, and move them as whole words.
    pub fn can_pack(self) -> bool {
        self.strategy == Strategy::Slide && self.vector.is_multiple_of(4) && self.layers == 1
    }

    /// Whether it can do the downsamplings of `group` as it stores.
    pub(super) fn can_store(self, group: &Group) -> bool {
        group.thinned.iter().all(|thinning| match self.strategy {
            Strategy::Slide => self.vector.is_multiple_of(thinning.steps[0]),
            other => other == Strategy::Block,
        })
    }

    /// The work-items in a work-group.
    pub fn items(self) -> u32 {
        self.work_group[0] * self.work_group[1]
    }

    /// The rows of all columns of work-groups from which strips of twice so many `rows` are faster.
    pub fn outgrowing(self, group: &Group, rows: u32) -> u64 {
        let warps = self.work_group[0].div_ceil(WARP);
        2 * u64::from(rows).pow(2) * WARP_SLOTS as u64 / u64::from(group.lead().max(1) * warps)
    }

    /// Columns and rows that one work-group computes. With more rows than the fewest, the last have none.
    pub fn tile(self) -> [u32; 2] {
        let rows = self.fewest_rows.unwrap_or(self.rows);
        [self.columns * (self.work_group[0] - 2 * self.apron), rows * self.work_group[1]]
    }

    /// The tile around which a halo is computed again: a work-item's, unless they share memory.
    fn unshared_tile(self) -> [u32; 2] {
        if self.strategy == Strategy::Local { self.tile() } else { [self.columns, self.rows] }
    }

    /// The widest OpenCL vector that divides `vector`.
    pub fn lanes(self) -> u32 {
        (1 << self.vector.trailing_zeros()).min(MAX_LANES)
    }
}

/// Those of a member for one pixel.
fn operations(context: &Context<'_>, member: &Member) -> f64 {
    member
        .packed_operations
        .unwrap_or_else(|| context.usual_body(member.id).varying().count() as f64)
}

fn rate(size: u64, good: u32, most: u32, why: &'static str) -> Fit {
    match size {
        _ if size <= good.into() => Fit::Good,
        _ if size <= most.into() => Fit::Poor,
        _ => Fit::Impossible(why),
    }
}

/// The entries of run-time tables at constant indices, which a compiler keeps in registers.
pub fn fixed_entries(context: &Context<'_>, group: &Group) -> u64 {
    let mut entries = std::collections::BTreeSet::new();
    for member in &group.stages {
        let (tables, body) = (&context.graph[member.id].tables, context.usual_body(member.id));
        entries.extend(body.nodes().filter_map(|(_, node)| match node.op {
            Op::Entry(table, index) => Some((tables[table], body.constant(index)?.raw())),
            _ => None,
        }));
    }
    entries.len() as u64
}
