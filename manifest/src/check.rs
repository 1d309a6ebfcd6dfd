//! What must hold between a manifest's parts, so that a host can follow it without a fault.

use crate::{
    Argument, Axis, Buffer, Carried, Extent, Feedback, Iteration, Kernel, Manifest, ManifestError,
    Parameter, Pass, Role, Scalar, ScalarType, Shape, ShortRound, Side, Size, Steps, StreamPort,
    Waves,
};

impl Manifest {
    /// Checks that every name refers to something that suits it, and that no size is zero.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), ManifestError> {
        let alignments =
            [("row_alignment", self.row_alignment), ("height_alignment", self.height_alignment)];
        let mut faults = (alignments.into_iter().filter_map(alignment_fault))
            .chain(self.arguments.iter().filter_map(argument_fault))
            .chain((0..self.buffers.len()).filter_map(|at| self.buffer_fault(at)))
            .chain(self.streams.iter().filter_map(|port| self.stream_fault(port)))
            .chain(self.registers.iter().filter_map(|register| {
                Some(format!("a register {}", self.parameter_fault(&register.parameter)?))
            }))
            .chain(self.kernels().filter_map(|kernel| self.kernel_fault(kernel)))
            .chain((0..self.passes.len()).filter_map(|at| self.pass_fault(at)))
            .chain((0..self.iterations.len()).filter_map(|at| self.iteration_fault(at)))
            .chain(self.feedback.iter().filter_map(|feedback| self.feedback_fault(feedback)));
        match faults.next() {
            Some(fault) => Err(ManifestError(format!("the manifest is inconsistent: {fault}"))),
            None => Ok(()),
        }
    }

    fn buffer_fault(&self, position: usize) -> Option<String> {
        let (buffer, earlier) = (&self.buffers[position], &self.buffers[..position]);
        let is_scratch = |other: &Buffer| other.role == Role::Scratch;
        let clashes = |other: &Buffer| {
            other.name == buffer.name && !(is_scratch(other) && is_scratch(buffer))
        };
        let continues = |before: &Buffer| {
            let follows = earlier.last().is_some_and(|last| last.port() == buffer.port());
            before.is_laid_out_as(buffer)
                && (before.role, &before.plane_of) == (buffer.role, &buffer.plane_of)
                && (follows || is_scratch(buffer))
        };
        let counts = |name: &String| {
            self.buffer(name).is_some_and(|counter| {
                counter.element == ScalarType::U32 && counter.role != Role::Input
            })
        };
        let is_report = is_scratch(buffer)
            && (buffer.element, buffer.channels) == (ScalarType::I64, 1)
            && buffer.extent.fixed().is_some();
        let mut extents = buffer.spare.iter().map(|spare| spare.extent).chain([buffer.extent]);
        let why = if buffer.channels == 0 {
            "is empty"
        } else if let Some(why) = extents.find_map(|extent| self.extent_fault(extent)) {
            why
        } else if !buffer.spare.is_empty() && !is_scratch(buffer) {
            "is a port with spare room"
        } else if earlier.iter().any(clashes) {
            "is declared twice"
        } else if buffer.plane_of.is_some() && buffer.channels != 1 {
            "is a plane with several channels"
        } else if !earlier.iter().filter(|other| other.port() == buffer.port()).all(continues) {
            "is unlike the other planes of its port, or apart from them"
        } else if !buffer.count.iter().all(counts) {
            "has no `u32` buffer for its count"
        } else if buffer.overflow_of.is_some() && !is_report {
            "is a report, but is no scratch table of `i64`"
        } else if buffer.least.is_some_and(|least| !least.is_supported()) {
            "needs a frame that no run can have"
        } else {
            return None;
        };
        Some(format!("buffer `{}` {why}", buffer.name))
    }

    fn stream_fault(&self, StreamPort { name, buffer, vector, .. }: &StreamPort) -> Option<String> {
        let why = if self.buffer(buffer).is_none_or(|buffer| buffer.role == Role::Scratch) {
            "carries no input or output"
        } else if !(1..=Size::MAX_SIDE).contains(vector) {
            "has no usable number of pixels in a beat"
        } else if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            "has no legal name"
        } else {
            return None;
        };
        Some(format!("stream port `{name}` {why}"))
    }

    fn extent_fault(&self, extent: Extent) -> Option<&'static str> {
        if extent.at(Size::new(1, 1)).pixels() == 0 {
            return Some("is empty");
        }
        Axis::ALL.into_iter().find_map(|axis| self.side_fault(axis.side(extent)))
    }

    fn side_fault(&self, side: Side) -> Option<&'static str> {
        let Side::Argument { argument } = side else { return None };
        let ty = self.arguments.get(usize::from(argument)).map(|argument| argument.ty);
        (ty != Some(ScalarType::U32)).then_some("has a side that is no `u32` argument")
    }

    fn kernel_fault(&self, kernel: &Kernel) -> Option<String> {
        let is_empty = match kernel.shape {
            Shape::Grid { tile, work_group } => tile.contains(&0) || work_group.contains(&0),
            Shape::Groups { count, items } => count == 0 || items == 0,
            Shape::Task | Shape::Autorun => false,
        };
        let why = match is_empty {
            true => "has an empty work-group".to_owned(),
            false => {
                kernel.parameters.iter().find_map(|parameter| self.parameter_fault(parameter))?
            }
        };
        Some(format!("kernel `{}` {why}", kernel.name))
    }

    fn parameter_fault(&self, parameter: &Parameter) -> Option<String> {
        let (name, is_declared) = match parameter {
            Parameter::Buffer { name, .. } => (name, self.buffer(name).is_some()),
            Parameter::Argument { name } => (name, self.argument(name).is_some()),
            Parameter::Stream { name } => {
                (name, self.streams.iter().any(|port| port.name == *name))
            }
            Parameter::Side { side, .. } => return self.side_fault(*side).map(str::to_owned),
            _ => return None,
        };
        (!is_declared).then(|| format!("takes the undeclared `{name}`"))
    }

    fn pass_fault(&self, position: usize) -> Option<String> {
        let Pass { extent, batch, waves, .. } = &self.passes[position];
        if let Some(why) = self.extent_fault(*extent) {
            return Some(format!("pass {position} {why}"));
        }
        if let Some(Waves { extent, tile, .. }) = waves
            && (tile.contains(&0) || self.extent_fault(*extent).is_some())
        {
            return Some(format!("pass {position} has waves that cross no tiles"));
        }
        let batch = batch.as_ref()?;
        let is_usable = batch.layers > 0 && self.buffer(&batch.buffer).is_some();
        (!is_usable).then(|| format!("`{}` has no batches of {}", batch.buffer, batch.layers))
    }

    fn iteration_fault(&self, position: usize) -> Option<String> {
        let Iteration { passes, steps, unroll, carried, until, short_rounds } =
            &self.iterations[position];
        let earlier = &self.iterations[..position];
        let outer: Vec<_> = earlier.iter().filter(|it| it.passes.end > passes.start).collect();
        let is_inside = |outer: &&Iteration| {
            outer.passes.start <= passes.start && passes.end <= outer.passes.end
        };
        let is_flag = |name: &String| {
            let flag = Buffer::new(name, ScalarType::Bool, Role::Scratch);
            let flag = flag.with_extent(Extent::table(1, 1));
            carried.iter().any(|state| state.after == *name)
                && self.buffer(name).is_some_and(|buffer| buffer.is_laid_out_as(&flag))
        };
        let is_counted = match steps {
            Steps::Fixed(steps) => *steps <= Iteration::MAX_STEPS,
            Steps::Argument(name) => self.argument(name).is_some_and(|a| a.ty == ScalarType::U32),
        };
        let is_alike = |Carried { initial, before, after }: &Carried| {
            let [initial, before, after] = [initial, before, after].map(|name| self.buffer(name));
            [before, after]
                .iter()
                .all(|b| initial.zip(*b).is_some_and(|(a, b)| a.is_laid_out_as(b)))
        };
        let has_inner =
            self.iterations.get(position + 1).is_some_and(|it| passes.contains(&it.passes.start));
        let can_stand_in = |ShortRound { steps, pass }: &ShortRound| {
            let is_plain = pass.kernels.len() == 1 && pass.batch.is_none() && pass.waves.is_none();
            let is_known = |buffer: &Buffer| {
                !pass.takes(&buffer.name)
                    || self.passes[passes.clone()].iter().any(|whole| whole.takes(&buffer.name))
            };
            steps < unroll
                && !has_inner
                && is_plain
                && self.extent_fault(pass.extent).is_none()
                && self.buffers.iter().all(is_known)
        };
        let why = if passes.is_empty() || passes.end > self.passes.len() {
            "has no passes of its own"
        } else if !outer.iter().all(is_inside) {
            "is neither inside an earlier one nor after it"
        } else if outer.len() >= Iteration::MAX_DEPTH {
            "lies inside too many others"
        } else if *unroll == 0 || !is_counted {
            "has no usable number of steps"
        } else if !carried.iter().all(is_alike) {
            "carries an image whose buffers are missing or unlike"
        } else if !until.iter().all(is_flag) {
            "waits for something that is not one `bool` of its state"
        } else if !short_rounds.iter().all(can_stand_in) {
            "has a short round that cannot take the place of its passes"
        } else {
            return None;
        };
        Some(format!("iteration {position} {why}"))
    }

    fn feedback_fault(&self, Feedback { output, input, .. }: &Feedback) -> Option<String> {
        let fits = self.buffer(output).zip(self.buffer(input)).is_some_and(|(from, to)| {
            (from.role, to.role) == (Role::Output, Role::Input) && from.is_laid_out_as(to)
        });
        (!fits).then(|| format!("`{output}` is no output that can become the input `{input}`"))
    }
}

fn alignment_fault((key, value): (&str, u32)) -> Option<String> {
    (!(1..=Size::MAX_SIDE).contains(&value)).then(|| format!("{key} is {value}"))
}

fn argument_fault(Argument { name, ty, default, .. }: &Argument) -> Option<String> {
    let error = Scalar::parse(*ty, default.as_ref()?).err()?;
    Some(format!("the default of `{name}`: {error}"))
}
