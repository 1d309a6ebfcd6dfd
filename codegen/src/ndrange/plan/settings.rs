//! Fills in what a manifest says of the design as a whole.

use stencl_manifest::Manifest;

use super::launch::Launch;
use crate::Error;
use crate::ir::{Binary, Node, Op, Stage, Unary};
use crate::ndrange::context::Context;
use crate::schedule::{Math, Settings};

/// Stages with very different vectors would pad every row to their least common multiple.
const MAX_ROW_ALIGNMENT: u32 = 4096;

pub fn describe(
    context: &Context<'_>,
    launches: &[Launch],
    manifest: &mut Manifest,
) -> Result<(), Error> {
    manifest.row_alignment = row_alignment(launches)?;

    let mut per_stage: Vec<(&Stage, Settings)> = Vec::new();
    for launch in launches {
        let shape = match launch {
            Launch::Images(fused) => fused.shape.settings(),
            Launch::March(march) => march.settings(),
            Launch::Search(kernel) => kernel.settings(),
            Launch::Engine(engine) => engine.settings(),
            Launch::Scan(scan) => Settings { rows: scan.rows(), ..Settings::default() },
            _ => Settings::default(),
        };
        for stage in launch.stages().into_iter().map(|id| &context.graph[id]) {
            let math = stage.has_floats().then(|| context.schedule.math(stage));
            per_stage.push((stage, Settings { math, ..shape.clone() }));
        }
    }
    for (stage, settings) in &per_stage {
        for (key, value) in settings.entries() {
            let mut others = per_stage.iter().flat_map(|(_, other)| other.entries());
            let is_shared = manifest.settings.contains_key(key.name)
                || others.all(|(other, its)| other != key || its == value);
            let path = if is_shared {
                key.name.to_owned()
            } else {
                format!("{}.{}", stage.name, key.name)
            };
            manifest.settings.insert(path, value);
        }
    }

    // Clang warns at each call that passes a vector wider than the CPU's, and PoCL prints the count.
    manifest.build_options = vec!["-cl-std=CL1.2".to_owned(), "-w".to_owned()];
    // The option slows the divisions of every kernel, also those under `math=fast`.
    let is_exact = |(stage, settings): &(&Stage, Settings)| {
        let may_divide = !stage.is_map() || stage.body.nodes().any(|(_, node)| divides(node));
        (settings.math == Some(Math::Exact) && may_divide) || stage.kind().divides_exactly
    };
    if per_stage.iter().any(is_exact) {
        manifest.build_options.push("-cl-fp32-correctly-rounded-divide-sqrt".to_owned());
    }
    Ok(())
}

fn divides(Node { op, ty }: Node) -> bool {
    ty.is_float() && matches!(op, Op::Binary(Binary::Div, ..) | Op::Unary(Unary::Sqrt, _))
}

/// The least number of pixels that is a whole number of every kernel's vectors.
fn row_alignment(launches: &[Launch]) -> Result<u32, Error> {
    let common = launches.iter().map(Launch::alignment).try_fold(1, |alignment, vector| {
        (alignment..=MAX_ROW_ALIGNMENT).step_by(alignment as usize).find(|n| n % vector == 0)
    });
    common.ok_or_else(|| {
        Error::setting("the stages' `vector`s have no small common multiple; use powers of two")
    })
}
