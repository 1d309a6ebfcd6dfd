//! Building and running from a manifest.

use stencl_host::{Bindings, Device, DeviceKind, ErrorKind, Frame, Program, ScalarType, Size};
use stencl_manifest::{Manifest, Shape, Target};

use crate::designs::*;

#[test]
fn devices_are_found_by_kind() {
    assert_eq!((cpu().platform(), cpu().target()), ("Portable Computing Language", Target::Cpu));
    assert_eq!((emulator().kind(), emulator().target()), (DeviceKind::IntelEmulator, Target::Aoc));
    assert_ne!(Device::best().unwrap(), emulator());
    assert_eq!(Device::find("abacus").unwrap_err().kind(), ErrorKind::NoDevice);
}

#[test]
fn passes_run_in_order_at_sizes_that_divide_by_nothing() {
    let program = Program::from_source(&cpu(), &grid(), GRID).unwrap();
    for size in [Size::new(1, 1), Size::new(13, 7), Size::new(64, 2)] {
        assert_amplifies(&program, size, -3);
    }
}

#[test]
fn connected_kernels_run_together_and_launches_from_threads_do_not_mix() {
    let program = &Program::from_source(&emulator(), &channels(), CHANNELS).unwrap();
    std::thread::scope(|scope| {
        for gain in 1..4 {
            scope.spawn(move || assert_amplifies(program, Size::new(21, 9 + gain as u32), gain));
        }
    });
}

#[test]
fn each_repeat_is_timed() {
    let src = Frame::zeroed(ScalarType::U8, Size::new(300, 200));
    let program = Program::from_source(&cpu(), &grid(), GRID).unwrap();
    let kernel = program.time(&Bindings::new().input("src", &src), 3).unwrap();
    for times in [kernel, cpu().time_copy(100_001, 400_004, 3).unwrap()] {
        assert_eq!(times.iter().filter(|time| !time.is_zero()).count(), 3);
    }
}

#[test]
fn sizes_that_the_kernels_were_not_made_for_are_refused() {
    let refusal = |change: fn(&mut Manifest)| {
        let mut manifest = grid();
        change(&mut manifest);
        let src = Frame::zeroed(ScalarType::U8, Size::new(9, 2048));
        let program = Program::from_source(&cpu(), &manifest, GRID).unwrap();
        program.run(&Bindings::new().input("src", &src)).unwrap_err().to_string()
    };
    assert_eq!(
        refusal(|manifest| manifest.size = Some(Size::new(8, 8))),
        "`amplify` was generated for frames of 8x8, not 9x2048"
    );
    assert_eq!(
        refusal(|manifest| manifest.max_width = Some(8)),
        "`amplify` was generated with max_width = 8, and the frame is 9x2048"
    );
    assert_eq!(
        refusal(|manifest| manifest.row_alignment = 1 << 20),
        "at 9x2048 and with its padding, `src` has more than 2147483647 elements"
    );
}

#[test]
fn a_failed_build_is_one_line_and_keeps_its_log() {
    let error =
        Program::from_source(&cpu(), &grid(), &GRID.replace("* gain", "* gian")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Build);
    assert!(error.to_string().contains("gian") && !error.to_string().contains('\n'), "{error}");
    assert!(error.build_log().unwrap().contains("gian"));
}

#[test]
fn kernels_beyond_the_device_are_refused() {
    let mut manifest = grid();
    manifest.passes[0].kernels[0].shape = Shape::Grid { tile: [1, 1], work_group: [1024, 1024] };
    let error = Program::from_source(&cpu(), &manifest, GRID).unwrap_err();
    assert!(error.to_string().contains("a work-group of 1048576 items"), "{error}");

    let hoard = "local volatile int hoard[1 << 26]; hoard[x] = y; wide[0] = hoard[y]; if (x <";
    let error =
        Program::from_source(&cpu(), &grid(), &GRID.replacen("if (x <", hoard, 1)).unwrap_err();
    assert!(error.to_string().contains("needs 268435456 bytes of local memory"), "{error}");
}

#[test]
fn a_source_that_does_not_fit_its_manifest_is_refused() {
    let refusal = |source: String| Program::from_source(&cpu(), &grid(), &source).unwrap_err();
    assert_eq!(
        refusal(GRID.replace("void scale", "void other")).to_string(),
        "the program has no kernel `scale`"
    );
    assert_eq!(
        refusal(GRID.replace("int gain,", "int gain, int bias,")).to_string(),
        "kernel `scale` has 7 parameters, but 6 are declared"
    );
}

#[test]
fn more_kernels_than_the_emulator_has_threads_are_refused() {
    let mut manifest = channels();
    manifest.passes[0].kernels = vec![manifest.passes[0].kernels[1].clone(); 32];
    let error = Program::from_source(&emulator(), &manifest, CHANNELS).unwrap_err();
    assert!(error.to_string().contains("set CL_CONFIG_CPU_TBB_NUM_WORKERS to 33"), "{error}");
}
