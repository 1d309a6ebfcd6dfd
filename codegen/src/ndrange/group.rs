//! The stages of one kernel, and how far beyond its tile each must be computed.

use crate::ir::{ArgumentId, Border, Graph, ImageId, Input, Reach, StageId};

/// Consecutive stages that share a kernel.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub(super) stages: Vec<Member>,
    pub(super) views: Vec<View>,
    /// The images read from global memory.
    pub(super) inputs: Vec<ImageId>,
    /// The images written to global memory.
    pub(super) outputs: Vec<ImageId>,
    pub(super) arguments: Vec<ArgumentId>,
}

/// A stage in a group.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub(super) id: StageId,
    /// How far beyond the tile later members need its results.
    pub(super) halo: Reach,
    /// For each of its inputs, the position among the group's views.
    pub(super) views: Vec<usize>,
}

/// An image extended beyond the frame by one border rule. Every strategy keeps a part of each view
/// close at hand, so that a tap is a plain read and stages with different rules stay apart.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub(super) image: ImageId,
    pub(super) border: Border,
    /// How far beyond the frame it is read.
    pub(super) reach: Reach,
    /// How far beyond the tile it is held.
    pub(super) halo: Reach,
    /// The rows that are alive at once when the tile is computed from the top down.
    pub(super) depth: u32,
    /// Whether it comes from global memory and not from a member.
    pub(super) is_loaded: bool,
}

impl Group {
    pub(super) fn new(graph: &Graph, ids: &[StageId]) -> Self {
        let is_member = |stage: &StageId| ids.contains(stage);
        let mut views = distinct_views(graph, ids);
        let mut stages: Vec<Member> = Vec::new();
        // For each view, the highest row that is read, relative to the tile's current row.
        let mut highest = vec![i64::MAX; views.len()];
        for &id in ids.iter().rev() {
            let stage = &graph[id];
            let mut own: Vec<_> =
                views.iter_mut().filter(|view| stage.results.contains(&view.image)).collect();
            let halo = own.iter().fold(Reach::default(), |halo, view| halo.union(view.halo));
            own.iter_mut().for_each(|view| view.halo = halo);

            let read = stage.inputs.iter().map(|input| {
                let position =
                    views.iter().position(|view| view.serves(input)).expect("a view for each");
                let (view, footprint) = (&mut views[position], input.footprint());
                view.reach = view.reach.union(footprint);
                view.halo = view.halo.union(halo.then(footprint));
                highest[position] =
                    highest[position].min(i64::from(halo.down) - i64::from(footprint.up));
                position
            });
            stages.push(Member { id, halo, views: read.collect() });
        }
        stages.reverse();
        for (view, highest) in views.iter_mut().zip(highest) {
            view.depth = (i64::from(view.halo.down) - highest + 1) as u32;
        }

        let leaves_group = |image: &ImageId| {
            graph[*image].is_output || !graph[*image].consumers.iter().all(is_member)
        };
        let results = ids.iter().flat_map(|&id| graph[id].results.iter().copied());
        Self {
            inputs: sorted(views.iter().filter(|view| view.is_loaded).map(|view| view.image)),
            outputs: results.filter(leaves_group).collect(),
            arguments: sorted(ids.iter().flat_map(|&id| graph[id].body.arguments())),
            stages,
            views,
        }
    }

    /// The farthest that anything is read beyond the tile.
    pub(super) fn halo(&self) -> Reach {
        self.views.iter().fold(Reach::default(), |halo, view| halo.union(view.halo))
    }

    /// The views of one image, with their positions.
    pub(super) fn views_of(&self, image: ImageId) -> impl Iterator<Item = (usize, &View)> {
        self.views.iter().enumerate().filter(move |(_, view)| view.image == image)
    }
}

impl View {
    fn serves(&self, input: &Input) -> bool {
        self.image == input.image && (self.border == input.border || input.reach.is_point())
    }

    /// Whether only the pixel being computed is read, from global memory: it needs no copy.
    pub(super) fn is_read_in_place(&self) -> bool {
        self.is_loaded && self.reach.is_point()
    }
}

fn distinct_views(graph: &Graph, ids: &[StageId]) -> Vec<View> {
    let mut inputs: Vec<_> = ids.iter().flat_map(|&id| &graph[id].inputs).collect();
    // A bare pixel can share any view of its image, so windows come first.
    inputs.sort_by_key(|input| (input.image, input.reach.is_point()));
    let mut views: Vec<View> = Vec::new();
    for input in inputs {
        if !views.iter().any(|view| view.serves(input)) {
            let is_loaded = graph[input.image].producer.is_none_or(|stage| !ids.contains(&stage));
            let (reach, halo) = Default::default();
            views.push(View {
                image: input.image,
                border: input.border,
                reach,
                halo,
                depth: 1,
                is_loaded,
            });
        }
    }
    views
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
