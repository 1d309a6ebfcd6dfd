//! What the IR looks like once constants are folded, and repeated and dead code is gone.

use stencl::prelude::*;

#[test]
fn constants_fold_and_repeats_and_dead_code_go() {
    #[stencil(border = mirror)]
    fn first(src: Window<i32, 2>, gain: i32, scale: i32) -> (i32, i32) {
        let _dead = src.at(2, 2) / gain;
        let product = src.at(-1, 0) * gain;
        let same = gain * src.at(-1, 0);
        (product + same * (scale - 2) + src.at(0, 1) * (scale - 3), src.at(0, -2))
    }

    #[stencil]
    fn second(a: i32, b: i32) -> bool {
        a * 2 > b
    }

    #[pipeline]
    fn design(src: Image<i32>, #[default(5)] gain: Arg<i32>) -> Image<bool> {
        let _unused = second(src, src);
        second(first(src, gain, 3).0, first(src, gain, 3).0)
    }

    let expected = "\
pipeline design
input src: i32
argument gain: i32 = 5
output dst: bool

stage first(src mirror) -> first: i32
    %2: i32 = mul src[-1, 0], gain  ; product
    %3: i32 = add %2, %2
    yield %3

stage second(first) -> dst: bool
    %2: i32 = mul first[0, 0], 2
    %3: bool = gt %2, first[0, 0]
    yield %3
";
    assert_eq!(design::design().ir().unwrap(), expected);
}

#[test]
fn a_branch_costs_one_select_for_each_variable() {
    #[stencil]
    fn gated(src: Window<f32, 1>) -> f32 {
        let mut sum = 0.0;
        if src.at(0, 0) > 0.5 {
            for dx in -1..=1 {
                sum += src.at(dx, 1);
            }
        } else {
            sum = src.at(0, -1);
            sum *= 3.0;
        }
        sum
    }

    #[pipeline]
    fn design(src: Image<f32>) -> Image<f32> {
        gated(src)
    }

    let ir = design::design().ir().unwrap();
    assert_eq!(ir.matches("select").count(), 1, "{ir}");
}
