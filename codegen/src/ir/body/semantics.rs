//! The meaning of each operation, over lanes of raw values. Constant folding uses the same code.

use stencl_manifest::{Element, with_element};

use crate::ir::{Binary, Body, Compare, Node, Op, Scalar, ScalarType, Unary, Value};

/// The value of `node`, if its operands in `body` are all constants.
pub(super) fn fold(body: &Body, node: Node) -> Option<Scalar> {
    let reads = node.op.is_leaf() || matches!(node.op, Op::Entry(..));
    if reads || node.op.operands().any(|operand| body.constant(operand).is_none()) {
        return None;
    }
    let constants: Vec<_> =
        node.op.operands().filter_map(|v| Some((v, [body.constant(v)?.raw()]))).collect();
    let lanes = |value| &constants.iter().find(|(v, _)| *v == value).expect("an operand").1[..];
    let mut result = [0];
    apply(body, node, lanes, &mut result);
    Some(Scalar::from_raw(node.ty, result[0]))
}

/// Computes an operation that is not a leaf into `out`, from its operands' `lanes`.
pub fn apply<'a>(body: &Body, node: Node, lanes: impl Fn(Value) -> &'a [u64], out: &mut [u64]) {
    match node.op {
        Op::Unary(op, a) => with_element!(node.ty, T => T::unary(op, lanes(a), out)),
        Op::Binary(op, a, b) => with_element!(node.ty, T => T::binary(op, lanes(a), lanes(b), out)),
        Op::Compare(op, a, b) => {
            with_element!(body[a].ty, T => compare::<T>(op, lanes(a), lanes(b), out));
        }
        Op::MulAdd(a, b, c) if node.ty == ScalarType::F32 => {
            map3(lanes(a), lanes(b), lanes(c), out, f32::mul_add);
        }
        Op::MulAdd(a, b, c) => map3(lanes(a), lanes(b), lanes(c), out, f64::mul_add),
        Op::Select(c, a, b) => {
            map3(lanes(c), lanes(a), lanes(b), out, |c: u64, a, b| if c != 0 { a } else { b });
        }
        Op::Cast(a) => with_element!(body[a].ty, T => T::cast(node.ty, lanes(a), out)),
        Op::Bitcast(a) => map(lanes(a), out, |bits: u64| bits),
        Op::Lookup(table, index) => {
            let entries = &body[table].entries;
            let last = entries.len() as u64 - 1;
            map(lanes(index), out, |index: u64| entries[index.min(last) as usize].raw());
        }
        Op::Const(_) | Op::Tap(_) | Op::Argument(_) | Op::Coordinate(_) | Op::Entry(..) => {
            unreachable!("the caller fills in what a body reads")
        }
    }
}

/// A function of two scalars of one type.
pub fn combine(op: Binary, a: Scalar, b: Scalar) -> Scalar {
    let mut result = [0];
    with_element!(a.ty(), T => T::binary(op, &[a.raw()], &[b.raw()], &mut result));
    Scalar::from_raw(a.ty(), result[0])
}

/// A step of Kahan's summation: the new sum, and what it lacks. `lost` is what an earlier step's lacked.
pub fn add_compensated([sum, lost]: [Scalar; 2], term: Scalar) -> [Scalar; 2] {
    let term = combine(Binary::Add, term, lost);
    let next = combine(Binary::Add, sum, term);
    let lost = combine(Binary::Sub, term, combine(Binary::Sub, next, sum));
    // An infinite sum must not turn into NaN.
    [next, if lost.to_f64().is_finite() { lost } else { Scalar::from_raw(sum.ty(), 0) }]
}

fn map<A: Element, R: Element>(a: &[u64], out: &mut [u64], function: impl Fn(A) -> R) {
    let (a, mut lane) = (&a[..out.len()], 0);
    // A plain loop is fast in a lightly optimised build too, where iterator adapters are calls.
    while lane < out.len() {
        out[lane] = function(A::from_raw(a[lane])).to_raw();
        lane += 1;
    }
}

fn map2<A: Element, R: Element>(a: &[u64], b: &[u64], out: &mut [u64], f: impl Fn(A, A) -> R) {
    let (a, b, mut lane) = (&a[..out.len()], &b[..out.len()], 0);
    while lane < out.len() {
        out[lane] = f(A::from_raw(a[lane]), A::from_raw(b[lane])).to_raw();
        lane += 1;
    }
}

fn map3<A: Element>(a: &[u64], b: &[u64], c: &[u64], out: &mut [u64], f: impl Fn(A, A, A) -> A) {
    let (a, b, c, mut lane) = (&a[..out.len()], &b[..out.len()], &c[..out.len()], 0);
    while lane < out.len() {
        out[lane] = f(A::from_raw(a[lane]), A::from_raw(b[lane]), A::from_raw(c[lane])).to_raw();
        lane += 1;
    }
}

fn compare<T: Element>(op: Compare, a: &[u64], b: &[u64], out: &mut [u64]) {
    match op {
        Compare::Eq => map2(a, b, out, |a: T, b| a == b),
        Compare::Ne => map2(a, b, out, |a: T, b| a != b),
        Compare::Lt => map2(a, b, out, |a: T, b| a < b),
        Compare::Le => map2(a, b, out, |a: T, b| a <= b),
        Compare::Gt => map2(a, b, out, |a: T, b| a > b),
        Compare::Ge => map2(a, b, out, |a: T, b| a >= b),
    }
}

fn by_halves<T: Element>(words: [T; 2], function: fn([u16; 2], [u16; 2]) -> [u16; 2]) -> T {
    let [a, b] = words.map(|word| [0, 16].map(|places| (word.to_raw() >> places) as u16));
    let [low, high] = function(a, b).map(u64::from);
    T::from_raw(low | high << 16)
}

trait Operations {
    fn unary(op: Unary, a: &[u64], out: &mut [u64]);
    fn binary(op: Binary, a: &[u64], b: &[u64], out: &mut [u64]);
    fn cast(to: ScalarType, a: &[u64], out: &mut [u64]);
}

/// Implements [`Operations`] from one function for each operation that the types have.
macro_rules! arithmetic {
    ($($ty:ty),+ => $unary:tt $binary:tt $number:tt) => {
        $(arithmetic!(@one $ty, $unary $binary $number);)+
    };
    (@one $ty:ty,
        { $($unary:ident: $unary_fn:expr,)* } { $($binary:ident: $binary_fn:expr,)* } { $number:expr }
    ) => {
        impl Operations for $ty {
            fn unary(op: Unary, a: &[u64], out: &mut [u64]) {
                match op {
                    $(Unary::$unary => map::<Self, Self>(a, out, $unary_fn),)*
                    _ => unreachable!("{op:?} of {}", Self::TYPE),
                }
            }

            fn binary(op: Binary, a: &[u64], b: &[u64], out: &mut [u64]) {
                match op {
                    $(Binary::$binary => map2::<Self, Self>(a, b, out, $binary_fn),)*
                    _ => unreachable!("{op:?} of {}", Self::TYPE),
                }
            }

            fn cast(to: ScalarType, a: &[u64], out: &mut [u64]) {
                arithmetic!(@cast to, a, out, $number,
                    U8 u8 U16 u16 U32 u32 U64 u64 I8 i8 I16 i16 I32 i32 I64 i64 F32 f32 F64 f64);
            }
        }
    };
    (@cast $to:ident, $a:ident, $out:ident, $number:expr, $($variant:ident $rust:ty)*) => {
        match $to {
            $(ScalarType::$variant => map($a, $out, |a: Self| $number(a) as $rust),)*
            _ => unreachable!("a cast to {}", $to),
        }
    };
}

arithmetic! { bool =>
    { Not: |a| !a, }
    { And: |a, b| a & b, Or: |a, b| a | b, Xor: |a, b| a ^ b, Min: Ord::min, Max: Ord::max, }
    { u8::from }
}

arithmetic! { u8, u16, u32, u64, i8, i16, i32, i64 =>
    {
        Neg: Self::wrapping_neg,
        Not: |a| !a,
        Abs: |a| a.abs_diff(0) as Self,
        CountOnes: |a| a.count_ones() as Self,
        LeadingZeros: |a| a.leading_zeros() as Self,
    }
    {
        Add: Self::wrapping_add,
        Sub: Self::wrapping_sub,
        Mul: Self::wrapping_mul,
        Div: |a, b| a.checked_div(b).unwrap_or(0),
        Rem: |a, b| a.checked_rem(b).unwrap_or(0),
        And: |a, b| a & b,
        Or: |a, b| a | b,
        Xor: |a, b| a ^ b,
        Shl: |a, b| a.wrapping_shl(b.to_raw() as u32),
        Shr: |a, b| a.wrapping_shr(b.to_raw() as u32),
        Min: Ord::min,
        Max: Ord::max,
        MinHalves: |a, b| by_halves([a, b], |[a, b], [c, d]| [a.min(c), b.min(d)]),
        MaxHalves: |a, b| by_halves([a, b], |[a, b], [c, d]| [a.max(c), b.max(d)]),
        InnerHalves: |a, b| by_halves([a, b], |[_, low], [high, _]| [low, high]),
    }
    { std::convert::identity }
}

arithmetic! { f32, f64 =>
    {
        Neg: |a| -a,
        Abs: Self::abs,
        Sqrt: Self::sqrt,
        Floor: Self::floor,
        Ceil: Self::ceil,
        Trunc: Self::trunc,
        Round: Self::round,
        RoundTiesEven: Self::round_ties_even,
        Exp: Self::exp,
        Exp2: Self::exp2,
        FlushedExp2: |a| if a.exp2().is_subnormal() { 0.0 } else { a.exp2() },
        Ln: Self::ln,
        Log2: Self::log2,
        RoughLog2: Self::log2,
        Log10: Self::log10,
        Cbrt: Self::cbrt,
        Sin: Self::sin,
        Cos: Self::cos,
        Tan: Self::tan,
        Asin: Self::asin,
        Acos: Self::acos,
        Atan: Self::atan,
        Sinh: Self::sinh,
        Cosh: Self::cosh,
        Tanh: Self::tanh,
    }
    {
        Add: |a, b| a + b,
        Sub: |a, b| a - b,
        Mul: |a, b| a * b,
        Div: |a, b| a / b,
        Rem: |a, b| a % b,
        Min: Self::min,
        Max: Self::max,
        Minimum: |a, b| if a < b || a.is_nan() { a } else { b },
        Maximum: |a, b| if a > b || a.is_nan() { a } else { b },
        Copysign: Self::copysign,
        Powf: Self::powf,
        Atan2: Self::atan2,
        Hypot: Self::hypot,
    }
    { std::convert::identity }
}
