//! The rewrites that take a traced graph to the one that the back ends, the simulator and the model
//! all see. None changes a result, beyond what `math=fast` allows, which the tests check with the interpreter after each.

mod datapath;
mod fpga;
mod frame_size;
mod goal;
mod ndrange;
mod reciprocals;
mod reuse;
mod time_steps;

pub use self::goal::{Chip, Goal};
pub(crate) use self::reuse::sharing_folds;
use crate::Error;
use crate::ir::Graph;

/// One rewrite of a graph.
#[derive(Clone, Copy, Debug)]
pub struct GraphPass {
    /// What `list --after` takes.
    pub name: &'static str,
    run: fn(Graph, &Goal<'_>) -> Result<Graph, Error>,
}

/// Every pass, in order.
pub const ALL: &[GraphPass] = &[
    GraphPass { name: "reciprocals", run: reciprocals::run },
    GraphPass { name: "time-steps", run: time_steps::run },
    GraphPass { name: "scans", run: ndrange::scans::run },
    GraphPass { name: "gathers", run: ndrange::gathers::run },
    GraphPass { name: "channels", run: ndrange::channels::run },
    GraphPass { name: "mirrors", run: fpga::mirrors::run },
    GraphPass { name: "scalers", run: fpga::scalers::run },
    GraphPass { name: "frame-size", run: frame_size::run },
    GraphPass { name: "reuse", run: reuse::run },
    GraphPass { name: "scalars", run: ndrange::scalars::run },
    GraphPass { name: "datapath", run: datapath::run },
    GraphPass { name: "chains", run: fpga::chains::run },
];

/// The passes up to and including the one called `last`.
pub fn through(last: &str) -> Result<&'static [GraphPass], Error> {
    let position = ALL.iter().position(|pass| pass.name == last).ok_or_else(|| {
        let names: Vec<_> = ALL.iter().map(|pass| pass.name).collect();
        Error::setting(format!("there is no pass {last:?}; they are {}", names.join(", ")))
    })?;
    Ok(&ALL[..=position])
}

/// What `passes` make of `graph`.
pub fn run(passes: &[GraphPass], graph: Graph, goal: &Goal<'_>) -> Result<Graph, Error> {
    passes.iter().try_fold(graph, |graph, pass| (pass.run)(graph, goal))
}
