//! The computation of one pixel.

use std::collections::BTreeMap;
use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use crate::ir::{ArgumentId, Axis, Op, Scalar, ScalarType, TableId, Tap, Value};

/// One operation and the type of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// The operation.
    pub op: Op,
    /// The type of its result.
    pub ty: ScalarType,
}

/// The user's variable that held a value, kept so that the output reads like the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The variable's name.
    pub name: &'static str,
    /// Whether a `let` introduced it, which makes it worth a line of its own.
    pub declared: bool,
}

/// Constants that are read at a data-dependent index.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// At least one value, all of one type.
    pub entries: Vec<Scalar>,
}

/// Straight-line code from taps and arguments to results. Each value follows its operands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Body {
    pub(super) nodes: Vec<Node>,
    pub(super) tables: Vec<Table>,
    pub(super) labels: BTreeMap<Value, Label>,
    pub(super) results: Vec<Value>,
    /// Among the nodes, where each iteration of the loop marked `#[unroll]` starts, and its end.
    pub(super) marks: Vec<usize>,
}

impl Body {
    /// Every value with its node, operands first.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = (Value, Node)> + '_ {
        self.nodes.iter().enumerate().map(|(index, &node)| (Value::new(index), node))
    }

    /// The values that the body yields.
    pub fn results(&self) -> &[Value] {
        &self.results
    }

    /// The constant tables, in the order of their handles.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// The user's name for a value.
    pub fn label(&self, value: Value) -> Option<Label> {
        self.labels.get(&value).copied()
    }

    /// The value, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<Scalar> {
        match self[value].op {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }

    /// The pixels that the body reads, each once.
    pub fn taps(&self) -> impl Iterator<Item = Tap> + '_ {
        self.nodes.iter().filter_map(|node| match node.op {
            Op::Tap(tap) => Some(tap),
            _ => None,
        })
    }

    /// The run-time arguments that the body reads, each once.
    pub fn arguments(&self) -> impl Iterator<Item = ArgumentId> + '_ {
        self.nodes.iter().filter_map(|node| match node.op {
            Op::Argument(argument) => Some(argument),
            _ => None,
        })
    }

    /// The coordinates that the body reads, each once.
    pub fn coordinates(&self) -> impl Iterator<Item = Axis> + '_ {
        self.nodes.iter().filter_map(|node| match node.op {
            Op::Coordinate(axis) => Some(axis),
            _ => None,
        })
    }

    /// Whether it reads the pixel's position along `axis`.
    pub fn reads_coordinate(&self, axis: Axis) -> bool {
        self.coordinates().any(|own| own == axis)
    }

    /// The position of the run-time table behind each entry that the body reads.
    pub fn tables_read(&self) -> impl Iterator<Item = usize> + '_ {
        self.nodes.iter().filter_map(|node| match node.op {
            Op::Entry(table, _) => Some(table),
            _ => None,
        })
    }

    /// The nodes of each iteration of the loop that is marked `#[unroll]`, if there is one.
    pub fn marked_iterations(&self) -> impl ExactSizeIterator<Item = Range<usize>> + '_ {
        self.marks.windows(2).map(|pair| pair[0]..pair[1])
    }

    /// The number of operations, leaves aside.
    pub fn operation_count(&self) -> usize {
        self.nodes.iter().filter(|node| !node.op.is_leaf()).count()
    }

    /// The operations whose result differs from pixel to pixel. A compiler does the others only once.
    pub fn varying(&self) -> impl Iterator<Item = Op> + '_ {
        let mut varies = Vec::with_capacity(self.nodes.len());
        self.nodes.iter().filter_map(move |&Node { op, .. }| {
            let follows = op.operands().any(|operand: Value| varies[operand.index()]);
            varies.push(follows || matches!(op, Op::Tap(_) | Op::Coordinate(_)));
            follows.then_some(op)
        })
    }

    /// Whether any value's type passes `test`.
    pub fn has_type(&self, test: impl Fn(ScalarType) -> bool) -> bool {
        self.nodes.iter().any(|node| test(node.ty))
    }

    /// How often each value is an operand or a result.
    pub fn use_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.nodes.len()];
        let operands = self.nodes.iter().flat_map(|node| node.op.operands());
        for value in operands.chain(self.results.iter().copied()) {
            counts[value.index()] += 1;
        }
        counts
    }

    /// The same computation with each tap on input `i` moved to input `inputs[i]`, and each entry
    /// likewise. Reads that become equal are shared; nothing else is simplified, so every input is
    /// still read.
    pub(in crate::ir) fn with_inputs_moved(&self, inputs: &[usize], tables: &[usize]) -> Self {
        let mut moved = self.clone();
        let mut first_of: FxHashMap<Op, Value> = FxHashMap::default();
        let mut shared: Vec<Value> = Vec::with_capacity(self.nodes.len());
        for (value, node) in self.nodes() {
            let op = match node.op.map_operands(|operand| shared[operand.index()]) {
                Op::Tap(tap) => Op::Tap(Tap { input: inputs[tap.input], ..tap }),
                Op::Entry(table, index) => Op::Entry(tables[table], index),
                op => op,
            };
            let is_read = matches!(op, Op::Tap(_) | Op::Entry(..));
            shared.push(if is_read { *first_of.entry(op).or_insert(value) } else { value });
            moved.nodes[value.index()].op = op;
        }
        moved.yielding(&self.results.iter().map(|old| shared[old.index()]).collect::<Vec<_>>())
    }

    /// The body that yields `results`, with all that they do not need removed.
    #[must_use]
    pub fn yielding(&self, results: &[Value]) -> Self {
        let mut needed = vec![false; self.nodes.len()];
        results.iter().for_each(|result| needed[result.index()] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if needed[index] {
                node.op.operands().for_each(|operand| needed[operand.index()] = true);
            }
        }

        let mut kept = Self::default();
        let mut moved = vec![Value::new(0); self.nodes.len()];
        let mut moved_tables = vec![None; self.tables.len()];
        for (old, node) in self.nodes().filter(|(old, _)| needed[old.index()]) {
            let mut op = node.op.map_operands(|operand| moved[operand.index()]);
            if let Op::Lookup(table, _) = &mut op {
                *table = *moved_tables[table.index()].get_or_insert_with(|| {
                    kept.tables.push(self[*table].clone());
                    TableId::new(kept.tables.len() - 1)
                });
            }
            moved[old.index()] = Value::new(kept.nodes.len());
            kept.nodes.push(Node { op, ..node });
            kept.labels.extend(self.label(old).map(|label| (moved[old.index()], label)));
        }
        let olds: Vec<_> = (0..needed.len()).filter(|&old| needed[old]).collect();
        kept.marks =
            self.marks.iter().map(|&mark| olds.partition_point(|&old| old < mark)).collect();
        kept.results = results.iter().map(|result| moved[result.index()]).collect();
        kept
    }
}

impl Index<Value> for Body {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl Index<TableId> for Body {
    type Output = Table;

    fn index(&self, table: TableId) -> &Table {
        &self.tables[table.index()]
    }
}

impl Table {
    /// The type of the entries.
    pub fn ty(&self) -> ScalarType {
        self.entries[0].ty()
    }
}
