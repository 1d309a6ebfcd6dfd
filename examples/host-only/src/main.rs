//! Keeps a camera's edge map at a steady density, with a design that was built earlier.
//!
//! `host-only MANIFEST BINARY DEVICE`. The design has a `u8` input `src`, a `bool` output `dst`, and
//! an `i16` argument `threshold`.

use stencl_host::{Controller, Device, Options, Ports, Program, TaskResult, read_manifest};

const WIDTH: usize = 45;
const HEIGHT: usize = 12;
/// The camera's driver pads each row, as most do.
const PITCH: usize = 64;
const WANTED_EDGES: usize = WIDTH * HEIGHT / 4;

fn main() -> TaskResult {
    let [_, manifest, binary, device] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give MANIFEST BINARY DEVICE".into());
    };
    let device = Device::find(device)?;
    let program =
        Program::from_binary(&device, &read_manifest(manifest)?, &std::fs::read(binary)?)?;

    let controller = Controller::new(&device, &Options::new());
    let src = controller.tile::<u8, 2>([WIDTH, HEIGHT])?;
    let dst = controller.tile::<bool, 2>([WIDTH, HEIGHT])?;
    let (mut camera, mut screen) = ([255; PITCH * HEIGHT], [false; PITCH * HEIGHT]);
    let mut threshold = 10i16;
    for frame in 0..8 {
        capture(frame, &mut camera);
        src.write_rows(&camera, PITCH)?;
        let ports =
            Ports::new().tile("src", &src).tile("dst", &dst).argument("threshold", threshold);
        controller.run(&program, &ports)?;
        dst.read_rows(&mut screen, PITCH)?;

        let edges = screen.iter().filter(|&&is_edge| is_edge).count();
        println!("frame {frame}: threshold {threshold}, {edges} edges");
        threshold += if edges > WANTED_EDGES { 20 } else { -5 };
    }
    Ok(())
}

/// Stands in for a camera: rings that drift to the right.
fn capture(frame: usize, rows: &mut [u8]) {
    for (y, row) in rows.chunks_mut(PITCH).enumerate() {
        for (x, pixel) in row[..WIDTH].iter_mut().enumerate() {
            *pixel = (x.abs_diff(frame).pow(2) + y * y) as u8;
        }
    }
}
