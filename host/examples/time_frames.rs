//! Times 1080p frames through a design with one image `src` and one image `dst`, for
//! `bindings/python/benches/frames.py`.
//!
//! It takes a manifest and a device. Each line of its input is `new` or `into` and a number of frames,
//! and it answers with their times in seconds. `new` allocates each result.

use std::time::Instant;
use std::{env, io};

use stencl_host::{Call, Element, Loaded, ScalarType, Size, TaskResult};

const SIZE: Size = Size::new(1920, 1080);
/// A CPU copies nothing that starts on a multiple of this, so the cost of a call shows most.
const ALIGNMENT: usize = 128;

fn main() -> TaskResult {
    let [_, manifest, device] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("give MANIFEST DEVICE".into());
    };
    let design = Loaded::open(manifest, Some(device))?;
    match design.ports()[0].element {
        ScalarType::U8 => serve::<u8>(design),
        _ => serve::<f32>(design),
    }
}

fn serve<T: Element + From<u8>>(mut design: Loaded) -> TaskResult {
    let mut src = vec![T::default(); SIZE.pixels() + ALIGNMENT];
    let (mut dst, src) = (src.clone(), aligned(&mut src));
    src.iter_mut().zip((0..251).cycle()).for_each(|(pixel, level)| *pixel = T::from(level));
    for line in io::stdin().lines() {
        let line = line?;
        let (way, frames) = line.split_once(' ').ok_or("give a way and a number of frames")?;
        let mut times = Vec::new();
        for _ in 0..frames.parse()? {
            let start = Instant::now();
            if way == "new" {
                dst = vec![T::default(); dst.len()];
            }
            design.run(Call::new().input("src", src, SIZE).output("dst", aligned(&mut dst)))?;
            times.push(start.elapsed().as_secs_f64().to_string());
        }
        println!("{}", times.join(" "));
    }
    Ok(())
}

fn aligned<T>(memory: &mut [T]) -> &mut [T] {
    let start = memory.as_ptr().align_offset(ALIGNMENT);
    &mut memory[start..][..SIZE.pixels()]
}
