//! The units that a graph is cut into.

use std::ops::Range;

use super::bins::Bins;
use super::fused::Fused;
use super::group::Group;
use super::march::March;
use super::scan::Scan;
use super::search::SearchKernel;
use crate::ir::{Graph, ImageId, Iteration, StageId};
use crate::ndrange::engines::Planned;
use crate::planning::TableKernel;

/// The flags of a list that are read at once.
const LIST_WORD: u32 = 8;

/// Stages that run together. All their results are in memory before the next launch starts.
#[derive(Debug)]
pub enum Launch {
    Images(Box<Fused>),
    March(Box<March>),
    Search(Box<SearchKernel>),
    Tables(TableKernel),
    /// The counting and scattering of compactions of one extent.
    Lists(Vec<StageId>),
    Engine(Planned),
    Scan(Scan),
    /// The sums of an image's cells.
    Bins(Bins),
}

/// The positions of an iteration's launches.
pub fn span(launches: &[Launch], iteration: &Iteration) -> Range<usize> {
    let before = |end: StageId| launches.partition_point(|launch| launch.stages()[0] < end);
    before(iteration.stages.start)..before(iteration.stages.end)
}

impl Launch {
    /// The pixels that it loads as one vector, to a multiple of which rows are padded.
    pub fn alignment(&self) -> u32 {
        match self {
            Self::Images(fused) => fused.shape.vector,
            Self::March(march) => march.patch[0],
            Self::Tables(_) | Self::Bins(_) | Self::Search(_) => 1,
            Self::Scan(scan) => scan.alignment(),
            Self::Lists(_) => LIST_WORD,
            Self::Engine(engine) => engine.alignment(),
        }
    }

    pub fn fused(&self) -> Option<&Fused> {
        match self {
            Self::Images(fused) => Some(fused),
            _ => None,
        }
    }

    pub fn stages(&self) -> Vec<StageId> {
        match self {
            Self::Images(fused) => fused.group.ids(),
            Self::March(march) => march.group.ids(),
            Self::Search(kernel) => kernel.search.stages.clone(),
            Self::Tables(kernel) => kernel.stages.clone(),
            Self::Lists(stages) => stages.clone(),
            Self::Engine(engine) => vec![engine.stage],
            Self::Scan(Scan { stages, .. }) | Self::Bins(Bins { stages, .. }) => {
                stages.stages().collect()
            }
        }
    }

    /// The images that it takes from global memory.
    pub fn reads(&self, graph: &Graph) -> Vec<ImageId> {
        match self {
            Self::Images(fused) => [&fused.group.inputs[..], &fused.group.tables].concat(),
            Self::March(march) => [&march.group.inputs[..], &march.group.tables].concat(),
            Self::Search(kernel) => kernel.reads(),
            Self::Tables(_) => Vec::new(),
            Self::Lists(stages) => stages.iter().flat_map(|&id| graph[id].sources()).collect(),
            Self::Engine(engine) => graph[engine.stage].tables.clone(),
            Self::Scan(Scan { stages, .. }) | Self::Bins(Bins { stages, .. }) => {
                stages.reads(graph).collect()
            }
        }
    }

    /// The images and tables that it leaves there.
    pub fn writes(&self, graph: &Graph) -> Vec<ImageId> {
        match self {
            Self::Images(fused) => {
                let Group { outputs, sparse, summaries, .. } = &fused.group;
                [&outputs[..], sparse, summaries].concat()
            }
            Self::March(march) => march.writes(),
            Self::Search(kernel) => kernel.search.results.clone(),
            Self::Tables(kernel) => kernel.written().collect(),
            Self::Scan(Scan { stages, .. }) | Self::Bins(Bins { stages, .. }) => {
                stages.writes(graph).collect()
            }
            _ => self.stages().into_iter().flat_map(|id| graph[id].results.clone()).collect(),
        }
    }
}
