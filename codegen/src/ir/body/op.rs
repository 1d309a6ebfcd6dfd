//! The operations of a body. All are pure and total; the interpreter defines their results.

use crate::ir::{ArgumentId, Axis, Scalar, handle};

handle! {
    /// The result of one operation in a body.
    Value
}

handle! {
    /// A constant table of a body.
    TableId
}

/// A pixel of one of a stage's inputs, relative to the pixel being computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tap {
    /// The position in the stage's inputs.
    pub input: usize,
    /// Rows down.
    pub dy: i32,
    /// Columns to the right.
    pub dx: i32,
}

/// What a node computes. Operands have the node's own type, unless a variant says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant.
    Const(Scalar),
    /// A pixel.
    Tap(Tap),
    /// A run-time scalar.
    Argument(ArgumentId),
    /// The pixel's position, an `i32`. A back end may compute pixels outside the frame.
    Coordinate(Axis),
    /// A function of one value.
    Unary(Unary, Value),
    /// A function of two values.
    Binary(Binary, Value, Value),
    /// A `bool` from two numbers of one type.
    Compare(Compare, Value, Value),
    /// `a * b + c` with one rounding.
    MulAdd(Value, Value, Value),
    /// The second operand if the first, a `bool`, holds; otherwise the third.
    Select(Value, Value, Value),
    /// Rust's `as`, from any type.
    Cast(Value),
    /// The same bits, from a float to an unsigned integer or back.
    Bitcast(Value),
    /// A table's entry at an unsigned index; past the end, the last.
    Lookup(TableId, Value),
    /// An entry of the stage's run-time table at this position among them. The index is a `u32`
    /// that lies within the table for any values of the taps' types.
    Entry(usize, Value),
}

/// Functions of one value, each as the Rust method or operator of that name, wrapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Unary {
    Neg,
    Not,
    Abs,
    CountOnes,
    LeadingZeros,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Round,
    RoundTiesEven,
    Exp,
    Exp2,
    /// Of an `f32`: as `Exp2`, but 0 in place of a subnormal number.
    FlushedExp2,
    Ln,
    Log2,
    /// Of an `f32`: as `Log2`, but only to 2⁻²² where the result is below 1.
    RoughLog2,
    Log10,
    Cbrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
}

/// Functions of two values, each as the Rust method or operator of that name, wrapping.
/// An integer division that would panic gives 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    /// Of floats: as `Min`, but NaN if either is.
    Minimum,
    /// Of floats: as `Max`, but NaN if either is.
    Maximum,
    Copysign,
    Powf,
    Atan2,
    Hypot,
    /// Of `u32`s that each pack two `u16`s: the lesser of the low halves, and of the high ones.
    MinHalves,
    /// The same for the greater.
    MaxHalves,
    /// The high half of the first, and above that the low half of the second.
    InnerHalves,
}

/// Comparisons. Only `Ne` holds when an operand is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Op {
    /// The values that the operation reads, in order.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        let slots = match self {
            Self::Const(_) | Self::Tap(_) | Self::Argument(_) | Self::Coordinate(_) => [None; 3],
            Self::Unary(_, a)
            | Self::Cast(a)
            | Self::Bitcast(a)
            | Self::Lookup(_, a)
            | Self::Entry(_, a) => [Some(a), None, None],
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => [Some(a), Some(b), None],
            Self::MulAdd(a, b, c) | Self::Select(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        slots.into_iter().flatten()
    }

    /// The same operation on other values.
    #[must_use]
    pub fn map_operands(self, mut map: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Const(_) | Self::Tap(_) | Self::Argument(_) | Self::Coordinate(_) => self,
            Self::Unary(op, a) => Self::Unary(op, map(a)),
            Self::Binary(op, a, b) => Self::Binary(op, map(a), map(b)),
            Self::Compare(op, a, b) => Self::Compare(op, map(a), map(b)),
            Self::MulAdd(a, b, c) => Self::MulAdd(map(a), map(b), map(c)),
            Self::Select(a, b, c) => Self::Select(map(a), map(b), map(c)),
            Self::Cast(a) => Self::Cast(map(a)),
            Self::Bitcast(a) => Self::Bitcast(map(a)),
            Self::Lookup(table, a) => Self::Lookup(table, map(a)),
            Self::Entry(table, a) => Self::Entry(table, map(a)),
        }
    }

    /// Whether it reads no other value.
    pub fn is_leaf(self) -> bool {
        self.operands().next().is_none()
    }

    /// Rust's name for it, if it is a function.
    pub fn method(self) -> String {
        match self {
            Self::Unary(op, _) => format!("{op:?}").to_lowercase(),
            Self::Binary(op, ..) => format!("{op:?}").to_lowercase(),
            _ => "mul_add".to_owned(),
        }
    }

    /// Whether devices may round it differently from Rust.
    pub fn is_transcendental(self) -> bool {
        use Unary::*;
        match self {
            Self::Unary(op, _) => {
                matches!(op, Exp | Exp2 | FlushedExp2 | Ln | Log2 | RoughLog2 | Log10 | Cbrt)
                    || matches!(op, Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh)
            }
            Self::Binary(op, ..) => matches!(op, Binary::Powf | Binary::Atan2 | Binary::Hypot),
            _ => false,
        }
    }
}

impl Binary {
    /// Its operator on integers in Rust and in C, unless it is a function.
    pub fn operator(self) -> Option<&'static str> {
        Some(match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Shl => "<<",
            Self::Shr => ">>",
            _ => return None,
        })
    }

    /// Whether swapping the operands keeps the result.
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | Max | MinHalves | MaxHalves)
    }
}

impl Compare {
    /// Its operator in Rust and in C.
    pub fn operator(self) -> &'static str {
        match self {
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        }
    }

    /// The comparison that gives the same answer with the operands swapped.
    #[must_use]
    pub fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
        }
    }
}
