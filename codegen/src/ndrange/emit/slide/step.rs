//! What a slide does for one stage at each step: a row of it, and where that goes.

use serde::Serialize;

use super::store::{Store, all_of, owns};
use super::window::Window;
use crate::ir::{Body, Tap};
use crate::ndrange::emit::kernel::{Computation, FusedKernel, Site};
use crate::ndrange::emit::place::column_of_i;
use crate::ndrange::plan::{Member, parts};
use crate::ndrange::rewrites::{Packed, Part, cheaper, widened};
use crate::opencl::{Names, storage_type};

#[derive(Serialize)]
pub(super) struct Step {
    #[serde(flatten)]
    pub(super) computation: Computation,
    columns: u32,
    /// The columns that its body computes at once.
    stride: u32,
    /// The statements that put its results in windows, and in the rows that are stored.
    writes: Vec<String>,
    /// The positions of those windows.
    windows: Vec<usize>,
    /// The test that pixel `i` of row `y` is the work-item's own and in the frame.
    owns: String,
    stores: Vec<Store>,
}

impl Step {
    pub(super) fn new(
        kernel: &FusedKernel<'_>,
        member: &Member,
        windows: &[Window],
        names: &Names<'_>,
    ) -> Self {
        let group = &kernel.fused.group;
        let tap = |tap: Tap| {
            let position = member.views[tap.input];
            let ahead = group.views[position].halo.down - member.halo.down;
            let column = i64::from(tap.dx) - i64::from(member.halo.left);
            windows[position].register(i64::from(tap.dy) - i64::from(ahead), column)
        };
        let x = column_of_i(-i64::from(member.halo.left));
        let site = Site { lanes: 1, x: &x, tap: &tap };
        if !member.is_packed() {
            return Self::around(kernel, member, windows, names, |names| {
                kernel.compute(member, site, names)
            });
        }
        let (graph, parts) = (kernel.context.graph, parts(kernel.context, group, member));
        let packed = |body: &Body| {
            widened(&Packed::new(&cheaper(body), &group.held_by(member)).finish(parts.clone()))
        };
        let interior = kernel.context.interior(member.id).map(|interior| packed(&interior.body));
        let slots = parts.iter().map(|&(position, part)| {
            let image = graph[member.id].results[position];
            match part {
                Part::Word => (image, 0, "uint".to_owned()),
                Part::Pixel(side) => (image, side, storage_type(graph[image].ty, 1)),
            }
        });
        let bodies = (&packed(&graph[member.id].body), interior.as_ref());
        Self::around(kernel, member, windows, names, |names| {
            kernel.compute_into(member, bodies, slots, site, names)
        })
    }

    /// The step in which `compute` prints the member.
    pub(super) fn around(
        kernel: &FusedKernel<'_>,
        member: &Member,
        windows: &[Window],
        names: &Names<'_>,
        compute: impl FnOnce(&Names<'_>) -> Computation,
    ) -> Self {
        let (group, shape, mut names) = (&kernel.fused.group, kernel.fused.shape, names.scope());
        let (stores, results) =
            (Store::all(kernel, member, &mut names), &kernel.context.graph[member.id].results);
        let computation = compute(&names);
        let mut writes = Vec::new();
        for ((position, part), result) in
            parts(kernel.context, group, member).into_iter().zip(&computation.results)
        {
            let views = result
                .views
                .iter()
                .filter(|&&view| group.views[view].held.is_packed == (part == Part::Word));
            let column = i64::from(result.shift) - i64::from(member.halo.left);
            writes.extend(
                views.map(|&view| {
                    format!("{} = {};", windows[view].register(0, column), result.value)
                }),
            );
            writes.extend(
                stores.iter().flat_map(|store| store.take(results[position], part, &result.value)),
            );
        }
        let mut tests = owns(shape, member, true);
        tests.push("!edge || x0 + i < width".to_owned());
        let views = results.iter().flat_map(|&image| group.views_of(image));
        Self {
            computation,
            columns: shape.vector + member.halo.across(),
            stride: 1 + u32::from(member.is_packed()),
            writes,
            windows: views.map(|(position, _)| position).collect(),
            owns: all_of(&tests),
            stores,
        }
    }
}
