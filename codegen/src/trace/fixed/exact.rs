//! Exact arithmetic: each operation is done in the narrowest type in which it cannot overflow.

use crate::fixed::Format;
use crate::ir::{Binary, Compare, Range, ScalarType, Unary, Value};
use crate::trace::Leaf;
use crate::trace::tracer::Tracer;

impl Tracer {
    /// The fixed-point number of `steps` steps of 2^-`point`.
    pub(in crate::trace) fn fixed(&mut self, steps: Value, point: i32) -> Leaf {
        let limit = Format::MAX_POINT;
        if point.abs() > limit {
            let message =
                format!("this `Fx` has its point at {point}, past ±{limit}; use `to(format)`");
            self.fail(self.latest, message);
        }
        Leaf { value: steps, point: Some(point.clamp(-limit, limit)) }
    }

    /// The values in one type and at one point. Only fixed-point numbers can differ in either.
    pub(in crate::trace) fn unify<L: AsMut<[Leaf]>>(&mut self, mut leaves: L) -> L {
        let numbers = leaves.as_mut();
        if numbers.iter().all(|number| number.point.is_some()) {
            let point = self.finest(numbers);
            numbers.iter_mut().for_each(|number| number.value = self.steps_at(*number, point));
            let ty = self.type_holding(numbers.iter().map(|number| number.value), None);
            for number in numbers {
                *number = Leaf { value: self.builder.cast(number.value, ty), point: Some(point) };
            }
        }
        leaves
    }

    /// The same number in the narrowest type.
    pub(in crate::trace) fn narrowed(&mut self, steps: Value) -> Value {
        self.in_one_type([steps], None)[0]
    }

    pub(in crate::trace) fn fixed_unary(&mut self, op: Unary, a: Leaf) -> Leaf {
        let Range { min, max } = self.range(a.value);
        let result = match op {
            Unary::Abs if min >= 0 => return a,
            Unary::Abs => Range::point(-min),
            _ => Range { min: -max, max: -min },
        };
        let [steps] = self.in_one_type([a.value], Some(result));
        Leaf { value: self.builder.unary(op, steps), ..a }
    }

    pub(in crate::trace) fn fixed_binary(&mut self, op: Binary, a: Leaf, b: Leaf) -> Leaf {
        let ([a, b], point) = match op {
            Binary::Mul => ([a.value, b.value], a.point() + b.point()),
            _ => self.aligned(a, b),
        };
        let steps = self.exactly(op, a, b);
        self.fixed(steps, point)
    }

    /// The steps of both at one point.
    pub(super) fn aligned(&mut self, a: Leaf, b: Leaf) -> ([Value; 2], i32) {
        let point = self.finest(&[a, b]);
        ([a, b].map(|number| self.steps_at(number, point)), point)
    }

    /// The least point at which all are whole. A zero is whole at any.
    fn finest(&mut self, numbers: &[Leaf]) -> i32 {
        let nonzero = numbers.iter().filter(|number| self.range(number.value) != Range::point(0));
        nonzero.map(|number| number.point()).max().unwrap_or(0)
    }

    fn steps_at(&mut self, number: Leaf, point: i32) -> Value {
        self.doubled(number.value, (point - number.point()).max(0).unsigned_abs())
    }

    /// `steps` times 2^`times`.
    pub(super) fn doubled(&mut self, steps: Value, times: u32) -> Value {
        let Range { min, max } = self.range(steps);
        if times == 0 || (min, max) == (0, 0) {
            return steps;
        }
        let scale = |end: i128| end.saturating_mul(1 << times.min(126));
        let [steps] = self.in_one_type([steps], Some(Range { min: scale(min), max: scale(max) }));
        let count = self.builder.number(self.builder.ty(steps), times.into());
        self.builder.binary(Binary::Shl, steps, count)
    }

    pub(super) fn exactly(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let result = self.range(a).apply(op, self.range(b));
        let [a, b] = self.in_one_type([a, b], result);
        self.builder.binary(op, a, b)
    }

    /// Compares `steps` with a number.
    pub(super) fn test(&mut self, steps: Value, op: Compare, number: i128) -> Value {
        let number = self.whole(number);
        let [a, b] = self.in_one_type([steps, number], None);
        self.builder.compare(op, a, b)
    }

    pub(super) fn whole(&mut self, number: i128) -> Value {
        let ty = self.type_for(Range::point(number));
        self.builder.number(ty, number)
    }

    /// The values in the narrowest type that holds them all, and `result` too.
    pub(super) fn in_one_type<const N: usize>(
        &mut self,
        values: [Value; N],
        result: Option<Range>,
    ) -> [Value; N] {
        let ty = self.type_holding(values, result);
        values.map(|value| self.builder.cast(value, ty))
    }

    fn type_holding(
        &mut self,
        values: impl IntoIterator<Item = Value>,
        result: Option<Range>,
    ) -> ScalarType {
        let ranges = values.into_iter().map(|value| self.range(value)).chain(result);
        let range = ranges.reduce(Range::union).expect("there is a value");
        self.type_for(range)
    }

    fn type_for(&mut self, range: Range) -> ScalarType {
        range.narrowest_type().unwrap_or_else(|| {
            let bits =
                if range.bits() < 127 { range.bits().to_string() } else { "over 126".to_owned() };
            let hint = "shorten an operand with `to(format)`";
            self.fail(
                self.latest,
                format!("this `Fx` needs {bits} bits, and 64 can be computed; {hint}"),
            );
            ScalarType::I64
        })
    }
}
