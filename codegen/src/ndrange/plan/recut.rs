//! Moves the cuts between kernels to where they cost least.
//!
//! Fusion takes a stage as long as that one pays, which ends in chains that are deeper than two
//! halves would be, and in cuts just where many images are alive.

use super::fused::Fused;
use super::launch::Launch;
use crate::ir::StageId;
use crate::ndrange::context::Context;

/// A change must save this share of the cost, which is only an estimate.
const LEAST_GAIN: f64 = 0.03;

pub fn recut(context: &Context<'_>, launches: Vec<Launch>) -> Vec<Launch> {
    let mut done: Vec<Launch> = Vec::new();
    for launch in launches {
        let Launch::Images(next) = launch else {
            done.push(launch);
            continue;
        };
        let mut parts = halved(context, *next);
        if let Some(Launch::Images(last)) = done.last()
            && let Some(better) = best_cut(context, &[last, &parts[0]])
        {
            done.pop();
            parts.splice(..1, better);
        }
        done.extend(parts.into_iter().map(|part| Launch::Images(Box::new(part))));
    }
    done
}

/// The kernel, cut again and again while that pays.
fn halved(context: &Context<'_>, whole: Fused) -> Vec<Fused> {
    match best_cut(context, &[&whole]) {
        Some(halves) => halves.into_iter().flat_map(|half| halved(context, half)).collect(),
        None => vec![whole],
    }
}

/// One or two kernels that do the stages of `kernels` at a lower cost.
fn best_cut(context: &Context<'_>, kernels: &[&Fused]) -> Option<Vec<Fused>> {
    let model = kernels[0];
    if kernels.iter().any(|kernel| !kernel.is_like(model)) {
        return None;
    }
    let ids: Vec<StageId> = kernels.iter().flat_map(|kernel| kernel.group.ids()).collect();
    // A list's own launch follows the kernel that stores its fields.
    let is_list = |id: &StageId| context.graph[*id].is_list();
    let end = ids.iter().position(is_list).unwrap_or(ids.len());
    // The estimates of different strategies do not compare well.
    let keeps_strategy =
        |new: &Fused| kernels.iter().any(|old| old.shape.strategy == new.shape.strategy);
    let cuts = (0..end).filter_map(|at| {
        let halves = [&ids[..at], &ids[at..]].into_iter().filter(|half| !half.is_empty());
        halves
            .map(|half| model.of(context, half).filter(keeps_strategy))
            .collect::<Option<Vec<_>>>()
    });
    let sparse: usize = kernels.iter().map(|kernel| kernel.group.sparse.len()).sum();
    let rated = cuts
        .filter(|parts| {
            parts.iter().map(|kernel| kernel.group.sparse.len()).sum::<usize>() >= sparse
        })
        .map(|parts| (parts.iter().map(|kernel| kernel.cost(context)).sum::<f64>(), parts));
    let (least, best) = rated.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let cost: f64 = kernels.iter().map(|kernel| kernel.cost(context)).sum();
    (least < (1.0 - LEAST_GAIN) * cost).then_some(best)
}
