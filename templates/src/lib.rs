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
    "tables.cl.tera",
    "engines/common.cl.tera",
    "engines/fpga_accumulate.cl.tera",
    "engines/fpga_common.cl.tera",
    "engines/fpga_contract.cl.tera",
    "engines/fpga_gather.cl.tera",
    "engines/fpga_large.cl.tera",
    "engines/fpga_prepare.cl.tera",
    "engines/fpga_region.cl.tera",
    "engines/fpga_small.cl.tera",
    "engines/fpga_sort.cl.tera",
    "engines/ndrange_clear.cl.tera",
    "engines/ndrange_contract.cl.tera",
    "engines/ndrange_divide.cl.tera",
    "engines/ndrange_gather.cl.tera",
    "engines/ndrange_place.cl.tera",
    "engines/ndrange_scatter.cl.tera",
    "engines/ndrange_sort.cl.tera",
    "engines/ndrange_unfold.cl.tera",
    "engines/ndrange_views.cl.tera",
    "fpga/advance.cl.tera",
    "fpga/after.cl.tera",
    "fpga/aoc.mk.tera",
    "fpga/areas.cl.tera",
    "fpga/before.cl.tera",
    "fpga/blocks.cl.tera",
    "fpga/borders.cl.tera",
    "fpga/compile.cfg.tera",
    "fpga/compute.cl.tera",
    "fpga/forward.cl.tera",
    "fpga/function.cl.tera",
    "fpga/gathering.cl.tera",
    "fpga/input.cl.tera",
    "fpga/lanes.cl.tera",
    "fpga/lines.cl.tera",
    "fpga/link.cfg.tera",
    "fpga/list.cl.tera",
    "fpga/masks.cl.tera",
    "fpga/mover.cl.tera",
    "fpga/output.cl.tera",
    "fpga/packing.cl.tera",
    "fpga/periodic.cl.tera",
    "fpga/resample.cl.tera",
    "fpga/rows.cl.tera",
    "fpga/source.cl.tera",
    "fpga/stage.cl.tera",
    "fpga/tables.cl.tera",
    "fpga/transfer.cl.tera",
    "fpga/window.cl.tera",
    "fpga/words.cl.tera",
    "fpga/xilinx.mk.tera",
    "ndrange/block.cl.tera",
    "ndrange/clear.cl.tera",
    "ndrange/common.cl.tera",
    "ndrange/direct.cl.tera",
    "ndrange/file.cl.tera",
    "ndrange/finish.cl.tera",
    "ndrange/gather.cl.tera",
    "ndrange/list.cl.tera",
    "ndrange/local.cl.tera",
    "ndrange/slide.cl.tera",
    "ndrange/slide_borders.cl.tera",
    "ndrange/slide_rows.cl.tera",
];
