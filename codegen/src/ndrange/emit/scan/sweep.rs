//! A scan on a CPU: a work-item goes through a tile row by row, and reads its own results back from the
//! cache. Away from the edges it has no border code, and takes whole vectors if a row allows that.

use serde::Serialize;

use super::kernel::{Head, ScanKernel, Totals};
use crate::ir::{Axis, ImageId, Order, Tap};
use crate::ndrange::emit::bound::{Read, name_of};
use crate::ndrange::emit::place::{Place, at, term};
use crate::ndrange::plan::cpu::CACHE_LINE;
use crate::ndrange::plan::{WHOLE, Walk, back};
use crate::ndrange::rewrites::Prefix;
use crate::ndrange::source::Helper;
use crate::opencl::{Code, Expression, MAX_LANES, offset, render, storage_type};

#[derive(Serialize)]
struct Plan<'a> {
    head: &'a Head,
    lean: u32,
    /// The tests that all hold in a row whose taps are in the frame, and the columns to spare at its ends.
    row_tests: Vec<String>,
    left: u32,
    right: u32,
    general: Turn,
    inner: Turn,
    fold: Option<Fold>,
    /// The addresses that a vector calls into the cache for the next row.
    prefetches: Vec<String>,
}

/// What is done for one pixel or vector.
#[derive(Serialize)]
struct Turn {
    reads: Vec<Read>,
    code: Option<Code>,
    targets: Vec<String>,
}

/// The prefix scan of a vector.
#[derive(Serialize)]
struct Fold {
    totals: Totals,
    /// The result before the first vector.
    before: Read,
    /// For each lane, the total of its last 2, 4, 8 and 16 terms.
    doublings: Vec<String>,
    /// The total of the last with `total`, which is that of the vector before.
    next: String,
}

pub(super) fn write(kernel: &ScanKernel<'_>, walk: &Walk, prefix: Option<&Prefix>) -> String {
    let (stage, lanes, mut names) = (kernel.stage, walk.run, kernel.scope.scope());
    let (graph, here) = (kernel.context.graph, [term("x"), term("y")]);
    let targets = |lanes: u32| {
        let targets = stage.results.iter().zip(&kernel.results).map(|(&image, place)| {
            let (ty, element) =
                (storage_type(graph[image].ty, lanes), place.element(&here[0], &here[1]));
            if lanes == 1 { element } else { format!("*(__global {ty} *)&{element}") }
        });
        targets.collect()
    };
    let general = {
        let mut names = names.scope();
        let read = |tap| kernel.read(tap, 1, kernel.pixel(tap, None), &mut names);
        let reads: Vec<_> = stage.body.taps().map(read).collect();
        let code = kernel.print(&stage.body, 1, &|tap| name_of(&reads, tap).to_owned(), &names);
        Turn { reads, code: Some(code), targets: targets(1) }
    };

    let body = prefix.map_or(&stage.body, |prefix| &prefix.term);
    let read = |tap| kernel.read(tap, lanes, vector(kernel, tap, lanes), &mut names);
    let reads: Vec<_> = body.taps().map(read).collect();
    let tap = |tap| name_of(&reads, tap).to_owned();
    let fold = prefix.map(|prefix| {
        let is_before = |tap: &Tap| kernel.is_recent(*tap) && back(stage, *tap)[1] == 0;
        let before = stage.body.taps().find(is_before).expect("a fold has a pixel before");
        let before = kernel.read(before, 1, kernel.pixel(before, None), &mut names);
        let position = at("x", before.tap.dx).to_string();
        let totals = kernel.totals((prefix, lanes), [&before.name, &position], &tap, &names);
        Fold::new(kernel, (prefix, lanes), totals, before)
    });
    let code = fold.is_none().then(|| kernel.print(body, lanes, &tap, &names));

    kernel.helpers.need_if(lanes > 1, Helper::HasVector);
    let mut row_tests: Vec<_> =
        body.taps().flat_map(|tap| kernel.tests(tap, [Axis::Y, Axis::Z])).collect();
    row_tests.sort();
    row_tests.dedup();
    let reach = |sign: i32| body.taps().map(|tap| sign * tap.dx).fold(0, i32::max) as u32;
    let plan = Plan {
        head: &kernel.head,
        lean: walk.tiling.lean(),
        row_tests,
        left: reach(-1),
        right: reach(1),
        general,
        inner: Turn { reads, code, targets: targets(lanes) },
        fold,
        prefetches: prefetches(kernel, walk),
    };
    render("ndrange/scans/sweep.cl.tera", &plan)
}

/// A tile's rows are too short for a processor to learn where they lead.
fn prefetches(kernel: &ScanKernel<'_>, walk: &Walk) -> Vec<String> {
    let is_raster = kernel.stage.scan() == Some(Order::Raster);
    if walk.run == 1 || walk.tiling.tile[0] == WHOLE {
        return Vec::new();
    }
    let next = term(if is_raster { "min(y + 1, height - 1)" } else { "max(y - 1, 0)" });
    lines_at(kernel, [&term("x"), &next])
}

/// The address of each cache line that a vector at a position loads or stores in the scan's layer.
pub(super) fn lines_at(kernel: &ScanKernel<'_>, [x, y]: [&Expression; 2]) -> Vec<String> {
    let (stage, graph) = (kernel.stage, kernel.context.graph);
    let inputs = stage.inputs.iter().enumerate();
    let read = inputs.filter(|(_, input)| input.layer == 0 && !stage.feeds_back(input));
    let read = read.map(|(at, input)| (kernel.place(at, None), input.image));
    let written = kernel.results.iter().cloned().zip(stage.results.iter().copied());
    let lines = |(place, image): (Place, ImageId)| {
        let starts =
            (0..MAX_LANES * place.channels).step_by(CACHE_LINE as usize / graph[image].ty.bytes());
        starts.map(move |start| offset(&format!("&{}", place.element(x, y)), start))
    };
    let lines: Vec<_> =
        read.chain(written).filter(|(place, _)| place.channel == 0).flat_map(lines).collect();
    kernel.helpers.need_if(!lines.is_empty(), Helper::Prefetch);
    lines
}

/// The `lanes` of a tap that all lie inside.
pub(super) fn vector(kernel: &ScanKernel<'_>, tap: Tap, lanes: u32) -> String {
    let place = kernel.place(tap.input, None);
    let ty = storage_type(kernel.context.graph[kernel.stage.inputs[tap.input].image].ty, lanes);
    let first = place.element(&at("x", tap.dx), &at("y", tap.dy));
    match lanes {
        1 => first,
        _ if place.is_plain() => {
            kernel.helpers.need(Helper::LoadGlobal);
            format!("LOAD_GLOBAL({ty}, &{first})")
        }
        _ => {
            // A compiler finds shuffles for the lanes of whole vectors, and none for single elements.
            kernel.helpers.need(Helper::LoadGlobal);
            let pixel =
                Place { channel: 0, ..place.clone() }.element(&at("x", tap.dx), &at("y", tap.dy));
            let lane = |lane: u32| {
                let element = lane * place.channels + place.channel;
                let start = offset(&format!("&{pixel}"), element / lanes * lanes);
                format!("LOAD_GLOBAL({ty}, {start}).s{:x}", element % lanes)
            };
            format!("({ty})({})", (0..lanes).map(lane).collect::<Vec<_>>().join(", "))
        }
    }
}

impl Fold {
    fn new(kernel: &ScanKernel<'_>, fold: (&Prefix, u32), totals: Totals, before: Read) -> Self {
        let (ty, lanes) = (storage_type(fold.0.identity().ty(), fold.1), fold.1 as i32);
        let onwards = if kernel.stage.scan() == Some(Order::Raster) { 1 } else { -1 };
        let doubling = |power: u32| {
            let lane = |lane: i32| match lane - (onwards << power) {
                from if (0..lanes).contains(&from) => format!("sums[{power}].s{from:x}"),
                from => format!("before[{power}].s{:x}", from.rem_euclid(lanes)),
            };
            let moved: Vec<_> = (0..lanes).map(lane).collect();
            kernel.combine(
                fold,
                [&format!("sums[{power}]"), &format!("(({ty})({}))", moved.join(", "))],
            )
        };
        let doublings: Vec<_> = (0..lanes.ilog2()).map(doubling).collect();
        let next = kernel.combine(fold, ["total", &format!("sums[{}]", doublings.len())]);
        Self { totals, before, doublings, next }
    }
}
