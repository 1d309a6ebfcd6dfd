//! The operations for which a CPU's vectors have routines of their own, since OpenCL's take many times as
//! long. `ndrange/cpu/functions.cl.tera` defines them for 16 lanes.

use super::terms::{Form, Printer, Term};
use crate::ir::{Binary, Op, ScalarType, Unary, Value};
use crate::keys::Math;
use crate::opencl::expression::Expression;
use crate::opencl::types::{MAX_LANES, storage_type, unsigned_type};

/// Shuffles of a longer table are slower than a load for each lane.
const MOST_TABLE_BYTES: usize = 2048;

/// Each routine, and those that its definition needs.
pub const ROUTINES: &[(&str, &[&str])] = &[
    ("bounded_fmax", &[]),
    ("bounded_fmin", &[]),
    ("log2_parts", &["fma", "floats", "convert"]),
    ("look_up", &["convert"]),
    ("power_of_two", &["fma", "times_power"]),
    ("quick_exp2", &["vector_exp2"]),
    ("quick_fmax", &["floats", "vector_fmax"]),
    ("quick_fmin", &["floats", "vector_fmin"]),
    ("quick_pow", &["signed_power", "quick_exp2", "vector_log2"]),
    ("quotient", &["convert"]),
    ("shifted_sine", &["fma", "times_sign"]),
    ("signed_power", &["times_sign"]),
    ("times_power", &["floats", "rounding"]),
    ("times_sign", &[]),
    ("vector_acos", &["vector_atan2"]),
    ("vector_asin", &["vector_atan2"]),
    ("vector_atan", &["vector_atan2"]),
    ("vector_atan2", &["fma", "times_sign"]),
    ("vector_cbrt", &["log2_parts", "power_of_two", "times_sign"]),
    ("vector_cos", &["shifted_sine", "seldom"]),
    ("vector_exp", &["power_of_two"]),
    ("vector_exp2", &["power_of_two"]),
    ("vector_fmax", &[]),
    ("vector_fmin", &[]),
    ("vector_fmod", &["fma", "times_sign", "seldom", "rounding"]),
    ("vector_hypot", &["fma"]),
    ("vector_log", &["log2_parts"]),
    ("vector_log10", &["log2_parts"]),
    ("vector_log2", &["log2_parts"]),
    ("vector_pow", &["signed_power", "log2_parts", "power_of_two", "seldom"]),
    ("vector_round", &["times_sign", "rounding"]),
    ("vector_sin", &["shifted_sine", "seldom"]),
    ("vector_tan", &["shifted_sine", "seldom"]),
    ("vector_tanh", &["fma", "times_power", "times_sign"]),
];

impl Printer<'_> {
    /// The call of the routine that stands for the function `name` of OpenCL's, if there is one.
    pub(super) fn float_routine(&self, name: &str, value: Value) -> Option<Term> {
        let (op, ty) = (self.body[value].op, self.body[value].ty);
        let math = self.unit.filter(|_| ty == ScalarType::F32)?.math;
        let mut operands: Vec<_> = op.operands().collect();
        let is_number = |value| self.body.constant(value).is_some_and(|it| !it.to_f64().is_nan());
        let kind = match op {
            Op::Unary(Unary::FlushedExp2, _) => "quick",
            Op::Binary(Binary::Min | Binary::Max, a, b) if is_number(a) || is_number(b) => {
                operands.sort_by_key(|&operand| is_number(operand));
                "bounded"
            }
            Op::Binary(Binary::Min | Binary::Max | Binary::Powf, ..) if math == Math::Fast => {
                "quick"
            }
            _ => "vector",
        };
        let name = format!("{kind}_{}", name.trim_start_matches("flushed_"));
        let (routine, _) = ROUTINES.iter().find(|(known, _)| *known == name)?;
        let operands = operands.into_iter().map(|operand| self.typed(operand)).collect();
        Some(Term::new(self.routine((routine, routine), ty, &[], operands), Form::Typed))
    }

    /// The quotient or the remainder of integers through floats, unless a compiler can multiply instead.
    pub(super) fn division(&self, op: Binary, a: Value, b: Value) -> Option<Term> {
        self.unit.filter(|_| self.body.constant(b).is_none())?;
        let bits = self.ranges.get(a)?.bits().max(self.ranges.get(b)?.bits());
        // A quotient is never rounded up to a whole number if the operands have a bit less than the float.
        let digits =
            [(ScalarType::F32, f32::MANTISSA_DIGITS), (ScalarType::F64, f64::MANTISSA_DIGITS)];
        let (real, _) = digits.into_iter().find(|&(_, digits)| bits < digits)?;
        let types = [self.body[a].ty, real].map(|ty| storage_type(ty, MAX_LANES));
        let quotient = self.routine(
            ("quotient", "QUOTIENT"),
            self.body[a].ty,
            &types,
            vec![self.typed(a), self.typed(b)],
        );
        let expression = match op {
            Binary::Div => quotient,
            _ => self.typed(a).infix("-", quotient.infix("*", self.typed(b))),
        };
        Some(Term::new(expression, Form::Typed))
    }

    /// The elements of an array, which are of type `ty`, at each lane of `index`. Their number may be known.
    pub(super) fn gather(
        &self,
        table: (&str, Option<usize>),
        index: Value,
        ty: ScalarType,
    ) -> Expression {
        let entry = |at: Expression| Expression::atom(format!("{}[{at}]", table.0));
        if self.lanes == 1 {
            return entry(self.operand(index));
        }
        if self.unit.is_some() && self.is_uniform(index) {
            return self.splat(ty, entry(self.typed(index).component(0)));
        }
        let lanes = self.lanes.min(MAX_LANES);
        let one_by_one = |index: Vec<Expression>| {
            let each = (0..lanes).map(|lane| entry(index[0].clone().component(lane)));
            Expression::vector(&storage_type(ty, lanes), each)
        };
        let short = self.short_table(table, index, ty);
        short.unwrap_or_else(|| self.by_halves(ty, vec![self.operand(index)], one_by_one))
    }

    fn short_table(
        &self,
        (array, entries): (&str, Option<usize>),
        index: Value,
        ty: ScalarType,
    ) -> Option<Expression> {
        let is_short =
            |entries: &usize| ty.bits() <= 32 && entries * ty.bytes() <= MOST_TABLE_BYTES;
        let entries = self.unit.and(entries).filter(is_short)?;
        let [element, bits] = [ty, unsigned_type(ty)].map(|ty| storage_type(ty, MAX_LANES));
        let fixed = [element, bits, array.to_owned(), entries.to_string()];
        Some(self.routine(("look_up", "LOOK_UP"), ty, &fixed, vec![self.typed(index)]))
    }

    /// The vector of `ty` that `call` makes of `operands`, or of their halves if they are too long for it.
    pub(super) fn by_halves(
        &self,
        ty: ScalarType,
        operands: Vec<Expression>,
        call: impl Fn(Vec<Expression>) -> Expression,
    ) -> Expression {
        self.joined((ty, self.lanes), operands, &call)
    }

    fn joined(
        &self,
        (ty, lanes): (ScalarType, u32),
        operands: Vec<Expression>,
        call: &dyn Fn(Vec<Expression>) -> Expression,
    ) -> Expression {
        if lanes <= MAX_LANES {
            return call(operands);
        }
        let routine = if lanes == 2 * MAX_LANES { "joined32" } else { "joined64" };
        self.routines.borrow_mut().insert(routine);
        let half = |member| {
            let halve = |whole: &Expression| format!("{}.{member}", whole.clone().into_atom());
            self.joined(
                (ty, lanes / 2),
                operands.iter().map(halve).map(Expression::atom).collect(),
                call,
            )
        };
        let whole = Expression::atom(storage_type(ty, lanes));
        Expression::call(&routine.to_uppercase(), [whole, half("lo"), half("hi")])
    }

    /// A call of `function`, which `routine` defines, with some `fixed` operands before the vectors.
    fn routine(
        &self,
        (routine, function): (&'static str, &str),
        ty: ScalarType,
        fixed: &[String],
        vectors: Vec<Expression>,
    ) -> Expression {
        self.routines.borrow_mut().insert(routine);
        self.by_halves(ty, vectors, |vectors| {
            Expression::call(function, fixed.iter().map(Expression::atom).chain(vectors))
        })
    }
}
