//! How far a slide's loop over rows is unrolled.
//!
//! Unrolled, its shifts become renamings and its loads are issued together, which is what hides the
//! latency of memory. But a loop that outgrows the instruction cache waits for its own code.

use super::group::{Group, Member};
use super::shape::Shape;
use crate::ir::{Axis, Op};
use crate::ndrange::context::Context;

/// The instructions of a loop's turn that stay in the cache, and those of the longest that is of use.
const CACHED: f64 = 1500.0;
const LONGEST_TURN: f64 = 1900.0;
/// The instructions of code that runs only once. Planes are registers only in such code.
const STRAIGHT: f64 = 1200.0;
const STRAIGHT_THROUGH_LAYERS: f64 = 4000.0;
/// The same for the steps before the first row is finished, which need many tests in a loop.
const STRAIGHT_LEAD: f64 = 5000.0;
/// The most steps in a turn.
const STEADY_STEPS: u32 = 4;
/// The instructions of a transcendental function.
const TRANSCENDENTAL: f64 = 8.0;

/// The steps in a turn; none to unroll them all.
pub struct Unrolling {
    /// Before the first row is finished.
    pub lead: Option<u32>,
    /// After that. If these are all unrolled, so are the others.
    pub steady: Option<u32>,
}

impl Unrolling {
    pub fn of(context: &Context<'_>, group: &Group, shape: Shape) -> Self {
        let [step, lead] = Self::sizes(context, group, shape);
        let straight = if shape.layers > 1 { STRAIGHT_THROUGH_LAYERS } else { STRAIGHT };
        let is_whole = !shape.is_staggered && lead + step * f64::from(shape.rows) <= straight;
        let steps = ((CACHED / step) as u32).clamp(fewest_steps(context, group), STEADY_STEPS);
        Self {
            lead: (lead > STRAIGHT_LEAD).then_some(1),
            steady: (!is_whole).then_some(1 << steps.ilog2()),
        }
    }

    /// The instructions of a step, and those of all steps before the first row is finished.
    fn sizes(context: &Context<'_>, group: &Group, shape: Shape) -> [f64; 2] {
        let sizes =
            group.stages.iter().map(|member| (instructions(context, member, shape), member));
        let step = sizes.clone().map(|(size, _)| size).sum();
        [step, sizes.map(|(size, member)| size * f64::from(member.halo.along())).sum()]
    }

    /// Whether even the shortest turn is too long.
    pub(super) fn overflows(context: &Context<'_>, group: &Group, shape: Shape) -> bool {
        let [step, _] = Self::sizes(context, group, shape);
        step * f64::from(fewest_steps(context, group)) > LONGEST_TURN
    }
}

/// Two make the parity of each row a constant.
fn fewest_steps(context: &Context<'_>, group: &Group) -> u32 {
    let mut bodies = group.stages.iter().map(|member| context.usual_body(member.id));
    let alternates = bodies.any(|body| body.reads_coordinate(Axis::Y))
        || group.thinned.iter().any(|thinning| thinning.steps[1] > 1);
    1 + u32::from(alternates)
}

/// Roughly those of one row of a member.
fn instructions(context: &Context<'_>, member: &Member, shape: Shape) -> f64 {
    let body = context.usual_body(member.id);
    let each = body.varying().map(|op| match op {
        op if op.is_transcendental() => TRANSCENDENTAL,
        Op::Cast(_) | Op::Bitcast(_) => 0.0,
        _ => 1.0,
    });
    let columns = shape.vector + shape.extra_columns(member.halo);
    (1.0 + member.packed_operations.unwrap_or_else(|| each.sum())) * f64::from(columns)
}
