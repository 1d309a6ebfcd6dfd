//! What a part costs on the target: area on an FPGA, and instructions on a GPU or a CPU.

use rustc_hash::{FxHashMap, FxHashSet};
use stencl_manifest::Target;

use super::part::{Part, Source, Window};
use super::split::Analysis;
use super::{lanes, running};
use crate::ir::{Binary, Body, Border, Graph, Op, Range, Ranges, Reach, Sharing, Tap};
use crate::passes::Chip;

/// A line of one bit takes a ninth of a block RAM, of which a chip has one for some 300 LUTs.
const LUTS_FOR_A_LINE: f64 = 35.0;
/// The counters of one more stage.
const LUTS_FOR_A_STAGE: f64 = 60.0;
/// A split has to leave a GPU or a CPU at most this share of the instructions, since those are only counted roughly.
const MOST_OF_THE_INSTRUCTIONS: f64 = 0.7;
/// The same where arithmetic is what it waits for, as a CPU always does.
const MOST_IF_BUSY: f64 = 0.85;
/// It has to save so many of them too. A shorter body waits for memory anyway.
const LEAST_GAIN: f64 = 16.0;

/// The operations for each byte from which a pipeline is busy. A narrow pixel counts as so many bytes,
/// since two of them share an instruction.
const BUSY_OPERATIONS: usize = 10;
const LEAST_BYTES: usize = 8;

/// The rows of one column that a GPU's registers hold.
const MOST_ROWS: u32 = 128;

/// The most lanes that share one body, and the most nodes that they may have before they do.
const MOST_LANES: u32 = 8;
const MOST_NODES: usize = 2048;
/// Sharing makes the source longer, so it has to leave at most this share of the arithmetic.
const MOST_OF_THE_ARITHMETIC: f64 = 0.85;

/// What makes an operation outweigh all storage.
const OUTWEIGHING: f64 = 1e5;

/// The footprint of each window that a part reads.
type Reaches = FxHashMap<usize, Reach>;

/// For the parts of one stage.
pub(super) struct Costs<'a> {
    pub target: Target,
    pub chip: Option<&'a dyn Chip>,
    /// The pixels in an FPGA's vector.
    pub lanes: u32,
    pub regroups_floats: bool,
    /// Whether any saving of arithmetic is worth any memory.
    pub spends_memory: bool,
    /// Whether it has no layers, whose rows would follow each other too closely for a running sum to fill.
    pub is_flat: bool,
    /// Whether the pipeline as a whole waits for its arithmetic, so that a short body counts too.
    pub is_busy: bool,
}

impl Costs<'_> {
    /// Whether to change a stage that costs `before`.
    pub(super) fn is_worth(&self, after: f64, before: f64) -> bool {
        match self.chip {
            Some(_) => after <= before,
            None if self.spends_memory => after < before,
            None if self.target == Target::Cpu || self.is_busy => {
                after <= (MOST_IF_BUSY * before).min(before - LEAST_GAIN / 2.0)
            }
            None => after <= (MOST_OF_THE_INSTRUCTIONS * before).min(before - LEAST_GAIN),
        }
    }

    /// Whether the windows of a part on others fit. If not, a GPU keeps partial results in their
    /// place, which it can only do for a stage that follows the rows as they arrive.
    pub(super) fn holds_windows(&self, part: &Part) -> bool {
        let is_made = |input: &usize| matches!(part.windows[*input].source, Source::Part { .. });
        let rows = reaches(part).into_iter().filter(|(input, _)| is_made(input));
        self.target != Target::Gpu || rows.map(|(_, reach)| reach.along()).sum::<u32>() <= MOST_ROWS
    }

    pub(super) fn of(&self, part: &Part) -> f64 {
        match self.chip {
            Some(_) => self.shared(part).0,
            None => self.instructions(part, &reaches(part)),
        }
    }

    /// Its least area on an FPGA, and how it gets there.
    pub(super) fn shared(&self, part: &Part) -> (f64, Sharing) {
        let (body, reaches, analysis) =
            (&part.body, reaches(part), Analysis::new(part, self.regroups_floats));
        let (alone, mut ways) = (self.arithmetic(part, &Sharing::None), Vec::new());
        // A table has a port for each lane.
        if body.tables_read().next().is_none() {
            let fits = |&lanes: &u32| {
                self.lanes.is_multiple_of(lanes)
                    && lanes as usize * body.nodes().len() <= MOST_NODES
            };
            let lanes = (2..=MOST_LANES)
                .rfind(fits)
                .filter(|_| reaches.values().any(|reach| reach.across() > 0));
            ways.extend(lanes.map(|lanes| {
                Sharing::Lanes(lanes, lanes::side_by_side(body, &analysis.folds, lanes))
            }));
            if self.is_flat
                && reaches.values().any(|reach| reach.along() + 1 >= running::FEWEST_ROWS as u32)
            {
                ways.extend(running::sharing(&analysis, &part.ranges()));
            }
        }
        let priced = ways.into_iter().map(|sharing| (self.arithmetic(part, &sharing), sharing));
        let gains = priced.filter(|(area, _)| *area < MOST_OF_THE_ARITHMETIC * alone);
        let whole = |(area, sharing)| (area + self.storage(part, &reaches, &sharing), sharing);
        [(alone, Sharing::None)]
            .into_iter()
            .chain(gains)
            .map(whole)
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there is one")
    }

    fn arithmetic(&self, part: &Part, sharing: &Sharing) -> f64 {
        let (body, lanes) = sharing.body().unwrap_or((&part.body, 1));
        let ranges = Ranges::given(body, |tap| {
            sharing.range(tap.input, part.windows.len(), |at| part.windows[at].range)
        });
        let each = |chip: &dyn Chip| {
            body.nodes()
                .map(|(value, node)| self.weighed(node.op, chip.area(body, &ranges, value)))
                .sum::<f64>()
        };
        self.chip.map_or(0.0, each) * f64::from(self.lanes / lanes)
    }

    /// The area of all else: its line buffers, its registers and its borders.
    fn storage(&self, part: &Part, reaches: &Reaches, sharing: &Sharing) -> f64 {
        let lanes = self.lanes;
        let window = |(&input, reach): (&usize, &Reach)| {
            let Window { ty, range, .. } = part.windows[input];
            let (bits, rows) = (range.map_or(ty.bits(), Range::bits), reach.along() + 1);
            let multiplexers = sharing.row_multiplexers(input, reach.along()) * lanes
                + reach.across() * rows * reach.right.clamp(1, lanes);
            let registers = (reach.across() + lanes) * rows;
            f64::from(bits)
                * (f64::from(multiplexers)
                    + f64::from(registers) / 4.0
                    + f64::from(reach.along()) * LUTS_FOR_A_LINE)
        };
        let carried: u32 = sharing.runs().iter().map(|run| run.range.bits()).sum();
        let counters = if part.is_inner() { LUTS_FOR_A_STAGE } else { 0.0 };
        reaches.iter().map(window).sum::<f64>() + f64::from(carried) * LUTS_FOR_A_LINE + counters
    }

    fn weighed(&self, op: Op, cost: f64) -> f64 {
        let counts =
            self.spends_memory && cost > 0.0 && !op.is_leaf() && !matches!(op, Op::Select(..));
        if counts { cost + OUTWEIGHING } else { cost }
    }

    fn instructions(&self, part: &Part, reaches: &Reaches) -> f64 {
        let is_gpu = self.target == Target::Gpu;
        let loads = loads_on_a_cpu(&part.body);
        let operation = |op: Op| match op {
            Op::Const(_) | Op::Argument(_) | Op::Cast(_) | Op::Bitcast(_) => 0.0,
            // A GPU keeps its window in registers, and a CPU loads each tap.
            Op::Tap(_) if is_gpu => 0.25,
            Op::Tap(tap) => loads(tap),
            Op::Binary(Binary::Div | Binary::Rem, ..) => 4.0,
            _ if op.is_transcendental() => 8.0,
            _ => 1.0,
        };
        let made = || {
            reaches.iter().filter(|&(&input, reach)| {
                !reach.is_point() && matches!(part.windows[input].source, Source::Part { .. })
            })
        };
        // Such an image goes through memory.
        let wraps = |&(&input, reach): &(&usize, &Reach)| {
            let mut axes =
                [reach.across(), reach.along()].into_iter().zip(part.windows[input].border.0);
            axes.any(|(beside, border)| beside > 0 && border == Border::Wrap)
        };
        let wrapped = made().filter(wraps).count();
        // A GPU fetches the columns beside its own from other work-items, and the more it holds of them,
        // the fewer pixels share that. It computes the rows above and below its strip again.
        let [columns, rows] = [Reach::across, Reach::along]
            .map(|side| f64::from(made().map(|(_, &reach)| side(reach)).sum::<u32>()));
        let halos =
            if is_gpu { columns * (16.0 + columns.min(32.0)) / 64.0 + rows / 2.0 } else { 0.0 };
        // Once a GPU's kernel is a chain anyway, one more image costs it only registers.
        let each = if is_gpu && self.is_busy { 1.0 } else { 2.0 };
        let stores =
            if part.is_inner() { each * (1.0 + part.body.results().len() as f64) } else { 0.0 };
        part.body.nodes().map(|(_, node)| self.weighed(node.op, operation(node.op))).sum::<f64>()
            + 24.0 * wrapped as f64
            + halos
            + stores
    }
}

/// Whether `graph` has more arithmetic than a GPU does while it moves the pixels of the ports.
pub(super) fn is_busy(graph: &Graph) -> bool {
    let ports = graph.inputs().iter().chain(graph.outputs());
    let bytes: usize = ports.map(|&image| graph[image].ty.bytes()).sum();
    let nodes = graph.stages().flat_map(|(_, stage)| stage.body.nodes());
    let cycles = |op| match op {
        Op::Binary(Binary::Min | Binary::Max, ..) => 2,
        _ => usize::from(!op.is_leaf()),
    };
    let operations: usize = nodes.map(|(_, node)| cycles(node.op)).sum();
    operations > BUSY_OPERATIONS * bytes.max(LEAST_BYTES)
}

/// What each tap costs a CPU. One beside the pixel's column straddles two cache lines. A body that does
/// little with each is computed for four rows at once, which share their loads and their partial folds.
fn loads_on_a_cpu(body: &Body) -> impl Fn(Tap) -> f64 {
    let taps: FxHashSet<_> = body.taps().collect();
    let is_light = body.operation_count() <= 4 * taps.len();
    move |tap| {
        let alone = if tap.dx == 0 { 1.0 } else { 2.0 };
        let is_shared = is_light && taps.contains(&Tap { dy: tap.dy - 1, ..tap });
        if is_shared { alone / 4.0 - 0.5 } else { alone }
    }
}

fn reaches(part: &Part) -> Reaches {
    let mut reaches = Reaches::default();
    for tap in part.body.taps() {
        let reach = part.windows[tap.input].border.footprint(Reach::to(tap.dx, tap.dy));
        reaches.entry(tap.input).and_modify(|all| *all = all.union(reach)).or_insert(reach);
    }
    reaches
}
