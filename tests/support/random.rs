//! Seeded random pipelines and inputs.

use fastrand::Rng;
use stencl::{Bindings, Design, Element, Frame, Scalar, ScalarType, Size};
use stencl_codegen::ir::{
    ArgumentId, Binary, BodyBuilder, Border, Call, Compare, Extent, GraphBuilder, ImageId, Node,
    Op, Port, Tap, Unary, Value,
};
use stencl_manifest::{Role, with_element};

use ScalarType::*;

const TYPES: [ScalarType; 11] = [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F32, F64];

/// Names that OpenCL, an HDL or the templates have a use for.
const NAMES: [&str; 12] =
    ["local", "out", "row", "i", "width", "float4", "step", "edge", "t", "größe", "kernel", "line"];

/// How large a random pipeline may be.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub stages: usize,
    pub radius: i32,
    /// Random operations in a stage, beside those that mix its taps.
    pub operations: usize,
}

/// A pipeline of random types, windows, borders and arithmetic, whose results are exact everywhere.
/// Every tap reaches an output with its own weight, so that a misplaced one cannot go unseen.
pub fn design(rng: &mut Rng, limits: Limits) -> Design {
    let mut names = NAMES.to_vec();
    rng.shuffle(&mut names);
    let mut graph = GraphBuilder::default();
    let mut images = Vec::new();
    for _ in 0..rng.usize(1..=2) {
        let ty = pick(rng, &TYPES);
        images.push((graph.input(names.pop().unwrap(), ty), ty));
    }
    let mut arguments = Vec::new();
    for _ in 0..rng.usize(0..=2) {
        let ty = pick(rng, &TYPES);
        arguments.push((graph.argument(names.pop().unwrap(), ty, Some(scalar(rng, ty))), ty));
    }
    for _ in 0..rng.usize(1..=limits.stages) {
        let mut stage =
            StageMaker { rng, limits, body: BodyBuilder::default(), values: Vec::new() };
        let (windows, results) = stage.make(&images, &arguments);
        let types: Vec<_> = results.iter().map(|&result| stage.body.ty(result)).collect();
        let body = stage.body.finish(results);
        let results = graph
            .stage(Call::map(
                pick(rng, &NAMES),
                Extent::FRAME,
                windows.into_iter().map(|(image, border)| (image, border, 0)).collect(),
                body,
            ))
            .unwrap();
        images.extend(results.into_iter().zip(types));
    }
    let mut outputs = vec![(names.pop().unwrap(), images[images.len() - 1].0)];
    for _ in 0..rng.usize(0..=2) {
        outputs.push((names.pop().unwrap(), pick(rng, &images).0));
    }
    Design::from_graph(
        graph
            .finish(
                names.pop().unwrap(),
                outputs.iter().map(|&(name, image)| Port::of(name, image)).collect(),
            )
            .unwrap(),
    )
}

/// A random frame for each of a design's input ports.
pub fn inputs(rng: &mut Rng, design: &Design, size: Size) -> Vec<(String, Frame)> {
    let ports =
        design.interface().unwrap().ports.into_iter().filter(|port| port.role == Role::Input);
    ports.map(|port| (port.name, frame(rng, port.element, size))).collect()
}

pub fn bindings(inputs: &[(String, Frame)]) -> Bindings<'_> {
    inputs.iter().fold(Bindings::new(), |bindings, (name, frame)| bindings.input(name, frame))
}

pub fn frame(rng: &mut Rng, ty: ScalarType, size: Size) -> Frame {
    let mut frame = Frame::zeroed(ty, size);
    with_element!(ty, T => frame.pixels_mut().unwrap().fill_with(|| T::from_raw(scalar(rng, ty).raw())));
    frame
}

/// A value that is now and then one of its type's awkward ones.
pub fn scalar(rng: &mut Rng, ty: ScalarType) -> Scalar {
    if !ty.is_float() {
        let least = 1 << (ty.bits() - 1);
        return match rng.u8(0..8) {
            _ if ty == Bool => rng.bool().into(),
            0 => Scalar::from_raw(ty, pick(rng, &[0, 1, u64::MAX, least, least - 1, least + 1])),
            1 => Scalar::from_raw(ty, rng.i64(-70..70) as u64),
            _ => Scalar::from_raw(ty, rng.u64(..)),
        };
    }
    let magnitude = match rng.u8(0..16) {
        0 => {
            pick(rng, &[0.0, 0.5, 1.0, 2.5, 1e-40, 1e-310, 3e38, f64::MAX, f64::INFINITY, f64::NAN])
        }
        1 => {
            2f64.powi(pick(rng, &[7, 8, 15, 16, 31, 32, 63, 64]))
                - pick(rng, &[0.0, 0.5, 1.0, 128.0])
        }
        _ => rng.f64() * 300.0,
    };
    let number = if rng.bool() { magnitude } else { -magnitude };
    if ty == F32 { (number as f32).into() } else { number.into() }
}

pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

struct StageMaker<'a> {
    rng: &'a mut Rng,
    limits: Limits,
    body: BodyBuilder,
    values: Vec<Value>,
}

impl StageMaker<'_> {
    fn make(
        &mut self,
        images: &[(ImageId, ScalarType)],
        arguments: &[(ArgumentId, ScalarType)],
    ) -> (Vec<(ImageId, Border)>, Vec<Value>) {
        // The newest image keeps the chain long, and the others make paths reconverge.
        let mut read = vec![images[images.len() - 1]];
        read.extend((0..self.rng.usize(0..=2)).map(|_| pick(self.rng, images)));
        let windows =
            read.iter().enumerate().map(|(input, &(image, ty))| (image, self.window(input, ty)));
        let windows = windows.collect();
        let mut mix = self.body.constant(0u32);
        for tap in self.values.clone() {
            mix = self.mixed(mix, tap);
        }
        for &(argument, ty) in arguments {
            let value = self.body.add(Node { op: Op::Argument(argument), ty });
            self.values.push(value);
        }
        for _ in 0..self.rng.usize(0..=self.limits.operations) {
            let value = self.operation();
            self.values.push(value);
            mix = self.mixed(mix, value);
        }
        let results =
            (0..pick(self.rng, &[1, 1, 2])).map(|position| self.result(mix, 3 + 5 * position));
        (windows, results.collect())
    }

    fn window(&mut self, input: usize, ty: ScalarType) -> Border {
        let radius = self.rng.i32(0..=self.limits.radius);
        for _ in 0..self.rng.usize(1..=3) {
            let [dx, dy] = [(); 2].map(|()| self.rng.i32(-radius..=radius));
            let tap = self.body.add(Node { op: Op::Tap(Tap { input, dx, dy }), ty });
            self.values.push(tap);
        }
        let constant = Border::Constant(scalar(self.rng, ty));
        let (clamp, mirror) = (Border::Clamp, Border::Mirror);
        pick(self.rng, &[clamp, clamp, mirror, mirror, constant, constant, Border::Wrap])
    }

    /// A hash of `mix` and `value`.
    fn mixed(&mut self, mix: Value, mut value: Value) -> Value {
        let ty = self.body.ty(value);
        if ty.is_float() {
            let scale = self.body.number(ty, 4096);
            let scaled = self.body.binary(Binary::Mul, value, scale);
            value = self.body.cast(scaled, I32);
        }
        let (value, weight) = (self.body.cast(value, U32), self.body.constant(0x9e37_79b1_u32));
        let sum = self.body.binary(Binary::Add, mix, value);
        self.body.binary(Binary::Mul, sum, weight)
    }

    /// A pixel of a random type, from the well-mixed high bits of `mix`.
    fn result(&mut self, mix: Value, rotation: u32) -> Value {
        let distance = self.body.constant(13 + rotation);
        let high = self.body.binary(Binary::Shr, mix, distance);
        let folded = self.body.binary(Binary::Xor, mix, high);
        match pick(self.rng, &TYPES) {
            Bool => {
                let half = self.body.constant(1u32 << 31);
                self.body.compare(Compare::Lt, folded, half)
            }
            ty if ty.is_float() => {
                let short = self.body.cast(folded, I16);
                let (number, divisor) = (self.body.cast(short, ty), self.body.number(ty, 97));
                self.body.binary(Binary::Div, number, divisor)
            }
            ty => self.body.cast(folded, ty),
        }
    }

    /// An earlier value or a constant, as a `ty`.
    fn operand(&mut self, ty: ScalarType) -> Value {
        if self.rng.u8(0..4) == 0 {
            return self.body.constant(scalar(self.rng, ty));
        }
        let value = pick(self.rng, &self.values);
        match (ty, self.body.ty(value)) {
            (Bool, Bool) => value,
            (Bool, other) => {
                use Compare::*;
                let limit = self.operand(other);
                self.body.compare(pick(self.rng, &[Eq, Ne, Lt, Le, Gt, Ge]), value, limit)
            }
            _ => self.body.cast(value, ty),
        }
    }

    fn operation(&mut self) -> Value {
        use {Binary::*, Unary::*};
        let ty = pick(self.rng, &TYPES);
        let (unary, binary): (&[_], &[_]) = match ty {
            Bool => (&[Not], &[And, Or, Xor]),
            F32 | F64 => {
                (&[Neg, Abs, Sqrt, Floor, Ceil, Trunc, Round, RoundTiesEven], &[Add, Sub, Mul, Div])
            }
            _ => (
                &[Neg, Not, Abs, CountOnes, LeadingZeros],
                &[Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max],
            ),
        };
        let [a, b, c] = [(); 3].map(|()| self.operand(ty));
        match self.rng.u8(0..10) {
            0 | 1 => self.body.unary(pick(self.rng, unary), a),
            2 => {
                let condition = self.operand(Bool);
                self.body.select(condition, a, b)
            }
            3 => {
                let entries = (0..self.rng.usize(1..300)).map(|_| scalar(self.rng, ty)).collect();
                let index = self.operand(U8);
                let index = self.body.cast(index, U32);
                self.body.lookup(entries, index)
            }
            4 if ty.is_float() => self.body.add(Node { op: Op::MulAdd(a, b, c), ty }),
            _ => self.body.binary(pick(self.rng, binary), a, b),
        }
    }
}
