//! Chooses among the forms of a slide, and gives it its vector and its rows.

use super::group::Group;
use super::occupancy::Occupancy;
use super::shape::{Fit, Shape, WARP};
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
const NARROWER_GAIN_IF_SMALL: f64 = 0.97;
/// How much slower a loop is that outgrows the instruction cache.
const MISSING_CODE: f64 = 1.3;
/// Arithmetic that takes less than this share of the time of a kernel's traffic hides behind that.
const LIGHT_LOAD: f64 = 0.75;
/// The heights that are tried on a small frame. All are even, so that the parity of each row is known.
const HEIGHTS: [u32; 10] = [2, 4, 6, 8, 10, 12, 16, 20, 24, 32];

/// The slides that could compute a group.
pub(super) struct Slides<'a> {
    pub context: &'a Context<'a>,
    pub group: &'a Group,
    pub settings: &'a Settings,
}

impl Slides<'_> {
    /// From the fastest to the smallest. A `full` vector of the `widest` pixels is one access.
    pub(super) fn candidates(&self, full: u32, widest: u32) -> Vec<Shape> {
        let Self { context, group, settings } = *self;
        let shape = |vector: u32| {
            Shape::with_defaults(settings, Strategy::Slide, vector.max(1), 1, [WARP, 4])
        };
        // Short strips keep the rows in flight close together, which memory rewards more
        // than it costs to load the rows between two strips twice.
        let rows = group.halo().along().next_power_of_two().clamp(4, 32);
        let taller = if self.tests_sides() { 1 } else { (4 / widest).clamp(1, 2) };
        let plain = [1, 2, 4].map(|by| self.with_rows(shape(full / by), rows * taller));
        let staggered = staggered(context, group).map(|_| plain).into_iter().flatten();
        let staggered = staggered.map(|plain| [2, 1].map(|by| self.staggered(plain, by)));
        let mut shapes = plain.map(|plain| self.forms(plain)).to_vec();
        // Several stages hold more than partial results, so those are their last resort.
        match group.stages.len() {
            1 => shapes.iter_mut().zip(staggered).for_each(|(own, more)| own.extend(more)),
            _ => shapes.push(staggered.flatten().collect()),
        }
        self.best(&shapes).map_or_else(|| shapes.concat(), |best| vec![best])
    }

    /// Whether stages compare coordinates with sides that are not baked in. A compiler lifts those
    /// tests out of a loop over rows, and the registers that they take cost more than short strips.
    fn tests_sides(&self) -> bool {
        let mut interiors =
            self.group.stages.iter().filter_map(|member| self.context.interior(member.id));
        self.context.schedule.size.is_none() && interiors.any(|interior| interior.margin.right > 0)
    }

    /// The forms of a slide.
    fn forms(&self, plain: Shape) -> Vec<Shape> {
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
        let Self { context, group, settings } = *self;
        let of = |rows| Shape { rows, fewest_rows: None, ..shape };
        if let Some(rows) = settings.rows {
            return of(rows);
        }
        let load = |rows| of(rows).operations(context, group) / group.traffic(context);
        let occupancy = Occupancy::of(context, group);
        if let Some(small) = occupancy.filter(|it| it.is_small() && load(rows) > 1.0) {
            let timed = HEIGHTS.map(|rows| (small.work(of(rows)), rows));
            return of(timed
                .into_iter()
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .expect("there are some")
                .1);
        }
        let mut rows = match occupancy.map(|it| it.balanced_rows(shape)) {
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
        let adapts =
            context.schedule.size.is_none() && rows > FEWEST_ROWS && !self.is_unrolled(of(rows));
        Shape { fewest_rows: adapts.then_some(FEWEST_ROWS), ..of(rows) }
    }

    fn is_unrolled(&self, shape: Shape) -> bool {
        Unrolling::of(self.context, self.group, shape).steady.is_none()
    }

    /// The best of the `forms` for each vector, from the widest down. A narrower one has to keep its
    /// loop in the cache where the other cannot, or a small frame has to make it cheaper.
    fn best(&self, forms: &[Vec<Shape>]) -> Option<Shape> {
        let Self { context, group, .. } = *self;
        let is_good =
            |shape: &&Shape| shape.can_store(group) && shape.fit(context, group) == Fit::Good;
        let mut good = forms.iter().filter_map(|forms| forms.iter().find(is_good).copied());
        let (widest, occupancy) = (good.next()?, Occupancy::of(context, group));
        let is_small = occupancy.is_some_and(Occupancy::is_small);
        if widest.layers > 1 || (widest.is_staggered && !is_small) {
            return Some(widest);
        }
        let others = good.filter(|shape| {
            shape.is_staggered == widest.is_staggered && (shape.can_pack() || !group.is_packed())
        });
        let cost = |shape: Shape| {
            let misses =
                if Unrolling::overflows(context, group, shape) { MISSING_CODE } else { 1.0 };
            let work = occupancy.map_or_else(|| shape.work(context, group), |it| it.work(shape));
            group.traffic(context) + misses * work
        };
        let gain = if is_small { NARROWER_GAIN_IF_SMALL } else { NARROWER_GAIN };
        Some(
            others.fold(
                widest,
                |best, next| if cost(next) < gain * cost(best) { next } else { best },
            ),
        )
    }

    fn is_short_of_items(&self, shape: Shape) -> bool {
        let share = shape.columns as usize * shape.rows as usize * shape.layers as usize;
        let size = self.context.schedule.size.map(|frame| self.group.extent.at(frame));
        size.is_some_and(|size| size.pixels() < ENOUGH_ITEMS * share)
    }
}
