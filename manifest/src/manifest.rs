//! The launch description that stands beside a kernel source.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Axis, Beats, Buffer, Extent, Feedback, Iteration, Kernel, Pass, Register, Role, Scalar,
    ScalarType, Size, StreamPort, Target, TotalKind, Values,
};

/// The latest version of the manifest format. Version 2 added the reports of sums, 3 stream ports, 4
/// Verilog cores, and 5 what [`Manifest::settle_format`] lists.
pub const FORMAT_VERSION: u32 = 5;

/// All that a host needs to launch a generated design. It is stored as JSON beside the source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The earliest version of this format that can describe the design.
    pub format: u32,
    /// The design's name.
    pub design: String,
    /// What the source is written for.
    pub target: Target,
    /// The name of the source file, which stands beside the manifest.
    pub source: String,
    /// Options for `clBuildProgram`.
    pub build_options: Vec<String>,
    /// The design parameters and schedule keys that the source was generated with.
    pub settings: BTreeMap<String, String>,
    /// For the FPGA targets, a hash of the source that is part of the name of a kernel or of one of
    /// its parameters, as in `int height_3fa9c1d2`. A bitstream that lacks it is refused: builds with
    /// other settings have the same kernels, and would hang or compute nonsense.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// The one frame size that the kernels accept, if it is baked in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// The widest frame that the kernels accept, if they have a limit of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_width: Option<u32>,
    /// The same for its rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_height: Option<u32>,
    /// Rows are padded to a multiple of this many pixels, but for those of tables, lists and sequences.
    pub row_alignment: u32,
    /// A buffer with such rows and no layers has room for a multiple of this many of them.
    #[serde(default = "crate::one", skip_serializing_if = "crate::is_one")]
    pub height_alignment: u32,
    /// The buffers of the ports, and those between passes.
    pub buffers: Vec<Buffer>,
    /// The buffers that go through stream ports, and not through memory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub streams: Vec<StreamPort>,
    /// What a Verilog core has behind its control port. With none, it has no such port.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub registers: Vec<Register>,
    /// Run-time scalars.
    pub arguments: Vec<Argument>,
    /// What to launch: each pass starts when the one before has ended.
    #[doc(hidden)]
    pub passes: Vec<Pass>,
    /// The runs of passes that repeat, in the order of their starts, and an outer one before an inner.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub iterations: Vec<Iteration>,
    /// What each frame leaves for the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub feedback: Vec<Feedback>,
    /// What a vendor's reports are held against. A host has no use for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub slow_loops: Vec<crate::SlowLoop>,
}

/// A scalar that the host gives at each launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// The name in the pipeline.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: ScalarType,
    /// The value when none is given, as text, since JSON numbers cannot hold every value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub default: Option<String>,
    /// The sides of the frame that equal it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub sides: Vec<Axis>,
    /// What is declared of it.
    #[serde(flatten)]
    #[doc(hidden)]
    pub values: Values,
}

/// Why a text is not a usable manifest.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ManifestError(pub(crate) String);

impl Manifest {
    /// A manifest with no buffers and no kernels yet.
    #[doc(hidden)]
    pub fn new(design: &str, target: Target) -> Self {
        Self {
            format: 1,
            design: design.to_owned(),
            target,
            source: format!("{design}.cl"),
            build_options: Vec::new(),
            settings: BTreeMap::new(),
            fingerprint: None,
            size: None,
            max_width: None,
            max_height: None,
            row_alignment: 1,
            height_alignment: 1,
            buffers: Vec::new(),
            streams: Vec::new(),
            registers: Vec::new(),
            arguments: Vec::new(),
            passes: Vec::new(),
            iterations: Vec::new(),
            feedback: Vec::new(),
            slow_loops: Vec::new(),
        }
    }

    /// Sets the buffers of the ports. An earlier host would not check a sum, so it must refuse one.
    #[doc(hidden)]
    pub fn set_ports(&mut self, buffers: Vec<Buffer>) {
        if buffers.iter().any(|buffer| buffer.overflow_of.is_some()) {
            self.format = self.format.max(2);
        }
        self.buffers = buffers;
    }

    /// Sets the stream ports. An earlier host would wait for ever on kernels that have any, so it must refuse them.
    #[doc(hidden)]
    pub fn set_streams(&mut self, streams: Vec<StreamPort>) {
        if !streams.is_empty() {
            self.format = self.format.max(3);
        }
        self.streams = streams;
    }

    /// Sets the registers of a Verilog core, a target that an earlier host does not know.
    #[doc(hidden)]
    pub fn set_registers(&mut self, registers: Vec<Register>) {
        (self.format, self.registers) = (self.format.max(4), registers);
    }

    /// Raises the format of a finished manifest if an earlier host would run it wrongly: for waves, for
    /// iterations that nest or end early, for reports on anything but sums, for feedback that is not
    /// primed, and for inputs with sizes of their own.
    #[doc(hidden)]
    pub fn settle_format(&mut self) {
        let is_new = |buffer: &Buffer| {
            let is_image = buffer.role == Role::Input && buffer.extent.follows_frame();
            buffer.least.is_some()
                || buffer.overflow_of.as_ref().is_some_and(|total| total.kind != TotalKind::Sum)
                || (is_image && !buffer.extent.is_frame_sized())
        };
        if self.passes.iter().any(|pass| pass.waves.is_some())
            || self.outermost().count() < self.iterations.len()
            || self.iterations.iter().any(|iteration| iteration.until.is_some())
            || self.feedback.iter().any(|feedback| !feedback.is_primed)
            || self.buffers.iter().any(is_new)
        {
            self.format = self.format.max(5);
        }
    }

    /// Reads and checks a manifest of this or any earlier format.
    pub fn from_json(text: &str) -> Result<Self, ManifestError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let malformed = |error| ManifestError(format!("not a stencl manifest: {error}"));
        let text = text.trim_start_matches('\u{feff}');
        let Versioned { format } = serde_json::from_str(text).map_err(malformed)?;
        if format > FORMAT_VERSION {
            return Err(ManifestError(format!(
                "the manifest has format {format}, and this stencl reads up to {FORMAT_VERSION}; upgrade"
            )));
        }
        let manifest: Self = serde_json::from_str(text).map_err(malformed)?;
        manifest.check()?;
        Ok(manifest)
    }

    /// The manifest as it is stored.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a manifest has only string keys") + "\n"
    }

    /// Pixels from one row to the next of an image or a table of `extent`, for frames of `frame`.
    #[doc(hidden)]
    pub fn pitch_of(&self, extent: Extent, frame: Size) -> u32 {
        self.padded(extent, extent.at(frame)).width
    }

    /// The columns and rows that there is room for in a buffer of `extent` whose size is `size`.
    #[doc(hidden)]
    pub fn padded(&self, extent: Extent, size: Size) -> Size {
        if extent.fixed().is_some() || extent.is_sequence() {
            return size;
        }
        let rows = if extent.is_volume() { 1 } else { self.height_alignment };
        let [width, height] = [size.width, size.height].map(|side| side.min(Size::MAX_SIDE));
        let width = width.next_multiple_of(self.row_alignment);
        Size { width, height: height.next_multiple_of(rows), ..size }
    }

    /// The most columns and rows that a frame may have.
    #[doc(hidden)]
    pub fn limits(&self) -> [Option<u32>; 2] {
        [self.max_width, self.max_height]
    }

    /// The input ports and then the output ports, as a user sees them: each with all its channels.
    pub fn ports(&self) -> Vec<Buffer> {
        Buffer::ports(&self.buffers)
    }

    /// The buffer called `name`.
    #[doc(hidden)]
    pub fn buffer(&self, name: &str) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| buffer.name == name)
    }

    /// The beats in which `buffer` travels, if it has a stream port.
    #[doc(hidden)]
    pub fn beats<'a>(&'a self, buffer: &'a Buffer) -> Option<Beats<'a>> {
        let port = self.streams.iter().find(|port| port.buffer == buffer.name)?;
        Some(Beats { port, buffer })
    }

    /// The argument called `name`.
    #[doc(hidden)]
    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.name == name)
    }

    /// The buffers that have `role`, in order.
    #[doc(hidden)]
    pub fn buffers_with(&self, role: Role) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().filter(move |buffer| buffer.role == role)
    }

    /// Every kernel, in launch order, and then those of short rounds.
    #[doc(hidden)]
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        let short = self.iterations.iter().flat_map(|iteration| &iteration.short_rounds);
        self.passes.iter().chain(short.map(|round| &round.pass)).flat_map(|pass| &pass.kernels)
    }

    /// The iterations that lie inside no other.
    fn outermost(&self) -> impl Iterator<Item = &Iteration> {
        let mut end = 0;
        self.iterations.iter().filter(move |Iteration { passes, .. }| {
            let is_outermost = passes.start >= end;
            end = end.max(passes.end);
            is_outermost
        })
    }

    /// Says why the states of its time steps cannot all be seen in memory, if so.
    #[doc(hidden)]
    pub fn check_watchable(&self) -> Result<(), String> {
        match self.outermost().collect::<Vec<_>>()[..] {
            [only] if only.until.is_some() => Err(format!(
                "`{}` takes as many steps as its data need, so the host cannot keep each; use `iterate`",
                self.design
            )),
            [only] if only.unroll == 1 => Ok(()),
            [_] => Err(format!(
                "`{}` fuses time steps, so the host cannot see each; set unroll=1",
                self.design
            )),
            _ => Err(format!(
                "`{}` needs exactly one `iterate` for the host to see each step",
                self.design
            )),
        }
    }
}

impl Argument {
    /// An argument, optional if it has a default.
    #[doc(hidden)]
    pub fn new(name: &str, ty: ScalarType, default: Option<Scalar>) -> Self {
        let default = default.map(|value| value.to_string());
        Self { name: name.to_owned(), ty, default, sides: Vec::new(), values: Values::default() }
    }

    /// The value when none is given.
    pub fn default_value(&self) -> Option<Scalar> {
        Scalar::parse(self.ty, self.default.as_ref()?).ok()
    }
}
