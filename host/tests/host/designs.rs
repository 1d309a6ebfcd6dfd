//! Small designs that all compute `dst = gain * (src + 1)`.

use stencl_host::{Bindings, Device, Frame, Program};
use stencl_manifest::Parameter::{Height, Pitch, Width};
use stencl_manifest::*;

pub const GRID: &str = include_str!("kernels/grid.cl");
pub const CHANNELS: &str = include_str!("kernels/channels.cl");

pub fn cpu() -> Device {
    Device::find("cpu").unwrap()
}

pub fn emulator() -> Device {
    Device::find("intel-emu").unwrap()
}

pub fn reads(name: &str) -> Parameter {
    Parameter::Buffer { name: name.into(), access: Access::Read }
}

pub fn writes(name: &str) -> Parameter {
    Parameter::Buffer { name: name.into(), access: Access::Write }
}

pub fn gain() -> Parameter {
    Parameter::Argument { name: "gain".into() }
}

pub fn ports(target: Target) -> Manifest {
    let mut manifest = Manifest::new("amplify", target);
    manifest.row_alignment = 8;
    manifest.buffers = vec![
        Buffer::new("src", ScalarType::U8, Role::Input),
        Buffer::new("dst", ScalarType::I32, Role::Output),
    ];
    manifest.arguments = vec![Argument::new("gain", ScalarType::I32, Some(2.into()))];
    manifest
}

pub fn grid() -> Manifest {
    let mut manifest = ports(Target::Cpu);
    manifest.build_options = vec!["-cl-fp32-correctly-rounded-divide-sqrt".into()];
    manifest.buffers.push(Buffer::new("wide", ScalarType::I32, Role::Scratch));
    let shape = Shape::Grid { tile: [4, 2], work_group: [4, 2] };
    let widen =
        Kernel::new("widen", shape, vec![reads("src"), writes("wide"), Width, Height, Pitch]);
    let scale = Kernel::new(
        "scale",
        shape,
        vec![reads("wide"), writes("dst"), gain(), Width, Height, Pitch],
    );
    manifest.passes = vec![Pass::new(vec![widen]), Pass::new(vec![scale])];
    manifest
}

pub fn channels() -> Manifest {
    let mut manifest = ports(Target::Aoc);
    manifest.passes = vec![Pass::new(vec![
        Kernel::new("load", Shape::Task, vec![reads("src"), Height, Pitch]),
        Kernel::new("widen", Shape::Task, vec![Height, Pitch]),
        Kernel::new("store", Shape::Task, vec![writes("dst"), gain(), Height, Pitch]),
    ])];
    manifest
}

pub fn ramp(size: Size) -> Vec<u8> {
    (0..size.pixels()).map(|index| (index * 7) as u8).collect()
}

pub fn amplified(pixels: &[u8], gain: i32) -> Vec<i32> {
    pixels.iter().map(|&pixel| gain * (i32::from(pixel) + 1)).collect()
}

pub fn assert_amplifies(program: &Program, size: Size, gain: i32) {
    let src = Frame::from_pixels(size, &ramp(size));
    let outputs = program.run(&Bindings::new().input("src", &src).argument("gain", gain)).unwrap();
    let [(name, dst)] = &outputs[..] else { panic!("{outputs:?}") };
    assert_eq!((name.as_str(), dst.size()), ("dst", size));
    assert_eq!(dst.pixels::<i32>().unwrap(), amplified(&ramp(size), gain));
}
