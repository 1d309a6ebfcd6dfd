//! A search as loops over its trials. For each, a work-item computes the terms of its own columns, sums
//! them down the box, borrows the sums of the columns beside its own, and sums across.

use serde::Serialize;
use stencl_manifest::{self as manifest, Access};

use super::binder::{Binder, Table};
use super::pixel::{PixelPrinter, Spelling};
use super::place::{Place, column_of_i, term};
use crate::ir::{
    Axis, Binary, Body, BodyBuilder, Border, Reach, Read, Scalar, ScalarType, Tap, Trials, Value,
};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Buffers, SearchKernel};
use crate::ndrange::source::{Helper, Helpers, SourceFile};
use crate::opencl::parameters::Parameters;
use crate::opencl::{Code, Names, Preamble, comment, literal, offset, render, storage_type};
use crate::schedule::Math;

/// The variables of the template, beside those of all.
const TEMPLATE_WORDS: &str = "trial item_x item_y terms box_sums term_x term_y";

#[derive(Serialize)]
struct Plan {
    name: String,
    /// The functions that take a patch through all trials, and that sum its boxes for one.
    function: String,
    summing: String,
    stages: String,
    #[serde(flatten)]
    parameters: Parameters,
    baked: Vec<String>,
    tables: Vec<Table>,
    patch: [u32; 2],
    work_group: [u32; 2],
    held: [u32; 2],
    tile: [u32; 2],
    apron: [u32; 2],
    /// The box's left, right, top and bottom, and the same for the terms that stand for its own.
    reach: [u32; 4],
    footprint: [u32; 4],
    /// If the terms are an image, the rules that move them into the frame.
    rules: Option<[&'static str; 2]>,
    constants: Vec<Constants>,
    tiles: Vec<Tile>,
    contracts: bool,
    /// The type in which sums are added.
    ty: String,
    term: Code,
    down: Code,
    across: Code,
    /// Each margin of a row of sums: its index, and the column and the distance of the work-item that has it.
    margins: Vec<[i32; 3]>,
    /// The arrays of what trials hand on, each as its type and its name.
    carried: Vec<(String, String)>,
    loops: Vec<Loop>,
    /// Each result's pixel in global memory, and its array.
    stores: Vec<(String, String)>,
}

/// An array with an entry for each trial of a loop.
#[derive(Serialize)]
struct Constants {
    name: String,
    ty: String,
    entries: Vec<String>,
}

/// A source in local memory.
#[derive(Serialize)]
struct Tile {
    name: String,
    ty: String,
    size: [u32; 2],
    /// The columns and rows before the first patch's.
    first: [u32; 2],
    /// The pixel at (`x`, `y`), through the borders.
    pixel: String,
}

#[derive(Serialize)]
struct Loop {
    start: usize,
    end: usize,
    code: Code,
    /// For each result, its type, its variable, and the array that it goes to.
    results: Vec<[String; 3]>,
}

struct Writer<'a> {
    kernel: &'a SearchKernel,
    printer: PixelPrinter<'a>,
    math: Math,
    tiles: Vec<Option<Tile>>,
    constants: Vec<Constants>,
    scope: Names<'a>,
}

pub(super) fn write(
    context: &Context<'_>,
    kernel: &SearchKernel,
    buffers: &Buffers<'_>,
    preamble: &Preamble,
    file: &mut SourceFile<'_>,
) {
    let (graph, search) = (context.graph, &kernel.search);
    let (first, last) = (&graph[search.stages[0]], &graph[search.last()]);
    let name = file.names.fresh_as(&format!("{}_{}", graph.name(), last.name), "stages");
    let [function, summing] =
        ["trials", "sums"].map(|it| file.names.fresh(&format!("{name}_{it}")));
    let mut binder = Binder::new(context, last.extent, buffers, file);
    TEMPLATE_WORDS.split(' ').for_each(|word| binder.scope.reserve(word));
    let tiles = search.sources.iter().enumerate().map(|(at, &(image, borders))| {
        let (halo, [columns, rows]) = (kernel.halo(at)?, kernel.held());
        let rules = [Axis::X, Axis::Y].map(|axis| borders.along(axis));
        Some(Tile {
            pixel: bordered(&binder.place(image, Access::Read), rules, &file.helpers),
            name: binder.scope.fresh(&format!("{}_tile", graph[image].name)),
            ty: storage_type(graph[image].ty, 1),
            size: [columns + halo.across(), rows + halo.along()],
            first: [halo.left, halo.up],
        })
    });
    let tiles = tiles.collect();
    let places = search.results.iter().map(|&image| binder.place(image, Access::Write));
    let elements: Vec<_> = places.map(|place| place.element(&term("x"), &term("y"))).collect();
    let bodies = search.loops.iter().chain([&search.term]).map(|trials| &trials.body);
    let printer = PixelPrinter::new(&mut binder, (&file.helpers, preamble), &search.tables, bodies);
    let baked = binder.sizes();

    let (helpers, scope, constants) = (&file.helpers, binder.scope, Vec::new());
    let is_fast = search.stages.iter().all(|&id| context.schedule.math(&graph[id]) == Math::Fast);
    let math = if is_fast { Math::Fast } else { Math::Exact };
    let mut writer = Writer { kernel, printer, math, tiles, constants, scope };
    let (reach, [columns, rows]) = (search.window.reach, kernel.patch);
    let is_float = search.term.types().any(ScalarType::is_float);
    let ty = if is_float { ScalarType::F32 } else { ScalarType::U32 };
    let (mut carried, mut loops) = (Vec::new(), Vec::<Loop>::new());
    for trials in &search.loops {
        // The later trials of a loop read its own results, which have the same types and so the same arrays.
        let received = loops.last().map_or(&[][..], |before| &before.results);
        loops.push(writer.trials(trials, received, &mut carried, &name));
    }
    let arrays = loops.last().into_iter().flat_map(|last| &last.results);
    let stores = elements.into_iter().zip(arrays.map(|[.., array]| array.clone())).collect();
    let margins = (0..).zip(-(reach.left as i32)..(columns + reach.right) as i32);
    let margins = margins.filter(|(_, x)| !(0..columns as i32).contains(x));
    let sides = |Reach { left, right, up, down }| [left, right, up, down];
    helpers.need(Helper::Borrow);
    helpers.need(Helper::Afresh);
    search.window.rules.into_iter().flatten().for_each(|rule| helpers.need_index(rule));
    let plan = Plan {
        term: writer.print(&search.term, ["term_x", "term_y"], &[], &name),
        down: writer.sums(&window_sums(ty, rows, reach.along() + 1), "terms"),
        across: writer.sums(&window_sums(ty, columns, reach.across() + 1), "row"),
        name,
        function,
        summing,
        stages: match search.stages.len() {
            1 => comment(&last.name),
            _ => comment(&format!("{} to {}", first.name, last.name)),
        },
        parameters: binder.parameters,
        baked,
        tables: writer.printer.tables,
        patch: kernel.patch,
        work_group: kernel.work_group,
        held: kernel.held(),
        tile: kernel.tile(),
        apron: kernel.apron(),
        reach: sides(reach),
        footprint: sides(kernel.footprint()),
        rules: search.window.rules.map(|rules| rules.map(Border::name)),
        constants: writer.constants,
        tiles: writer.tiles.into_iter().flatten().collect(),
        contracts: is_fast,
        ty: storage_type(ty, 1),
        margins: margins
            .map(|(index, x)| [index, x.rem_euclid(columns as i32), x.div_euclid(columns as i32)])
            .collect(),
        carried,
        loops,
        stores,
    };
    drop(writer.scope);
    plan.constants.iter().for_each(|constants| file.names.reserve(&constants.name));
    let shape = manifest::Shape::Grid { tile: plan.tile, work_group: plan.work_group };
    let launch = plan.parameters.launch(&plan.name, shape);
    file.add(render("ndrange/search.cl.tera", &plan), [launch], last.extent);
}

/// The pixel of `place` at (`x`, `y`) under these rules across and down.
fn bordered(place: &Place, rules: [Border; 2], helpers: &Helpers) -> String {
    let mut tests = Vec::new();
    let [x, y] = [(rules[0], "x", "width"), (rules[1], "y", "height")].map(|(rule, at, side)| {
        if rule.constant().is_none() {
            return helpers.index(rule, term(at), side);
        }
        tests.push(format!("{at} >= 0 && {at} < {side}"));
        term(at)
    });
    match rules.into_iter().find_map(Border::constant) {
        Some(it) => format!("{} ? {} : {}", tests.join(" && "), place.element(&x, &y), literal(it)),
        None => place.element(&x, &y),
    }
}

/// A body that yields `count` sums of `width` inputs, each from one input later.
fn window_sums(ty: ScalarType, count: u32, width: u32) -> Body {
    let (mut body, mut sums) = (BodyBuilder::default(), Vec::<Value>::new());
    let input = |body: &mut BodyBuilder, at: u32| body.input(at as usize, ty);
    let total = |body: &mut BodyBuilder, inputs: &mut dyn Iterator<Item = u32>| {
        let inputs: Vec<_> = inputs.map(|at| input(body, at)).collect();
        inputs.into_iter().reduce(|a, b| body.binary(Binary::Add, a, b))
    };
    for first in 0..count {
        let sum = match sums.last() {
            Some(&before) if !ty.is_float() && width > 3 => {
                let [old, new] = [first - 1, first + width - 1].map(|at| input(&mut body, at));
                let grown = body.binary(Binary::Add, before, new);
                body.binary(Binary::Sub, grown, old)
            }
            // A float that is taken off again leaves its rounding behind. So each sum is one that grows
            // backwards from a multiple of `width`, and one that grows forwards from there.
            _ => {
                let split = (first + 1).next_multiple_of(width);
                let behind = total(&mut body, &mut (first..split).rev()).expect("it has the first");
                let ahead = total(&mut body, &mut (split..first + width));
                ahead.map_or(behind, |ahead| body.binary(Binary::Add, behind, ahead))
            }
        };
        sums.push(sum);
    }
    body.finish(sums)
}

impl Writer<'_> {
    fn trials(
        &mut self,
        trials: &Trials,
        received: &[[String; 3]],
        carried: &mut Vec<(String, String)>,
        kernel: &str,
    ) -> Loop {
        let mut results: Vec<[String; 3]> = Vec::new();
        for &result in trials.body.results() {
            let ty = storage_type(trials.body[result].ty, 1);
            let is_free = |(its, name): &&(String, String)| {
                *its == ty && results.iter().all(|[.., taken]| taken != name)
            };
            let array = carried.iter().find(is_free).map(|(_, name)| name.clone());
            let array = array.unwrap_or_else(|| {
                carried.push((ty.clone(), self.scope.fresh("carried")));
                carried[carried.len() - 1].1.clone()
            });
            results.push([ty, self.scope.fresh("next"), array]);
        }
        let code = self.print(trials, ["item_x + i", "(item_y + j)"], received, kernel);
        Loop { start: trials.range.start, end: trials.range.end, code, results }
    }

    /// The entry for `trial` of `entries`, which start at trial `start`.
    fn entry(&mut self, entries: &[Scalar], start: usize, kernel: &str) -> String {
        let (ty, index) = (entries[0].ty(), offset("trial", -(start as i64)));
        let whole: Vec<_> =
            entries.iter().filter(|_| ty.is_integer()).map(|it| it.to_i128()).collect();
        if let [first, second, ..] = whole[..]
            && whole.windows(2).all(|pair| pair[1] - pair[0] == second - first)
            && whole.iter().all(|&number| i16::try_from(number).is_ok())
        {
            let (step, ty) = (second - first, storage_type(ty, 1));
            let product = if step == 1 { "trial".to_owned() } else { format!("{step} * trial") };
            return format!(
                "(({ty})({}))",
                offset(&product, (first - step * start as i128) as i64)
            );
        }
        let (ty, entries) = (storage_type(ty, 1), entries.iter().map(|&it| literal(it)).collect());
        let known = self.constants.iter().position(|it| it.ty == ty && it.entries == entries);
        let at = known.unwrap_or_else(|| {
            let name = self.scope.fresh(&format!("{kernel}_by_trial"));
            self.constants.push(Constants { name, ty, entries });
            self.constants.len() - 1
        });
        format!("{}[{index}]", self.constants[at].name)
    }

    /// Prints a body for the pixel that is at `place` among the work-group's patches.
    fn print(
        &mut self,
        trials: &Trials,
        place: [&str; 2],
        received: &[[String; 3]],
        kernel: &str,
    ) -> Code {
        let (start, sum) = (trials.range.start, self.kernel.search.term.types().next());
        let mut reads = Vec::new();
        for read in &trials.reads {
            reads.push(match read {
                Read::Sum => match sum.expect("the term has a type") {
                    ScalarType::F32 | ScalarType::U32 => "box_sums[j][i]".to_owned(),
                    ty => format!("(({})box_sums[j][i])", storage_type(ty, 1)),
                },
                Read::Carried(at) => format!("{}[j][i]", received[*at][2]),
                Read::Constant(entries) => self.entry(entries, start, kernel),
                Read::Pixel(source, offsets) => {
                    let tile = self.tiles[*source].as_ref().expect("it is read");
                    let (name, columns, [left, up]) = (tile.name.clone(), tile.size[0], tile.first);
                    let distance =
                        |&[dx, dy]: &[i32; 2]| (dy + up as i32) * columns as i32 + dx + left as i32;
                    let distances: Vec<Scalar> =
                        offsets.iter().map(|it| distance(it).into()).collect();
                    let distance = match distances.iter().all(|&it| it == distances[0]) {
                        true => literal(distances[0]),
                        false => self.entry(&distances, start, kernel),
                    };
                    format!("{name}[{} * {columns} + {} + {distance}]", place[1], place[0])
                }
            });
        }
        self.print_with(&trials.body, &|tap| reads[tap.input].clone())
    }

    fn sums(&self, body: &Body, array: &str) -> Code {
        self.print_with(body, &|tap| format!("{array}[{}]", tap.input))
    }

    fn print_with(&self, body: &Body, tap: &dyn Fn(Tap) -> String) -> Code {
        let (x, tables) = (column_of_i(0).to_string(), &self.kernel.search.tables);
        let spelling = Spelling { tap, coordinates: [&x, "y0 + j", "0"], tables, math: self.math };
        self.printer.print(body, &spelling, &self.scope)
    }
}
