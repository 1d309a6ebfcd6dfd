use stencl::prelude::*;

#[stencil]
fn mix(src: Window<u8, 1>) -> u8 {
    src.at(-1, 0) ^ src.at(0, 1)
}

#[pipeline]
fn chain(src: Image<u8>, stages: u64) -> Image<u8> {
    (0..stages).fold(src, |image, _| mix(image))
}

#[stencil]
fn multiply(src: f32, operations: u64) -> f32 {
    let mut product = src;
    for _ in 0..operations {
        product *= src;
    }
    product
}

#[pipeline]
fn power(src: Image<f32>, operations: u64) -> Image<f32> {
    multiply(src, operations)
}

fn main() -> std::process::ExitCode {
    stencl::main![chain, power]
}
