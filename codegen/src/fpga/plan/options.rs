//! The schedule keys of an FPGA target: their defaults, and the values that make no sense.

use std::collections::BTreeMap;
use std::sync::Arc;

use stencl_manifest::{Size, Target, Tlast};

use super::{Blocking, Recurrence};
use crate::board::Zynq;
use crate::fpga::dialect::{Dialect, Mode, StreamPorts};
use crate::ir::{Extent, Gives, Graph, ScalarType, Stage, StageId};
use crate::schedule::{Banks, Depth, InterfaceKind, Layout, LineBuffer, Math, Schedule};
use crate::{Board, Error};

const WIDEST_PORT: u32 = 512;
/// The words in a burst, unless the key `burst` is set.
pub const DEFAULT_BURST: u32 = 16;
const DEFAULT_MAX_WIDTH: u32 = 4096;
/// A wider frame that is baked in goes through in strips, unless `max_width` says otherwise.
const WIDEST_DEFAULT: u32 = 16384;
/// By default a vector of the widest port has this many bits, a quarter of a DDR bank's rate...
const DEFAULT_VECTOR_BITS: u32 = 128;
/// ...unless that would lay out more operations than this.
const DEFAULT_OPERATIONS: usize = 4096;
/// The columns and rows of a volume's tile by default, whose every plane buffer holds one layer.
const DEFAULT_PLANE: [u32; 2] = [512, 64];
/// The rows of a volume by default, if a list or a stream port needs it in one tile.
const WHOLE_ROWS: u32 = 256;
/// The keys that are about memory ports, or about cutting a design into kernels and passes.
const MEMORY_KEYS: [&str; 7] =
    ["port_bits", "burst", "banks", "max_kernels", "recompute", "autorun", "resampling"];

/// The choices that a plan is made for.
#[derive(Clone, Debug)]
pub struct Options {
    /// The target's name.
    pub target: Target,
    /// What it can do.
    pub dialect: &'static Dialect,
    /// The board, if one was named.
    pub board: Option<Arc<Board>>,
    /// The frame size, if it is baked in.
    pub size: Option<Size>,
    /// Pixels per cycle, in each compute unit.
    pub vector: u32,
    /// What TLAST ends, if images go through stream ports and not through memory.
    pub tlast: Option<Tlast>,
    /// Bits in a memory word.
    pub port_bits: u32,
    /// The words in a burst that were asked for; see [`Self::burst_words`].
    pub burst: u32,
    /// How buffers are laid over banks.
    pub banks: Banks,
    /// The depth of every FIFO, unless each gets its own.
    pub channel_depth: Depth,
    /// Copies of the pipeline, each for a band of rows.
    pub compute_units: u32,
    /// The most kernels in the source. A plan has filled it in, for the targets that have it.
    pub max_kernels: Option<u32>,
    /// The widest frame that goes through in one strip.
    pub max_width: u32,
    /// For volumes, the most rows that a tile keeps.
    pub max_height: Option<u32>,
    /// How the channels of ports lie in memory.
    pub layout: Layout,
    /// Whether a later pass computes again what follows from the inputs alone.
    pub recompute: bool,
    /// Whether an image that changes its size stays in the stream, if the key says.
    resampling: Option<InterfaceKind>,
    /// The clock to ask the vendor's compiler for, in MHz.
    pub clock: Option<u32>,
    /// Whether the stages' kernels start by themselves.
    pub autorun: bool,
    /// What the compiler may do to each stage's floats.
    pub math: Vec<Math>,
    /// Whether each stage asks for circular line buffers.
    pub circular: Vec<bool>,
    /// The architecture of each gather, contraction and scatter.
    pub engines: BTreeMap<StageId, Blocking>,
    /// The iterations of each stage's marked loop that lie side by side, unless all do.
    unroll: Vec<Option<u32>>,
}

impl Options {
    pub(super) fn resolve(
        graph: &Graph,
        schedule: &Schedule,
        target: Target,
    ) -> Result<Self, Error> {
        let no_fpga = || Error::setting(format!("`{target}` is no FPGA target"));
        let dialect = Dialect::on(target, schedule.board.as_deref()).ok_or_else(no_fpga)?;
        let (keys, streams) = (schedule.for_design(), schedule.has_stream_ports(target));
        check_interface(schedule, (target, dialect))?;
        check_effect(graph, schedule, (target, dialect))?;
        let [default_width, max_height] = default_tile(graph, schedule.size, streams);
        let zynq = schedule.board.as_ref().and_then(|board| board.zynq.as_ref());
        let widest_port = widest_port(schedule);
        if let Some(bits) = keys.port_bits.filter(|&bits| bits > widest_port) {
            return Err(Error::setting(format!(
                "`port_bits` is {bits}, and a port of this board carries {widest_port}; leave it out"
            )));
        }
        // The streams of a Zynq's overlay come from DMAs.
        let default_tlast =
            if zynq.is_some() && !dialect.is_rtl() { Tlast::Frame } else { Tlast::Row };
        let max_width = keys.max_width.unwrap_or(default_width);
        let stages = || graph.stages().map(|(_, stage)| stage);
        let is_circular =
            |stage| schedule.for_stage(stage).line_buffer == Some(LineBuffer::Circular);
        let engines = graph.engines().map(|(id, engine)| {
            let keys = schedule.for_engine(graph, &graph[id]);
            Ok((id, Blocking::new(graph, id, engine, &keys, max_width)?))
        });
        Ok(Self {
            engines: engines.collect::<Result<_, Error>>()?,
            target,
            dialect,
            board: schedule.board.clone(),
            size: schedule.size,
            vector: Self::vector(graph, schedule, target),
            tlast: streams.then(|| keys.tlast.unwrap_or(default_tlast)),
            port_bits: keys.port_bits.unwrap_or(widest_port),
            burst: keys.burst.unwrap_or(DEFAULT_BURST),
            banks: keys.banks.unwrap_or(Banks::Auto),
            channel_depth: keys.channel_depth.unwrap_or(Depth::Auto),
            compute_units: keys.compute_units.filter(|_| !streams).unwrap_or(1),
            max_kernels: keys.max_kernels.filter(|_| !dialect.has_blocks()),
            max_width,
            max_height: has_volume(graph).then(|| keys.max_height.unwrap_or(max_height)),
            layout: schedule.layout(target),
            recompute: keys.recompute == Some(true),

            resampling: keys.resampling,
            clock: keys.clock,
            autorun: keys.autorun == Some(true) && dialect.has_autorun() && !streams,
            math: stages().map(|stage| schedule.math(stage)).collect(),
            circular: stages().map(|stage| has_rows(stage) && is_circular(stage)).collect(),
            unroll: stages().map(|stage| schedule.loop_unroll(graph, stage)).collect(),
        })
    }

    /// Whether images go through stream ports.
    pub fn has_stream_ports(&self) -> bool {
        self.tlast.is_some()
    }

    /// What those are built of, if they do.
    pub fn stream_ports(&self) -> Option<StreamPorts> {
        self.dialect.stream_ports.filter(|_| self.has_stream_ports())
    }

    /// The board's processors, if it has any.
    pub fn zynq(&self) -> Option<&Zynq> {
        self.board.as_ref()?.zynq.as_ref()
    }

    /// The same if the design is built into an overlay for them. A DMA cannot take TLAST on each row.
    pub fn overlay(&self) -> Option<&Zynq> {
        let is_ip = self.dialect.tools.modes.contains(&Mode::Ip) && !self.dialect.is_rtl();
        self.zynq().filter(|_| is_ip && self.tlast != Some(Tlast::Row))
    }

    /// The words in a burst: as many of those asked for as a port allows.
    pub fn burst_words(&self) -> u32 {
        let ports = &self.dialect.ports;
        let most = self.burst.min(ports.burst_words).min(8 * ports.burst_bytes / self.port_bits);
        let most = self.zynq().map_or(most, |_| most.min(Zynq::BURST_WORDS));
        // A port that cuts long requests does so by the low bits of the address.
        (if ports.coalesce { most } else { 1 << most.ilog2() }).max(ports.least_burst_words)
    }

    /// Pixels of type `ty` in a memory word.
    pub fn word_lanes(&self, ty: ScalarType) -> u32 {
        self.port_bits / ty.bits()
    }

    /// What [`Self::new`] makes of the key `vector`.
    pub(crate) fn vector(graph: &Graph, schedule: &Schedule, target: Target) -> u32 {
        let declared = graph.stages().filter_map(|(_, stage)| stage.declared.vector).max();
        // A video source gives one pixel a cycle, unless it says otherwise.
        let usual = || {
            if schedule.has_stream_ports(target) {
                1
            } else {
                default_vector(graph, widest_port(schedule))
            }
        };
        schedule.for_design().vector.or(declared).unwrap_or_else(usual)
    }

    /// Whether a flat image that changes its size may stay in the stream, and whether it has to. By default it
    /// does where that costs no strips, no compute units, and no `channel_depth`.
    pub(super) fn resamples_in_stream(&self) -> [bool; 2] {
        let is_asked = self.has_stream_ports() || self.resampling == Some(InterfaceKind::Stream);
        let suits = self.size.is_none_or(|size| size.width <= self.max_width)
            && self.compute_units == 1
            && self.channel_depth == Depth::Auto
            && !self.dialect.has_blocks();
        [is_asked || (suits && self.resampling.is_none()), is_asked]
    }

    /// The size of an image of `extent`, if that is known before a run.
    pub fn size_of(&self, extent: Extent) -> Option<Size> {
        let is_constant =
            [extent.columns, extent.rows].iter().all(|side| side.as_constant().is_some())
                && (!extent.is_volume() || extent.layers.as_constant().is_some());
        self.size.or(is_constant.then_some(Size::new(1, 1))).map(|frame| extent.at(frame))
    }

    /// Pixels in an entry of a mover's FIFO: whole words, and at least a vector. A stream port has
    /// no words, and its entries are vectors.
    pub fn entry_lanes(&self, ty: ScalarType) -> u32 {
        if self.has_stream_ports() {
            return self.vector;
        }
        self.word_lanes(ty).max(self.vector.next_power_of_two())
    }

    /// The clock that times are stated at, in MHz: the one asked for, or else the board's.
    pub fn clock_mhz(&self) -> Option<u32> {
        self.clock.or(self.board.as_ref().map(|board| board.clock_mhz))
    }

    /// Each key of the whole design, with its value as `--set` takes it.
    pub(super) fn settings(&self) -> impl Iterator<Item = (String, String)> {
        let text = |value: &dyn ToString| Some(value.to_string());
        let entries = [
            ("board", self.board.as_ref().map(|board| board.name.clone())),
            ("vector", text(&self.vector)),
            ("port_bits", text(&self.port_bits)),
            ("burst", text(&self.burst)),
            ("banks", text(&self.banks)),
            ("channel_depth", text(&self.channel_depth)),
            ("compute_units", text(&self.compute_units)),
            ("max_kernels", self.max_kernels.and_then(|count| text(&count))),
            ("max_width", text(&self.max_width)),
            ("max_height", self.max_height.and_then(|rows| text(&rows))),
            ("recompute", text(&self.recompute).filter(|_| self.recompute)),
            ("resampling", self.resampling.and_then(|kind| text(&kind))),
            ("clock", self.clock.and_then(|clock| text(&clock))),
            ("autorun", text(&self.autorun).filter(|_| self.autorun)),
            ("interface", self.tlast.and_then(|_| text(&InterfaceKind::Stream))),
            ("tlast", self.tlast.and_then(|tlast| text(&tlast))),
        ];
        let is_idle =
            |key| self.has_stream_ports() && (MEMORY_KEYS.contains(&key) || key == "compute_units");
        let used = entries.into_iter().filter(move |&(key, _)| !is_idle(key));
        used.filter_map(|(key, value)| Some((key.to_owned(), value?)))
    }

    /// Each key that a stage can have for itself and that is not at its default. It has the
    /// stage's name in front, unless it is the same wherever it matters.
    pub(super) fn stage_settings(&self, graph: &Graph) -> Vec<(String, String)> {
        let mut settings = Vec::new();
        let mut add = |key: &str,
                       matters: &dyn Fn(&Stage) -> bool,
                       value: &dyn Fn(usize) -> Option<String>| {
            let stages = graph.stages().filter(|(_, stage)| matters(stage));
            let values: Vec<_> = stages.map(|(id, stage)| (stage, value(id.index()))).collect();
            // In a design that takes time steps, a bare `unroll` is about those.
            let is_shared = values.iter().all(|(_, value)| *value == values[0].1)
                && (key != "unroll" || !graph.has_time_steps());
            let path = |stage: &Stage| {
                if is_shared { key.to_owned() } else { format!("{}.{key}", stage.family) }
            };
            settings.extend(
                values.into_iter().filter_map(|(stage, value)| Some((path(stage), value?))),
            );
        };
        let fast = |at: usize| (self.math[at] == Math::Fast).then(|| Math::Fast.to_string());
        add("math", &Stage::has_floats, &fast);
        add("line_buffer", &has_rows, &|at| {
            self.circular[at].then(|| LineBuffer::Circular.to_string())
        });
        let unroll = |at: usize| self.unroll[at].map(|unroll| unroll.to_string());
        add("unroll", &|stage| stage.body.marked_iterations().len() > 1, &unroll);
        settings
    }
}

fn has_rows(stage: &Stage) -> bool {
    stage.inputs.iter().any(|input| input.reach.along() > 0)
}

fn has_one_pass(graph: &Graph) -> bool {
    super::segments::split(graph, false).iter().filter(|segment| segment.extent().is_some()).count()
        < 2
}

/// Whether the lanes of a vector would have to take turns: at a memory port, or in a recurrence along a row.
fn is_serial(stage: &Stage) -> bool {
    stage.fetch().is_some_and(|fetch| fetch.reach.is_none())
        || Recurrence::all(stage, 1).iter().any(|kept| kept.behind > 0)
}

fn has_volume(graph: &Graph) -> bool {
    graph.images().any(|(_, image)| image.extent.is_volume() && image.extent.follows_frame())
}

fn needs_one_tile(stage: &Stage) -> bool {
    stage.scan().is_some() || matches!(stage.kind().gives, Gives::List | Gives::Binned(_))
}

/// `max_width` and `max_height`.
fn default_tile(graph: &Graph, baked: Option<Size>, has_stream_ports: bool) -> [u32; 2] {
    let is_whole = has_stream_ports || graph.stages().any(|(_, stage)| needs_one_tile(stage));
    let [columns, rows] = DEFAULT_PLANE;
    match (baked, has_volume(graph)) {
        (Some(size), _) if graph.has_scatter() => [size.width.max(size.height), size.height],
        (Some(size), _) if is_whole => [size.width, size.height],
        (Some(size), true) => [size.width.min(columns), size.height.min(rows)],
        (Some(size), false) => [size.width.min(WIDEST_DEFAULT), size.height],
        (None, true) => [columns, if is_whole { WHOLE_ROWS } else { rows }],
        (None, false) => [DEFAULT_MAX_WIDTH, rows],
    }
}

fn widest_port(schedule: &Schedule) -> u32 {
    schedule
        .board
        .as_ref()
        .and_then(|board| board.zynq.as_ref())
        .map_or(WIDEST_PORT, Zynq::port_bits)
}

fn default_vector(graph: &Graph, port_bits: u32) -> u32 {
    if graph.stages().any(|(_, stage)| is_serial(stage)) {
        return 1;
    }
    let ports = graph.inputs().iter().chain(graph.outputs()).map(|&port| &graph[port]);
    let images = ports.filter(|port| port.extent.follows_frame());
    let widest = images.map(|port| port.ty.bits()).max().unwrap_or(DEFAULT_VECTOR_BITS);
    let stages = graph.stages().filter(|(_, stage)| !stage.is_on_table());
    let operations: usize = stages.map(|(_, stage)| stage.body.operation_count()).sum();
    let affordable = (DEFAULT_OPERATIONS / operations.max(1)).max(1);
    (DEFAULT_VECTOR_BITS.min(port_bits) / widest).min(1 << affordable.ilog2())
}

/// The targets that have an ability, for a message.
pub(in crate::fpga) fn targets_with(ability: fn(&Dialect) -> bool) -> String {
    let able = Target::ALL.iter().filter(|target| Dialect::of(**target).is_some_and(ability));
    able.map(|target| format!("`{target}`")).collect::<Vec<_>>().join(" or ")
}

/// Refuses stream ports where there are none, and the requests that do not suit the interface.
fn check_interface(
    schedule: &Schedule,
    (target, dialect): (Target, &Dialect),
) -> Result<(), Error> {
    let requested = &schedule.requested;
    let idle = requested.entries().map(|(key, _)| key.name).find(|key| MEMORY_KEYS.contains(key));
    let message = match (schedule.has_stream_ports(target), idle) {
        (false, _) if requested.tlast.is_some() => {
            "`tlast` changes nothing without stream ports; set `interface=stream`".to_owned()
        }
        (false, _) => return Ok(()),
        _ if requested.interface == Some(InterfaceKind::Memory) => format!(
            "target `{target}` has no memory ports; leave `interface` out, or use {}",
            targets_with(|dialect| !dialect.is_rtl())
        ),
        _ if dialect.stream_ports.is_none() => format!(
            "target `{target}` has no stream ports; use {}, or `interface=memory`",
            targets_with(|dialect| dialect.stream_ports.is_some())
        ),
        _ if requested.compute_units.is_some_and(|units| units > 1) => {
            "a stream port gives its rows in order, so compute units cannot share them; raise `vector` \
             instead of `compute_units`"
                .to_owned()
        }
        (true, Some(key)) => format!(
            "`{key}` changes nothing with `interface=stream`, which has one pass of fused stages \
             and no image in memory; leave it out"
        ),
        (true, None) => return Ok(()),
    };
    Err(Error::setting(message))
}

/// Refuses the requests that mean something on another FPGA target only, or on none.
fn check_effect(
    graph: &Graph,
    schedule: &Schedule,
    (target, dialect): (Target, &Dialect),
) -> Result<(), Error> {
    let requested = &schedule.requested;
    let is_engine = |name: &String| graph.engines().any(|(id, _)| graph[id].family == *name);
    let stage =
        schedule.stages.iter().find(|(name, keys)| keys.vector.is_some() && !is_engine(name));
    let has_lines = |family: Option<&String>| {
        graph
            .stages()
            .any(|(_, stage)| has_rows(stage) && family.is_none_or(|f| *f == stage.family))
    };
    let named = schedule.stages.iter().map(|(name, keys)| (Some(name), keys));
    let mut all = named.chain([(None, requested)]);
    let flat = all.find(|(family, keys)| keys.line_buffer.is_some() && !has_lines(*family));
    let message = match stage {
        Some((stage, _)) => {
            format!("on an FPGA all stages run at one rate; set `vector` without `{stage}.`")
        }
        _ if requested.max_kernels.is_some() && dialect.has_blocks() => {
            format!("`max_kernels` changes nothing on target `{target}`, which fuses all stages")
        }
        _ if requested.autorun.is_some() && !dialect.has_autorun() => {
            format!(
                "`autorun` changes nothing on target `{target}`; only {} has it",
                targets_with(Dialect::has_autorun)
            )
        }
        _ if requested.max_height.is_some() && !has_volume(graph) => {
            format!("`max_height` changes nothing in `{}`, which has no volume", graph.name())
        }
        _ if requested.resampling == Some(InterfaceKind::Stream) && dialect.has_blocks() => {
            format!(
                "target `{target}` runs its region block by block, so it resamples through memory; use {}",
                targets_with(|dialect| !dialect.has_blocks())
            )
        }
        _ if requested.resampling.is_some()
            && !graph
                .stages()
                .any(|(_, stage)| stage.resampling().is_some() || stage.fetch().is_some()) =>
        {
            format!(
                "`resampling` changes nothing in `{}`, whose images keep their size",
                graph.name()
            )
        }
        _ if requested.recompute.is_some() && has_one_pass(graph) => {
            format!("`recompute` changes nothing in `{}`, which has one pass", graph.name())
        }
        _ if let Some((family, _)) = flat => {
            let owner = family.map_or(graph.name(), String::as_str);
            format!(
                "`line_buffer` changes nothing in `{owner}`, which has no window of several rows"
            )
        }
        _ => return Ok(()),
    };
    Err(Error::setting(message))
}
