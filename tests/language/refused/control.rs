use stencl::prelude::*;

#[stencil]
fn loops(mut x: u8) -> u8 {
    while x > 9 {
        x /= 2;
    }
    for _ in 0.. {
        break;
    }
    for _ in (0..4).chain(0..2) {}
    loop {
        return x;
    }
}

#[stencil]
fn branches(x: u8) -> u8 {
    let 0..=9 = x else { return 0 };
    if let 3 = x {
        return 1;
    }
    'done: {
        break 'done x;
    }
}

#[stencil]
fn patterns(x: u8) -> u8 {
    let ref alias = x;
    let first = match [x, x] {
        [0, _] => 1,
        _ => 2,
    };
    match (x, first) {
        (0, n) | (n, 0) => n,
        _ => *alias,
    }
}

fn main() {}
