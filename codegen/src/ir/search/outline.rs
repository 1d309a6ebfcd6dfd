//! Compares parts of a body that may differ in their constants and in the offsets of their taps.

use rustc_hash::FxHashMap;

use crate::ir::{Body, Node, Op, Scalar, Tap, Value};

/// A part that is larger is not worth laying out for many pixels.
const MAX_NODES: usize = 192;

/// The operations behind some values.
#[derive(Clone, Debug, Default)]
pub(super) struct Outline {
    /// Operands are positions in this list. Constants and offsets are zero, and no two uses share a leaf.
    pub(super) nodes: Vec<Node>,
    pub(super) results: Vec<Value>,
    /// What each node is in the body.
    pub(super) values: Vec<Value>,
}

impl Outline {
    /// The part that ends in `results`. A value for which `cut` gives an input is a tap on that.
    pub(super) fn new(
        body: &Body,
        results: &[Value],
        cut: &dyn Fn(Value) -> Option<usize>,
    ) -> Option<Self> {
        let (mut outline, mut known) = (Self::default(), FxHashMap::default());
        // Each value comes up twice: first to call for its operands, and then to take them.
        let mut open: Vec<_> = results.iter().rev().map(|&result| (result, false)).collect();
        while let Some((value, is_ready)) = open.pop() {
            let Node { op, ty } = body[value];
            let op = match (cut(value), op) {
                (Some(input), _) | (None, Op::Tap(Tap { input, .. })) => {
                    Op::Tap(Tap { input, dx: 0, dy: 0 })
                }
                (None, Op::Const(_)) => Op::Const(Scalar::from_raw(ty, 0)),
                _ if let Some(&position) = known.get(&value) => {
                    outline.results.push(position);
                    continue;
                }
                _ if !is_ready => {
                    let operands: Vec<_> = op.operands().map(|operand| (operand, false)).collect();
                    open.push((value, true));
                    open.extend(operands.into_iter().rev());
                    continue;
                }
                _ => {
                    let start = outline.results.len() - op.operands().count();
                    let mut operands = outline.results.drain(start..);
                    known.insert(value, Value::new(outline.nodes.len()));
                    op.map_operands(|_| operands.next().expect("each has been added"))
                }
            };
            outline.results.push(Value::new(outline.nodes.len()));
            outline.nodes.push(Node { op, ty });
            outline.values.push(value);
            if outline.nodes.len() > MAX_NODES {
                return None;
            }
        }
        Some(outline)
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.nodes == other.nodes && self.results == other.results
    }
}
