//! Builds a body, folding constants and sharing common subexpressions as it goes.

use rustc_hash::FxHashMap;

use super::semantics::fold;
use super::simplify::{Simpler, simplify};
use crate::ir::{
    Binary, Body, Compare, Label, Node, Op, Scalar, ScalarType, Table, TableId, Tap, Unary, Value,
    position_or_push,
};

/// A body under construction. Operands must have the types that [`Op`] states.
#[derive(Debug, Default)]
pub struct BodyBuilder {
    body: Body,
    known: FxHashMap<Node, Value>,
    operations: usize,
}

impl BodyBuilder {
    pub(super) fn with_tables(tables: Vec<Table>) -> Self {
        Self { body: Body { tables, ..Body::default() }, ..Self::default() }
    }

    /// A builder that holds `body`, to add to it, and the body's results.
    pub fn resuming(body: &Body) -> (Self, Vec<Value>) {
        let known = body.nodes().map(|(value, node)| (node, value)).collect();
        let operations = body.operation_count();
        (Self { body: body.clone(), known, operations }, body.results.clone())
    }

    /// The nodes so far.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The number of operations so far, constants aside.
    pub fn operations(&self) -> usize {
        self.operations
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> ScalarType {
        self.body[value].ty
    }

    /// The simplest value equal to `node`.
    pub fn add(&mut self, node: Node) -> Value {
        if let Some(&value) = self.known.get(&node) {
            return value;
        }
        if let Some(constant) = fold(&self.body, node) {
            return self.constant(constant);
        }
        if let Some(simpler) = simplify(&self.body, node) {
            return self.add_simpler(simpler, node.ty);
        }
        if let Some(value) = self.known_swapped(node) {
            return value;
        }
        let value = Value::new(self.body.nodes.len());
        self.body.nodes.push(node);
        self.known.insert(node, value);
        self.operations += usize::from(!matches!(node.op, Op::Const(_)));
        value
    }

    /// The bare pixel of a stage's input at `position`, or that input of an engine's body.
    pub fn input(&mut self, position: usize, ty: ScalarType) -> Value {
        self.add(Node { op: Op::Tap(Tap { input: position, dx: 0, dy: 0 }), ty })
    }

    /// A constant.
    pub fn constant(&mut self, constant: impl Into<Scalar>) -> Value {
        let constant = constant.into();
        self.add(Node { op: Op::Const(constant), ty: constant.ty() })
    }

    /// The whole number `number` as a constant of type `ty`; an integer type wraps it.
    pub fn number(&mut self, ty: ScalarType, number: i128) -> Value {
        if ty.is_float() {
            return self.real(ty, number as f64);
        }
        self.constant(Scalar::from_raw(ty, number as u64))
    }

    /// `a`, joined by `op` with a `number` of its own type.
    pub fn binary_with(&mut self, op: Binary, a: Value, number: i128) -> Value {
        let number = self.number(self.ty(a), number);
        self.binary(op, a, number)
    }

    /// `number` rounded to the float type `ty`.
    pub fn real(&mut self, ty: ScalarType, number: f64) -> Value {
        let wide = self.constant(number);
        self.cast(wide, ty)
    }

    /// A function of one value.
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.add(Node { op: Op::Unary(op, a), ty: self.ty(a) })
    }

    /// A function of two values of one type.
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        assert_eq!(self.ty(a), self.ty(b), "the operands of {op:?}");
        self.add(Node { op: Op::Binary(op, a, b), ty: self.ty(a) })
    }

    /// A comparison of two values of one type.
    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        assert_eq!(self.ty(a), self.ty(b), "the operands of {op:?}");
        self.add(Node { op: Op::Compare(op, a, b), ty: ScalarType::Bool })
    }

    /// `then` if `condition` holds, and `otherwise` if not.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        assert_eq!(self.ty(then), self.ty(otherwise), "the arms of a select");
        self.add(Node { op: Op::Select(condition, then, otherwise), ty: self.ty(then) })
    }

    /// `a as ty`.
    pub fn cast(&mut self, a: Value, ty: ScalarType) -> Value {
        self.add(Node { op: Op::Cast(a), ty })
    }

    /// The entry of `entries` at the unsigned `index`, or the last.
    pub fn lookup(&mut self, entries: Vec<Scalar>, index: Value) -> Value {
        let table = Table { entries };
        let ty = table.ty();
        let position = position_or_push(&mut self.body.tables, table);
        self.add(Node { op: Op::Lookup(TableId::new(position), index), ty })
    }

    /// What `old` is in `body`, label and all, as `op` on operands of this builder.
    pub fn copy(&mut self, body: &Body, old: Value, op: Op) -> Value {
        let new = match op {
            Op::Lookup(table, index) => self.lookup(body[table].entries.clone(), index),
            op => self.add(Node { op, ty: body[old].ty }),
        };
        body.label(old).into_iter().for_each(|label| self.label(new, label));
        new
    }

    /// The same for the pixel that lies `dx` columns to the right and `dy` rows below.
    pub fn copy_shifted(&mut self, body: &Body, old: Value, op: Op, [dx, dy]: [i32; 2]) -> Value {
        match op {
            Op::Tap(tap) => {
                self.copy(body, old, Op::Tap(Tap { dx: tap.dx + dx, dy: tap.dy + dy, ..tap }))
            }
            Op::Coordinate(axis) => {
                let own = self.copy(body, old, op);
                let distance = self.constant([dx, dy, 0][axis as usize]);
                self.binary(Binary::Add, own, distance)
            }
            op => self.copy(body, old, op),
        }
    }

    /// Starts an iteration of the marked loop here, or ends the last.
    pub fn mark(&mut self) {
        self.mark_at(self.body.nodes.len());
    }

    fn mark_at(&mut self, position: usize) {
        self.body.marks.push(position);
    }

    /// Names a value. The first declaration stays.
    pub fn label(&mut self, value: Value, label: Label) {
        let named = self.body.label(value).is_some_and(|old| old.declared || !label.declared);
        if !named && !self.body[value].op.is_leaf() {
            self.body.labels.insert(value, label);
        }
    }

    /// The body that yields `results`, without dead code.
    pub fn finish(self, results: Vec<Value>) -> Body {
        self.body.yielding(&results)
    }

    fn add_simpler(&mut self, simpler: Simpler, ty: ScalarType) -> Value {
        let op = match simpler {
            Simpler::Known(value) => return value,
            Simpler::Number(number) => return self.number(ty, number),
            Simpler::Op(op) => op,
            Simpler::WithNot(op, a, b) => Op::Binary(op, self.unary(Unary::Not, a), b),
            Simpler::Scaled(a, factor) => Op::Binary(Binary::Mul, a, self.real(ty, factor)),
        };
        self.add(Node { op, ty })
    }

    /// Operands keep their written order, so a commuted twin has to be looked up.
    fn known_swapped(&self, node: Node) -> Option<Value> {
        let op = match node.op {
            Op::Binary(op, a, b) if op.is_commutative() => Op::Binary(op, b, a),
            Op::Compare(op, a, b) => Op::Compare(op.swapped(), b, a),
            _ => return None,
        };
        self.known.get(&Node { op, ..node }).copied()
    }
}

impl Body {
    /// The same with a product and a sum for each fused multiply-add, which rounds differently.
    #[must_use]
    pub fn unfused(&self) -> Self {
        self.rewritten(|builder, _, node| match node.op {
            Op::MulAdd(a, b, c) => {
                let product = builder.binary(Binary::Mul, a, b);
                builder.binary(Binary::Add, product, c)
            }
            _ => builder.add(node),
        })
    }

    /// Builds a new body node by node. `rule` gets each old value, and its node with the operands
    /// already translated; [`BodyBuilder::add`] keeps the node as it is.
    #[must_use]
    pub fn rewritten(&self, mut rule: impl FnMut(&mut BodyBuilder, Value, Node) -> Value) -> Self {
        let mut builder = BodyBuilder::with_tables(self.tables.clone());
        let mut translated: Vec<Value> = Vec::with_capacity(self.nodes.len());
        let mut starts = Vec::with_capacity(self.nodes.len() + 1);
        for (old, node) in self.nodes() {
            starts.push(builder.body().nodes.len());
            let op = node.op.map_operands(|operand| translated[operand.index()]);
            let new = rule(&mut builder, old, Node { op, ..node });
            if let Some(label) = self.label(old) {
                builder.label(new, label);
            }
            translated.push(new);
        }
        starts.push(builder.body().nodes.len());
        self.marks.iter().for_each(|&mark| builder.mark_at(starts[mark]));
        builder.finish(self.results.iter().map(|result| translated[result.index()]).collect())
    }
}
