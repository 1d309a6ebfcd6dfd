//! The spelling of types and constants.

use crate::ir::{Scalar, ScalarType, Table};

/// The lanes of OpenCL's widest vector.
pub const MAX_LANES: u32 = 16;

/// The type of `lanes` pixels in memory or in a channel. A `bool` is a `uchar`, 0 or 1.
pub fn storage_type(ty: ScalarType, lanes: u32) -> String {
    let element = match ty {
        ScalarType::F32 => "float".to_owned(),
        ScalarType::F64 => "double".to_owned(),
        _ => integer_type(ty.bits(), ty.is_signed(), 1),
    };
    with_lanes(&element, lanes)
}

pub(super) fn integer_type(bits: u32, signed: bool, lanes: u32) -> String {
    let name = match bits {
        8 => "char",
        16 => "short",
        32 => "int",
        _ => "long",
    };
    with_lanes(&format!("{}{name}", if signed { "" } else { "u" }), lanes)
}

fn with_lanes(element: &str, lanes: u32) -> String {
    if lanes == 1 { element.to_owned() } else { format!("{element}{lanes}") }
}

/// A constant with exactly this value. One narrower than 32 bits is an `int`.
pub fn literal(constant: Scalar) -> String {
    match constant.ty() {
        ScalarType::F32 | ScalarType::F64 => float_literal(constant),
        ScalarType::Bool => constant.raw().to_string(),
        // The negation of a literal that does not fit would have a wider type.
        ScalarType::I32 if constant.get() == Some(i32::MIN) => "INT_MIN".to_owned(),
        ScalarType::I64 if constant.get() == Some(i64::MIN) => "LONG_MIN".to_owned(),
        ScalarType::I64 => format!("{constant}L"),
        // The same number in both halves is for two packed pixels.
        ScalarType::U32 if constant.raw() > 0 && constant.raw().is_multiple_of(0x1_0001) => {
            format!("{:#010x}u", constant.raw())
        }
        ScalarType::U32 => format!("{constant}u"),
        ScalarType::U64 => format!("{constant}UL"),
        _ => constant.to_string(),
    }
}

fn float_literal(constant: Scalar) -> String {
    let (number, is_double) = (constant.to_f64(), constant.ty() == ScalarType::F64);
    let sign = if number.is_sign_negative() { "-" } else { "" };
    match (number.is_nan(), number.is_infinite(), is_double) {
        // OpenCL's `NAN` has other bits than Rust's, and `to_bits` can see them.
        (true, _, false) => format!("as_float({:#x}u)", constant.raw()),
        (true, _, true) => format!("as_double({:#x}UL)", constant.raw()),
        (_, true, false) => format!("{sign}INFINITY"),
        (_, true, true) => format!("{sign}HUGE_VAL"),
        (.., false) => format!("{constant}f"),
        (.., true) => constant.to_string(),
    }
}

/// The unsigned type as wide as `ty`.
pub fn unsigned_type(ty: ScalarType) -> ScalarType {
    match ty.bits() {
        8 => ScalarType::U8,
        16 => ScalarType::U16,
        32 => ScalarType::U32,
        _ => ScalarType::U64,
    }
}

/// A table as it is stored: as bits if it has an infinity or a NaN, for which not every compiler
/// has a constant expression.
pub(super) fn stored_entries(table: &Table) -> Vec<Scalar> {
    if table.entries.iter().all(|entry| entry.to_f64().is_finite()) {
        return table.entries.clone();
    }
    table
        .entries
        .iter()
        .map(|entry| Scalar::from_raw(unsigned_type(entry.ty()), entry.raw()))
        .collect()
}

/// `base` plus `distance`, as a person would write it.
pub fn offset(base: &str, distance: impl Into<i64>) -> String {
    match distance.into() {
        0 => base.to_owned(),
        distance @ 1.. => format!("{base} + {distance}"),
        distance => format!("{base} - {}", -distance),
    }
}
