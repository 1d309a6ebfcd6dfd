//! What a loop of a block stores to global memory, and what it calls from there into the cache.

use std::cmp::Reverse;

use serde::Serialize;
use stencl_manifest::Target;

use super::load::{MOST_CHANNELS, shuffle};
use super::nest::{Nest, granule};
use super::ring::Line;
use crate::ir::{ImageId, Op, ScalarType};
use crate::ndrange::emit::kernel::FusedKernel;
use crate::ndrange::emit::place::{Place, at, column_of_i, term};
use crate::ndrange::plan::cpu::CACHE_LINE;
use crate::ndrange::source::Helper;
use crate::opencl::{MAX_LANES, Names, offset, storage_type};

/// The bytes that a kernel reads and writes, from which they overflow a usual last cache.
const LARGE_TRAFFIC: u32 = 20 << 20;
/// The same where no kernel reads its results. They need not stay, so they only push its sources out.
const LARGE_FINAL_TRAFFIC: u32 = 12 << 20;

/// A buffer that a loop stores to.
#[derive(Serialize)]
pub(super) struct Exit {
    /// The rows of a turn. One that lies below the block stands for the block's last.
    lines: Vec<Line>,
    interleaver: Option<Interleaver>,
    /// The image in each channel.
    #[serde(skip)]
    images: Vec<ImageId>,
    #[serde(skip)]
    element: ScalarType,
    #[serde(skip)]
    streams: bool,
}

/// The rows of each channel of an output, or those that a downsampling picks from. A compiler interleaves those in a loop over pixels with half
/// the instructions that it finds for shuffles of vectors.
#[derive(Serialize)]
struct Interleaver {
    name: String,
    ty: String,
    alignment: u32,
    channels: u32,
    join: Option<Join>,
    /// Whether it has so many channels that a CPU's compiler would scatter its vectors.
    is_scalar: bool,
    /// For a downsampling, the steps between the columns and the rows that it keeps, and its sides.
    thinning: Option<([u32; 2], [String; 2])>,
    /// The address of the output's row for `y + d`.
    line: String,
    #[serde(skip)]
    place: Place,
}

/// How AVX-512 joins the channels.
#[derive(Serialize)]
struct Join {
    function: String,
    /// The columns of a call, and the variable for those that have been stored.
    columns: u32,
    done: String,
    /// Whether the loop stores as it goes, so that memory is busy while it computes.
    is_prompt: bool,
}

/// The addresses that a turn calls into the cache.
#[derive(Default, Serialize)]
pub(super) struct Prefetches {
    /// In later rows of the kernel's sources.
    sources: Vec<String>,
    /// For each exit, in the rows that it will interleave after the loop.
    exits: Vec<Vec<String>>,
}

/// A vector of an image that leaves the kernel.
#[derive(Serialize)]
pub(super) struct Store {
    address: String,
    value: String,
    streams: bool,
    #[serde(skip)]
    row: i32,
}

impl Exit {
    /// One for each buffer that the members of `nest` store.
    pub(super) fn all(
        kernel: &FusedKernel<'_>,
        nest: &Nest<'_>,
        names: &mut Names<'_>,
    ) -> Vec<Self> {
        let graph = kernel.context.graph;
        let stores = nest.members.iter().flat_map(|member| {
            let image = |&result: &usize| graph[member.id].results[result];
            let stores = kernel.stores(member).into_iter();
            stores
                .map(move |(place, results)| (place, results.iter().map(image).collect::<Vec<_>>()))
        });
        let thinned = nest.thinnings(kernel).map(|thinning| {
            let place = kernel.signature.destination(thinning.result).expect("it is stored");
            (place, vec![thinning.source], Some(thinning.steps))
        });
        let exit = |(place, images, steps): (&Place, Vec<ImageId>, Option<[u32; 2]>)| {
            let row = match steps {
                Some([_, down]) if down > 1 => {
                    term("y").infix("+", term("d")).infix("/", term(&down.to_string()))
                }
                _ => term("y").infix("+", term("d")),
            };
            let element = graph[images[0]].ty;
            let (ty, bytes) = (storage_type(element, 1), element.bytes() as u32);
            let interleaver = (place.channels > 1 || steps.is_some()).then(|| Interleaver {
                thinning: steps.zip(place.sides.clone()),
                name: names.fresh(&format!("{}_channels", place.pointer)),
                ty: ty.clone(),
                alignment: bytes * granule(kernel),
                channels: place.channels,
                is_scalar: kernel.context.target == Target::Cpu && place.channels > MOST_CHANNELS,
                join: shuffle(kernel, true, element, place).map(|shuffle| Join {
                    function: kernel.helpers.shuffle(shuffle),
                    columns: shuffle.columns(),
                    done: names.fresh(&format!("{}_stored", place.pointer)),
                    is_prompt: nest.members[0].halo.is_point(),
                }),
                line: place.line(&row),
                place: place.clone(),
            });
            let line = |dy: u32| {
                let row = if dy == 0 { "y".to_owned() } else { format!("min(y + {dy}, y1 - 1)") };
                let name =
                    names.fresh(&format!("{}_{}", place.pointer, Line::hint(dy as i32, "line")));
                Line::global(name, &ty, format!("{} + x0", place.line(&term(&row))))
            };
            let rows = if interleaver.is_some() { 0 } else { nest.rows };
            // Stores past the caches have to fill whole lines at once.
            let fills_lines = nest.lanes >= MAX_LANES && 2 * bytes * nest.lanes >= CACHE_LINE;
            let streams = kernel.context.target == Target::Cpu && rows > 0 && fills_lines;
            Self { lines: (0..rows).map(line).collect(), interleaver, images, element, streams }
        };
        stores.map(|(place, images)| (place, images, None)).chain(thinned).map(exit).collect()
    }

    /// Whether it may store past the caches.
    pub(super) fn streams(&self) -> bool {
        self.streams || self.interleaver.as_ref().is_some_and(|rows| rows.join.is_some())
    }

    pub(super) fn takes(&self, image: ImageId) -> bool {
        self.images.contains(&image)
    }

    /// The store of the vector of `image` that lies so far beside the turn's first.
    pub(super) fn store(
        &self,
        image: ImageId,
        [dx, row]: [i32; 2],
        lanes: u32,
        value: &str,
    ) -> Store {
        let (ty, column) = (storage_type(self.element, lanes), offset("i", dx));
        let address = match &self.interleaver {
            Some(Interleaver { name, join, .. }) => {
                let is_prompt = join.as_ref().is_some_and(|join| join.is_prompt);
                let column = if is_prompt { format!("WAITING({column})") } else { column };
                let channel =
                    self.images.iter().position(|&own| own == image).expect("it takes it");
                format!("({ty} *)({name}[{row}][{channel}] + {column})")
            }
            None => self.lines[row as usize].at(&ty, &column),
        };
        Store { address, value: value.to_owned(), streams: self.streams, row }
    }
}

impl Store {
    /// From the bottom up, so that the block's last row replaces those that stood in its place.
    pub(super) fn order(stores: &mut [Self]) {
        stores.sort_by_key(|store| Reverse(store.row));
    }
}

/// The test that a kernel's frames would not stay in the caches.
pub(super) fn is_large(kernel: &FusedKernel<'_>) -> String {
    let (graph, group) = (kernel.context.graph, &kernel.fused.group);
    let images = group.inputs.iter().chain(&group.outputs);
    let bytes: u32 = images.map(|&image| graph[image].ty.bytes() as u32).sum();
    let is_final = |&image: &ImageId| graph[image].consumers.is_empty() && !graph.is_carried(image);
    let most = if group.outputs.iter().all(is_final) { LARGE_FINAL_TRAFFIC } else { LARGE_TRAFFIC };
    let layers = if group.extent.is_volume() { " * layers" } else { "" };
    format!("pitch * height{layers} >= {}", most / bytes)
}

/// Memory would be idle while rows are computed. So the loops take turns to call in the next `step` rows
/// of a view each, and each calls in the rows that it is about to interleave. A turn has `stride` columns.
pub(super) fn prefetches(
    kernel: &FusedKernel<'_>,
    (nest, all): (&Nest<'_>, &[Nest<'_>]),
    [stride, step]: [u32; 2],
    exits: &[Exit],
) -> Prefetches {
    let FusedKernel { context, fused, signature, helpers, .. } = kernel;
    if context.target != Target::Cpu || fused.shape.lanes() == 1 {
        return Prefetches::default();
    }
    let mut maps: Vec<_> =
        all.iter().filter(|other| !context.graph[other.members[0].id].is_sink()).collect();
    let is_work = |op: Op| !op.is_leaf() && !matches!(op, Op::Cast(_));
    maps.sort_by_cached_key(|other| {
        let nodes = other.members.iter().flat_map(|member| context.usual_body(member.id).nodes());
        Reverse(nodes.filter(|(_, node)| is_work(node.op)).count() * 64 / other.lanes as usize)
    });
    let lines = |place: &Place, ty: ScalarType, below: u32| {
        let starts = (0..stride * place.channels).step_by(CACHE_LINE as usize / ty.bytes());
        let first = Place::elements(&column_of_i(0), place.channels);
        let rows = (below..below + nest.rows).map(|dy| place.line(&at("y", dy)));
        let of_row = |row| {
            starts.clone().map(|n| format!("{row} + {}", offset(&first, n))).collect::<Vec<_>>()
        };
        rows.flat_map(of_row).collect::<Vec<_>>()
    };
    let loaded = fused.group.views.iter().zip(&signature.sources).filter_map(|(view, source)| {
        let source =
            source.as_ref().filter(|place| place.resampling.is_none() && place.channel == 0)?;
        let below = (view.halo.down + step).saturating_sub(nest.members[0].halo.down);
        Some(lines(source, context.graph[view.image].ty, below))
    });
    let assigned = loaded.zip(maps.iter().cycle()).filter(|(_, other)| std::ptr::eq(**other, nest));
    let interleaved = |exit: &Exit| {
        let whole = exit.interleaver.as_ref().filter(|rows| rows.thinning.is_none());
        whole.map_or(Vec::new(), |interleaver| lines(&interleaver.place, exit.element, 0))
    };
    let sources = Vec::from_iter(assigned.flat_map(|(lines, _)| lines));
    let exits = Vec::from_iter(exits.iter().map(interleaved));
    helpers
        .need_if(exits.iter().chain([&sources]).any(|lines| !lines.is_empty()), Helper::Prefetch);
    Prefetches { sources, exits }
}
