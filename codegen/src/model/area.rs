//! The area of a plan, part by part.

use std::iter::Sum;
use std::ops::{Add, Mul};

use serde::{Deserialize, Serialize};

use super::operators::Fabric;
use crate::board::Resources;
use crate::ir::{Op, Range, Ranges, Stage, Tap};
use crate::stream::{Fifo, Kernel, Node, Pass, Plan, Stream};

/// A kernel's counters, its control registers and its handshakes.
const KERNEL_CONTROL: Usage = Usage::logic(700, 900);

/// Counts of building blocks, in the units of a board's file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Usage {
    pub luts: u64,
    pub flip_flops: u64,
    pub block_rams: u64,
    pub dsps: u64,
}

/// A stage, a reader, a writer, or what joins them, over all compute units.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    /// What people call it.
    pub name: String,
    /// Its area.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Usage {
    /// What people call each of [`Self::counts`].
    pub const NAMES: [&str; 4] = ["LUTs", "flip-flops", "block RAMs", "DSPs"];

    pub(super) const fn logic(luts: u64, flip_flops: u64) -> Self {
        Self { luts, flip_flops, block_rams: 0, dsps: 0 }
    }

    /// The fields, in their order.
    pub fn counts(self) -> [u64; 4] {
        [self.luts, self.flip_flops, self.block_rams, self.dsps]
    }

    /// The name of the resource that fills the largest share of `room`, and that share.
    pub fn fullest(self, room: Self) -> (&'static str, f64) {
        let shares = self.counts().into_iter().zip(room.counts());
        let shares = shares.map(|(used, room)| used as f64 / (room as f64).max(0.5));
        Self::NAMES
            .into_iter()
            .zip(shares)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there are four")
    }
}

impl From<Resources> for Usage {
    fn from(Resources { luts, flip_flops, block_rams, dsps, .. }: Resources) -> Self {
        let [luts, flip_flops, block_rams, dsps] =
            [luts, flip_flops, block_rams, dsps].map(u64::from);
        Self { luts, flip_flops, block_rams, dsps }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            luts: self.luts.saturating_add(other.luts),
            flip_flops: self.flip_flops.saturating_add(other.flip_flops),
            block_rams: self.block_rams.saturating_add(other.block_rams),
            dsps: self.dsps.saturating_add(other.dsps),
        }
    }
}

impl Mul<u64> for Usage {
    type Output = Self;

    fn mul(self, copies: u64) -> Self {
        let [luts, flip_flops, block_rams, dsps] = self.counts().map(|count| count * copies);
        Self { luts, flip_flops, block_rams, dsps }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

struct Surveyor<'a> {
    plan: &'a Plan<'a>,
    fabric: Fabric,
    /// The range of each image that has been computed so far.
    ranges: Vec<Option<Range>>,
}

/// The parts in the order of the data, and last the FIFOs between kernels with the kernels' control.
pub(super) fn parts(plan: &Plan<'_>) -> Vec<Part> {
    let fabric = if plan.options.is_xilinx() { Fabric::XILINX } else { Fabric::INTEL };
    let mut surveyor = Surveyor { plan, fabric, ranges: vec![None; plan.graph.images().len()] };
    let (mut parts, mut joints) = (Vec::new(), Usage::default());
    for pass in &plan.passes {
        for node in pass.nodes() {
            let mover = match node {
                Node::Reader(at) => &pass.readers[at],
                Node::Writer(at) => &pass.writers[at],
                Node::Kernel(at) => {
                    parts.extend(surveyor.stages(pass, &pass.kernels[at]));
                    continue;
                }
            };
            parts.push(Part {
                name: plan.name(pass, node),
                usage: surveyor.mover(&pass[mover.fifo]),
            });
        }
        let fifos = pass.fifos.iter().filter(|fifo| fifo.joins_kernels());
        joints = joints
            + fifos.map(|fifo| surveyor.fifo(fifo)).sum()
            + KERNEL_CONTROL * pass.kernels.len() as u64;
    }
    parts.push(Part { name: "FIFOs and control".to_owned(), usage: joints });
    parts.iter_mut().for_each(|part| part.usage = part.usage * plan.options.compute_units.into());
    parts
}

impl Surveyor<'_> {
    /// A line buffer counts for the first stage that reads its image.
    fn stages(&mut self, pass: &Pass, kernel: &Kernel) -> Vec<Part> {
        let (plan, mut unclaimed) = (self.plan, kernel.streams.clone());
        let part = |stage: &Stage| {
            let is_read =
                |stream: &mut Stream| stage.inputs.iter().any(|input| input.image == stream.image);
            let lines = unclaimed.extract_if(.., is_read).map(|stream| {
                let bits = plan.options.vector * plan.carried(stream.image).bits();
                self.fabric.store(bits, pass.tiling.most_columns.into()) * stream.lines.into()
            });
            let usage = lines.sum::<Usage>() + self.windows(stage) + self.arithmetic(stage);
            Part { name: stage.name.clone(), usage }
        };
        kernel.stages.iter().map(|&(stage, _)| &plan.graph[stage]).map(part).collect()
    }

    /// Registers for every pixel, and a multiplexer for each that a border can replace.
    fn windows(&self, stage: &Stage) -> Usage {
        let vector = self.plan.options.vector;
        let each = stage.inputs.iter().map(|input| {
            let reach = input.footprint();
            let columns = reach.left + reach.right.next_multiple_of(vector) + vector;
            let replaced = reach.along() * vector
                + reach.across() * (reach.along() + 1) * reach.right.clamp(1, vector);
            let bits = u64::from(self.plan.carried(input.image).bits());
            Usage::logic(replaced.into(), u64::from(columns) * u64::from(reach.along() + 1)) * bits
        });
        each.sum()
    }

    /// What depends on no pixel is computed once for all lanes.
    fn arithmetic(&mut self, stage: &Stage) -> Usage {
        let body = &stage.body;
        let ranges =
            Ranges::given(body, |tap: Tap| self.ranges[stage.inputs[tap.input].image.index()]);
        for (image, &value) in stage.results.iter().zip(body.results()) {
            self.ranges[image.index()] = ranges.get(value);
        }
        let mut varies: Vec<bool> = Vec::with_capacity(body.nodes().len());
        let each = body.nodes().map(|(value, node)| {
            let is_tap = matches!(node.op, Op::Tap(_));
            varies.push(is_tap || node.op.operands().any(|operand| varies[operand.index()]));
            let lanes = if varies[value.index()] { self.plan.options.vector } else { 1 };
            self.fabric.operation(body, &ranges, value) * lanes.into()
        });
        each.sum()
    }

    /// With its FIFO, and the gear between its words and the kernel's vectors.
    fn mover(&self, fifo: &Fifo) -> Usage {
        let (options, bits) = (&self.plan.options, u64::from(self.plan.width(fifo)));
        let gear = match options.vector {
            vector if vector == fifo.lanes => Usage::default(),
            vector if vector.is_power_of_two() => Usage::logic(bits / 3, bits),
            _ => Usage::logic(bits * u64::from(fifo.lanes.ilog2().div_ceil(2) + 1), 2 * bits),
        };
        self.fabric.mover(options.port_bits) + self.fifo(fifo) + gear
    }

    fn fifo(&self, fifo: &Fifo) -> Usage {
        self.fabric.store(self.plan.width(fifo), fifo.depth.into()) + Usage::logic(20, 20)
    }
}
