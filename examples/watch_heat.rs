//! Hotspot with every time step handed to a host task, which runs while the next is computed.
//!
//!     cargo run --example watch_heat

use stencl::designs::hotspot;
use stencl::host::{Controller, Device, In, InOut, Options, Ports, Program, TaskResult};

/// The temperature of the hottest cell after each of `steps` steps, on a chip of `side`² cells.
pub fn peaks(
    device: &Device,
    side: usize,
    start: &[f32],
    watts: &[f32],
    steps: u32,
) -> TaskResult<Vec<f32>> {
    let generated = hotspot::design().set("unroll", 1)?.generate(device.target())?;
    let program = Program::from_source(device, &generated.manifest, &generated.source)?;

    let controller = Controller::new(device, &Options::new());
    let tile = || controller.tile::<f32, 2>([side, side]);
    let (mut now, mut next, power) = (tile()?, tile()?, tile()?);
    now.write(start)?;
    power.write(watts)?;
    let peaks = controller.shared(Vec::new());
    for _ in 0..steps {
        let ports = Ports::new().tile("temp", &now).tile("power", &power).tile("dst", &next);
        controller.run(&program, &ports.argument("steps", 1u32))?;
        controller.task("peak", (In(&next), InOut(&peaks)), |(cells, peaks)| {
            peaks.push(cells.iter().copied().fold(f32::MIN, f32::max));
            Ok(())
        })?;
        std::mem::swap(&mut now, &mut next);
    }
    Ok(peaks.into_inner()?)
}

fn main() -> TaskResult {
    const SIDE: usize = 512;
    let device = Device::best().ok_or("OpenCL has no GPU or CPU here")?;
    let in_core = |at: usize| [at % SIDE, at / SIDE].iter().all(|at| (200..260).contains(at));
    let watts: Vec<_> = (0..SIDE * SIDE).map(|at| if in_core(at) { 0.1 } else { 0.0 }).collect();
    for (step, peak) in (1..).zip(peaks(&device, SIDE, &vec![323.0; SIDE * SIDE], &watts, 20)?) {
        println!("step {step}: {peak:.3} K");
    }
    Ok(())
}
