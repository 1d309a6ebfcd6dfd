//! Compares an OpenCL device, or a C simulation, with the reference.

use std::path::PathBuf;

use stencl::csim::Csim;
use stencl::host::{Device, DeviceKind, Program};
use stencl::{Bindings, Design, Frame, Generated, Target};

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
    // A GPU would set a block's row buffers aside for every work-item that it can hold, some 70 GB.
    let suits =
        |device: &Device| (device.kind(), manifest.target) != (DeviceKind::Gpu, Target::Cpu);
    let device = Some(device()).filter(suits).unwrap_or_else(super::pocl);
    Program::from_source(&device, manifest, source)
        .unwrap_or_else(|error| panic!("{error:?}\n{source}"))
}

/// A C simulation for small frames, where the compile takes most of the time.
pub fn quickly(generated: &Generated) -> Csim {
    Csim::with_options(generated, &["-O0"]).unwrap_or_else(|failure| panic!("{failure}"))
}

/// The folder of AMD's own `ap_int.h`: that of `STENCL_HLS_HEADERS`, or else the one of 2019.
pub fn amd_headers() -> PathBuf {
    let installed = || {
        PathBuf::from(std::env::var_os("STENCL_TOOLS").expect("run scripts/test")).join("ap_types")
    };
    std::env::var_os("STENCL_HLS_HEADERS").map_or_else(installed, PathBuf::from)
}

/// A C simulation with AMD's integers in the place of the stand-in's.
pub fn on_amd_integers(generated: &Generated) -> Csim {
    let (folder, headers) = (super::Scratch::new(), amd_headers());
    folder.write("ap_int.h", format!("#include \"{}/ap_int.h\"\n", headers.display()));
    let [first, last] = [folder.path(""), headers].map(|path| path.display().to_string());
    Csim::with_options(generated, &["-O0", "-I", &first, "-idirafter", &last])
        .unwrap_or_else(|failure| panic!("{failure}"))
}

/// What runs a design's source.
pub trait Runs {
    fn outputs(&self, bindings: &Bindings<'_>, case: &str) -> Vec<(String, Frame)>;
}

impl Runs for Program {
    fn outputs(&self, bindings: &Bindings<'_>, case: &str) -> Vec<(String, Frame)> {
        self.run(bindings).expect(case)
    }
}

impl Runs for Csim {
    fn outputs(&self, bindings: &Bindings<'_>, case: &str) -> Vec<(String, Frame)> {
        self.run(bindings).expect(case)
    }
}

/// Asserts that `program` gives what `design` gives on the reference, within the stated tolerance.
#[track_caller]
pub fn assert_agrees(design: &Design, program: &dyn Runs, bindings: &Bindings<'_>, case: &str) {
    let expected = design.run_reference(bindings).unwrap();
    let actual = program.outputs(bindings, case);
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
