//! `strategy=direct`: each work-item computes one vector of one row, and every tap is a load.

use serde::Serialize;

use super::kernel::{Computation, Kernel, Signature, ViewInfo};
use crate::opencl::{Names, offset};

#[derive(Serialize)]
pub(super) struct Plan {
    signature: Signature,
    /// The function that computes a work-item's pixels, with or without border code.
    function: String,
    /// A loaded window is a function; an earlier stage's pixel is a variable.
    views: Vec<ViewInfo>,
    stages: Vec<Computation>,
}

pub(super) fn plan(kernel: Kernel<'_>, file: &mut Names<'_>) -> Plan {
    let (group, signature) = (&kernel.fused.group, &kernel.signature);
    let function = signature.function_name(&format!("{}_pixels", signature.name), file);
    let readers: Vec<_> = (group.views.iter())
        .map(|view| {
            (!view.reach.is_point())
                .then(|| signature.function_name(&kernel.view_hint(view, "at"), file))
        })
        .collect();

    let mut names = signature.scope(file);
    let views: Vec<_> = (group.views.iter().zip(readers))
        .map(|(view, reader)| {
            kernel.view_info(
                view,
                reader.unwrap_or_else(|| names.fresh(&kernel.view_hint(view, "here"))),
            )
        })
        .collect();
    let stages = group.stages.iter().map(|member| {
        kernel.compute(member, 1, &names, &|position, tap| {
            let ViewInfo { name, source, .. } = &views[position];
            match source {
                None => name.clone(),
                Some(source) if group.views[position].is_read_in_place() => {
                    format!("{source}[y * pitch + x]")
                }
                Some(source) => {
                    let (x, y) = (offset("x", tap.dx), offset("y", tap.dy));
                    format!("{name}(edge, {source}, {x}, {y}, width, height, pitch)")
                }
            }
        })
    });
    let stages = stages.collect();
    Plan { signature: kernel.signature, function, views, stages }
}
