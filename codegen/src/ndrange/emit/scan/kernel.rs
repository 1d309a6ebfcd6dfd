//! What every form of a scan shares: its kernel's parameters, and the printing of its folds.

use std::ops::Deref;

use serde::Serialize;
use stencl_manifest::{Access, Parameter};

use crate::ir::{ImageId, Order, Tap};
use crate::ndrange::emit::attached::Maps;
use crate::ndrange::emit::binder::Binder;
use crate::ndrange::emit::bound::{BoundStage, Surroundings};
use crate::ndrange::emit::place::Place;
use crate::ndrange::plan::{Attached, Form, Phase, Tiling, Walk};
use crate::ndrange::rewrites::Prefix;
use crate::opencl::parameters::Parameters;
use crate::opencl::{Code, Names, combination_of_vectors, comment, literal, storage_type};
use crate::schedule::Math;

/// The variables of the scans' templates, beside those of all.
const TEMPLATE_WORDS: &str = "wave tile part start total totals carry sums before is_inside inner_first k step band bands \
 turn chunk chunks quad slot packed is_due";

/// What every template knows of its kernel.
#[derive(Serialize)]
pub(super) struct Head {
    pub(super) name: String,
    stage: String,
    #[serde(flatten)]
    pub(super) parameters: Parameters,
    baked: Vec<String>,
    work_group: [u32; 2],
    run: u32,
    #[serde(flatten)]
    tiling: Tiling,
    /// The layers that come before the work-item's, if there are any.
    layer: Option<&'static str>,
    is_reverse: bool,
    contracts: bool,
}

/// A kernel of a scan, as it is written.
pub(super) struct ScanKernel<'a> {
    pub(super) head: Head,
    bound: BoundStage<'a>,
    /// The maps of its results that it computes too.
    pub(super) maps: Maps<'a>,
    pub(super) scope: Names<'a>,
    /// Where each image lies that it stores.
    pub(super) results: Vec<Place>,
}

/// A running total, as the templates spell it.
#[derive(Serialize)]
pub(super) struct Totals {
    ty: String,
    identity: String,
    term: Code,
    lift: Code,
    lower: Code,
}

impl<'a> Deref for ScanKernel<'a> {
    type Target = BoundStage<'a>;

    fn deref(&self) -> &BoundStage<'a> {
        &self.bound
    }
}

impl<'a> ScanKernel<'a> {
    pub(super) fn new(
        around: Surroundings<'a>,
        mut binder: Binder<'a>,
        (name, stages): (String, &Attached),
        walk: &Walk,
    ) -> Self {
        let (context, graph) = (around.0, around.0.graph);
        let stage = &graph[stages.stage];
        TEMPLATE_WORDS.split_whitespace().for_each(|word| binder.scope.reserve(word));
        let from_layers = (walk.tiling.weight[2] > 0).then_some(Access::Update);
        // Whether it computes from the inputs, what it does with the results, and whether it stores them.
        let (computes, own, stores) = match walk.form {
            Form::Prefix { in_place: true, .. } => (false, Some(Access::Update), true),
            Form::Lines { .. } | Form::Staged { .. } | Form::Prefix { .. } => {
                (true, from_layers, true)
            }
            Form::Words { phase, .. } => (phase == Phase::Pack, None, phase == Phase::Unpack),
            _ => (true, Some(Access::Update), true),
        };
        let access = |image: ImageId| match stage.results.contains(&image) {
            true => own,
            false => computes.then_some(Access::Read),
        };
        let bound = BoundStage::new(around, &mut binder, (stage, computes), access);
        let maps = Maps::new(around, &mut binder, stages, &stages.after);
        let stored = stages.writes(graph).filter(|_| stores);
        let results =
            stored.map(|image| binder.place(image, own.unwrap_or(Access::Write))).collect();
        if let Form::Words { phase, .. } = walk.form {
            let (element, access) = match phase {
                Phase::Pack => ("uint", Access::Write),
                Phase::Sweep => ("uint4", Access::Update),
                Phase::Unpack => ("uint", Access::Read),
            };
            let buffer = graph.scratch_name(stages.stage, "packed");
            binder.parameters.pointer(&buffer, (element, access), || "packed".to_owned());
        }
        let baked = binder.sizes();
        let has_waves = walk.tiling.waves(stage.extent).is_some();
        if has_waves {
            binder.parameters.size(Parameter::Wave, "wave");
        }
        let layer =
            if has_waves && !walk.tiling.is_wavefront() { "wave" } else { "get_global_id(2)" };
        let head = Head {
            name,
            stage: stages
                .stages()
                .map(|id| comment(&graph[id].name))
                .collect::<Vec<_>>()
                .join(", "),
            parameters: binder.parameters,
            baked,
            work_group: walk.work_group,
            run: walk.run,
            tiling: walk.tiling,
            layer: stage.extent.is_volume().then_some(layer),
            is_reverse: stage.scan() == Some(Order::Reverse),
            // The maps of a staged scan each have their own `math`.
            contracts: context.schedule.math(stage) == Math::Fast
                && !matches!(walk.form, Form::Staged { .. }),
        };
        Self { head, bound, maps, scope: binder.scope, results }
    }

    /// Whether `tap` is on the scan's own results, in the pixel's layer.
    pub(super) fn is_recent(&self, tap: Tap) -> bool {
        let input = &self.stage.inputs[tap.input];
        self.stage.feeds_back(input) && input.layer == 0
    }

    /// The fold of `prefix` on `lanes`. It starts from the result `before`, at that position along the
    /// axis, and takes its results from `total`.
    pub(super) fn totals(
        &self,
        (prefix, lanes): (&Prefix, u32),
        [before, position]: [&str; 2],
        tap: &dyn Fn(Tap) -> String,
        names: &Names<'_>,
    ) -> Totals {
        Totals {
            ty: storage_type(prefix.identity().ty(), lanes),
            identity: literal(prefix.identity()),
            term: self.print(&prefix.term, lanes, tap, names),
            lift: self.print_at(&prefix.lift, 1, &|_| before.to_owned(), [position; 2], names),
            lower: self.print(&prefix.lower, lanes, &|_| "total".to_owned(), names),
        }
    }

    /// The total of two.
    pub(super) fn combine(&self, (prefix, lanes): (&Prefix, u32), operands: [&str; 2]) -> String {
        let vector = (prefix.identity().ty(), lanes);
        combination_of_vectors(prefix.op, vector, operands, &self.scope).results.remove(0)
    }
}
