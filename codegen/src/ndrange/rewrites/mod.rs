//! Rewrites of one body for a device or for a kernel's shape. None changes a result.

mod addresses;
mod bitwise;
mod chain;
mod columns;
mod distances;
mod exponentials;
mod flags;
mod interior;
mod jam;
mod lanes;
mod packing;
mod prefix;
mod reciprocals;
mod rows;
mod shifts;
mod sums;
mod vector_unit;
mod vectors;
mod widen;

pub use addresses::{addressed, is_row_alignment};
pub use bitwise::Bitwise;
pub use columns::by_columns;
pub use distances::with_distances;
pub use exponentials::with_hardware_exponentials;
pub use flags::with_flags_in_bytes;
pub use interior::Interior;
pub use jam::{column_cost, jammed, turn_cost};
pub use lanes::narrowed;
pub use packing::{HALF, Held, Packed, Part};
pub use prefix::{Prefix, Recurrence};
pub use reciprocals::Reciprocals;
pub use rows::in_row_order;
pub use sums::cheaper;
pub use vector_unit::for_a_vector_unit;
pub use vectors::{side_by_side, with_fixed_phases};
pub use widen::widened;
