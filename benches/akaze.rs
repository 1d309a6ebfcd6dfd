//! The rate of `akaze` on a stream from memory: upload, kernels, download and suppression.
//!
//! `cargo bench --bench akaze -- PICTURE gpu|cpu FRAMES IN_FLIGHT [KEY=VALUE]…`

use std::time::Instant;

use rayon::prelude::*;
use stencl::designs::akaze;
use stencl::host::{Device, Inputs, Options, Outputs, Program, Stream, TaskResult};
use stencl::{Bindings, Frame, Size, Target};

const SIZE: Size = Size::new(1920, 1080);
const ROUNDS: usize = 5;
/// The threads that copy each frame into the stream. One may take longer than a GPU's kernels do.
const READERS: [usize; 2] = [1, 4];

fn main() -> TaskResult {
    stencl::host::compile_in_helpers();
    let arguments: Vec<_> = std::env::args().filter(|word| word != "--bench").collect();
    let [_, picture, device, frames, in_flight, settings @ ..] = &arguments[..] else {
        return Err("give PICTURE gpu|cpu FRAMES IN_FLIGHT [KEY=VALUE]…".into());
    };
    let (target, frames): (Target, u64) = (device.parse()?, frames.parse()?);
    let in_flight = in_flight.parse()?;
    let mut design = akaze::design().with_size(SIZE);
    for setting in settings {
        let (key, value) = setting.split_once('=').ok_or("a setting is KEY=VALUE")?;
        design = design.set(key, value)?;
    }
    let (generated, host) = (design.generate(target)?, design.interface()?.host);
    let device = Device::find(device)?;
    let programs = [Program::from_source(&device, &generated.manifest, &generated.source)?];

    let picture = image::open(picture)?.into_luma8();
    let tiled =
        |at| picture[(at % SIZE.width % picture.width(), at / SIZE.width % picture.height())][0];
    let pixels: Vec<_> = (0..SIZE.width * SIZE.height).map(tiled).collect();
    let src = Frame::from_pixels(SIZE, &pixels);
    let timer = programs[0].timer(&Bindings::new().input("src", &src))?;
    let fastest = timer.time(21)?.into_iter().min().unwrap_or_default();
    let [alone, queued] = [fastest, timer.back_to_back(100)?].map(|time| 1.0 / time.as_secs_f64());
    println!("the kernels alone: {alone:.1} frames/s by their own time, {queued:.1} back to back");
    drop(timer);

    for readers in READERS {
        let (mut rates, mut found) = (Vec::new(), 0);
        for _ in 0..ROUNDS {
            let pixels = pixels.clone();
            let read = move |frame: &mut Inputs| {
                let (to, share) = (frame.bytes("src", 0)?, pixels.len().div_ceil(readers));
                let shares = to.par_chunks_mut(share).zip(pixels.par_chunks(share));
                shares.for_each(|(to, from)| to.copy_from_slice(from));
                Ok(frame.index() < frames)
            };
            let select =
                |frame: &Outputs| host.on(|port| Ok(frame.frame(port, 0)?)).output("keypoints");
            let stream = Stream::new(&programs, &[SIZE], in_flight, &Options::new())?;
            let start = Instant::now();
            stream.run_prepared(read, select, |_, keypoints| {
                found = keypoints.size().width;
                Ok(())
            })?;
            rates.push(frames as f64 / start.elapsed().as_secs_f64());
        }
        rates.sort_by(f64::total_cmp);
        println!(
            "copied by {readers}: {:.1} frames/s of {rates:.1?}, with {found} keypoints each",
            rates[ROUNDS / 2]
        );
    }
    Ok(())
}
