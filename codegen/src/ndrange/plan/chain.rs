//! When each stage of a march runs, and which planes it must keep of each image.
//!
//! A march goes through the layers of a volume, or down the rows of a flat image, whose *planes* are
//! then one row high. Offsets and rules are in its own order: across a plane, down it, and ahead.

use std::collections::BTreeSet;

use crate::ir::{Axis, Border, Borders, Graph, ImageId, Input, Reach, Stage, StageId, Tap};

/// Stages that pass planes to each other.
#[derive(Clone, Debug)]
pub struct Chain {
    pub links: Vec<Link>,
    pub rings: Vec<Ring>,
    /// The frame's axis for each of the march's. A flat image has none down its planes.
    pub axes: [Option<Axis>; 3],
    /// Whether stages go on beyond the frame along each, since the frame repeats there.
    pub is_periodic: [bool; 3],
    /// Whether work-items need each other's results. Otherwise each loads its own margins.
    pub is_shared: bool,
}

/// A stage in a chain.
#[derive(Clone, Debug)]
pub struct Link {
    pub id: StageId,
    pub span: Span,
    /// For each of its inputs, the position among the rings.
    pub rings: Vec<usize>,
    /// The rings that get their margins just before it.
    pub exchanges: Vec<usize>,
    /// Each ring and offset ahead that it reads, where the border has yet to be applied.
    pub open_ends: BTreeSet<(usize, i32)>,
}

/// How far beyond a work-group's share something is needed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub halo: Reach,
    /// The planes before and after it. At step `t`, the newest plane is `t + ahead`.
    pub behind: u32,
    pub ahead: u32,
}

/// The last planes of an image under one set of borders.
#[derive(Clone, Debug)]
pub struct Ring {
    pub image: ImageId,
    border: Borders,
    pub rules: [Border; 3],
    pub is_loaded: bool,
    pub span: Span,
    /// The steps by which a plane is loaded before it is needed.
    pub early: u32,
    /// The oldest plane that is read, relative to the step.
    pub oldest: i32,
    /// The pixels around a work-item's patch that are read.
    pub margins: Reach,
    /// The plane that gets them, relative to the step. Older ones keep theirs.
    pub exchanged: Option<i32>,
    /// The oldest plane whose margins are read.
    pub oldest_margins: i32,
    /// The first plane whose margins are needed, relative to the share's first.
    pub first_margins: i32,
}

impl Chain {
    /// None unless all stages are maps that agree on the axes that wrap.
    pub fn new(graph: &Graph, ids: &[StageId]) -> Option<Self> {
        let extent = graph[ids[0]].extent;
        let stages: Vec<_> = ids.iter().map(|&id| &graph[id]).collect();
        let axes = match extent.is_volume() {
            true => Axis::ALL.map(Some),
            false => [Some(Axis::X), None, Some(Axis::Y)],
        };
        let inputs = || stages.iter().flat_map(|stage| &stage.inputs);
        let is_loaded = |image: ImageId| graph[image].producer.is_none_or(|id| !ids.contains(&id));
        let is_periodic = axes.map(|axis| {
            axis.is_some_and(|axis| inputs().any(|it| it.wraps(axis) && !is_loaded(it.image)))
        });
        let mut periodic =
            axes.into_iter().zip(is_periodic).filter(|pair| pair.1).flat_map(|p| p.0);
        let is_plain = |stage: &&Stage| graph.is_plain_map(stage) && stage.extent == extent;
        if !stages.iter().all(is_plain) || !periodic.all(|axis| Stage::all_wrap(&stages, axis)) {
            return None;
        }

        let mut chain =
            Self { links: Vec::new(), rings: Vec::new(), axes, is_periodic, is_shared: false };
        // A bare pixel can share any ring of its image, so windows come first.
        for input in inputs().filter(|it| !it.is_pixel()).chain(inputs()) {
            chain.add_ring(input, is_loaded(input.image));
        }
        ids.iter().rev().for_each(|&id| chain.add_link(id, &graph[id]));
        chain.links.reverse();
        let mut has_margins = BTreeSet::new();
        chain.links.iter_mut().for_each(|link| link.exchanges.retain(|&at| has_margins.insert(at)));
        chain.is_shared =
            chain.rings.iter().any(|ring| !ring.is_loaded && ring.exchanged.is_some());
        for ring in &mut chain.rings {
            // Work-items that wait for each other cannot hide each other's loads.
            ring.early = u32::from(ring.is_loaded && chain.is_shared);
            ring.span.halo = if chain.is_shared { ring.span.halo } else { Reach::default() };
        }
        Some(chain)
    }

    /// A tap's offset across, down and ahead.
    pub fn offset(&self, stage: &Stage, tap: Tap) -> [i32; 3] {
        let along = [tap.dx, tap.dy, stage.inputs[tap.input].layer];
        self.axes.map(|axis| axis.map_or(0, |axis| along[axis as usize]))
    }

    /// The farthest that anything is needed.
    pub fn span(&self) -> Span {
        self.rings.iter().fold(Span::default(), |span, ring| span.union(ring.span))
    }

    /// The step at which it starts, where the share's first plane is finished at step 0.
    pub fn first_step(&self) -> i32 {
        self.rings.iter().map(Ring::first_step).min().unwrap_or(0)
    }

    /// The stages before which work-items exchange margins.
    pub fn exchange_count(&self) -> usize {
        self.links.iter().filter(|link| self.is_shared && !link.exchanges.is_empty()).count()
    }

    /// Whether anything is read from the far side of the frame along one of its axes.
    pub fn wraps(&self, axis: usize) -> bool {
        self.rings.iter().any(|ring| ring.rules[axis] == Border::Wrap)
    }

    fn ring_of(&self, input: &Input) -> Option<usize> {
        self.rings.iter().position(|ring| {
            ring.image == input.image && (ring.border == input.border || input.is_pixel())
        })
    }

    fn add_ring(&mut self, input: &Input, is_loaded: bool) {
        let at = self.ring_of(input).unwrap_or_else(|| {
            self.rings.push(Ring {
                image: input.image,
                border: input.border,
                rules: self
                    .is_periodic
                    .map(|wraps| if wraps { Border::Wrap } else { Border::Clamp }),
                is_loaded,
                span: Span::default(),
                early: 0,
                oldest: i32::MAX,
                margins: Reach::default(),
                exchanged: None,
                oldest_margins: i32::MAX,
                first_margins: i32::MAX,
            });
            self.rings.len() - 1
        });
        for (rule, axis) in self.rings[at].rules.iter_mut().zip(self.axes) {
            if let Some(axis) = axis.filter(|&axis| input.looks_along(axis)) {
                *rule = input.border.along(axis);
            }
        }
    }

    /// Adds the stage before those that it has, and widens the rings to what that one reads.
    fn add_link(&mut self, id: StageId, stage: &Stage) {
        let is_written = |ring: &&mut Ring| stage.results.contains(&ring.image);
        let mut written: Vec<_> = self.rings.iter_mut().filter(is_written).collect();
        let span = written.iter().fold(Span::default(), |span, ring| span.union(ring.span));
        written.iter_mut().for_each(|ring| ring.span = span);

        let rings = stage.inputs.iter().map(|input| self.ring_of(input).expect("each has a ring"));
        let (exchanges, open_ends) = Default::default();
        let mut link = Link { id, span, rings: rings.collect(), exchanges, open_ends };
        for tap in stage.body.taps() {
            let (at, [across, down, ahead]) = (link.rings[tap.input], self.offset(stage, tap));
            let ring = &mut self.rings[at];
            let [first, last] = ring.stand_ins(ahead).map(|offset| span.ahead as i32 + offset);
            let (reach, [x, y, _]) = (Reach::to(across, down), ring.rules);
            ring.span = ring.span.union(Span {
                halo: span.halo.then(Borders([x, y, Border::Clamp]).footprint(reach)),
                behind: span.behind.saturating_add_signed(span.ahead as i32 - first),
                ahead: last.max(0) as u32,
            });
            ring.oldest = ring.oldest.min(first);
            if !reach.is_point() {
                ring.margins = ring.margins.union(reach);
                ring.exchanged = ring.exchanged.max(Some(last));
                ring.oldest_margins = ring.oldest_margins.min(first);
                ring.first_margins = ring.first_margins.min(first - span.lead() as i32);
                link.exchanges.push(at);
            }
            link.open_ends.extend((ahead != 0 && ring.has_open_ends()).then_some((at, ahead)));
        }
        self.links.push(link);
    }
}

impl Span {
    fn union(self, other: Self) -> Self {
        let (behind, ahead) = (self.behind.max(other.behind), self.ahead.max(other.ahead));
        Self { halo: self.halo.union(other.halo), behind, ahead }
    }

    /// The steps before a share's first plane is finished.
    pub fn lead(self) -> u32 {
        self.behind + self.ahead
    }
}

impl Ring {
    /// Whether its planes beyond the frame are still to be replaced. A load applies any rule but a constant.
    fn has_open_ends(&self) -> bool {
        match self.rules[2] {
            Border::Wrap => false,
            Border::Constant(_) => true,
            _ => !self.is_loaded,
        }
    }

    /// The first and the last offset of the planes that can stand for the one `ahead`.
    pub fn stand_ins(&self, ahead: i32) -> [i32; 2] {
        match self.rules[2] {
            rule if rule.constant().is_some() || !self.has_open_ends() => [ahead; 2],
            rule if rule.folds() => [-ahead.abs(), ahead.abs()],
            _ => [ahead.min(0), ahead.max(0)],
        }
    }

    /// The newest plane, relative to the step.
    pub fn newest(&self) -> i32 {
        (self.span.ahead + self.early) as i32
    }

    /// The step at which it gets the first plane that is needed.
    pub fn first_step(&self) -> i32 {
        -((self.span.lead() + self.early) as i32)
    }

    pub fn depth(&self) -> u32 {
        self.newest().abs_diff(self.oldest) + 1
    }
}
