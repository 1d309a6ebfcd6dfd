//! Which stages of a block share a loop over a row, and how many rows and lanes one turn of it takes.

use stencl_manifest::Target;

use crate::ir::{Body, ImageId, Input, StageId};
use crate::ndrange::emit::kernel::FusedKernel;
use crate::ndrange::plan::{Member, Thinning, cpu};
use crate::ndrange::rewrites::{
    Interior, column_cost, for_a_vector_unit, jammed, narrowed, side_by_side, turn_cost,
    with_fixed_phases, with_flags_in_bytes,
};
use crate::opencl::MAX_LANES;
use crate::schedule::Math;

/// The operations and taps that the rows of a turn may have together, for the sake of the compiler's time.
const MOST_NODES: usize = 3000;
/// Twice the rows have to leave at most this share of the cost.
const MOST_OF_THE_COST: f64 = 0.96;
/// The chains of float operations that keep a core busy.
const CHAINS: u32 = 8;
/// More lanes have to leave at most this share of the cost, since they take more registers.
const MOST_WITH_MORE_LANES: f64 = 0.85;
/// What it costs to hand a column from one loop to the next, in instructions.
const HANDOVER: f64 = 4.0 / MAX_LANES as f64;
/// A body that is simpler inside the frame gets a loop if it saves more operations.
const LEAST_SAVING: usize = 2;

/// Stages that run in one loop. Each reads only the bare pixels of those before it, from registers.
pub(super) struct Nest<'a> {
    pub(super) members: &'a [Member],
    /// The rows in a turn.
    pub(super) rows: u32,
    /// The lanes of its vectors where the compiler has any number of them.
    pub(super) lanes: u32,
    /// The vectors side by side in a turn.
    pub(super) copies: u32,
    costs: Costs,
}

/// For each number of lanes that some stages can have, from the fewest, their instructions for a column.
struct Costs(Vec<(u32, f64)>);

impl<'a> Nest<'a> {
    /// Those of a kernel, with up to `most_rows` in a turn.
    pub(super) fn all(kernel: &FusedKernel<'a>, most_rows: u32) -> Vec<Self> {
        let (members, mut nests) = (&kernel.fused.group.stages, Vec::<Self>::new());
        for (at, member) in members.iter().enumerate() {
            let costs = Costs::of(kernel, member);
            match nests.last_mut().filter(|last| last.takes(kernel, member, &costs)) {
                Some(last) => {
                    last.members = &members[at - last.members.len()..=at];
                    last.costs = last.costs.and(&costs);
                }
                None => nests.push(Self {
                    members: &members[at..=at],
                    rows: 1,
                    lanes: 1,
                    copies: 1,
                    costs,
                }),
            }
        }
        for nest in &mut nests {
            nest.lanes = nest.costs.best().0;
            nest.rows = nest.best_rows(kernel, most_rows);
            nest.copies = nest.best_copies(kernel);
        }
        nests
    }

    /// The runs of nests whose turns have equally many rows. Each of those goes through a block's step by
    /// itself, so that it reads a row while that is still in the first cache.
    pub(super) fn bands(nests: &[Self]) -> impl Iterator<Item = &[Self]> {
        nests.chunk_by(|a, b| a.rows == b.rows)
    }

    /// Whether one of its stages computes `image`.
    pub(super) fn computes(&self, kernel: &FusedKernel<'_>, image: ImageId) -> bool {
        self.members.iter().any(|member| kernel.context.graph[image].producer == Some(member.id))
    }

    /// The downsamplings of its images.
    pub(super) fn thinnings<'k>(
        &self,
        kernel: &FusedKernel<'k>,
    ) -> impl Iterator<Item = &'k Thinning> {
        kernel.fused.group.thinned.iter().filter(move |it| self.computes(kernel, it.source))
    }

    /// It computes the rows at multiples of this, since nothing but downsamplings reads the others.
    pub(super) fn period(&self, kernel: &FusedKernel<'_>) -> u32 {
        let (graph, group) = (kernel.context.graph, &kernel.fused.group);
        let is_inner = |id: &StageId| self.members.iter().any(|member| member.id == *id);
        let is_thinning = |id: &StageId| group.thinned.iter().any(|thinning| thinning.id == *id);
        let mut images = self.members.iter().flat_map(|member| &graph[member.id].results);
        let only_thinned = images.all(|image| {
            !group.outputs.contains(image)
                && graph[*image].consumers.iter().all(|id| is_inner(id) || is_thinning(id))
        });
        let steps = || self.thinnings(kernel).map(|thinning| thinning.steps[1]);
        let least = steps().min().filter(|&least| steps().all(|step| step % least == 0));
        least.filter(|_| only_thinned).unwrap_or(1)
    }

    /// The simpler body of its stage, if that has a loop of its own.
    pub(super) fn interior<'k>(&self, kernel: &FusedKernel<'k>) -> Option<&'k Interior> {
        interior(kernel, &self.members[0])
    }

    /// A member's `body` for one turn on vectors of `lanes`. Its results come by vector, and in that by row.
    pub(super) fn turn(
        &self,
        kernel: &FusedKernel<'_>,
        (member, body): (&Member, &Body),
        lanes: u32,
    ) -> Body {
        side_by_side(&adapted(kernel, member, body, self.rows), self.copies, lanes)
    }

    fn takes(&self, kernel: &FusedKernel<'_>, next: &Member, costs: &Costs) -> bool {
        let graph = kernel.context.graph;
        let is_plain = |member: &Member| {
            let stage = &graph[member.id];
            !stage.is_sink()
                && !kernel.fused.group.gathers_in(stage)
                && interior(kernel, member).is_none()
        };
        let (own, others): (Vec<&Input>, Vec<_>) =
            graph[next.id].inputs.iter().partition(|input| self.computes(kernel, input.image));
        let apart = self.costs.best().1 + costs.best().1 + HANDOVER;
        let lanes_suit = self.costs.and(costs).best().1 <= apart;
        is_plain(&self.members[0])
            && is_plain(next)
            && next.halo == self.members[0].halo
            && own.iter().all(|input| input.is_pixel())
            && (!own.is_empty() || others.iter().all(|input| input.reach.is_point()))
            && lanes_suit
    }

    fn best_rows(&self, kernel: &FusedKernel<'_>, most: u32) -> u32 {
        let FusedKernel { context, fused, .. } = kernel;
        // What leaves the kernel from a halo is stored or not by single vectors.
        let is_single = |member: &Member| {
            let stage = &context.graph[member.id];
            let stores =
                !kernel.stores(member).is_empty() || self.thinnings(kernel).next().is_some();
            stage.is_sink() || fused.group.gathers_in(stage) || (stores && !member.halo.is_point())
        };
        let stages = || self.members.iter().map(|member| &context.graph[member.id]);
        let looks_down = stages().flat_map(|stage| &stage.inputs).any(|it| it.reach.along() > 0);
        if !looks_down || self.period(kernel) > 1 || self.members.iter().any(is_single) {
            return 1;
        }
        let nodes: usize =
            stages().map(|stage| stage.body.operation_count() + stage.body.taps().count()).sum();
        let cost = |rows: u32| {
            let each = self.members.iter().map(|member| {
                turn_cost(&adapted(kernel, member, usual_body(kernel, member), rows), self.lanes)
            });
            each.sum::<f64>() / f64::from(rows)
        };
        let (mut rows, mut least) = (1, cost(1));
        while 2 * rows <= most
            && 2 * rows as usize * nodes <= MOST_NODES
            && let doubled = cost(2 * rows)
            && doubled <= MOST_OF_THE_COST * least
        {
            (rows, least) = (2 * rows, doubled);
        }
        rows
    }

    fn best_copies(&self, kernel: &FusedKernel<'_>) -> u32 {
        let FusedKernel { context, fused, .. } = kernel;
        let vector = fused.shape.vector;
        let has_chain = |member: &Member| cpu::is_long_chain(context.usual_body(member.id));
        let mut copies = match context.target {
            _ if context.graph[self.members[0].id].is_sink() => 1,
            Target::Cpu if !self.members.iter().any(has_chain) => {
                let asked = vector / cpu::full_lanes(context, &fused.group).min(granule(kernel));
                let waits = |member: &Member| cpu::waits(context, &fused.group, member);
                let has_room = self.lanes <= MAX_LANES && (vector / self.lanes).is_multiple_of(2);
                if asked == 1 && has_room && self.members.iter().any(waits) { 2 } else { asked }
            }
            _ => vector / self.lanes,
        };
        while self.rows > 1 && copies * self.rows > CHAINS && copies % 2 == 0 {
            copies /= 2;
        }
        copies
    }
}

/// The power of two at whose multiples all vectors of a kernel start.
pub(super) fn granule(kernel: &FusedKernel<'_>) -> u32 {
    1 << kernel.fused.shape.vector.trailing_zeros()
}

impl Costs {
    fn of(kernel: &FusedKernel<'_>, member: &Member) -> Self {
        let FusedKernel { context, fused, .. } = kernel;
        let (stage, lanes) = (&context.graph[member.id], fused.shape.lanes());
        let is_fixed = stage.is_sink() || fused.group.gathers_in(stage);
        if context.target != Target::Cpu || lanes < MAX_LANES || is_fixed {
            return Self(vec![(lanes, 0.0)]);
        }
        let usual = adapted(kernel, member, usual_body(kernel, member), 1);
        let at_edges = interior(kernel, member).map(|_| adapted(kernel, member, &stage.body, 1));
        let fitting = cpu::full_lanes(context, &fused.group).min(granule(kernel));
        // Numbers of 64 bits have no longer vectors than OpenCL's.
        let mut nodes = at_edges.iter().chain([&usual]).flat_map(Body::nodes);
        let most = if nodes.any(|(_, node)| node.ty.bits() > 32) { lanes } else { fitting };
        let all = [lanes, 2 * lanes, 4 * lanes].into_iter().filter(|&lanes| lanes <= most);
        Self(all.map(|lanes| (lanes, column_cost(&usual, lanes))).collect())
    }

    fn and(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&(lanes, a), &(_, b))| (lanes, a + b)).collect())
    }

    fn best(&self) -> (u32, f64) {
        let better = |best: (u32, f64), next: (u32, f64)| {
            if next.1 <= MOST_WITH_MORE_LANES * best.1 { next } else { best }
        };
        self.0.iter().copied().reduce(better).expect("there are the fewest")
    }
}

fn interior<'k>(kernel: &FusedKernel<'k>, member: &Member) -> Option<&'k Interior> {
    let whole = kernel.context.graph[member.id].body.operation_count();
    let pays = |interior: &&Interior| {
        interior.margin.across() > 0 || interior.body.operation_count() + LEAST_SAVING < whole
    };
    kernel.context.interior(member.id).filter(pays)
}

fn usual_body<'k>(kernel: &FusedKernel<'k>, member: &Member) -> &'k Body {
    interior(kernel, member).map_or(&kernel.context.graph[member.id].body, |inner| &inner.body)
}

/// A member's `body` for one vector in each of so many rows.
fn adapted(kernel: &FusedKernel<'_>, member: &Member, body: &Body, rows: u32) -> Body {
    let FusedKernel { context, fused, .. } = kernel;
    let (stage, shape) = (&context.graph[member.id], fused.shape);
    // A GPU's registers hold one lane each.
    let (math, is_unit) =
        (context.schedule.math(stage), context.target == Target::Cpu && shape.lanes() > 1);
    let own = is_unit.then(|| for_a_vector_unit(&with_flags_in_bytes(body), math));
    let body = jammed(own.as_ref().unwrap_or(body), rows, math == Math::Fast);
    let first_row = shape.rows.is_multiple_of(rows).then_some((member.halo.down, rows));
    let body = with_fixed_phases(context.graph, stage, &body, (shape.lanes(), first_row));
    // A gather gives whole words.
    match is_unit && !fused.group.gathers_in(stage) {
        true => narrowed(&body, |tap| context.range(stage, tap.input)),
        false => body,
    }
}
