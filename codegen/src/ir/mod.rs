//! The intermediate representation: a [`Graph`] of stages, each with a straight-line [`Body`].
//!
//! From the bottom up: `body` computes one pixel, `kinds` says what a stage makes of its body, `graph`
//! joins stages, and `build` makes graphs.

mod arena;
mod arithmetic;
mod body;
mod border;
mod build;
mod graph;
mod kinds;
mod primitive;
mod search;
mod tiles;

pub(crate) use arena::handle;
pub(crate) use arena::position_or_push;
pub use arena::{ArgumentId, ImageId, StageId};
pub use arithmetic::{Arithmetic, Numbers};
pub use body::{
    Binary, Body, BodyBuilder, Compare, Cut, Label, Network, Node, Op, Range, Ranges, Rolled, Slot,
    Table, TableId, Tap, Unary, Value, add_compensated, apply, combine, exchanges, with_masks,
};
pub use border::{Border, Borders, Reach};
pub use build::{
    Call, Draft, GraphBuilder, Inlined, Joined, MAX_STAGES, OPEN_EXTENT, Rebuild, Step, Unrolling,
};
pub use graph::{
    Argument, Carried, Caution, Content, Graph, ImageInfo, Input, Iteration, MadeUp, Placement,
    Places, Port, Run, RunInput, Sample, Samples, Sharing, Stage, Steps, Watched,
};
pub use kinds::{
    Accuracy, Anchor, Contraction, Engine, EngineKind, Fetch, Field, Gather, Gives, Kind, Order,
    Pattern, Prelude, Reduction, Resampling, Scale, Scatter, Weights,
};
pub use primitive::{Float, Integer, Pixel, Primitive};
pub use search::{Read, Search, SumWindow, Trials};
pub use stencl_manifest::{Axis, Extent, Scalar, ScalarType};
pub use tiles::tile_grid;
