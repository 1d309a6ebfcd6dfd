//! Chooses a kernel's strategy and tile: the user's keys, and the best defaults that fit.

use stencl_manifest::Target;

use super::group::{Group, View};
use super::{Context, sink};
use crate::ir::Graph;
use crate::schedule::{Settings, Strategy, WorkGroup};

/// The widest load or store of a GPU.
pub(super) const GPU_ACCESS_BYTES: u32 = 16;
/// 32-bit registers of windows that leave a GPU work-item room to compute without spilling.
const GOOD_REGISTERS: u32 = 112;
/// Past this the unrolled windows take a compiler minutes.
const MAX_REGISTERS: u32 = 4096;
/// The local memory that OpenCL 1.2 promises.
const LOCAL_BYTES: u32 = 32 << 10;
/// Row buffers that stay in a CPU core's own caches, and the most that go on its stack.
const GOOD_BUFFER_BYTES: u32 = 96 << 10;
const MAX_BUFFER_BYTES: u32 = 1 << 20;

/// How a kernel divides the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) strategy: Strategy,
    pub(super) vector: u32,
    /// Columns per work-item: `vector`, or many vectors for a block on a CPU.
    pub(super) columns: u32,
    pub(super) rows: u32,
    /// The layers that a work-item goes through.
    pub(super) layers: u32,
    pub(super) work_group: [u32; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Good,
    /// It works, but is taken only if the user's keys leave nothing better.
    Poor,
    Impossible(&'static str),
}

impl Shape {
    /// The keys that decide a shape, and so must agree among a kernel's stages.
    pub(super) fn keys_of(settings: &Settings) -> Settings {
        let Settings { strategy, vector, rows, work_group, .. } = *settings;
        Settings { strategy, vector, rows, work_group, ..Settings::default() }
    }

    /// The keys that give this shape.
    pub(super) fn settings(self) -> Settings {
        Settings {
            strategy: Some(self.strategy),
            vector: Some(self.vector),
            rows: Some(self.rows),
            work_group: Some(WorkGroup(self.work_group)),
            ..Settings::default()
        }
    }

    /// The best shape for `group`, or why `settings` allow none.
    pub(super) fn choose(
        context: &Context<'_>,
        group: &Group,
        settings: &Settings,
    ) -> Result<Self, String> {
        let Context { graph, target, .. } = *context;
        let strategies = match (settings.strategy, target) {
            (Some(strategy), _) => vec![strategy],
            (None, Target::Gpu) => vec![Strategy::Slide, Strategy::Local, Strategy::Direct],
            (None, _) => vec![Strategy::Block, Strategy::Direct],
        };
        let candidates = strategies
            .into_iter()
            .flat_map(|strategy| Self::candidates(graph, group, strategy, target));
        let rated: Vec<_> = candidates
            .map(|shape| shape.with(settings))
            .map(|shape| (shape, shape.fit(graph, group)))
            .collect();
        let good = rated.iter().find(|(_, fit)| *fit == Fit::Good);
        match *good.or(rated.last()).expect("each strategy has candidates") {
            (shape, Fit::Impossible(why)) => {
                Err(format!("is too large for `strategy={}`: {why}", shape.strategy))
            }
            (shape, _) => Ok(shape),
        }
    }

    /// A strategy's default shapes, from the fastest to the smallest.
    fn candidates(graph: &Graph, group: &Group, strategy: Strategy, target: Target) -> Vec<Self> {
        let images = group.inputs.iter().chain(&group.outputs);
        let widest = images.map(|&image| graph[image].ty.bytes() as u32).max().unwrap_or(1);
        let full = GPU_ACCESS_BYTES / widest;
        let shape = |vector, rows, work_group| Self {
            strategy,
            vector,
            columns: vector,
            rows,
            layers: 1,
            work_group,
        };
        match (strategy, target) {
            (Strategy::Direct, _) => vec![shape(1, 1, [128, 2])],
            (Strategy::Block, Target::Gpu) => vec![shape(full.min(8), 8, [32, 4])],
            (Strategy::Block, _) => [4096, 2048, 1024, 512, 256, 128]
                .map(|columns| Self { columns, ..shape(16, 64, [1, 1]) })
                .into(),
            (Strategy::Local, _) => vec![
                shape(4, 4, [32, 8]),
                shape(2, 4, [32, 8]),
                shape(1, 4, [32, 8]),
                shape(1, 2, [32, 8]),
                shape(1, 1, [16, 16]),
            ],
            (Strategy::Slide, _) => {
                // Short strips keep the rows in flight close together, which memory rewards more
                // than it costs to load the rows between two strips twice.
                let rows = (group.halo().along().next_power_of_two()).clamp(4, 32)
                    * (4 / widest).clamp(1, 2);
                let full = full.min(8);
                [full, full / 2, full / 4].map(|vector| shape(vector.max(1), rows, [32, 4])).into()
            }
        }
    }

    fn with(self, settings: &Settings) -> Self {
        let vector = settings.vector.unwrap_or(self.vector);
        Self {
            vector,
            columns: if self.columns > self.vector {
                self.columns.next_multiple_of(vector)
            } else {
                vector
            },
            rows: settings.rows.filter(|_| self.strategy != Strategy::Direct).unwrap_or(self.rows),
            work_group: settings.work_group.map_or(self.work_group, |size| size.0),
            ..self
        }
    }

    fn fit(self, graph: &Graph, group: &Group) -> Fit {
        let total = |size: &dyn Fn(&View, u64) -> u64| -> u64 {
            group.views.iter().map(|view| size(view, graph[view.image].ty.bytes() as u64)).sum()
        };
        let rate = |size: u64, good: u32, most: u32, why| match size {
            _ if size <= good.into() => Fit::Good,
            _ if size <= most.into() => Fit::Poor,
            _ => Fit::Impossible(why),
        };
        let [columns, rows] = self.unshared_tile();
        let across = |view: &View| u64::from(columns + view.halo.across());
        let gathering = sink::local_bytes(graph, group, self);
        match self.strategy {
            _ if gathering > LOCAL_BYTES.into()
                || sink::private_bytes(graph, group, self) > MAX_BUFFER_BYTES.into() =>
            {
                Fit::Impossible("its reductions and histograms do not fit a work-group's memory")
            }
            Strategy::Direct
                if group.views.iter().all(|view| view.is_loaded || view.halo.is_point()) =>
            {
                Fit::Good
            }
            Strategy::Direct => Fit::Impossible("it keeps no rows of earlier stages"),
            Strategy::Slide => {
                let registers =
                    total(&|view, bytes| u64::from(view.depth) * across(view) * bytes.div_ceil(4));
                rate(
                    registers,
                    GOOD_REGISTERS,
                    MAX_REGISTERS,
                    "its windows do not fit registers; lower `vector`, or use `local`",
                )
            }
            Strategy::Local => {
                let bytes = total(&|view, bytes| match view.is_read_in_place() {
                    true => 0,
                    false => (u64::from(rows + view.halo.along()) * across(view) * bytes)
                        .next_multiple_of(8),
                });
                let why = "its tiles exceed 32 KiB of local memory; lower `vector`, `rows` or `work_group`";
                rate(bytes + gathering, LOCAL_BYTES, LOCAL_BYTES, why)
            }
            Strategy::Block => {
                let bytes = total(&|view, bytes| u64::from(view.depth) * across(view) * bytes);
                rate(
                    bytes,
                    GOOD_BUFFER_BYTES,
                    MAX_BUFFER_BYTES,
                    "its row buffers exceed 1 MiB; use `direct`",
                )
            }
        }
    }

    /// The operations for one pixel, with those that halos repeat.
    pub(super) fn operations(self, context: &Context<'_>, group: &Group) -> f64 {
        let [columns, rows] = self.unshared_tile().map(f64::from);
        let operations = group.stages.iter().map(|member| {
            let (across, along) = (f64::from(member.halo.across()), f64::from(member.halo.along()));
            context.usual_body(member.id).operation_count() as f64
                * (1.0 + across / columns)
                * (1.0 + along / rows)
        });
        operations.sum()
    }

    /// The work-items in a work-group.
    pub(super) fn items(self) -> u32 {
        self.work_group[0] * self.work_group[1]
    }

    /// Columns and rows that one work-group computes.
    pub(super) fn tile(self) -> [u32; 2] {
        [self.columns * self.work_group[0], self.rows * self.work_group[1]]
    }

    /// The tile around which a halo is computed again: a work-item's, unless they share memory.
    pub(super) fn unshared_tile(self) -> [u32; 2] {
        if self.strategy == Strategy::Local { self.tile() } else { [self.columns, self.rows] }
    }

    /// The widest OpenCL vector that divides `vector`.
    pub(super) fn lanes(self) -> u32 {
        (1 << self.vector.trailing_zeros()).min(16)
    }
}
