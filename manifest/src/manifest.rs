//! The launch description that stands beside a kernel source.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{
    Axis, Buffer, Carried, Extent, Feedback, Iteration, Kernel, Parameter, ParseError, Pass, Role,
    Scalar, ScalarType, Shape, Side, Size, Steps, Values,
};

/// The version of the manifest format that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// The kind of compiler and device that a source is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// NDRange kernels shaped for a GPU.
    Gpu,
    /// NDRange kernels shaped for a CPU.
    Cpu,
    /// Single-work-item kernels joined by channels, for Intel's FPGA compiler.
    Aoc,
    /// Single-work-item kernels joined by pipes, for Xilinx's SDAccel.
    Sdaccel,
    /// One dataflow kernel with no pipes, for Xilinx's Vitis.
    Vitis,
}

impl Target {
    /// Every target.
    pub const ALL: &[Self] = &[Self::Gpu, Self::Cpu, Self::Aoc, Self::Sdaccel, Self::Vitis];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Aoc => "aoc",
            Self::Sdaccel => "sdaccel",
            Self::Vitis => "vitis",
        }
    }

    /// Whether the source is meant for an FPGA compiler.
    pub fn is_fpga(self) -> bool {
        !matches!(self, Self::Gpu | Self::Cpu)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::ALL.iter().copied().find(|target| target.name() == text).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|target| target.name()).collect();
            ParseError::new(text, format!("a target ({})", names.join(", ")))
        })
    }
}

/// All that a host needs to launch a generated design.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of this format.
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
    /// A word that ties a bitstream to this manifest, for the FPGA targets.
    ///
    /// Builds of one design with different settings have the same kernels, and one that is run
    /// with another's manifest hangs or computes nonsense. So the generator hashes the source (eight
    /// hexadecimal digits are enough) and puts the hash in the name of one kernel that is enqueued,
    /// or of one of its parameters, as in `int height_3fa9c1d2`. Vendors' compilers keep those names,
    /// and the host refuses a bitstream that does not hold the word.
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
    /// The ports' buffers, and then those between passes.
    pub buffers: Vec<Buffer>,
    /// Run-time scalars.
    pub arguments: Vec<Argument>,
    /// What to launch: each pass starts when the one before has ended.
    pub passes: Vec<Pass>,
    /// The runs of passes that repeat, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub iterations: Vec<Iteration>,
    /// What each frame leaves for the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub feedback: Vec<Feedback>,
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
    pub default: Option<String>,
    /// The sides of the frame that equal it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sides: Vec<Axis>,
    /// What is declared of it.
    #[serde(flatten)]
    pub values: Values,
}

/// Why a text is not a usable manifest.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestError {
    /// It is not JSON of the right shape.
    #[error("not a stencl manifest: {0}")]
    Malformed(#[from] serde_json::Error),
    /// A later release wrote it.
    #[error("the manifest has format {0}, and this stencl reads up to {FORMAT_VERSION}; upgrade")]
    TooNew(u32),
    /// Its parts contradict each other.
    #[error("the manifest is inconsistent: {0}")]
    Inconsistent(String),
}

impl Manifest {
    /// A manifest with no buffers and no kernels yet.
    pub fn new(design: &str, target: Target) -> Self {
        Self {
            format: FORMAT_VERSION,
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
            arguments: Vec::new(),
            passes: Vec::new(),
            iterations: Vec::new(),
            feedback: Vec::new(),
        }
    }

    /// Reads and checks a manifest of this or any earlier format.
    pub fn from_json(text: &str) -> Result<Self, ManifestError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        let Versioned { format } = serde_json::from_str(text)?;
        if format > FORMAT_VERSION {
            return Err(ManifestError::TooNew(format));
        }
        let manifest: Self = serde_json::from_str(text)?;
        manifest.check()?;
        Ok(manifest)
    }

    /// The manifest as it is stored.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a manifest has only string keys") + "\n"
    }

    /// Pixels from one row of a buffer to the next, for frames `width` wide.
    pub fn pitch(&self, width: u32) -> u32 {
        width.next_multiple_of(self.row_alignment)
    }

    /// Pixels from one row to the next of an image or a table of `extent`, for frames of `frame`.
    pub fn pitch_of(&self, extent: Extent, frame: Size) -> u32 {
        self.padded(extent, extent.at(frame)).width
    }

    /// The columns and rows that there is room for in a buffer of `extent` whose size is `size`.
    pub fn padded(&self, extent: Extent, size: Size) -> Size {
        if extent.fixed().is_some() || extent.is_sequence() {
            return size;
        }
        let rows = if extent.is_volume() { 1 } else { self.height_alignment };
        let [width, height] = [size.width, size.height].map(|side| side.min(Size::MAX_SIDE));
        Size { width: self.pitch(width), height: height.next_multiple_of(rows), ..size }
    }

    /// The input ports and then the output ports, as a user sees them: each with all its channels.
    pub fn ports(&self) -> Vec<Buffer> {
        Buffer::ports(&self.buffers)
    }

    /// The buffers that have `role`, in order.
    pub fn buffers_with(&self, role: Role) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().filter(move |buffer| buffer.role == role)
    }

    /// Every kernel, in launch order.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.passes.iter().flat_map(|pass| &pass.kernels)
    }

    /// Checks that every name refers to something and that no launch size is zero.
    pub fn check(&self) -> Result<(), ManifestError> {
        let fault = |message: String| Err(ManifestError::Inconsistent(message));
        for (key, value) in
            [("row_alignment", self.row_alignment), ("height_alignment", self.height_alignment)]
        {
            if !(1..=Size::MAX_SIDE).contains(&value) {
                return fault(format!("{key} is {value}"));
            }
        }
        for Argument { name, ty, default, .. } in &self.arguments {
            if let Some(Err(error)) = default.as_ref().map(|text| Scalar::parse(*ty, text)) {
                return fault(format!("the default of `{name}`: {error}"));
            }
        }
        for kernel in self.kernels() {
            let is_empty = match kernel.shape {
                Shape::Grid { tile, work_group } => tile.contains(&0) || work_group.contains(&0),
                Shape::Groups { count, items } => count == 0 || items == 0,
                Shape::Task | Shape::Autorun => false,
            };
            if is_empty {
                return fault(format!("kernel `{}` has an empty work-group", kernel.name));
            }
            if let Some(name) = kernel.parameters.iter().find_map(|p| self.undeclared(p)) {
                return fault(format!("kernel `{}` takes the undeclared `{name}`", kernel.name));
            }
        }
        let buffers = self.buffers.iter().filter_map(|buffer| self.buffer_fault(buffer));
        let iterations = (0..self.iterations.len()).filter_map(|at| self.iteration_fault(at));
        let feedback = self.feedback.iter().filter_map(|feedback| self.feedback_fault(feedback));
        let batches = self.passes.iter().filter_map(|pass| self.batch_fault(pass));
        buffers.chain(iterations).chain(feedback).chain(batches).next().map_or(Ok(()), fault)
    }

    /// Says why the states of its time steps cannot all be seen in memory, if so.
    #[doc(hidden)]
    pub fn check_watchable(&self) -> Result<(), String> {
        match &self.iterations[..] {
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

    fn buffer(&self, name: &str) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| buffer.name == name)
    }

    fn buffer_fault(&self, buffer: &Buffer) -> Option<String> {
        let first_plane = self.buffers.iter().find(|other| other.port() == buffer.port())?;
        let counts =
            |name: &String| self.buffer(name).is_some_and(|c| c.element == ScalarType::U32);
        let is_known = |axis: Axis| match axis.side(buffer.extent) {
            Side::Argument { argument } => {
                self.arguments.get(usize::from(argument)).is_some_and(|a| a.ty == ScalarType::U32)
            }
            _ => true,
        };
        let why = if buffer.channels == 0 || buffer.extent.at(Size::new(1, 1)).pixels() == 0 {
            "is empty"
        } else if !buffer.is_laid_out_as(first_plane) {
            "is unlike the other planes of its port"
        } else if !buffer.count.iter().all(counts) {
            "has no `u32` buffer for its count"
        } else if !Axis::ALL.into_iter().all(is_known) {
            "has a side that is no `u32` argument"
        } else {
            return None;
        };
        Some(format!("buffer `{}` {why}", buffer.name))
    }

    fn batch_fault(&self, pass: &Pass) -> Option<String> {
        let batch = pass.batch.as_ref()?;
        let is_usable = batch.layers > 0 && self.buffer(&batch.buffer).is_some();
        (!is_usable).then(|| format!("`{}` has no batches of {}", batch.buffer, batch.layers))
    }

    fn feedback_fault(&self, Feedback { output, input }: &Feedback) -> Option<String> {
        let fits = self.buffer(output).zip(self.buffer(input)).is_some_and(|(from, to)| {
            (from.role, to.role) == (Role::Output, Role::Input) && from.is_laid_out_as(to)
        });
        (!fits).then(|| format!("`{output}` is no output that can become the input `{input}`"))
    }

    fn iteration_fault(&self, position: usize) -> Option<String> {
        let Iteration { passes, steps, unroll, carried } = &self.iterations[position];
        let limit = self.iterations.get(position + 1).map_or(self.passes.len(), |i| i.passes.start);
        let is_counted = match steps {
            Steps::Fixed(steps) => *steps <= Iteration::MAX_STEPS,
            Steps::Argument(name) => {
                self.arguments.iter().any(|a| a.name == *name && a.ty == ScalarType::U32)
            }
        };
        let is_alike = |Carried { initial, before, after }: &Carried| {
            let [initial, before, after] = [initial, before, after].map(|name| self.buffer(name));
            [before, after]
                .iter()
                .all(|b| initial.zip(*b).is_some_and(|(a, b)| a.is_laid_out_as(b)))
        };
        let why = if passes.is_empty() || passes.end > limit {
            "has no passes of its own"
        } else if *unroll == 0 || !is_counted {
            "has no usable number of steps"
        } else if !carried.iter().all(is_alike) {
            "carries an image whose buffers are missing or unlike"
        } else {
            return None;
        };
        Some(format!("iteration {position} {why}"))
    }

    fn undeclared<'a>(&self, parameter: &'a Parameter) -> Option<&'a str> {
        match parameter {
            Parameter::Buffer { name, .. } if self.buffers.iter().all(|b| b.name != *name) => {
                Some(name)
            }
            Parameter::Argument { name } if self.arguments.iter().all(|a| a.name != *name) => {
                Some(name)
            }
            _ => None,
        }
    }
}

impl Argument {
    /// An argument, optional if it has a default.
    pub fn new(name: &str, ty: ScalarType, default: Option<Scalar>) -> Self {
        let default = default.map(|value| value.to_string());
        Self { name: name.to_owned(), ty, default, sides: Vec::new(), values: Values::default() }
    }

    /// The value when none is given.
    pub fn default_value(&self) -> Option<Scalar> {
        Scalar::parse(self.ty, self.default.as_ref()?).ok()
    }
}
