//! Prints a body as statements of OpenCL C, on scalars or on explicit vectors, or of C++.

mod exact;
mod naming;
mod operations;
mod routines;
mod terms;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use serde::Serialize;

use self::naming::StandIns;
pub use self::routines::ROUTINES;
pub use self::terms::VectorUnit;
use self::terms::{Form, Gather, Printer, Term};
use super::expression::Expression;
use super::legalize::{legalize, with_independent_lanes, without_short_negations};
use super::{Language, MAX_LANES, Names};
use crate::ir::{Axis, Binary, Body, Op, Range, Ranges, ScalarType, Tap, Unary, Value};

/// An expression longer than this gets a variable, so that lines stay short.
const INLINE_WIDTH: usize = 44;

/// How the surrounding kernel spells what a body reads.
pub struct Leaves<'a> {
    /// A name, subscript or call of the pixel's [`storage_type`](super::storage_type), with the body's lanes.
    pub tap: &'a dyn Fn(Tap) -> String,
    /// The scalar variable of each of the graph's arguments.
    pub arguments: &'a [String],
    /// The name of each of the body's constant tables.
    pub tables: &'a [String],
    /// The array or pointer that holds each of the stage's run-time tables.
    pub entries: &'a [String],
    /// The column, row and layer of the first lane, as expressions of type `int`.
    pub coordinates: [&'a str; 3],
}

/// A body in OpenCL C.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Code {
    /// Declarations, one a line.
    pub statements: Vec<String>,
    /// For each result, an expression to assign to a variable of its [`storage_type`](super::storage_type).
    pub results: Vec<String>,
    /// Whether it needs the macro `CONVERT`.
    pub converts: bool,
    /// The routines that it calls.
    #[serde(skip)]
    pub routines: BTreeSet<&'static str>,
}

/// Prints `body` for `lanes` pixels at a time (1, 2, 4, 8 or 16), with Rust's result for any pixels.
/// Its variables hide none of `names`. Vector code needs a macro `CONVERT(type, vector)`.
/// For 32 or 64 lanes, the file also has to define the types, their `as_` casts, `MIN`, `MAX` and its routines.
pub fn print_body(body: &Body, lanes: u32, leaves: &Leaves<'_>, names: &Names<'_>) -> Code {
    print_within(Style::open_cl(lanes, INLINE_WIDTH), body, leaves, names)
}

/// The same, where `gather` may name a function that reads a run-time table at a vector of indices.
/// On a CPU's vector `unit` it calls [`ROUTINES`] too.
pub fn print_gathering_body(
    body: &Body,
    (lanes, gather, unit): (u32, &Gather<'_>, Option<VectorUnit<'_>>),
    leaves: &Leaves<'_>,
    names: &Names<'_>,
) -> Code {
    print_within(Style { gather, unit, ..Style::open_cl(lanes, INLINE_WIDTH) }, body, leaves, names)
}

/// The same for one pixel of an FPGA, in any language. `exact` gives the range of each tap that has an exact type.
pub fn print_scalar_body(
    body: &Body,
    (language, exact): (Language, &dyn Fn(Tap) -> Option<Range>),
    leaves: &Leaves<'_>,
    names: &Names<'_>,
) -> Code {
    print_within(
        Style { language, exact, is_hardware: true, ..Style::open_cl(1, INLINE_WIDTH) },
        body,
        leaves,
        names,
    )
}

/// How a body is printed.
pub(super) struct Style<'a> {
    language: Language,
    exact: &'a dyn Fn(Tap) -> Option<Range>,
    gather: &'a Gather<'a>,
    unit: Option<VectorUnit<'a>>,
    /// Whether it is for an FPGA, which no GPU's compiler will see.
    is_hardware: bool,
    lanes: u32,
    /// An expression that is longer gets a variable.
    width: usize,
}

impl Style<'_> {
    pub(super) fn open_cl(lanes: u32, width: usize) -> Self {
        Self {
            language: Language::OpenCl,
            exact: &|_| None,
            gather: &|_| None,
            unit: None,
            is_hardware: false,
            lanes,
            width,
        }
    }
}

pub(super) fn print_within(
    Style { language, exact, gather, unit, is_hardware, lanes, width }: Style<'_>,
    body: &Body,
    leaves: &Leaves<'_>,
    names: &Names<'_>,
) -> Code {
    let tables = body.tables().iter().zip(leaves.tables);
    let mut body = legalize(body, exact);
    if !is_hardware {
        body = without_short_negations(&body);
    }
    if lanes > 1 && unit.is_none() {
        body = with_independent_lanes(body);
    }
    let body = &body;
    let name_of = |table| tables.clone().find(|(known, _)| *known == table).map(|(_, name)| name);
    let printer = || Printer {
        body,
        lanes,
        language,
        exact,
        gather,
        unit,
        routines: RefCell::default(),
        ranges: Ranges::given(body, exact),
        tables: body.tables().iter().filter_map(name_of).collect(),
        terms: Vec::new(),
        statements: Vec::new(),
        converts: Cell::new(false),
    };
    let mut uses = body.use_counts();
    if lanes > 1 {
        // On vectors these name their operand more than once.
        let ops = body.nodes().map(|(_, node)| node.op);
        let repeating = ops
            .filter(|op| matches!(op, Op::Lookup(..) | Op::Entry(..) | Op::Unary(Unary::Abs, _)))
            .filter(|op| !matches!(op, Op::Entry(table, _) if gather(*table).is_some()));
        repeating.flat_map(Op::operands).for_each(|operand| uses[operand.index()] += 1);
    }
    if lanes > MAX_LANES {
        let is_call = |op: &Op| match *op {
            Op::Unary(op, _) => !matches!(op, Unary::Neg | Unary::Not),
            Op::Binary(op, a, _) if body[a].ty.is_float() => {
                op.operator().is_none() || op == Binary::Rem
            }
            Op::Binary(Binary::Div | Binary::Rem, _, b) => body.constant(b).is_none(),
            op => matches!(op, Op::MulAdd(..)),
        };
        // So do calls, once for each half.
        let calls = body.nodes().map(|(_, node)| node.op).filter(is_call);
        calls.flat_map(Op::operands).for_each(|operand| uses[operand.index()] += 1);
    }
    let chosen = if lanes == 1 && !is_hardware { chosen_taps(body) } else { Vec::new() };
    // A draft finds the values that get a variable. Their names can then tell them apart.
    let (mut draft, mut declared, mut stand_ins) = (printer(), Vec::new(), StandIns::new(names));
    draft.narrow_factors().for_each(|factor| uses[factor.index()] += 1);
    for (value, node) in body.nodes() {
        let (mut term, label) = (draft.term(value, leaves), body.label(value));
        let is_declared = label.is_some_and(|label| label.declared);
        let is_shared = uses[value.index()] > 1;
        let is_long = term.expression.width() > width && !body.results().contains(&value);
        if chosen.contains(&value) || !node.op.is_leaf() && (is_declared || is_shared || is_long) {
            term = draft.declare(value, term, &stand_ins.next(label));
            declared.push(value);
        }
        draft.terms.push(term);
    }
    let (mut printer, variables) =
        (printer(), naming::variables(body, &declared, leaves.arguments, names));
    for (value, _) in body.nodes() {
        let mut term = printer.term(value, leaves);
        if let Ok(position) = declared.binary_search(&value) {
            term = printer.declare(value, term, &variables[position]);
        }
        printer.terms.push(term);
    }
    let results = body.results().iter().map(|&result| printer.stored(result).to_string()).collect();
    let (converts, routines) = (printer.converts.get(), printer.routines.take());
    Code { statements: printer.statements, results, converts, routines }
}

/// The taps between which something else chooses. Each is read first, since a compiler that chooses between
/// their addresses can no longer keep them in registers.
fn chosen_taps(body: &Body) -> Vec<Value> {
    let arms = body.nodes().filter_map(|(_, node)| {
        let Op::Select(condition, a, b) = node.op else { return None };
        let (Op::Tap(first), Op::Tap(second)) = (body[a].op, body[b].op) else { return None };
        let is_read = body.yielding(&[condition]).taps().any(|tap| tap == first || tap == second);
        (!is_read).then_some([a, b])
    });
    arms.flatten().collect()
}

impl Printer<'_> {
    fn term(&self, value: Value, leaves: &Leaves<'_>) -> Term {
        let ty = self.body[value].ty;
        let pixels = |scalar: String| match self.lanes {
            1 => self.loaded(ty, Expression::atom(scalar)),
            _ => self.loaded(ty, self.splat(ty, Expression::atom(scalar))),
        };
        match self.body[value].op {
            Op::Const(constant) => {
                let form = match self.lanes {
                    1 if ty.bits() < 32 => Form::Promoted,
                    1 => Form::Typed,
                    _ if ty.bits() < 32 => return pixels(self.language.literal(constant)),
                    _ => Form::Uniform,
                };
                Term::new(Expression::atom(self.language.literal(constant)), form)
            }
            Op::Argument(argument) => pixels(leaves.arguments[argument.index()].clone()),
            Op::Tap(tap) if (self.exact)(tap).is_some() => {
                Term::new(Expression::atom((leaves.tap)(tap)), Form::Exact)
            }
            Op::Tap(tap) => self.loaded(ty, Expression::atom((leaves.tap)(tap))),
            Op::Coordinate(axis) => self.coordinate(axis, leaves.coordinates[axis as usize]),
            Op::Entry(table, index) => match self.body.constant(index) {
                Some(index) => pixels(format!("{}[{index}]", leaves.entries[table])),
                None if let Some([function, length]) = (self.gather)(table) => {
                    let ([start, at], table) = (self.start_and_rest(index), &leaves.entries[table]);
                    let operands = [Expression::atom(table), start, at, Expression::atom(length)];
                    self.loaded(ty, Expression::call(&function, operands))
                }
                None => {
                    let entries = self.unit.and_then(|unit| unit.entries[table]);
                    self.loaded(ty, self.gather((&leaves.entries[table], entries), index, ty))
                }
            },
            _ => self.exactly(value).unwrap_or_else(|| self.operation(value)),
        }
    }

    /// An index as a scalar and a vector. The rows of a resize then share the work on their columns.
    fn start_and_rest(&self, index: Value) -> [Expression; 2] {
        let parts = match self.body[index].op {
            Op::Binary(Binary::Add, a, b) => {
                [(a, b), (b, a)].into_iter().find(|(a, _)| self.is_uniform(*a))
            }
            _ => None,
        };
        match parts {
            Some((start, rest)) => [self.typed(start).component(0), self.typed(rest)],
            None => [Expression::atom("0"), self.typed(index)],
        }
    }

    fn coordinate(&self, axis: Axis, first: &str) -> Term {
        let first = Expression::atom(if first.contains(' ') {
            format!("({first})")
        } else {
            first.to_owned()
        });
        let lanes = (0..self.lanes).map(|lane| Expression::atom(lane.to_string()));
        let expression = match axis {
            _ if self.lanes == 1 => first,
            Axis::X => first.infix("+", Expression::vector(&self.c_type(ScalarType::I32), lanes)),
            _ => self.splat(ScalarType::I32, first),
        };
        Term::new(expression, Form::Typed)
    }
}
