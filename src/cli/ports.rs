//! Questions about a design's ports.

use stencl_codegen::{Design, Interface};
use stencl_manifest::{Axis, Bindings, Buffer, Frame, Role, Size};

use super::failure::Result;
use super::report;

/// Frames with the names of their ports.
pub(super) type Frames = Vec<(String, Frame)>;

/// The ports that have `role`, in order.
pub(super) fn with_role(interface: &Interface, role: Role) -> Vec<&Buffer> {
    interface.ports.iter().filter(|port| port.role == role).collect()
}

/// The ports of `role` that can have a file: the host's first, and none that only a next frame takes.
pub(super) fn for_files(interface: &Interface, role: Role) -> Vec<&Buffer> {
    let ports = interface.host.outputs().chain(&interface.ports).filter(|port| port.role == role);
    ports.filter(|port| !interface.feedback.iter().any(|feedback| feedback.has(port))).collect()
}

/// The frame of `port`, which is among `frames`.
pub(super) fn named<'a>(
    frames: impl IntoIterator<Item = &'a (String, Frame)>,
    port: &str,
) -> &'a Frame {
    &frames.into_iter().find(|(name, _)| name == port).expect("the ports were checked").1
}

pub(super) fn has_layers(interface: &Interface) -> bool {
    interface.ports.iter().any(|port| port.extent.is_volume() && port.extent.follows_frame())
        || interface.arguments.iter().any(|argument| argument.sides.contains(&Axis::Z))
}

/// Whether the design has lengths of its own, as one with a gather, a contraction or a scatter mostly does.
pub(super) fn has_lengths(interface: &Interface) -> bool {
    interface.ports.iter().any(|port| port.extent.is_array())
        || interface.arguments.iter().any(|argument| !argument.sides.is_empty())
}

/// The fewest bytes that a run with these arguments must read, and write.
pub(super) fn bytes(interface: &Interface, given: &Bindings<'_>, size: Size) -> Result<[usize; 2]> {
    let arguments = given.bind_arguments(&interface.arguments)?;
    Ok([Role::Input, Role::Output].map(|role| {
        let ports = with_role(interface, role).into_iter().filter(|port| port.count.is_none());
        ports.map(|port| port.bytes(size, &arguments)).sum()
    }))
}

/// Passes on what the design has against these arguments.
pub(super) fn warn(design: &Design, arguments: &Bindings<'_>, size: Size) -> Result {
    design.warnings(arguments, size)?.iter().for_each(report::warn);
    Ok(())
}

/// `arguments` together with `frames`.
pub(super) fn bind<'a>(arguments: &Bindings<'a>, frames: &'a Frames) -> Bindings<'a> {
    frames.iter().fold(arguments.clone(), |bindings, (port, frame)| bindings.input(port, frame))
}
