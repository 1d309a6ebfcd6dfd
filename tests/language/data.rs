//! Arrays, tuples, references and named constants.

use stencl::Size;
use stencl::prelude::*;

use crate::harness::check;

const SQUARES: [u16; 16] = {
    let mut squares = [0; 16];
    let mut i = 0;
    while i < 16 {
        squares[i] = (i * i) as u16;
        i += 1;
    }
    squares
};
const PAIRS: [(i8, f32); 3] = [(-1, 0.5), (0, f32::INFINITY), (1, -2.25)];
const GRID: [[u8; 3]; 2] = [[1, 2, 3], [4, 5, 6]];
const ODD: [bool; 4] = [false, true, false, true];
const SLICE: &[u16] = &[3, 1, 4];
static OFFSET: u16 = 1000;

struct Config {
    gain: u16,
}
const CONFIG: Config = Config { gain: 3 };

type Level = u16;

same_bits! {
    fn constants_and_tables(a: u8, b: i32) -> [u16; 8] {
        const INNER: Level = 2 + 5;
        let (step, weight) = PAIRS[b.rem_euclid(3) as usize];
        let level: Level = a as Level;
        [
            SQUARES[(a >> 4) as usize], SQUARES[3] + INNER + OFFSET, (step as f32 * weight + 9.0) as u16,
            GRID[a as usize % 2][(b & 1) as usize + 1] as u16, ODD[(a & 3) as usize] as u16,
            SLICE[a as usize % SLICE.len()], level * CONFIG.gain, const { 6 * 7 } + std::f32::consts::PI as u16,
        ]
    }
}

#[helper]
fn rotate(values: &mut [u8; 4]) {
    let first = values[0];
    for i in 1..4 {
        values[i - 1] = values[i];
    }
    values[3] = first;
}

#[helper]
fn halve(value: &mut u8) {
    *value /= 2;
}

same_bits! {
    fn writes_under_a_branch(a: u8, b: u8, c: u8) -> [u8; 4] {
        let mut values = [a, b, c, 7];
        if a > b {
            values.swap(0, 1);
        }
        if c & 1 == 1 {
            values.reverse();
            halve(&mut values[2]);
        } else if c & 2 == 2 {
            rotate(&mut values);
        }
        if b < 9 {
            values.fill(c);
        }
        if a > 200 {
            for value in &mut values {
                *value += 1;
            }
        }
        values.swap((a & 3) as usize, (b & 3) as usize);
        values[(c >> 6) as usize] ^= values[(c >> 4 & 3) as usize] / 2;
        values
    }
}

same_bits! {
    #[allow(clippy::manual_swap, clippy::clone_on_copy)]
    fn nested_places(a: u8, b: u8) -> [u8; 8] {
        let mut grid = [[(a, 1u16); 2]; 2];
        let (row, column) = (a as usize & 1, b as usize & 1);
        grid[row][column].0 = b;
        grid[column][1].1 += 5;
        if a > 99 {
            grid[row].swap(0, 1);
            grid[0] = grid[1];
        }
        let (mut x, mut y, mut pair) = (a.clone(), b, (0, [0; 2]));
        if x < y {
            (x, y) = (y, x);
            [pair.1[1], _] = [x, y];
            let alias = &mut pair.0;
            *alias = 3;
        }
        let [first, .., (last, count)] = [grid[0][0], grid[0][1], grid[1][0], grid[1][1]];
        let equal = (grid[0] == grid[1]) as u8 + 2 * ((x, y) != (a, b)) as u8;
        [first.0, last, count as u8, grid[row][column].0, x - y, pair.0, pair.1[1], equal]
    }
}

same_bits! {
    fn loops_over_arrays(a: u16, b: u16) -> [u16; 4] {
        let mut values = [a, b, a ^ b, 9];
        let mut sums = [0; 4];
        for (i, value) in values.iter().enumerate().rev() {
            sums[0] = sums[0] * 3 + value * i as u16;
        }
        for (&weight, value) in SQUARES.iter().skip(2).zip(values) {
            sums[1] += weight * value;
        }
        for value in values.iter_mut().take(2) {
            *value >>= 1;
        }
        for value in values.iter().copied().step_by(2) {
            sums[2] ^= value;
        }
        for [left, _, right] in GRID.into_iter() {
            sums[3] += (left * right) as u16;
        }
        sums
    }
}

#[test]
fn an_index_past_the_end_reads_the_last_element_and_writes_nothing() {
    #[stencil]
    fn beyond(a: u8, at: i8) -> [u16; 4] {
        let mut values = [1, a as u16];
        values[at as usize] = 500;
        [SQUARES[at as usize], values[0], values[1], [7, 8, a as u16][at as usize]]
    }

    #[pipeline]
    fn design(a: Image<u8>, at: Image<i8>) -> [Image<u16>; 4] {
        beyond(a, at)
    }

    check(&design::design(), Size::new(64, 64), |inputs, x, y| {
        let a = u16::from(inputs[0].get(x, y).get::<u8>().unwrap());
        match inputs[1].get(x, y).get::<i8>().unwrap() {
            0 => [0, 500, a, 7],
            1 => [1, 1, 500, 8],
            at @ 2..16 => [at as u16 * at as u16, 1, a, a],
            _ => [225, 1, a, a],
        }
    });
}

#[test]
fn a_counter_under_a_branch_stays_a_constant() {
    #[stencil]
    #[allow(clippy::explicit_counter_loop)]
    fn diagonal(src: Window<u8, 2>) -> [u8; 1] {
        let mut sum = 0;
        if src.at(0, 0) > 40 {
            let mut offset = -2;
            for _ in 0..5 {
                if src.at(offset, offset) > 230 {
                    break;
                }
                sum += src.at(offset, -offset);
                offset += 1;
            }
        }
        [sum]
    }

    #[pipeline]
    fn design(src: Image<u8>) -> [Image<u8>; 1] {
        diagonal(src)
    }

    check(&design::design(), Size::new(40, 30), |inputs, x, y| {
        diagonal::native(Window::new(&crate::windows::around(
            &inputs[0],
            [x, y],
            2,
            crate::windows::clamp,
        )))
    });
}
