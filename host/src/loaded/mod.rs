//! A design from a file, run on the caller's own slices.

mod call;
pub mod foreign;
mod interface;
mod open;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use stencl_manifest::{Buffer, FrameView, Role, Size};

pub use call::Call;
use call::Input;
use interface::Interface;

use crate::{Error, History, Program};

/// A design that is ready to run on slices.
///
/// Each run is the next frame of a video, so a `Previous` finds what the run before has left.
///
/// ```no_run
/// use stencl_host::{Call, Loaded, Size};
///
/// let (src, mut dst) = (vec![0u8; 640 * 480], vec![0u8; 640 * 480]);
/// let mut blur = Loaded::open("kernels/blur.json", Some("gpu"))?;
/// blur.run(Call::new().input("src", &src, Size::new(640, 480)).output("dst", &mut dst))?;
/// # Ok::<(), stencl_host::Error>(())
/// ```
pub struct Loaded {
    interface: Interface,
    history: History,
}

impl Loaded {
    /// Opens a manifest that stands beside its source, a bitstream, or a folder with one of those.
    ///
    /// `device` is a selector for [`Device::find`](crate::Device::find). Without one, the file decides.
    pub fn open(path: impl AsRef<Path>, device: Option<&str>) -> Result<Self, Error> {
        open::program(path.as_ref(), device).map(|program| Self::new(&program))
    }

    /// Starts a video with a program that is already built.
    pub fn new(program: &Program) -> Self {
        Self { interface: Interface::of(program), history: History::new(program) }
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        &self.interface.program
    }

    /// Its inputs and outputs.
    pub fn ports(&self) -> &[Buffer] {
        &self.interface.ports
    }

    /// The size of each output for the inputs and arguments of `call`. A list has its capacity.
    pub fn output_sizes(&self, call: &Call) -> Result<BTreeMap<String, Size>, Error> {
        let inputs: Vec<_> = call.inputs.iter().map(|input| (input.name, input.size)).collect();
        self.interface.output_sizes(&inputs, &call.arguments)
    }

    /// Runs the design, and gives the size of each output that `call` has a slice for. The width of a
    /// list is the number of entries found.
    ///
    /// After an error, those slices may hold anything.
    pub fn run(&mut self, call: Call) -> Result<BTreeMap<String, Size>, Error> {
        call.check(&self.interface, &self.output_sizes(&call)?)?;
        let mut bindings = call.arguments;
        for Input { name, element, size, bytes } in call.inputs {
            let channels = self.interface.port(Role::Input, name)?.channels;
            let view = FrameView::new(element, size, channels, bytes);
            bindings = bindings.view(name, view.expect("the slice has been checked"));
        }
        let mut outputs = Vec::from_iter(call.outputs.into_iter().map(|to| (to.name, to.bytes)));
        let sizes = self.history.run_into(&bindings, &mut outputs)?;
        Ok(outputs.iter().map(|&(name, _)| name.to_owned()).zip(sizes).collect())
    }
}

impl fmt::Debug for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Loaded").field(self.program()).finish()
    }
}
