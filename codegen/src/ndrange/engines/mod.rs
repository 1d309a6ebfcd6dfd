//! Gathers, contractions and scatters as NDRange kernels.

mod contraction;
mod draft;
mod footprints;
mod gather;
mod planned;
mod scatter;
mod writer;

pub use planned::Planned;
