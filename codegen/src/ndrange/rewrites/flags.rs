//! Packs the outcomes of comparisons into a word a byte at a time, as a census or a corner test needs them.
//! A register holds four times as many bytes as words.

use crate::ir::{Binary, Body, BodyBuilder, Op, ScalarType, Value};

/// Fewer cost no more as they were written.
const FEWEST_FLAGS: usize = 4;

/// The `bool` in each bit of an integer whose other bits are 0.
type Flags = Vec<(Value, u32)>;

/// The same with each integer that consists of flags put together from its bytes.
pub fn with_flags_in_bytes(body: &Body) -> Body {
    let (mut known, mut is_needed) = (Vec::new(), vec![false; body.nodes().len()]);
    body.results().iter().for_each(|result| is_needed[result.index()] = true);
    for (value, node) in body.nodes() {
        let own = flags(body, value, &known);
        node.op.operands().for_each(|operand| is_needed[operand.index()] |= own.is_none());
        known.push(own);
    }
    let mut moved = Vec::new();
    body.rewritten(|builder, old, node| {
        let new = match &known[old.index()] {
            Some(flags) if is_needed[old.index()] && flags.len() >= FEWEST_FLAGS => {
                let flags = flags.iter().map(|&(flag, bit)| (moved[flag.index()], bit));
                packed(builder, node.ty, &flags.collect())
            }
            _ => builder.add(node),
        };
        moved.push(new);
        new
    })
}

fn flags(body: &Body, value: Value, known: &[Option<Flags>]) -> Option<Flags> {
    use Binary::{Add, Mul, Or, Shl, Xor};
    let (op, ty) = (body[value].op, body[value].ty);
    let of = |value: Value| known[value.index()].clone();
    let bit = |value| body.constant(value).map(|it| it.raw()).filter(|it| it.is_power_of_two());
    let shifted = |value, places: u32| {
        Some(of(value)?.into_iter().map(|(flag, bit)| (flag, bit + places)).collect())
    };
    let flags: Flags = match op {
        _ if !ty.is_integer() => return None,
        Op::Const(number) if number.raw() == 0 => Vec::new(),
        Op::Cast(flag) if body[flag].ty == ScalarType::Bool => vec![(flag, 0)],
        Op::Cast(a) => of(a)?,
        Op::Binary(Shl, a, places) => shifted(a, body.constant(places)?.raw().min(64) as u32)?,
        Op::Binary(Mul, a, b) => {
            [(a, b), (b, a)].into_iter().find_map(|(a, b)| shifted(a, bit(b)?.ilog2()))?
        }
        Op::Binary(Add | Or | Xor, a, b) => [of(a)?, of(b)?].concat(),
        Op::Select(flag, then, otherwise) => {
            let before = of(otherwise)?;
            let added = match body[then].op {
                Op::Binary(Add | Or | Xor, a, b) if a == otherwise => b,
                _ if before.is_empty() => then,
                _ => return None,
            };
            [before, vec![(flag, bit(added)?.ilog2())]].concat()
        }
        _ => return None,
    };
    // A flag in the sign would spread to other bits in a cast.
    let (room, mut taken) = (ty.bits() - u32::from(ty.is_signed()), 0u64);
    let is_free = |&(_, bit): &(Value, u32)| {
        let is_free = bit < room && taken >> bit & 1 == 0;
        taken |= 1 << (bit % 64);
        is_free
    };
    flags.iter().all(is_free).then_some(flags)
}

fn packed(builder: &mut BodyBuilder, ty: ScalarType, flags: &Flags) -> Value {
    let (zero, none) = (builder.number(ty, 0), builder.constant(0u8));
    (0..ty.bits() / 8).fold(zero, |word, byte| {
        let own = flags.iter().filter(|(_, bit)| bit / 8 == byte);
        let bits = own.fold(none, |bits, &(flag, bit)| {
            let mask = builder.constant(1u8 << (bit % 8));
            let with = builder.binary(Binary::Or, bits, mask);
            builder.select(flag, with, bits)
        });
        let (wide, places) = (builder.cast(bits, ty), builder.number(ty, (8 * byte).into()));
        let part = builder.binary(Binary::Shl, wide, places);
        builder.binary(Binary::Or, word, part)
    })
}
