//! The C library. Its comments become those of `include/stencl.h`.

#![expect(unsafe_code, reason = "C passes pointers")]
#![expect(clippy::missing_safety_doc, reason = "each pointer is null or what C declares it to be")]

mod status;
mod values;

use std::ffi::c_char;
use std::path::Path;
use std::ptr;

use status::attempt;
pub use status::{StenclStatus, stencl_error};
use stencl_host::foreign::Design;
use stencl_host::{Error, Role};
pub use values::{StenclArgument, StenclInput, StenclLayout, StenclOutput, StenclType};
use values::{check_pointer, items, text};

/// A design on a device. Threads may share one, and their runs then take turns.
pub struct StenclDesign(Design);

/// Loads a manifest that stands beside its source, a bitstream, or a folder with one bitstream.
///
/// `device` is "gpu", "cpu", "fpga", "intel-emu", or part of a device's name. If it is null, the file
/// decides. `*design` is null after a failure, and otherwise needs `stencl_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stencl_load(
    path: *const c_char,
    device: *const c_char,
    design: *mut *mut StenclDesign,
) -> StenclStatus {
    // SAFETY: the caller answers for its pointers.
    unsafe {
        give(design, "`design`", || {
            let device = (!device.is_null()).then(|| text(device, "`device`")).transpose()?;
            Design::open(Path::new(text(path, "`path`")?), device)
        })
    }
}

/// Gives the same design at the start of another video. Nothing is compiled again.
///
/// `*fresh` is null after a failure, and otherwise needs its own `stencl_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stencl_fresh(
    design: *const StenclDesign,
    fresh: *mut *mut StenclDesign,
) -> StenclStatus {
    // SAFETY: the caller answers for its pointers.
    unsafe { give(fresh, "`fresh`", || Ok(loaded(design)?.fresh())) }
}

/// Frees a design that no thread is using. A null pointer is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stencl_free(design: *mut StenclDesign) {
    if !design.is_null() {
        attempt(|| {
            // SAFETY: `give` made it, and the caller gives it up.
            drop(unsafe { Box::from_raw(design) });
            Ok(())
        });
    }
}

/// Runs a design on the next frame, and returns when the outputs are written.
///
/// An output that is not listed stays on the device, and an argument that is not listed has its
/// default. After a failure, the outputs may hold anything. No pointer is kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stencl_run(
    design: *mut StenclDesign,
    inputs: *const StenclInput,
    input_count: usize,
    arguments: *const StenclArgument,
    argument_count: usize,
    outputs: *mut StenclOutput,
    output_count: usize,
) -> StenclStatus {
    // SAFETY: the caller answers for its pointers, and for the memory that its layouts describe.
    attempt(|| unsafe {
        let (design, inputs) = (loaded(design)?, values::inputs(inputs, input_count)?);
        let arguments = values::arguments(arguments, argument_count)?;
        let rooms = items(outputs, output_count, "outputs")?.iter();
        let rooms = rooms.map(|output| output.layout.array(output.name, output.data));
        let rooms: Vec<_> = rooms.collect::<Result<_, _>>()?;
        let sizes = design.run(&inputs, arguments, &rooms)?;
        for (position, room) in rooms.iter().enumerate() {
            (*outputs.add(position)).count = sizes[room.name].pixels();
        }
        Ok(())
    })
}

/// Gives the layout, without gaps, that the output `name` has for these inputs and arguments.
///
/// It does not look at the inputs' `data`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stencl_output_layout(
    design: *const StenclDesign,
    inputs: *const StenclInput,
    input_count: usize,
    arguments: *const StenclArgument,
    argument_count: usize,
    name: *const c_char,
    layout: *mut StenclLayout,
) -> StenclStatus {
    // SAFETY: the caller answers for its pointers.
    attempt(|| unsafe {
        let (design, inputs) = (loaded(design)?, values::inputs(inputs, input_count)?);
        let port = design.port(Role::Output, text(name, "`name`")?)?;
        let sizes = design.output_sizes(&inputs, &values::arguments(arguments, argument_count)?)?;
        check_pointer(layout, "`layout`")?;
        layout.write(StenclLayout::without_gaps(port.element, sizes[&port.name], port.channels));
        Ok(())
    })
}

/// Hands the caller the design that `make` gives, or a null pointer.
unsafe fn give(
    place: *mut *mut StenclDesign,
    what: &str,
    make: impl FnOnce() -> Result<Design, Error>,
) -> StenclStatus {
    attempt(|| {
        check_pointer(place, what)?;
        // SAFETY: the caller answers for the rest.
        unsafe {
            place.write(ptr::null_mut());
            place.write(Box::into_raw(Box::new(StenclDesign(make()?))));
        }
        Ok(())
    })
}

unsafe fn loaded<'a>(design: *const StenclDesign) -> Result<&'a Design, Error> {
    check_pointer(design, "`design`")?;
    // SAFETY: the caller answers for the rest.
    Ok(unsafe { &(*design).0 })
}
