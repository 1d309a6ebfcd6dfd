//! The last kernel of a scatter on a CPU: a core adds a share of a tile's items to a copy of that tile in
//! its cache, 16 columns of a footprint at a time.

use serde::Serialize;
use stencl_manifest::Shape;

use super::draft::{Draft, Plane, numbered, term_inputs};
use super::writer::{Template, Writer};
use crate::ir::{Extent, Node, Op, Scatter, Tap};
use crate::ndrange::source::Helper;
use crate::opencl::{MAX_LANES, storage_type, values};

pub(super) const FOOTPRINTS: Template = Template {
    role: "footprints",
    words: "above add_atomically at beside column covered dx dy entry first from i item job last left \
            pitch row share start strip_size top weights",
};
/// The sums of a tile that stay in a core's own caches.
pub(super) const MOST_SUMS: usize = 64 << 10;

/// Adds the kernel whose parameters are in `draft`, as so many `groups` over `frame`.
pub(super) fn write(
    (scatter, form): (&Scatter, &impl Serialize),
    (mut draft, sums): (Draft<'_>, Vec<Plane>),
    (groups, frame): (u32, Extent),
    writer: &mut Writer<'_, '_>,
) {
    let (graph, channels) = (writer.site.graph, scatter.table().len());
    let weight = scatter.table().first().map(|&first| storage_type(graph[first].ty, MAX_LANES));
    // Three channels take the room of four.
    let stride = channels.next_power_of_two();
    let channel = |channel: usize| {
        let elements = (0..MAX_LANES as usize).map(|lane| lane * stride + channel);
        let lanes: Vec<_> =
            elements.map(|n| format!("weights[{}].s{:x}", n / 16, n % 16)).collect();
        match weight.as_ref().filter(|_| channels > 1) {
            Some(ty) => format!("(({ty})({}))", lanes.join(", ")),
            None => "weights[0]".to_owned(),
        }
    };
    let totals = numbered("total", sums.len(), |at| at.to_string());
    let mut inputs = term_inputs(scatter, (0..channels).map(channel).collect(), &totals);
    // All after the weights and the offsets across are alike in every lane.
    for (_, Node { op, ty }) in scatter.term.nodes() {
        if let Op::Tap(Tap { input, .. }) = op
            && input > channels
        {
            inputs[input] = format!("(({})({}))", storage_type(ty, MAX_LANES), inputs[input]);
        }
    }
    let body = scatter.term.accumulating(inputs.len() - totals.len(), true);
    let (add, converts) = draft.vector_block(&body, &inputs, &totals);
    writer.file.helpers.need_if(converts, Helper::Convert);
    [Helper::Load, Helper::Store].into_iter().for_each(|helper| writer.file.helpers.need(helper));
    let shape = Shape::Groups { count: groups, items: 1 };
    writer.add(FOOTPRINTS, draft, form, values!(sums, add, weight), (shape, frame));
}
