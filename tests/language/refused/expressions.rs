use stencl::prelude::*;

struct Point {
    x: u8,
}

#[stencil]
fn values(x: u8) -> u8 {
    let _text = "edge";
    let _wide = 1u128 + x as u128;
    let _list: Vec<u8>;
    let _span = 0..x;
    let _double = |x: u8| x * 2;
    let point = Point { x };
    let _sum = async { 1 };
    point.x
}

#[stencil]
fn statements(x: u8) -> u8 {
    fn inner() {}
    inner();
    println!("{x}");
    #[cfg(debug_assertions)]
    let x = x + 1;
    x
}

#[helper]
fn borrowed(values: &[u8; 2]) -> &u8 {
    &values[0]
}

fn main() {}
