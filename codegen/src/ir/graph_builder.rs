//! Collects stages as a pipeline calls them, and normalises them into a [`Graph`].

use rustc_hash::{FxHashMap, FxHashSet};
use stencl_manifest::Argument;

use super::{
    ArgumentId, Body, BodyBuilder, Border, Graph, ImageId, ImageInfo, Input, Node, Op, Reach,
    Scalar, ScalarType, Stage, StageId, Tap,
};
use crate::Error;
use crate::schedule::Settings;

/// The most stages in a pipeline.
pub const MAX_STAGES: usize = 4096;

/// A stage as it was called: its windows may repeat or go unread.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Call {
    name: String,
    windows: Vec<(ImageId, Border)>,
    body: Body,
    declared: Settings,
}

/// A graph under construction. Its image handles mean nothing in the finished graph.
#[derive(Debug, Default)]
pub struct GraphBuilder {
    types: Vec<ScalarType>,
    inputs: Vec<(String, ImageId)>,
    arguments: Vec<Argument>,
    calls: Vec<(Call, Vec<ImageId>)>,
    known: FxHashMap<Call, usize>,
}

impl GraphBuilder {
    /// Adds an input port.
    pub fn input(&mut self, name: &str, ty: ScalarType) -> ImageId {
        let image = self.image(ty);
        self.inputs.push((name.to_owned(), image));
        image
    }

    /// Adds a run-time scalar.
    pub fn argument(&mut self, name: &str, ty: ScalarType, default: Option<Scalar>) -> ArgumentId {
        self.arguments.push(Argument::new(name, ty, default));
        ArgumentId::new(self.arguments.len() - 1)
    }

    /// Adds a stage whose taps refer to `windows`, unless the same one is there already.
    pub fn stage(
        &mut self,
        name: &str,
        windows: Vec<(ImageId, Border)>,
        body: Body,
        declared: Settings,
    ) -> Result<Vec<ImageId>, Error> {
        let call = Call { name: name.to_owned(), windows, body, declared };
        if let Some(&position) = self.known.get(&call) {
            return Ok(self.calls[position].1.clone());
        }
        if self.calls.len() == MAX_STAGES {
            return Err(Error::design(format!("a pipeline may have at most {MAX_STAGES} stages")));
        }
        let types = call.body.results().iter().map(|&result| call.body[result].ty);
        let results: Vec<_> = types.map(|ty| self.image(ty)).collect();
        self.known.insert(call.clone(), self.calls.len());
        self.calls.push((call, results.clone()));
        Ok(results)
    }

    /// The graph that computes `outputs`.
    pub fn finish(mut self, name: &str, outputs: &[(&str, ImageId)]) -> Result<Graph, Error> {
        self.check_ports(name, outputs)?;
        let outputs = self.give_each_output_a_stage(outputs)?;
        self.remove_dead_results(outputs.iter().map(|(_, image)| *image));

        let mut assembly = Assembly::default();
        assembly.graph.name = name.to_owned();
        assembly.graph.arguments = self.arguments;
        for (port, image) in self.inputs.iter().chain(&outputs) {
            assembly.ports.insert(*image, assembly.image_names.unique(port));
        }
        for &(_, image) in &self.inputs {
            let input = assembly.image(image, self.types[image.index()], "", None);
            assembly.graph.inputs.push(input);
        }
        for (call, results) in self.calls.into_iter().filter(|(_, results)| !results.is_empty()) {
            assembly.stage(call, &results);
        }
        assembly.graph.outputs = outputs.iter().map(|(_, image)| assembly.moved[image]).collect();
        Ok(assembly.graph)
    }

    fn image(&mut self, ty: ScalarType) -> ImageId {
        self.types.push(ty);
        ImageId::new(self.types.len() - 1)
    }

    fn check_ports(&self, design: &str, outputs: &[(&str, ImageId)]) -> Result<(), Error> {
        if self.inputs.is_empty() || outputs.is_empty() {
            return Err(Error::design(format!("`{design}` needs an input and an output image")));
        }
        let inputs = self.inputs.iter().map(|(name, _)| name.as_str());
        let mut seen = FxHashSet::default();
        match inputs.chain(outputs.iter().map(|(name, _)| *name)).find(|name| !seen.insert(*name)) {
            Some(name) => Err(Error::design(format!(
                "`{design}` has two ports called `{name}`; rename one, an output with `outputs(..)`"
            ))),
            None => Ok(()),
        }
    }

    /// Copies an output that is an input port or an earlier output.
    fn give_each_output_a_stage(
        &mut self,
        outputs: &[(&str, ImageId)],
    ) -> Result<Vec<(String, ImageId)>, Error> {
        let mut taken: FxHashSet<_> = self.inputs.iter().map(|(_, image)| *image).collect();
        let mut own = Vec::new();
        for &(name, mut image) in outputs {
            while !taken.insert(image) {
                let mut body = BodyBuilder::default();
                let op = Op::Tap(Tap { input: 0, dx: 0, dy: 0 });
                let pixel = body.add(Node { op, ty: self.types[image.index()] });
                let windows = vec![(image, Border::Clamp)];
                image =
                    self.stage("copy", windows, body.finish(vec![pixel]), Settings::default())?[0];
            }
            own.push((name.to_owned(), image));
        }
        Ok(own)
    }

    fn remove_dead_results(&mut self, outputs: impl Iterator<Item = ImageId>) {
        let mut live: FxHashSet<_> = outputs.collect();
        for (call, images) in self.calls.iter_mut().rev() {
            let pairs = call.body.results().iter().zip(images.iter());
            let (values, kept): (Vec<_>, Vec<_>) =
                pairs.filter(|(_, image)| live.contains(image)).map(|(v, i)| (*v, *i)).unzip();
            call.body = call.body.yielding(&values);
            *images = kept;
            live.extend(call.body.taps().map(|tap| call.windows[tap.input].0));
        }
    }
}

/// Renumbers and names the live stages and images.
#[derive(Default)]
struct Assembly {
    graph: Graph,
    moved: FxHashMap<ImageId, ImageId>,
    ports: FxHashMap<ImageId, String>,
    image_names: UniqueNames,
    stage_names: UniqueNames,
}

impl Assembly {
    fn image(
        &mut self,
        old: ImageId,
        ty: ScalarType,
        hint: &str,
        producer: Option<StageId>,
    ) -> ImageId {
        let port = self.ports.remove(&old);
        let is_output = port.is_some() && producer.is_some();
        let name = port.unwrap_or_else(|| self.image_names.unique(hint));
        let image = ImageId::new(self.graph.images.len());
        self.graph.images.push(ImageInfo { name, ty, producer, consumers: Vec::new(), is_output });
        self.moved.insert(old, image);
        image
    }

    fn stage(&mut self, call: Call, old_results: &[ImageId]) {
        let id = StageId::new(self.graph.stages.len());
        let name = self.stage_names.unique(&call.name);
        let (inputs, body) = self.distinct_inputs(&call);
        for input in &inputs {
            let consumers = &mut self.graph.images[input.image.index()].consumers;
            if consumers.last() != Some(&id) {
                consumers.push(id);
            }
        }
        let mut results = Vec::new();
        for (position, (&value, &old)) in body.results().iter().zip(old_results).enumerate() {
            let hint = match body.label(value) {
                _ if old_results.len() == 1 => name.clone(),
                Some(label) => label.name.to_owned(),
                None => format!("{name}{position}"),
            };
            results.push(self.image(old, body[value].ty, &hint, Some(id)));
        }
        self.graph.stages.push(Stage { name, inputs, body, results, declared: call.declared });
    }

    /// The windows that are read, merged where they see the same pixels, and the body on them.
    fn distinct_inputs(&self, call: &Call) -> (Vec<Input>, Body) {
        let mut reaches: Vec<Option<Reach>> = vec![None; call.windows.len()];
        for tap in call.body.taps() {
            let reach = reaches[tap.input].get_or_insert_default();
            *reach = reach.union(Reach::to(tap.dx, tap.dy));
        }
        let mut read: Vec<_> =
            reaches.iter().enumerate().filter_map(|(at, reach)| Some((at, (*reach)?))).collect();
        // A bare pixel can share any window on its image, so those are placed first.
        read.sort_by_key(|(_, reach)| reach.is_point());

        let mut inputs: Vec<Input> = Vec::new();
        let mut position_of = vec![0; call.windows.len()];
        for (window, reach) in read {
            let (old, border) = call.windows[window];
            let image = self.moved[&old];
            let shares = |known: &Input| {
                known.image == image && (known.border == border || reach.is_point())
            };
            let position = inputs.iter().position(shares).unwrap_or_else(|| {
                let border = if reach.is_point() { Border::Clamp } else { border };
                inputs.push(Input { image, border, reach });
                inputs.len() - 1
            });
            inputs[position].reach = inputs[position].reach.union(reach);
            position_of[window] = position;
        }
        let body = call.body.with_inputs_moved(&position_of);
        (inputs, body)
    }
}

/// Gives `blur`, `blur_2`, `blur_3` for one hint.
#[derive(Default)]
struct UniqueNames {
    uses: FxHashMap<String, usize>,
}

impl UniqueNames {
    fn unique(&mut self, hint: &str) -> String {
        let mut name = hint.to_owned();
        while self.uses.contains_key(&name) {
            let uses = self.uses.entry(hint.to_owned()).or_default();
            *uses += 1;
            name = format!("{hint}_{uses}");
        }
        self.uses.insert(name.clone(), 1);
        name
    }
}
