//! Computes two neighbouring pixels in the halves of one word, for as long as 16 bits hold them.
//!
//! A word is `left + 65536 * right`, wrapping, so that sums and products need no more than the plain
//! operation on it, even if a pixel is negative. All else first adds a bias that parts the halves.

use crate::ir::{
    Axis, Binary, Body, BodyBuilder, Compare, Node, Op, Range, Ranges, ScalarType, Tap, Unary,
    Value,
};

/// What a half holds.
pub const HALF: Range = Range { min: 0, max: 0xffff };
/// A word with 1 in each half.
const ONES: i128 = 0x1_0001;

/// How a kernel holds the pixels of an input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Held {
    /// What is known of them, those beside the frame included.
    pub range: Option<Range>,
    /// Whether a tap at an even column gives the word of that pixel and the next.
    pub is_packed: bool,
}

/// What is wanted of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Both pixels, which must lie in [`HALF`].
    Word,
    /// The left one, 0, or the right one.
    Pixel(u32),
}

/// A body for the pixel at an even column and the next.
pub struct Packed<'a> {
    old: &'a Body,
    ranges: Ranges,
    builder: BodyBuilder,
    pairs: Vec<Pair>,
}

/// One value of both pixels.
#[derive(Clone, Copy)]
struct Pair {
    pixels: [Value; 2],
    word: Option<Value>,
    column: Column,
    /// For a value of an odd column, the words one pixel to the left and to the right. Those are the
    /// words of the pairs beside this one too, so a compiler computes them once.
    beside: Option<[Value; 2]>,
}

/// The columns that a value reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    None,
    /// None either, but it depends on the pixel's own.
    Place,
    One(i32),
    Several,
}

/// A word, and the range of its pixels.
type Operand = (Value, Range);

impl<'a> Packed<'a> {
    pub fn new(old: &'a Body, inputs: &[Held]) -> Self {
        let ranges = Ranges::given(old, |tap| inputs[tap.input].range);
        let mut packed = Self { old, ranges, builder: BodyBuilder::default(), pairs: Vec::new() };
        for (value, node) in old.nodes() {
            let columns = node.op.operands().map(|operand| packed.pairs[operand.index()].column);
            let pair = match (node.op, columns.fold(Column::None, Column::and)) {
                (Op::Tap(tap), _) if inputs[tap.input].is_packed => packed.tap(value, tap),
                (Op::Tap(_), _) => packed.apart(value),
                (Op::Coordinate(Axis::X), _) | (_, Column::Place) => packed.placed(value),
                (_, Column::None) => packed.uniform(value),
                (_, column) => {
                    packed.together(value, column).unwrap_or_else(|| packed.apart(value))
                }
            };
            packed.pairs.push(pair);
        }
        packed
    }

    /// The range of a result, and whether it is computed in words.
    pub fn result(&self, position: usize) -> Held {
        let value = self.old.results()[position];
        Held { range: self.ranges.get(value), is_packed: self.pairs[value.index()].word.is_some() }
    }

    /// The body that yields these parts of the results at these positions.
    pub fn finish(mut self, wanted: impl IntoIterator<Item = (usize, Part)>) -> Body {
        let results = wanted.into_iter().map(|(position, part)| {
            let (pair, b) = (self.pairs[self.old.results()[position].index()], &mut self.builder);
            match (part, pair.word) {
                (Part::Pixel(side), _) => pair.pixels[side as usize],
                (Part::Word, Some(word)) => word,
                (Part::Word, None) => joined(b, pair.pixels),
            }
        });
        let results = results.collect();
        self.builder.finish(results)
    }

    fn tap(&mut self, value: Value, tap: Tap) -> Pair {
        let word = |this: &mut Self, shift: i32| {
            let op = Op::Tap(Tap { dx: tap.dx + shift, ..tap });
            Some(this.builder.add(Node { op, ty: ScalarType::U32 }))
        };
        self.of_words(value, Column::One(tap.dx), word).expect("a tap has its words")
    }

    fn uniform(&mut self, value: Value) -> Pair {
        let op = self.old[value].op.map_operands(|operand| self.pairs[operand.index()].pixels[0]);
        let pixel = self.builder.copy(self.old, value, op);
        let word = self.ranges.get(value).filter(|&range| fits(range)).map(|_| {
            let one = self.builder.cast(pixel, ScalarType::U32);
            self.builder.binary_with(Binary::Mul, one, ONES)
        });
        Pair { pixels: [pixel; 2], word, column: Column::None, beside: word.map(|word| [word; 2]) }
    }

    fn apart(&mut self, value: Value) -> Pair {
        let (old, b) = (self.old, &mut self.builder);
        let pixels = [0, 1].map(|side| {
            match old[value].op.map_operands(|operand| self.pairs[operand.index()].pixels[side]) {
                Op::Tap(tap) => {
                    b.copy(old, value, Op::Tap(Tap { dx: tap.dx + side as i32, ..tap }))
                }
                op @ Op::Coordinate(Axis::X) => {
                    let left = b.copy(old, value, op);
                    b.binary_with(Binary::Add, left, side as i128)
                }
                op => b.copy(old, value, op),
            }
        });
        Pair { pixels, word: None, column: Column::Several, beside: None }
    }

    /// Its word is mostly a constant, since a compiler knows the low bits of each column.
    fn placed(&mut self, value: Value) -> Pair {
        let pair = self.apart(value);
        let range = self.ranges.get(value).filter(|&range| HALF.contains(range));
        Pair {
            word: range.map(|_| joined(&mut self.builder, pair.pixels)),
            column: Column::Place,
            ..pair
        }
    }

    fn together(&mut self, value: Value, column: Column) -> Option<Pair> {
        self.of_words(value, column, |this, shift| {
            let operand = |operand: Value| {
                let Pair { word, beside, .. } = this.pairs[operand.index()];
                let word = if shift == 0 { word? } else { beside?[usize::from(shift > 0)] };
                Some((word, this.ranges.get(operand)?))
            };
            let operands = this.old[value].op.operands().map(operand);
            let word = this.operation(value, &operands.collect::<Option<Vec<_>>>()?)?;
            this.old.label(value).into_iter().for_each(|label| this.builder.label(word, label));
            Some(word)
        })
    }

    /// A value whose `word` is known for the pair so many columns from this one.
    fn of_words(
        &mut self,
        value: Value,
        column: Column,
        word: impl Fn(&mut Self, i32) -> Option<Value>,
    ) -> Option<Pair> {
        let (ty, range) = (self.old[value].ty, self.ranges.get(value).filter(|&own| fits(own))?);
        let is_odd = matches!(column, Column::One(dx) if dx % 2 != 0);
        let words = if is_odd { [word(self, -1)?, word(self, 1)?] } else { [word(self, 0)?; 2] };
        let (b, bias) = (&mut self.builder, bias(range));
        let parted = words.map(|word| raised(b, word, bias));
        let pixels = [0, 1].map(|side| half(b, parted[side], (side == 1) != is_odd, (bias, ty)));
        let word = match is_odd {
            true => {
                let between = b.binary(Binary::InnerHalves, parted[0], parted[1]);
                raised(b, between, -bias)
            }
            false => words[0],
        };
        Some(Pair { pixels, word: Some(word), column, beside: is_odd.then_some(words) })
    }

    /// The word of `value`, if its operation works on words.
    fn operation(&mut self, value: Value, operands: &[Operand]) -> Option<Value> {
        use Binary::{Add, And, Max, MaxHalves, Min, MinHalves, Mul, Or, Shl, Shr, Sub, Xor};
        let (Node { op, ty }, b) = (self.old[value], &mut self.builder);
        let uniform = |operand: Value| {
            let pair = self.pairs[operand.index()];
            (pair.column == Column::None).then_some(pair.pixels[0])
        };
        let places = |count| {
            let places = self.old.constant(count)?.to_i128();
            (0..ty.bits().min(16).into()).contains(&places).then_some(places)
        };
        Some(match (op, operands) {
            (Op::Cast(_), &[a]) if ty == ScalarType::U8 && self.ranges.may_wrap(value) => {
                let (parted, _) = parted(b, a, 0x100)?;
                b.binary_with(And, parted, 0xff * ONES)
            }
            _ if self.ranges.may_wrap(value) => return None,
            (Op::Cast(_), &[(a, _)]) => a,
            (Op::Unary(Unary::Neg, _), &[(a, _)]) => b.unary(Unary::Neg, a),
            (Op::Unary(Unary::Not, _), &[(a, _)]) if ty == ScalarType::Bool => {
                b.binary_with(Xor, a, ONES)
            }
            (Op::Unary(Unary::Abs, _), &[(a, Range { min, max })]) => {
                let negated = (b.unary(Unary::Neg, a), Range { min: -max, max: -min });
                either(b, [operands[0], negated], |b, x, y| b.binary(MaxHalves, x, y))?
            }
            (Op::Binary(op @ (Add | Sub), ..), &[(x, _), (y, _)]) => b.binary(op, x, y),
            (Op::Binary(Mul, first, second), &[(x, _), (y, _)]) => {
                let (word, factor) =
                    uniform(first).map(|by| (y, by)).or(Some(x).zip(uniform(second)))?;
                let factor = b.cast(factor, ScalarType::U32);
                b.binary(Mul, factor, word)
            }
            (Op::Binary(Shl, _, count), &[(a, _), _]) => b.binary_with(Shl, a, places(count)?),
            (Op::Binary(Shr, _, count), &[a, _]) => {
                let places = places(count)?;
                let (parted, bias) = parted(b, a, 1 << places)?;
                let shifted = b.binary_with(Shr, parted, places);
                let masked = b.binary_with(And, shifted, (HALF.max >> places) * ONES);
                raised(b, masked, -(bias >> places))
            }
            (Op::Binary(op @ (And | Or | Xor), ..), &[(x, left), (y, right)])
                if HALF.contains(left.union(right)) =>
            {
                b.binary(op, x, y)
            }
            (Op::Binary(op @ (Min | Max), ..), &[x, y]) => {
                let op = if op == Min { MinHalves } else { MaxHalves };
                either(b, [x, y], |b, x, y| b.binary(op, x, y))?
            }
            (Op::Compare(op, ..), &[x, y]) => compared(b, op, x, y)?,
            (Op::Select(condition, ..), &[(flags, _), x, y]) => match uniform(condition) {
                Some(condition) => b.select(condition, x.0, y.0),
                None => either(b, [x, y], |b, then, otherwise| {
                    let (mask, change) =
                        (b.binary_with(Mul, flags, HALF.max), b.binary(Xor, then, otherwise));
                    let taken = b.binary(And, change, mask);
                    b.binary(Xor, otherwise, taken)
                })?,
            },
            _ => return None,
        })
    }
}

impl Column {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

fn bias(range: Range) -> i128 {
    -range.min.min(0)
}

fn fits(range: Range) -> bool {
    range.max.max(0) + bias(range) <= HALF.max
}

fn joined(b: &mut BodyBuilder, pixels: [Value; 2]) -> Value {
    let [left, right] = pixels.map(|pixel| b.cast(pixel, ScalarType::U32));
    let high = b.binary_with(Binary::Shl, right, 16);
    b.binary(Binary::Or, left, high)
}

/// Adds `bias` to both pixels.
fn raised(b: &mut BodyBuilder, word: Value, bias: i128) -> Value {
    b.binary_with(if bias < 0 { Binary::Sub } else { Binary::Add }, word, bias.abs() * ONES)
}

/// A word whose halves are its pixels plus a multiple of `unit`, and that bias.
fn parted(b: &mut BodyBuilder, (word, range): Operand, unit: i128) -> Option<(Value, i128)> {
    let bias = (bias(range) + unit - 1) / unit * unit;
    (range.max + bias <= HALF.max).then(|| (raised(b, word, bias), bias))
}

/// One pixel of a word that has been raised by `bias`.
fn half(b: &mut BodyBuilder, word: Value, is_high: bool, (bias, ty): (i128, ScalarType)) -> Value {
    let bits = if is_high {
        b.binary_with(Binary::Shr, word, 16)
    } else {
        b.binary_with(Binary::And, word, HALF.max)
    };
    let signed = b.cast(bits, ScalarType::I32);
    let pixel = b.binary_with(Binary::Sub, signed, bias);
    if ty == ScalarType::Bool {
        let zero = b.constant(0i32);
        return b.compare(Compare::Ne, pixel, zero);
    }
    b.cast(if bias == 0 { bits } else { pixel }, ty)
}

/// Each half from one of two words, as `choose` does it for words whose halves are parted.
fn either(
    b: &mut BodyBuilder,
    [(x, left), (y, right)]: [Operand; 2],
    choose: impl FnOnce(&mut BodyBuilder, Value, Value) -> Value,
) -> Option<Value> {
    let (x, bias) = parted(b, (x, left.union(right)), 1)?;
    let y = raised(b, y, bias);
    let chosen = choose(b, x, y);
    Some(raised(b, chosen, -bias))
}

/// A word of flags, which are the top bits of the halves of a difference.
fn compared(b: &mut BodyBuilder, op: Compare, x: Operand, y: Operand) -> Option<Value> {
    if matches!(op, Compare::Eq | Compare::Ne) {
        let (lower, higher) = (compared(b, Compare::Lt, x, y)?, compared(b, Compare::Gt, x, y)?);
        let differs = b.binary(Binary::Or, lower, higher);
        return Some(b.binary_with(Binary::Xor, differs, if op == Compare::Eq { ONES } else { 0 }));
    }
    let (low, high) = if matches!(op, Compare::Lt | Compare::Le) { (x, y) } else { (y, x) };
    let bias = 0x8000 - i128::from(matches!(op, Compare::Lt | Compare::Gt));
    let range = high.1.apply(Binary::Sub, low.1)?.apply(Binary::Add, Range::point(bias))?;
    let difference = b.binary(Binary::Sub, high.0, low.0);
    let parted = raised(b, difference, bias);
    let tops = b.binary_with(Binary::Shr, parted, 15);
    HALF.contains(range).then(|| b.binary_with(Binary::And, tops, ONES))
}
