//! Kernels of only a round's first steps. The last round takes one of them if few steps are left, since
//! the whole round would compute every step and drop the results.

use std::collections::BTreeSet;
use std::iter::successors;

use stencl_manifest::Parameter;

use super::buffers::Buffers;
use super::fused::{Fused, MAX_STAGES};
use super::launch::{Launch, span};
use super::march::{Handover, March};
use super::marching::marched;
use super::shape::Shape;
use crate::ir::{Compare, Graph, ImageId, Iteration, Op, StageId, Steps};
use crate::ndrange::context::Context;
use crate::schedule::Settings;

/// One launch that takes the place of all of an iteration's.
pub struct ShortRound<'a> {
    /// The position of that iteration.
    pub iteration: usize,
    /// The most steps that it takes.
    pub steps: u32,
    pub launch: Launch,
    /// With its results where those of a whole round go.
    pub buffers: Buffers<'a>,
}

/// Those of every iteration, the shortest first. Rows are padded to a multiple of `alignment`.
pub fn short_rounds<'a>(
    context: &Context<'_>,
    launches: &[Launch],
    buffers: &Buffers<'a>,
    alignment: u32,
) -> Vec<ShortRound<'a>> {
    let mut rounds = Vec::new();
    for (position, iteration) in context.graph.iterations().iter().enumerate() {
        let whole = &launches[span(launches, iteration)];
        rounds.extend(lengths(iteration, whole).into_iter().filter_map(|steps| {
            let prefix = Prefix::new(context, iteration, steps)?;
            let launch = prefix.launch(context, whole, alignment)?;
            // Only a slide reads the layers of a stack.
            let is_stacked = |&image: &ImageId| buffers.layer(image).is_some();
            let buffers = buffers.redirected(&prefix.state);
            let round = ShortRound { iteration: position, steps, launch, buffers };
            (!round.launch.reads(context.graph).iter().any(is_stacked)).then_some(round)
        }));
    }
    rounds
}

/// The steps that are left over, if those are known. Otherwise powers of two, which together are less
/// than twice the code of a whole round. A march through a volume is up to half slower with an idle step,
/// so its few counts all get a kernel.
fn lengths(iteration: &Iteration, whole: &[Launch]) -> Vec<u32> {
    let unroll = iteration.unroll.expect("time steps have been laid in rounds");
    let takes_all = matches!(whole, [Launch::March(march)] if march.is_volume());
    match iteration.steps {
        Steps::Fixed(steps) => Vec::from_iter(Some(steps % unroll).filter(|&left| left > 0)),
        Steps::Argument(_) => (1..unroll).filter(|it| takes_all || it.is_power_of_two()).collect(),
    }
}

/// The first steps of a round.
struct Prefix {
    stages: Vec<StageId>,
    /// Each image of the state after them, with the one that the whole round ends in.
    state: Vec<[ImageId; 2]>,
}

impl Prefix {
    /// None unless they are maps of one extent that compute all of the state.
    fn new(context: &Context<'_>, iteration: &Iteration, steps: u32) -> Option<Self> {
        let graph = context.graph;
        let earlier =
            |after| successors(Some(after), |&image| passed_on(graph, image, steps)).last();
        let state = iteration.carried.iter().map(|it| Some([earlier(it.after)?, it.after]));
        let state: Vec<_> = state.collect::<Option<_>>()?;
        let images: BTreeSet<_> = state.iter().map(|&[image, _]| image).collect();
        let producer =
            |image: ImageId| graph[image].producer.filter(|id| iteration.stages.contains(id));
        let mut stages: BTreeSet<_> =
            images.iter().map(|&it| producer(it)).collect::<Option<_>>()?;
        let mut pending = Vec::from_iter(stages.iter().copied());
        while let Some(id) = pending.pop() {
            let read = graph[id].inputs.iter().map(|input| &input.image).chain(&graph[id].tables);
            pending.extend(read.filter_map(|&it| producer(it)).filter(|&it| stages.insert(it)));
        }
        let extent = graph[*stages.first()?].extent;
        let suits = |&id: &StageId| {
            graph.is_plain_map(&graph[id])
                && graph[id].extent == extent
                && context.interior(id).is_none_or(|interior| interior.steps <= steps)
        };
        (images.len() == state.len() && stages.len() <= MAX_STAGES && stages.iter().all(suits))
            .then(|| Self { stages: stages.into_iter().collect(), state })
    }

    /// Its one kernel, if it has one, in place of those of the `whole` round.
    fn launch(&self, context: &Context<'_>, whole: &[Launch], alignment: u32) -> Option<Launch> {
        let keys = Shape::keys_of(&context.settings(&context.graph[self.stages[0]]));
        let handover = match whole {
            [Launch::March(march)] => march.handover.as_ref(),
            _ => None,
        };
        let shaped = |vector| {
            let keys = Settings { vector, ..keys.clone() };
            match handover {
                Some(handover) => self.handing_over(context, &keys, handover),
                None => self.plain(context, keys, whole),
            }
        };
        let fits = |launch: &Launch| alignment.is_multiple_of(launch.alignment());
        let mut launch = [keys.vector, Some(alignment)].into_iter().flat_map(shaped).find(fits)?;
        let group = match &mut launch {
            Launch::Images(fused) => &mut fused.group,
            Launch::March(march) => &mut march.group,
            _ => unreachable!("maps are fused or march"),
        };
        // Later steps also read what is the same in every step.
        group.outputs.retain(|output| self.state.iter().any(|[image, _]| image == output));
        Some(launch)
    }

    fn plain(&self, context: &Context<'_>, keys: Settings, whole: &[Launch]) -> Option<Launch> {
        let first = Fused::new(context, &self.stages[..1], keys.clone()).ok()?;
        match first.of(context, &self.stages) {
            Some(fused) => marched(context, vec![Launch::Images(Box::new(fused))]).ok()?.pop(),
            None if whole.iter().any(|launch| matches!(launch, Launch::March(_))) => {
                Some(Launch::March(Box::new(March::new(context, &self.stages, &keys)?.ok()?)))
            }
            None => None,
        }
    }

    /// A march that reads and writes the ports as the whole round's does.
    fn handing_over(
        &self,
        context: &Context<'_>,
        keys: &Settings,
        handover: &Handover,
    ) -> Option<Launch> {
        let mut march = March::new(context, &self.stages, keys)?.ok()?;
        let own = |&[after, port]: &[ImageId; 2]| {
            self.state.iter().find(|pair| pair[1] == after).map(|&[image, _]| [image, port])
        };
        let last: Vec<_> = handover.last.iter().map(own).collect::<Option<_>>()?;
        let producers: BTreeSet<_> = last.iter().map(|it| context.graph[it[0]].producer).collect();
        march.handover = Some(Handover { last, ..handover.clone() });
        (march.chain.is_shared && producers.len() <= 1).then(|| Launch::March(Box::new(march)))
    }
}

/// The image that `image` is a copy of while at most so many `steps` are left.
fn passed_on(graph: &Graph, image: ImageId, steps: u32) -> Option<ImageId> {
    let stage = &graph[graph[image].producer?];
    let (body, result) = (&stage.body, stage.results.iter().position(|&it| it == image)?);
    let result = body.results().get(result).filter(|_| stage.is_map())?;
    let Op::Select(is_due, _, old) = body[*result].op else { return None };
    let (Op::Compare(Compare::Gt, left, taken), Op::Tap(tap)) = (body[is_due].op, body[old].op)
    else {
        return None;
    };
    let (Op::Argument(left), input) = (body[left].op, &stage.inputs[tap.input]) else {
        return None;
    };
    let is_idle = graph[left].parameter == Parameter::StepsLeft
        && body.constant(taken)?.raw() >= steps.into();
    (is_idle && [tap.dx, tap.dy, input.layer] == [0; 3]).then_some(input.image)
}
