//! What gathers, contractions and scatters compute.

use rayon::prelude::*;
use stencl_manifest::{Element, Frame, Size, with_element};

use super::Evaluator;
use super::reference::{rows, store};
use crate::ir::{
    Body, Contraction, Engine, Field, Gather, ImageId, Prelude, Scalar, ScalarType, Scatter,
};

/// The lanes that every evaluator has.
pub const LANES: usize = 64;
/// Adding this to an `f32` of a smaller magnitude than any frame leaves a whole number in its low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// All that an engine reads.
pub struct Inputs<'a> {
    /// The frame's size.
    pub size: Size,
    /// The graph's arguments.
    pub arguments: &'a [Scalar],
    /// Each image, as one channel.
    pub frame_of: &'a dyn Fn(ImageId) -> &'a Frame,
}

/// The words of each view or item.
pub struct Words {
    all: Vec<u32>,
    each: usize,
}

pub(super) fn run(engine: &Engine, inputs: &Inputs<'_>) -> Vec<Frame> {
    match engine {
        Engine::Gather(own) => gather(own, inputs),
        Engine::Contraction(own) => contract(own, inputs),
        Engine::Scatter(own) => scatter(own, inputs),
    }
}

impl Words {
    /// Runs `prelude` at each of `count` positions.
    pub fn new(prelude: &Prelude, count: usize, inputs: &Inputs<'_>) -> Self {
        let [records, tables] =
            [&prelude.records, &prelude.tables].map(|images| inputs.frames(images));
        let evaluator = Evaluator::new(&prelude.body, inputs.arguments, &tables);
        let each = prelude.body.results().len().max(1);
        let mut all = vec![0; count * each];
        all.par_chunks_mut(LANES * each).enumerate().for_each_init(
            || evaluator.clone(),
            |evaluator, (at, words)| {
                let first = at * LANES;
                evaluator.evaluate(words.len() / each, [0; 3], |tap, out| {
                    match tap.input.checked_sub(1) {
                        Some(record) => copy(records[record], first, out),
                        None => out
                            .iter_mut()
                            .zip(first as u64..)
                            .for_each(|(lane, position)| *lane = position),
                    }
                });
                for word in 0..prelude.body.results().len() {
                    let own = words.iter_mut().skip(word).step_by(each);
                    own.zip(evaluator.result(word)).for_each(|(own, &raw)| *own = raw as u32);
                }
            },
        );
        Self { all, each }
    }

    /// Those of each position, in order.
    pub fn iter(&self) -> std::slice::ChunksExact<'_, u32> {
        self.all.chunks_exact(self.each)
    }

    /// Those of one position.
    pub fn at(&self, position: usize) -> &[u32] {
        &self.all[position * self.each..][..self.each]
    }
}

impl Inputs<'_> {
    fn frames(&self, images: &[ImageId]) -> Vec<&Frame> {
        images.iter().map(|&image| (self.frame_of)(image)).collect()
    }
}

impl Field {
    /// Its value among an item's words.
    pub fn of(self, item: &[u32]) -> i32 {
        item[self as usize] as i32
    }
}

/// Fills `out` with the elements of `frame` from `first` on.
fn copy(frame: &Frame, first: usize, out: &mut [u64]) {
    let each = frame.element().bytes();
    let bytes = &frame.bytes()[first * each..][..out.len() * each];
    with_element!(frame.element(), T => {
        let elements: &[T] = bytemuck::checked::cast_slice(bytes);
        out.iter_mut().zip(elements).for_each(|(lane, element)| *lane = element.to_raw());
    });
}

/// The pixel before a coordinate, and the share of the one after. A whole coordinate may be either's.
pub fn straddle(coordinate: f32) -> (i32, f32) {
    let rounded = (coordinate - 0.5) + ROUNDER;
    (rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32, coordinate - (rounded - ROUNDER))
}

/// Whether any of the four pixels from `[column, row]` on lies in an image of `size`.
pub fn touches([column, row]: [i32; 2], size: Size) -> bool {
    column.wrapping_add(1) as u32 <= size.width && row.wrapping_add(1) as u32 <= size.height
}

fn bilinear<T: Element>(pixels: &[T], size: Size, place: [u64; 2]) -> f32 {
    let [(column, across), (row, down)] = place.map(|raw| straddle(f32::from_raw(raw)));
    if !touches([column, row], size) {
        return 0.0;
    }
    let pixel = |x: i32, y: i32| match (x as u32) < size.width && (y as u32) < size.height {
        true => match Into::<Scalar>::into(pixels[y as usize * size.width as usize + x as usize]) {
            whole if !T::TYPE.is_float() => whole.to_i128() as f32,
            real => real.to_f64() as f32,
        },
        false => 0.0,
    };
    let blend = |a: f32, b: f32, share: f32| share.mul_add(b, (-share).mul_add(a, a));
    let [upper, lower] =
        [row, row + 1].map(|y| blend(pixel(column, y), pixel(column + 1, y), across));
    blend(upper, lower, down)
}

/// Fills `out` with the layer `view` of `frame`, at a column and a row for each lane.
fn sample(frame: &Frame, view: usize, [columns, rows]: [&[u64]; 2], out: &mut [u64]) {
    let length = frame.bytes().len() / frame.size().layers as usize;
    let bytes = &frame.bytes()[view * length..][..length];
    with_element!(frame.element(), T => {
        let pixels: &[T] = bytemuck::checked::cast_slice(bytes);
        for ((lane, &column), &row) in out.iter_mut().zip(columns).zip(rows) {
            *lane = bilinear(pixels, frame.size(), [column, row]).to_raw();
        }
    });
}

/// Frames for the results of `body`. `fill` gets its state, and the place and the sums of a run of pixels.
fn by_runs<State>(
    body: &Body,
    size: Size,
    state: impl Fn() -> State + Sync + Send,
    fill: impl Fn(&mut State, [i32; 3], &mut [Vec<u64>]) + Sync + Send,
) -> Vec<Frame> {
    let (width, height) = (size.width as usize, size.height as usize);
    let types: Vec<_> = body.results().iter().map(|&result| body[result].ty).collect();
    let mut results: Vec<_> = types.iter().map(|&ty| Frame::zeroed(ty, size)).collect();
    rows(&mut results).par_iter_mut().enumerate().for_each_init(state, |state, (at, row)| {
        for start in (0..width).step_by(LANES) {
            let mut sums = vec![vec![0; LANES.min(width - start)]; types.len()];
            fill(state, [start, at % height, at / height].map(|own| own as i32), &mut sums);
            for ((sum, &ty), bytes) in sums.iter().zip(&types).zip(row.iter_mut()) {
                store(ty, sum, start, bytes);
            }
        }
    });
    results
}

fn gather(gather: &Gather, inputs: &Inputs<'_>) -> Vec<Frame> {
    let source = inputs.frames(&gather.source);
    let (size, channels) = (source[0].size(), source.len());
    let views = Words::new(&gather.prelude, size.layers as usize, inputs);
    let first_sum = channels + gather.locate.results().len() - 2;
    let add = gather.term.accumulating(first_sum, false);
    let evaluators = [&gather.locate, &add].map(|body| Evaluator::new(body, inputs.arguments, &[]));
    by_runs(
        &add,
        inputs.size,
        || evaluators.clone(),
        |[locate, add], place, sums| {
            for (view, words) in views.iter().enumerate() {
                let lanes = sums[0].len();
                locate.evaluate(lanes, place, |tap, out| out.fill(words[tap.input].into()));
                add.evaluate(lanes, place, |tap, out| match source.get(tap.input) {
                    Some(frame) => sample(frame, view, [0, 1].map(|at| locate.result(at)), out),
                    None if tap.input < first_sum => {
                        out.copy_from_slice(&locate.result(tap.input - channels + 2)[..lanes]);
                    }
                    None => out.copy_from_slice(&sums[tap.input - first_sum]),
                });
                sums.iter_mut()
                    .enumerate()
                    .for_each(|(at, sum)| sum.copy_from_slice(&add.result(at)[..lanes]));
            }
        },
    )
}

fn contract(Contraction { factors, start, fold }: &Contraction, inputs: &Inputs<'_>) -> Vec<Frame> {
    let [left, right] = factors.map(inputs.frame_of);
    let (depth, width) = (left.size().width as usize, inputs.size.width as usize);
    let evaluator = Evaluator::new(fold, inputs.arguments, &[]);
    by_runs(
        fold,
        inputs.size,
        || evaluator.clone(),
        |fold, [x, y, _], sums| {
            let (sums, [x, y]) = (&mut sums[0], [x, y].map(|own| own as usize));
            sums.fill(start.raw());
            for k in 0..depth {
                let lanes = sums.len();
                fold.evaluate(lanes, [0; 3], |tap, out| match tap.input {
                    0 => out.copy_from_slice(sums),
                    1 => out.fill(left.element_at(y * depth + k).raw()),
                    _ => copy(right, k * width + x, out),
                });
                sums.copy_from_slice(&fold.result(0)[..lanes]);
            }
        },
    )
}

/// Floats are summed in `f64`, so that the reference has no order to speak of.
fn scatter(scatter: &Scatter, inputs: &Inputs<'_>) -> Vec<Frame> {
    const BAND: usize = 16;
    let items = Words::new(
        &scatter.prelude,
        (inputs.frame_of)(scatter.prelude.records[0]).size().pixels(),
        inputs,
    );
    let (table, term, width) =
        (inputs.frames(scatter.table()), &scatter.term, inputs.size.width as usize);
    let types: Vec<_> = term.results().iter().map(|&result| term[result].ty).collect();
    let step = scatter
        .weights
        .as_ref()
        .map_or(1, |own| inputs.arguments[own.oversample.index()].raw() as i32);
    let Size { width: columns, height: rows, .. } =
        table.first().map_or(Size::new(1, 1), |own| own.size());
    let mut folded: Vec<_> = (1 - columns as i32..columns as i32).collect();
    folded.sort_by_key(|column| (column + columns as i32 - 1) % step);

    let evaluator = Evaluator::new(term, inputs.arguments, &[]);
    let mut sums = vec![0u64; inputs.size.pixels() * types.len()];
    sums.par_chunks_mut(BAND * width * types.len()).enumerate().for_each_init(
        || evaluator.clone(),
        |term, (band, sums)| {
            let (top, mut offsets) = ((band * BAND) as i32, Vec::new());
            for item in items.iter() {
                let [x, y, radius] =
                    [Field::X, Field::Y, Field::Radius].map(|field| field.of(item));
                if radius < 0 {
                    continue;
                }
                offsets.clear();
                for dy in (-radius).max(top - y)..=radius.min(top + BAND as i32 - 1 - y) {
                    offsets.extend((-radius..=radius).map(|dx| [dx, dy]));
                }
                let entry = |[dx, dy]: [i32; 2]| {
                    let row = Field::Plane.of(item) as u32 * rows
                        + (Field::Row.of(item) + dy * step).unsigned_abs();
                    row as usize * columns as usize
                        + folded[(Field::Column.of(item) + dx) as usize].unsigned_abs() as usize
                };
                for offsets in offsets.chunks(LANES) {
                    term.evaluate(offsets.len(), [0; 3], |tap, out| {
                        let lanes = out.iter_mut().zip(offsets);
                        match tap.input.checked_sub(table.len()) {
                            None => {
                                let weights: &[u32] =
                                    bytemuck::cast_slice(table[tap.input].bytes());
                                lanes.for_each(|(lane, &offset)| {
                                    *lane = weights[entry(offset)].into()
                                });
                            }
                            Some(axis @ 0..2) => {
                                lanes.for_each(|(lane, offset)| *lane = offset[axis].to_raw())
                            }
                            Some(word) => out.fill(item[Field::COUNT + word - 2].into()),
                        }
                    });
                    for (at, &ty) in types.iter().enumerate() {
                        for (&[dx, dy], &raw) in offsets.iter().zip(term.result(at)) {
                            let sum = &mut sums[((y + dy - top) as usize * width
                                + (x + dx) as usize)
                                * types.len()
                                + at];
                            *sum = match ty {
                                ScalarType::F32 => {
                                    (f64::from_bits(*sum) + f64::from(f32::from_raw(raw))).to_bits()
                                }
                                _ => sum.wrapping_add(raw),
                            };
                        }
                    }
                }
            }
        },
    );
    let frame = |(at, &ty): (usize, &ScalarType)| {
        let (mut frame, own) =
            (Frame::zeroed(ty, inputs.size), sums.iter().skip(at).step_by(types.len()));
        let word = |sum: u64| {
            if ty.is_float() { (f64::from_bits(sum) as f32).to_bits() } else { sum as u32 }
        };
        bytemuck::cast_slice_mut(frame.bytes_mut())
            .iter_mut()
            .zip(own)
            .for_each(|(to, &sum)| *to = word(sum));
        frame
    };
    let skipped = items.iter().filter(|item| Field::Radius.of(item) < 0).count() as u32;
    types
        .iter()
        .enumerate()
        .map(frame)
        .chain([Frame::from_pixels(Size::new(1, 1), &[skipped])])
        .collect()
}
