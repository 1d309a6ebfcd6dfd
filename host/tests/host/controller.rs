//! Transfers, overlap and generated designs under a controller.

use std::sync::mpsc::channel;

use stencl_host::*;

use crate::designs::*;
use crate::random_graphs::{Combine, MixIn, STEPS};
use crate::support::{PATIENCE, POLICIES, timeline, transfers};

#[test]
fn only_the_transfers_that_the_roles_need_are_made_and_each_once() {
    let versions = [Version::source(STEPS, Shape::ndrange())];
    let mix_in: MixIn = Kernel::new(&cpu(), "mix_in", &versions).unwrap();
    let combine: Combine = Kernel::new(&cpu(), "combine", &versions).unwrap();
    for policy in POLICIES {
        let timeline = timeline(Options::new().policy(policy), |options| {
            let controller = Controller::new(&cpu(), options);
            let [input, middle, output] = [(); 3].map(|()| controller.tile([2]).unwrap());
            input.write(&[1, 2]).unwrap();
            controller.launch(&combine, [2], (&input, &input, &middle)).unwrap();
            controller.launch(&combine, [2], (&input, &middle, &output)).unwrap();
            controller.launch(&mix_in, [2], (&input, &output, 1)).unwrap();
            assert_eq!(
                [&output, &output, &input].map(|tile| tile.read().unwrap()),
                [[33, 65], [33, 65], [1, 2]]
            );
            controller.launch(&mix_in, [2], (&output, &middle, 0)).unwrap();
            middle.write(&[0, 0]).unwrap();
        });
        assert_eq!(transfers(&timeline), ["download tile 2", "upload tile 0"]);
    }
}

#[test]
fn a_blocked_host_task_holds_up_only_what_depends_on_it() {
    let program = Program::from_source(&cpu(), &grid(), GRID).unwrap();
    let controller = Controller::new(&cpu(), &Options::new());
    let (slow, src) =
        (controller.tile::<u8, 2>([1, 1]).unwrap(), controller.tile::<u8, 2>([1, 1]).unwrap());
    let dst = controller.tile::<i32, 2>([1, 1]).unwrap();
    let (release, released) = channel();

    let wait =
        move |slow: &mut [u8]| Ok(released.recv_timeout(PATIENCE).map(|value| slow[0] = value)?);
    controller.task("wait", Out(&slow), wait).unwrap();
    controller.run(&program, &Ports::new().tile("src", &src).tile("dst", &dst)).unwrap();
    controller.task("release", In(&dst), move |dst| Ok(release.send(dst[0] as u8)?)).unwrap();
    controller
        .run(&program, &Ports::new().tile("src", &slow).tile("dst", &dst).argument("gain", 10))
        .unwrap();
    assert_eq!(dst.read().unwrap(), [30]);
}

#[test]
fn a_synchronous_call_returns_when_its_step_has_run() {
    let (controller, (done, is_done)) =
        (Controller::new(&cpu(), &Options::new().policy(Policy::Synchronous)), channel());
    let signal = move |done: &mut std::sync::mpsc::Sender<()>| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        Ok(done.send(())?)
    };
    controller.task("signal", InOut(&controller.shared(done)), signal).unwrap();
    is_done.try_recv().unwrap();
}

#[test]
fn queued_designs_take_borrowed_rows_and_their_own_arguments() {
    for (device, manifest, source) in [(cpu(), grid(), GRID), (emulator(), channels(), CHANNELS)] {
        let program = Program::from_source(&device, &manifest, source).unwrap();
        let controller = Controller::new(&device, &Options::new());
        let src = controller.tile::<u8, 2>([3, 2]).unwrap();
        let results = [1, 2, 3].map(|gain| {
            let dst = controller.tile::<i32, 2>([3, 2]).unwrap();
            src.write_rows(&[gain as u8, 1, 2, 99, 99, 3, 4, 5], 5).unwrap();
            controller
                .run(
                    &program,
                    &Ports::new().tile("src", &src).tile("dst", &dst).argument("gain", gain),
                )
                .unwrap();
            (gain, dst)
        });
        for (gain, dst) in results {
            let mut rows = [-1; 8];
            dst.read_rows(&mut rows, 4).unwrap();
            assert_eq!(
                rows,
                [gain * (gain + 1), gain * 2, gain * 3, -1, gain * 4, gain * 5, gain * 6, -1]
            );
        }
    }
}

#[test]
fn misuse_is_refused_and_leaves_the_controller_usable() {
    let program = Program::from_source(&cpu(), &grid(), GRID).unwrap();
    let [controller, stranger] =
        [cpu(), emulator()].map(|device| Controller::new(&device, &Options::new()));
    let (src, dst) =
        (controller.tile::<u8, 2>([3, 2]).unwrap(), controller.tile::<i32, 2>([3, 2]).unwrap());
    let (small, foreign) =
        (controller.tile::<i32, 2>([1, 1]).unwrap(), stranger.tile::<i32, 2>([3, 2]).unwrap());
    let with_src = || Ports::new().tile("src", &src);
    for (result, expected) in [
        (controller.run(&program, &with_src()), "the port `dst` (i32) was not given"),
        (
            controller.run(&program, &with_src().tile("dst", &src)),
            "the port `dst` takes i32, but was given u8",
        ),
        (
            controller.run(&program, &with_src().tile("wide", &dst)),
            "no port \"wide\"; the design has `src`, `dst`",
        ),
        (
            controller.run(&program, &with_src().tile("dst", &small)),
            "`src` is 3x2 and `dst` is 1x1",
        ),
        (
            controller.run(&program, &with_src().tile("dst", &foreign)),
            "belongs to another controller",
        ),
        (stranger.run(&program, &with_src().tile("dst", &dst)), "and the controller drives Intel"),
        (controller.task("alias", (In(&dst), Out(&dst)), |_| Ok(())), "tile 1 is given twice"),
        (src.write(&[1, 2]), "has 6 elements, but 2 were given"),
        (src.write_rows(&[0; 9], 2), "a pitch of 2 is less than the width"),
        (src.write_rows(&[0; 6], 4), "need 7 elements"),
        (controller.tile::<u8, 3>([4, 0, 4]).map(drop), "a side of 0"),
    ] {
        let error = result.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Mismatch && error.to_string().contains(expected),
            "{error}"
        );
    }
    controller.run(&program, &with_src().tile("dst", &dst)).unwrap();
    assert_eq!(dst.read().unwrap(), [2; 6]);
}

#[test]
fn a_long_program_runs_to_its_end_when_the_controller_is_dropped() {
    let controller = Controller::new(&cpu(), &Options::new());
    let count = controller.tile::<u32, 1>([1]).unwrap();
    for _ in 0..5000 {
        controller
            .task("count", InOut(&count), |count| {
                count[0] += 1;
                Ok(())
            })
            .unwrap();
    }
    drop(controller);
    assert_eq!(count.read().unwrap(), [5000]);
}
