//! Chooses a kernel's shape: the user's keys, and the best defaults that fit.

use stencl_manifest::Target;

use super::cpu;
use super::group::Group;
use super::shape::{Fit, GPU_ACCESS_BYTES, Shape, WARP};
use super::stagger::staggered;
use super::unrolling::Unrolling;
use crate::ndrange::context::Context;
use crate::schedule::{Settings, Strategy};

/// Other GPUs exchange through local memory, so it has to save a good part of the arithmetic.
const EXCHANGE_GAIN: f64 = 0.85;
/// The layers that a slide goes through, if they are not too few to share out.
const LAYERS: u32 = 16;
/// The shortest strips that a kernel chooses for itself. The grid is made for these.
const FEWEST_ROWS: u32 = 8;
/// Work-items that keep a large GPU busy.
const ENOUGH_ITEMS: usize = 1 << 16;
/// The share of the cost that a narrower vector may have at most, since its accesses are narrower too.
const NARROWER_GAIN: f64 = 0.9;
/// How much slower a loop is that outgrows the instruction cache.
const MISSING_CODE: f64 = 1.3;
/// Arithmetic that takes less than this share of the time of a kernel's traffic hides behind that.
const LIGHT_LOAD: f64 = 0.75;

struct Chooser<'a> {
    context: &'a Context<'a>,
    group: &'a Group,
    settings: &'a Settings,
}

/// The best shape for `group`, or why `settings` allow none.
pub fn choose(context: &Context<'_>, group: &Group, settings: &Settings) -> Result<Shape, String> {
    // A march takes the place of kernels that have been planned without it.
    let strategies = match (settings.strategy.filter(|&it| it != Strategy::March), context.target) {
        (Some(strategy), _) => vec![strategy],
        (None, Target::Gpu) => vec![Strategy::Slide, Strategy::Local, Strategy::Direct],
        (None, _) => vec![Strategy::Block, Strategy::Direct],
    };
    let chooser = Chooser { context, group, settings };
    let (mut poor, mut refusal) = (None, String::new());
    let candidates = strategies.into_iter().flat_map(|strategy| chooser.candidates(strategy));
    for shape in candidates.filter(|shape| chooser.can_store(shape)) {
        match shape.fit(context, group) {
            Fit::Good => return Ok(shape),
            Fit::Poor => poor = Some(shape),
            Fit::Impossible(why) => {
                refusal = format!("is too large for `strategy={}`: {why}", shape.strategy);
            }
        }
    }
    poor.ok_or(refusal)
}

impl Chooser<'_> {
    /// A strategy's shapes, from the fastest to the smallest.
    fn candidates(&self, strategy: Strategy) -> Vec<Shape> {
        let Self { context, group, .. } = *self;
        let images = group.inputs.iter().chain(&group.outputs);
        let widest = images.map(|&image| context.graph[image].ty.bytes() as u32).max().unwrap_or(1);
        // A gather loads a pixel at a time, and a warp's loads share fewer lines the farther apart they are.
        let gathers = !group.gathered.is_empty();
        let full = (GPU_ACCESS_BYTES / widest).min(if gathers { 4 } else { 8 });
        let shape = |vector, rows, work_group| self.shape(strategy, vector, rows, work_group);
        match (strategy, context.target) {
            (Strategy::March, _) => Vec::new(),
            (Strategy::Direct, _) => vec![Shape { rows: 1, ..shape(1, 1, [128, 2]) }],
            (Strategy::Block, Target::Gpu) => vec![shape(full, 8, [32, 4])],
            (Strategy::Block, _) => cpu::blocks(context, group, |v, rows| shape(v, rows, [1, 1])),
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
                let rows = group.halo().along().next_power_of_two().clamp(4, 32);
                let vectors = [full, full / 2, full / 4].map(|vector| vector.max(1));
                let taller = if self.tests_sides() { 1 } else { (4 / widest).clamp(1, 2) };
                let plain = vectors.map(|v| self.with_rows(shape(v, 1, [WARP, 4]), rows * taller));
                let staggered = staggered(context, group).map(|_| plain).into_iter().flatten();
                let staggered = staggered.map(|plain| [2, 1].map(|by| self.staggered(plain, by)));
                let mut shapes = plain.map(|plain| self.slides(plain)).to_vec();
                // Several stages hold more than partial results, so those are their last resort.
                match group.stages.len() {
                    1 => shapes.iter_mut().zip(staggered).for_each(|(own, more)| own.extend(more)),
                    _ => shapes.push(staggered.flatten().collect()),
                }
                self.best_slide(&shapes).map_or_else(|| shapes.concat(), |best| vec![best])
            }
        }
    }

    /// The shape with these defaults for the keys that are not set.
    fn shape(&self, strategy: Strategy, vector: u32, rows: u32, work_group: [u32; 2]) -> Shape {
        let vector = self.settings.vector.unwrap_or(vector);
        Shape {
            strategy,
            vector,
            columns: vector,
            rows: self.settings.rows.unwrap_or(rows),
            fewest_rows: None,
            layers: 1,
            work_group: self.settings.work_group.map_or(work_group, |size| size.0),
            apron: 0,
            is_staggered: false,
        }
    }

    /// Whether stages compare coordinates with sides that are not baked in. A compiler lifts those
    /// tests out of a loop over rows, and the registers that they take cost more than short strips.
    fn tests_sides(&self) -> bool {
        let mut interiors =
            self.group.stages.iter().filter_map(|member| self.context.interior(member.id));
        self.context.schedule.size.is_none() && interiors.any(|interior| interior.margin.right > 0)
    }

    /// The forms of a slide.
    fn slides(&self, plain: Shape) -> Vec<Shape> {
        let operations = |shape: Shape| shape.operations(self.context, self.group);
        let flat = match self.exchanging(plain) {
            Some(shared) if operations(shared) < EXCHANGE_GAIN * operations(plain) => {
                vec![shared, plain]
            }
            shared => [plain].into_iter().chain(shared).collect(),
        };
        let solid = [4, 2].into_iter().filter_map(|rows| self.through_layers(flat[0], rows));
        solid.chain(flat.clone()).collect()
    }

    /// The slide in which no work-item computes another's columns.
    fn exchanging(&self, plain: Shape) -> Option<Shape> {
        let Self { context, group, .. } = *self;
        let halos = group.stages.iter().map(|member| member.halo.left.max(member.halo.right));
        let (apron, across) = (halos.max()?.div_ceil(plain.vector), plain.work_group[0]);
        let mut exchanged = group.views.iter().filter(|v| !v.is_loaded && v.reach.across() > 0);
        let is_possible = WARP.is_multiple_of(across)
            && (1..=across / 4).contains(&apron)
            && exchanged
                .all(|view| view.held.is_packed || context.graph[view.image].ty.bits() <= 32);
        // Here the rows between two strips are what is computed twice.
        let rows = (4 * group.lead()).next_power_of_two().clamp(plain.rows.min(32), 64);
        is_possible.then(|| self.with_rows(Shape { apron, ..plain }, rows))
    }

    /// The slide that keeps planes. Those are registers only if its loop over rows is unrolled.
    fn through_layers(&self, flat: Shape, rows: u32) -> Option<Shape> {
        let rows = self.settings.rows.unwrap_or(rows);
        let mut shape = Shape { rows, fewest_rows: None, layers: LAYERS, ..flat };
        while shape.layers > 1 && self.is_short_of_items(shape) {
            shape.layers /= 2;
        }
        let is_unrolled = self.is_unrolled(shape);
        (is_unrolled && shape.layers > 1 && !self.group.stacks().is_empty()).then_some(shape)
    }

    /// With `factor` times the columns, each entry of a table serves more pixels.
    fn staggered(&self, plain: Shape, factor: u32) -> Shape {
        let vector = self.settings.vector.unwrap_or(factor * plain.vector);
        let shape = Shape { vector, columns: vector, is_staggered: true, ..plain };
        self.with_rows(shape, (2 * self.group.lead()).next_power_of_two().max(32))
    }

    /// Gives a slide `rows`, or as many as suit a size that is baked in.
    fn with_rows(&self, shape: Shape, rows: u32) -> Shape {
        let Self { context, group, .. } = *self;
        let of = |rows| Shape { rows, fewest_rows: None, ..shape };
        let load = |rows| of(rows).operations(context, group) / group.traffic(context);
        let mut rows = match self.balanced_rows(shape) {
            Some(balanced) if load(rows) > 1.0 => balanced,
            balanced => rows.min(balanced.unwrap_or(rows)),
        };
        // What waits for memory gains more from issuing all its loads at once than it loses by its halo.
        while rows > group.lead().max(4)
            && !self.is_unrolled(of(rows))
            && load(rows / 2) < LIGHT_LOAD
        {
            rows /= 2;
        }
        let is_open = context.schedule.size.is_none() && self.settings.rows.is_none();
        let adapts = is_open && rows > FEWEST_ROWS && !self.is_unrolled(of(rows));
        Shape {
            fewest_rows: adapts.then_some(FEWEST_ROWS),
            ..of(self.settings.rows.unwrap_or(rows))
        }
    }

    /// Short strips repeat their lead, and with tall ones the GPU idles while the last few finish. The
    /// sum of those two losses is least at the geometric mean of the lead and a slot's share of rows.
    fn balanced_rows(&self, shape: Shape) -> Option<u32> {
        let share = shape.rows_for_a_slot(self.context, self.group)?;
        let rows = (f64::from(self.group.lead().max(1)) * share).sqrt();
        Some(1 << rows.log2().round().clamp(1.0, 6.0) as u32)
    }

    fn is_unrolled(&self, shape: Shape) -> bool {
        Unrolling::of(self.context, self.group, shape).steady.is_none()
    }

    /// The best of a slide's `forms` for each vector, from the widest down. A narrower one has to keep
    /// its loop in the cache where the other cannot, or a small frame has to make it cheaper.
    fn best_slide(&self, forms: &[Vec<Shape>]) -> Option<Shape> {
        let Self { context, group, .. } = *self;
        let is_good =
            |shape: &&Shape| self.can_store(shape) && shape.fit(context, group) == Fit::Good;
        let mut good = forms.iter().filter_map(|forms| forms.iter().find(is_good).copied());
        let widest = good.next()?;
        if widest.is_staggered || widest.layers > 1 {
            return Some(widest);
        }
        let good =
            good.filter(|shape| !shape.is_staggered && (shape.can_pack() || !group.is_packed()));
        let cost = |shape: Shape| {
            let misses =
                if Unrolling::overflows(context, group, shape) { MISSING_CODE } else { 1.0 };
            group.traffic(context)
                + misses * shape.work(context, group) * shape.idleness(context, group)
        };
        Some(good.fold(
            widest,
            |best, next| {
                if cost(next) < NARROWER_GAIN * cost(best) { next } else { best }
            },
        ))
    }

    fn can_store(&self, shape: &Shape) -> bool {
        self.group.thinned.iter().all(|thinning| shape.can_thin(thinning.steps))
    }

    fn is_short_of_items(&self, shape: Shape) -> bool {
        let share = shape.columns as usize * shape.rows as usize * shape.layers as usize;
        let size = self.context.schedule.size.map(|frame| self.group.extent.at(frame));
        size.is_some_and(|size| size.pixels() < ENOUGH_ITEMS * share)
    }
}
