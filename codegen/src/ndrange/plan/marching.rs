//! Chooses the runs of kernels that become marches.

use stencl_manifest::Target;

use super::fused::{Fused, MAX_STAGES};
use super::launch::Launch;
use super::march::March;
use crate::Error;
use crate::ndrange::context::Context;
use crate::schedule::Strategy;

/// The same launches, with a march for each run of them that it does at a lower cost, or is asked for.
pub fn marched(context: &Context<'_>, launches: Vec<Launch>) -> Result<Vec<Launch>, Error> {
    // For the launches from each position on: their least cost, and the march that starts there.
    let mut best: Vec<(f64, Option<(usize, March)>)> = vec![(0.0, None); launches.len() + 1];
    for start in (0..launches.len()).rev() {
        best[start].0 = best[start + 1].0;
        let Some(first) = launches[start].fused() else { continue };
        let is_asked = first.settings.strategy == Some(Strategy::March);
        let mut least = best[start].0 + first.cost(context);
        let run = launches[start..].iter().map_while(Launch::fused);
        let run: Vec<_> = run.take_while(|next| next.is_like(first)).take(MAX_STAGES).collect();
        for count in (1..=run.len()).filter(|&n| is_asked || may_gain(context, &run[..n])) {
            let ids: Vec<_> = launches[start..][..count].iter().flat_map(Launch::stages).collect();
            let march = match March::new(context, &ids, &first.settings) {
                Some(Ok(march)) => march,
                Some(Err(why)) if is_asked && count == 1 => {
                    let stage = &context.graph[ids[0]].name;
                    let message = format!("stage `{stage}` does not fit `strategy=march`: {why}");
                    return Err(Error::setting(message));
                }
                _ => break,
            };
            let cost = march.cost(context) + best[start + count].0;
            if cost < least || is_asked {
                (least, best[start].1) = (cost, Some((count, march)));
            }
        }
        best[start].0 = least;
    }
    let (mut all, mut done) = (launches.into_iter().zip(best), Vec::new());
    while let Some((launch, (_, march))) = all.next() {
        let Some((count, march)) = march else {
            done.push(launch);
            continue;
        };
        all.by_ref().take(count - 1).for_each(drop);
        done.push(Launch::March(Box::new(march)));
    }
    Ok(done)
}

/// Whether these kernels are of the kinds that a slide cannot join, or does badly.
fn may_gain(context: &Context<'_>, kernels: &[&Fused]) -> bool {
    let first = kernels[0];
    let is_step = context.graph.iteration_of(first.group.last()).is_some();
    let has_layers = || first.group.views.iter().any(|view| view.layer != 0);
    let gains = match kernels {
        [alone] => alone.shape.layers == 1 && has_layers(),
        _ => is_step || has_layers(),
    };
    gains && context.target == Target::Gpu && first.settings.strategy.is_none()
}
