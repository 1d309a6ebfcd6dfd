//! A source defines the helpers that its kernels call, and no others.

use fastrand::Rng;

use crate::random_pipelines::scheduled;
use crate::support::random::{self, Feature, Limits, seeds};

const FUNCTIONS: &str = "bits_of flags_of borrow clamp_index confine inner_halves max_halves min_halves permute pick has_vector mirror_index offer padded \
                         reflect_index power_of_two table_words times_sign vector_fmax wrap_index";
const MACROS: &str = "CONVERT FMA JOINED32 JOINED64 LOOK_UP QUOTIENT WAITING LOAD LOAD_GLOBAL PREFETCH SHIFTED STREAM";

#[test]
fn a_helper_is_defined_if_and_only_if_it_is_called() {
    for seed in seeds(0..160) {
        let rng = &mut Rng::with_seed(seed);
        let strategies = [None, Some("direct"), Some("block"), Some("local"), Some("slide")];
        let (strategy, features) =
            (strategies[seed as usize % 5], random::some(rng, &Feature::ALL, 2));
        let limits = Limits { stages: 2, radius: 2, operations: 1 };
        let source = scheduled(rng, strategy, limits, &features).1.source;
        for helper in FUNCTIONS.split(' ').chain(MACROS.split(' ')) {
            let call = format!("{helper}(");
            let defines = |line: &&str| {
                line.starts_with(&format!("#define {call}")) || line.starts_with("INLINE")
            };
            let (definitions, calls): (Vec<_>, Vec<_>) =
                source.lines().filter(|line| line.contains(&call)).partition(defines);
            assert_eq!(definitions.is_empty(), calls.is_empty(), "seed {seed}: {helper}\n{source}");
        }
    }
}
