//! The Xilinx launch sequence on the real XRT, whose no-op mode checks calls but computes nothing.

use std::fs;
use std::process::Command;

use stencl_host::*;
use tempfile::TempDir;

use crate::containers::{AMPLIFY, aocx, xclbin};
use crate::designs::*;
use crate::support::{POLICIES, in_child};
use crate::{no_op, recorder};

const HARDWARE: u8 = 0;
const SOFTWARE_EMULATION: u8 = 5;

/// XRT gets a driver folder of its own, since it aborts any process that is not set up for it.
fn with_xrt(adjust: impl FnOnce(&mut Command) -> &mut Command, body: impl FnOnce()) {
    let root = TempDir::new().unwrap();
    let prepare = |command: &mut Command| {
        adjust(no_op::set_up(command, root.path()).current_dir(root.path()));
    };
    in_child(prepare, body);
}

fn banked() -> Manifest {
    let mut manifest = channels();
    manifest.target = Target::Sdaccel;
    (manifest.buffers[0].bank, manifest.buffers[1].bank) = (Some(1), Some(3));
    manifest
}

fn bitstream(mode: u8, id: u8, monitors: u8) -> Vec<u8> {
    xclbin(AMPLIFY, &[1, 3], mode, id, monitors)
}

#[test]
fn every_way_to_launch_completes_with_buffers_on_their_own_banks() {
    with_xrt(
        |command| command,
        || {
            let device = Device::find("fpga").unwrap();
            assert_eq!(
                (device.platform(), device.target(), Device::best()),
                ("Xilinx", Target::VitisHls, None)
            );
            let program =
                Program::from_binary(&device, &banked(), &bitstream(HARDWARE, 1, 0)).unwrap();

            let size = Size::new(21, 9);
            let src = Frame::from_pixels(size, &ramp(size));
            let bindings = Bindings::new().input("src", &src);
            assert_eq!(program.run(&bindings).unwrap()[0].1.size(), size);
            assert_eq!(program.time(&bindings, 2).unwrap().len(), 2);
            for policy in POLICIES {
                let stream = Stream::new(
                    std::slice::from_ref(&program),
                    &[size],
                    3,
                    &Options::new().policy(policy),
                );
                assert_eq!(
                    stream.unwrap().run(|frame| Ok(frame.index() < 7), |_| Ok(())).unwrap(),
                    7
                );
            }

            let other = bitstream(HARDWARE, 2, 0);
            // The device takes another bitstream only once all of the first has been released.
            Program::from_binary(&device, &banked(), &other).unwrap_err();
            drop(program);
            Program::from_binary(&device, &banked(), &other).unwrap();
        },
    );
}

/// A kernel that started on a buffer that was still on the host would order a copy of its own, which
/// could end after another compute unit had written to it.
#[test]
fn every_buffer_is_on_the_card_before_a_kernel_or_a_write_uses_it() {
    let folder = TempDir::new().unwrap();
    with_xrt(
        |command| recorder::set_up(command, folder.path()),
        || {
            // Two compute units that write one buffer.
            let (device, mut manifest) = (Device::find("fpga").unwrap(), banked());
            let mut second = manifest.passes[0].kernels[2].clone();
            second.name = "store_2".into();
            manifest.passes[0].kernels.push(second);
            let kernels = [AMPLIFY, &[("store_2", AMPLIFY[2].1)]].concat();
            let bitstream = xclbin(&kernels, &[1, 3, 3], HARDWARE, 1, 0);
            let program = Program::from_binary(&device, &manifest, &bitstream).unwrap();
            let size = Size::new(21, 9);
            let src = Frame::from_pixels(size, &ramp(size));
            let bindings = Bindings::new().input("src", &src);

            let mut before = (0, 0);
            let mut assert_adds = |buffers, runs| {
                before = (before.0 + buffers, before.1 + runs);
                assert_eq!(recorder::assert_migrations_come_first(), before);
            };
            program.run(&bindings).unwrap();
            assert_adds(2, 4);
            program.time(&bindings, 2).unwrap();
            assert_adds(2, 3 * 4);

            let stream = Stream::new(std::slice::from_ref(&program), &[size], 1, &Options::new());
            stream.unwrap().run(|frame| Ok(frame.index() < 5), |_| Ok(())).unwrap();
            assert_adds(2, 5 * 4);

            let controller = Controller::new(&device, &Options::new());
            let src = controller.tile::<u8, 2>([21, 9]).unwrap();
            for _ in 0..2 {
                let dst = controller.tile::<i32, 2>([21, 9]).unwrap();
                controller
                    .run(&program, &Ports::new().tile("src", &src).tile("dst", &dst))
                    .unwrap();
                dst.read().unwrap();
                // Kept from the pool, so that the next is new.
                std::mem::forget(dst);
            }
            assert_adds(3, 2 * 4);

            let version = [Version::binary(&bitstream, Shape::task())];
            let store: Kernel<(InOut<i32>, i32, i32, i32)> =
                Kernel::new(&device, "store", &version).unwrap();
            let dst = controller.tile([10]).unwrap();
            dst.write(&[7; 10]).unwrap();
            controller.launch(&store, [1], (&dst, 2, 1, 10)).unwrap();
            controller.wait().unwrap();
            assert_adds(1, 1);
        },
    );
}

#[test]
fn a_bitstream_that_does_not_fit_is_refused() {
    with_xrt(
        |command| command,
        || {
            let device = Device::find("fpga").unwrap();
            let refusal = |manifest: &Manifest, bytes: &[u8]| {
                Program::from_binary(&device, manifest, bytes).unwrap_err().to_string()
            };
            let whole = bitstream(HARDWARE, 1, 0);
            let with_store =
                |list| xclbin(&[AMPLIFY[0], AMPLIFY[1], ("store", list)], &[1, 3], HARDWARE, 1, 0);
            let mut marked = banked();
            marked.fingerprint = Some("3fa9c1d2".into());
            for (found, expected) in [
                (refusal(&banked(), &whole[..1000]), "cut short: it has 1000 of its"),
                (
                    refusal(&banked(), &aocx("pac_a10", AMPLIFY, &[".acl.fpga.bin"])),
                    "for Intel's FPGA runtime",
                ),
                (refusal(&channels(), &whole), "not from the vendor of target aoc"),
                (
                    refusal(&banked(), &bitstream(SOFTWARE_EMULATION, 1, 0)),
                    "needs XCL_EMULATION_MODE=sw_emu",
                ),
                (
                    refusal(&banked(), &xclbin(&AMPLIFY[..2], &[1], HARDWARE, 1, 0)),
                    "no kernel `store`",
                ),
                (
                    refusal(&banked(), &with_store("dst:int* height:int pitch:int")),
                    "has 3 parameters in the binary and 4",
                ),
                (
                    refusal(&banked(), &with_store("dst:int* gain:uchar height:int pitch:int")),
                    "a value of 8 bits in the binary",
                ),
                (refusal(&marked, &whole), "lacks the fingerprint 3fa9c1d2"),
                (
                    Program::from_source(&device, &banked(), CHANNELS).unwrap_err().to_string(),
                    "needs a binary",
                ),
            ] {
                assert!(found.contains(expected), "{found}");
            }
            Program::from_binary(
                &device,
                &marked,
                &with_store("dst:int* gain:int height_3fa9c1d2:int pitch:int"),
            )
            .unwrap();
        },
    );
}

#[test]
fn builds_that_stand_side_by_side_are_told_apart() {
    with_xrt(
        |command| command,
        || {
            let (device, folder) = (Device::find("fpga").unwrap(), TempDir::new().unwrap());
            fs::write(folder.path().join("amplify.json"), banked().to_json()).unwrap();
            for (name, mode, monitors) in
                [("a", SOFTWARE_EMULATION, 0), ("b", 4, 0), ("c", HARDWARE, 2), ("d", HARDWARE, 0)]
            {
                fs::write(
                    folder.path().join(name).with_extension("xclbin"),
                    bitstream(mode, 1, monitors),
                )
                .unwrap();
            }
            let find =
                |wanted: fn(&Build) -> bool| Build::find(folder.path(), &device, wanted).unwrap();
            assert!(find(|_| true).path().ends_with("d.xclbin"));
            assert!(find(|build| build.mode() == Mode::Profiling).path().ends_with("c.xclbin"));
            find(|_| true).load(&device).unwrap();
            for file in ["amplify.json", "d.xclbin", "."] {
                let loaded = Loaded::open(folder.path().join(file), None).unwrap();
                assert_eq!(loaded.program().device(), &device);
            }
        },
    );
}

#[test]
fn xrt_that_is_not_set_up_gives_an_error_and_not_an_abort() {
    with_xrt(
        |command| command.env_remove("XILINX_XRT"),
        || {
            assert!(devices().unwrap_err().to_string().contains("needs XILINX_XRT"));
        },
    );
}
