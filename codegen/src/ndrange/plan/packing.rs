//! Finds the images that a slide can hold two pixels to a register.

use super::group::{Group, Member};
use crate::ir::{Body, Range, ScalarType};
use crate::ndrange::context::Context;
use crate::ndrange::rewrites::{HALF, Held, Packed, Part, cheaper};

/// A longer body would make the search for kernels slow.
const MOST_NODES: usize = 4096;

/// The same stages with each such image packed, if there is one.
pub(super) fn packed(context: &Context<'_>, group: &Group) -> Option<Group> {
    let (graph, mut group) = (context.graph, group.clone());
    let stages: Vec<_> = group.stages.iter().map(|member| &graph[member.id]).collect();
    let is_narrow = |ty| matches!(ty, ScalarType::U8 | ScalarType::U16);
    if !group.inputs.iter().any(|&image| is_narrow(graph[image].ty))
        || stages.iter().any(|stage| stage.body.nodes().len() > MOST_NODES)
    {
        return None;
    }
    let sinks = stages.iter().filter(|stage| stage.is_sink());
    let taken: Vec<_> = sinks.flat_map(|stage| stage.sources()).collect();
    // Padding holds any bits, so only its type bounds what is loaded.
    for view in group.views.iter_mut().filter(|view| view.is_loaded) {
        let ty = graph[view.image].ty;
        view.held =
            Held { range: Range::of(ty), is_packed: is_narrow(ty) && !taken.contains(&view.image) };
    }
    for (position, stage) in stages.iter().enumerate().filter(|(_, stage)| !stage.is_sink()) {
        let (member, inputs) = (&group.stages[position], group.held_by(&group.stages[position]));
        let body = cheaper(context.usual_body(member.id));
        let at_edges = context.interior(member.id).map(|_| cheaper(&stage.body));
        let (usual, general) =
            (Packed::new(&body, &inputs), at_edges.as_ref().map(|body| Packed::new(body, &inputs)));
        for (result, &image) in stage.results.iter().enumerate() {
            let views = || group.views_of(image).map(|(_, view)| view);
            // Registers start as zeros.
            let constants = views().filter_map(|view| view.border.constant());
            let constants = constants.map(|constant| Range::point(constant.to_i128()));
            let [own, other] =
                [&usual, general.as_ref().unwrap_or(&usual)].map(|packed| packed.result(result));
            let range = own.range.zip(other.range).map(|(own, other)| {
                constants.chain([own, other]).fold(Range::point(0), Range::union)
            });
            let pays = own.is_packed || views().any(|view| !view.reach.is_point());
            let is_packed =
                pays && range.is_some_and(|range| HALF.contains(range)) && !taken.contains(&image);
            let views = group.views.iter_mut().filter(|view| view.image == image);
            views.for_each(|view| view.held = Held { range, is_packed });
            let buffer = |image| graph.placement(image, context.layout).buffer;
            let mut channels = (0..stage.results.len())
                .filter(|&other| buffer(stage.results[other]) == buffer(image));
            if is_narrow(graph[image].ty)
                && group.outputs.contains(&image)
                && channels.all(|other| usual.result(other).is_packed)
            {
                group.packed_outputs.push(image);
            }
        }
        let member = &group.stages[position];
        let parts = parts_of_two(context, &group, member);
        if inputs.iter().any(|input| input.is_packed)
            || parts.iter().any(|part| part.1 == Part::Word)
        {
            group.stages[position].packed_operations = Some(operations(&usual.finish(parts)));
        }
    }
    group.views.iter().any(|view| view.held.is_packed).then(|| group.widened(graph))
}

/// What a member has to yield, by the positions of its results.
pub fn parts(context: &Context<'_>, group: &Group, member: &Member) -> Vec<(usize, Part)> {
    let results = 0..context.graph[member.id].results.len();
    match member.is_packed() {
        true => parts_of_two(context, group, member),
        false => results.map(|position| (position, Part::Pixel(0))).collect(),
    }
}

/// The same if it computes two pixels at once.
fn parts_of_two(context: &Context<'_>, group: &Group, member: &Member) -> Vec<(usize, Part)> {
    let results = context.graph[member.id].results.iter().enumerate();
    let each = results.flat_map(|(position, &image)| {
        let views = group.views_of(image).map(|(_, view)| view.held.is_packed);
        let stored = group.outputs.contains(&image).then(|| group.packed_outputs.contains(&image));
        let thinned =
            group.thinned.iter().filter(|thinning| thinning.source == image).map(|_| false);
        let uses: Vec<_> = views.chain(stored).chain(thinned).collect();
        let [is_packed, is_apart] = [true, false].map(|as_word| uses.contains(&as_word));
        let pixels = [0, 1].map(|side| is_apart.then_some(Part::Pixel(side)));
        is_packed
            .then_some(Part::Word)
            .into_iter()
            .chain(pixels.into_iter().flatten())
            .map(move |part| (position, part))
    });
    each.collect()
}

/// For one pixel.
fn operations(body: &Body) -> f64 {
    body.varying().count() as f64 / 2.0
}
