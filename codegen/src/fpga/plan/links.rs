//! Joins passes over images of different sizes into one, with FIFOs in the place of memory.
//!
//! The former passes are its *sections*. A scaler, which resamples along one axis, is a section too.

use petgraph::unionfind::UnionFind;
use stencl_manifest::Side;

use super::Options;
use super::periods::Axes;
use super::placement::Kind;
use super::segments::Segment;
use crate::ir::{Extent, Graph, ImageId, Scale, Stage};

/// The sections of one launch. Most have one.
pub(super) type Sections = Vec<Segment>;

/// What a scaler does to rows, where that is no fixed ratio. Those that are equal go in step.
pub(super) fn stretch(graph: &Graph, stage: &Stage) -> Option<(Scale, [Side; 2])> {
    let scale = stage.resampling()?.axes[1];
    let sides = [graph[stage.inputs[0].image].extent.rows, stage.extent.rows];
    matches!(scale, Scale::Crop(_) | Scale::Fit(..)).then_some((scale, sides))
}

/// The launches of `segments`, in order.
pub(super) fn join(graph: &Graph, segments: Vec<Segment>, options: &Options) -> Vec<Sections> {
    let mut joiner =
        Joiner { graph, options, launches: Vec::new(), open: Vec::new(), deferred: Vec::new() };
    for mut segment in segments {
        // The pass `scalers` has left one axis to each resampling that is to stream.
        if let Kind::Resample(id) = segment.kind
            && graph[id].resampling().is_some_and(|how| how.axes.contains(&Scale::Same))
            && !graph[id].extent.is_volume()
        {
            segment.kind = Kind::Scale(id);
        }
        joiner.add(segment);
    }
    joiner.close();
    let mut launches = joiner.launches;
    launches.iter_mut().for_each(|sections| link(graph, sections, options));
    let needed: Vec<_> =
        launches.iter().flatten().flat_map(|segment| read_from_memory(graph, segment)).collect();
    for sections in launches.iter_mut().filter(|sections| is_joined(sections)) {
        let is_kept = |image: &ImageId| {
            graph[*image].is_output || graph.is_carried(*image) || needed.contains(image)
        };
        sections.iter_mut().for_each(|section| section.stores.retain(is_kept));
        *sections =
            std::mem::take(sections).into_iter().flat_map(|one| with_relays(graph, one)).collect();
    }
    launches
}

/// Whether a launch streams images of several sizes.
pub(super) fn is_joined(sections: &[Segment]) -> bool {
    sections.len() > 1 || is_scaler(&sections[0])
}

fn is_scaler(segment: &Segment) -> bool {
    matches!(segment.kind, Kind::Scale(_))
}

struct Joiner<'a> {
    graph: &'a Graph,
    options: &'a Options,
    launches: Vec<Sections>,
    /// The segments that could run at the same time.
    open: Sections,
    /// The stages on tables that have come up since, and follow them.
    deferred: Vec<Segment>,
}

impl Joiner<'_> {
    fn add(&mut self, segment: Segment) {
        let iteration = |segment: &Segment| self.graph.iteration_of(segment.stages[0]);
        if self.open.first().is_some_and(|first| iteration(first) != iteration(&segment)) {
            self.close();
        }
        let is_flat = |extent: Extent| !extent.is_volume() && segment.periodic == Axes::NONE;
        if segment.kind == Kind::Tables && !self.open.is_empty() {
            self.deferred.push(segment);
        } else if is_scaler(&segment) || segment.extent().is_some_and(is_flat) {
            if !self.admits(&segment) {
                self.close();
            }
            self.open.push(segment);
        } else {
            self.close();
            self.launches.push(vec![segment]);
        }
    }

    /// Whether `next` waits for no open segment to end, and leaves every FIFO a bound.
    fn admits(&self, next: &Segment) -> bool {
        let graph = self.graph;
        let mut tables = next.stages.iter().flat_map(|&id| &graph[id].tables);
        let is_pending = |&table: &ImageId| {
            self.open.iter().chain(&self.deferred).any(|one| one.gives(graph, table))
        };
        !tables.any(is_pending)
            && self.is_bounded(&self.open.iter().chain([next]).collect::<Vec<_>>())
    }

    /// Whether no path leads round a scaler that stretches rows. What waits on such a path has no bound.
    fn is_bounded(&self, sections: &[&Segment]) -> bool {
        let stretch_of = |at: usize| match sections[at].kind {
            Kind::Scale(id) => stretch(self.graph, &self.graph[id]),
            _ => None,
        };
        let mut edges = Vec::new();
        for (to, section) in sections.iter().enumerate() {
            // A scaler hands on a port's image from before it, and only its own results from behind it.
            let from = |&image: &ImageId| {
                let at = provider(self.graph, &sections[..to], image, self.options)?;
                Some((at, usize::from(sections[at].gives(self.graph, image))))
            };
            edges.extend(section.loads.iter().filter_map(from).map(|from| (from, to)));
        }
        (0..sections.len()).filter_map(stretch_of).all(|how| {
            let ends = [sections.len(), sections.len() + 1];
            let node = |at, end: usize| if stretch_of(at) == Some(how) { ends[end] } else { at };
            let mut parts = UnionFind::new(sections.len() + 2);
            edges
                .iter()
                .for_each(|&((from, end), to)| _ = parts.union(node(from, end), node(to, 0)));
            !parts.equiv(ends[0], ends[1])
        })
    }

    fn close(&mut self) {
        let open = std::mem::take(&mut self.open);
        if open.iter().any(is_scaler) || (self.options.has_stream_ports() && !open.is_empty()) {
            self.launches.push(open);
        } else {
            self.launches.extend(open.into_iter().map(|segment| vec![segment]));
        }
        self.launches.extend(self.deferred.drain(..).map(|segment| vec![segment]));
    }
}

/// The one of the `earlier` sections that hands on `image`. Memory can be read twice, but no stream port.
fn provider(
    graph: &Graph,
    earlier: &[&Segment],
    image: ImageId,
    options: &Options,
) -> Option<usize> {
    let buffer = |image| graph.placement(image, options.layout).buffer;
    let receives = |section: &&Segment| {
        options.has_stream_ports()
            && section.loads.iter().any(|&other| buffer(other) == buffer(image))
    };
    earlier
        .iter()
        .rposition(|section| section.gives(graph, image))
        .or_else(|| earlier.iter().position(receives))
}

/// Lets each section take from the earlier ones what they have.
fn link(graph: &Graph, sections: &mut [Segment], options: &Options) {
    for at in 1..sections.len() {
        for image in std::mem::take(&mut sections[at].loads) {
            let earlier: Vec<_> = sections[..at].iter().collect();
            let Some(from) = provider(graph, &earlier, image, options) else {
                sections[at].loads.push(image);
                continue;
            };
            if !sections[from].gives(graph, image) && !sections[from].loads.contains(&image) {
                sections[from].loads.push(image);
            }
            sections[at].linked.push(image);
        }
    }
}

fn read_from_memory(graph: &Graph, segment: &Segment) -> Vec<ImageId> {
    let whole = segment.stages.iter().flat_map(|&id| &graph[id].tables);
    segment.loads.iter().chain(whole).copied().collect()
}

/// A scaler has only FIFOs of vectors, so a section on either side serves its readers and its writers.
fn with_relays(graph: &Graph, mut section: Segment) -> Vec<Segment> {
    if !is_scaler(&section) {
        return vec![section];
    }
    let relay =
        |images: &[ImageId]| images.first().map(|&image| Segment::relay(graph[image].extent));
    let (loads, stores) = (std::mem::take(&mut section.loads), std::mem::take(&mut section.stores));
    section.linked.extend(&loads);
    let before = relay(&loads).map(|relay| Segment { loads, ..relay });
    let after = relay(&stores).map(|relay| Segment { linked: stores.clone(), stores, ..relay });
    before.into_iter().chain([section]).chain(after).collect()
}
