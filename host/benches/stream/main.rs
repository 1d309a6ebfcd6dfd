//! Sets a stream of 1080p YUV 4:2:0 beside its own parts, and beside a hand-written program.
//!
//! `cargo bench -p stencl-host --bench stream -- MANIFEST DEVICE FOLDER [FRAMES] [ROUNDS]`, with the
//! manifest of a design from `u8` to `u8` in one kernel, `gpu` or `cpu`, and a folder for two videos.
//! With `-` for that folder it times only the stream with no I/O.

#![expect(unsafe_code, reason = "the baseline calls OpenCL by hand")]

mod by_hand;
mod ends;
mod with_stencl;

use std::io::{Read, Write};
use std::path::Path;
use std::time::Instant;
use std::{env, fs};

use by_hand::Pair;
use ends::{Clock, Input, Output};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::types::CL_NON_BLOCKING;
use stencl_host::*;

const PLANES: [Size; 3] = [Size::new(1920, 1080), Size::new(960, 540), Size::new(960, 540)];
const FRAME_BYTES: usize = 1920 * 1080 * 3 / 2;
/// Each video is far larger than a processor's cache.
const FRAMES_ON_DISK: usize = 360;

struct Bench {
    device: String,
    context: Context,
    manifest: Manifest,
    source: String,
    frames: usize,
}

/// The files that are read and written, if any.
type Files<'a> = (Option<&'a Path>, Option<&'a Path>);
/// Something to time, in seconds.
type Trial<'a> = (&'static str, Box<dyn Fn() -> TaskResult<f64> + 'a>);

fn main() -> TaskResult {
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [path, device, folder, counts @ ..] = &arguments[..] else {
        return Err("give MANIFEST DEVICE FOLDER [FRAMES] [ROUNDS]".into());
    };
    let count = |index: usize, default| counts.get(index).map_or(Ok(default), |text| text.parse());
    let (frames, rounds) = (count(0, FRAMES_ON_DISK)?, count(1, 15)?);
    let manifest = read_manifest(path)?;
    let source = fs::read_to_string(Path::new(path).with_file_name(&manifest.source))?;
    println!("{} on {}, {frames} frames, {rounds} rounds", manifest.design, Device::find(device)?);
    let bench =
        Bench { context: by_hand::open(device)?, device: device.clone(), manifest, source, frames };

    if folder == "-" {
        return bench.compare("no I/O", (None, None), rounds);
    }
    let folder = tempfile::tempdir_in(folder)?;
    let [from, to] = ["in.yuv", "out.yuv"].map(|name| folder.path().join(name));
    let mut video = vec![0; FRAME_BYTES * frames.min(FRAMES_ON_DISK)];
    fastrand::fill(&mut video);
    video.iter_mut().for_each(|sample| *sample >>= 2);
    [&from, &to].into_iter().try_for_each(|path| fs::write(path, &video))?;
    bench.check_agreement(&from, &to, &video)?;

    bench.compare("file to file", (Some(&from), Some(&to)), rounds)?;
    bench.compare("file to nothing", (Some(&from), None), rounds)?;
    bench.compare("no I/O", (None, None), rounds)
}

impl Bench {
    fn check_agreement(&self, from: &Path, to: &Path, video: &[u8]) -> TaskResult {
        self.by_hand((Some(from), Some(to)))?;
        let expected = fs::read(to)?;
        fs::write(to, video)?;
        self.with_stencl((Some(from), Some(to)), Policy::Asynchronous)?;
        if expected == video || fs::read(to)? != expected {
            return Err("the two programs do not agree".into());
        }
        Ok(())
    }

    /// Every round runs every trial, in a new order, so that drift touches all alike.
    fn compare(&self, title: &str, files: Files, rounds: usize) -> TaskResult {
        let mut trials: Vec<Trial> = vec![
            ("stream", Box::new(|| self.with_stencl(files, Policy::Asynchronous))),
            ("by hand", Box::new(|| self.by_hand(files))),
            ("synchronous", Box::new(|| self.with_stencl(files, Policy::Synchronous))),
            ("upload", Box::new(|| self.transfers(true))),
            ("kernel", Box::new(|| self.kernels())),
            ("download", Box::new(|| self.transfers(false))),
        ];
        trials.extend(files.0.map(|path| ("read", Box::new(|| self.reads(path)) as _)));
        trials.extend(files.1.map(|path| ("write", Box::new(|| self.writes(path)) as _)));
        let (mut rates, mut order) =
            (vec![Vec::new(); trials.len()], Vec::from_iter(0..trials.len()));
        for _ in 0..rounds {
            fastrand::shuffle(&mut order);
            for &trial in &order {
                rates[trial].push(self.frames as f64 / trials[trial].1()?);
            }
        }
        rates.iter_mut().for_each(|rates| rates.sort_by(f64::total_cmp));
        println!("\n{title}, in frames a second: median (first to third quartile)");
        for ((name, _), rates) in trials.iter().zip(&rates) {
            let [low, median, high] = [1, 2, 3].map(|quarter| rates[rounds * quarter / 4]);
            println!("  {name:12}{median:8.0} ({low:.0} to {high:.0})");
        }
        let medians: Vec<_> = rates.iter().map(|rates| rates[rounds / 2]).collect();
        let slowest = medians[3..].iter().copied().fold(f64::INFINITY, f64::min);
        let [of_part, of_baseline] = [slowest, medians[1]].map(|rate| 100.0 * medians[0] / rate);
        println!(
            "  the stream has {of_part:.1}% of its slowest part's rate, {of_baseline:.1}% of the baseline's"
        );
        Ok(())
    }

    fn ends(&self, (from, to): Files) -> (Input, Output, Clock) {
        let (bytes, clock) = (self.frames * FRAME_BYTES, Clock::default());
        (Input::new(from, bytes, &clock), Output::new(to, bytes, &clock), clock)
    }

    fn with_stencl(&self, files: Files, policy: Policy) -> TaskResult<f64> {
        let ((input, output, clock), options) = (self.ends(files), Options::new().policy(policy));
        with_stencl::filter(
            &self.device,
            &self.manifest,
            &self.source,
            PLANES,
            &options,
            input,
            output,
        )?;
        Ok(clock.seconds())
    }

    fn by_hand(&self, files: Files) -> TaskResult<f64> {
        let (input, output, clock) = self.ends(files);
        by_hand::filter(&self.context, &self.manifest, &self.source, PLANES, input, output)?;
        Ok(clock.seconds())
    }

    /// Times `step` on each plane of each frame, in the memory of four frames, and then `finish`.
    fn alone(
        &self,
        mut step: impl FnMut(&mut Pair) -> TaskResult,
        finish: impl FnOnce() -> TaskResult,
    ) -> TaskResult<f64> {
        let pairs =
            PLANES.repeat(4).into_iter().map(|size| Pair::new(&self.context, size.pixels()));
        let mut pairs: Vec<_> = pairs.collect::<TaskResult<_>>()?;
        let start = Instant::now();
        let stepped = (0..3 * self.frames).try_for_each(|plane| step(&mut pairs[plane % 12]));
        finish().and(stepped)?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn reads(&self, path: &Path) -> TaskResult<f64> {
        let (mut input, ..) = self.ends((Some(path), None));
        self.alone(|pair| Ok(input.read_exact(pair.host)?), || Ok(()))
    }

    fn writes(&self, path: &Path) -> TaskResult<f64> {
        let (_, mut output, _) = self.ends((None, Some(path)));
        self.alone(|pair| Ok(output.write_all(pair.host)?), || Ok(()))
    }

    /// Back to back on one queue, with no wait between them.
    fn transfers(&self, is_upload: bool) -> TaskResult<f64> {
        let queue = CommandQueue::create_default(&self.context, 0)?;
        let step = |Pair { device, host, .. }: &mut Pair| {
            // SAFETY: the memory outlives the queue's last command, and the host leaves it alone.
            unsafe {
                match is_upload {
                    true => queue.enqueue_write_buffer(device, CL_NON_BLOCKING, 0, host, &[])?,
                    false => queue.enqueue_read_buffer(device, CL_NON_BLOCKING, 0, host, &[])?,
                }
            };
            Ok(())
        };
        self.alone(step, || Ok(queue.finish()?))
    }

    /// On the device's own clock.
    fn kernels(&self) -> TaskResult<f64> {
        let program =
            Program::from_source(&Device::find(&self.device)?, &self.manifest, &self.source)?;
        let plane = |size| {
            let mut src = Frame::zeroed(ScalarType::U8, size);
            fastrand::fill(src.bytes_mut());
            let mut times = program.time(&Bindings::new().input("src", &src), 21)?;
            times.sort();
            Ok(times[10].as_secs_f64() * self.frames as f64)
        };
        PLANES.into_iter().map(plane).sum()
    }
}
