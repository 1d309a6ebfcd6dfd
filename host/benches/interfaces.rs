//! What a frame costs through each of the host's interfaces, beside its kernels alone.
//!
//! `cargo bench -p stencl-host --bench interfaces -- DEVICE SIZE[,SIZE]… MANIFEST…`

use std::cell::OnceCell;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use stencl_host::*;
use stencl_manifest::with_element;

/// About how long each figure is measured for.
const BUDGET: Duration = Duration::from_millis(60);
const IN_FLIGHT: usize = 4;

type Frames = Vec<(String, Frame)>;
/// A host task that makes a controller move a tile.
type Action<'a> = Box<dyn Fn() -> Result<(), Error> + 'a>;

fn main() -> TaskResult {
    compile_in_helpers();
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [device, sizes, paths @ ..] = &arguments[..] else {
        return Err("give DEVICE SIZE[,SIZE]… MANIFEST…".into());
    };
    let device = Device::find(device)?;
    println!("Milliseconds for a frame on {device}\n");
    println!(
        "| Design | Size | Kernels | First `run` | `run` | `run_into` | `Controller`, resident | `Controller`, with transfers | `Stream` |"
    );
    println!("|---|---|{}", "---:|".repeat(7));
    for path in paths {
        let manifest = read_manifest(path)?;
        let source = fs::read_to_string(Path::new(path).with_file_name(&manifest.source))?;
        let start = Instant::now();
        let program = Program::from_source(&device, &manifest, &source)?;
        eprintln!("`{}` was built in {:.2?}", manifest.design, start.elapsed());
        for size in sizes.split_terminator(',') {
            let times = measure(&program, size.parse()?)?;
            let cells = times.map(|seconds| format!("{:.3}", seconds * 1e3)).join(" | ");
            println!("| `{}` | {size} | {cells} |", manifest.design);
            io::stdout().flush()?;
        }
    }
    Ok(())
}

fn measure(program: &Program, size: Size) -> TaskResult<[f64; 7]> {
    let ports = program.manifest().ports();
    let inputs = ports.iter().filter(|port| port.role == Role::Input);
    let inputs: Frames = inputs.map(|port| (port.name.clone(), waves(port, size))).collect();
    let bindings = inputs.iter().fold(Bindings::new(), |all, (port, frame)| all.input(port, frame));

    let timer = program.timer(&bindings)?;
    let kernels = timer.back_to_back(repeats(timer.back_to_back(1)?))?.as_secs_f64();
    drop(timer);
    let first = seconds(|| program.run(&bindings).map(drop))?;
    let run = median(|| program.run(&bindings).map(drop))?;

    let outputs = ports.iter().filter(|port| port.role == Role::Output);
    let mut outputs: Frames = outputs.map(|port| (port.name.clone(), waves(port, size))).collect();
    let mut places = Vec::from_iter(outputs.iter_mut().map(|(port, to)| (&**port, to.bytes_mut())));
    let into = median(|| program.run_into(&bindings, &mut places).map(drop))?;

    let frames = repeats(Duration::from_secs_f64(kernels.max(into / 4.0))).max(2 * IN_FLIGHT);
    let [resident, moved] = controller(program, size, &inputs, frames)?;
    Ok([kernels, first, run, into, resident, moved, stream(program, size, inputs.clone(), frames)?])
}

/// A smooth picture, within the port's range.
fn waves(port: &Buffer, frame: Size) -> Frame {
    let size = port.size(frame, &[]);
    let mut frame = Frame::zeroed_channels(port.element, size, port.channels);
    let most = port.values.range.map_or(127.0, |[_, most]| most as f64);
    let across =
        Vec::from_iter((0..size.width * port.channels).map(|x| (f64::from(x) / 9.0).sin()));
    with_element!(port.element, T => {
        let rows = frame.pixels_mut::<T>().expect("it is its type").chunks_mut(across.len());
        for (y, row) in rows.enumerate() {
            let down = 0.4 * (y as f64 / 7.0).cos();
            for (element, across) in row.iter_mut().zip(&across) {
                let level = 0.5 + down * across;
                *element = T::from_raw(match T::TYPE {
                    ScalarType::F32 => (level as f32).to_bits().into(),
                    ScalarType::F64 => level.to_bits(),
                    _ => (level * most) as u64,
                });
            }
        }
    });
    frame
}

/// The time of a run on tiles that stay on the device, and of one whose tiles the host writes and reads.
fn controller(
    program: &Program,
    size: Size,
    inputs: &Frames,
    frames: usize,
) -> TaskResult<[f64; 2]> {
    let (controller, buffers) =
        (Controller::new(program.device(), &Options::new()), &program.manifest().buffers);
    let is_count = |name| buffers.iter().any(|list| list.count.as_ref() == Some(name));
    // Each holds a tile of its buffer's type.
    let tiles = Vec::from_iter(buffers.iter().map(|_| OnceCell::new()));
    let (mut ports, mut moves) = (Ports::new(), [Vec::<Action>::new(), Vec::new()]);
    for (buffer, slot) in buffers.iter().zip(&tiles) {
        if buffer.role == Role::Scratch && !is_count(&buffer.name) {
            continue;
        }
        let Size { width, height, layers } = buffer.size(size, &[]);
        let sides = [width * buffer.channels, height, layers].map(|side| side as usize);
        let controller = &controller;
        with_element!(buffer.element, T => {
            let tile: Box<dyn std::any::Any> = Box::new(controller.tile::<T, 3>(sides)?);
            let tile: &Tile<T, 3> = slot.get_or_init(|| tile).downcast_ref().expect("it is one");
            ports = ports.tile(&buffer.name, tile);
            if let Some((_, frame)) = inputs.iter().find(|(port, _)| *port == buffer.name) {
                tile.write(frame.pixels().expect("it is its type"))?;
                moves[0].push(Box::new(move || controller.task("fill", InOut(tile), |_| Ok(()))));
            } else {
                moves[1].push(Box::new(move || controller.task("use", In(tile), |_| Ok(()))));
            }
        });
    }
    let series = |frames: usize, [before, after]: [&[Action]; 2]| {
        for _ in 0..frames {
            before.iter().try_for_each(|action| action())?;
            controller.run(program, &ports)?;
            after.iter().try_for_each(|action| action())?;
        }
        controller.wait()
    };
    series(1, [&moves[0], &moves[1]])?;
    let resident = seconds(|| series(frames, [&[], &[]]))?;
    let moved = seconds(|| series(frames, [&moves[0], &moves[1]]))?;
    Ok([resident, moved].map(|time| time / frames as f64))
}

/// The time between two results of a stream whose reader fills each slot only once.
fn stream(program: &Program, size: Size, inputs: Frames, frames: usize) -> TaskResult<f64> {
    let stream = Stream::new(std::slice::from_ref(program), &[size], IN_FLIGHT, &Options::new())?;
    let (warm, mut ends) = (2 * IN_FLIGHT as u64, Vec::new());
    let read = move |frame: &mut Inputs| {
        if frame.index() < IN_FLIGHT as u64 {
            inputs.iter().try_for_each(|(port, pixels)| frame.frame(port, 0, pixels))?;
        }
        Ok(frame.index() < warm + frames.next_multiple_of(IN_FLIGHT) as u64)
    };
    stream.run(read, |_| {
        ends.push(Instant::now());
        Ok(())
    })?;
    let timed = &ends[warm as usize - 1..];
    Ok((timed[timed.len() - 1] - timed[0]).as_secs_f64() / (timed.len() - 1) as f64)
}

fn repeats(each: Duration) -> usize {
    (BUDGET.div_duration_f64(each) as usize).clamp(3, 2000)
}

fn seconds(work: impl FnOnce() -> Result<(), Error>) -> Result<f64, Error> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

fn median(mut work: impl FnMut() -> Result<(), Error>) -> Result<f64, Error> {
    let count = repeats(Duration::from_secs_f64(seconds(&mut work)?));
    let mut times = (0..count).map(|_| seconds(&mut work)).collect::<Result<Vec<_>, _>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[count / 2])
}
