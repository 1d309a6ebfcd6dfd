//! `strategy=block`: a work-item owns a block of rows, and computes each stage a few rows at a time with
//! explicit vectors. The last rows of each view stay in a ring of private buffers, with the border
//! written into their margins, so the loops over vectors have no border code at all.

mod columns;
mod load;
mod nest;
mod ring;
mod traffic;
mod turn;

use serde::Serialize;
use stencl_manifest::Target;

use self::columns::Columns;
use self::load::Load;
use self::nest::Nest;
use self::ring::{Line, Region, Ring};
use self::traffic::{Exit, Prefetches, is_large, prefetches};
use self::turn::{Rows, Turn};
use super::accumulator::{Accumulator, Kind, PLAIN_TERMS};
use super::kernel::{FusedKernel, before};
use super::signature::{Signature, lacks_steps};
use crate::ir::{Binary, Reach, ScalarType, Tap};
use crate::ndrange::plan::{Member, cpu};
use crate::ndrange::rewrites::Interior;
use crate::ndrange::source::Helper;
use crate::opencl::{
    Code, MAX_LANES, Names, combination_of_vectors, comment, offset, storage_type,
};

#[derive(Serialize)]
pub(super) struct Plan<'a> {
    signature: &'a Signature,
    /// The value of `t`, the first of the block's rows being finished, when the first row is loaded.
    first_row: String,
    /// The rows by which `t` goes on.
    step: u32,
    views: Vec<Ring>,
    bands: Vec<Band>,
    /// On a CPU, the function that holds all the loops.
    function: Option<String>,
    /// The test that a frame would not stay in the caches, if anything may be stored past them.
    is_large: Option<String>,
}

/// Loops whose turns have equally many rows, after the loads that they are the first to need.
#[derive(Serialize)]
struct Band {
    rows: u32,
    loads: Vec<Load>,
    loops: Vec<Loop>,
}

/// A nest as the template writes it.
#[derive(Serialize)]
struct Loop {
    names: Vec<String>,
    #[serde(flatten)]
    region: Region,
    /// The rows in a turn, and the distance between those that it computes at all.
    rows: u32,
    period: u32,
    columns: Option<Columns>,
    /// The rows that it reads and writes.
    lines: Vec<Line>,
    exits: Vec<Exit>,
    /// On OpenCL's vectors, and on wider ones if its numbers are narrow.
    form: Form,
    wide: Option<Form>,
    /// For a reduction, the loop over whole vectors that leaves only the rest to its scalar code.
    fold: Option<Fold>,
    /// The positions of the views that it writes.
    views: Vec<usize>,
}

/// A loop on vectors of one length.
#[derive(Serialize)]
struct Form {
    /// The columns in a turn.
    stride: u32,
    turn: Turn,
    inner: Option<InnerLoop>,
    prefetches: Prefetches,
}

/// The loop over the vectors for which a stage's simpler body holds.
#[derive(Serialize)]
struct InnerLoop {
    turn: Turn,
    /// The tests, any of which says that it holds nowhere in the rows.
    edge_tests: Vec<String>,
    /// The columns before the first at which such a vector may start, and after the last.
    left: u32,
    right: Option<u32>,
}

#[derive(Serialize)]
struct Fold {
    lanes: u32,
    ty: String,
    /// For a sum of floats, the columns that go into `pixels` before it starts anew.
    run: u32,
    /// Combines `pixels` with the vector at `i`.
    code: Code,
}

struct Planner<'a> {
    kernel: &'a FusedKernel<'a>,
    nests: &'a [Nest<'a>],
    rings: &'a [Ring],
    step: u32,
}

pub(super) fn plan<'a>(kernel: &'a FusedKernel<'_>, file: &mut Names<'_>) -> Plan<'a> {
    let FusedKernel { context, fused, signature, helpers, .. } = *kernel;
    let hint = format!("{}_block", signature.name);
    let function = (context.target == Target::Cpu).then(|| signature.function_name(&hint, file));
    let mut names = signature.scope(file);
    let nests = &Nest::all(kernel, cpu::most_rows_at_once(context, &fused.group, fused.shape));
    let step = nests.iter().map(|nest| nest.rows).max().unwrap_or(1);
    let ring = |at| Ring::new(kernel, (at, nests), step, &mut names);
    let views: Vec<_> = (0..fused.group.views.len()).map(ring).collect();
    let planner = Planner { kernel, nests, rings: &views, step };
    let columns: Vec<_> =
        nests.iter().map(|nest| Columns::of(kernel, &nest.members[0], &mut names)).collect();
    let loops: Vec<_> =
        nests.iter().zip(columns).map(|(nest, own)| planner.of(nest, own, &names)).collect();
    let streams = loops.iter().flat_map(|each| &each.exits).any(Exit::streams);
    helpers.need_if(streams, Helper::Stream);
    helpers.need_if(loops.iter().any(|each| each.wide.is_some()), Helper::WideVectors);
    helpers.need_if(function.is_some(), Helper::Outline);
    let mut loops = loops.into_iter();
    let is_copied = |&at: &usize| fused.group.views[at].is_loaded && views[at].is_held();
    let mut unloaded: Vec<_> = (0..views.len()).filter(is_copied).collect();
    let band = |nests: &[Nest<'_>]| {
        let members = || nests.iter().flat_map(|nest| nest.members);
        let is_read = |at: &mut usize| members().any(|member| member.views.contains(at));
        let loads = Load::all(kernel, &Vec::from_iter(unloaded.extract_if(.., is_read)));
        Band { rows: nests[0].rows, loads, loops: loops.by_ref().take(nests.len()).collect() }
    };
    let bands = Nest::bands(nests).map(band).collect();
    let first_row = before("y0", fused.group.lead().next_multiple_of(step));
    Plan {
        signature,
        first_row,
        step,
        views,
        bands,
        function,
        is_large: streams.then(|| is_large(kernel)),
    }
}

impl Planner<'_> {
    fn of(&self, nest: &Nest<'_>, columns: Option<Columns>, names: &Names<'_>) -> Loop {
        let (kernel, first, mut names) = (self.kernel, &nest.members[0], names.scope());
        let graph = kernel.context.graph;
        let rows = Rows::new(kernel, (nest, self.rings), columns, &mut names);
        let mut accumulators = kernel.signature.accumulators.iter();
        let (lanes, fold) = match accumulators.find(|one| one.result == graph[first.id].results[0])
        {
            None => (nest.lanes.min(MAX_LANES), None),
            Some(accumulator) => (1, self.fold(accumulator, &rows, &names)),
        };
        let form = self.form(&rows, lanes, &names);
        let wide = (nest.lanes > MAX_LANES).then(|| self.form(&rows, nest.lanes, &names));
        Loop {
            names: nest.members.iter().map(|member| comment(&graph[member.id].name)).collect(),
            region: Region::new(kernel, first.halo, (nest.rows, self.step)),
            rows: nest.rows,
            period: nest.period(kernel),
            views: rows.written.keys().filter(|(_, dy)| *dy == 0).map(|&(at, _)| at).collect(),
            columns: rows.columns,
            lines: rows.read.into_values().chain(rows.written.into_values()).collect(),
            exits: rows.exits,
            form,
            wide,
            fold,
        }
    }

    fn form(&self, rows: &Rows<'_>, lanes: u32, names: &Names<'_>) -> Form {
        let (kernel, nest) = (self.kernel, rows.nest);
        let stride = lanes * nest.copies;
        let whole = |member: &Member| match &rows.columns {
            Some(columns) => &columns.rest,
            None => &kernel.context.graph[member.id].body,
        };
        let inner = nest.interior(kernel).map(|interior| {
            let turn = rows.turn(lanes, |_| &interior.body, names);
            self.inner_loop(interior, turn, [stride, nest.rows])
        });
        let prefetches = prefetches(kernel, (nest, self.nests), [stride, self.step], &rows.exits);
        Form { stride, turn: rows.turn(lanes, whole, names), inner, prefetches }
    }

    fn inner_loop(&self, interior: &Interior, turn: Turn, [stride, rows]: [u32; 2]) -> InnerLoop {
        let FusedKernel { context, signature, .. } = self.kernel;
        let Reach { left, right, up, down } = interior.margin;
        let tests = [
            (up > 0).then(|| format!("y < {up}")),
            (down > 0).then(|| format!("{} >= height", offset("y", down + rows - 1))),
            lacks_steps(context, &signature.arguments, interior.steps),
        ];
        let edge_tests = tests.into_iter().flatten().collect();
        InnerLoop { turn, edge_tests, left, right: (right > 0).then(|| stride + right - 1) }
    }

    fn fold(&self, accumulator: &Accumulator, rows: &Rows<'_>, names: &Names<'_>) -> Option<Fold> {
        let (lanes, ty) = (rows.nest.lanes, self.kernel.context.graph[accumulator.result].ty);
        let (Kind::Reduction { operation, .. }, 2..) = (&accumulator.kind, lanes) else {
            return None;
        };
        let vector = rows.tap(&rows.nest.members[0], Tap { input: 0, dx: 0, dy: 0 }, lanes);
        // Flags are bytes in memory, and need not become masks to be compared.
        let (op, ty) = match (ty, *operation) {
            (ScalarType::Bool, Binary::Or | Binary::Max) => (Binary::Max, ScalarType::U8),
            (ScalarType::Bool, Binary::And | Binary::Min) => (Binary::Min, ScalarType::U8),
            (ty, op) => (op, ty),
        };
        let code = combination_of_vectors(op, (ty, lanes), ["pixels", &vector], names);
        self.kernel.helpers.need_if(code.converts, Helper::Convert);
        Some(Fold { lanes, ty: storage_type(ty, lanes), run: PLAIN_TERMS * lanes, code })
    }
}
