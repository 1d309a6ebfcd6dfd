//! Refuses the designs that cannot run between stream ports, where each pixel goes by only once.

use std::iter::successors;

use rustc_hash::FxHashMap;
use stencl_manifest::Target;

use super::links::{Sections, stretch};
use super::options::targets_with;
use super::periods::{Axes, wraps};
use super::placement::Kind;
use super::recurrence::sources;
use crate::Error;
use crate::ir::{Graph, ImageId, Input, Order, Stage};

/// Names the stage that needs images in memory, and the way out.
pub(super) fn check(graph: &Graph, launches: &[Sections], target: Target) -> Result<(), Error> {
    let use_memory = &match target.only_streams() {
        true => format!("use target {}", targets_with(|dialect| !dialect.is_rtl())),
        false => "use `interface=memory`".to_owned(),
    };
    let refuse = |why: String| {
        Err(Error::setting(format!("`{}` cannot have stream ports: {why}", graph.name())))
    };
    if graph.iterations().iter().any(|iteration| iteration.until.is_some()) {
        return refuse(format!("each round of its `iterate_until` takes a pass; {use_memory}"));
    }
    if let Some(why) = first_obstacle(graph, use_memory) {
        return refuse(why);
    }
    let streams = launches.iter().filter(|sections| sections[0].kind != Kind::Tables);
    let later = streams.clone().skip(1).flatten().flat_map(|section| &section.stages);
    let join = later.map(|&id| &graph[id]).find(|stage| joins_stretches(graph, stage));
    let firsts =
        streams.filter_map(|sections| sections.iter().find_map(|section| section.stages.first()));
    match &firsts.map(|&id| &graph[id]).collect::<Vec<_>>()[..] {
        [] => refuse(format!("no stage works on an image; {use_memory}")),
        [_] => Ok(()),
        [first, second, ..] if first.extent.is_volume() || second.extent.is_volume() => {
            refuse(format!(
                "stage `{}` works on images of another size than `{}`, which takes a second \
             pass; make it a design of its own, or {use_memory}",
                second.name, first.name
            ))
        }
        [_, second, ..] => refuse(format!(
            "stage `{}` joins images whose rows have been cropped or resized differently, so one may \
             have to wait for most of a frame; join them before that, or {use_memory}",
            join.unwrap_or(second).name
        )),
    }
}

/// Whether the rows of the images that `stage` reads have not all been stretched in the same ways.
fn joins_stretches(graph: &Graph, stage: &Stage) -> bool {
    let producer = |input: &Input| graph[input.image].producer.map(|id| &graph[id]);
    let stretches = |input| {
        let earlier = successors(producer(input), |stage| producer(sources(stage).next()?));
        Vec::from_iter(earlier.filter_map(|stage| stretch(graph, stage)))
    };
    Vec::from_iter(sources(stage).map(stretches)).windows(2).any(|pair| pair[0] != pair[1])
}

fn first_obstacle(graph: &Graph, use_memory: &str) -> Option<String> {
    // For each table that is ready only after the last pixel, the stage that sums up the frame.
    let mut late = FxHashMap::<ImageId, &Stage>::default();
    for (id, stage) in graph.stages() {
        let (name, kind) = (&stage.name, Kind::of(id, stage));
        let mut read =
            stage.inputs.iter().map(|input| input.image).chain(stage.tables.iter().copied());
        let awaited = read.find_map(|image| late.get(&image).copied());
        let why = match (kind, awaited) {
            (Kind::Engine(_), _) => {
                format!(
                    "stage `{name}` is a {}, which reaches its data in any order; {use_memory}",
                    stage.kind().name
                )
            }
            (Kind::Resample(_), _) if stage.extent.is_volume() => format!(
                "stage `{name}` changes the size of a volume, which takes a pass of its own; resample \
                 outside the design, or {use_memory}"
            ),
            (Kind::Bin(_), _) => format!(
                "stage `{name}` gives a volume, whose first layer is whole only after the last pixel; {use_memory}"
            ),
            _ if stage.scan() == Some(Order::Reverse) => format!(
                "stage `{name}` is a scan in reverse, which needs the last pixel first; {use_memory}"
            ),
            _ if stage.fetch().is_some_and(|fetch| fetch.reach.is_none()) => format!(
                "stage `{name}` may read any pixel of its source; state a reach with `remap_within`, or {use_memory}"
            ),
            (Kind::Stream(_), Some(total)) => format!(
                "stage `{name}` needs `{}` of the whole frame, which takes a second pass; take that \
                 from the frame before, through `Previous` or an input, or {use_memory}",
                total.name
            ),
            (Kind::Stream(_), None) if wraps(stage) != Axes::NONE => format!(
                "the `wrap` border of stage `{name}` needs the frame's last pixels before its \
                 first; choose another border, or {use_memory}"
            ),
            _ => {
                let total = awaited.or((kind != Kind::Tables && stage.is_sink()).then_some(stage));
                late.extend(stage.results.iter().filter_map(|&result| Some((result, total?))));
                continue;
            }
        };
        return Some(why);
    }
    None
}
