//! The patterns that are no window: each has a user's bodies, and a memory architecture of its own.
//!
//! In these bodies a tap is no pixel but the value at that position in a list of inputs.

use super::{ArgumentId, Body, Graph, ImageId, Scalar, StageId};

/// What a stage of [`Pattern::Engine`](super::Pattern) computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Engine {
    Gather(Gather),
    Contraction(Contraction),
    Scatter(Scatter),
}

/// What is worked out once for each view or item, and handed on as `u32` words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prelude {
    /// The channels of sequences, which are read at the view's or the item's position.
    pub records: Vec<ImageId>,
    /// The tables, and sequences of one channel, that its entries refer to.
    pub tables: Vec<ImageId>,
    /// From the position, an `i32`, and the records.
    pub body: Body,
}

/// Each pixel is a sum over the layers of a source, in their order and from zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gather {
    /// The channels that are sampled.
    pub source: Vec<ImageId>,
    /// Gives a view's words.
    pub prelude: Prelude,
    /// From those words and the coordinates: the column and the row to sample, and what `term` needs.
    pub locate: Body,
    /// From an `f32` sample of each channel and the rest of `locate`'s results: what is added.
    pub term: Body,
}

/// Each pixel folds its row of one matrix with its column of another, in their order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Contraction {
    /// The left and the right matrix.
    pub factors: [ImageId; 2],
    /// The value before the first step.
    pub start: Scalar,
    /// From the value so far and an element of each factor: the next value.
    pub fold: Body,
}

/// Items add to the pixels of square footprints, in any order. The last result counts those skipped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scatter {
    /// Gives the [`Field`]s of an item, and then the words for `term`.
    pub prelude: Prelude,
    /// The largest radius that is not skipped.
    pub max_radius: u32,
    /// What the footprints are weighted with, if anything.
    pub weights: Option<Weights>,
    /// From a weight of each channel, the two offsets from the centre, and the words: what is added.
    pub term: Body,
}

/// One quadrant of a symmetric, oversampled kernel for each plane.
///
/// Back ends *unfold* each row first: mirrored about its first column, and then sorted by the column
/// modulo the oversampling. The weights of a footprint's row then lie side by side. NDRange kernels
/// unfold each column too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Weights {
    /// The channels of the array.
    pub table: Vec<ImageId>,
    /// Its entries from one pixel to the next.
    pub oversample: ArgumentId,
}

/// The first words of a scatter's item, each an `i32`. If it is not skipped, its footprint lies within
/// the frame and its weights within the table.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    /// The column of its centre.
    X,
    /// The row of its centre.
    Y,
    /// Below 0 if it is skipped.
    Radius,
    /// The layer of its weights.
    Plane,
    /// The column of its centre's weight, in an unfolded row.
    Column,
    /// The row of that weight, which may be negative.
    Row,
    /// Its column as the user gave it, which may be negative too.
    Shift,
}

impl Field {
    /// How many there are.
    pub const COUNT: usize = 7;
}

impl Engine {
    /// What its stages are called.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Gather(_) => "gather",
            Self::Contraction(_) => "contract",
            Self::Scatter(_) => "scatter",
        }
    }

    /// Each of its bodies, with a name.
    pub fn bodies(&self) -> Vec<(&'static str, &Body)> {
        match self {
            Self::Gather(Gather { prelude, locate, term, .. }) => {
                vec![("view", &prelude.body), ("locate", locate), ("term", term)]
            }
            Self::Contraction(own) => vec![("fold", &own.fold)],
            Self::Scatter(own) => vec![("place", &own.prelude.body), ("term", &own.term)],
        }
    }

    /// The operations of one update: a term with its sample and its sums, or a step of a fold.
    pub fn operations(&self) -> usize {
        /// Two coordinates are split, and three pairs of pixels are blended.
        const SAMPLE: usize = 14;
        match self {
            Self::Gather(Gather { locate, term, .. }) => {
                locate.operation_count() + SAMPLE + term.operation_count() + term.results().len()
            }
            Self::Contraction(own) => own.fold.operation_count(),
            Self::Scatter(Scatter { term, .. }) => term.operation_count() + term.results().len(),
        }
    }

    /// All that it reads, each once.
    pub fn sources(&self) -> Vec<ImageId> {
        let mut all = Vec::new();
        _ = self.moved(|image| {
            all.extend((!all.contains(&image)).then_some(image));
            image
        });
        all
    }

    /// The same engine on other handles.
    #[must_use]
    pub(super) fn moved(&self, mut to: impl FnMut(ImageId) -> ImageId) -> Self {
        let mut moved = self.clone();
        let (own, prelude): (&mut [ImageId], _) = match &mut moved {
            Self::Gather(own) => (&mut own.source, Some(&mut own.prelude)),
            Self::Contraction(own) => (&mut own.factors, None),
            Self::Scatter(Scatter { weights, prelude, .. }) => {
                (weights.as_mut().map_or(&mut [], |own| &mut own.table), Some(prelude))
            }
        };
        let prelude =
            prelude.into_iter().flat_map(|own| own.records.iter_mut().chain(&mut own.tables));
        own.iter_mut().chain(prelude).for_each(|image| *image = to(*image));
        moved
    }
}

impl Scatter {
    /// The channels of its weights.
    pub fn table(&self) -> &[ImageId] {
        self.weights.as_ref().map_or(&[], |weights| &weights.table)
    }

    /// The update of a pixel with [compensated](Body::compensating) sums. Its inputs are those of `term`, and then the sums.
    pub fn compensated_update(&self) -> Body {
        self.term.compensating(self.table().len() + 2 + self.words())
    }

    /// The words of an item after its [`Field`]s.
    pub fn words(&self) -> usize {
        self.prelude.body.results().len() - Field::COUNT
    }

    /// The most tiles of these sides that one footprint can touch.
    pub fn most_tiles(&self, tile: [u32; 2]) -> u32 {
        tile.iter().map(|&side| (2 * self.max_radius).div_ceil(side) + 1).product()
    }
}

impl Graph {
    /// The stages that are engines.
    pub fn engines(&self) -> impl Iterator<Item = (StageId, &Engine)> {
        self.stages().filter_map(|(id, stage)| Some((id, stage.engine.as_deref()?)))
    }

    /// Whether any of those is a scatter.
    pub fn has_scatter(&self) -> bool {
        self.engines().any(|(_, engine)| matches!(engine, Engine::Scatter(_)))
    }

    /// A name for a scratch buffer of `stage`, which no image has.
    pub fn scratch_name(&self, stage: StageId, hint: &str) -> String {
        let mut name = format!("{}_{hint}", self[stage].name);
        let ports = self.ports.iter().map(|port| &port.name);
        let taken: Vec<_> = self.images.iter().map(|image| &image.name).chain(ports).collect();
        while taken.contains(&&name) {
            name += "_";
        }
        name
    }
}
