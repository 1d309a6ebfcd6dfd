//! A CPU's default blocks.

use stencl_manifest::Target;

use super::group::{Group, Member, View};
use super::shape::Shape;
use crate::ir::Body;
use crate::ndrange::context::Context;
use crate::opencl::MAX_LANES;

/// The bytes of a cache line, which are also those of the widest register.
pub const CACHE_LINE: u32 = 64;
/// More rows in a turn would run out of registers for their addresses.
const MOST_ROWS_AT_ONCE: u32 = 4;
/// What those rows may add to a work-group's stack.
const MOST_ADDED_BYTES: u32 = 1 << 20;
/// A CPU overlaps the vectors of a row by itself, unless each is a chain of more operations.
const LONG_CHAIN: u32 = 16;

/// The blocks from the widest to the narrowest. `shape` takes the default vector and rows.
pub(super) fn blocks(
    context: &Context<'_>,
    group: &Group,
    shape: impl Fn(u32, u32) -> Shape,
) -> Vec<Shape> {
    let bodies = || group.stages.iter().map(|member| context.usual_body(member.id));
    let copies =
        if group.stages.iter().any(|member| waits(context, group, member)) { 2 } else { 1 };
    let vector = if bodies().any(is_long_chain) { 64 } else { copies * full_lanes(context, group) };
    let block = shape(vector.min(64), rows(context, group));
    let columns = [4096u32, 2048, 1024, 512, 256, 128];
    columns.map(|n| Shape { columns: n.next_multiple_of(block.vector), ..block }).into()
}

/// The pixels of a cache line, in the narrowest image that a stage reads or gives.
pub fn full_lanes(context: &Context<'_>, group: &Group) -> u32 {
    let graph = context.graph;
    let stages = group.stages.iter().map(|member| &graph[member.id]);
    let narrowest =
        stages.filter(|stage| !stage.is_sink() && !group.gathers_in(stage)).map(|stage| {
            let images =
                stage.inputs.iter().map(|input| input.image).chain(stage.results.iter().copied());
            images.map(|image| graph[image].ty.bytes() as u32).min().unwrap_or(1)
        });
    narrowest.min().map_or(MAX_LANES, |bytes| (CACHE_LINE / bytes).max(MAX_LANES))
}

/// The rows of a block: enough for those between two blocks to matter little. Where the size is known,
/// the blocks are of one height, and many numbers of cores can share them evenly.
fn rows(context: &Context<'_>, group: &Group) -> u32 {
    let wanted = (8 * group.lead()).next_multiple_of(64).clamp(64, 128);
    let Some(frame) = context.schedule.size else { return wanted };
    let height = group.extent.at(frame).height;
    let blocks = match height / wanted {
        few @ ..16 => (few + 1).next_power_of_two().max(2),
        many => many / 16 * 16,
    };
    height.div_ceil(blocks).next_multiple_of(MOST_ROWS_AT_ONCE).max(16)
}

/// The most rows that a turn of a block's loops may compute. Each lengthens every ring.
pub fn most_rows_at_once(context: &Context<'_>, group: &Group, shape: Shape) -> u32 {
    let bytes = |view: &View| context.graph[view.image].ty.bytes() as u32;
    let row = group.views.iter().map(bytes).sum::<u32>() * shape.columns * shape.items();
    let fits = MOST_ROWS_AT_ONCE * row <= MOST_ADDED_BYTES;
    if context.target == Target::Cpu && fits { MOST_ROWS_AT_ONCE } else { 1 }
}

/// Whether a stage has transcendental functions, each of which is a chain of its own, or gathers at places
/// that may come from memory, and so take long to reach it.
pub fn waits(context: &Context<'_>, group: &Group, member: &Member) -> bool {
    context.usual_body(member.id).nodes().any(|(_, node)| node.op.is_transcendental())
        || (group.gathers_in(&context.graph[member.id]) && !group.inputs.is_empty())
}

/// Whether many of a body's float operations each wait for the one before.
pub fn is_long_chain(body: &Body) -> bool {
    let mut lengths: Vec<u32> = Vec::new();
    for (_, node) in body.nodes() {
        let before = node.op.operands().map(|operand| lengths[operand.index()]).max();
        lengths.push(before.map_or(0, |before| before + u32::from(node.ty.is_float())));
    }
    let longest = lengths.into_iter().max().unwrap_or(0);
    longest > LONG_CHAIN && 3 * longest as usize > body.operation_count()
}
