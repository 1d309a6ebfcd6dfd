//! The intermediate representation: a [`Graph`] of stages, each with a straight-line [`Body`].

mod assembly;
mod body;
mod border;
mod builder;
mod compensation;
mod engine;
mod graph;
mod graph_builder;
mod inlining;
mod iteration;
mod liveness;
mod masks;
mod op;
mod pattern;
mod ports;
mod print;
mod range;
mod rebuild;
mod rolling;
mod simplify;
mod splitting;
mod totals;

pub use body::{Body, Label, Node, Table};
pub use border::{Border, Reach};
pub use builder::BodyBuilder;
pub use engine::{Contraction, Engine, Field, Gather, Prelude, Scatter, Weights};
pub use graph::{ArgumentId, Graph, ImageId, ImageInfo, Input, Places, Stage, StageId, Watched};
pub use graph_builder::{Call, GraphBuilder, MAX_STAGES};
pub use inlining::Inlined;
pub use iteration::{Carried, Iteration, Steps};
pub use masks::with_masks;
pub use op::{Binary, Compare, Op, TableId, Tap, Unary, Value};
pub use pattern::{Pattern, Reduction};
pub use ports::{Argument, Caution, HostSide, Placement, Port};
pub use range::{Range, Ranges};
pub use rebuild::{Rebuild, Step};
pub use rolling::{Rolled, Slot};
pub use splitting::Cut;
pub use stencl_manifest::{Axis, Extent, Scalar, ScalarType};

/// Where `item` is among `items`, to which it is added if need be.
fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

/// Declares a typed index into an arena.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The handle of the arena's item at `index`.
            pub fn new(index: usize) -> Self {
                Self(index.try_into().expect("arenas are limited far below 2^32 items"))
            }

            /// The position in the arena.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use handle;
