//! Each way to fail gives one clear error, with no hang and no loss of finished work.

use std::sync::Arc;
use std::time::Duration;

use stencl_host::*;

use crate::designs::*;
use crate::support::{POLICIES, in_child};

#[test]
fn a_task_that_fails_or_panics_cancels_only_what_depends_on_it() {
    let fails: fn(&mut [u8]) -> TaskResult = |_| Err("the disk is full".into());
    let panics: fn(&mut [u8]) -> TaskResult = |pixels| panic!("only {} pixel", pixels.len());
    let program = Program::from_source(&cpu(), &grid(), GRID).unwrap();
    for (work, message) in
        [(fails, "`load` failed: the disk is full"), (panics, "`load` panicked: only 1 pixel")]
    {
        for policy in POLICIES {
            let controller = Controller::new(&cpu(), &Options::new().policy(policy));
            let src = controller.tile::<u8, 2>([1, 1]).unwrap();
            let [finished, spoilt] = [(); 2].map(|()| controller.tile::<i32, 2>([1, 1]).unwrap());
            let run =
                |dst| controller.run(&program, &Ports::new().tile("src", &src).tile("dst", dst));

            run(&finished).unwrap();
            let later = controller
                .task("load", Out(&src), work)
                .and_then(|()| run(&spoilt))
                .and_then(|()| spoilt.read());
            for error in [
                later.unwrap_err(),
                controller.wait().unwrap_err(),
                src.read().unwrap_err(),
                run(&spoilt).unwrap_err(),
            ] {
                assert_eq!((error.kind(), error.to_string().as_str()), (ErrorKind::Task, message));
            }
            assert_eq!(finished.read().unwrap(), [2]);
        }
    }
}

#[test]
fn a_task_that_would_wait_for_itself_gets_an_error() {
    let controller = Controller::new(&cpu(), &Options::new());
    let tile = Arc::new(controller.tile::<u8, 1>([1]).unwrap());
    let captured = tile.clone();
    controller.task("peek", Out(&*tile), move |_| Ok(captured.read().map(drop)?)).unwrap();
    assert!(
        controller.wait().unwrap_err().to_string().contains("only use the tiles that it declares")
    );
}

#[test]
fn a_kernel_that_does_not_build_is_quoted_at_its_own_line() {
    let source = "kernel void broken(global int* out) {\n    out[0] = missing;\n}";
    let error =
        Kernel::<(Out<i32>,)>::new(&cpu(), "broken", &[Version::source(source, Shape::task())])
            .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Build);
    assert!(error.to_string().contains(":2:14: use of undeclared identifier 'missing'"), "{error}");
}

#[test]
fn an_allocation_that_is_too_large_is_refused_at_once() {
    let controller = Controller::new(&cpu(), &Options::new());
    for extent in [[1 << 20, 1 << 20, 1], [usize::MAX; 3]] {
        let error = controller.tile::<f64, 3>(extent).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains("is too large"),
            "{error}"
        );
    }
    assert_eq!(controller.tile::<u8, 1>([1]).unwrap().read().unwrap(), [0]);
}

#[test]
fn a_stream_that_does_not_fit_the_device_is_refused_and_gives_its_memory_back() {
    // Other tests would find the device full meanwhile.
    in_child(
        |_| (),
        || {
            let programs = [Program::from_source(&cpu(), &grid(), GRID).unwrap()];
            let error = Stream::new(&programs, &[Size::new(8192, 4096)], 1 << 20, &Options::new())
                .unwrap_err();
            assert!(error.to_string().contains("has no room for"), "{error}");
            Stream::new(&programs, &[Size::new(8192, 4096)], 1, &Options::new()).unwrap();
        },
    );
}

#[test]
fn a_frame_that_does_not_fit_the_device_is_refused_and_gives_its_memory_back() {
    in_child(
        |command| _ = command.env("POCL_MEMORY_LIMIT", "1"),
        || {
            let refusal = |manifest: &Manifest, width, height| {
                let program = Program::from_source(&cpu(), manifest, GRID).unwrap();
                let src = Frame::zeroed(ScalarType::U8, Size::new(width, height));
                let error = program.run(&Bindings::new().input("src", &src)).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Unsupported);
                assert_amplifies(&program, Size::new(13, 7), 3);
                error.to_string()
            };
            let error = refusal(&grid(), 32768, 32768);
            assert!(
                error.starts_with("`amplify` does not fit in memory at 32768x32768: "),
                "{error}"
            );

            // Of 1 GiB the buffers take 13/16, and the frames in the same memory would take 5/16.
            let mut manifest = grid();
            manifest.buffers.push(Buffer::new("spare", ScalarType::I32, Role::Scratch));
            let error = refusal(&manifest, 8192, 8192);
            assert!(error.contains("has no room for 335544320 more bytes"), "{error}");
        },
    );
}

/// Once `src` starts with 255, the first kernel skips a pixel that the others then wait for.
fn stream_that_hangs() {
    let mut manifest = channels();
    manifest.row_alignment = 1;
    let source = CHANNELS.replacen("for (int i = 0;", "for (int i = src[0] == 255;", 1);
    let program = Program::from_source(&emulator(), &manifest, &source).unwrap();
    assert_amplifies(&program, Size::new(2, 2), 1);

    let options = Options::new().time_limit(Duration::from_secs(3));
    let mut written = Vec::new();
    let result = Stream::new(&[program], &[Size::new(2, 2)], 4, &options).unwrap().run(
        |frame| {
            let level = if frame.index() == 2 { 255 } else { frame.index() as u8 };
            frame.pixels("src", 0)?.fill(level);
            Ok(true)
        },
        |frame| {
            written.push(frame.pixels::<i32>("dst", 0)?[0]);
            Ok(())
        },
    );
    let error = result.unwrap_err();
    assert_eq!((error.kind(), written), (ErrorKind::TimedOut, vec![2, 4]));
    assert_eq!(
        error.to_string(),
        format!("after 2 frames: `amplify` did not finish on {} within 3s", emulator())
    );
}

#[test]
fn a_deadlocked_design_meets_the_time_limit_and_earlier_frames_are_written() {
    in_child(|_| (), stream_that_hangs);
}

#[test]
fn a_kernel_that_never_ends_meets_the_time_limit() {
    in_child(
        |_| (),
        || {
            let source = "kernel void spin(global volatile int* flag) { while (!*flag); }";
            let spin: Kernel<(InOut<i32>,)> =
                Kernel::new(&cpu(), "spin", &[Version::source(source, Shape::task())]).unwrap();
            let options =
                Options::new().policy(Policy::Synchronous).time_limit(Duration::from_secs(2));
            let controller = Controller::new(&cpu(), &options);
            let flag = controller.tile([1]).unwrap();
            let error = controller.launch(&spin, [1], (&flag,)).unwrap_err();
            assert_eq!(error.to_string(), format!("`spin` did not finish on {} within 2s", cpu()));
            assert_eq!(flag.read().unwrap_err().kind(), ErrorKind::TimedOut);
        },
    );
}
