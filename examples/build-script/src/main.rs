//! Lets a hot spot spread, while a host task reports on each step that the device has finished.

use std::io::{Write, stdout};

use stencl_host::{Controller, Device, In, InOut, Options, TaskResult};

mod diffuse {
    include!(concat!(env!("OUT_DIR"), "/diffuse.rs"));
}

const SIDE: usize = 33;
const CENTRE: usize = SIDE * SIDE / 2;

fn main() -> TaskResult {
    let device = Device::best().ok_or("OpenCL has no GPU or CPU here")?;
    let diffuse = diffuse::Design::new(&device)?;

    let controller = Controller::new(&device, &Options::new());
    let (mut now, mut next) = (controller.tile([SIDE, SIDE])?, controller.tile([SIDE, SIDE])?);
    let log = controller.shared(stdout());
    controller.access(InOut(&now), |heat| heat[CENTRE] = 4096.0)?;
    for step in 1..=6 {
        diffuse.run(&controller, diffuse::Ports { heat: &now, dst: &next, rate: 0.25 })?;
        controller.task("report", (In(&next), InOut(&log)), move |(heat, log)| {
            let total: f32 = heat.iter().sum();
            Ok(writeln!(log, "step {step}: {} of {total} is at the centre", heat[CENTRE])?)
        })?;
        std::mem::swap(&mut now, &mut next);
    }
    Ok(controller.wait()?)
}
