//! Random pipelines have the features that were asked for, and the reference runs them.

use fastrand::Rng;
use stencl::{Size, Target};
use stencl_codegen::ir::{Border, Graph, Pattern, Stage};

use crate::support::random::{self, Feature, Limits};

fn has(graph: &Graph, feature: Feature) -> bool {
    let any = |test: &dyn Fn(&Stage) -> bool| graph.stages().any(|(_, stage)| test(stage));
    match feature {
        Feature::Channels => graph.has_channels(),
        Feature::Coordinates => any(&|stage| stage.body.coordinates().count() > 0),
        Feature::Tables => any(&|stage| !stage.tables.is_empty()),
        Feature::TableStages => any(&|stage| stage.is_on_table() && stage.pattern == Pattern::Map),
        Feature::Reductions => any(&|stage| matches!(stage.pattern, Pattern::Reduce(_))),
        Feature::Histograms => any(&|stage| stage.pattern == Pattern::Histogram),
        Feature::Cumulative => any(&|stage| stage.pattern == Pattern::Cumulative),
        Feature::Loops => any(&|stage| stage.body.marked_iterations().len() > 1),
        Feature::Lists => any(&|stage| stage.pattern == Pattern::Compact),
        Feature::Resampling => any(&|stage| stage.kind().name == "upsample"),
        Feature::Iterations => !graph.iterations().is_empty(),
        Feature::Volumes => any(&|stage| stage.extent.is_volume()),
        Feature::Wraps(axis) => any(&|stage| stage.inputs.iter().any(|it| it.wraps(axis))),
        Feature::OnePass => {
            !any(&|stage| stage.inputs.iter().any(|it| it.border == Border::Wrap.into()))
        }
    }
}

#[test]
fn each_chosen_feature_reaches_an_output() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let features = random::some(&mut rng, &Feature::ALL, seed as usize % 12);
        let limits = Limits { stages: 2, radius: 2, operations: 2 };
        let design = random::design_with(&mut rng, limits, &features);
        let (graph, _) = design.build(Some(Target::Cpu)).unwrap();
        for &feature in &features {
            assert!(has(&graph, feature), "seed {seed} has no {feature:?}\n{graph}");
        }
        let inputs = random::inputs(&mut rng, &design, Size::new(7, 5).with_layers(3));
        design.run_reference(&random::bindings(&inputs)).unwrap();
    }
}
