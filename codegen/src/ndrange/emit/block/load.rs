//! How the rows of views come from global memory into their rings.

use serde::Serialize;
use stencl_manifest::Target;

use super::nest::granule;
use crate::ir::{Border, ScalarType, Scale};
use crate::ndrange::emit::kernel::FusedKernel;
use crate::ndrange::emit::place::{Place, term};
use crate::ndrange::plan::View;
use crate::ndrange::plan::cpu::CACHE_LINE;
use crate::ndrange::source::Shuffle;
use crate::opencl::{MAX_LANES, offset, storage_type};

/// A compiler finds no shuffles for a loop that skips more elements.
pub(super) const MOST_CHANNELS: u32 = 8;

/// The function that `joins` or else parts the channels of `place`, if a kernel's vectors suit one.
pub(super) fn shuffle(
    kernel: &FusedKernel<'_>,
    joins: bool,
    element: ScalarType,
    place: &Place,
) -> Option<Shuffle> {
    let suits = |shuffle: &Shuffle| {
        kernel.context.target == Target::Cpu && shuffle.columns() <= granule(kernel)
    };
    Shuffle::new(joins, element, place.channels).filter(suits)
}

/// The copy of a row of one view, or of views of all channels of a buffer.
#[derive(Serialize)]
pub(super) struct Load {
    /// The address of row `y`.
    line: String,
    views: Vec<Part>,
    how: How,
    parting: Option<Parting>,
}

/// What AVX-512 does instead: calls of a function that parts so many columns.
#[derive(Serialize)]
struct Parting {
    function: String,
    columns: u32,
    /// For each channel, the view that takes it, if any does.
    views: Vec<Option<usize>>,
}

#[derive(Serialize)]
struct Part {
    position: usize,
    /// The position in the line of pixel `x`, and of the one that the border has there.
    column: String,
    border_column: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum How {
    /// So many pixels at once, as a type of their size, with the view's among those at `pixels`.
    Vectors { lanes: u32, ty: String, vector: String },
    /// A pixel at a time, which a CPU's compiler turns into vectors where the columns are regular.
    Pixels,
    /// The same for the `j` from `first` to `end`, which each stand for `repeats` of the kernel's columns.
    /// Those need no clamp, which would make a gather of each vector.
    Scaled { repeats: u32, first: i32, end: String, elements: Vec<String> },
}

impl Load {
    /// Those of the views at `positions`.
    pub(super) fn all(kernel: &FusedKernel<'_>, positions: &[usize]) -> Vec<Self> {
        let (views, sources) = (&kernel.fused.group.views, &kernel.signature.sources);
        let source = |at: usize| sources[at].as_ref().expect("it is loaded");
        let kin = |at: usize| {
            let View { border, layer, resampling, reach, halo, .. } = views[at];
            (&source(at).pointer, border, layer, resampling, reach, halo)
        };
        let (mut left, mut loads) = (positions.to_vec(), Vec::new());
        while let Some(&first) = left.first() {
            let mut together: Vec<_> =
                left.iter().copied().filter(|&at| kin(at) == kin(first)).collect();
            let channels = source(first).channels;
            let is_whole = together.len() == channels as usize && channels <= MOST_CHANNELS;
            together.truncate(if is_whole && kernel.context.target == Target::Cpu {
                channels as usize
            } else {
                1
            });
            left.retain(|at| !together.contains(at));
            let each: Vec<_> = together.into_iter().map(|at| (at, source(at))).collect();
            loads.push(Self::new(kernel, &each));
        }
        loads
    }

    fn new(kernel: &FusedKernel<'_>, sources: &[(usize, &Place)]) -> Self {
        let (view, source) = (&kernel.fused.group.views[sources[0].0], sources[0].1);
        let [across, along] = view.rules();
        let inside = |rule, position: &str, side| match rule {
            Border::Constant(_) => term(position),
            border => kernel.helpers.index(border, term(position), side),
        };
        let part = |&(position, source): &(usize, &Place)| Part {
            position,
            column: source.column(&term("x")),
            border_column: (view.reach.across() > 0)
                .then(|| source.column(&inside(across, "x", "width"))),
        };
        let how = match source.keeps_columns() {
            true if sources.len() == 1 => {
                How::vectors(kernel, kernel.context.graph[view.image].ty, source)
            }
            true => How::Pixels,
            false => How::scaled(sources).unwrap_or(How::Pixels),
        };
        let element = kernel.context.graph[view.image].ty;
        let parting = shuffle(kernel, false, element, source).filter(|_| source.keeps_columns());
        let taker = |channel| sources.iter().find(|(_, own)| own.channel == channel).map(|it| it.0);
        Self {
            parting: parting.map(|shuffle| Parting {
                function: kernel.helpers.shuffle(shuffle),
                columns: shuffle.columns(),
                views: (0..source.channels).map(taker).collect(),
            }),
            line: source.line(&inside(along, "y", "height")),
            views: sources.iter().map(part).collect(),
            how,
        }
    }
}

impl How {
    fn vectors(kernel: &FusedKernel<'_>, element: ScalarType, source: &Place) -> Self {
        let (lanes, bytes) = (kernel.fused.shape.lanes(), element.bytes() as u32);
        if source.channels == 1 && bytes < 4 && granule(kernel) > MAX_LANES {
            let lanes = granule(kernel).min(CACHE_LINE / bytes);
            let ty = storage_type(ScalarType::U32, lanes * bytes / 4);
            return Self::Vectors { lanes, ty, vector: "pixels[0]".to_owned() };
        }
        let ty = storage_type(element, lanes);
        let elements = (0..lanes).map(|lane| lane * source.channels + source.channel);
        let elements = elements.map(|n| format!("pixels[{}].s{:x}", n / lanes, n % lanes));
        let vector = match source.channels.min(lanes) {
            1 => format!("pixels[{}]", source.channel),
            _ => format!("({ty})({})", elements.collect::<Vec<_>>().join(", ")),
        };
        Self::Vectors { lanes, ty, vector }
    }

    fn scaled(sources: &[(usize, &Place)]) -> Option<Self> {
        let (how, [side, _]) = sources[0].1.resampling.zip(sources[0].1.sides.as_ref())?;
        let (repeats, stride, skipped) = match how.axes[0] {
            Scale::Same => (1, 1, 0),
            Scale::Down(factor) => (1, factor, 0),
            Scale::Up(factor) => (factor, 1, 0),
            Scale::Crop(first) => (1, 1, first),
            Scale::Fit(..) => return None,
        };
        let shift = how.shift[0] + skipped as i32;
        let (pixel, end) = (term("j"), term(side).offset(i64::from(stride) - 1 - i64::from(shift)));
        let (pixel, end) = match stride {
            1 => (pixel, end),
            _ => (
                pixel.infix("*", term(&stride.to_string())),
                end.infix("/", term(&stride.to_string())),
            ),
        };
        let pixel = pixel.offset(shift.into());
        let element = |(_, source): &(usize, &Place)| {
            offset(&Place::elements(&pixel, source.channels), source.channel)
        };
        let first = shift.min(0).unsigned_abs().div_ceil(stride) as i32;
        Some(Self::Scaled {
            repeats,
            first,
            end: end.to_string(),
            elements: sources.iter().map(element).collect(),
        })
    }
}
