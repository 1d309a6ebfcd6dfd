//! Functions that part and join the channels of pixels, a cache line of each at a time. A compiler
//! finds several times as many instructions for a loop over the pixels.

use serde::Serialize;

use crate::ir::ScalarType;
use crate::opencl::storage_type;

/// One such function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shuffle {
    joins: bool,
    bytes: u32,
    channels: u32,
}

/// The same as the template writes it. Its operands are `given0`, `given1` and so on.
#[derive(Serialize)]
pub(super) struct Definition {
    name: String,
    joins: bool,
    channels: u32,
    /// Whether it moves bytes two at a time.
    pairs: bool,
    ty: String,
    statements: Vec<String>,
    results: Vec<String>,
}

impl Shuffle {
    const BYTES: [u32; 3] = [1, 2, 4];
    const CHANNELS: [u32; 3] = [2, 3, 4];

    /// The one that `joins` or else parts so many channels of `element`, if there is one.
    pub fn new(joins: bool, element: ScalarType, channels: u32) -> Option<Self> {
        let bytes = element.bytes() as u32;
        let exists = Self::BYTES.contains(&bytes) && Self::CHANNELS.contains(&channels);
        exists.then_some(Self { joins, bytes, channels })
    }

    /// The pixels that one call moves.
    pub fn columns(self) -> u32 {
        64 / self.bytes
    }

    /// It has a capital, as no user's name does.
    pub fn name(self) -> String {
        let verb = if self.joins { "Join" } else { "Part" };
        let element = ["Bytes", "Shorts", "Words"][self.bytes.ilog2() as usize];
        format!("{verb}{}{element}", self.channels)
    }

    pub(super) fn definition(self) -> Definition {
        let Self { joins, bytes, channels } = self;
        let (element, lanes) =
            if bytes == 4 { (ScalarType::U32, 16) } else { (ScalarType::U16, 32) };
        let (ty, mut statements) = (storage_type(element, lanes), Vec::new());
        let mut declare = |stem: &str, values: Vec<String>| {
            let each = values.iter().enumerate();
            statements.extend(each.map(|(at, value)| format!("const {ty} {stem}{at} = {value};")));
        };
        // Where the lane `at` of all the results is among all the operands.
        let origin = |at: u32| match joins {
            true => at % channels * lanes + at / channels,
            false => at % lanes * channels + at / lanes,
        };
        let shuffled = |stem| {
            let one =
                |result| picked(stem, (0..lanes).map(|it| origin(result * lanes + it)), lanes);
            Vec::from_iter((0..channels).map(one))
        };
        let results = match (bytes, joins) {
            (1, true) => {
                let byte = |at: u32| (at % channels, at / channels);
                let word = |at| paired("given", [byte(2 * at), byte(2 * at + 1)]);
                declare("words", (0..channels).map(word).collect());
                shuffled("words")
            }
            (1, false) => {
                declare("words", shuffled("given"));
                let byte = |at: u32| (at / 2, at % 2);
                (0..channels).map(|at| paired("words", [byte(at), byte(channels + at)])).collect()
            }
            _ => shuffled("given"),
        };
        declare("result", results);
        let results = (0..channels).map(|at| format!("result{at}")).collect();
        Definition {
            name: self.name(),
            joins,
            channels,
            pairs: bytes == 1,
            ty,
            statements,
            results,
        }
    }
}

/// The vector of the lanes at `origins`, which count through the variables `stem0`, `stem1` and so on.
fn picked(stem: &str, origins: impl Iterator<Item = u32>, lanes: u32) -> String {
    let origins: Vec<_> = origins.collect();
    let last = origins.iter().max().expect("a vector has lanes") / lanes;
    (1..=last).fold(format!("{stem}0"), |so_far, next| {
        let lane = |(own, &origin): (u32, &u32)| match origin / lanes {
            vector if vector == next => lanes + origin % lanes,
            0 if next == 1 => origin,
            _ => own,
        };
        let order: Vec<_> = (0..).zip(&origins).map(|it| lane(it).to_string()).collect();
        format!("__builtin_shufflevector({so_far}, {stem}{next}, {})", order.join(", "))
    })
}

/// Words of two bytes. Each comes from the variable with that number, and from its low half or its high one.
fn paired(stem: &str, [(low, low_half), (high, high_half)]: [(u32, u32); 2]) -> String {
    let low = format!("{stem}{low} {}", ["& (ushort)0xff", ">> 8"][low_half as usize]);
    let high = format!("{stem}{high} {}", ["<< 8", "& (ushort)0xff00"][high_half as usize]);
    format!("({low}) | ({high})")
}
