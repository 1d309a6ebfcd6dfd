use std::alloc::System;

use stencl::prelude::*;
use stencl::{Frame, ScalarType, Size};

/// A user's program may bring its own.
#[global_allocator]
static ALLOCATOR: System = System;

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

#[stencil]
fn span(src: Window<f64, 0, 10>) -> f64 {
    src.at(0, 10) - src.at(0, -10)
}

#[pipeline]
fn tall(src: Image<f64>) -> Image<f64> {
    span(src)
}

/// Its second output asks for more memory than any machine has, in the `way` of that number.
#[pipeline(outputs(dst, late))]
fn greedy(src: Image<u8>, way: u32) -> (Image<u8>, Host) {
    let late = Host::image(&[Host::input("src")], move |_| -> Vec<[u8; 1]> {
        match way {
            0 => vec![[1]; 1 << 60],
            1 => Frame::zeroed(ScalarType::U8, Size::new(1 << 30, 1 << 30))
                .bytes()
                .as_chunks()
                .0
                .to_vec(),
            _ => panic!("a mistake of the user's"),
        }
    });
    (mix(src), late)
}

fn main() -> std::process::ExitCode {
    stencl::main![chain, power, tall, greedy]
}
