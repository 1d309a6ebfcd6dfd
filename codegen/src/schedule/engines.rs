//! The keys of gathers, contractions and scatters: their values, and which engine takes which.

use std::fmt::{self, Display};

use stencl_manifest::Target;

use super::values::count;
use super::{Schedule, Settings};
use crate::Error;
use crate::ir::{Engine, Graph, Stage};

/// The keys that only engines have.
const OWN_KEYS: [&str; 4] = ["tile", "cache", "batch", "sampler"];
/// The keys that are about a design as a whole, or that are checked for every kind of stage alike.
const COMMON_KEYS: [&str; 6] = ["math", "layout", "banks", "clock", "compute_units", "max_kernels"];

/// One to three lengths. One stands for every side.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sides(pub Vec<u32>);

impl Sides {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let sides = text.split(['x', 'X', '×']).map(|side| count(1..=1024)(side.trim()).ok());
        let sides = sides.collect::<Option<Vec<_>>>().filter(|sides| sides.len() <= 3);
        sides.map(Self).ok_or_else(|| {
            "a size such as 64, 64x32 or 16x16x32, with sides of up to 1024".to_owned()
        })
    }

    /// The `N` sides that the key `name` is set to, or else `default`.
    pub fn or<const N: usize>(
        own: &Option<Self>,
        name: &str,
        default: [u32; N],
    ) -> Result<[u32; N], Error> {
        match own.as_ref().map(|own| &own.0[..]) {
            None => Ok(default),
            Some(&[side]) => Ok([side; N]),
            Some(sides) => sides.try_into().map_err(|_| {
                Error::setting(format!(
                    "`{name}` takes {N} sides here, as in {}",
                    Self(default.into())
                ))
            }),
        }
    }
}

impl Display for Sides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join("x"))
    }
}

fn keys_of(engine: &Engine, is_fpga: bool) -> &'static [&'static str] {
    match (engine, is_fpga) {
        (Engine::Gather(_), false) => &["work_group", "rows", "batch", "sampler"],
        (Engine::Gather(_), true) => &["vector", "tile", "cache"],
        (Engine::Contraction(_), false) => &["tile", "work_group"],
        (Engine::Contraction(_), true) => &["vector", "tile"],
        (Engine::Scatter(_), false) => &["tile", "work_group", "rows"],
        (Engine::Scatter(own), true) if own.weights.is_none() => &["unroll", "tile", "max_width"],
        (Engine::Scatter(_), true) => &["unroll", "tile", "cache", "max_width"],
    }
}

/// The keys that shape the kernels of `stage` on `target`, or on any, if it is an engine.
pub(super) fn keys(stage: &Stage, target: Option<Target>) -> Vec<&'static str> {
    let kinds =
        [false, true].into_iter().filter(|&kind| target.is_none_or(|own| own.is_fpga() == kind));
    kinds
        .flat_map(|kind| stage.engine.iter().flat_map(move |engine| keys_of(engine, kind)))
        .copied()
        .collect()
}

/// Refuses those of `settings` that would be for an engine among `stages`, where none takes them.
pub(super) fn check_effect(
    settings: &Settings,
    stages: &[&Stage],
    owner: &str,
    target: Option<Target>,
) -> Result<(), Error> {
    let mut taken: Vec<_> = stages.iter().flat_map(|stage| keys(stage, target)).collect();
    taken.sort_unstable();
    taken.dedup();
    let has_others = taken.is_empty()
        || stages.iter().any(|stage| stage.engine.is_none() && !stage.is_on_table());
    let is_idle = |key: &&str| {
        !taken.contains(key)
            && (OWN_KEYS.contains(key) || !(has_others || COMMON_KEYS.contains(key)))
    };
    let Some(key) = settings.entries().map(|(key, _)| key.name).find(is_idle) else {
        return Ok(());
    };
    let place = target.map(|target| format!(" on target `{target}`")).unwrap_or_default();
    Err(Error::setting(match taken.is_empty() {
        true => format!(
            "`{key}` changes nothing in `{owner}`, which has no gather, contraction or scatter"
        ),
        false => format!("`{key}` changes nothing in `{owner}`{place}; try {}", taken.join(", ")),
    }))
}

impl Schedule {
    /// The keys of an engine. In a design that takes time steps, the design's own `unroll` is about those.
    pub fn for_engine(&self, graph: &Graph, stage: &Stage) -> Settings {
        Settings { unroll: self.own_unroll(graph, stage), ..self.for_stage(stage) }
    }
}
