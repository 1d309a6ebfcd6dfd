//! Joins the terms of a fold from the top row down, so that one partial result stands for all above.

use crate::ir::{Binary, Body, Op, Value};

/// The same results, with each tree of an operation that takes its terms in any order as such a chain.
pub fn in_row_order(body: &Body) -> Body {
    use Binary::{Add, And, Max, Maximum, Min, Minimum, Or, Xor};
    let fold = |value: Value| match body[value].op {
        Op::Binary(op @ (Min | Max | Minimum | Maximum | And | Or | Xor), ..) => Some(op),
        Op::Binary(Add, ..) if body[value].ty.is_integer() => Some(Add),
        _ => None,
    };
    let uses = body.use_counts();
    let (mut is_link, mut lowest) = (vec![false; uses.len()], Vec::<Option<i32>>::new());
    for (value, node) in body.nodes() {
        for operand in node.op.operands().filter(|operand| uses[operand.index()] == 1) {
            is_link[operand.index()] = fold(value).is_some() && fold(operand) == fold(value);
        }
        let of_operands = node.op.operands().filter_map(|operand| lowest[operand.index()]).max();
        lowest.push(if let Op::Tap(tap) = node.op { Some(tap.dy) } else { of_operands });
    }
    let mut moved: Vec<Value> = Vec::new();
    body.rewritten(|builder, old, node| {
        let new = match fold(old).filter(|_| !is_link[old.index()]) {
            Some(op) => {
                let (mut open, mut terms) = (Vec::from_iter(body[old].op.operands()), Vec::new());
                while let Some(value) = open.pop() {
                    match is_link[value.index()] {
                        true => open.extend(body[value].op.operands()),
                        false => terms.push(value),
                    }
                }
                terms.sort_by_key(|&term| (lowest[term.index()], term));
                let terms = terms.into_iter().map(|term| moved[term.index()]);
                terms.reduce(|all, term| builder.binary(op, all, term)).expect("it has operands")
            }
            None => builder.add(node),
        };
        moved.push(new);
        new
    })
}
