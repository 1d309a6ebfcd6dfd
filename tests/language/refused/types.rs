use stencl::prelude::*;

#[derive(Clone, Copy)]
enum Mode {
    On,
}

#[stencil]
fn enumeration(x: u8) -> u8 {
    const MODE: Mode = Mode::On;
    let _mode = MODE;
    x
}

#[stencil]
fn references(x: u8, y: u8) -> u8 {
    *if x > y { &x } else { &y }
}

#[stencil]
fn double(x: u8) -> u8 {
    x * 2
}

#[pipeline]
fn wrong_pixel(src: Image<f32>) -> Image<u8> {
    double(src)
}

#[pipeline]
fn wrong_port(src: Image<usize>) -> Image<usize> {
    src
}

#[pipeline]
fn wrong_result(_src: Image<u8>) -> u8 {
    0
}

fn main() {}
