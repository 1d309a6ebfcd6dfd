//! Exponentials and logarithms of `f32` as a few fused operations. A CPU's library takes three times as
//! long for a vector, to be right to the last bit; these are within 4 ulp, where 16 are allowed.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

use crate::ir::{Binary, Body, BodyBuilder, Compare, Node, Op, Scalar, ScalarType, Unary, Value};

/// A sum with this has no fraction, and its last bits are the other term plus twice the exponent's bias.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32 + 254.0;
/// What ln 2 has beyond its nearest `f32`.
const LN_2_REST: f32 = (std::f64::consts::LN_2 - LN_2 as f64) as f32;
/// (eˣ − 1) / x within ±ln 2 / 2, from the highest power down.
const EXP: [f32; 5] = [0.008_290_229, 0.041_898_392, 0.166_676_4, 0.499_991_45, 0.999_999_7];
/// (ln(1 + x) − x) / x² for 1 + x between √½ and √2.
const LN: [f32; 8] = [
    0.087_348_41,
    -0.143_075_26,
    0.149_179_76,
    -0.165_705_08,
    0.199_620_72,
    -0.250_017_55,
    0.333_339_5,
    -0.499_999_9,
];

struct Floats<'a>(&'a mut BodyBuilder);

/// The same, within the accuracy of transcendentals, with no call of `exp`, `exp2` or a logarithm of `f32`.
pub fn with_own_exponentials(body: &Body) -> Body {
    body.rewritten(|builder, _, node| match (node.op, node.ty) {
        (Op::Unary(Unary::Exp, x), ScalarType::F32) => Floats(builder).exp(x),
        (Op::Unary(Unary::Exp2, x), ScalarType::F32) => Floats(builder).exp2(x),
        (Op::Unary(Unary::Ln, x), ScalarType::F32) => Floats(builder).log(x, [LN_2, 1.0]),
        (Op::Unary(Unary::Log2, x), ScalarType::F32) => Floats(builder).log(x, [1.0, LOG2_E]),
        (Op::Unary(Unary::Log10, x), ScalarType::F32) => Floats(builder).log(x, [LOG10_2, LOG10_E]),
        _ => builder.add(node),
    })
}

impl Floats<'_> {
    fn exp(&mut self, x: Value) -> Value {
        let x = self.limited(x, [-104.5, 89.0]);
        let [factor, rounder] = [LOG2_E, ROUNDER].map(|number| self.0.constant(number));
        let rounded = self.fused(x, factor, rounder);
        let whole = self.0.binary(Binary::Sub, rounded, rounder);
        let rest = [-LN_2, -LN_2_REST].into_iter().fold(x, |rest, part| {
            let part = self.0.constant(part);
            self.fused(whole, part, rest)
        });
        self.power(rest, rounded)
    }

    fn exp2(&mut self, x: Value) -> Value {
        let x = self.limited(x, [-151.0, 129.0]);
        let rounded = self.with(Binary::Add, x, ROUNDER);
        let whole = self.with(Binary::Sub, rounded, ROUNDER);
        let fraction = self.0.binary(Binary::Sub, x, whole);
        let rest = self.with(Binary::Mul, fraction, LN_2);
        self.power(rest, rounded)
    }

    /// e to the `rest`, times the power of two that is in `rounded`. That comes in two halves, since
    /// it may be no normal number.
    fn power(&mut self, rest: Value, rounded: Value) -> Value {
        let near_one = self.polynomial(EXP.into_iter().chain([1.0]), rest);
        let bits = self.reinterpret(rounded, ScalarType::U32);
        let halved = self.with(Binary::Shr, bits, 1u32);
        let [whole, first] = [bits, halved].map(|bits| self.with(Binary::Shl, bits, 23u32));
        let second = self.0.binary(Binary::Sub, whole, first);
        [first, second].into_iter().fold(near_one, |product, half| {
            let half = self.reinterpret(half, ScalarType::F32);
            self.0.binary(Binary::Mul, product, half)
        })
    }

    /// The logarithm to the base in which 2 and e have these logarithms.
    fn log(&mut self, x: Value, [of_two, of_e]: [f32; 2]) -> Value {
        let [zero, one, least] = [0.0, 1.0, f32::MIN_POSITIVE].map(|n| self.0.constant(n));
        let is_tiny = self.0.compare(Compare::Lt, x, least);
        let (raised, places) = (self.with(Binary::Mul, x, 24f32.exp2()), self.0.constant(24f32));
        let (normal, places) =
            (self.0.select(is_tiny, raised, x), self.0.select(is_tiny, places, zero));

        let (bits, low) = (self.reinterpret(normal, ScalarType::U32), FRAC_1_SQRT_2.to_bits());
        let above = self.with(Binary::Sub, bits, low);
        let signed = self.0.cast(above, ScalarType::I32);
        let exponent = self.with(Binary::Shr, signed, 23i32);
        let exponent = self.0.cast(exponent, ScalarType::F32);
        let exponent = self.0.binary(Binary::Sub, exponent, places);
        let fraction = self.with(Binary::And, above, (1u32 << 23) - 1);
        let near_one = self.with(Binary::Add, fraction, low);
        let near_one = self.reinterpret(near_one, ScalarType::F32);

        let rest = self.0.binary(Binary::Sub, near_one, one);
        let (series, square) = (self.polynomial(LN, rest), self.0.binary(Binary::Mul, rest, rest));
        let natural = self.fused(series, square, rest);
        let (part, of_two) = (self.with(Binary::Mul, natural, of_e), self.0.constant(of_two));
        let ordinary = self.fused(exponent, of_two, part);

        let [nan, infinity, lowest] =
            [f32::NAN, f32::INFINITY, f32::NEG_INFINITY].map(|number| self.0.constant(number));
        let cases = [(Compare::Lt, zero, nan), (Compare::Eq, zero, lowest)];
        let finite = cases.into_iter().fold(ordinary, |otherwise, (test, limit, then)| {
            let holds = self.0.compare(test, x, limit);
            self.0.select(holds, then, otherwise)
        });
        let is_finite = self.0.compare(Compare::Lt, x, infinity);
        self.0.select(is_finite, finite, x)
    }

    /// A NaN stays. Written so, each limit is one instruction.
    fn limited(&mut self, x: Value, [least, most]: [f32; 2]) -> Value {
        [(Compare::Gt, least), (Compare::Lt, most)].into_iter().fold(x, |x, (test, limit)| {
            let limit = self.0.constant(limit);
            let is_beyond = self.0.compare(test, limit, x);
            self.0.select(is_beyond, limit, x)
        })
    }

    fn polynomial(&mut self, factors: impl IntoIterator<Item = f32>, x: Value) -> Value {
        let factors: Vec<_> = factors.into_iter().map(|factor| self.0.constant(factor)).collect();
        factors.into_iter().reduce(|sum, next| self.fused(sum, x, next)).expect("it has a degree")
    }

    fn fused(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.0.add(Node { op: Op::MulAdd(a, b, c), ty: ScalarType::F32 })
    }

    fn with(&mut self, op: Binary, value: Value, number: impl Into<Scalar>) -> Value {
        let number = self.0.constant(number);
        self.0.binary(op, value, number)
    }

    fn reinterpret(&mut self, value: Value, ty: ScalarType) -> Value {
        self.0.add(Node { op: Op::Bitcast(value), ty })
    }
}
