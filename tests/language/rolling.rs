//! A loop marked `#[unroll]` gives its results with any number of iterations side by side.

use fastrand::Rng;
use stencl::prelude::*;
use stencl_codegen::interpret::Evaluator;
use stencl_codegen::ir::{Binary, Body, Op, Rolled, Slot, Tap};

#[stencil]
fn regular(src: Window<i32, 6, 0>) -> i32 {
    let mut sum = src.at(6, 0);
    #[unroll]
    for dx in -6..6 {
        sum += src.at(dx, 0) * src.at(dx + 1, 0);
    }
    sum >> 1
}

/// Constants fold differently in each iteration, and values outlive the next.
#[stencil]
fn ragged(src: Window<i32, 6, 0>) -> [i32; 3] {
    let (mut sum, mut kept, scale) = (0, [0; 13], src.at(0, 0) ^ 5);
    #[unroll]
    for at in 0..13 {
        kept[at] = src.at(at as i32 - 6, 0) * (at as i32 % 3) + scale;
        if at >= 4 && kept[at] > 0 {
            sum -= kept[at - 4].max(sum);
        }
        if sum & 15 == 3 {
            break;
        }
    }
    [sum, kept[1], kept[12] * kept[7]]
}

#[pipeline]
fn both(src: Image<i32>) -> (Image<i32>, [Image<i32>; 3]) {
    (regular(src), ragged(src))
}

fn bodies() -> Vec<Body> {
    let (graph, _) = both::design().build(None).unwrap();
    graph.stages().map(|(_, stage)| stage.body.clone()).collect()
}

fn results(body: &Body, tap: impl Fn(Tap) -> u64) -> Vec<u64> {
    let mut evaluator = Evaluator::new(body, &[], &[]);
    evaluator.evaluate(1, [0; 3], |own, out| out.fill(tap(own)));
    body.results().iter().map(|&result| evaluator.lanes(result)[0]).collect()
}

fn in_phases(rolled: &Rolled, count: usize, pixel: impl Fn(Tap) -> u64) -> Vec<u64> {
    let mut state = vec![1; rolled.body.results().len()];
    for phase in 0..rolled.phases as usize {
        state = results(&rolled.body, |tap| match tap.input.checked_sub(rolled.first_slot) {
            None => pixel(tap),
            Some(slot) => match &rolled.slots[slot] {
                Slot::Phase => phase as u64,
                Slot::Register(register) => state[count + register],
                Slot::Choice(leaves) => match leaves[phase].op {
                    Op::Tap(tap) => pixel(tap),
                    Op::Const(constant) => constant.raw(),
                    other => panic!("these bodies have no {other:?}"),
                },
            },
        });
    }
    state[..count].to_vec()
}

#[test]
fn every_factor_gives_rusts_results() {
    let (mut rng, bodies) = (Rng::with_seed(1), bodies());
    for unroll in 1..12 {
        for _ in 0..50 {
            let row: [i32; 13] = std::array::from_fn(|_| rng.i32(-999..999));
            let pixel = |tap: Tap| u64::from(row[(tap.dx + 6) as usize] as u32);
            let window = Window::new(&row);
            let expected = [vec![regular::native(window)], ragged::native(window).to_vec()];
            for (body, expected) in bodies.iter().zip(expected) {
                let actual = in_phases(&Rolled::new(body, unroll).unwrap(), expected.len(), pixel);
                assert_eq!(actual.iter().map(|&raw| raw as i32).collect::<Vec<_>>(), expected);
            }
        }
    }
}

#[test]
fn multipliers_are_traded_for_phases() {
    for (unroll, phases) in [(1, 12), (3, 4), (5, 3), (11, 2)] {
        let rolled = Rolled::new(&bodies()[0], unroll).unwrap();
        let nodes = rolled.body.nodes();
        let products = nodes.filter(|(_, node)| matches!(node.op, Op::Binary(Binary::Mul, ..)));
        assert_eq!((products.count(), rolled.phases), (unroll as usize, phases));
    }
    assert!(Rolled::new(&bodies()[0], 12).is_none());
}
