//! Sums over a box for many offsets, which a GPU does in a loop.

use fastrand::Rng;
use stencl::ScalarType::{self, *};
use stencl::prelude::{Image, Volume, Window, pipeline, stencil};
use stencl::{Design, Generated, Size, Target};
use stencl_codegen::ir::{
    Axis, Binary, BodyBuilder, Border, Borders, Call, Compare, Extent, GraphBuilder, Node, Op,
    Port, Tap, Value,
};
use stencl_manifest::Values;

use crate::forms::agree_at;
use crate::support::agreement::build;
use crate::support::oclgrind::{findings, unoptimised};
use crate::support::random::{self, pick, seeds};

/// A search of `right` for the boxes of `left`.
struct Recipe {
    pixel: ScalarType,
    /// The type of the sums. Those of floats are small whole numbers, and so are exact in any order.
    sum: ScalarType,
    borders: [Borders; 2],
    /// The box's first and last column and row.
    columns: [i32; 2],
    rows: [i32; 2],
    offsets: Vec<[i32; 2]>,
    /// If each trial has stages of its own, the borders of its image of terms.
    staged: Option<Borders>,
}

impl Recipe {
    fn new(rng: &mut Rng, is_staged: bool) -> Self {
        use Border::*;
        let (pixel, sum) =
            pick(rng, &[(U8, U32), (U8, F32), (U8, U8), (I16, I32), (U32, U32), (U16, I16)]);
        let rules = [Clamp, Mirror, Reflect, Wrap, Constant(random::scalar(rng, pixel))];
        let mut borders = |rules: &[Border]| Borders([(); 3].map(|()| pick(rng, rules)));
        let (staged, borders) = (borders(&rules[..3]), [borders(&rules), borders(&rules)]);
        let [columns, rows] = [(); 2].map(|()| pick(rng, &[[-1, 1], [-2, 2], [-3, 0], [-1, 4]]));
        let mut offsets: Vec<_> = (0..25).map(|at| [at % 5 - 3, at / 5 - 1]).collect();
        if rng.bool() {
            rng.shuffle(&mut offsets);
        }
        offsets.truncate(rng.usize(8..=10));
        Self { pixel, sum, borders, columns, rows, offsets, staged: is_staged.then_some(staged) }
    }

    fn term(&self, body: &mut BodyBuilder, [x, y]: [i32; 2], trial: usize) -> Value {
        let [dx, dy] = self.offsets[trial];
        let (left, right) =
            (tap(body, 0, [x, y], self.pixel), tap(body, 1, [x + dx, y + dy], self.pixel));
        let [high, low] = [Binary::Max, Binary::Min].map(|op| body.binary(op, left, right));
        let distance = body.binary(Binary::Sub, high, low);
        body.cast(distance, self.sum)
    }

    fn total(
        &self,
        body: &mut BodyBuilder,
        term: impl Fn(&mut BodyBuilder, [i32; 2]) -> Value,
    ) -> Value {
        let ([left, right], [top, bottom]) = (self.columns, self.rows);
        let places = (top..=bottom).flat_map(|y| (left..=right).map(move |x| [x, y]));
        let start = body.number(self.sum, 3);
        places.fold(start, |sum, place| {
            let term = term(body, place);
            body.binary(Binary::Add, sum, term)
        })
    }

    /// The least sum, its trial, and a hash of all sums, of the pixels that they compare, and of the place.
    fn fold(
        &self,
        body: &mut BodyBuilder,
        state: Option<[Value; 3]>,
        sum: Value,
        trial: usize,
    ) -> [Value; 3] {
        let number = body.constant((trial * trial) as u8);
        let place = body
            .add(Node { op: Op::Coordinate([Axis::X, Axis::Y][self.offsets.len() % 2]), ty: I32 });
        let pixel = tap(body, 1, self.offsets[trial], self.pixel);
        let [least, best, mut hash] = state.unwrap_or_else(|| [sum, number, body.constant(7u32)]);
        for value in [sum, pixel, place] {
            let (value, weight) = (body.cast(value, U32), body.constant(0x9e37_79b1_u32));
            let mixed = body.binary(Binary::Xor, hash, value);
            hash = body.binary(Binary::Mul, mixed, weight);
        }
        let is_better = body.compare(Compare::Lt, sum, least);
        [body.select(is_better, sum, least), body.select(is_better, number, best), hash]
    }

    fn design(&self) -> Design {
        let mut graph = GraphBuilder::default();
        let ports = ["left", "right"]
            .map(|name| graph.port(name, self.pixel, 1, Extent::FRAME, Values::default()));
        let sources: Vec<_> =
            ports.iter().zip(self.borders).map(|(port, rule)| (port[0], rule, 0)).collect();
        let mut stage = |name, more: Vec<_>, body: BodyBuilder, results: &[Value]| {
            let windows = [sources.clone(), more].concat();
            graph
                .stage(Call::map(name, Extent::FRAME, windows, body.finish(results.to_vec())))
                .unwrap()
        };
        let mut images = Vec::new();
        if let Some(borders) = self.staged {
            for trial in 0..self.offsets.len() {
                let mut body = BodyBuilder::default();
                let term = self.term(&mut body, [0, 0], trial);
                let terms = stage("terms", Vec::new(), body, &[term])[0];
                let mut body = BodyBuilder::default();
                let sum = self.total(&mut body, |body, place| tap(body, 2, place, self.sum));
                let state = (trial > 0)
                    .then(|| [(3, self.sum), (4, U8), (5, U32)].map(|(at, ty)| body.input(at, ty)));
                let next = self.fold(&mut body, state, sum, trial);
                let state = images.iter().map(|&image| (image, Borders::CLAMP, 0));
                images = stage(
                    "fold",
                    [(terms, borders, 0)].into_iter().chain(state).collect(),
                    body,
                    &next,
                );
            }
        } else {
            let (mut body, mut state) = (BodyBuilder::default(), None);
            for trial in 0..self.offsets.len() {
                let sum = self.total(&mut body, |body, place| self.term(body, place, trial));
                state = Some(self.fold(&mut body, state, sum, trial));
            }
            images = stage("all", Vec::new(), body, &state.unwrap());
        }
        let outputs = ["least", "best", "hash"].into_iter().zip(images);
        let outputs = outputs.map(|(name, image)| Port::of(name, image)).collect();
        let design = Design::from_graph(graph.finish("search", outputs).unwrap());
        if self.sum == F32 { design.set("math", "fast").unwrap() } else { design }
    }
}

fn tap(body: &mut BodyBuilder, input: usize, [dx, dy]: [i32; 2], ty: ScalarType) -> Value {
    body.add(Node { op: Op::Tap(Tap { input, dx, dy }), ty })
}

fn is_rolled(generated: &Generated) -> bool {
    generated.source.contains("; trial++)") && generated.manifest.kernels().count() == 1
}

/// A random search with small tiles.
fn example(seed: u64) -> (Rng, Design, Generated) {
    let mut rng = Rng::with_seed(seed);
    let design = Recipe::new(&mut rng, seed % 2 == 1).design();
    let design = (design.set("vector", pick(&mut rng, &[2, 3, 4])))
        .and_then(|design| design.set("rows", pick(&mut rng, &[1, 2, 5])))
        .and_then(|design| design.set("work_group", pick(&mut rng, &["8", "8x2"])))
        .unwrap();
    let generated = design.generate(Target::Gpu).unwrap();
    assert!(is_rolled(&generated), "seed {seed}:\n{}", design.ir().unwrap());
    (rng, design, generated)
}

fn assert_same_bits(rng: &mut Rng, design: &Design, generated: &Generated, sizes: &[Size]) {
    let program = build(generated);
    for &size in sizes {
        let inputs = random::inputs(rng, design, size);
        let bindings = random::bindings(&inputs);
        let both = design
            .run_reference(&bindings)
            .unwrap()
            .into_iter()
            .zip(program.run(&bindings).unwrap());
        for ((name, expected), (_, actual)) in both {
            assert!(
                expected.bytes() == actual.bytes(),
                "`{name}` at {size}:\n{}",
                generated.source
            );
        }
    }
}

#[test]
fn random_searches() {
    for seed in seeds(0..2) {
        let (mut rng, design, generated) = example(seed);
        let small = Size::new(rng.u32(2..5), rng.u32(2..5));
        let large = Size::new(rng.u32(50..60), rng.u32(15..25));
        assert_same_bits(&mut rng, &design, &generated, &[Size::new(1, 1), small, large]);
    }
}

#[test]
fn no_search_has_a_finding_under_oclgrind() {
    let found = findings(|| {
        for seed in seeds(10..14) {
            let (mut rng, design, generated) = example(seed);
            assert_same_bits(&mut rng, &design, &unoptimised(generated), &[Size::new(9, 3)]);
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[test]
fn what_a_loop_would_get_wrong_or_is_not_asked_for_is_left_alone() {
    let recipe = || Recipe {
        pixel: U8,
        sum: F32,
        borders: [Borders::CLAMP; 2],
        ..Recipe::new(&mut Rng::with_seed(0), true)
    };
    let rolls = |design: Design| is_rolled(&design.generate(Target::Gpu).unwrap());
    assert!(rolls(recipe().design()));
    for (key, value) in [("math", "exact"), ("reuse", "off"), ("strategy", "local")] {
        assert!(!rolls(recipe().design().set(key, value).unwrap()), "{key}");
    }
    for rule in [Border::Wrap, Border::Constant(1f32.into())] {
        assert!(!rolls(Recipe { staged: Some(rule.into()), ..recipe() }.design()), "{rule:?}");
    }
}

#[stencil]
fn best(left: Window<u8, 1>, right: Window<u8, 10, 1>) -> u32 {
    let mut least = u32::MAX;
    for d in 0..9 {
        let mut sum = 0u32;
        for y in -1..=1 {
            for x in -1..=1 {
                sum += left.at(x, y).abs_diff(right.at(x - d, y)) as u32;
            }
        }
        least = least.min(sum * 16 + d as u32);
    }
    least
}

#[stencil]
fn unpacked(best: u32) -> (u32, u32) {
    (best % 16, best / 16)
}

#[pipeline]
fn votes(left: Image<u8>, right: Image<u8>) -> Volume<u32> {
    let (layer, cost) = unpacked(best(left, right));
    cost.sum_into([4, 4], layer, 9)
}

#[test]
fn a_map_between_a_search_and_bins_belongs_to_one_of_them() {
    let design = votes::design();
    let generated = design.generate(Target::Gpu).unwrap();
    assert!(generated.source.contains("; trial++)"));
    agree_at(&design, &generated, &[Size::new(19, 7)]);
}
