//! Makes graphs: stage by stage for the tracer, and as a copy for a pass.

mod assembly;
mod builder;
mod call;
mod draft;
mod fetches;
mod finish;
mod inlining;
mod joining;
mod liveness;
mod rebuild;
mod recurrence;
mod scans;
mod steps;
mod totals;

pub use builder::{GraphBuilder, MAX_STAGES};
pub use call::Call;
pub use draft::Draft;
pub use inlining::Inlined;
pub use joining::Joined;
pub use rebuild::{Rebuild, Step, Unrolling};
pub use scans::OPEN_EXTENT;
