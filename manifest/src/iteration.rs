//! Passes that run again and again, and which buffer is which in each round.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Pass;

/// Consecutive passes that take time steps. They run at least once, since even for no step they
/// copy the state to where it is expected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Iteration {
    /// The positions of the passes.
    pub passes: Range<usize>,
    /// How many steps to take.
    pub steps: Steps,
    /// The most steps in one round of the passes.
    pub unroll: u32,
    /// The images that each round hands to the next.
    pub carried: Vec<Carried>,
    /// The `after` of a carried `bool`. Once that holds, further rounds change nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// Quicker ways to take a round for which few steps are left, the shortest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub short_rounds: Vec<ShortRound>,
}

/// A pass that a host may run instead of all of an iteration's, with the same results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortRound {
    /// The most steps that may be left as the round starts.
    pub steps: u32,
    /// What to run.
    pub pass: Pass,
}

/// A number of time steps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Steps {
    /// The same in every run.
    Fixed(u32),
    /// The `u32` argument of this name.
    Argument(String),
}

/// The three buffers of an image that changes with each step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Carried {
    /// What the first round reads.
    pub initial: String,
    /// What the kernels say that they read.
    pub before: String,
    /// What they say that they write, and where the last round leaves the result.
    pub after: String,
}

/// One run of an iteration's passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Round {
    /// The steps that are not yet taken as it starts.
    pub steps_left: u32,
    /// Its position, from 0.
    pub index: u32,
    /// The rounds that follow it.
    later: u32,
}

impl Round {
    /// Whether it leaves the state in `before`, so that the last can leave it in `after`.
    fn is_swapped(self) -> bool {
        self.later % 2 == 1
    }

    /// Whether it could take the place of a last round that is still ahead.
    pub(crate) fn may_be_last(self) -> bool {
        self.later > 0 && !self.is_swapped()
    }
}

impl Iteration {
    /// The most steps in a run.
    pub const MAX_STEPS: u32 = 1_000_000;

    /// The most steps that iterations inside each other may take in all.
    pub const MAX_NESTED_STEPS: u64 = 1_000_000_000;

    /// The most iterations that may lie inside each other.
    pub const MAX_DEPTH: usize = 8;

    /// The first round reads the initial state, and the others take turns with two buffers.
    pub const DISTINCT_ROUNDS: usize = 3;

    /// An iteration of these passes.
    pub fn new(passes: Range<usize>, steps: Steps, unroll: u32, carried: Vec<Carried>) -> Self {
        Self { passes, steps, unroll, carried, until: None, short_rounds: Vec::new() }
    }

    /// Those of `all` that repeat the pass at `position`, the outermost first.
    pub fn around(all: &[Self], position: usize) -> impl Iterator<Item = &Self> {
        all.iter().filter(move |iteration| iteration.passes.contains(&position))
    }

    /// Refuses a run that would not end in reasonable time. Each iteration is given, in a manifest's
    /// order, as its passes or stages, its steps, and whether those are only a limit.
    pub fn check_steps(all: &[(Range<usize>, u32, bool)]) -> Result<(), String> {
        for (at, (passes, steps, _)) in all.iter().enumerate() {
            if *steps > Self::MAX_STEPS {
                return Err(format!("a run takes at most {} steps, not {steps}", Self::MAX_STEPS));
            }
            let around = all[..=at].iter().filter(|(outer, ..)| outer.contains(&passes.start));
            let counted = around.filter(|(.., is_limit)| !is_limit);
            let counts: Vec<_> = counted.map(|&(_, steps, _)| u64::from(steps.max(1))).collect();
            if counts.iter().copied().fold(1, u64::saturating_mul) > Self::MAX_NESTED_STEPS {
                let counts: Vec<_> = counts.iter().map(u64::to_string).collect();
                return Err(format!(
                    "iterations inside each other take at most {} steps in all, not {}",
                    Self::MAX_NESTED_STEPS,
                    counts.join(" times ")
                ));
            }
        }
        Ok(())
    }

    /// The rounds that take `steps` steps, in order.
    pub fn rounds(&self, steps: u32) -> impl ExactSizeIterator<Item = Round> + use<> {
        let (unroll, count) = (self.unroll, steps.div_ceil(self.unroll).max(1));
        (0..count).map(move |index| Round {
            steps_left: steps - index * unroll,
            index,
            later: count - 1 - index,
        })
    }

    /// The position of the first short round that can take the place of `round`.
    pub fn short_round(&self, round: Round) -> Option<usize> {
        self.short_rounds.iter().position(|short| round.steps_left <= short.steps)
    }

    /// The one that follows `round`, if any does.
    pub(crate) fn next(&self, round: Round) -> Option<Round> {
        let later = round.later.checked_sub(1)?;
        Some(Round { steps_left: round.steps_left - self.unroll, index: round.index + 1, later })
    }

    /// The buffer that a kernel gets in `round` for the one that it names.
    pub fn buffer<'a>(&'a self, round: Round, name: &'a str) -> &'a str {
        match self.carried.iter().find(|carried| carried.before == name || carried.after == name) {
            Some(carried) if carried.before == name && round.index == 0 => &carried.initial,
            Some(carried) if carried.before == name && round.is_swapped() => &carried.after,
            Some(carried) if round.is_swapped() => &carried.before,
            _ => name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds(steps: u32) -> Vec<String> {
        let carried = Carried { initial: "in".into(), before: "a".into(), after: "b".into() };
        let iteration = Iteration::new(0..1, Steps::Fixed(steps), 4, vec![carried]);
        let describe = |round: Round| {
            let [from, to] = ["a", "b"].map(|name| iteration.buffer(round, name));
            format!("{from}>{to}:{}", round.steps_left)
        };
        iteration.rounds(steps).map(describe).collect()
    }

    #[test]
    fn each_round_reads_what_the_last_wrote_and_the_input_is_kept() {
        assert_eq!(rounds(0), ["in>b:0"]);
        assert_eq!(rounds(8), ["in>a:8", "a>b:4"]);
        assert_eq!(rounds(9), ["in>b:9", "b>a:5", "a>b:1"]);
    }
}
