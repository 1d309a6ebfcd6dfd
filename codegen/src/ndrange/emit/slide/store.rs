//! Stores rows of registers to global memory, in aligned vectors.

use serde::Serialize;

use crate::ir::{ImageId, ScalarType};
use crate::ndrange::emit::kernel::FusedKernel;
use crate::ndrange::emit::place::{Place, at, term};
use crate::ndrange::emit::signature::rows_plus;
use crate::ndrange::emit::vectors::{Access, abreast, widest};
use crate::ndrange::plan::{Member, Shape, Thinning};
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
    /// The test that the work-item stores row `y`.
    test: String,
    line: String,
    #[serde(flatten)]
    form: Form,
    /// The image in each channel, and the columns of it from one that is stored to the next.
    #[serde(skip)]
    channels: Vec<ImageId>,
    #[serde(skip)]
    step: u32,
    /// The columns that the stage computes left of the work-item's own.
    #[serde(skip)]
    margin: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    Accesses(Vec<Access>),
    /// Narrow pixels go as vectors of words instead, each to a column.
    Words(Vec<(String, Vec<String>)>),
    /// The same, one after the other from a column, for a warp to store abreast.
    Abreast {
        column: String,
        vectors: Vec<Vec<String>>,
    },
}

/// Where the pixels of a row lie in its registers.
struct Registers<'a> {
    array: &'a str,
    ty: ScalarType,
    channels: u32,
    is_packed: bool,
    /// The pixels before the work-item's own.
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
        let is_packed =
            place.sides.is_none() && kernel.fused.group.packed_outputs.contains(&channels[0]);
        let array = names.fresh(&format!("{}_row", place.pointer));
        let registers = Registers { array: &array, ty, channels: count, is_packed, margin };
        let is_abreast = abreast(kernel.context, kernel.fused, channels[0], place).is_some();
        let first = Place { channel: 0, ..place.clone() }.column(&x);
        let form = registers.form(kernel, first, vector * count, is_abreast);

        let mut tests = owns(kernel.fused.shape, member, !is_abreast);
        tests.extend((down > 1).then(|| format!("y % {down} == 0")));
        if let Some([width, height]) = &place.sides {
            tests.extend([format!("{y} < {height}"), format!("!edge || {x} < {width}")]);
        }
        let length = (margin + vector + member.halo.right.div_ceil(step)) * count;
        let in_words = ty.bytes() < 4 && !matches!(form, Form::Accesses(_));
        Self {
            ty: storage_type(if in_words { ScalarType::U32 } else { ty }, 1),
            length: if is_packed { length / 2 } else { length },
            is_packed,
            test: all_of(&tests),
            line: place.line(&y),
            form,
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

impl Registers<'_> {
    /// How so many `elements` are stored from the column `first` on.
    fn form(
        &self,
        kernel: &FusedKernel<'_>,
        first: String,
        elements: u32,
        is_abreast: bool,
    ) -> Form {
        let (lanes, size) = (widest(self.ty, elements), self.ty.bytes() as u32);
        let starts = (0..elements).step_by(lanes as usize);
        let words = |start: u32| {
            let firsts = (start * size..(start + lanes) * size).step_by(4);
            firsts.map(|byte| self.word(kernel, byte)).collect()
        };
        if is_abreast {
            kernel.helpers.need(Helper::storing_abreast(lanes * size / 4));
            Form::Abreast { column: first, vectors: starts.map(words).collect() }
        } else if size < 4 && lanes * size >= 4 {
            Form::Words(starts.map(|start| (offset(&first, start), words(start))).collect())
        } else {
            let before = self.margin * self.channels;
            let access = |start| Access::new(self.ty, lanes, offset(&first, start), before + start);
            Form::Accesses(starts.map(access).collect())
        }
    }

    /// The register that holds a byte of the row, and its place there.
    fn find(&self, byte: u32) -> (u32, u32) {
        let (size, count) = (self.ty.bytes() as u32, self.channels);
        let (pixel, channel) = (self.margin + byte / size / count, byte / size % count);
        match self.is_packed {
            true => (pixel / 2 * count + channel, pixel % 2 * 2 + byte % size),
            false => (pixel * count + channel, byte % size),
        }
    }

    /// The word that starts at the byte `first`.
    fn word(&self, kernel: &FusedKernel<'_>, first: u32) -> String {
        let (array, bytes) = (self.array, [0, 1, 2, 3].map(|n| self.find(first + n)));
        let mut registers = bytes.map(|(register, _)| register).to_vec();
        registers.sort_unstable();
        registers.dedup();
        let (mut word, mut places) =
            (format!("{array}[{}]", registers[0]), bytes.map(|(_, place)| place));
        for &next in &registers[1..] {
            kernel.helpers.need(Helper::Permute);
            let order = (0..4).rev().map(|n| places[n] + if bytes[n].0 == next { 4 } else { 0 });
            let order = order.fold(0, |all, byte| all << 4 | byte);
            word = format!("permute({word}, {array}[{next}], {order:#06x})");
            (0..4).filter(|&n| bytes[n].0 <= next).for_each(|n| places[n] = n as u32);
        }
        if self.ty.is_float() { format!("as_uint({word})") } else { word }
    }
}

/// The tests that a member's row `y` is in the frame and the work-item's own, and maybe its `columns` too.
pub(super) fn owns(shape: Shape, member: &Member, columns: bool) -> Vec<String> {
    let tests = [
        (columns && shape.apron > 0).then(|| "owns_columns".to_owned()),
        (member.halo.along() > 0)
            .then(|| format!("y >= y0 && y < y0 + {}", rows_plus(shape, 1, 0))),
        Some("!edge || y < height".to_owned()),
    ];
    tests.into_iter().flatten().collect()
}

/// The test that all hold.
pub(super) fn all_of(tests: &[String]) -> String {
    let closed = |test: &String| match tests.len() > 1 && test.contains("||") {
        true => format!("({test})"),
        false => test.clone(),
    };
    tests.iter().map(closed).collect::<Vec<_>>().join(" && ")
}

fn divided(position: Expression, by: u32) -> Expression {
    if by == 1 { position } else { position.infix("/", term(&by.to_string())) }
}
