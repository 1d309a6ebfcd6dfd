//! The forms of a scan on a GPU: a work-item for each line, a prefix scan, and a wavefront.

use serde::Serialize;

use super::kernel::{Head, ScanKernel, Totals};
use super::run::Run;
use crate::ir::{Axis, Order, Tap};
use crate::ndrange::emit::bound::variables;
use crate::ndrange::plan::{WHOLE, Walk, back};
use crate::ndrange::rewrites::Prefix;
use crate::ndrange::source::Helper;
use crate::opencl::{Code, Names, literal, offset, render, storage_type};

/// What holds the last of one result.
#[derive(Serialize)]
pub(super) struct Recent {
    name: String,
    ty: String,
    /// The result's position.
    result: usize,
    /// Its value before the first pixel, for each pixel back that is read.
    outside: Vec<String>,
}

#[derive(Serialize)]
struct Lines<'a> {
    head: &'a Head,
    run: Run,
    recents: Vec<Recent>,
    /// The variable of each result.
    values: Vec<String>,
    code: Code,
    /// Whether a line has one run only.
    is_short: bool,
    /// The column at row `y`, if that moves.
    column: Option<String>,
}

#[derive(Serialize)]
struct Shared<'a> {
    head: &'a Head,
    run: Run,
    totals: Totals,
    /// The work-items that share a line, and the lines of a work-group.
    parts: u32,
    lines: u32,
    /// The totals of `total` and `term`, of `carry` and part `j`, and of `before` and pixel `i`.
    with_term: String,
    with_part: String,
    with_pixel: String,
}

#[derive(Serialize)]
struct Wavefront<'a> {
    head: &'a Head,
    run: Run,
    recents: Vec<Recent>,
    values: Vec<String>,
    code: Code,
    steps: u32,
    lean: u32,
    /// The type, the name and the value of each tap that may be in local memory.
    taps: Vec<[String; 3]>,
}

pub(super) fn lines(kernel: &ScanKernel<'_>, walk: &Walk, axis: Axis, slope: i32) -> String {
    let (stage, mut names) = (kernel.stage, kernel.scope.scope());
    let taps = stage.body.taps().filter(|&tap| !kernel.is_recent(tap));
    let taps = taps.map(|tap| (tap, kernel.pixel(tap, None)));
    let run = Run::new(kernel, (axis, walk.run), taps, &mut names);
    let (recents, values) = recents(kernel, axis, &mut names);
    let tap = |tap: Tap| {
        if !kernel.is_recent(tap) {
            return run.tap(tap);
        }
        let age = back(stage, tap)[axis as usize] - 1;
        let held = format!("{}[{age}]", recent_of(kernel, &recents, tap));
        // A diagonal that leaves the frame goes on at its other side.
        match kernel.tests(tap, [Axis::X]).pop().filter(|_| slope != 0) {
            Some(test) => {
                format!("(({})({test} ? {held} : {}))", type_of(kernel, tap), kernel.outside(tap))
            }
            None => held,
        }
    };
    let code = kernel.print(&stage.body, 1, &tap, &names);
    kernel.helpers.need_if(slope != 0, Helper::WrapIndex);
    let column = (slope != 0).then(|| match slope {
        1 => "wrap_index(x0 + y, width)".to_owned(),
        -1 => "wrap_index(x0 - y, width)".to_owned(),
        _ => format!("wrap_index(x0 + y * {slope}, width)"),
    });
    let is_short = walk.tiling.tile[axis as usize] != WHOLE;
    let plan = Lines { head: &kernel.head, run, recents, values, code, is_short, column };
    render("ndrange/scans/lines.cl.tera", &plan)
}

pub(super) fn prefix(
    kernel: &ScanKernel<'_>,
    walk: &Walk,
    prefix: &Prefix,
    in_place: bool,
) -> String {
    let (stage, axis, mut names) = (kernel.stage, prefix.axis, kernel.scope.scope());
    let own = stage.inputs.iter().position(|input| stage.feeds_back(input));
    let source = |tap: Tap| Tap { input: own.filter(|_| in_place).unwrap_or(tap.input), ..tap };
    let taps = prefix.term.taps().map(source).map(|tap| (tap, kernel.pixel(tap, None)));
    let run = Run::new(kernel, (axis, walk.run), taps, &mut names);
    let before = if stage.scan() == Some(Order::Raster) { "-1" } else { variables(axis).1 };
    let (fold, start) = ((prefix, 1), [&literal(prefix.outside), before]);
    let totals = kernel.totals(fold, start, &|tap| run.tap(source(tap)), &names);
    let plan = Shared {
        head: &kernel.head,
        run,
        totals,
        parts: walk.work_group[axis as usize],
        lines: walk.work_group[1 - axis as usize],
        with_term: kernel.combine(fold, ["total", "sums[i]"]),
        with_part: kernel.combine(fold, ["carry", "totals[line][j]"]),
        with_pixel: kernel.combine(fold, ["before", "sums[i]"]),
    };
    render("ndrange/scans/prefix.cl.tera", &plan)
}

/// At step `t`, the tile's row `j` is at column `t` less its skew. What an earlier step of this tile has
/// computed is in local memory, and all else is from an earlier wave.
pub(super) fn wavefront(kernel: &ScanKernel<'_>, walk: &Walk, steps: u32) -> String {
    let (stage, mut names) = (kernel.stage, kernel.scope.scope());
    let age = |tap| back(stage, tap)[0] + walk.tiling.skew as i32 * back(stage, tap)[1];
    let is_held = |tap: Tap| match back(stage, tap)[1] {
        0 => format!("t >= first + {}", age(tap)),
        up => format!("j >= {up} && t >= first + {}", age(tap)),
    };
    let taps = stage.body.taps().map(|tap| {
        (tap, kernel.pixel(tap, kernel.is_recent(tap).then(|| format!("!({})", is_held(tap)))))
    });
    let run = Run::new(kernel, (Axis::Y, walk.run), taps, &mut names);
    let (recents, values) = recents(kernel, Axis::X, &mut names);
    let recent = stage.body.taps().filter(|&tap| kernel.is_recent(tap)).map(|tap| {
        let (step, row) = (offset("t", -age(tap)), offset("j", -back(stage, tap)[1]));
        let held = format!("{}[({step}) & {}][{row}]", recent_of(kernel, &recents, tap), steps - 1);
        let value = format!("{} ? {held} : {}", is_held(tap), run.tap(tap));
        let name = names.fresh(&run.tap(tap).replace("[i]", "_pixel"));
        (tap, [type_of(kernel, tap), name, value])
    });
    let recent: Vec<_> = recent.collect();
    let tap = |tap: Tap| match recent.iter().find(|(known, _)| *known == tap) {
        Some((_, [_, name, _])) => name.clone(),
        None => run.tap(tap),
    };
    let code = kernel.print(&stage.body, 1, &tap, &names);
    let (taps, lean) = (recent.into_iter().map(|(_, tap)| tap).collect(), walk.tiling.lean());
    let plan = Wavefront { head: &kernel.head, run, recents, values, code, steps, lean, taps };
    render("ndrange/scans/wavefront.cl.tera", &plan)
}

/// One for each result that is read back within its layer, and the names of all results' variables.
pub(super) fn recents(
    kernel: &ScanKernel<'_>,
    axis: Axis,
    names: &mut Names<'_>,
) -> (Vec<Recent>, Vec<String>) {
    let (graph, stage) = (kernel.context.graph, kernel.stage);
    let recents = stage.results.iter().enumerate().filter_map(|(result, &image)| {
        let own = |tap: &Tap| kernel.is_recent(*tap) && stage.inputs[tap.input].image == image;
        let depth = |tap: Tap| back(stage, tap)[axis as usize].max(1);
        let oldest = stage.body.taps().filter(own).max_by_key(|&tap| depth(tap))?;
        Some(Recent {
            name: names.fresh(&format!("{}_recent", graph[image].name)),
            ty: type_of(kernel, oldest),
            result,
            outside: vec![kernel.outside(oldest); depth(oldest) as usize],
        })
    });
    let recents = recents.collect();
    let values =
        stage.results.iter().map(|&image| names.fresh(&format!("{}_pixel", graph[image].name)));
    (recents, values.collect())
}

pub(super) fn recent_of<'a>(kernel: &ScanKernel<'_>, recents: &'a [Recent], tap: Tap) -> &'a str {
    let (image, results) = (kernel.stage.inputs[tap.input].image, &kernel.stage.results);
    &recents.iter().find(|recent| results[recent.result] == image).expect("it is read back").name
}

fn type_of(kernel: &ScanKernel<'_>, tap: Tap) -> String {
    storage_type(kernel.context.graph[kernel.stage.inputs[tap.input].image].ty, 1)
}
