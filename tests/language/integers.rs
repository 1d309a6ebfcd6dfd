//! Integer operators, casts and methods, for every type, inside data-dependent branches.

/// The tests of one type. `$own` has the expressions that only types of its signedness have.
macro_rules! integer_tests {
    ($T:ident, |$a:ident, $b:ident| [$($own:expr),+; $count:expr]) => {
        mod $T {
            same_bits! {
                #[allow(clippy::unnecessary_cast, clippy::collapsible_else_if)]
                fn operations($a: $T, $b: $T, n: u32, take: bool) -> [$T; 12] {
                    let (a, b) = ($a, $b);
                    let divides = b != 0 && (a != $T::MIN || b != !0);
                    let operators = [
                        a + b, a - b, a * b, a & b, a | b, a ^ b, !a, a << n, a >> n, a << b, a >> (n as u8),
                        3 << n, a * 3 + 1, a / 7, a % 10, a >> 2,
                    ];
                    let comparisons = [a == b, a != b, a < b, a <= b, a > b, a >= b];
                    let wrapping = [
                        a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                        a.wrapping_shl(n), a.wrapping_shr(n), a.wrapping_pow(n % 8), a.pow(5),
                    ];
                    let saturating = [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), (a >> 3).saturating_mul(b & 15)];
                    let order = [
                        a.min(b), a.max(b), a.clamp(5, 100), a.midpoint(b), a.abs_diff(b) as $T,
                        std::cmp::min(a, 9), core::cmp::max(a, b), $T::min(a, 77),
                    ];
                    let counts = [
                        a.count_ones(), a.count_zeros(), a.leading_zeros(), a.leading_ones(),
                        a.trailing_zeros(), a.trailing_ones(), a.max(1).ilog2(),
                    ];
                    let bits = [a.rotate_left(n), a.rotate_right(n), a.swap_bytes(), a.reverse_bits(), a.max(1).isqrt()];
                    let casts = [
                        a as u8 as $T, a as i8 as $T, a as u16 as $T, a as i16 as $T, a as u32 as $T,
                        a as i32 as $T, (a as u64 >> 33) as $T, (a as i64 >> 33) as $T, a as usize as $T,
                        a as isize as $T, (a as f32).to_bits() as $T, ((a as f64).to_bits() >> 3) as $T,
                        take as $T, $T::from(take),
                    ];
                    let own: [$T; $count] = [$($own),+];

                    let mut results = [1; 12];
                    let mut compound = a;
                    if take || n > 99 {
                        compound += b;
                        compound *= 3;
                        compound -= 1;
                        compound ^= b;
                        compound |= 4;
                        compound &= !8;
                        compound <<= 1;
                        compound >>= n;
                        compound /= 3;
                        compound %= 101;
                        results[0] = digest(&operators);
                        results[1] = digest(&wrapping);
                        results[2] = digest(&saturating);
                        results[3] = digest(&order);
                        results[4] = digest(&bits);
                        results[5] = digest(&casts);
                        results[6] = digest(&own);
                    }
                    results[7] = compound;
                    for holds in comparisons {
                        results[8] = results[8] * 2 + holds as $T;
                    }
                    for count in counts {
                        results[9] = results[9] * 31 + count as $T;
                    }
                    if divides {
                        results[10] = digest(&[a / b, a % b, a.div_euclid(b), a.rem_euclid(b)]);
                    }
                    if b != 0 {
                        results[11] = digest(&[a.wrapping_div(b), a.wrapping_rem(b)]);
                    }
                    results
                }
            }

            /// A sum with odd weights, which a change in any one value changes.
            #[stencl::helper]
            fn digest(values: &[$T]) -> $T {
                let mut sum = 0;
                for value in values {
                    sum = sum * 37 + value;
                }
                sum
            }
        }
    };
}

macro_rules! unsigned_tests {
    ($($T:ident)*) => {$(
        integer_tests!($T, |a, b| [
            a.div_ceil(b.max(1)), a.is_power_of_two() as $T, a.is_multiple_of(b & 7) as $T,
            (a.cast_signed() >> 1) as $T, a.isqrt(); 5
        ]);
    )*};
}

macro_rules! signed_tests {
    ($($T:ident)*) => {$(
        integer_tests!($T, |a, b| [
            -a, a.abs(), a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), a.signum(),
            (a.unsigned_abs() >> 1) as $T, (a.cast_unsigned() >> 1) as $T, a.is_positive() as $T,
            b.is_negative() as $T, (a / 2).abs(), a / -3, a % -3, a.clamp(-128, -2); 14
        ]);
    )*};
}

unsigned_tests!(u8 u16 u32 u64);
signed_tests!(i8 i16 i32 i64);

/// A narrow result must be cut to its type before it is widened, though registers are wider.
macro_rules! widening_tests {
    ($($name:ident: $T:ident)*) => {$(
        same_bits! {
            #[allow(clippy::unnecessary_cast)]
            fn $name(wide: u32, b: $T) -> [i64; 16] {
                let a = (wide >> 16) as u16 as $T;
                let narrow = [
                    a.wrapping_neg(), b.wrapping_neg(), !a, a + b, a - b, a * b, a << (b & 7), a >> (b & 7),
                    0 - b, !b + 1, b * !0, (b as i16).wrapping_abs() as $T,
                    a.max(b.wrapping_neg()), a.min(b) - 1, b.abs_diff(0) as $T, if b > 0 { 100 / b + a % b } else { 0 },
                ];
                let mut widened = [0; 16];
                for (to, from) in widened.iter_mut().zip(narrow) {
                    *to = (from as u32 * 0x9e37_79b1) as i64 + (from as f32 * 3.0) as i64;
                }
                widened
            }
        }
    )*};
}

widening_tests!(widening_u8: u8 widening_i8: i8 widening_u16: u16 widening_i16: i16);

same_bits! {
    #[allow(clippy::bool_comparison, clippy::nonminimal_bool)]
    fn bools(a: bool, b: bool, n: u64) -> [bool; 12] {
        let wide = n > 1 << 40;
        let mut flag = a;
        flag &= wide;
        flag |= b;
        flag ^= a;
        [a & b, a | wide, a ^ b, !a, a == b, a != wide, a < b, a >= b, a.max(b), flag, true, if a { wide } else { b }]
    }
}

same_bits! {
    #[allow(clippy::unnecessary_cast, clippy::char_lit_as_u8)]
    fn literals_take_the_types_that_rustc_gives_them(a: u8) -> [u64; 10] {
        let mut inferred = 200;
        inferred += a;
        let fallback = 1 << (a % 40);
        let wide: u64 = a.into();
        [
            inferred as u64, fallback as u64, 3_000_000_000 as u64, !0 as u64, -1i8 as u64, (-128i8).cast_unsigned() as u64,
            (0.1 as f32).to_bits() as u64, 300.7 as u8 as u64, b'a' as u64 + wide, u64::from(u16::from(a)) + u64::default(),
        ]
    }
}

#[test]
fn a_division_that_would_panic_gives_zero() {
    use stencl::prelude::*;
    use stencl::{Bindings, Frame, Size, Target};

    use crate::support::agreement::{assert_agrees, build};

    #[stencil]
    fn divide(a: i32, b: i32) -> [i32; 4] {
        [a / b, a % b, a.div_euclid(b), a.rem_euclid(b)]
    }

    #[pipeline]
    fn design(a: Image<i32>, b: Image<i32>) -> [Image<i32>; 4] {
        divide(a, b)
    }

    let [a, b] =
        [[-7, i32::MIN, 0, -7], [0, -1, 0, 2]].map(|row| Frame::from_pixels(Size::new(4, 1), &row));
    let bindings = Bindings::new().input("a", &a).input("b", &b);
    let outputs = design::design().run_reference(&bindings).unwrap();
    let rows: Vec<_> = outputs.iter().map(|(_, frame)| frame.pixels::<i32>().unwrap()).collect();
    assert_eq!(rows, [[0, 0, 0, -3], [0, 0, 0, -1], [0, 0, 0, -4], [0, 0, 0, 1]]);
    for target in [Target::Gpu, Target::Cpu] {
        let program = build(&design::design().generate(target).unwrap());
        assert_agrees(&design::design(), &program, &bindings, target.name());
    }
}
