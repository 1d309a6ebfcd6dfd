//! Refuses what the FPGA targets cannot build.

use crate::Error;
use crate::ir::{Graph, Pattern, Stage};

pub(super) fn check(graph: &Graph) -> Result<(), Error> {
    let any = |test: fn(&Stage) -> bool| graph.stages().any(|(_, stage)| test(stage));
    let features = [
        (graph.has_channels(), "pixels of several channels"),
        (!graph.iterations().is_empty(), "time steps"),
        (graph.images().any(|(_, image)| image.extent.is_volume()), "volumes"),
        (any(|stage| stage.pattern != Pattern::Map), "reductions, lists or resampling"),
        (graph.images().any(|(_, image)| image.extent.fixed().is_some()), "tables"),
        (any(|stage| stage.body.coordinates().next().is_some()), "coordinates"),
    ];
    match features.into_iter().find(|&(is_used, _)| is_used) {
        Some((_, feature)) => Err(Error::design(format!(
            "`{}` has {feature}, which the FPGA targets cannot build",
            graph.name()
        ))),
        None => Ok(()),
    }
}
