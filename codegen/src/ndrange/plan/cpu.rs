//! A CPU's default blocks, and what they cost.

use super::group::Group;
use super::shape::Shape;
use crate::ir::Body;
use crate::ndrange::context::Context;

/// A CPU overlaps the vectors of a row by itself, unless each is a chain of more operations.
const LONG_CHAIN: u32 = 16;

/// The blocks from the widest to the narrowest. `shape` takes the default vector and rows.
pub(super) fn blocks(
    context: &Context<'_>,
    group: &Group,
    shape: impl Fn(u32, u32) -> Shape,
) -> Vec<Shape> {
    // Places that come from memory take long to reach their gather.
    let short = if group.gathered.is_empty() || group.inputs.is_empty() { 16 } else { 32 };
    let mut bodies = group.stages.iter().map(|member| context.usual_body(member.id));
    let block = shape(if bodies.any(is_long_chain) { 64 } else { short }, 64);
    let columns = [4096u32, 2048, 1024, 512, 256, 128];
    columns.map(|n| Shape { columns: n.next_multiple_of(block.vector), ..block }).into()
}

/// Whether many of a body's float operations each wait for the one before.
fn is_long_chain(body: &Body) -> bool {
    let mut lengths: Vec<u32> = Vec::new();
    for (_, node) in body.nodes() {
        let before = node.op.operands().map(|operand| lengths[operand.index()]).max();
        lengths.push(before.map_or(0, |before| before + u32::from(node.ty.is_float())));
    }
    let longest = lengths.into_iter().max().unwrap_or(0);
    longest > LONG_CHAIN && 3 * longest as usize > body.operation_count()
}
