//! What the host hands to a runtime's transfers.

use stencl_host::*;
use stencl_manifest::Parameter::BatchStart;
use stencl_manifest::{Batch, Kernel, Pass, Shape};
use tempfile::TempDir;

use crate::designs::*;
use crate::recorder;
use crate::support::in_child;

/// Copies layers of 15 bytes, two in each batch.
fn in_batches(device: &Device) -> Program {
    let source = "kernel void copy(global const uchar* src, global uchar* dst, int first) {
        for (int i = 15 * first; i < 15 * (first + 2); i++) dst[i] = src[i];
    }";
    let mut manifest = Manifest::new("copy", Target::Aoc);
    manifest.buffers = vec![
        Buffer::new("src", ScalarType::U8, Role::Input),
        Buffer::new("dst", ScalarType::U8, Role::Output),
    ];
    manifest.buffers.iter_mut().for_each(|buffer| buffer.extent = stencl_manifest::Extent::VOLUME);
    let parameters = vec![reads("src"), writes("dst"), BatchStart];
    let mut pass = Pass::new(vec![Kernel::new("copy", Shape::Task, parameters)]);
    pass.batch = Some(Batch { buffer: "src".into(), layers: 2 });
    manifest.passes = vec![pass];
    Program::from_source(device, &manifest, source).unwrap()
}

#[test]
fn both_ends_of_every_transfer_are_aligned_for_dma() {
    let folder = TempDir::new().unwrap();
    in_child(
        |command| _ = recorder::set_up(command, folder.path()),
        || {
            let device = emulator();
            let program = Program::from_source(&device, &grid(), GRID).unwrap();
            // Without padding, with it, and with so much that it is added in pieces.
            for size in [Size::new(8, 3), Size::new(24, 5), Size::new(13, 7), Size::new(1001, 2200)]
            {
                assert_amplifies(&program, size, 3);
                let stream =
                    Stream::new(std::slice::from_ref(&program), &[size], 1, &Options::new());
                stream.unwrap().run(|frame| Ok(frame.index() < 1), |_| Ok(())).unwrap();
            }
            assert_eq!(recorder::assert_transfers_are_aligned().len(), 2);
            cpu().time_copy(1000, 1000, 1).unwrap();

            // There are more batches than are ever queued at once.
            let size = Size::new(5, 3).with_layers(1200);
            let (program, src) = (in_batches(&device), Frame::from_pixels(size, &ramp(size)));
            let bindings = Bindings::new().input("src", &src);
            assert!(program.run(&bindings).unwrap()[0].1 == src);
            assert!(!program.time(&bindings, 1).unwrap()[0].is_zero());
            assert!(recorder::assert_transfers_are_aligned().len() > 200);
        },
    );
}
