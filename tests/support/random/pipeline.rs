//! A random graph: a chain of stages, with the chosen features along it and inside each other.

use fastrand::Rng;
use stencl::ScalarType::{self, *};
use stencl_codegen::ir::{
    Argument, ArgumentId, Axis, Border, Borders, Call, Extent, Graph, GraphBuilder, ImageId, Op,
    Order, Pattern, Port, Reduction, Resampling, Scale, Steps,
};
use stencl_manifest::{Feedback, Parameter, Side, Values};

use super::body::{BodyMaker, Wanted};
use super::{Feature, Form, LIST_ROOM, Limits, TYPES, pick, scalar};

/// Names that OpenCL, an HDL or the templates have a use for.
const NAMES: [&str; 12] =
    ["local", "out", "row", "i", "width", "float4", "step", "edge", "t", "größe", "kernel", "line"];

/// More of them, for the ports that features add.
const MORE_NAMES: [&str; 8] = ["z", "layers", "total", "bins", "group", "count", "lane", "slot"];

pub(super) struct Maker<'a> {
    pub rng: &'a mut Rng,
    pub limits: Limits,
    pub features: &'a [Feature],
    /// The features that have yet to get their stages.
    pub pending: Vec<Feature>,
    pub graph: GraphBuilder,
    pub names: Vec<&'static str>,
    pub added_ports: usize,
    pub arguments: Vec<(ArgumentId, ScalarType)>,
    /// What a stage may read. It does read the last image, and the tables that are `unread`.
    pub images: Vec<ImageId>,
    pub tables: Vec<ImageId>,
    pub unread: Vec<ImageId>,
    /// The tables that follow from whole frames, if no image may depend on those.
    pub totals: Vec<ImageId>,
    pub outputs: Vec<Port>,
    /// The iterations that are open.
    pub depth: usize,
    pub forms: &'a [Form],
    pub pending_forms: Vec<Form>,
    pub feedback: Vec<Feedback>,
}

pub fn graph(rng: &mut Rng, limits: Limits, features: &[Feature], forms: &[Form]) -> Graph {
    let mut names = NAMES.to_vec();
    rng.shuffle(&mut names);
    let mut pending = features.to_vec();
    rng.shuffle(&mut pending);
    let mut pending_forms = forms.to_vec();
    rng.shuffle(&mut pending_forms);
    let mut maker = Maker {
        rng,
        limits,
        features,
        pending,
        graph: GraphBuilder::default(),
        names,
        added_ports: 0,
        arguments: Vec::new(),
        images: Vec::new(),
        tables: Vec::new(),
        unread: Vec::new(),
        totals: Vec::new(),
        outputs: Vec::new(),
        depth: 0,
        forms,
        pending_forms,
        feedback: Vec::new(),
    };
    maker.inputs();
    for _ in 0..maker.rng.usize(1..=limits.stages) {
        maker.map(None);
        maker.features(1);
    }
    maker.features(features.len());
    maker.forms(forms.len());
    maker.finish()
}

impl Maker<'_> {
    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn name(&mut self) -> &'static str {
        self.names.pop().unwrap()
    }

    pub(super) fn added_name(&mut self) -> String {
        self.added_ports += 1;
        let name = MORE_NAMES.get(self.added_ports - 1);
        name.map_or(format!("port{}", self.added_ports), |name| name.to_string())
    }

    pub(super) fn newest(&self) -> ImageId {
        self.images[self.images.len() - 1]
    }

    fn inputs(&mut self) {
        let extent = if self.has(Feature::Volumes) { Extent::VOLUME } else { Extent::FRAME };
        for left in (0..self.rng.usize(1..=2)).rev() {
            let (ty, name) = (pick(self.rng, &TYPES), self.name());
            let has_channels = left == 0 && self.has(Feature::Channels);
            let channels = if has_channels { self.channels() } else { 1 };
            self.images.extend(self.graph.port(name, ty, channels, extent, Values::default()));
        }
        for _ in 0..self.rng.usize(0..=2) {
            let (ty, name) = (pick(self.rng, &TYPES), self.name());
            self.arguments.push((self.graph.argument(name, ty, Some(scalar(self.rng, ty))), ty));
        }
    }

    fn channels(&mut self) -> usize {
        pick(self.rng, &[2, 3, 3, 4, 5])
    }

    fn finish(mut self) -> Graph {
        let mut outputs = vec![Port::of(self.name(), self.newest())];
        for _ in 0..self.rng.usize(0..=2) {
            outputs.push(Port::of(self.name(), pick(self.rng, &self.images)));
        }
        for table in self.tables.clone() {
            if self.rng.bool() {
                outputs.push(Port::of(&self.added_name(), table));
            }
        }
        outputs.append(&mut self.outputs);
        let name = self.name();
        self.graph.finish(name, outputs).unwrap().with_sources(self.feedback, Default::default())
    }

    /// Gives their stages to at most `count` of the pending forms, and to as many features.
    pub(super) fn features(&mut self, count: usize) {
        use Feature::*;
        self.forms(count);
        for _ in 0..count {
            let is_total =
                |feature: &Feature| self.has(OnePass) && [Reductions, Histograms].contains(feature);
            let fits = |feature: &Feature| {
                self.depth == 0 || !([Lists, Channels].contains(feature) || is_total(feature))
            };
            let Some(position) = self.pending.iter().position(fits) else { return };
            match self.pending.remove(position) {
                Coordinates | Volumes | Loops | OnePass | Wraps(_) => {}
                Channels => self.channel_output(),
                Lists => self.list(),
                Resampling => self.resampling(),
                Iterations => self.iteration(),
                feature @ (Reductions | Histograms) if self.has(OnePass) => self.total(feature),
                feature @ (Cumulative | TableStages)
                    if self.depth == 0 && self.has_summable_total() =>
                {
                    let early = std::mem::replace(&mut self.tables, self.totals.clone());
                    self.total(feature);
                    self.tables = early;
                }
                feature => {
                    let table = self.table(feature);
                    self.tables.push(table);
                    self.unread.push(table);
                    self.map(None);
                }
            }
        }
    }

    /// Adds a table that goes to an output, and that only stages on tables may read.
    fn total(&mut self, feature: Feature) {
        let (table, name) = (self.table(feature), self.added_name());
        self.totals.push(table);
        self.outputs.push(Port::of(&name, table));
    }

    fn has_summable_total(&self) -> bool {
        self.totals.iter().any(|&total| self.graph.ty(total) != Bool)
    }

    /// Adds a stage whose results later stages may read.
    pub(super) fn map(&mut self, wanted: Option<&[Wanted]>) -> Vec<ImageId> {
        let results = self.stage(self.newest(), self.images.clone(), wanted);
        self.images.extend(&results);
        results
    }

    /// A stage on `first`, which keeps the chain long, and on `others`, so that paths reconverge.
    pub(super) fn stage(
        &mut self,
        first: ImageId,
        others: Vec<ImageId>,
        wanted: Option<&[Wanted]>,
    ) -> Vec<ImageId> {
        let call = self.call(first, others, wanted, None);
        self.graph.stage(call).unwrap()
    }

    /// Its call. That of a scan also reads each of its own results.
    pub(super) fn call(
        &mut self,
        first: ImageId,
        mut others: Vec<ImageId>,
        wanted: Option<&[Wanted]>,
        scan: Option<(Order, &[ImageId])>,
    ) -> Call {
        let extent = self.graph.extent(first);
        others.retain(|&image| self.graph.extent(image) == extent);
        others.extend(others.is_empty().then_some(first));
        let mut read = vec![first];
        read.extend((0..self.rng.usize(0..=2)).map(|_| pick(self.rng, &others)));
        let mut tables = std::mem::take(&mut self.unread);
        if !self.tables.is_empty() && self.rng.bool() {
            tables.push(pick(self.rng, &self.tables));
        }
        let (axes, radius) = (self.axes(extent), self.limits.radius);
        let has_loop =
            self.has(Feature::Loops) && extent.fixed().is_none() && self.rng.u8(0..4) > 0;
        let (has_loop, mixes) =
            (has_loop && scan.is_none(), self.forms.contains(&Form::MixedBorders));

        let may_wrap = !self.has(Feature::OnePass);
        let wraps = Axis::ALL.map(|axis| self.has(Feature::Wraps(axis)));

        let (graph, mut body) = (&self.graph, BodyMaker::new(self.rng));
        let mut windows = Vec::new();
        for image in read {
            let (ty, most) = (graph.ty(image), if extent.fixed().is_some() { 0 } else { radius });
            let border = body.window(windows.len(), ty, most);
            let Borders(rules) = if mixes { body.mixed_borders(ty) } else { border.into() };
            let allowed =
                |rule| if rule == Border::Wrap && !may_wrap { Border::Mirror } else { rule };
            let border = Borders(
                [0, 1, 2].map(|at| if wraps[at] { Border::Wrap } else { allowed(rules[at]) }),
            );
            let layer = |rng: &mut Rng| rng.i32(-radius.max(1)..=radius.max(1));
            let is_moved = extent.is_volume() && body.rng.bool();
            windows.push((image, border, if is_moved { layer(body.rng) } else { 0 }));
            for _ in 0..if extent.is_volume() { body.rng.usize(0..=2) } else { 0 } {
                body.window(windows.len(), ty, most);
                windows.push((image, border, layer(body.rng)));
            }
        }
        if let Some((order, done)) = scan {
            let done: Vec<_> = done.iter().map(|&image| (image, graph.ty(image))).collect();
            body.recurrence(&mut windows, (order, &done), (radius.max(1), extent.is_volume()));
        }
        axes.into_iter().for_each(|(axis, side)| body.position(axis, side));
        body.mix_reads();
        for (position, &table) in tables.iter().enumerate() {
            let length = graph.extent(table).fixed().unwrap().pixels();
            body.entries(position, graph.ty(table), length as u32);
        }
        self.arguments.iter().for_each(|&(argument, ty)| body.argument(argument, ty));
        body.operations(self.limits.operations);
        if has_loop {
            body.marked_loop();
        }
        let wanted = wanted.unwrap_or_else(|| &[Wanted::Any; 2][..pick(body.rng, &[1, 1, 2])]);
        let body = body.finish(wanted);
        Call { tables, ..Call::map(pick(self.rng, &NAMES), extent, windows, body) }
    }

    /// The coordinates that a stage reads, each with the length of its side.
    fn axes(&mut self, extent: Extent) -> Vec<(Axis, Op)> {
        if !self.has(Feature::Coordinates) {
            return Vec::new();
        }
        let all = &[Axis::X, Axis::Y, Axis::Z][..2 + usize::from(extent.is_volume())];
        let count = self.rng.usize(1..=2);
        let side = |axis: Axis| match axis.side(extent) {
            Side::Fixed(length) => (axis, Op::Const((length as i32).into())),
            side => {
                let length = Argument::derived("side", I32, Parameter::Side { axis, side });
                (axis, Op::Argument(self.graph.scalar(length)))
            }
        };
        self.rng.choose_multiple(all.iter().copied(), count).into_iter().map(side).collect()
    }

    /// A new table that `feature` makes.
    fn table(&mut self, feature: Feature) -> ImageId {
        match feature {
            Feature::Reductions => {
                let source = pick(self.rng, &[self.newest(), self.images[self.images.len() / 2]]);
                self.reduce(source)
            }
            Feature::Histograms => self.histogram(self.newest()),
            Feature::Cumulative => {
                let source = self.some_table(|ty| ty != Bool);
                self.pattern(Pattern::Cumulative, source, self.graph.extent(source))
            }
            Feature::TableStages => {
                let source = self.some_table(|_| true);
                let table = self.stage(source, self.tables.clone(), None)[0];
                match self.rng.u8(0..3) {
                    0 if self.has(Feature::Reductions) => self.reduce(table),
                    1 if self.has(Feature::Histograms) => self.histogram(table),
                    _ => table,
                }
            }
            _ => self.input_table(|_| true),
        }
    }

    fn some_table(&mut self, fits: fn(ScalarType) -> bool) -> ImageId {
        let known = self.tables.iter().copied().rfind(|&table| fits(self.graph.ty(table)));
        known.unwrap_or_else(|| self.input_table(fits))
    }

    fn input_table(&mut self, fits: fn(ScalarType) -> bool) -> ImageId {
        let types: Vec<_> = TYPES.into_iter().filter(|&ty| fits(ty)).collect();
        let (columns, rows) = pick(self.rng, &[(1, 1), (7, 1), (5, 3), (256, 1), (50, 30)]);
        let (name, ty) = (self.added_name(), pick(self.rng, &types));
        self.graph.port(&name, ty, 1, Extent::table(columns, rows), Values::default())[0]
    }

    fn pattern(&mut self, pattern: Pattern, source: ImageId, extent: Extent) -> ImageId {
        self.graph.pattern(pattern, &[source], extent).unwrap()[0]
    }

    /// Only a sum of integers is the same in every order.
    fn reduce(&mut self, source: ImageId) -> ImageId {
        let all = [Reduction::Min, Reduction::Max, Reduction::Sum, Reduction::Sum];
        let exact = if self.graph.ty(source).is_integer() { &all[..] } else { &all[..2] };
        let reduction = pick(self.rng, exact);
        self.pattern(Pattern::Reduce(reduction), source, Extent::table(1, 1))
    }

    fn histogram(&mut self, of: ImageId) -> ImageId {
        let ty = pick(self.rng, &[U8, U8, U16, U32, U64, I8, I16, I32, I64]);
        let source = match self.graph.ty(of) {
            U8 | I8 => of,
            _ => self.stage(of, Vec::new(), Some(&[Wanted::Bin(ty)]))[0],
        };
        let bins = pick(self.rng, &[1, 37, 256, 256, 1100]);
        self.pattern(Pattern::Histogram, source, Extent::table(bins, 1))
    }

    fn channel_output(&mut self) {
        let wanted = vec![Wanted::Of(pick(self.rng, &TYPES)); self.channels()];
        let images = self.stage(self.newest(), self.images.clone(), Some(&wanted));
        // Channels that are read again reach the port through a copy.
        if self.rng.u8(0..3) == 0 {
            self.images.extend(&images);
        }
        let port = Port::of(&self.added_name(), images[0]);
        self.outputs.push(Port { images, ..port });
    }

    fn list(&mut self) {
        let mut wanted = vec![Wanted::Of(pick(self.rng, &TYPES)); self.rng.usize(1..=3)];
        wanted.push(Wanted::Of(Bool));
        let sources = self.stage(self.newest(), self.images.clone(), Some(&wanted));
        let mut images =
            self.graph.pattern(Pattern::Compact, &sources, Extent::table(LIST_ROOM, 1)).unwrap();
        let (count, port) = (images.pop(), Port::of(&self.added_name(), images[0]));
        self.outputs.push(Port { images, count, ..port });
    }

    /// Goes to another scale and back. The sides start as the frame's, or as constants.
    fn resampling(&mut self) {
        let (source, own) = (self.newest(), self.graph.extent(self.newest()));
        let factors = pick(self.rng, &[[2, 2], [2, 2], [3, 1], [1, 2], [4, 3]]);
        let (shrinks, rounds_up) = (self.rng.u8(0..3) > 0, self.rng.bool());
        let sides = [(own.columns, factors[0]), (own.rows, factors[1])];
        let [columns, rows] = sides.map(|(side, by)| match shrinks {
            _ if let Some(length) = side.as_constant() => {
                Side::constant(if shrinks { length.div_ceil(by) } else { length * by })
            }
            true => {
                Side::Scaled { offset: u32::from(rounds_up) * (by - 1), divisor: by, factor: 1 }
            }
            false => Side::Scaled { offset: 0, divisor: 1, factor: by },
        });
        let [down, up] = [Scale::Down, Scale::Up]
            .map(|scale| Pattern::Resample(Resampling::new(factors.map(scale))));
        let (there, back) = if shrinks { (down, up) } else { (up, down) };
        let scaled = self.pattern(there, source, Extent { columns, rows, ..own });
        self.images.push(scaled);
        self.map(None);
        let inner = self.rng.usize(0..=1);
        self.features(inner);
        let restored = self.pattern(back, self.newest(), own);
        self.images.push(restored);
        self.map(None);
    }

    fn iteration(&mut self) {
        let count = pick(self.rng, &[0, 1, 2, 3, 5, 5, 7, 7u32]);
        let steps = match self.rng.bool() {
            true => Steps::Fixed(count),
            false => Steps::Argument(self.graph.argument("steps", U32, Some(count.into()))),
        };
        let extent = self.graph.extent(self.newest());
        let alike: Vec<_> =
            self.images.iter().copied().filter(|&i| self.graph.extent(i) == extent).collect();
        let mut initial: Vec<_> =
            (0..self.rng.usize(0..=2)).map(|_| pick(self.rng, &alike)).collect();
        initial.push(self.newest());

        let outer = (self.images.len(), self.tables.len());
        let state = self.graph.begin_iteration(steps, &initial).unwrap();
        self.images.extend(&state);
        self.depth += 1;
        if self.rng.bool() {
            self.map(None);
        }
        let inner = self.rng.usize(0..=2);
        self.features(inner);
        let types: Vec<_> = state.iter().map(|&image| self.graph.ty(image)).collect();
        let mut next = self.map(Some(&types.iter().map(|&ty| Wanted::Of(ty)).collect::<Vec<_>>()));
        // As in a leapfrog scheme, one image may become what another was.
        if state.len() > 1 && types[0] == types[state.len() - 1] {
            next[0] = state[state.len() - 1];
        }
        self.depth -= 1;
        self.images.truncate(outer.0);
        self.tables.truncate(outer.1);
        self.images.extend(self.graph.end_iteration(&next, None).unwrap());
    }
}
