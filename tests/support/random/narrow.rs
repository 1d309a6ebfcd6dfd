//! Random arithmetic on bytes whose values mostly fit 16 bits, so that a GPU packs them.

use fastrand::Rng;
use stencl::Design;
use stencl::ScalarType::{self, *};
use stencl_codegen::ir::{
    ArgumentId, Axis, Binary, BodyBuilder, Border, Borders, Call, Compare, Extent, GraphBuilder,
    ImageId, Node, Op, Port, Ranges, Tap, Unary, Value,
};
use stencl_manifest::Values;

use super::{pick, scalar};

struct Maker<'a> {
    rng: &'a mut Rng,
    b: BodyBuilder,
    /// The type of each window.
    types: Vec<ScalarType>,
    argument: ArgumentId,
}

/// Up to three stages in a chain, on an input of up to three channels. Each gives an output too.
pub fn narrow(rng: &mut Rng) -> Design {
    let mut graph = GraphBuilder::default();
    let argument = graph.argument("level", U8, Some(scalar(rng, U8)));
    let (ty, channels) = (pick(rng, &[U8, U8, U8, U16]), pick(rng, &[1, 1, 2, 3]));
    let planes = graph.port("src", ty, channels, Extent::FRAME, Values::default());
    let mut images: Vec<(ImageId, ScalarType)> = planes.iter().map(|&id| (id, ty)).collect();
    let mut outputs = Vec::new();
    for name in &["first", "second", "third"][..rng.usize(1..=3)] {
        let read = [images[images.len() - 1], pick(rng, &images)];
        let windows = read.map(|(image, ty)| {
            use Border::*;
            let rules = [Clamp, Clamp, Mirror, Reflect, Wrap, Constant(scalar(rng, ty))];
            (image, Borders([(); 3].map(|()| pick(rng, &rules))), 0)
        });
        let types = read.map(|(_, ty)| ty).to_vec();
        let mut maker = Maker { rng, b: BodyBuilder::default(), types, argument };
        let values = [maker.result(&[U8, U16, I32]), maker.result(&[U8, U8, U16, I16, Bool])];
        let handed_on = maker.b.ty(values[1]);
        let call =
            Call::map(name, Extent::FRAME, windows.to_vec(), maker.b.finish(values.to_vec()));
        let results = graph.stage(call).unwrap();
        outputs.push(Port::of(&format!("of_{name}"), results[0]));
        images.push((results[1], handed_on));
    }
    outputs.push(Port::of("dst", images[images.len() - 1].0));
    Design::from_graph(graph.finish("narrow", outputs).unwrap())
}

impl Maker<'_> {
    fn result(&mut self, types: &[ScalarType]) -> Value {
        let (value, ty) = (self.value(3), pick(self.rng, types));
        if ty == Bool {
            return self.test(value);
        }
        let value = if self.rng.bool() { self.b.unary(Unary::Abs, value) } else { value };
        self.b.cast(value, ty)
    }

    /// An `i32`.
    fn value(&mut self, depth: u32) -> Value {
        use Binary::*;
        if depth == 0 {
            return self.tap();
        }
        let a = self.value(depth - 1);
        let value = match self.rng.u8(..12) {
            0 => self.b.unary(pick(self.rng, &[Unary::Neg, Unary::Abs]), a),
            1 | 2 => {
                let op = pick(self.rng, &[Mul, Mul, Shl, Shr, Shr, Div]);
                let number = self.rng.i32(if op == Mul { -9 } else { 1 }..=7);
                let number = self.b.constant(number);
                self.b.binary(op, a, number)
            }
            3 => {
                let other = self.given();
                self.b.binary(pick(self.rng, &[Add, Mul, Min, Max, And]), a, other)
            }
            4 | 5 => {
                let tested = if self.rng.u8(..4) == 0 { self.given() } else { self.tap() };
                let (test, b) = (self.test(tested), self.value(depth - 1));
                self.b.select(test, a, b)
            }
            _ => {
                let b = self.value(depth - 1);
                self.b.binary(pick(self.rng, &[Add, Add, Sub, Sub, Min, Max, And, Or, Xor]), a, b)
            }
        };
        let bits = Ranges::of(self.b.body()).get(value).unwrap().bits();
        let places = self.b.constant(if bits > 16 { 8 } else { 0 });
        self.b.binary(Shr, value, places)
    }

    fn test(&mut self, value: Value) -> Value {
        use Compare::*;
        let other = if self.rng.bool() { self.tap() } else { self.given() };
        let test = self.b.compare(pick(self.rng, &[Eq, Ne, Lt, Le, Gt, Ge]), value, other);
        if self.rng.u8(..4) == 0 { self.b.unary(Unary::Not, test) } else { test }
    }

    /// A value that reads no pixel.
    fn given(&mut self) -> Value {
        match self.rng.u8(..4) {
            0 => {
                let level = self.b.add(Node { op: Op::Argument(self.argument), ty: U8 });
                self.b.cast(level, I32)
            }
            1 => {
                let place = self
                    .b
                    .add(Node { op: Op::Coordinate(pick(self.rng, &[Axis::X, Axis::Y])), ty: I32 });
                let mask = self.b.constant(3);
                self.b.binary(Binary::And, place, mask)
            }
            _ => self.b.constant(self.rng.i32(-100..256)),
        }
    }

    /// Columns are few, so that some values read just one.
    fn tap(&mut self) -> Value {
        let (input, dx) = (self.rng.usize(..2), pick(self.rng, &[-3, -1, -1, -1, 0, 1, 1, 2]));
        let op = Op::Tap(Tap { input, dx, dy: self.rng.i32(-1..=1) });
        let pixel = self.b.add(Node { op, ty: self.types[input] });
        self.b.cast(pixel, I32)
    }
}
