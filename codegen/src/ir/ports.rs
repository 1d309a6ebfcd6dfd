//! A graph as a host sees it: ports, the buffers that hold them, and arguments.

use std::fmt;
use std::sync::Arc;

use stencl_manifest::{self as manifest, Buffer, Feedback, Parameter, Role, Size, Total, Values};

use super::{Axis, Graph, ImageId, Scalar, ScalarType};
use crate::schedule::Layout;
use crate::{Error, HostStages, Samples};

/// An input or an output.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// Its name.
    pub name: String,
    /// One image for each channel, all alike.
    pub images: Vec<ImageId>,
    /// For a list, the table that counts the entries found.
    pub count: Option<ImageId>,
    /// What is declared of its numbers.
    pub values: Values,
    /// For an output that only tells the host whether a sum has fitted: that sum.
    pub overflow_of: Option<Total>,
}

/// What the host does between the kernels of one frame and those of the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostSide {
    /// The outputs that it computes.
    pub stages: HostStages,
    /// The values that it hands on.
    pub feedback: Vec<Feedback>,
    /// How it makes up inputs.
    pub samples: Samples,
}

/// A scalar that is the same for all pixels, and that the host passes.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// The user's name for it, or a hint for one.
    pub name: String,
    /// Its type.
    pub ty: ScalarType,
    /// What the host passes: a user's argument, a side of an image, or the steps left.
    pub parameter: Parameter,
    /// For a user's argument, the value when none is given.
    pub default: Option<Scalar>,
    /// What is declared of it.
    pub values: Values,
    /// The sides of the frame that equal it.
    pub sides: Vec<Axis>,
    /// What says whether a value is unwise for a frame's size.
    pub cautions: Vec<Caution>,
}

/// A user's check of an argument, which gives a warning or none.
#[derive(Clone)]
pub struct Caution(pub Arc<dyn Fn(Scalar, Size) -> Option<String> + Send + Sync>);

impl fmt::Debug for Caution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Caution")
    }
}

/// No warning changes what a graph computes.
impl PartialEq for Caution {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Where an image lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement<'a> {
    /// The buffer's name.
    pub buffer: &'a str,
    /// Its position among the elements of a pixel.
    pub channel: u32,
    /// The elements in a pixel of the buffer.
    pub channels: u32,
}

impl Port {
    /// A port of one image.
    pub fn of(name: &str, image: ImageId) -> Self {
        Self::new(name, vec![image], Values::default())
    }

    /// A port of these channels.
    pub fn new(name: &str, images: Vec<ImageId>, values: Values) -> Self {
        Self { name: name.to_owned(), images, count: None, values, overflow_of: None }
    }

    /// Its channels, and then its count.
    pub(super) fn all(&self) -> impl Iterator<Item = ImageId> {
        self.images.iter().copied().chain(self.count)
    }

    /// The same port on other handles.
    pub(super) fn moved(&self, to: impl Fn(ImageId) -> ImageId) -> Self {
        let images = self.images.iter().copied().map(&to).collect();
        Self { images, count: self.count.map(to), ..self.clone() }
    }
}

impl Argument {
    /// One that the user gives.
    pub fn given(name: &str, ty: ScalarType, default: Option<Scalar>) -> Self {
        let parameter = Parameter::Argument { name: name.to_owned() };
        Self {
            name: name.to_owned(),
            ty,
            parameter,
            default,
            values: Values::default(),
            sides: Vec::new(),
            cautions: Vec::new(),
        }
    }

    /// One that the host works out.
    pub fn derived(hint: &str, ty: ScalarType, parameter: Parameter) -> Self {
        Self { parameter, ..Self::given(hint, ty, None) }
    }

    /// Lets a `u32` have no value outside `least..=most`.
    pub fn confine(&mut self, least: u32, most: u32) {
        let ([min, max], [least, most]) =
            (self.values.range.unwrap_or([0, i64::MAX]), [least, most].map(i64::from));
        self.values.range = Some([min.max(least), max.min(most)]);
    }

    fn is_given(&self) -> bool {
        matches!(self.parameter, Parameter::Argument { .. })
    }
}

impl Graph {
    /// What the host adds to the kernels.
    pub fn host_side(&self) -> &HostSide {
        &self.host_side
    }

    /// The graph with that part, whose outputs need names of their own.
    pub fn with_host_side(self, host_side: HostSide) -> Result<Self, Error> {
        let mut names: Vec<_> = self.ports.iter().map(|port| &port.name).collect();
        for port in host_side.stages.outputs() {
            if names.contains(&&port.name) {
                return Err(Error::design(format!(
                    "`{}` has two ports called `{}`",
                    self.name, port.name
                )));
            }
            names.push(&port.name);
        }
        Ok(Self { host_side, ..self })
    }

    /// The graph whose host `checks` that sums fit, or lets them wrap.
    #[must_use]
    pub fn checking_sums(self, checks: bool) -> Self {
        Self { ignores_overflows: !checks, ..self }
    }

    /// The input ports and then the output ports, each with all its channels.
    pub fn ports(&self) -> Vec<Buffer> {
        Buffer::ports(&self.buffers(Layout::Interleaved))
    }

    /// The buffers of the input ports and then of the output ports. A list's count follows it.
    pub fn buffers(&self, layout: Layout) -> Vec<Buffer> {
        let mut buffers = Vec::new();
        for port in &self.ports {
            let role = match self[port.images[0]].is_output {
                true if port.overflow_of.is_some() => Role::Scratch,
                true => Role::Output,
                false => Role::Input,
            };
            let channels = self.placement(port.images[0], layout).channels;
            for &image in port.images.iter().step_by(channels as usize) {
                let mut buffer = self.scratch(image);
                buffer.name = self.placement(image, layout).buffer.to_owned();
                buffer.plane_of = (buffer.name != port.name).then(|| port.name.clone());
                buffer.count = port.count.map(|count| self[count].name.clone());
                buffer.overflow_of = port.overflow_of.clone().filter(|_| !self.ignores_overflows);
                (buffer.role, buffer.channels, buffer.values) = (role, channels, port.values);
                buffers.push(buffer);
            }
            buffers.extend(port.count.map(|count| self.scratch(count)));
        }
        buffers
    }

    /// A buffer of its own for an image that is no port.
    pub fn scratch(&self, image: ImageId) -> Buffer {
        let info = &self[image];
        Buffer::new(&info.name, info.ty, Role::Scratch).with_extent(info.extent)
    }

    /// Whether `port` has several channels that lie side by side in any layout, as those of a list and of an array do.
    fn has_entries(&self, port: &Port) -> bool {
        port.count.is_some() || self[port.images[0]].extent.is_array()
    }

    /// Where `image` lies if it is a port's, or has the buffer of [`Self::scratch`].
    pub fn placement(&self, image: ImageId, layout: Layout) -> Placement<'_> {
        let mut shared = self.ports.iter().filter(|port| {
            port.images.len() > 1 && (layout == Layout::Interleaved || self.has_entries(port))
        });
        let found = shared.find_map(|port| {
            let channel = port.images.iter().position(|&own| own == image)? as u32;
            Some(Placement { buffer: &port.name, channel, channels: port.images.len() as u32 })
        });
        found.unwrap_or(Placement { buffer: &self[image].name, channel: 0, channels: 1 })
    }

    /// Whether the key `layout` changes anything.
    pub fn has_channels(&self) -> bool {
        self.ports.iter().any(|port| port.images.len() > 1 && !self.has_entries(port))
    }

    /// The arguments that the user gives, in order.
    pub fn given_arguments(&self) -> Vec<manifest::Argument> {
        let describe = |argument: &Argument| {
            let mut given = manifest::Argument::new(&argument.name, argument.ty, argument.default);
            (given.values, given.sides) = (argument.values, argument.sides.clone());
            given
        };
        self.arguments.iter().filter(|argument| argument.is_given()).map(describe).collect()
    }

    /// A value for every argument, from those that the user has `given`.
    pub fn argument_values(&self, given: &[Scalar], frame: Size, steps_left: u32) -> Vec<Scalar> {
        let mut given = given.iter().copied();
        let value = |argument: &Argument| match argument.parameter {
            Parameter::Side { axis, side } => (side.at(axis.length(frame)) as i32).into(),
            Parameter::StepsLeft => steps_left.into(),
            _ => given.next().expect("a value for each of the user's arguments"),
        };
        self.arguments.iter().map(value).collect()
    }
}
