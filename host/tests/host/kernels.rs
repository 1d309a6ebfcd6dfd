//! Hand-written kernels: shapes, padding and versions.

use stencl_host::*;

use crate::designs::{cpu, emulator};

const SHAPES: &str = include_str!("kernels/shapes.cl");

fn build<P: Signature>(device: &Device, name: &str, shape: Shape) -> Result<Kernel<P>, Error> {
    Kernel::new(device, name, &[Version::source(SHAPES, shape)])
}

#[test]
fn simd_lanes_and_compute_units_run_a_grid_that_does_not_divide() {
    let shape = Shape::work_groups([4, 4]).simd(4).compute_units(2);
    assert_eq!(shape.padded([5, 8]), [8, 8]);
    assert_eq!(
        shape.attributes(true),
        "__attribute__((reqd_work_group_size(4,4,1))) __attribute__((num_simd_work_items(4))) \
         __attribute__((num_compute_units(2)))"
    );
    let matrix: Vec<f32> = (0..25).map(|index| (index % 7) as f32).collect();
    let entry = |at: usize| (0..5).map(|k| matrix[at / 5 * 5 + k] * matrix[k * 5 + at % 5]).sum();
    for device in [cpu(), emulator()] {
        let multiply = build::<(In<f32>, In<f32>, Out<f32>)>(&device, "multiply", shape).unwrap();
        let controller = Controller::new(&device, &Options::new());
        let [a, square] = [(); 2].map(|()| controller.tile([5, 5]).unwrap());
        a.write(&matrix).unwrap();
        controller.launch(&multiply, [5, 5], (&a, &a, &square)).unwrap();
        assert_eq!(square.read().unwrap(), (0..25).map(entry).collect::<Vec<f32>>());
    }
}

#[test]
fn three_dimensions_are_padded_along_each() {
    let locate = build::<(InOut<i32>,)>(&cpu(), "locate", Shape::work_groups([4, 2, 2])).unwrap();
    let controller = Controller::new(&cpu(), &Options::new());
    let cells = controller.tile([5, 3, 3]).unwrap();
    cells.write(&(0..45).map(|at| 1000 * at).collect::<Vec<_>>()).unwrap();
    controller.launch(&locate, cells.extent(), (&cells,)).unwrap();
    let expected: Vec<_> =
        (0..45).map(|at| 1000 * at + at / 15 * 100 + at / 5 % 3 * 10 + at % 5).collect();
    assert_eq!(cells.read().unwrap(), expected);
}

#[test]
fn any_byte_from_a_kernel_is_a_valid_bool() {
    let flag = build::<(Out<bool>,)>(&cpu(), "flag", Shape::ndrange()).unwrap();
    let controller = Controller::new(&cpu(), &Options::new());
    let flags = controller.tile([3]).unwrap();
    controller.launch(&flag, [3], (&flags,)).unwrap();
    assert_eq!(flags.read().unwrap(), [false, true, true]);
}

#[test]
fn each_kind_of_device_gets_its_own_version() {
    let task = "SHAPE kernel void mark(global int* restrict out) { out[0] = out[1] = 7; }";
    let versions = [
        Version::source(
            "kernel void mark(global int* out) { out[get_global_id(0)] = 1; }",
            Shape::ndrange(),
        ),
        Version::source(task, Shape::task()).on(DeviceKind::IntelEmulator),
        Version::binary(b"never looked at", Shape::task()),
    ];
    for (device, expected) in [(cpu(), [1, 1]), (emulator(), [7, 7])] {
        let mark: Kernel<(Out<i32>,)> = Kernel::new(&device, "mark", &versions).unwrap();
        let controller = Controller::new(&device, &Options::new());
        let out = controller.tile([2]).unwrap();
        controller.launch(&mark, [2], (&out,)).unwrap();
        assert_eq!(out.read().unwrap(), expected);
    }
    let error = Kernel::<(Out<i32>,)>::new(&cpu(), "mark", &versions[1..]).unwrap_err();
    assert!(error.to_string().contains("has no version for"), "{error}");
}

#[test]
fn a_version_may_be_a_binary() {
    let program = Program::from_source(
        &emulator(),
        &crate::designs::ports(Target::Aoc),
        &SHAPES.replace("SHAPE", ""),
    );
    let binary = program.unwrap().binary().unwrap();
    let version = Version::binary(&binary, Shape::ndrange()).on(DeviceKind::IntelEmulator);
    let locate: Kernel<(InOut<i32>,)> = Kernel::new(&emulator(), "locate", &[version]).unwrap();
    let controller = Controller::new(&emulator(), &Options::new());
    let cells = controller.tile([2, 2]).unwrap();
    controller.launch(&locate, [2, 2], (&cells,)).unwrap();
    assert_eq!(cells.read().unwrap(), [0, 1, 10, 11]);
}

#[test]
fn a_declaration_that_contradicts_the_source_is_refused() {
    let plain = Shape::ndrange();
    for (result, expected) in [
        (
            build::<(Out<f32>,)>(&cpu(), "locate", plain).map(drop),
            "is `int*`, but a tile of f32 is declared",
        ),
        (
            build::<(i32,)>(&cpu(), "locate", plain).map(drop),
            "is `int*`, but a value of i32 is declared",
        ),
        (
            build::<(Out<i32>, i32)>(&cpu(), "locate", plain).map(drop),
            "has 1 parameters, but 2 are declared",
        ),
        (
            build::<(Out<i32>,)>(&cpu(), "locate", Shape::work_groups([6]).simd(4)).map(drop),
            "first side they divide",
        ),
        (
            build::<(Out<i32>,)>(&cpu(), "locate", Shape::task().compute_units(2)).map(drop),
            "is a task",
        ),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
