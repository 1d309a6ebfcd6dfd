//! The kernel skeletons and vendor build files of stencl, as Tera templates.
//!
//! A template shows a kernel's shape; every decision and all arithmetic is in the generator's plans.
//! The generator indents a `.cl.tera` file's output by its braces and drops empty lines, so tags
//! need no white-space control. A line of just `~` leaves one empty line.

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../files/", $name))),)*]
    };
}

/// Every template, as its name and its text.
pub const ALL: &[(&str, &str)] = embed![
    "preamble.cl.tera",
    "ndrange/block.cl.tera",
    "ndrange/common.cl.tera",
    "ndrange/direct.cl.tera",
    "ndrange/file.cl.tera",
    "ndrange/local.cl.tera",
    "ndrange/slide.cl.tera",
];
