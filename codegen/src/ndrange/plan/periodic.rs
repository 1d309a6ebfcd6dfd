//! Lets a block fuse stages across an edge that wraps.
//!
//! Where all windows wrap, every image repeats with the frame. So what a stage computes beyond the frame,
//! from sources that are loaded with `wrap`, is the border of its result.

use super::group::{Group, View};
use crate::ir::{Axis, Border, Graph, Reach, Stage};

/// The same group, with its halos computed beyond the frame along each axis that needs and allows it.
pub(super) fn periodic(graph: &Graph, mut group: Group) -> Group {
    for axis in [Axis::X, Axis::Y] {
        if repeats(graph, &group, axis) {
            group.is_periodic[axis as usize] = true;
            group.views.iter_mut().for_each(|view| extend(view, axis));
        }
    }
    group
}

fn repeats(graph: &Graph, group: &Group, axis: Axis) -> bool {
    let is_wrapped = |view: &View| !view.is_loaded && view.rules()[axis as usize] == Border::Wrap;
    let stages: Vec<_> = group.stages.iter().map(|member| &graph[member.id]).collect();
    let mut beyond =
        group.stages.iter().filter(|it| [it.halo.across(), it.halo.along()][axis as usize] > 0);
    group.views.iter().any(is_wrapped)
        && Stage::all_wrap(&stages, axis)
        && !beyond.any(|member| graph[member.id].body.reads_coordinate(axis))
}

/// All of a loaded view's halo may be border, and none of a computed one's is.
fn extend(view: &mut View, axis: Axis) {
    let border = if view.is_loaded { view.halo } else { Reach::default() };
    view.border.0[axis as usize] = Border::Wrap;
    view.reach = match axis {
        Axis::X => Reach { left: border.left, right: border.right, ..view.reach },
        _ => Reach { up: border.up, down: border.down, ..view.reach },
    };
}
