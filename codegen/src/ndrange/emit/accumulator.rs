//! Reductions and histograms, which a fused kernel accumulates from the pixels that it owns.
//!
//! Each work-group leaves its part of a reduction in memory, and a small kernel combines those, so a
//! float sum is the same in every run. A histogram is cleared first and then added to atomically.
//!
//! Each addition of floats may be off by 2⁻²⁴ of the sum, so a term passes through few plain ones: a
//! tree across the work-group, and no run of over [`PLAIN_TERMS`]. Longer runs are compensated.

use serde::Serialize;
use stencl_manifest::{Access, Buffer, Role, Shape as Launch, Target};

use crate::ir::{Binary, Graph, ImageId, tile_grid};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Fused, Shape, Summary};
use crate::ndrange::source::SourceFile;
use crate::opencl::parameters::Parameters;
use crate::opencl::{
    Code, Names, combination, compensated_addition, literal, render, storage_type,
};

/// The most floats that are added one after another without compensation.
pub(super) const PLAIN_TERMS: u32 = 64;

/// A reduction or a histogram. Its variables are named at file scope, so no parameter hides them.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Accumulator {
    #[serde(skip)]
    pub(super) result: ImageId,
    /// The buffer that the kernel writes, and its parameter.
    #[serde(skip)]
    buffer: String,
    pointer: String,
    #[serde(flatten)]
    pub(super) kind: Kind,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Kind {
    Reduction {
        ty: String,
        identity: String,
        /// The function that combines `x` and `y`, and its value.
        function: String,
        expression: String,
        /// A work-item's result, and the work-group's array of those.
        total: String,
        /// For the vectors of a block.
        #[serde(skip)]
        operation: Binary,
        partials: String,
        /// For a sum of floats, the function for a long run of them.
        compensation: Option<Box<Compensation>>,
        /// Whether the kernel uses that. `total` then has a second element, for what is lost.
        is_compensated: bool,
    },
    Histogram {
        bins: u32,
        /// An unsigned type in which no negative value is a bin.
        index_type: &'static str,
        /// The work-group's own counts, if it has enough pixels for them to pay.
        copy: Option<String>,
        /// Whether several work-items add to those.
        is_shared: bool,
    },
}

/// The function that adds `x` to the pair at `sum`, and keeps what the addition has lost.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Compensation {
    function: String,
    code: Code,
}

/// Writes the small kernels before and after a fused one.
pub(super) struct SideKernel<'a> {
    pub context: &'a Context<'a>,
    pub fused: &'a Fused,
    /// The fused kernel's name and accumulators.
    pub of: &'a str,
    pub all: &'a [Accumulator],
}

/// What their templates know.
#[derive(Serialize)]
struct Plan {
    name: String,
    #[serde(flatten)]
    parameters: Parameters,
    items: u32,
    tile: [u32; 2],
    accumulators: Vec<Accumulator>,
    /// For each reduction, where its result goes.
    results: Vec<String>,
}

impl Accumulator {
    /// Those of a kernel. The buffers for the parts of its reductions are added to the manifest.
    pub(super) fn all(graph: &Graph, fused: &Fused, file: &mut SourceFile<'_>) -> Vec<Self> {
        let accumulator = |&result: &ImageId| {
            let (info, names) = (&graph[result], &mut file.names);
            let mut name = |suffix: &str| names.fresh(&format!("{}_{suffix}", info.name));
            let (summary, items) = (Summary::of(graph, result), fused.shape.items());
            let reduction = match summary {
                Summary::Reduction { reduction, .. } => reduction,
                Summary::Histogram { bins, pixel } => {
                    let kind = Kind::Histogram {
                        bins,
                        index_type: if pixel.bits() == 64 { "ulong" } else { "uint" },
                        copy: summary.has_own_bins(items, fused.shape.tile()).then(|| name("bins")),
                        is_shared: items > 1,
                    };
                    return Self {
                        result,
                        buffer: info.name.clone(),
                        pointer: String::new(),
                        kind,
                    };
                }
            };
            let Shape { columns, rows, layers, .. } = fused.shape;
            let compensation = reduction.rounds(info.ty).then(|| Compensation {
                function: name("add"),
                code: compensated_addition(
                    info.ty,
                    ["sum[0]", "sum[1]", "x"],
                    &Names::reserving(""),
                ),
            });
            let kind = Kind::Reduction {
                is_compensated: compensation.is_some() && columns * rows * layers > PLAIN_TERMS,
                compensation: compensation.map(Box::new),
                ty: storage_type(info.ty, 1),
                identity: literal(reduction.identity(info.ty)),
                function: name("of"),
                expression: combination(reduction.operation(info.ty), info.ty, ["x", "y"]),
                total: name("so_far"),
                operation: reduction.operation(info.ty),
                partials: name("partials"),
            };
            let (buffer, [across, down]) = (format!("{}.parts", info.name), fused.shape.tile());
            let extent = tile_grid(fused.grid(), [across, down, 1]);
            let parts = Buffer::new(&buffer, info.ty, Role::Scratch).with_extent(extent);
            file.manifest.buffers.push(parts);
            Self { result, buffer, pointer: String::new(), kind }
        };
        fused.group.summaries.iter().map(accumulator).collect()
    }

    /// Makes what the fused kernel writes one of its `parameters`.
    pub(super) fn bind(
        &mut self,
        graph: &Graph,
        parameters: &mut Parameters,
        scope: &mut Names<'_>,
    ) {
        let element = (graph[self.result].ty, Access::Write);
        self.pointer = parameters.buffer(&self.buffer, &self.buffer, element, scope);
    }
}

impl SideKernel<'_> {
    /// Writes the kernel that clears the histograms, if there are any.
    pub(super) fn write_clear(&self, file: &mut SourceFile<'_>) {
        let is_histogram = |kind: &Kind| matches!(kind, Kind::Histogram { .. });
        let Some(mut plan) = self.plan(is_histogram, "clear", file) else { return };
        let mut scope = file.names.scope();
        for accumulator in &mut plan.accumulators {
            accumulator.bind(self.context.graph, &mut plan.parameters, &mut scope);
        }
        self.write("ndrange/clear.cl.tera", &plan, file);
    }

    /// Writes the kernel that combines the parts of the reductions, if there are any.
    pub(super) fn write_finish(&self, file: &mut SourceFile<'_>) {
        let is_reduction = |kind: &Kind| matches!(kind, Kind::Reduction { .. });
        let Some(mut plan) = self.plan(is_reduction, "finish", file) else { return };
        let (mut scope, parameters) = (file.names.scope(), &mut plan.parameters);
        for Accumulator { result, buffer, pointer, kind } in &mut plan.accumulators {
            if let Kind::Reduction { compensation, is_compensated, .. } = kind {
                *is_compensated = compensation.is_some();
            }
            let (name, ty) = (&self.context.graph[*result].name, self.context.graph[*result].ty);
            *pointer = parameters.buffer(buffer, buffer, (ty, Access::Read), &mut scope);
            plan.results.push(parameters.buffer(name, name, (ty, Access::Write), &mut scope));
        }
        parameters.sizes();
        self.write("ndrange/finish.cl.tera", &plan, file);
    }

    fn plan(
        &self,
        serves: fn(&Kind) -> bool,
        role: &str,
        file: &mut SourceFile<'_>,
    ) -> Option<Plan> {
        let accumulators: Vec<_> =
            self.all.iter().filter(|one| serves(&one.kind)).cloned().collect();
        let items = if self.context.target == Target::Gpu { 256 } else { 16 };
        (!accumulators.is_empty()).then(|| Plan {
            name: file.names.fresh(&format!("{}_{role}", self.of)),
            parameters: Parameters::default(),
            // The partial results of all reductions must fit local memory together.
            items: items / accumulators.len().div_ceil(8) as u32,
            tile: self.fused.shape.tile(),
            accumulators,
            results: Vec::new(),
        })
    }

    fn write(&self, template: &str, plan: &Plan, file: &mut SourceFile<'_>) {
        let shape = Launch::Groups { count: 1, items: plan.items };
        let launch = plan.parameters.launch(&plan.name, shape);
        file.add(render(template, plan), [launch], self.fused.grid());
    }
}
