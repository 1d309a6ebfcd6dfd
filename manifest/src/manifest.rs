//! The launch description that stands beside a kernel source.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{ParseError, Scalar, ScalarType, Size};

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
    /// Rows of every buffer are padded to a multiple of this many pixels.
    pub row_alignment: u32,
    /// Ports and intermediate images, each of the frame's size.
    pub buffers: Vec<Buffer>,
    /// Run-time scalars.
    pub arguments: Vec<Argument>,
    /// What to launch: each pass starts when the one before has ended.
    pub passes: Vec<Pass>,
}

/// An image in device memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Buffer {
    /// The port's name, for an input or an output.
    pub name: String,
    /// The pixel type.
    pub element: ScalarType,
    /// Who fills it and who reads it.
    pub role: Role,
    /// The memory bank, from 0; left out, the runtime chooses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bank: Option<u32>,
}

/// What a buffer is to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The host fills it before the first pass.
    Input,
    /// The host reads it after the last pass.
    Output,
    /// It carries an image from one pass to a later one.
    Scratch,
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
}

/// Kernels that run at the same time, because they feed each other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pass {
    /// The kernels, producers first.
    pub kernels: Vec<Kernel>,
}

/// One kernel of the source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The function's name in the source.
    pub name: String,
    /// How it is launched.
    pub shape: Shape,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
}

/// How a kernel is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// One work-item.
    Task,
    /// It starts by itself and is never enqueued.
    Autorun,
    /// Enough work-groups to cover the frame.
    Grid {
        /// Columns and rows of pixels that one work-group computes.
        tile: [u32; 2],
        /// Work-items across and down a work-group.
        work_group: [u32; 2],
    },
}

/// What the host passes for one kernel parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Parameter {
    /// One of the manifest's buffers.
    Buffer {
        /// The buffer's name.
        name: String,
        /// What the kernel does with it.
        access: Access,
    },
    /// One of the manifest's arguments. A `bool` is passed as one byte.
    Argument {
        /// The argument's name.
        name: String,
    },
    /// The frame's columns, as an `int`.
    Width,
    /// The frame's rows, as an `int`.
    Height,
    /// Pixels from one row of a buffer to the next, as an `int`.
    Pitch,
}

/// What a kernel does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Access {
    /// Only reads it.
    Read,
    /// Only writes it.
    Write,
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
            row_alignment: 1,
            buffers: Vec::new(),
            arguments: Vec::new(),
            passes: Vec::new(),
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
        if !(1..=Size::MAX_SIDE).contains(&self.row_alignment) {
            return fault(format!("row_alignment is {}", self.row_alignment));
        }
        for Argument { name, ty, default } in &self.arguments {
            if let Some(Err(error)) = default.as_ref().map(|text| Scalar::parse(*ty, text)) {
                return fault(format!("the default of `{name}`: {error}"));
            }
        }
        for kernel in self.kernels() {
            if let Shape::Grid { tile, work_group } = kernel.shape
                && (tile.contains(&0) || work_group.contains(&0))
            {
                return fault(format!("kernel `{}` has an empty work-group", kernel.name));
            }
            if let Some(name) = kernel.parameters.iter().find_map(|p| self.undeclared(p)) {
                return fault(format!("kernel `{}` takes the undeclared `{name}`", kernel.name));
            }
        }
        Ok(())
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

impl Buffer {
    /// A buffer on whichever bank the runtime chooses.
    pub fn new(name: &str, element: ScalarType, role: Role) -> Self {
        Self { name: name.to_owned(), element, role, bank: None }
    }
}

impl Argument {
    /// An argument, optional if it has a default.
    pub fn new(name: &str, ty: ScalarType, default: Option<Scalar>) -> Self {
        Self { name: name.to_owned(), ty, default: default.map(|value| value.to_string()) }
    }

    /// The value when none is given.
    pub fn default_value(&self) -> Option<Scalar> {
        Scalar::parse(self.ty, self.default.as_ref()?).ok()
    }
}

impl Pass {
    /// A pass of these kernels.
    pub fn new(kernels: Vec<Kernel>) -> Self {
        Self { kernels }
    }
}

impl Kernel {
    /// A kernel with these parameters, in order.
    pub fn new(name: &str, shape: Shape, parameters: Vec<Parameter>) -> Self {
        Self { name: name.to_owned(), shape, parameters }
    }
}
