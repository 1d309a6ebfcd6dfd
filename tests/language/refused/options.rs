use stencl::prelude::*;

#[stencil(border = reflect)]
fn unknown_border(src: Window<u8, 1>) -> u8 {
    src.at(0, 1)
}

#[stencil(border = clamp)]
fn idle_border(x: u8) -> u8 {
    x
}

#[helper(vector = 4)]
fn scheduled(x: u8) -> u8 {
    x
}

#[pipeline(vectors = 4, rows, burst = 4, burst = 8, outputs = 2)]
fn keys(src: Image<u8>) -> Image<u8> {
    src
}

#[stencil]
fn factor(mut x: u8) -> u8 {
    #[unroll(2)]
    for _ in 0..4 {
        x *= x;
    }
    x
}

#[pipeline]
fn declared(src: Image<u8>, #[range(0..4)] _stages: u32) -> Image<u8> {
    src
}

#[pipeline]
fn optional(src: Image<u8>, #[default(1)] _level: Option<Arg<u8>>) -> Image<u8> {
    src
}

fn main() {}
