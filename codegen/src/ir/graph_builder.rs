//! Collects stages as a pipeline calls them, and normalises them into a [`Graph`].

use rustc_hash::{FxHashMap, FxHashSet};
use stencl_manifest::{self as manifest, Extent, Values};

use super::assembly::assemble;
use super::totals::Checked;
use super::{
    Argument, ArgumentId, Axis, Body, BodyBuilder, Border, Carried, Caution, Engine, Graph,
    ImageId, Iteration, Pattern, Places, Port, Scalar, ScalarType, StageId, Steps, Value,
};
use crate::Error;
use crate::schedule::Settings;

/// The most stages in a pipeline.
pub const MAX_STAGES: usize = 4096;

/// A stage as it is called: its windows and tables may repeat or go unread. The fields are those of
/// a [`Stage`](super::Stage).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub struct Call {
    pub name: String,
    /// `None` for the stage's own name, once that is unique.
    pub family: Option<String>,
    pub pattern: Pattern,
    pub extent: Extent,
    /// Each an image, its border, and the layer that is read, relative to the pixel's.
    pub windows: Vec<(ImageId, Border, i32)>,
    pub tables: Vec<ImageId>,
    pub body: Body,
    pub engine: Option<Box<Engine>>,
    pub declared: Settings,
    pub overflows: Places,
}

impl Call {
    /// A body that is applied at every pixel of `extent`, with no tables and no keys.
    pub fn map(
        name: &str,
        extent: Extent,
        windows: Vec<(ImageId, Border, i32)>,
        body: Body,
    ) -> Self {
        Self {
            name: name.to_owned(),
            family: None,
            pattern: Pattern::Map,
            extent,
            windows,
            tables: Vec::new(),
            body,
            engine: None,
            declared: Settings::default(),
            overflows: Places::new(),
        }
    }

    /// The image of each window and of each table.
    fn sources(&self) -> impl Iterator<Item = ImageId> {
        self.windows.iter().map(|window| window.0).chain(self.tables.iter().copied())
    }
}

/// A graph under construction. Its image handles mean nothing in the finished graph.
#[derive(Debug, Default)]
pub struct GraphBuilder {
    pub(super) images: Vec<(ScalarType, Extent)>,
    pub(super) inputs: Vec<Port>,
    pub(super) arguments: Vec<Argument>,
    pub(super) calls: Vec<(Call, Vec<ImageId>)>,
    /// Their stages are positions among the calls.
    pub(super) iterations: Vec<Iteration>,
    /// The sums that may not fit their types.
    pub(super) checked: Vec<Checked>,
    known: FxHashMap<Call, usize>,
    /// The iteration that has begun and not ended.
    open: Option<Iteration>,
    /// The images within the iterations and the engines that have ended.
    out_of_scope: FxHashSet<ImageId>,
}

impl GraphBuilder {
    /// Adds an input port of one channel, the size of a flat frame.
    pub fn input(&mut self, name: &str, ty: ScalarType) -> ImageId {
        self.port(name, ty, 1, Extent::FRAME, Values::default())[0]
    }

    /// Adds an input port, and gives its channels.
    pub fn port(
        &mut self,
        name: &str,
        ty: ScalarType,
        channels: usize,
        extent: Extent,
        values: Values,
    ) -> Vec<ImageId> {
        let images: Vec<_> = (0..channels).map(|_| self.image(ty, extent)).collect();
        self.inputs.push(Port::new(name, images.clone(), values));
        images
    }

    /// Adds a scalar that the user gives.
    pub fn argument(&mut self, name: &str, ty: ScalarType, default: Option<Scalar>) -> ArgumentId {
        self.scalar(Argument::given(name, ty, default))
    }

    /// Adds a scalar, unless the host passes the same already.
    pub fn scalar(&mut self, argument: Argument) -> ArgumentId {
        let known = self.arguments.iter().position(|known| known.parameter == argument.parameter);
        ArgumentId::new(known.unwrap_or_else(|| {
            self.arguments.push(argument);
            self.arguments.len() - 1
        }))
    }

    /// An argument, to declare more of it.
    pub fn argument_mut(&mut self, argument: ArgumentId) -> &mut Argument {
        &mut self.arguments[argument.index()]
    }

    /// The argument that the frame's side along `axis` equals, if there is one.
    pub fn frame_side(&self, axis: Axis) -> Option<ArgumentId> {
        self.arguments.iter().position(|own| own.sides.contains(&axis)).map(ArgumentId::new)
    }

    /// Adds a check of an argument.
    pub fn caution(&mut self, argument: ArgumentId, caution: Caution) {
        self.arguments[argument.index()].cautions.push(caution);
    }

    /// Whether an input port is called `name`.
    pub fn has_input(&self, name: &str) -> bool {
        self.inputs.iter().any(|port| port.name == name)
    }

    /// The pixel type of an image.
    pub fn ty(&self, image: ImageId) -> ScalarType {
        self.images[image.index()].0
    }

    /// The size of an image.
    pub fn extent(&self, image: ImageId) -> Extent {
        self.images[image.index()].1
    }

    /// Gives its size to a table that is an input port, before any stage reads it.
    pub fn set_extent(&mut self, table: ImageId, extent: Extent) {
        self.images[table.index()].1 = extent;
    }

    /// Adds a `Map` stage, unless the same one is there already.
    pub fn stage(&mut self, call: Call) -> Result<Vec<ImageId>, Error> {
        let types = call.body.results().iter().map(|&result| (call.body[result].ty, call.extent));
        let results = types.collect();
        self.add(call, results)
    }

    /// Adds a stage of another pattern on `images`, whose results, a list's count aside, have the
    /// size `extent`.
    pub fn pattern(
        &mut self,
        pattern: Pattern,
        images: &[ImageId],
        extent: Extent,
    ) -> Result<Vec<ImageId>, Error> {
        let images: Vec<_> = images.iter().map(|&i| self.apart(i)).collect::<Result<_, _>>()?;
        let mut call = Call { pattern, ..self.identity(pattern.name(), &images) };
        let mut results: Vec<_> = images.iter().map(|&image| (self.ty(image), extent)).collect();
        match pattern {
            Pattern::Histogram => results[0].0 = ScalarType::U32,
            Pattern::Compact => results[images.len() - 1] = (ScalarType::U32, Extent::table(1, 1)),
            Pattern::Downsample(_) | Pattern::Upsample(_) => call.extent = extent,
            _ => {}
        }
        self.add(call, results)
    }

    /// Starts the stages of a time step, and gives the state that they read.
    pub fn begin_iteration(
        &mut self,
        steps: Steps,
        initial: &[ImageId],
    ) -> Result<Vec<ImageId>, Error> {
        if self.open.is_some() {
            let instead = "write the inner one as a `for` of a constant count";
            return Err(Error::design(format!(
                "one `iterate` cannot be inside another; {instead}"
            )));
        }
        if let Steps::Argument(argument) = steps {
            self.argument_mut(argument).confine(0, manifest::Iteration::MAX_STEPS);
        }
        let mut carried = Vec::new();
        for &image in initial {
            self.check_scope(image)?;
            let (initial, before) =
                (self.apart(image)?, self.image(self.ty(image), self.extent(image)));
            carried.push(Carried { initial, before, after: before });
        }
        let (start, state) =
            (StageId::new(self.calls.len()), carried.iter().map(|c| c.before).collect());
        self.open = Some(Iteration { stages: start..start, steps, unroll: None, carried });
        Ok(state)
    }

    /// Ends the time step with the state `next`, and gives the state after the last step.
    pub fn end_iteration(
        &mut self,
        next: &[ImageId],
        unroll: Option<u32>,
    ) -> Result<Vec<ImageId>, Error> {
        let mut iteration = self.open.take().expect("an iteration has begun");
        let start = iteration.stages.start.index();
        let mut state = Vec::new();
        for (carried, &image) in iteration.carried.iter_mut().zip(next) {
            self.check_scope(image)?;
            let maps = self.calls[start..].iter().filter(|(call, _)| call.pattern == Pattern::Map);
            let is_own = maps.flat_map(|(_, results)| results).any(|&result| result == image);
            carried.after =
                if is_own && !state.contains(&image) { image } else { self.copy(&[image])?[0] };
            state.push(carried.after);
        }
        self.carry_overflows(&mut iteration)?;
        let own = &self.calls[iteration.stages.start.index()..];
        let results = own.iter().flat_map(|(_, results)| results.iter().copied());
        let inner = results.chain(iteration.carried.iter().map(|carried| carried.before));
        self.out_of_scope.extend(inner.filter(|image| !state.contains(image)));
        self.known.retain(|_, position| *position < start);
        iteration.stages.end = StageId::new(self.calls.len());
        self.iterations.push(Iteration { unroll, ..iteration });
        Ok(state)
    }

    /// Forgets the time step that has begun.
    pub fn abandon_iteration(&mut self) {
        let start = self.open.take().expect("an iteration has begun").stages.start.index();
        self.out_of_scope.extend(self.calls.drain(start..).flat_map(|(_, results)| results));
        self.known.retain(|_, position| *position < start);
    }

    /// Forbids any further use of `probes`, and of the images since the stage at `start`.
    pub(super) fn end_scope(&mut self, start: usize, probes: &[ImageId]) {
        let calls = self.calls[start..].iter().filter(|(call, _)| call.extent.fixed().is_none());
        self.out_of_scope.extend(calls.flat_map(|(_, results)| results).chain(probes));
        self.known.retain(|_, position| *position < start);
    }

    /// The graph that computes `outputs`.
    pub fn finish(mut self, name: &str, mut outputs: Vec<Port>) -> Result<Graph, Error> {
        self.check_ports(name, &outputs)?;
        self.give_each_output_a_stage(&mut outputs)?;
        self.report_overflows(&mut outputs);
        self.remove_dead_results(&outputs);
        Ok(assemble(name, self, outputs))
    }

    /// The position of the call that computes `image`, if any does.
    pub(super) fn producer(&self, image: ImageId) -> Option<usize> {
        self.calls.iter().rposition(|(_, results)| results.contains(&image))
    }

    pub(super) fn image(&mut self, ty: ScalarType, extent: Extent) -> ImageId {
        self.images.push((ty, extent));
        ImageId::new(self.images.len() - 1)
    }

    pub(super) fn add(
        &mut self,
        call: Call,
        results: Vec<(ScalarType, Extent)>,
    ) -> Result<Vec<ImageId>, Error> {
        let is_alike =
            |known: &[ImageId]| known.iter().map(|i| &self.images[i.index()]).eq(&results);
        match self.known.get(&call).map(|&position| &self.calls[position].1) {
            Some(known) if is_alike(known) => return Ok(known.clone()),
            _ => {}
        }
        call.sources().try_for_each(|image| self.check_scope(image))?;
        self.known.insert(call.clone(), self.calls.len());
        self.push(call, results)
    }

    pub(super) fn push(
        &mut self,
        call: Call,
        results: Vec<(ScalarType, Extent)>,
    ) -> Result<Vec<ImageId>, Error> {
        if self.calls.len() == MAX_STAGES {
            return Err(Error::design(format!(
                "a pipeline may have at most {MAX_STAGES} stages; repeat stages with `iterate`, and \
                 with an `unroll` that keeps within that"
            )));
        }
        let results: Vec<_> =
            results.into_iter().map(|(ty, extent)| self.image(ty, extent)).collect();
        self.calls.push((call, results.clone()));
        Ok(results)
    }

    fn identity(&self, name: &str, images: &[ImageId]) -> Call {
        self.pointwise(name, images, |_, pixels| pixels.to_vec())
    }

    /// The stage whose results `function` makes of the bare pixels of `images`.
    pub(super) fn pointwise(
        &self,
        name: &str,
        images: &[ImageId],
        function: impl FnOnce(&mut BodyBuilder, &[Value]) -> Vec<Value>,
    ) -> Call {
        let mut body = BodyBuilder::default();
        let pixel = |(input, &image): (usize, &ImageId)| body.input(input, self.ty(image));
        let pixels: Vec<_> = images.iter().enumerate().map(pixel).collect();
        let results = function(&mut body, &pixels);
        let windows = images.iter().map(|&image| (image, Border::Clamp, 0)).collect();
        Call::map(name, self.extent(images[0]), windows, body.finish(results))
    }

    /// New images with the same pixels, from one stage.
    fn copy(&mut self, images: &[ImageId]) -> Result<Vec<ImageId>, Error> {
        let results = images.iter().map(|image| self.images[image.index()]).collect();
        self.push(self.identity("copy", images), results)
    }

    /// The image, or a copy if it may share a buffer with other channels.
    pub(super) fn apart(&mut self, image: ImageId) -> Result<ImageId, Error> {
        match self.inputs.iter().any(|port| port.images.len() > 1 && port.images.contains(&image)) {
            true => Ok(self.stage(self.identity("copy", &[image]))?[0]),
            false => Ok(image),
        }
    }

    fn check_scope(&self, image: ImageId) -> Result<(), Error> {
        let message = "an image of a time step is used after `iterate`, or one of a pattern after \
                       that; make it part of the state or of the result";
        if self.out_of_scope.contains(&image) { Err(Error::design(message)) } else { Ok(()) }
    }

    fn check_ports(&self, design: &str, outputs: &[Port]) -> Result<(), Error> {
        if self.inputs.is_empty() || outputs.is_empty() {
            return Err(Error::design(format!("`{design}` needs an input and an output image")));
        }
        outputs.iter().flat_map(Port::all).try_for_each(|image| self.check_scope(image))?;
        let has_image = self.inputs.iter().any(|port| self.extent(port.images[0]).follows_frame());
        if !has_image && self.frame_side(Axis::X).and(self.frame_side(Axis::Y)).is_none() {
            return Err(Error::design(format!(
                "`{design}` has no input image to take its size from; call `set_frame`"
            )));
        }
        let mut seen = FxHashSet::default();
        match self.inputs.iter().chain(outputs).find(|port| !seen.insert(&port.name)) {
            Some(Port { name, .. }) => Err(Error::design(format!(
                "`{design}` has two ports called `{name}`; rename one, an output with `outputs(..)`"
            ))),
            None => Ok(()),
        }
    }

    /// Copies an output that is an input port or an earlier output, and channels that one stage
    /// does not give to the port alone.
    fn give_each_output_a_stage(&mut self, outputs: &mut [Port]) -> Result<(), Error> {
        let mut taken: FxHashSet<_> = self.inputs.iter().flat_map(Port::all).collect();
        for port in outputs {
            let is_free = port.images.iter().fold(true, |free, &image| taken.insert(image) & free);
            if port.count.is_some() && !is_free {
                return Err(Error::design(format!("the list `{}` is returned twice", port.name)));
            }
            if !is_free || (port.images.len() > 1 && !self.is_last_use_of_one_stage(&port.images)) {
                port.images = self.copy(&port.images)?;
            }
        }
        Ok(())
    }

    fn is_last_use_of_one_stage(&self, images: &[ImageId]) -> bool {
        let has_all =
            |(_, results): &(Call, Vec<ImageId>)| images.iter().all(|i| results.contains(i));
        let carried = self.iterations.iter().flat_map(|iteration| &iteration.carried);
        let windows = self.calls.iter().flat_map(|(call, _)| call.sources());
        let mut read = windows.chain(carried.flat_map(|carried| [carried.initial, carried.after]));
        self.calls.iter().any(has_all) && !read.any(|image| images.contains(&image))
    }
}
