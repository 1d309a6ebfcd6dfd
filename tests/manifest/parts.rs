//! The parts of a GPU's source compile by themselves, and each only once.

use std::collections::BTreeSet;

use stencl::host::{Device, Program};
use stencl::prelude::*;
use stencl::{Bindings, Frame, Generated, Size, Target, designs};

#[test]
fn each_part_is_whole_and_has_no_other_kernels() {
    let (device, mut divided) = (Device::find("cpu").unwrap(), 0);
    for design in [designs::akaze::design(), designs::gridding::design(), shaded::design()] {
        let Generated { manifest, source, .. } = design.generate(Target::Gpu).unwrap();
        let parts = BTreeSet::from_iter(manifest.kernels().map(|kernel| kernel.part));
        for part in parts.into_iter().flatten() {
            let mut manifest = manifest.clone();
            manifest.build_options.extend([format!("-DPART={part}"), "-cl-opt-disable".into()]);
            let error = Program::from_source(&device, &manifest, &source).unwrap_err();
            assert!(error.to_string().starts_with("the program has no kernel"), "{error}");
            manifest.passes.retain(|pass| pass.kernels[0].part == Some(part));
            Program::from_source(&device, &manifest, &source).unwrap();
            divided += 1;
        }
    }
    assert!(divided > 5, "{divided}");
}

#[stencil]
fn shade(src: u32, total: u32) -> u32 {
    (src + total) % 251
}

/// Each sum ends a kernel.
#[pipeline]
fn shaded(src: Image<u32>) -> Image<u32> {
    (0..6).fold(src, |image, _| shade(image, image.sum()))
}

#[test]
fn kernels_that_differ_only_in_their_names_are_written_once() {
    let size = Size::new(9, 5);
    let mut expected = Vec::from_iter(0..45u32);
    let src = Frame::from_pixels(size, &expected);
    for _ in 0..6 {
        let total: u32 = expected.iter().sum();
        expected.iter_mut().for_each(|pixel| *pixel = (*pixel + total) % 251);
    }
    for target in [Target::Gpu, Target::Cpu] {
        let Generated { manifest, source, .. } = shaded::design().generate(target).unwrap();
        let names = BTreeSet::from_iter(manifest.kernels().map(|kernel| &kernel.name));
        assert_eq!(source.matches("__kernel").count(), names.len());
        assert!(names.len() + 3 <= manifest.kernels().count(), "{names:?}");
        let program = Program::from_source(&Device::find("cpu").unwrap(), &manifest, &source);
        let outputs = program.unwrap().run(&Bindings::new().input("src", &src)).unwrap();
        assert_eq!(outputs[0].1.pixels::<u32>().unwrap(), expected);
    }
}
