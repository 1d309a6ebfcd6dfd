//! Names a body's variables after the user's, or else after what each is and what it is for.

use rustc_hash::FxHashMap;

use crate::ir::{Binary, Body, Compare, Label, Op, ScalarType, Tap, Unary, Value};
use crate::opencl::Names;

/// What a value is computed for.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Purpose {
    /// The user's variable, if it goes into only one.
    variable: Option<&'static str>,
    /// Whether it is only ever added to something.
    is_term: bool,
}

/// Short names for a draft. The widths of expressions decide where statements end, and a device's
/// compiler may branch or contract within one, so the final names must have no say in that.
pub(super) struct StandIns<'a> {
    names: &'a Names<'a>,
    counts: FxHashMap<&'static str, usize>,
}

impl<'a> StandIns<'a> {
    pub(super) fn new(names: &'a Names<'a>) -> Self {
        Self { names, counts: FxHashMap::default() }
    }

    pub(super) fn next(&mut self, label: Option<Label>) -> String {
        let stem = label.map_or("var", |label| label.name);
        let is_taken = || usize::from(self.names.scope().fresh(stem).len() > stem.len());
        let count = self.counts.entry(stem).or_insert_with(is_taken);
        *count += 1;
        if *count == 1 { stem.to_owned() } else { format!("{stem}_{count}") }
    }
}

/// A name for each of the `declared` values, which hides none of `names`. Those that would have the
/// same, as in an unrolled loop, are numbered from 1.
pub(super) fn variables(
    body: &Body,
    declared: &[Value],
    arguments: &[String],
    names: &Names<'_>,
) -> Vec<String> {
    let purposes = purposes(body);
    let hints = declared.iter().map(|&value| hint(body, value, arguments, purposes[value.index()]));
    let (hints, mut counts) = (hints.collect::<Vec<_>>(), FxHashMap::<&str, usize>::default());
    hints.iter().for_each(|hint| *counts.entry(hint).or_default() += 1);
    let mut scope = names.scope();
    let name = |hint: &String| match counts[hint.as_str()] {
        1 => scope.fresh(hint),
        _ => scope.next_of(hint),
    };
    hints.iter().map(name).collect()
}

fn purposes(body: &Body) -> Vec<Option<Purpose>> {
    let mut purposes = vec![None; body.nodes().len()];
    for value in (0..purposes.len()).rev().map(Value::new) {
        let inherited = purposes[value.index()].and_then(|purpose: Purpose| purpose.variable);
        let variable = body.label(value).map(|label| label.name).or(inherited);
        let is_term = matches!(body[value].op, Op::Binary(Binary::Add | Binary::Sub, ..));
        for operand in body[value].op.operands() {
            let known = purposes[operand.index()].get_or_insert(Purpose { variable, is_term });
            known.variable = variable.filter(|_| known.variable == variable);
            known.is_term &= is_term;
        }
    }
    purposes
}

fn hint(body: &Body, value: Value, arguments: &[String], purpose: Option<Purpose>) -> String {
    if let Some(label) = body.label(value) {
        return label.name.to_owned();
    }
    if let Op::Argument(argument) = body[value].op {
        return arguments[argument.index()].clone();
    }
    let is_term = purpose.is_some_and(|purpose| purpose.is_term);
    let role = match body[value].op {
        Op::Cast(source) | Op::Bitcast(source) => {
            return match body[source].op {
                Op::Tap(tap) if (tap.dx, tap.dy) != (0, 0) => pixel(tap),
                Op::Tap(_) if body.taps().any(|tap| (tap.dx, tap.dy) != (0, 0)) => {
                    "pixel_centre".into()
                }
                _ => format!("{}_{}", hint(body, source, arguments, purpose), body[value].ty),
            };
        }
        Op::Binary(Binary::Add | Binary::Sub, ..) if is_term => "partial".to_owned(),
        Op::Select(test, _, limit)
            if body.constant(limit).is_some()
                && body[test].op.operands().any(|operand| operand == limit) =>
        {
            "limited".to_owned()
        }
        op => noun(op, body[value].ty),
    };
    match purpose.and_then(|purpose| purpose.variable) {
        Some(variable) if variable == role => format!("{variable}_partial"),
        Some(variable) => format!("{variable}_{role}"),
        None => role,
    }
}

/// As in `pixel_up1_right2`.
fn pixel(Tap { dx, dy, .. }: Tap) -> String {
    let way = |distance: i32, [back, on]: [&str; 2]| match distance {
        0 => String::new(),
        _ => format!("_{}{}", if distance < 0 { back } else { on }, distance.abs()),
    };
    format!("pixel{}{}", way(dy, ["up", "down"]), way(dx, ["left", "right"]))
}

/// What the result of an operation is called.
fn noun(op: Op, ty: ScalarType) -> String {
    use Binary::*;
    let word = match op {
        Op::Binary(..) | Op::Unary(..) if ty == ScalarType::Bool => "condition",
        Op::Binary(Add, ..) | Op::MulAdd(..) => "sum",
        Op::Binary(Sub, ..) => "difference",
        Op::Binary(Mul, ..) => "product",
        Op::Binary(Div, ..) => "quotient",
        Op::Binary(Rem, ..) => "residue",
        Op::Binary(And, ..) => "masked",
        Op::Binary(Or | Xor, ..) | Op::Unary(Unary::Not, _) => "bits",
        Op::Binary(Shl | Shr, ..) => "shifted",
        Op::Binary(Min | Minimum | MinHalves, ..) => "least",
        Op::Binary(Max | Maximum | MaxHalves, ..) => "greatest",
        Op::Binary(InnerHalves, ..) => "middle_pair",
        Op::Binary(Powf, ..) | Op::Unary(Unary::FlushedExp2, _) => "power",
        Op::Unary(Unary::RoughLog2, _) => "logarithm",
        Op::Unary(Unary::Neg, _) => "negated",
        Op::Unary(Unary::Abs, _) => "magnitude",
        Op::Binary(function, ..) => return format!("{function:?}_result"),
        Op::Unary(function, _) => return format!("{function:?}_result"),
        Op::Compare(Compare::Eq, ..) => "is_equal",
        Op::Compare(Compare::Ne, ..) => "differs",
        Op::Compare(Compare::Lt | Compare::Le, ..) => "is_lower",
        Op::Compare(Compare::Gt | Compare::Ge, ..) => "is_higher",
        Op::Select(..) => "choice",
        Op::Lookup(..) | Op::Entry(..) => "entry",
        Op::Coordinate(axis) => return format!("{axis:?}"),
        Op::Tap(_) | Op::Argument(_) | Op::Const(_) | Op::Cast(_) | Op::Bitcast(_) => "input",
    };
    word.to_owned()
}
