//! One line on what to change next.

use super::fluid::Limit;
use super::{Bound, Estimate, Usage, timeline};
use crate::Board;
use crate::stream::{Plan, Tiling};

/// Past this share of any resource, place and route tends to fail or to lose much of the clock.
const CROWDED: f64 = 0.75;
/// A burst this many times as long as the gap before it wastes little.
const LONG_BURST: f64 = 8.0;

pub(super) fn next_step(
    plan: &Plan<'_>,
    board: &Board,
    estimate: &Estimate,
    limit: Limit,
) -> String {
    let options = &plan.options;
    let (resource, share) = estimate.resources.fullest(estimate.available);
    let percent = 100.0 * share;
    let is_shallow = plan.passes.iter().any(|pass| timeline::fifo_pace(pass) > 1.0);
    match estimate.bound {
        _ if !estimate.fits => {
            let key = match () {
                () if options.compute_units > 1 => "lower `compute_units`",
                () if !options.engines.is_empty() => "lower `tile`, `cache` or the lanes",
                () if resource == Usage::NAMES[2] && options.max_height.is_some() => {
                    "lower `max_width` or `max_height`"
                }
                () if resource == Usage::NAMES[2] => "lower `max_width` or `vector`",
                () if options.vector > 1 => "lower `vector`",
                () => "use narrower types or fewer stages",
            };
            format!("it needs {percent:.0}% of the {resource}: {key}")
        }
        Bound::Link => format!(
            "the link to the host sets the rate: use narrower pixels, or keep frames on the card{}",
            enough(plan, estimate, estimate.link_seconds)
        ),
        _ if estimate.launch_seconds > estimate.device_seconds / 2.0 => {
            "starting the kernels takes longer than they run: use fewer kernels or larger frames"
                .to_owned()
        }
        Bound::Memory => for_memory(plan, board, estimate, limit),
        Bound::Compute if !options.engines.is_empty() && 2.0 * share <= CROWDED => {
            let lanes = if plan.graph.has_scatter() { "unroll" } else { "vector" };
            format!("the kernels set the rate: raise `{lanes}` or `compute_units`")
        }
        Bound::Compute if is_shallow => {
            "FIFOs that are too shallow stall the kernels: set `channel_depth=auto`".to_owned()
        }
        Bound::Compute
            if 2.0 * share <= CROWDED && plan.passes.iter().any(|p| p.interval() > 1) =>
        {
            "a loop that shares its arithmetic sets the rate: raise its `unroll`".to_owned()
        }
        Bound::Compute if share < CROWDED && plan.runs().any(|(_, rounds)| rounds > 1) => {
            "the kernels set the rate, over several rounds: raise `unroll`".to_owned()
        }
        Bound::Compute if 2.0 * share > CROWDED => {
            format!(
                "it takes {percent:.0}% of the {resource}, and twice the lanes would crowd the chip: use narrower types"
            )
        }
        Bound::Compute if options.vector < 64 => {
            format!("the kernels set the rate: try `vector={}`", (2 * options.vector).min(64))
        }
        Bound::Compute => {
            "the kernels set the rate, at the widest vector: raise `compute_units`".to_owned()
        }
    }
}

fn for_memory(plan: &Plan<'_>, board: &Board, estimate: &Estimate, limit: Limit) -> String {
    let (options, memory) = (&plan.options, &board.memory);
    let name = |buffer: usize| &plan.buffers[buffer].name;
    let any_pass = |test: fn(&Tiling) -> bool| plan.passes.iter().any(|pass| test(&pass.tiling));
    let burst_ns = f64::from(options.burst * options.port_bits / 8) / estimate.bank_gb_per_s;
    let is_short = burst_ns < LONG_BURST * memory.burst_gap_ns && options.burst < 256;
    let users =
        |bank: usize| plan.buffers.iter().filter(|buffer| buffer.bank == Some(bank as u32)).count();
    let has_spare_bank = (0..memory.banks.len()).any(|bank| users(bank) == 0);
    let is_narrow = options.port_bits < 512;
    let enough = enough(plan, estimate, estimate.device_seconds - estimate.launch_seconds);
    match limit {
        Limit::Port(buffer) if is_narrow => {
            format!("the port of `{}` sets the rate: raise `port_bits`", name(buffer))
        }
        Limit::Port(buffer) => {
            let has_room = 2.0 * estimate.resources.fullest(estimate.available).1 <= 1.0;
            let units = if has_room { " or more `compute_units`" } else { "" };
            format!("the port of `{}` is full: use narrower pixels{units}{enough}", name(buffer))
        }
        _ if options.is_xilinx() && any_pass(|tiling| tiling.periodic) => {
            "a `wrap` border costs Xilinx's readers their bursts: use another border".to_owned()
        }
        Limit::Latency(_) if options.is_xilinx() && any_pass(|tiling| tiling.strips) => {
            "each row of a strip waits for the memory: raise `max_width`".to_owned()
        }
        Limit::Latency(buffer) => {
            format!("`{}` waits for the memory's latency: raise `burst`", name(buffer))
        }
        Limit::Bank(bank) if users(bank) > 1 && has_spare_bank => {
            format!("bank {bank} serves several buffers while another is idle: set `banks=auto`")
        }
        Limit::Bank(bank) if is_narrow && memory.one_word_a_cycle => {
            format!("bank {bank} moves one word a cycle: raise `port_bits`")
        }
        Limit::Bank(bank) if is_short => {
            format!("bank {bank} loses time between bursts: raise `burst`")
        }
        Limit::Bank(bank) => format!("bank {bank} is full: use narrower pixels{enough}"),
        Limit::Engine(buffer) => format!(
            "the accesses to `{}` set the rate: try another `tile` or `cache`, or a bank of its own",
            name(buffer)
        ),
        Limit::Steps => unreachable!("steps are no limit of the memory"),
    }
}

/// Names a narrower vector that would still finish within `seconds`.
fn enough(plan: &Plan<'_>, estimate: &Estimate, seconds: f64) -> String {
    let share = estimate.cycles as f64 / (estimate.expected_clock_mhz * 1e6) / seconds;
    match ((f64::from(plan.options.vector) * share).ceil() as u32).next_power_of_two() {
        vector if vector < plan.options.vector => format!("; `vector={vector}` would keep up"),
        _ => String::new(),
    }
}
