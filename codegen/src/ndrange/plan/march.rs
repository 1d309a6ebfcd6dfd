//! `strategy=march`: a work-group takes a tile through plane after plane, for a whole chain of stages.
//! That fuses what the other strategies cannot: windows across layers, and across an edge that wraps.

use super::chain::{Chain, Link, Ring};
use super::fused::{MAX_BUFFERS, MAX_STAGES};
use super::group::Group;
use super::shape::{GPU_ACCESS_BYTES, LOCAL_BYTES};
use crate::ir::{Extent, Graph, ImageId, Reach, StageId, Steps, tile_grid};
use crate::ndrange::context::Context;
use crate::schedule::{Settings, Strategy, WorkGroup};

/// The 32-bit registers of a work-group, and the most of one work-item.
const GROUP_REGISTERS: u32 = 1 << 16;
const ITEM_REGISTERS: u32 = 224;
/// Those that go to addresses and to the arithmetic itself.
const SPARE_REGISTERS: u32 = 32;
/// What it costs to write or read a pixel in local memory, in operations.
const LOCAL_OPERATIONS: f64 = 2.0;
/// The share of a halo's loads that miss the cache.
const HALO_MISSES: f64 = 0.5;
/// The cores of a large GPU, each of which has the registers of one work-group at least.
const CORES: u32 = 128;

/// One kernel's stages and shape.
#[derive(Clone, Debug)]
pub struct March {
    pub group: Group,
    pub chain: Chain,
    /// The columns and rows that a work-item holds of each plane.
    pub patch: [u32; 2],
    pub work_group: [u32; 2],
    /// The planes that a work-group finishes.
    pub planes: u32,
    pub handover: Option<Handover>,
}

/// The ports that stand for the state of time steps, in their first round and in their last.
#[derive(Clone, Debug)]
pub struct Handover {
    pub steps: Steps,
    pub unroll: u32,
    /// Each image of the state, with its channel of a port.
    pub first: Vec<[ImageId; 2]>,
    pub last: Vec<[ImageId; 2]>,
    /// The copies that the manifest still names as the first state.
    pub unwritten: Vec<ImageId>,
}

impl March {
    /// The best shape that the user's keys allow, or why there is none. None if no march does such stages.
    pub(super) fn new(
        context: &Context<'_>,
        ids: &[StageId],
        settings: &Settings,
    ) -> Option<Result<Self, &'static str>> {
        let graph = context.graph;
        let chain = Chain::new(graph, ids)?;
        let group = Group::new(graph, ids);
        let Group { inputs, outputs, tables, .. } = &group;
        if ids.len() > MAX_STAGES || inputs.len() + outputs.len() + tables.len() > MAX_BUFFERS {
            return None;
        }
        let widest = inputs.iter().chain(outputs).map(|&image| graph[image].ty.bytes()).max()?;
        let full = (GPU_ACCESS_BYTES / widest as u32).min(4);
        let is_volume = group.extent.is_volume();
        let shapes: &[_] = match is_volume {
            true if !chain.is_shared => &[([full, 1], [32, 4])],
            true => &[
                ([full, 4], [16, 16]),
                ([full, 2], [16, 16]),
                ([full, 1], [16, 32]),
                ([full, 1], [16, 16]),
                ([1, 1], [16, 16]),
            ],
            false => &[([2, 1], [64, 1]), ([1, 1], [128, 1])],
        };
        let shaped = |&([columns, rows], work_group): &([u32; 2], [u32; 2])| {
            let rows = settings.rows.filter(|_| is_volume).unwrap_or(rows);
            let mut march = Self {
                group: group.clone(),
                chain: chain.clone(),
                patch: [settings.vector.unwrap_or(columns), rows],
                work_group: settings.work_group.map_or(work_group, |size| size.0),
                planes: 1,
                handover: None,
            };
            march.check(graph)?;
            march.planes =
                settings.rows.filter(|_| !is_volume).unwrap_or_else(|| march.usual_planes(context));
            Ok((march.cost(context), march))
        };
        let better = |a: Result<(f64, Self), _>, b: Result<(f64, Self), _>| match (&a, &b) {
            (Ok(first), Ok(second)) if first.0 <= second.0 => a,
            (Ok(_), Err(_)) => a,
            _ => b,
        };
        Some(shapes.iter().map(shaped).reduce(better)?.map(|(_, march)| march))
    }

    fn check(&self, graph: &Graph) -> Result<(), &'static str> {
        let ([columns, rows], apron) = (self.held(), self.apron());
        if !self.is_volume() && self.work_group[1] > 1 {
            Err("a flat image takes one row of work-items; try `work_group=128`")
        } else if columns <= apron.across() || rows <= apron.along() {
            Err("its halo fills the tile; raise `work_group`, `vector` or `rows`")
        } else if self.exchange_bytes(graph) > LOCAL_BYTES {
            Err("its tiles exceed 32 KiB of local memory; lower `vector`, `rows` or `work_group`")
        } else if self.registers(graph) > ITEM_REGISTERS.min(GROUP_REGISTERS / self.items()) {
            Err("its planes do not fit registers; lower `vector`, `rows` or `work_group`")
        } else {
            Ok(())
        }
    }

    /// Enough to make up for the steps before the first, unless that leaves a GPU idle.
    fn usual_planes(&self, context: &Context<'_>) -> u32 {
        let longest = if self.chain.is_shared { 64 } else { 32 };
        let most = (16 * self.chain.span().lead()).next_power_of_two().clamp(16, longest);
        let shorter = (0..5).map(|halvings| most >> halvings);
        let rated = shorter.map(|planes| (self.repeats(context, planes), planes));
        rated.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(most, |(_, planes)| planes)
    }

    /// How often a GPU could compute each pixel in the time that it takes, if work-groups finish so many `planes`.
    fn repeats(&self, context: &Context<'_>, planes: u32) -> f64 {
        let (held, share, lead) = (self.held(), self.share(), self.chain.span().lead());
        let work = |planes: u32| area(held) * f64::from(planes + lead);
        let Some(size) = context.schedule.size.map(|frame| self.group.extent.at(frame)) else {
            return work(planes) / (area(share) * f64::from(planes));
        };
        let [height, length] =
            if self.is_volume() { [size.height, size.layers] } else { [1, size.height] };
        let tiles = |axis: usize, side: u32| {
            let spared = if self.chain.wraps(axis) { 0 } else { held[axis] - share[axis] };
            side.saturating_sub(spared).div_ceil(share[axis]).max(1)
        };
        let groups =
            area([tiles(0, size.width), tiles(1, height)]) * f64::from(length.div_ceil(planes));
        let registers = self.items() * self.registers(context.graph);
        let at_once = f64::from(CORES * (GROUP_REGISTERS / registers));
        // On average, the last work-groups leave half of the GPU idle.
        (groups + at_once / 2.0).max(at_once) * work(planes.min(length)) / size.pixels() as f64
    }

    pub fn is_volume(&self) -> bool {
        self.group.extent.is_volume()
    }

    /// The images that need a buffer because of it.
    pub fn writes(&self) -> Vec<ImageId> {
        let unwritten = self.handover.iter().flat_map(|handover| &handover.unwritten);
        self.group.outputs.iter().chain(unwritten).copied().collect()
    }

    pub fn items(&self) -> u32 {
        self.work_group[0] * self.work_group[1]
    }

    /// The columns and rows of a plane that a work-group holds.
    pub fn held(&self) -> [u32; 2] {
        [0, 1].map(|axis| self.patch[axis] * self.work_group[axis])
    }

    /// Those at its sides that only serve the others: the halo, in whole patches.
    pub fn apron(&self) -> Reach {
        let (Reach { left, right, up, down }, [columns, rows]) =
            (self.chain.span().halo, self.patch);
        let [left, right] = [left, right].map(|side| side.next_multiple_of(columns));
        let [up, down] = [up, down].map(|side| side.next_multiple_of(rows));
        Reach { left, right, up, down }
    }

    /// Those that it finishes.
    fn share(&self) -> [u32; 2] {
        let ([columns, rows], apron) = (self.held(), self.apron());
        [columns - apron.across(), rows - apron.along()]
    }

    /// The columns, rows and layers of the frame that a work-group finishes.
    pub fn tile(&self) -> [u32; 3] {
        let [columns, rows] = self.share();
        match self.is_volume() {
            true => [columns, rows, self.planes],
            false => [columns, self.planes, 1],
        }
    }

    /// The image that its grid covers: one layer for each that work-groups start at.
    pub fn grid(&self) -> Extent {
        tile_grid(self.group.extent, [1, 1, self.tile()[2]])
    }

    /// The keys that give this shape.
    pub fn settings(&self) -> Settings {
        Settings {
            strategy: Some(Strategy::March),
            vector: Some(self.patch[0]),
            rows: Some(if self.is_volume() { self.patch[1] } else { self.planes }),
            work_group: Some(WorkGroup(self.work_group)),
            ..Settings::default()
        }
    }

    /// The local memory for a plane of a ring.
    pub fn plane_bytes(&self, graph: &Graph, ring: usize) -> u32 {
        let pixels = (self.patch[0] * self.patch[1]).saturating_mul(self.items());
        pixels
            .saturating_mul(graph[self.chain.rings[ring].image].ty.bytes() as u32)
            .min(1 << 24)
            .next_multiple_of(8)
    }

    /// The local memory for the largest exchange.
    pub fn exchange_bytes(&self, graph: &Graph) -> u32 {
        let bytes = |link: &Link| {
            link.exchanges
                .iter()
                .map(|&ring| self.plane_bytes(graph, ring))
                .fold(0, u32::saturating_add)
        };
        self.chain.links.iter().filter(|_| self.chain.is_shared).map(bytes).max().unwrap_or(0)
    }

    /// Whether two exchanges fit local memory, so that each needs only one barrier.
    pub fn alternates(&self, graph: &Graph) -> bool {
        self.chain.exchange_count() > 1 && 2 * self.exchange_bytes(graph) <= LOCAL_BYTES
    }

    /// Whether a compiler has few registers to spare.
    pub fn is_crowded(&self, graph: &Graph) -> bool {
        self.registers(graph) + SPARE_REGISTERS > ITEM_REGISTERS
    }

    /// The pixels of a ring's margins, but for their corners.
    fn margin_pixels(&self, ring: &Ring) -> u32 {
        ring.margins.across() * self.patch[1] + ring.margins.along() * self.patch[0]
    }

    /// The 32-bit registers of a work-item: what it keeps from step to step, and what its largest stage adds.
    fn registers(&self, graph: &Graph) -> u32 {
        let words = |image: ImageId| graph[image].ty.bytes().div_ceil(4) as u32;
        let (pixels, rings) = (self.patch[0] * self.patch[1], &self.chain.rings);
        let kept = rings.iter().map(|ring| {
            let with_margins = ring.exchanged.map_or(0, |at| at.abs_diff(ring.oldest_margins));
            let planes = ring.depth() - u32::from(!ring.is_loaded);
            words(ring.image) * (planes * pixels + with_margins * self.margin_pixels(ring))
        });
        let passing = self.chain.links.iter().map(|link| {
            let margins = link.exchanges.iter().map(|&at| &rings[at]);
            let margins = margins.map(|ring| words(ring.image) * self.margin_pixels(ring));
            let results = graph[link.id].results.iter().map(|&image| words(image) * pixels);
            margins.chain(results).sum()
        });
        kept.sum::<u32>() + passing.max().unwrap_or(0) + SPARE_REGISTERS
    }

    /// The time for one pixel, in operations: its traffic plus its arithmetic, halos included.
    pub(super) fn cost(&self, context: &Context<'_>) -> f64 {
        let Self { group, chain, .. } = self;
        let repeats = self.repeats(context, self.planes);
        let bytes = |images: &[ImageId]| {
            images.iter().map(|&image| context.graph[image].ty.bytes() as f64).sum::<f64>()
        };
        let traffic =
            bytes(&group.inputs) * (1.0 + HALO_MISSES * (repeats - 1.0)) + bytes(&group.outputs);
        let computing =
            chain.links.iter().map(|link| context.usual_body(link.id).operation_count());
        let borrowed: u32 = chain.rings.iter().map(|ring| self.margin_pixels(ring)).sum();
        let exchanging = 2.0 * LOCAL_OPERATIONS * f64::from(borrowed) / area(self.patch);
        traffic * context.operations_per_byte()
            + (computing.sum::<usize>() as f64 + exchanging) * repeats
            + context.launch_cost(group.extent)
    }
}

fn area([columns, rows]: [u32; 2]) -> f64 {
    f64::from(columns) * f64::from(rows)
}
