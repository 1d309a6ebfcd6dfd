//! Compares an OpenCL device with the reference.

use stencl::host::{Device, Program};
use stencl::{Bindings, Design, Generated};

/// The variable that runs the language and pipeline tests on another device than PoCL.
pub const DEVICE_VARIABLE: &str = "STENCL_TEST_DEVICE";

pub fn device() -> Device {
    match std::env::var(DEVICE_VARIABLE) {
        Ok(name) => Device::find(&name).unwrap(),
        Err(_) => super::pocl(),
    }
}

pub fn build(generated: &Generated) -> Program {
    let Generated { manifest, source, .. } = generated;
    Program::from_source(&device(), manifest, source)
        .unwrap_or_else(|error| panic!("{error:?}\n{source}"))
}

/// Asserts that `program` gives what `design` gives on the reference, within the stated tolerance.
#[track_caller]
pub fn assert_agrees(design: &Design, program: &Program, bindings: &Bindings<'_>, case: &str) {
    let expected = design.run_reference(bindings).unwrap();
    let actual = program.run(bindings).unwrap();
    assert_eq!(expected.len(), actual.len());
    for (((name, expected), (_, actual)), tolerance) in
        expected.iter().zip(&actual).zip(design.tolerances().unwrap())
    {
        let comparison = tolerance.compare(expected, actual);
        assert_eq!(expected.size(), actual.size(), "{case}: the size of `{name}`");
        if let Some(((x, y), at)) = comparison.first.zip(comparison.first_element) {
            let (size, count) = (expected.size(), comparison.mismatches);
            let (expected, actual) = (expected.element_at(at), actual.element_at(at));
            panic!(
                "{case}: `{name}` at {size} has {count} wrong; ({x}, {y}) is {actual}, not {expected}"
            );
        }
    }
}
