//! The schedule keys of an FPGA target: their defaults, and the values that make no sense.

use std::sync::Arc;

use stencl_manifest::{Buffer, Size, Target};

use crate::ir::{Graph, ScalarType};
use crate::schedule::{Banks, Depth, Math, Schedule};
use crate::{Board, Error};

const DEFAULT_BURST: u32 = 16;
const DEFAULT_MAX_WIDTH: u32 = 4096;
/// A wider frame that is baked in goes through in strips, unless `max_width` says otherwise.
const WIDEST_DEFAULT: u32 = 16384;
/// By default a vector of the widest port has this many bits, a quarter of a DDR bank's rate...
const DEFAULT_VECTOR_BITS: u32 = 128;
/// ...unless that would lay out more operations than this.
const DEFAULT_OPERATIONS: usize = 4096;
/// Intel's buffer flags name seven banks.
const INTEL_BANKS: u32 = 7;

/// The choices that a plan is made for.
#[derive(Clone, Debug)]
pub struct Options {
    /// The dialect and its rules.
    pub target: Target,
    /// The board, if one was named.
    pub board: Option<Arc<Board>>,
    /// The frame size, if it is baked in.
    pub size: Option<Size>,
    /// Pixels per cycle, in each compute unit.
    pub vector: u32,
    /// Bits in a memory word.
    pub port_bits: u32,
    /// Words in a burst.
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
    /// The clock to ask the vendor's compiler for, in MHz.
    pub clock: Option<u32>,
    /// Whether the stages' kernels start by themselves.
    pub autorun: bool,
    /// What the compiler may do to each stage's floats.
    pub math: Vec<Math>,
}

impl Options {
    pub(super) fn resolve(
        graph: &Graph,
        schedule: &Schedule,
        target: Target,
    ) -> Result<Self, Error> {
        check_effect(schedule, target)?;
        let keys = schedule.for_design();
        let baked_width = schedule.size.map(|size| size.width.min(WIDEST_DEFAULT));
        let declared = graph.stages().filter_map(|(_, stage)| stage.declared.vector).max();
        Ok(Self {
            target,
            board: schedule.board.clone(),
            size: schedule.size,
            vector: keys.vector.or(declared).unwrap_or_else(|| default_vector(graph)),
            port_bits: keys.port_bits.unwrap_or(512),
            burst: keys.burst.unwrap_or(DEFAULT_BURST),
            banks: keys.banks.unwrap_or(Banks::Auto),
            channel_depth: keys.channel_depth.unwrap_or(Depth::Auto),
            compute_units: keys.compute_units.unwrap_or(1),
            max_kernels: keys.max_kernels.filter(|_| target != Target::Vitis),
            max_width: keys.max_width.or(baked_width).unwrap_or(DEFAULT_MAX_WIDTH),
            clock: keys.clock,
            autorun: keys.autorun == Some(true) && target == Target::Aoc,
            math: graph.stages().map(|(_, stage)| schedule.math(stage)).collect(),
        })
    }

    /// Whether the target is one of Xilinx's.
    pub fn is_xilinx(&self) -> bool {
        self.target != Target::Aoc
    }

    /// Pixels of type `ty` in a memory word.
    pub fn word_lanes(&self, ty: ScalarType) -> u32 {
        self.port_bits / ty.bits()
    }

    /// Pixels in an entry of a mover's FIFO: whole words, and at least a vector.
    pub fn entry_lanes(&self, ty: ScalarType) -> u32 {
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
            ("clock", self.clock.and_then(|clock| text(&clock))),
            ("autorun", text(&self.autorun).filter(|_| self.autorun)),
        ];
        entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)))
    }

    pub(super) fn check_word_size(&self, buffers: &[Buffer]) -> Result<(), Error> {
        match buffers.iter().find(|buffer| buffer.element.bits() > self.port_bits) {
            Some(Buffer { name, element, .. }) => Err(Error::setting(format!(
                "`port_bits` is {}, less than a pixel of `{name}` ({element}); set {} or more",
                self.port_bits,
                element.bits()
            ))),
            None => Ok(()),
        }
    }

    /// Buffers that are not placed by name go, in order, to the bank that has the least to move.
    pub(super) fn assign_banks(&self, buffers: &mut [Buffer]) -> Result<(), Error> {
        let on_board = self.board.as_ref().map(|board| board.memory.banks.len() as u32);
        let count = match &self.banks {
            Banks::Auto => on_board.unwrap_or(0).min(self.bank_limit().0),
            Banks::Count(count) => *count,
            Banks::Named(places) => {
                places.iter().try_for_each(|(name, bank)| place(buffers, name, *bank))?;
                let named = places.iter().map(|(_, bank)| bank + 1).max().unwrap_or(0);
                named.max(on_board.unwrap_or(0).min(self.bank_limit().0))
            }
        };
        if let (limit, Some(owner)) = self.bank_limit()
            && count > limit
        {
            let message = format!("`banks` needs {count} banks, and {owner} has {limit}");
            return Err(Error::setting(message));
        }
        let mut loads = vec![0; count as usize];
        buffers.iter().for_each(|buffer| {
            buffer.bank.into_iter().for_each(|bank| loads[bank as usize] += buffer.element.bytes());
        });
        for buffer in buffers.iter_mut().filter(|buffer| buffer.bank.is_none()) {
            buffer.bank = (0..count).min_by_key(|&bank| loads[bank as usize]);
            buffer.bank.into_iter().for_each(|bank| loads[bank as usize] += buffer.element.bytes());
        }
        Ok(())
    }

    /// The most banks, and who sets that limit.
    fn bank_limit(&self) -> (u32, Option<String>) {
        let board = self.board.as_ref();
        let board =
            board.map(|board| (board.memory.banks.len() as u32, format!("`{}`", board.name)));
        let runtime = (self.target == Target::Aoc).then(|| (INTEL_BANKS, "Intel's runtime".into()));
        let least = board.into_iter().chain(runtime).min_by_key(|(limit, _)| *limit);
        least.map_or((u32::MAX, None), |(limit, owner)| (limit, Some(owner)))
    }
}

fn place(buffers: &mut [Buffer], name: &str, bank: u32) -> Result<(), Error> {
    let Some(buffer) = buffers.iter_mut().find(|buffer| buffer.name == name) else {
        let names: Vec<_> = buffers.iter().map(|buffer| buffer.name.as_str()).collect();
        let names = names.join(", ");
        return Err(Error::setting(format!("`banks` names {name:?}; the buffers are {names}")));
    };
    buffer.bank = Some(bank);
    Ok(())
}

fn default_vector(graph: &Graph) -> u32 {
    let ports = graph.inputs().iter().chain(graph.outputs());
    let widest = ports.map(|&port| graph[port].ty.bits()).max().expect("a design has ports");
    let operations: usize = graph.stages().map(|(_, stage)| stage.body.operation_count()).sum();
    let affordable = (DEFAULT_OPERATIONS / operations.max(1)).max(1);
    (DEFAULT_VECTOR_BITS / widest).min(1 << affordable.ilog2())
}

/// Refuses the requests that mean something on another FPGA target only, or on none.
fn check_effect(schedule: &Schedule, target: Target) -> Result<(), Error> {
    let requested = &schedule.requested;
    let stage = schedule.stages.iter().find(|(_, keys)| keys.vector.is_some());
    let message = match (stage, target) {
        (Some((stage, _)), _) => {
            format!("on an FPGA all stages run at one rate; set `vector` without `{stage}.`")
        }
        (_, Target::Vitis) if requested.max_kernels.is_some() => {
            "`max_kernels` changes nothing on target `vitis`, which fuses all stages".to_owned()
        }
        (_, Target::Sdaccel | Target::Vitis) if requested.autorun.is_some() => {
            format!("`autorun` changes nothing on target `{target}`; only `aoc` has it")
        }
        _ => return Ok(()),
    };
    Err(Error::setting(message))
}
