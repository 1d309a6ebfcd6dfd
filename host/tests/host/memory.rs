//! Whose memory a run works in, what it keeps, and how much of it is moved.

use stencl_host::*;
use stencl_manifest::{Extent, Kernel, Pass, Shape};

use crate::designs::*;
use crate::recorder;
use crate::support::in_child;

/// Lists the numbers from `src[0]` on, as many as `gain` says.
fn counting(device: &Device) -> Program {
    let source =
        "kernel void list(global const uchar* src, global int* dst, global uint* found, int gain) {
        for (int i = 0; i < min(gain, 50000); i++) dst[i] = src[0] + i;
        *found = gain;
    }";
    let mut manifest = ports(Target::Cpu);
    manifest.buffers[1].extent = Extent::table(50000, 1);
    manifest.buffers[1].count = Some("found".into());
    let found = Buffer::new("found", ScalarType::U32, Role::Scratch);
    manifest.buffers.push(found.with_extent(Extent::table(1, 1)));
    let parameters = vec![reads("src"), writes("dst"), writes("found"), gain()];
    manifest.passes = vec![Pass::new(vec![Kernel::new("list", Shape::Task, parameters)])];
    Program::from_source(device, &manifest, source).unwrap()
}

#[test]
fn a_run_reads_and_fills_the_callers_slices_wherever_they_start() {
    let program = Program::from_source(&cpu(), &grid(), GRID).unwrap();
    // The first size has no padding, so that kernels work in the slices that are aligned.
    for size in [Size::new(16, 5), Size::new(13, 7)] {
        for skip in [0, 4] {
            let [mut from, mut to] =
                [(); 2].map(|()| Frame::zeroed(ScalarType::U8, Size::new(999, 1)));
            let src = &mut from.bytes_mut()[skip..][..size.pixels()];
            src.copy_from_slice(&ramp(size));
            let view = FrameView::new(ScalarType::U8, size, 1, src).unwrap();
            let bindings = Bindings::new().view("src", view).argument("gain", -3);
            let dst = &mut to.bytes_mut()[skip..][..4 * size.pixels()];
            assert_eq!(program.run_into(&bindings, &mut [("dst", dst)]).unwrap(), [size]);

            let mut expected = vec![0; 999];
            let pixels = amplified(&ramp(size), -3).into_iter().flat_map(i32::to_ne_bytes);
            expected[skip..].iter_mut().zip(pixels).for_each(|(byte, value)| *byte = value);
            assert_eq!(to.bytes(), expected);
        }
    }
}

#[test]
fn outputs_that_do_not_fit_are_refused_and_a_list_gives_its_length() {
    let (program, src) = (counting(&cpu()), Frame::from_pixels(Size::new(1, 1), &[9u8]));
    let bindings = Bindings::new().input("src", &src);
    let [mut list, mut other] = [(); 2].map(|()| vec![0; 200_000]);
    assert_eq!(program.run_into(&bindings, &mut [("dst", &mut list)]).unwrap(), [Size::new(2, 1)]);
    assert_eq!(list[..8], [9, 10].map(i32::to_ne_bytes).concat());

    let refusal = |outputs: &mut [_]| program.run_into(&bindings, outputs).unwrap_err().to_string();
    let mut short = [0; 8];
    assert!(refusal(&mut [("dst", &mut short[..])]).contains("has 200000 bytes, and was given 8"));
    assert!(refusal(&mut [("src", &mut [][..])]).contains("`dst`"));
    assert!(refusal(&mut [("dst", &mut list[..]), ("dst", &mut other[..])]).contains("twice"));
    let error = program.run_into(&bindings.argument("gain", 50001), &mut []).unwrap_err();
    assert!(error.to_string().contains("50001"), "{error}");
}

#[test]
fn scratch_starts_as_zeros_and_is_kept_until_the_size_changes() {
    let source = GRID.replace("= src[y * pitch + x] + 1", "+= 1");
    let program = Program::from_source(&cpu(), &grid(), &source).unwrap();
    let first_pixel = |width| {
        let src = Frame::zeroed(ScalarType::U8, Size::new(width, 3));
        let outputs = program.run(&Bindings::new().input("src", &src).argument("gain", 1)).unwrap();
        outputs[0].1.pixels::<i32>().unwrap()[0]
    };
    assert_eq!([5, 5, 5, 20, 20, 5].map(first_pixel), [1, 2, 3, 1, 2, 1]);
}

#[test]
fn planes_that_share_a_transfer_and_one_that_is_padded_keep_apart() {
    let planes = [Size::new(16, 6), Size::new(7, 3), Size::new(8, 600)];
    let pixels = move |frame: u64, plane: usize| {
        Vec::from_iter(
            ramp(planes[plane]).iter().map(|pixel| pixel ^ (3 * frame as u8 + plane as u8)),
        )
    };
    let read = move |frame: &mut Inputs| {
        for plane in 0..3 {
            let pixels = pixels(frame.index(), plane);
            frame.bytes("src", plane)?.copy_from_slice(&pixels);
        }
        frame.argument("gain", frame.index() as i32 / 7);
        Ok(frame.index() < 40)
    };
    let write = |frame: &Outputs| {
        for plane in 0..3 {
            let (src, gain) = (pixels(frame.index(), plane), frame.index() as i32 / 7);
            assert_eq!(frame.pixels::<i32>("dst", plane)?, amplified(&src, gain));
            assert_eq!(frame.bytes("src", plane)?, src);
        }
        Ok(())
    };
    let programs = [Program::from_source(&cpu(), &grid(), GRID).unwrap()];
    let stream = Stream::new(&programs, &planes, 3, &Options::new()).unwrap();
    assert_eq!(stream.run(read, write).unwrap(), 40);
}

#[test]
fn a_stream_fetches_little_more_of_a_list_than_was_found() {
    const COUNTS: [i32; 8] = [3, 0, 3000, 3100, 10, 50000, 5, 5];
    let folder = tempfile::TempDir::new().unwrap();
    in_child(
        |command| _ = recorder::set_up(command, folder.path()),
        || {
            let read = |frame: &mut Inputs| {
                let index = frame.index() as usize;
                frame.bytes("src", 0)?.fill(index as u8);
                Ok(COUNTS.get(index).map(|&count| frame.argument("gain", count)).is_some())
            };
            let write = |frame: &Outputs| {
                let first = frame.index() as i32;
                let expected = Vec::from_iter(first..first + COUNTS[first as usize]);
                assert_eq!(frame.frame("dst", 0)?.pixels::<i32>().unwrap(), expected);
                Ok(())
            };
            let stream =
                Stream::new(&[counting(&emulator())], &[Size::new(8, 1)], 1, &Options::new());
            assert_eq!(stream.unwrap().run(read, write).unwrap(), 8);
            // Only the longest list and the one after it are fetched whole, of 200,000 bytes.
            let bytes = recorder::bytes_read();
            assert!((400_000..500_000).contains(&bytes), "{bytes}");
            recorder::assert_transfers_are_aligned();
        },
    );
}
