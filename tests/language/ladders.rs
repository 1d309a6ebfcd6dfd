//! Graphs with few stages and astronomically many paths. A walk over the paths would never end.

use stencl::prelude::*;
use stencl::{Bindings, Design, Frame, Size, Target};

#[stencil]
fn blur(src: Window<f32, 1>) -> f32 {
    (src.at(-1, 0) + src.at(1, 0) + src.at(0, -1) + src.at(0, 1)) * 0.25
}

#[stencil]
fn add(a: f32, b: f32, gain: f32) -> f32 {
    a + b * gain
}

/// Each rung reads the two before it, and a scalar of an earlier pass.
#[pipeline]
fn ladder(src: Image<f32>, rungs: u32, passes: bool) -> Image<f32> {
    let (mut old, mut new, gain) = (src, blur(src), src.max());
    for _ in 0..rungs {
        let gain = if passes { once(|| add(new.min(), old.max(), gain)) } else { gain };
        (old, new) = (new, add(blur(new), old, gain));
    }
    new
}

fn ladders() -> [Design; 2] {
    [(70, false), (40, true)].map(|(rungs, passes)| {
        ladder::design().set("rungs", rungs).unwrap().set("passes", passes).unwrap()
    })
}

#[test]
fn a_ladder_is_generated_and_run() {
    let src = Frame::from_pixels(Size::new(2, 1), &[0f32; 2]);
    for design in ladders() {
        for target in [Target::Gpu, Target::Cpu, Target::Sdaccel, Target::Vitis] {
            design.generate_unchecked(target).unwrap();
        }
        assert_eq!(design.run_reference(&Bindings::new().input("src", &src)).unwrap()[0].1, src);
    }
}

/// For each arrow, the layout follows all paths from its head among the arrows before it.
#[test]
fn no_arrow_of_a_ladders_picture_leads_to_an_earlier_one() {
    for design in ladders() {
        let files = design.set("max_kernels", 128).unwrap().generate(Target::Aoc).unwrap().files();
        let (_, dot) = files.iter().find(|(name, _)| name.ends_with(".dot")).unwrap();
        let arrows = dot.lines().filter_map(|line| line.trim().split_once(" -> "));
        let mut tails = Vec::new();
        for (tail, head) in arrows {
            let head = head.split([' ', ';']).next().unwrap();
            assert!(!tails.contains(&head), "{tail} -> {head}");
            tails.push(tail);
        }
        assert!(tails.len() > 200, "{dot}");
    }
}
