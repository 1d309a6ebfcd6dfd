//! A scan of flags as logic on words, with a pixel in each bit.

use super::chain::dependents;
use crate::ir::{
    Binary, Body, BodyBuilder, Node, Op, ScalarType, Stage, Tap, Unary, Value, position_or_push,
};

/// The search for the idle flags tries all their values.
const MOST_FLAGS: usize = 8;

/// A scan's body in two parts.
#[derive(Debug)]
pub struct Bitwise {
    /// The flags that do not depend on the scan's own results.
    pub flags: Body,
    /// The results as words. It has the scan's taps on those, and the flags as inputs behind the stage's.
    pub logic: Body,
    /// The flags of a pixel beyond the frame, which make each result what it is outside.
    pub idle: Vec<bool>,
}

impl Bitwise {
    /// None unless the results are flags, and only logic leads from the earlier ones to them.
    pub fn of(stage: &Stage) -> Option<Self> {
        let (body, first_flag) = (&stage.body, stage.inputs.len());
        let own: Vec<_> =
            body.taps().filter(|tap| stage.feeds_back(&stage.inputs[tap.input])).collect();
        let depends = dependents(body, &own);
        let (mut flags, mut logic) = (Vec::new(), BodyBuilder::default());
        let mut words: Vec<Option<Value>> = vec![None; depends.len()];
        let mut word = |logic: &mut BodyBuilder, words: &[Option<Value>], value: Value| {
            let is_flag = body[value].ty == ScalarType::Bool;
            is_flag.then(|| match (words[value.index()], body.constant(value)) {
                (Some(word), _) => word,
                (None, Some(flag)) => filled(logic, flag.raw() != 0),
                (None, None) => {
                    let at = position_or_push(&mut flags, value);
                    logic.input(first_flag + at, ScalarType::U32)
                }
            })
        };
        for (value, node) in body.nodes().filter(|(value, _)| depends[value.index()]) {
            let operands = node.op.operands().map(|operand| word(&mut logic, &words, operand));
            let operands: Vec<_> = operands.collect::<Option<_>>()?;
            words[value.index()] = Some(match (node.op, &operands[..]) {
                _ if node.ty != ScalarType::Bool => return None,
                (Op::Tap(_), _) => logic.add(Node { ty: ScalarType::U32, ..node }),
                (Op::Unary(Unary::Not, _), &[a]) => logic.unary(Unary::Not, a),
                (Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), ..), &[a, b]) => {
                    logic.binary(op, a, b)
                }
                (Op::Select(..), &[mask, a, b]) => blend(&mut logic, mask, a, b),
                _ => return None,
            });
        }
        let results = body.results().iter().map(|&result| word(&mut logic, &words, result));
        let results = results.collect::<Option<_>>()?;
        let whole =
            Self { flags: body.yielding(&flags), logic: logic.finish(results), idle: Vec::new() };
        (flags.len() <= MOST_FLAGS).then(|| whole.with_idle_flags(stage))
    }

    /// If no values of the flags give the border, one more flag says whether a pixel is inside.
    fn with_idle_flags(self, stage: &Stage) -> Self {
        let (count, first_flag) = (self.flags.results().len(), stage.inputs.len());
        let outside = |result: usize| {
            let input = stage.inputs.iter().find(|input| input.image == stage.results[result])?;
            input.border.constant().map(|flag| flag.raw() != 0)
        };
        let gives_border = |idle: &Vec<bool>| {
            let known = self.logic.rewritten(|builder, _, node| match node.op {
                Op::Tap(Tap { input, .. }) if input >= first_flag => {
                    filled(builder, idle[input - first_flag])
                }
                _ => builder.add(node),
            });
            known.results().iter().enumerate().all(|(at, &result)| {
                let flag = known.constant(result).map(|word| word.raw() != 0);
                outside(at).is_none_or(|outside| flag == Some(outside))
            })
        };
        let mut choices =
            (0..1u32 << count).map(|bits| (0..count).map(|at| bits >> at & 1 != 0).collect());
        if let Some(idle) = choices.find(gives_border).filter(|_| count > 0) {
            return Self { idle, ..self };
        }
        let (mut flags, mut values) = BodyBuilder::resuming(&self.flags);
        values.push(flags.constant(true));
        let (mut logic, results) = BodyBuilder::resuming(&self.logic);
        let is_inside = logic.input(first_flag + count, ScalarType::U32);
        let results = results.into_iter().enumerate().map(|(at, result)| {
            let outside = filled(&mut logic, outside(at) == Some(true));
            blend(&mut logic, is_inside, result, outside)
        });
        let results = results.collect();
        Self {
            flags: flags.finish(values),
            logic: logic.finish(results),
            idle: vec![false; count + 1],
        }
    }
}

/// A word with `flag` in every bit.
fn filled(builder: &mut BodyBuilder, flag: bool) -> Value {
    builder.constant(if flag { u32::MAX } else { 0 })
}

/// The bits of `set` where `mask` has one, and else those of `clear`.
fn blend(builder: &mut BodyBuilder, mask: Value, set: Value, clear: Value) -> Value {
    let others = builder.unary(Unary::Not, mask);
    let [a, b] =
        [(mask, set), (others, clear)].map(|(mask, word)| builder.binary(Binary::And, mask, word));
    builder.binary(Binary::Or, a, b)
}
