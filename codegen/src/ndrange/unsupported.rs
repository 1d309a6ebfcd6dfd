//! Refuses what this back end cannot compile.

use stencl_manifest::Target;

use crate::Error;
use crate::ir::{Extent, Graph, Pattern};

pub(super) fn refuse(graph: &Graph, target: Target) -> Result<(), Error> {
    let mut features = graph.stages().filter_map(|(id, stage)| match () {
        () if stage.pattern != Pattern::Map => Some(stage.pattern.name()),
        () if graph.iteration_of(id).is_some() => Some("time steps"),
        () if stage.is_on_table() || !stage.tables.is_empty() => Some("run-time tables"),
        () if stage.extent != Extent::FRAME => Some("volumes"),
        () if stage.body.coordinates().next().is_some() => Some("coordinates"),
        () => graph.has_channels().then_some("channels"),
    });
    features.next().map_or(Ok(()), |feature| {
        let design = graph.name();
        Err(Error::design(format!("`{design}` uses {feature}, which target `{target}` lacks")))
    })
}
