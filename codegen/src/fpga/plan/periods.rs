//! The axes along which a pass sees its frame repeat.

use std::ops::{BitAnd, BitOr};

use crate::ir::{Axis, Input, Reach, Stage};

/// A set of axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Axes([bool; 3]);

impl Axes {
    /// The empty set.
    pub const NONE: Self = Self([false; 3]);
    /// The full one.
    pub const ALL: Self = Self([true; 3]);

    /// Those along which `input` can read the far side of the frame.
    pub(super) fn wrapped_by(input: &Input) -> Self {
        Self(Axis::ALL.map(|axis| input.wraps(axis)))
    }

    /// Whether `axis` is one of them.
    pub fn contains(self, axis: Axis) -> bool {
        self.0[axis as usize]
    }

    /// Whether any lies within a layer, so that a reader's addresses jump.
    pub fn within_layers(self) -> bool {
        self.contains(Axis::X) || self.contains(Axis::Y)
    }

    /// The part of `halo` that lies along them.
    pub fn of(self, halo: Reach) -> Reach {
        let [across, along] = [Axis::X, Axis::Y]
            .map(|axis| if self.contains(axis) { halo } else { Reach::default() });
        Reach { left: across.left, right: across.right, ..along }
    }

    /// Whether all of `others` are among them.
    pub(super) fn has(self, others: Self) -> bool {
        self & others == others
    }
}

impl BitAnd for Axes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(Axis::ALL.map(|axis| self.contains(axis) && other.contains(axis)))
    }
}

impl BitOr for Axes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(Axis::ALL.map(|axis| self.contains(axis) || other.contains(axis)))
    }
}

/// The axes along which any window of `stage` wraps.
pub(super) fn wraps(stage: &Stage) -> Axes {
    stage.inputs.iter().map(Axes::wrapped_by).fold(Axes::NONE, Axes::bitor)
}

/// Those along which its results repeat if its inputs do.
pub(super) fn keeps_period(stage: &Stage) -> Axes {
    let keeps = |axis| {
        stage.inputs.iter().all(|input| input.wraps(axis) || !input.looks_along(axis))
            && !stage.body.reads_coordinate(axis)
    };
    // A fetch has to know where it is.
    if stage.fetch().is_some() { Axes::NONE } else { Axes(Axis::ALL.map(keeps)) }
}
