//! Stores rows of registers to global memory, in aligned vectors.

use serde::Serialize;

use super::load::widest;
use crate::ir::{ImageId, ScalarType};
use crate::ndrange::emit::kernel::FusedKernel;
use crate::ndrange::emit::place::{Place, at, term};
use crate::ndrange::emit::vectors::Access;
use crate::ndrange::plan::{Member, Thinning};
use crate::ndrange::rewrites::Part;
use crate::ndrange::source::Helper;
use crate::opencl::{Expression, Names, offset, storage_type};

/// A row of registers that goes to global memory.
#[derive(Serialize)]
pub(super) struct Store {
    array: String,
    ty: String,
    length: u32,
    /// Whether the row is of words with two pixels each.
    #[serde(skip)]
    is_packed: bool,
    /// The tests that row `y` is one that the image has, if that lacks some.
    tests: Vec<String>,
    line: String,
    accesses: Vec<Access>,
    /// Narrow pixels go as vectors of words instead, each to a column.
    words: Vec<(String, Vec<String>)>,
    /// The image in each channel, and the columns of it from one that is stored to the next.
    #[serde(skip)]
    channels: Vec<ImageId>,
    #[serde(skip)]
    step: u32,
    /// The columns that the stage computes left of the work-item's own.
    #[serde(skip)]
    margin: u32,
}

impl Store {
    /// One for each buffer that a member writes.
    pub(super) fn all(
        kernel: &FusedKernel<'_>,
        member: &Member,
        names: &mut Names<'_>,
    ) -> Vec<Self> {
        let results = &kernel.context.graph[member.id].results;
        let mut stores = Vec::new();
        for (place, positions) in kernel.stores(member) {
            let channels = positions.into_iter().map(|position| results[position]).collect();
            stores.push(Self::new(kernel, member, (place, channels), [1; 2], names));
        }
        for &Thinning { source, result, steps, .. } in &kernel.fused.group.thinned {
            if results.contains(&source) {
                let place = kernel.signature.destination(result).expect("it is an output");
                stores.push(Self::new(kernel, member, (place, vec![source]), steps, names));
            }
        }
        stores
    }

    fn new(
        kernel: &FusedKernel<'_>,
        member: &Member,
        (place, channels): (&Place, Vec<ImageId>),
        [step, down]: [u32; 2],
        names: &mut Names<'_>,
    ) -> Self {
        let (ty, count) = (kernel.context.graph[channels[0]].ty, place.channels);
        let (vector, margin) = (kernel.fused.shape.vector / step, member.halo.left.div_ceil(step));
        let [x, y] = [("x0", step), ("y", down)].map(|(name, by)| divided(term(name), by));
        let lanes = widest(kernel, ty).min(1 << vector.trailing_zeros());
        // The elements of a vector of pixels are as many aligned vectors as it has channels.
        let first = Place { channel: 0, ..place.clone() }.column(&x);
        let is_packed =
            place.sides.is_none() && kernel.fused.group.packed_outputs.contains(&channels[0]);
        let (size, array) = (ty.bytes() as u32, names.fresh(&format!("{}_row", place.pointer)));
        let in_words = size < 4 && lanes * size >= 4;
        let starts = (0..vector * count).step_by(lanes as usize);
        let access =
            |element| Access::new(ty, lanes, offset(&first, element), margin * count + element);
        // The register that holds a byte of the row, and its place there.
        let find = |byte: u32| {
            let (pixel, channel) = (margin + byte / size / count, byte / size % count);
            match is_packed {
                true => (pixel / 2 * count + channel, pixel % 2 * 2 + byte % size),
                false => (pixel * count + channel, byte % size),
            }
        };
        let words = |element: u32| {
            let firsts = (element * size..(element + lanes) * size).step_by(4);
            let words =
                firsts.map(|first| word(kernel, &array, [0, 1, 2, 3].map(|n| find(first + n))));
            (offset(&first, element), words.collect())
        };
        let length = (margin + vector + member.halo.right.div_ceil(step)) * count;
        let within = place.sides.iter().flat_map(|[width, height]| {
            [format!("{y} < {height}"), format!("(!edge || {x} < {width})")]
        });
        Self {
            ty: storage_type(if in_words { ScalarType::U32 } else { ty }, 1),
            length: if is_packed { length / 2 } else { length },
            is_packed,
            tests: (down > 1)
                .then(|| format!("y % {down} == 0"))
                .into_iter()
                .chain(within)
                .collect(),
            line: place.line(&y),
            accesses: starts.clone().filter(|_| !in_words).map(access).collect(),
            words: starts.filter(|_| in_words).map(words).collect(),
            array,
            channels,
            step,
            margin: member.halo.left,
        }
    }

    /// The statements that put `value` in the row, as that part of `image` at column `i`.
    pub(super) fn take(&self, image: ImageId, part: Part, value: &str) -> Vec<String> {
        let shift = match (part, self.is_packed) {
            (Part::Pixel(side), false) => side,
            (Part::Word, true) => 0,
            _ => return Vec::new(),
        };
        let (count, step) = (self.channels.len() as u32, self.step);
        let column = at("i", shift + self.margin.next_multiple_of(step) - self.margin);
        let test = match step {
            1 => String::new(),
            _ => format!("if ({} == 0) ", column.clone().infix("%", term(&step.to_string()))),
        };
        let first = Place::elements(&divided(column, if self.is_packed { 2 } else { step }), count);
        let channels = (0u32..).zip(&self.channels).filter(|&(_, &own)| own == image);
        channels
            .map(|(channel, _)| {
                format!("{test}{}[{}] = {value};", self.array, offset(&first, channel))
            })
            .collect()
    }
}

/// The word of these bytes, each by its register in `array` and its place there.
fn word(kernel: &FusedKernel<'_>, array: &str, bytes: [(u32, u32); 4]) -> String {
    let mut registers = bytes.map(|(register, _)| register).to_vec();
    registers.sort_unstable();
    registers.dedup();
    let (mut word, mut places) =
        (format!("{array}[{}]", registers[0]), bytes.map(|(_, place)| place));
    for &next in &registers[1..] {
        kernel.helpers.need(Helper::Permute);
        let order = (0..4).rev().map(|n| places[n] + if bytes[n].0 == next { 4 } else { 0 });
        word = format!(
            "permute({word}, {array}[{next}], {:#06x})",
            order.fold(0, |all, byte| all << 4 | byte)
        );
        (0..4).filter(|&n| bytes[n].0 <= next).for_each(|n| places[n] = n as u32);
    }
    word
}

fn divided(position: Expression, by: u32) -> Expression {
    if by == 1 { position } else { position.infix("/", term(&by.to_string())) }
}
