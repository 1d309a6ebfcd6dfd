use stencl::prelude::*;

static CURVE: [u8; 65_537] = [0; 65_537];

#[stencil]
fn large(at: u32, grid: &[[u8; 30_000]; 30_000]) -> u8 {
    let scratch = [0u8; 1_000_000];
    CURVE[at as usize] ^ grid[0][at as usize] ^ scratch[at as usize]
}

#[pipeline]
fn design(src: Image<u32>, grid: Table<u8>) -> Image<u8> {
    large(src, &grid)
}

fn main() {
    design::design();
}
