//! Sizes the FIFOs of a pass.

use super::{Fifo, Kernel, Lag, Node, Pass, Plan, pacing};
use crate::Error;
use crate::fpga::dialect::Processes;
use crate::schedule::Depth;

/// No FPGA holds a longer delay, and the kernels count steps in 32 bits.
const LONGEST_DELAY: i64 = 1 << 24;
/// The vectors with a kept pixel that can follow each other before a list's writer holds them up.
const LIST_DEPTH: u32 = 128;
/// Beside a stream port, one vector leaves a FIFO while the next enters.
const PORT_DEPTH: u32 = 2;
/// The vectors by which the sections of a pass may fall out of step within a row.
const SPURT: u32 = 3;
/// The scheduler's delays are estimates, and a margin that is too small can hang a card. So a kernel
/// counts with so many times its latency, and with so many cycles more for its handshakes.
const LATENCY_FACTOR: u32 = 2;
const HANDSHAKE_CYCLES: u32 = 8;

pub(super) fn assign(plan: &Plan<'_>, pass: &mut Pass) -> Result<(), Error> {
    let cautious = |kernel: &Kernel| LATENCY_FACTOR * kernel.latency + HANDSHAKE_CYCLES;
    if pass.is_joined() {
        let held = |kernel: &Kernel| {
            if plan.options.dialect.compiler.flushes { 0 } else { cautious(kernel) }
        };
        for (fifo, slack) in pacing::slacks(plan, pass, held) {
            pass.fifos[fifo].slack = slack;
        }
        for fifo in pacing::between_drops_and_repeats(pass) {
            pass.fifos[fifo].slack.rows = pass.fifos[fifo].slack.rows.max(1);
        }
        check_delays(plan, pass)?;
    }
    let spurts = if pass.is_joined() { SPURT } else { 0 };
    let waiting: Vec<_> =
        pass.fifos.iter().map(|fifo| pass.waiting(fifo) as u32 + spurts).collect();
    let (hops, cycles) = (arrivals(pass, |_| 1), arrivals(pass, |at| cautious(&pass.kernels[at])));
    let joins: Vec<_> = (pass.kernels.iter())
        .map(|kernel| kernel.inputs.iter().filter(|port| pass[port.fifo].joins_kernels()).count())
        .collect();
    let options = &plan.options;
    let allowed = options.dialect.kernels().and_then(|kernels| kernels.depths);
    // A stream of one entry passes one only in every other cycle.
    let least = if matches!(options.dialect.processes, Processes::Streams { .. }) { 2 } else { 1 };
    let rounded = |depth: u32| {
        allowed.map_or(depth.max(least), |[least, _]| depth.next_power_of_two().max(least))
    };
    for (fifo, waiting) in pass.fifos.iter_mut().zip(waiting) {
        if let (Node::Kernel(from), Node::Kernel(to)) = (fifo.from, fifo.to) {
            fifo.full_rate = waiting + hops[to] - hops[from];
            fifo.margin = if joins[to] > 1 { cycles[to] - cycles[from] } else { 0 };
        } else if let Node::List(_) = fifo.to {
            fifo.full_rate = LIST_DEPTH;
        } else if options.has_stream_ports() {
            fifo.full_rate = PORT_DEPTH;
        } else {
            // One burst is on the bus while the kernel works on another.
            let pixels = 2 * options.burst_words() * options.word_lanes(plan.carried(fifo.image));
            fifo.full_rate = pixels.div_ceil(fifo.lanes);
        }
        fifo.depth = match options.channel_depth {
            Depth::Auto => rounded(fifo.full_rate + fifo.margin),
            Depth::Fixed(depth) => rounded(depth),
        };
    }
    if options.dialect.has_blocks() {
        // One setting gives the depth of all the arrays of a dataflow region.
        let deepest = pass.fifos.iter().map(|fifo| fifo.depth).max().unwrap_or(1);
        pass.fifos.iter_mut().for_each(|fifo| fifo.depth = deepest);
    }
    if let Depth::Fixed(depth) = options.channel_depth {
        check_requested(plan, pass, depth)?;
        if let Some(shortfall) = shortfall(plan, pass).filter(|_| !options.dialect.compiler.flushes)
        {
            return Err(Error::setting(format!(
                "`channel_depth` of {depth} could hang the card: {shortfall}; `auto` sizes each edge"
            )));
        }
    }
    let most = allowed.map_or(u32::MAX, |[_, most]| most);
    let deep = pass.fifos.iter().find(|fifo| fifo.depth > most);
    deep.map_or(Ok(()), |fifo| Err(too_deep(plan, pass, fifo, most)))
}

/// When each kernel starts, if kernel `k` takes `delay(k)` cycles from input to output.
pub(super) fn arrivals(pass: &Pass, delay: impl Fn(usize) -> u32) -> Vec<u32> {
    let mut starts: Vec<u32> = Vec::new();
    for kernel in &pass.kernels {
        let arrivals = kernel.inputs.iter().filter_map(|port| match pass[port.fifo].from {
            Node::Kernel(from) => Some(starts[from] + delay(from)),
            _ => None,
        });
        starts.push(arrivals.max().unwrap_or(0));
    }
    starts
}

/// Refuses a pass that no chip could hold.
pub(super) fn check_delays(plan: &Plan<'_>, pass: &Pass) -> Result<(), Error> {
    let in_kernels = pass.kernels.iter().flat_map(|kernel| {
        let planes =
            kernel.streams.iter().map(|s| Lag { layers: s.planes.len() as i32, ..Lag::default() });
        planes.chain([kernel.drain]).map(|lag| lag.steps(pass.tilings[kernel.section].largest()))
    });
    match in_kernels
        .chain(pass.fifos.iter().map(|fifo| pass.waiting(fifo)))
        .find(|&steps| steps > LONGEST_DELAY)
    {
        Some(steps) => Err(Error::setting(format!(
            "`{}` would hold {steps} vectors of one image on the chip; lower {}{}",
            plan.graph.name(),
            pass.tiling().keys(),
            if pass.is_joined() { ", or let that image bypass fewer changes of size" } else { "" }
        ))),
        None => Ok(()),
    }
}

fn check_requested(plan: &Plan<'_>, pass: &Pass, depth: u32) -> Result<(), Error> {
    let is_ample = |fifo: &Fifo| !fifo.joins_kernels() || fifo.depth >= fifo.full_rate;
    if pass.fifos.iter().all(is_ample) {
        return Ok(());
    }
    let is_short = |fifo: &&Fifo| pass.is_joined() && pass.waiting(fifo) > 0 && !is_ample(fifo);
    if let Some(fifo) = pass.fifos.iter().filter(is_short).max_by_key(|fifo| fifo.full_rate) {
        return Err(Error::setting(format!(
            "`channel_depth` of {depth} could deadlock: {} may have to hold {}; `auto` sizes each edge",
            plan.edge(pass, fifo),
            fifo.full_rate
        )));
    }
    match pass.deadlock_minimum().filter(|minimum| pass[minimum.fifo].depth < minimum.depth) {
        Some(minimum) => Err(Error::setting(format!(
            "`channel_depth` of {depth} would deadlock: {} needs at least {} for rows of {} pixels; \
             `auto` sizes each edge",
            plan.edge(pass, &pass[minimum.fifo]),
            minimum.depth,
            plan.options.max_width
        ))),
        None => Ok(()),
    }
}

/// The FIFO, if any, that has no room for the vectors which are under way on another path.
pub(super) fn shortfall(plan: &Plan<'_>, pass: &Pass) -> Option<String> {
    let wanted = |fifo: &Fifo| fifo.full_rate + fifo.margin;
    let waiting = pass.fifos.iter().filter(|fifo| fifo.margin > 0 && fifo.depth < wanted(fifo));
    let fifo = waiting.max_by_key(|fifo| wanted(fifo))?;
    Some(format!(
        "{} is {} deep, and needs {} with the margin for its kernels' latency",
        plan.edge(pass, fifo),
        fifo.depth,
        wanted(fifo)
    ))
}

fn too_deep(plan: &Plan<'_>, pass: &Pass, fifo: &Fifo, most: u32) -> Error {
    let hint = match plan.options.channel_depth {
        Depth::Auto if pass.is_joined() => {
            "lower `max_width`, raise `vector`, or set `resampling=memory`".to_owned()
        }
        Depth::Auto => {
            format!(
                "lower {}, raise `vector`, or fuse the two with `max_kernels`",
                pass.tiling().keys()
            )
        }
        Depth::Fixed(_) => "lower `channel_depth`".to_owned(),
    };
    let (edge, depth) = (plan.edge(pass, fifo), fifo.depth);
    Error::setting(format!("{edge} would be {depth} deep, and a pipe holds {most}; {hint}"))
}
