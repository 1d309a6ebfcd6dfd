//! The C for each operation of a legalised body.

use super::terms::{Form, Printer, Term};
use crate::ir::{Binary, Compare, Op, ScalarType, TableId, Unary, Value};
use crate::opencl::expression::Expression;
use crate::opencl::types::{MAX_LANES, stored_entries, unsigned_type};

impl Printer<'_> {
    pub(super) fn operation(&self, value: Value) -> Term {
        let (op, ty) = (self.body[value].op, self.body[value].ty);
        let call = |function: &str| {
            let built_in = || self.call(function, ty, op.operands().map(|a| self.typed(a)));
            self.float_routine(function, value).unwrap_or_else(built_in)
        };
        match op {
            Op::Compare(op, a, b) => self.compare(op, a, b),
            Op::Select(condition, a, b) => self.select(condition, a, b),
            Op::Lookup(table, index) => self.lookup(table, index, ty),
            Op::Cast(a) => self.cast(value, a),
            Op::Bitcast(a) => Term::new(self.bit_cast(ty, self.typed(a)), Form::Typed),
            Op::MulAdd(..) => call("fma"),
            Op::Unary(Unary::Not, a) if ty == ScalarType::Bool => self.not(a),
            Op::Binary(op, a, b) if ty == ScalarType::Bool => self.logic(op, a, b),
            Op::Unary(Unary::Neg | Unary::Not, _) => self.arithmetic(value),
            // PoCL computes a vector `abs` four lanes at a time.
            Op::Unary(Unary::Abs, a) if ty.is_integer() && self.lanes > 1 => {
                self.call("max", ty, [self.operand(a), self.operand(a).prefix("-")])
            }
            // OpenCL's `abs` gives an unsigned type.
            Op::Unary(Unary::Abs, _) if ty.is_integer() => {
                Term::new(self.convert(ty, call("abs").expression), Form::Typed)
            }
            // A huge lane spoils others in PoCL's `fmod` of doubles, and with AVX-512 in its `pow` of eight.
            Op::Binary(op @ (Binary::Powf | Binary::Rem), a, b)
                if let (name, most) = if op == Binary::Rem { ("fmod", 1) } else { ("pow", 4) }
                    && ty == ScalarType::F64
                    && self.lanes > most =>
            {
                let part = |first| {
                    Expression::call(
                        name,
                        [a, b].map(|x| self.typed(x).components(first..first + most)),
                    )
                };
                let parts = (0..self.lanes).step_by(most as usize).map(part);
                Term::new(Expression::vector(&self.c_type(ty), parts), Form::Typed)
            }
            Op::Binary(op @ (Binary::Div | Binary::Rem), a, b)
                if let Some(through_floats) = self.division(op, a, b) =>
            {
                through_floats
            }
            Op::Unary(op, _) => call(unary_function(op)),
            Op::Binary(op, ..) => match binary_function(op, ty) {
                Some(function) => call(function),
                None => self.arithmetic(value),
            },
            Op::Const(_) | Op::Tap(_) | Op::Argument(_) | Op::Coordinate(_) | Op::Entry(..) => {
                unreachable!("what a body reads is no operation")
            }
        }
    }

    fn call(
        &self,
        function: &str,
        ty: ScalarType,
        operands: impl IntoIterator<Item = Expression>,
    ) -> Term {
        let call = match function {
            "min" | "max" if self.lanes > MAX_LANES => {
                Expression::call(&function.to_uppercase(), operands)
            }
            _ => self.by_halves(ty, operands.into_iter().collect(), |own| {
                self.language.call(function, ty, own)
            }),
        };
        Term::new(call, Form::Typed)
    }

    /// An operator on numbers. C leaves signed overflow undefined and promotes narrow scalars to
    /// `int`, so what may wrap is computed unsigned, or cut back to its type.
    fn arithmetic(&self, value: Value) -> Term {
        use Binary::{Add, Mul, Sub};
        let (op, ty) = (self.body[value].op, self.body[value].ty);
        let wraps = self.ranges.may_wrap(value);
        let apply = |operand: &dyn Fn(Value) -> Expression| match op {
            Op::Unary(Unary::Neg, a) => operand(a).prefix("-"),
            Op::Unary(_, a) => operand(a).prefix("~"),
            Op::Binary(op, a, b) => operand(a).infix(operator(op), operand(b)),
            _ => unreachable!("{op:?} is no operator"),
        };
        let plain = apply(&|a| self.operand(a));
        let cut = |wide: Expression| Term::new(wide.cast(&self.c_type(ty)), Form::Typed);
        match op {
            Op::Binary(Mul, a, b) if self.is_promoted(ty) && wraps && ty == ScalarType::U16 => {
                cut(self.operand(a).cast(&self.c_type(ScalarType::U32)).infix("*", self.operand(b)))
            }
            Op::Unary(Unary::Not, _) if self.is_promoted(ty) => cut(plain),
            _ if self.is_promoted(ty) && wraps => cut(plain),
            _ if self.is_promoted(ty) => Term::new(plain, Form::Promoted),
            Op::Binary(Add | Sub | Mul, ..) | Op::Unary(Unary::Neg, _)
                if wraps && ty.is_signed() =>
            {
                Term::new(apply(&|a| self.unsigned(a)), Form::Unsigned)
            }
            // A scalar cannot be shifted by a vector.
            Op::Binary(op @ (Binary::Shl | Binary::Shr), a, b) if self.lanes > 1 => {
                Term::new(self.typed(a).infix(operator(op), self.operand(b)), Form::Typed)
            }
            _ => Term::new(plain, Form::Typed),
        }
    }

    fn is_promoted(&self, ty: ScalarType) -> bool {
        self.lanes == 1 && ty.bits() < 32
    }

    /// A signed value's bits as the unsigned type of its width.
    fn unsigned(&self, value: Value) -> Expression {
        let term = &self.terms[value.index()];
        if term.form == Form::Unsigned {
            return term.expression.clone();
        }
        let unsigned = unsigned_type(self.body[value].ty);
        match self.lanes {
            1 => self.as_it_is(value).cast(&self.c_type(unsigned)),
            _ => self.bit_cast(unsigned, self.typed(value)),
        }
    }

    fn compare(&self, op: Compare, a: Value, b: Value) -> Term {
        let operator = op.operator();
        let form =
            if self.lanes == 1 { Form::Promoted } else { Form::Mask(self.body[a].ty.bits()) };
        Term::new(self.operand(a).infix(operator, self.operand(b)), form)
    }

    fn not(&self, a: Value) -> Term {
        match self.terms[a.index()].form {
            form @ Form::Mask(_) => Term::new(self.operand(a).prefix("~"), form),
            _ => Term::new(self.operand(a).prefix("!"), Form::Promoted),
        }
    }

    fn logic(&self, op: Binary, a: Value, b: Value) -> Term {
        if let form @ Form::Mask(bits) = self.terms[a.index()].form {
            return Term::new(self.operand(a).infix(operator(op), self.condition(b, bits)), form);
        }
        let operator = match op {
            Binary::And => "&&",
            Binary::Or => "||",
            _ => "!=",
        };
        Term::new(self.operand(a).infix(operator, self.operand(b)), Form::Promoted)
    }

    fn select(&self, condition: Value, a: Value, b: Value) -> Term {
        let ty = self.body[a].ty;
        let (bits, arms, form) = match self.terms[a.index()].form {
            form @ Form::Mask(bits) => (bits, [a, b].map(|arm| self.condition(arm, bits)), form),
            _ if self.lanes > 1 => (ty.bits(), [a, b].map(|arm| self.typed(arm)), Form::Typed),
            _ => {
                let form = if self.is_promoted(ty) { Form::Promoted } else { Form::Typed };
                (ty.bits(), [a, b].map(|arm| self.operand(arm)), form)
            }
        };
        let [then, otherwise] = arms;
        Term::new(self.condition(condition, bits).conditional(then, otherwise), form)
    }

    fn lookup(&self, table: TableId, index: Value, ty: ScalarType) -> Term {
        let stored = stored_entries(&self.body[table])[0].ty();
        let array = (self.tables[table.index()].as_str(), Some(self.body[table].entries.len()));
        let mut read = self.gather(array, index, stored);
        if stored != ty {
            read = self.bit_cast(ty, read);
        }
        self.loaded(ty, read)
    }

    fn cast(&self, value: Value, a: Value) -> Term {
        let (from, to) = (self.body[a].ty, self.body[value].ty);
        let acts_as_int = |ty| self.is_promoted(ty) || (self.lanes == 1 && ty == ScalarType::I32);
        match self.terms[a.index()].form {
            Form::Mask(_) => Term::new(self.convert(to, self.operand(a).prefix("-")), Form::Typed),
            _ if acts_as_int(from) && acts_as_int(to) && !self.ranges.may_wrap(value) => {
                Term::new(self.operand(a), Form::Promoted)
            }
            _ => Term::new(self.convert(to, self.operand(a)), Form::Typed),
        }
    }
}

pub(super) fn operator(op: Binary) -> &'static str {
    op.operator().unwrap_or_else(|| unreachable!("{op:?} is a function"))
}

fn binary_function(op: Binary, ty: ScalarType) -> Option<&'static str> {
    Some(match (op, ty.is_float()) {
        (Binary::Min, false) => "min",
        (Binary::Max, false) => "max",
        (Binary::Min, true) => "fmin",
        (Binary::Max, true) => "fmax",
        (Binary::Rem, true) => "fmod",
        (Binary::Copysign, _) => "copysign",
        (Binary::Powf, _) => "pow",
        (Binary::Atan2, _) => "atan2",
        (Binary::Hypot, _) => "hypot",
        (Binary::MinHalves, _) => "min_halves",
        (Binary::MaxHalves, _) => "max_halves",
        (Binary::InnerHalves, _) => "inner_halves",
        _ => return None,
    })
}

fn unary_function(op: Unary) -> &'static str {
    match op {
        Unary::Abs => "fabs",
        Unary::CountOnes => "popcount",
        Unary::LeadingZeros => "clz",
        Unary::Sqrt => "sqrt",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Trunc => "trunc",
        Unary::Round => "round",
        Unary::RoundTiesEven => "rint",
        Unary::Exp => "exp",
        Unary::Exp2 => "exp2",
        Unary::FlushedExp2 => "flushed_exp2",
        Unary::RoughLog2 => "native_log2",
        Unary::Ln => "log",
        Unary::Log2 => "log2",
        Unary::Log10 => "log10",
        Unary::Cbrt => "cbrt",
        Unary::Sin => "sin",
        Unary::Cos => "cos",
        Unary::Tan => "tan",
        Unary::Asin => "asin",
        Unary::Acos => "acos",
        Unary::Atan => "atan",
        Unary::Sinh => "sinh",
        Unary::Cosh => "cosh",
        Unary::Tanh => "tanh",
        Unary::Neg | Unary::Not => unreachable!("{op:?} is an operator"),
    }
}
