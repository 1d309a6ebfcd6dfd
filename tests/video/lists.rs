//! A stream fetches only the start of each list, and those of several lists in one transfer.

use stencl::host::{Inputs, Options, Outputs, Stream};
use stencl::prelude::*;
use stencl::{Size, Target};

use crate::support::agreement::build;

const SIZE: Size = Size::new(100, 90);

#[stencil]
fn classify(src: u32) -> (bool, bool, bool) {
    (src % 2 == 1, src > 0 && (src + 1) % 3 == 1, src % 50 == 7)
}

/// The first two are of one size, which is no multiple of a page.
#[pipeline(outputs(odd, thirds, rare))]
fn sorted(src: Image<u32>) -> (List<u32>, List<u32>, List<u32>) {
    let (odd, thirds, rare) = classify(src);
    (src.compact(odd, 9001), src.compact(thirds, 9001), src.compact(rare, 300))
}

/// Each list in turn grows far beyond what the last frame had.
fn pixels(frame: u64) -> Vec<u32> {
    let (count, step) =
        [(10, 1), (9000, 1), (0, 1), (9000, 6), (3000, 1), (9000, 3)][frame as usize % 6];
    (0..9000).map(|at| if at < count { step * (at + frame as u32) } else { 0 }).collect()
}

#[test]
fn lists_that_grow_and_shrink_arrive_whole() {
    let program = build(&sorted::design().generate(Target::Gpu).unwrap());
    let stream = Stream::new(&[program], &[SIZE], 1, &Options::new()).unwrap();
    let read = |frame: &mut Inputs| {
        let index = frame.index();
        frame.pixels("src", 0)?.copy_from_slice(&pixels(index));
        Ok(index < 12)
    };
    let write = |frame: &Outputs| {
        for (port, every, rest) in [("odd", 2, 1), ("thirds", 3, 0), ("rare", 50, 7)] {
            let mut expected = pixels(frame.index());
            expected.retain(|&pixel| pixel > 0 && pixel % every == rest);
            let found = frame.frame(port, 0)?;
            assert!(
                found.pixels::<u32>().unwrap() == expected,
                "{port} of frame {}",
                frame.index()
            );
        }
        Ok(())
    };
    assert_eq!(stream.run(read, write).unwrap(), 12);
}
