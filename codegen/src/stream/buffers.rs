//! The buffers of a plan, and the bank of each.

use stencl_manifest::{Buffer, Target};

use super::Options;
use super::phases::Phase;
use super::placement::Kind;
use crate::Error;
use crate::ir::{Graph, ImageId, Pattern};
use crate::schedule::Banks;
use crate::tables::TableKernel;

/// Intel's buffer flags name seven banks.
const INTEL_BANKS: u32 = 7;

/// The ports' buffers, and then those between passes.
pub(super) fn all(
    graph: &Graph,
    phases: &[Phase],
    options: &Options,
) -> Result<Vec<Buffer>, Error> {
    let mut buffers = graph.buffers(options.layout);
    let carried = || graph.iterations().iter().flat_map(|iteration| &iteration.carried);
    let state = carried().flat_map(|carried| [carried.initial, carried.before, carried.after]);
    for image in phases.iter().flat_map(|phase| written(graph, phase)).chain(state) {
        let name = graph.placement(image, options.layout).buffer;
        if buffers.iter().all(|buffer| buffer.name != name) {
            buffers.push(graph.scratch(image));
        }
    }
    buffers
        .extend(options.engines.iter().flat_map(|(&stage, engine)| engine.buffers(graph, stage)));
    // The host swaps the buffers of a state between kernels that are wired to one bank.
    let mut groups: Vec<_> = (0..buffers.len()).collect();
    for carried in carried() {
        let joined = [carried.initial, carried.before, carried.after]
            .map(|image| buffers.iter().position(|buffer| buffer.name == graph[image].name))
            .map(|position| groups[position.expect("each has a buffer")]);
        groups.iter_mut().filter(|group| joined.contains(group)).for_each(|at| *at = joined[0]);
    }
    assign_banks(options, &mut buffers, &groups)?;
    check_word_size(options, &buffers)?;
    Ok(buffers)
}

fn written(graph: &Graph, phase: &Phase) -> Vec<ImageId> {
    if phase.kind == Kind::Tables {
        let tables = TableKernel::new(graph, &phase.stages).tables;
        return tables.into_iter().map(|(table, _)| table).collect();
    }
    let patterns = phase.stages.iter().map(|&id| &graph[id]).filter(|s| s.pattern != Pattern::Map);
    phase.stores.iter().chain(patterns.flat_map(|stage| &stage.results)).copied().collect()
}

fn check_word_size(options: &Options, buffers: &[Buffer]) -> Result<(), Error> {
    let mut images = buffers.iter().filter(|buffer| buffer.extent.follows_frame());
    match images.find(|buffer| buffer.element.bits() > options.port_bits) {
        Some(Buffer { name, element, .. }) => Err(Error::setting(format!(
            "`port_bits` is {}, less than a pixel of `{name}` ({element}); set {} or more",
            options.port_bits,
            element.bits()
        ))),
        None => Ok(()),
    }
}

/// Buffers that are not placed by name go, in order, to the bank that has the least to move. Those
/// with the same number in `groups` go together.
fn assign_banks(options: &Options, buffers: &mut [Buffer], groups: &[usize]) -> Result<(), Error> {
    let (limit, owner) = bank_limit(options);
    let on_board = options.board.as_ref().map_or(0, |board| board.memory.banks.len() as u32);
    let count = match &options.banks {
        Banks::Auto => on_board.min(limit),
        Banks::Count(count) => *count,
        Banks::Named(places) => {
            places.iter().try_for_each(|(name, bank)| place(buffers, groups, name, *bank))?;
            places.iter().map(|(_, bank)| bank + 1).fold(on_board.min(limit), u32::max)
        }
    };
    if let Some(owner) = owner.filter(|_| count > limit) {
        return Err(Error::setting(format!(
            "`banks` needs {count} banks, and {owner} has {limit}"
        )));
    }
    for at in 0..buffers.len() {
        let load = |&bank: &u32| {
            let images = buffers.iter().filter(|buffer| buffer.extent.fixed().is_none());
            let own = images.filter(|buffer| buffer.bank == Some(bank));
            own.map(|buffer| buffer.element.bytes() * buffer.channels as usize).sum::<usize>()
        };
        if let (None, Some(bank)) = (buffers[at].bank, (0..count).min_by_key(load)) {
            place_group(buffers, groups, at, bank);
        }
    }
    Ok(())
}

/// The most banks, and who sets that limit.
fn bank_limit(options: &Options) -> (u32, Option<String>) {
    let board = options.board.as_ref();
    let board = board.map(|board| (board.memory.banks.len() as u32, format!("`{}`", board.name)));
    let runtime = (options.target == Target::Aoc).then(|| (INTEL_BANKS, "Intel's runtime".into()));
    let least = board.into_iter().chain(runtime).min_by_key(|(limit, _)| *limit);
    least.map_or((u32::MAX, None), |(limit, owner)| (limit, Some(owner)))
}

fn place(buffers: &mut [Buffer], groups: &[usize], name: &str, bank: u32) -> Result<(), Error> {
    let Some(at) = buffers.iter().position(|buffer| buffer.name == name) else {
        let names: Vec<_> = buffers.iter().map(|buffer| buffer.name.as_str()).collect();
        let names = names.join(", ");
        return Err(Error::setting(format!("`banks` names {name:?}; the buffers are {names}")));
    };
    if let Some(other) = buffers[at].bank.filter(|&other| other != bank) {
        return Err(Error::setting(format!(
            "`banks` puts `{name}` in bank {bank}, but it takes turns with a buffer in bank \
             {other} from one time step to the next; name only one of them"
        )));
    }
    place_group(buffers, groups, at, bank);
    Ok(())
}

fn place_group(buffers: &mut [Buffer], groups: &[usize], member: usize, bank: u32) {
    let members = buffers.iter_mut().zip(groups).filter(|(_, group)| **group == groups[member]);
    members.for_each(|(buffer, _)| buffer.bank = Some(bank));
}
