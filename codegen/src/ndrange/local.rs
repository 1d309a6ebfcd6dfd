//! `strategy=local`: a work-group holds a tile of each view in local memory, and its work-items
//! share the loading and the computing of each, halo included.

use serde::Serialize;

use super::kernel::{Computation, Kernel, Signature, ViewInfo, before};
use crate::ir::Reach;
use crate::opencl::{Names, offset};

#[derive(Serialize)]
pub(super) struct Plan {
    signature: Signature,
    views: Vec<Tile>,
    stages: Vec<Step>,
}

#[derive(Serialize)]
struct Tile {
    #[serde(flatten)]
    view: ViewInfo,
    /// Where it lies; none for a view that is read in place.
    region: Option<Region>,
    /// The function that reads a loaded view through its border.
    reader: Option<String>,
}

/// The work-group's tile with a halo. The templates run `i` over its columns and `j` over its rows.
#[derive(Serialize)]
struct Region {
    columns: u32,
    rows: u32,
    left: String,
    top: String,
    has_halo: bool,
}

#[derive(Serialize)]
struct Step {
    #[serde(flatten)]
    computation: Computation,
    region: Region,
    /// Whether it writes local memory, and whether that has a border to fill afterwards.
    shares: bool,
    fills: bool,
}

pub(super) fn plan(kernel: Kernel<'_>, file: &mut Names<'_>) -> Plan {
    let (group, signature) = (&kernel.fused.group, &kernel.signature);
    let [columns, rows] = kernel.fused.shape.tile();
    let region = |halo: Reach| Region {
        columns: columns + halo.across(),
        rows: rows + halo.along(),
        left: before("x0", halo.left),
        top: before("y0", halo.up),
        has_halo: !halo.is_point(),
    };
    let readers: Vec<_> = (group.views.iter())
        .map(|view| {
            let is_copied = view.is_loaded && !view.is_read_in_place();
            is_copied.then(|| signature.function_name(&kernel.view_hint(view, "at"), file))
        })
        .collect();

    let mut names = signature.scope(file);
    let views: Vec<_> = (group.views.iter().zip(readers))
        .map(|(view, reader)| Tile {
            view: kernel.view_info(view, names.fresh(&kernel.view_hint(view, "tile"))),
            region: (!view.is_read_in_place()).then(|| region(view.halo)),
            reader,
        })
        .collect();
    let stages = group.stages.iter().map(|member| {
        let computation = kernel.compute(member, 1, &names, &|position, tap| {
            let (view, info) = (&group.views[position], &views[position].view);
            match &info.source {
                Some(source) if view.is_read_in_place() => format!("{source}[y * pitch + x]"),
                _ => {
                    let row =
                        offset("j", i64::from(view.halo.up - member.halo.up) + i64::from(tap.dy));
                    let column = offset(
                        "i",
                        i64::from(view.halo.left - member.halo.left) + i64::from(tap.dx),
                    );
                    format!("{}[{row}][{column}]", info.name)
                }
            }
        });
        let results = &kernel.graph[member.id].results;
        let own = || group.views.iter().filter(|view| results.contains(&view.image));
        let fills = own().any(|view| !view.reach.is_point());
        Step { computation, region: region(member.halo), shares: own().next().is_some(), fills }
    });
    let stages = stages.collect();
    Plan { signature: kernel.signature, views, stages }
}
