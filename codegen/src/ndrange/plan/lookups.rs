//! Finds the constant tables that a GPU's work-group copies into local memory.
//!
//! Constant memory serves one address at a time, so a warp whose pixels differ waits up to 32 times.

use stencl_manifest::Target;

use super::fused::Fused;
use super::shape::LOCAL_BYTES;
use crate::ir::{Axis, Body, Op, Table};
use crate::ndrange::context::Context;
use crate::schedule::Strategy;

/// A shorter table has too few addresses to wait for.
const FEWEST_ENTRIES: usize = 8;
/// More would leave room for fewer work-groups.
const MOST_BYTES: u64 = 16 << 10;

pub fn copied<'a>(context: &Context<'a>, Fused { group, shape, .. }: &Fused) -> Vec<&'a Table> {
    if context.target != Target::Gpu
        || !matches!(shape.strategy, Strategy::Slide | Strategy::Direct)
    {
        return Vec::new();
    }
    let [reserved, _] = shape.reserved_bytes(context, group);
    let mut room = u64::from(LOCAL_BYTES).saturating_sub(reserved).min(MOST_BYTES);
    // The copy itself waits once for every eight bytes.
    let entries = FEWEST_ENTRIES..=shape.tile().into_iter().product::<u32>() as usize * 2;
    let mut tables = Vec::new();
    for table in group.stages.iter().flat_map(|member| scattered(&context.graph[member.id].body)) {
        let bytes = (table.entries.len() * table.ty().bytes()).next_multiple_of(8) as u64;
        if entries.contains(&table.entries.len()) && bytes <= room && !tables.contains(&table) {
            room -= bytes;
            tables.push(table);
        }
    }
    tables
}

/// Those whose index differs along a row.
fn scattered(body: &Body) -> Vec<&Table> {
    let (mut varies, mut tables) = (Vec::new(), Vec::new());
    for (_, node) in body.nodes() {
        let own = matches!(node.op, Op::Tap(_) | Op::Coordinate(Axis::X))
            || node.op.operands().any(|operand| varies[operand.index()]);
        varies.push(own);
        if let (Op::Lookup(table, _), true) = (node.op, own) {
            tables.push(&body[table]);
        }
    }
    tables
}
