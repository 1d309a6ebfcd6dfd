//! Branches, loops, jumps and calls whose course depends on the pixel.

use stencl::helper;

const LIMIT: u8 = 200;

same_bits! {
    #[allow(clippy::needless_late_init, clippy::collapsible_if, clippy::needless_return)]
    fn branches(a: u8, b: i16) -> [i32; 6] {
        let mut written = 5;
        let mut twice = 0;
        if a > 100 {
            written = b as i32;
            if b < 0 {
                written = -written;
                twice += 1;
            }
            twice += 10;
        } else if a % 3 == 1 {
            written += 1;
        } else {
            let written = 7;
            twice = written;
        }
        let late;
        if b > 0 {
            late = 1;
        } else {
            late = a as i32;
        }
        let (low, high) = if (a as i16) < b { (a as i32, b as i32) } else { (b as i32, a as i32) };
        let block = {
            let a = a as i32 * 2;
            a + 1
        };
        if a == 3 {
            return [9; 6];
        }
        return [written, twice, late, low, high, block];
    }
}

same_bits! {
    fn matches(a: u8, b: i8, flag: bool) -> [i32; 4] {
        let kinds = match a {
            0 => -1,
            1 | 3 | 5..=20 => 2,
            LIMIT => 3,
            u8::MAX => 4,
            n @ 21..60 if flag => n as i32,
            n if n as i8 == b => 6,
            128.. => return [b as i32; 4],
            other => other as i32 * 7,
        };
        let pairs = match (a % 3, b, flag) {
            (0, ..=-1, _) => 1,
            (1, -128..=-100 | 100.., true) => 2,
            (rest, n, false) => rest as i32 + n as i32,
            _ => 3,
        };
        let mut effect = 0;
        match b.signum() {
            -1 => effect -= 5,
            0 => {}
            _ => {
                effect = a as i32;
            }
        }
        let truth = match flag {
            true => 10,
            false => 20,
        };
        [kinds, pairs, effect, truth]
    }
}

same_bits! {
    fn jumps(a: u8, b: u32) -> [u32; 4] {
        let (mut sum, mut count, mut visited) = (0, 0, 0);
        'rows: for row in 0..5u32 {
            for column in (0..=8).rev().step_by(2) {
                if b >> (row * 5 + column) & 7 == 0 {
                    continue 'rows;
                }
                if (a as u32 + column).is_multiple_of(11) {
                    continue;
                }
                if sum > a as u32 {
                    break 'rows;
                }
                if row == 3 && column == 2 {
                    break;
                }
                if sum == 17 {
                    return [row, column, 0, 1];
                }
                sum += row + column;
                count += 1;
            }
            visited += 1;
        }
        let mut found = 99;
        for bit in 0..32 {
            let level = if b >> bit & 1 == 1 { bit } else { continue };
            found = level;
            break;
        }
        [sum, count, visited, found]
    }
}

same_bits! {
    #[allow(clippy::needless_return, clippy::never_loop, clippy::unnecessary_semicolon)]
    fn every_arm_may_leave(a: u8, b: u8) -> [u8; 2] {
        let mut sum = 0;
        for step in 0..4 {
            sum += b;
            if a >> step & 1 == 1 { break } else { continue };
        }
        let level = if a > 99 {
            match b % 3 {
                0 => return [sum, 1],
                1 | 2 => {
                    if b > a { return [sum, 2] } else { return [sum, 3] };
                }
                _ => unreachable!(),
            };
        } else {
            a / 2
        };
        if level > b {
            return [sum, level];
        } else if b > 200 {
            return [level, sum];
        } else {
            return [b, sum];
        };
    }
}

same_bits! {
    fn a_loop_passes_over_any_number_of_items(a: u64) -> [u64; 3] {
        let mut sums = [a; 3];
        for at in (0..1u64 << 40).step_by(1 << 38) {
            sums[0] = sums[0] * 3 + at;
        }
        for at in (0..1u64 << 40).rev().skip(1 << 39).take(2) {
            sums[1] = sums[1] * 3 + at;
        }
        for (index, at) in (5..4_000_000u32).enumerate().step_by(999_999).rev() {
            sums[2] = sums[2] * 3 + index as u64 * at as u64;
        }
        sums
    }
}

#[helper]
fn bump(counter: &mut u32, by: u32) -> bool {
    if by == 0 {
        return false;
    }
    *counter += by;
    *counter > 4
}

#[helper]
fn order(low: &mut u8, high: &mut u8) {
    if *low > *high {
        std::mem::swap(low, high);
    }
}

#[helper]
fn sign(x: i32) -> u32 {
    if x < 0 {
        return 0;
    } else if x == 0 {
        return 1;
    }
    2
}

#[helper]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[helper]
fn square<T: Copy + std::ops::Mul<Output = T>>(x: T) -> T {
    x * x
}

#[helper]
fn fourth<T>(x: T) -> T
where
    T: Copy + std::ops::Mul<Output = T>,
{
    square(square(x))
}

mod library {
    #[stencl::helper]
    pub fn repeat<const N: usize>(x: u32) -> u32 {
        let mut sum = 0;
        for _ in 0..N {
            sum += x;
        }
        sum
    }
}

same_bits! {
    fn helpers(a: u8, b: u8) -> [u32; 7] {
        use std::cmp::max;

        let mut counter = 0;
        // The right side of each runs only where Rust would run it.
        let both = a > 60 && bump(&mut counter, b as u32 % 8);
        let either = b > 60 || bump(&mut counter, 3);
        let (mut low, mut high) = (a, b);
        if both != either {
            order(&mut low, &mut high);
        }
        let powers = fourth(a as u32) + square(b as f32 / 3.0) as u32;
        [counter, low as u32, max(high, 9) as u32, sign(a as i32 - b as i32), factorial(5), powers, library::repeat::<3>(a.into())]
    }
}

same_bits! {
    fn a_constant_condition_traces_only_its_arm(a: u8) -> [u8; 2] {
        let values = [a, a / 2, a / 3];
        let (mut sum, mut last) = (0, 0);
        for i in 0..5 {
            if i < values.len() && values[i] > 9 {
                sum += values[i];
            }
            last += match i {
                0..=2 => values[i],
                _ => 1,
            };
        }
        [sum, last]
    }
}
