//! The stages of one kernel, and how far beyond its tile each must be computed.

use crate::ir::{
    ArgumentId, Axis, Border, Borders, Extent, Graph, ImageId, Input, Reach, Resampling, Scale,
    Stage, StageId,
};
use crate::ndrange::context::Context;
use crate::ndrange::rewrites::Held;

/// Stages on images of one size that share a kernel.
#[derive(Clone, Debug)]
pub struct Group {
    pub extent: Extent,
    pub stages: Vec<Member>,
    pub views: Vec<View>,
    /// The images and the tables read from global memory.
    pub inputs: Vec<ImageId>,
    pub tables: Vec<ImageId>,
    /// Those of the tables that are whole images.
    pub gathered: Vec<ImageId>,
    /// The images written to global memory: whole, or only where a list keeps the pixel.
    pub outputs: Vec<ImageId>,
    pub sparse: Vec<ImageId>,
    /// Those of the whole ones that are stored from words of two pixels.
    pub packed_outputs: Vec<ImageId>,
    /// The downsamplings of its images, which it does as it stores them.
    pub thinned: Vec<Thinning>,
    /// The results of its reductions and histograms.
    pub summaries: Vec<ImageId>,
    pub arguments: Vec<ArgumentId>,
    /// Across and down, whether members compute their halos beyond the frame, in place of a border.
    pub is_periodic: [bool; 2],
}

/// A stage in a group.
#[derive(Clone, Debug)]
pub struct Member {
    pub id: StageId,
    /// How far beyond the tile later members need its results.
    pub halo: Reach,
    /// For each of its inputs, the position among the group's views.
    pub views: Vec<usize>,
    /// If it computes two pixels at once, the operations for each.
    pub packed_operations: Option<f64>,
    /// Whether it reads only the newest row of each view, and keeps partial results.
    pub is_staggered: bool,
}

/// A stage that keeps one of so many columns and rows of a member's result.
#[derive(Clone, Copy, Debug)]
pub struct Thinning {
    pub id: StageId,
    pub source: ImageId,
    pub result: ImageId,
    pub steps: [u32; 2],
}

/// A layer of an image, extended beyond the frame by one set of borders. Every strategy keeps a part of
/// each view close at hand, so that a tap is a plain read and stages with different rules stay apart.
#[derive(Clone, Debug)]
pub struct View {
    pub image: ImageId,
    pub border: Borders,
    /// Relative to the layer being computed.
    pub layer: i32,
    /// How an image of another size is brought to the group's.
    pub resampling: Option<Resampling>,
    /// How far beyond the frame its border is read.
    pub reach: Reach,
    /// How far beyond the tile it is held.
    pub halo: Reach,
    /// The rows that are alive at once when the tile is computed from the top down.
    pub depth: u32,
    /// Whether it comes from global memory and not from a member.
    pub is_loaded: bool,
    /// The rule by which a slide loads rows above and below the frame. If nothing reads those, any
    /// serves, so it is one that a later stage can inherit.
    pub row_rule: Border,
    /// Whether two pixels share a register.
    pub held: Held,
}

/// The loaded views of several layers of one image.
#[derive(Clone, Debug)]
pub struct Stack {
    /// Their positions.
    pub views: Vec<usize>,
    /// A view of the last layer that covers them all, and the first layer.
    pub whole: View,
    pub lowest: i32,
}

impl Group {
    pub fn new(graph: &Graph, whole: &[StageId]) -> Self {
        let thinned: Vec<_> =
            whole.iter().filter_map(|&id| Thinning::within(graph, id, whole)).collect();
        let ids =
            whole.iter().copied().filter(|&id| thinned.iter().all(|thinning| thinning.id != id));
        let ids = &ids.collect::<Vec<_>>();
        let mut views = distinct_views(graph, ids);
        let mut stages: Vec<_> = ids.iter().map(|&id| Member::new(graph, id, &views)).collect();
        widen(graph, &mut stages, &mut views);
        let made = views.iter().filter(|view| !view.is_loaded && view.reach.along() > 0);
        let wanted = made.map(|view| view.rules()[1]).next().filter(|rule| rule.folds());
        for view in &mut views {
            let is_free = view.reach.along() == 0 && view.halo.along() > 0;
            view.row_rule = wanted.filter(|_| is_free).unwrap_or(view.rules()[1]);
        }
        let all = || ids.iter().map(|&id| &graph[id]);
        let lists = || all().filter(|stage| stage.is_list());
        let is_whole = |&image: &ImageId| {
            graph.is_read_beyond(image, whole)
                || lists().any(|list| list.sources().last() == Some(image))
        };
        let is_field =
            |image: &ImageId| lists().flat_map(Stage::sources).any(|field| field == *image);
        let images = all().filter(|stage| !stage.is_sink()).flat_map(|stage| &stage.results);
        let (outputs, inner): (Vec<_>, Vec<_>) = images.copied().partition(is_whole);
        let tables = sorted(all().flat_map(|stage| stage.tables.iter().copied()));
        let summing_up = all().filter(|stage| stage.is_summary());
        Self {
            extent: graph[ids[0]].extent,
            inputs: sorted(views.iter().filter(|view| view.is_loaded).map(|view| view.image)),
            gathered: tables.iter().copied().filter(|&t| graph[t].extent.follows_frame()).collect(),
            tables,
            outputs: outputs
                .into_iter()
                .chain(thinned.iter().map(|thinning| thinning.result))
                .collect(),
            thinned,
            packed_outputs: Vec::new(),
            sparse: inner.into_iter().filter(is_field).collect(),
            summaries: summing_up.map(|stage| stage.results[0]).collect(),
            arguments: sorted(all().flat_map(|stage| stage.body.arguments())),
            is_periodic: [false; 2],
            stages,
            views,
        }
    }

    /// Its stages, in order.
    pub fn ids(&self) -> Vec<StageId> {
        let thinned = self.thinned.iter().map(|thinning| thinning.id);
        sorted(self.stages.iter().map(|member| member.id).chain(thinned))
    }

    /// The time that it takes to load and store what belongs to one pixel, in operations.
    pub fn traffic(&self, context: &Context<'_>) -> f64 {
        let parts = |scale| if let Scale::Up(parts) = scale { parts } else { 1 };
        let of_image = |&image: &ImageId| {
            let thinned = self.thinned.iter().find(|thinning| thinning.result == image);
            let enlarged = self
                .views_of(image)
                .map(|(_, view)| view.resampling.map_or([1; 2], |how| how.axes.map(parts)));
            let [across, down] = thinned.map(|it| it.steps).or(enlarged.min()).unwrap_or([1; 2]);
            context.traffic(image) / f64::from(across * down)
        };
        let images = self.inputs.iter().chain(&self.outputs).chain(&self.gathered);
        images.map(of_image).sum()
    }

    pub fn is_packed(&self) -> bool {
        self.views.iter().any(|view| view.held.is_packed)
    }

    /// How each input of `member` is held.
    pub fn held_by(&self, member: &Member) -> Vec<Held> {
        member.views.iter().map(|&position| self.views[position].held).collect()
    }

    /// The same with the halos and depths that suit its packed and staggered members.
    pub fn widened(mut self, graph: &Graph) -> Self {
        widen(graph, &mut self.stages, &mut self.views);
        self
    }

    /// Whether a slide has to copy rows of `view` to make its border above and below the frame.
    pub fn repeats_rows(&self, graph: &Graph, view: &View) -> bool {
        let is_copied = view.reach.along() > 0 && view.rules()[1].constant().is_none();
        is_copied && !view.is_loaded && !self.inherits_rows(graph, view)
    }

    /// A slide loads the rows that a border names. Stages that stay within a row hand that border on.
    fn inherits_rows(&self, graph: &Graph, view: &View) -> bool {
        let rule = view.rules()[1];
        let mut is_sound = vec![false; self.views.len()];
        for (position, own) in self.views.iter().enumerate() {
            // The layers of a stack are loaded together, by a rule of their own.
            is_sound[position] = own.is_loaded && own.row_rule == rule && !self.extent.is_volume();
        }
        for member in &self.stages {
            let stage = &graph[member.id];
            let inherits = member.views.iter().all(|&position| is_sound[position])
                && stage.inputs.iter().all(|input| !input.looks_along(Axis::Y))
                && !stage.body.reads_coordinate(Axis::Y);
            if stage.results.contains(&view.image) {
                return inherits;
            }
            for (position, own) in self.views.iter().enumerate() {
                if stage.results.contains(&own.image) {
                    is_sound[position] =
                        inherits && (own.reach.along() == 0 || own.rules()[1] == rule);
                }
            }
        }
        false
    }

    /// The same where each work-item computes its own columns alone, and borrows the rest.
    pub fn exchanging(mut self) -> Self {
        for member in &mut self.stages {
            member.halo = Reach { left: 0, right: 0, ..member.halo };
        }
        for view in &mut self.views {
            let halo = Reach { left: view.reach.left, right: view.reach.right, ..view.halo };
            view.halo = in_words(halo, view.held.is_packed);
        }
        self
    }

    /// The same with each row loaded a step before it is needed.
    pub fn prefetching(mut self) -> Self {
        for view in self.views.iter_mut().filter(|view| view.is_loaded) {
            view.halo.down += 1;
            view.depth += 1;
        }
        self
    }

    pub fn stacks(&self) -> Vec<Stack> {
        let mut order: Vec<_> = self.views.iter().enumerate().collect();
        order.retain(|(_, view)| view.is_loaded && view.resampling.is_none());
        // A bare pixel can join any stack of its image, so those come last.
        order.sort_by_key(|(_, view)| view.is_pixel());
        let mut stacks: Vec<Stack> = Vec::new();
        for (position, view) in order {
            let takes = |Stack { whole, .. }: &&mut Stack| {
                whole.image == view.image && (whole.border == view.border || view.is_pixel())
            };
            let Some(Stack { views, whole, lowest }) = stacks.iter_mut().find(takes) else {
                stacks.push(Stack {
                    views: vec![position],
                    whole: view.clone(),
                    lowest: view.layer,
                });
                continue;
            };
            views.push(position);
            (whole.reach, whole.halo) =
                (whole.reach.union(view.reach), whole.halo.union(view.halo));
            whole.row_rule = whole.rules()[1];
            (*lowest, whole.layer) = (view.layer.min(*lowest), view.layer.max(whole.layer));
        }
        stacks.retain(|stack| stack.planes() > 1);
        stacks
    }

    /// Whether a member reads an image at computed places.
    pub fn gathers_in(&self, stage: &Stage) -> bool {
        stage.tables.iter().any(|table| self.gathered.contains(table))
    }

    pub fn last(&self) -> StageId {
        self.stages.last().expect("a group has a stage").id
    }

    /// The farthest that anything is read beyond the tile.
    pub fn halo(&self) -> Reach {
        self.views.iter().fold(Reach::default(), |halo, view| halo.union(view.halo))
    }

    /// The rows before the tile's first is finished.
    pub fn lead(&self) -> u32 {
        self.views.iter().map(|view| view.halo.along()).max().unwrap_or(0)
    }

    /// The views of one image, with their positions.
    pub fn views_of(&self, image: ImageId) -> impl Iterator<Item = (usize, &View)> {
        self.views.iter().enumerate().filter(move |(_, view)| view.image == image)
    }
}

impl Member {
    fn new(graph: &Graph, id: StageId, views: &[View]) -> Self {
        let stage = &graph[id];
        let view_of = |input| views.iter().position(|view| view.serves(stage, input));
        let views = stage.inputs.iter().map(|input| view_of(input).expect("a view for each"));
        Self {
            id,
            halo: Reach::default(),
            views: views.collect(),
            packed_operations: None,
            is_staggered: false,
        }
    }

    pub fn is_packed(&self) -> bool {
        self.packed_operations.is_some()
    }
}

impl Thinning {
    /// None unless the stage `id` only downsamples one image.
    pub fn of(graph: &Graph, id: StageId) -> Option<Self> {
        let stage = &graph[id];
        let how = stage.resampling().filter(|how| how.shift == [0; 2])?;
        let [across, down] = how.axes.map(|scale| match scale {
            Scale::Same => Some(1),
            Scale::Down(step) => Some(step),
            _ => None,
        });
        let (&[Input { image: source, .. }], &[result]) = (&stage.inputs[..], &stage.results[..])
        else {
            return None;
        };
        Some(Self { id, source, result, steps: [across?, down?] })
    }

    /// The same, if one of `stages` makes that image.
    pub fn within(graph: &Graph, id: StageId, stages: &[StageId]) -> Option<Self> {
        let thinning = Self::of(graph, id)?;
        stages.contains(&graph[thinning.source].producer?).then_some(thinning)
    }
}

impl Stack {
    pub fn planes(&self) -> u32 {
        self.whole.layer.abs_diff(self.lowest) + 1
    }
}

impl View {
    fn is_pixel(&self) -> bool {
        self.reach.is_point() && self.layer == 0
    }

    fn serves(&self, stage: &Stage, input: &Input) -> bool {
        (self.image, self.layer, self.resampling) == (input.image, input.layer, stage.resampling())
            && (self.border == input.border || input.is_pixel())
    }

    /// The rules across and down. Any serves where nothing beside the frame is read, so that clamps.
    pub fn rules(&self) -> [Border; 2] {
        [(Axis::X, self.reach.across()), (Axis::Y, self.reach.along())]
            .map(|(axis, reach)| if reach > 0 { self.border.along(axis) } else { Border::Clamp })
    }

    /// Whether only the pixel being computed is read, from global memory: it needs no copy.
    pub fn is_read_in_place(&self) -> bool {
        self.is_loaded && self.reach.is_point()
    }

    /// Whether all that it holds lies around the tile, so that a member can compute it.
    pub fn stays_in_tile(&self) -> bool {
        !self.rules().contains(&Border::Wrap) && self.layer == 0 && self.resampling.is_none()
    }
}

/// Goes from the last stage to the first, and widens each view to what its readers need.
fn widen(graph: &Graph, stages: &mut [Member], views: &mut [View]) {
    // For each view, the highest row that is read, relative to the tile's current row.
    let mut highest = vec![i64::MAX; views.len()];
    for member in stages.iter_mut().rev() {
        let stage = &graph[member.id];
        let mut written: Vec<_> =
            views.iter_mut().filter(|view| stage.results.contains(&view.image)).collect();
        let halo = written.iter().fold(Reach::default(), |halo, view| halo.union(view.halo));
        let halo = in_words(halo, member.is_packed());
        written.iter_mut().for_each(|view| view.halo = halo);
        member.halo = halo;

        for (input, &position) in stage.inputs.iter().zip(&member.views) {
            let (view, footprint) = (&mut views[position], input.footprint());
            view.reach = view.reach.union(footprint);
            view.halo = in_words(view.halo.union(halo.then(footprint)), view.held.is_packed);
            if !member.is_staggered {
                let top = i64::from(halo.down) - i64::from(footprint.up);
                highest[position] = highest[position].min(top);
            }
        }
    }
    for (view, highest) in views.iter_mut().zip(highest) {
        view.depth = (i64::from(view.halo.down) - highest).max(0) as u32 + 1;
    }
}

fn in_words(halo: Reach, is_packed: bool) -> Reach {
    let [left, right] =
        [halo.left, halo.right].map(|side| side.next_multiple_of(1 + u32::from(is_packed)));
    Reach { left, right, ..halo }
}

fn distinct_views(graph: &Graph, ids: &[StageId]) -> Vec<View> {
    let stages = ids.iter().map(|&id| &graph[id]);
    let mut inputs: Vec<_> =
        stages.flat_map(|stage| stage.inputs.iter().map(move |input| (stage, input))).collect();
    // A bare pixel can share any view of its layer, so windows come first.
    inputs.sort_by_key(|(_, input)| (input.image, input.layer, input.is_pixel()));
    let mut views: Vec<View> = Vec::new();
    for (stage, input) in inputs {
        if !views.iter().any(|view| view.serves(stage, input)) {
            views.push(View {
                image: input.image,
                border: input.border,
                layer: input.layer,
                resampling: stage.resampling(),
                reach: Reach::default(),
                halo: Reach::default(),
                depth: 1,
                is_loaded: graph[input.image].producer.is_none_or(|stage| !ids.contains(&stage)),
                row_rule: Border::Clamp,
                held: Held::default(),
            });
        }
    }
    views
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
