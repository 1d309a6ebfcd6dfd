//! Gathers, contractions and scatters, as functions of a pipeline.
//!
//! Each calls the user's closure with *probes*, images that stand for what the engine will feed it.
//! The stencils that the closure calls on them are then joined into the engine's bodies.

mod contract;
mod gather;
mod scatter;

use std::cell::RefCell;

pub use contract::contract;
pub use gather::{View, gather};
pub use scatter::{Footprint, Item, scatter};
use stencl_manifest::{Side, Size};

use super::build::{Plane, on_graph, with_pipeline};
use super::handles::Source as Origin;
use super::iterate::{planes_of, state_of};
use super::{Arg, Array, Image, State, Storage};
use crate::Error;
use crate::ir::{ArgumentId, Axis, Body, Extent, GraphBuilder, ImageId, Prelude, ScalarType};

/// What [`gather`] samples and [`contract`] multiplies: an [`Image`] or an [`Array`].
pub trait Source: Copy {
    /// The type of its pixels.
    type Pixel;

    #[doc(hidden)]
    fn source_planes(self) -> Vec<Plane>;
}

impl<T: Copy> Source for Image<T> {
    type Pixel = T;

    fn source_planes(self) -> Vec<Plane> {
        self.planes()
    }
}

impl<T: Copy> Source for Array<T> {
    type Pixel = T;

    fn source_planes(self) -> Vec<Plane> {
        self.0.planes("an `Array`")
    }
}

/// Gives a pipeline without an input image its frame: the columns, the rows and, for a volume, the layers.
#[track_caller]
pub fn set_frame<const N: usize>(sides: [Arg<u32>; N]) {
    const { assert!(N == 2 || N == 3, "a frame has two or three sides") };
    let sides = sides.map(host_argument);
    let location = std::panic::Location::caller();
    super::build::attempt(|| {
        let sides: Option<Vec<_>> = sides.into_iter().collect();
        let sides = sides.ok_or_else(|| {
            Error::design("the host must know the frame, so no stage can give a side")
        });
        sides.and_then(|sides| tie_frame(&sides)).map_err(|why| Error::at(location, why))
    });
}

/// Makes the frame's sides equal these arguments, columns first.
pub(super) fn tie_frame(sides: &[ArgumentId]) -> Result<(), Error> {
    with_pipeline(|pipeline| {
        pipeline.extent = if sides.len() == 3 { Extent::VOLUME } else { Extent::FRAME };
        Axis::ALL
            .into_iter()
            .zip(sides)
            .try_for_each(|(axis, &side)| tie(&mut pipeline.graph, axis, side))
    })
}

fn tie(graph: &mut GraphBuilder, axis: Axis, side: ArgumentId) -> Result<(), Error> {
    match graph.frame_side(axis) {
        Some(known) if known == side => {}
        Some(known) => {
            let [known, side] = [known, side].map(|id| graph.argument_mut(id).name.clone());
            let unit = axis.unit();
            return Err(Error::design(format!(
                "the frame's {unit} cannot be both `{known}` and `{side}`"
            )));
        }
        None => {
            graph.argument_mut(side).sides.push(axis);
            graph.argument_mut(side).confine(1, Size::MAX_SIDE);
        }
    }
    Ok(())
}

/// The argument that a side of `extent` is known to equal.
fn length(graph: &GraphBuilder, extent: Extent, axis: Axis) -> Option<ArgumentId> {
    match axis.side(extent) {
        Side::Argument { argument } => Some(ArgumentId::new(argument.into())),
        Side::FRAME => graph.frame_side(axis),
        _ => None,
    }
}

fn host_argument(argument: Arg<u32>) -> Option<ArgumentId> {
    match argument.source()? {
        (Origin::Host(id), _) => Some(id),
        _ => None,
    }
}

fn frame() -> Extent {
    with_pipeline(|pipeline| pipeline.extent)
}

fn probe(ty: ScalarType) -> Plane {
    let id = with_pipeline(|pipeline| pipeline.graph.probe(ty, pipeline.extent));
    Plane { id, storage: Storage::any(ty) }
}

fn ids(planes: &[Plane]) -> Vec<ImageId> {
    planes.iter().map(|plane| plane.id).collect()
}

/// The position of a view or an item, and what has been read there.
struct Records {
    position: Plane,
    /// Each a channel of a sequence, and its probe.
    read: RefCell<Vec<[Plane; 2]>>,
}

impl Records {
    fn new() -> Self {
        Self { position: probe(ScalarType::I32), read: RefCell::default() }
    }

    fn of<T: Copy>(&self, sequence: Array<T>) -> Image<T> {
        let mut read = self.read.borrow_mut();
        let probe_of = |channel: Plane| {
            let known = read.iter().find(|[known, _]| known.id == channel.id).copied();
            known.unwrap_or_else(|| *read.push_mut([channel, probe(channel.storage.ty)]))[1]
        };
        Image::of(sequence.source_planes().into_iter().map(probe_of).collect())
    }

    /// The inputs of the prelude.
    fn probes(&self) -> Vec<ImageId> {
        [self.position.id]
            .into_iter()
            .chain(self.read.borrow().iter().map(|[_, probe]| probe.id))
            .collect()
    }

    /// Refuses sequences that differ in length from each other, or from one that is `known`.
    fn check_length(
        &self,
        graph: &GraphBuilder,
        mut known: Option<Option<ArgumentId>>,
    ) -> Result<(), Error> {
        for [channel, _] in self.read.borrow().iter() {
            let extent = graph.extent(channel.id);
            let own = length(graph, extent, Axis::X);
            if !extent.is_sequence() || *known.get_or_insert(own) != own {
                return Err(Error::design(
                    "`of` takes an array with one axis, and an entry for each view or item; give \
                     that length one name in each `#[shape(..)]`",
                ));
            }
        }
        Ok(())
    }

    fn prelude(&self, tables: Vec<ImageId>, body: Body) -> Prelude {
        Prelude {
            records: self.read.borrow().iter().map(|[channel, _]| channel.id).collect(),
            tables,
            body,
        }
    }
}

/// What an engine's closure has returned.
struct Terms {
    planes: Vec<Plane>,
    /// The planes of each image.
    shape: Vec<usize>,
}

impl Terms {
    fn of(terms: impl State) -> Self {
        let (planes, shape) = planes_of(terms);
        Self { planes, shape }
    }

    /// The type and the size of each sum.
    fn sums(&self, extent: Extent) -> Result<Vec<(ScalarType, Extent)>, Error> {
        let sum = |plane: &Plane| match plane.storage {
            Storage { ty, point: None, .. } if ty != ScalarType::Bool => Ok((ty, extent)),
            _ => {
                Err(Error::design("only integers and floats can be summed, and no `bool` or `Fx`"))
            }
        };
        self.planes.iter().map(sum).collect()
    }

    /// The sums, in the same arrangement; once the build has failed, there are none.
    fn arranged<S: State>(&self, sums: &[ImageId]) -> S {
        let plane = |(&id, term): (_, &Plane)| Plane { id, storage: Storage::any(term.storage.ty) };
        state_of(sums.iter().zip(&self.planes).map(plane), &self.shape)
    }
}

/// Only a prelude reaches memory as it likes.
fn check_tables(for_each_pixel: &Body) -> Result<(), Error> {
    let message =
        "here a run-time table can only be read once for each view or item; use a constant array";
    for_each_pixel.tables_read().next().map_or(Ok(()), |_| Err(Error::design(message)))
}

fn check_coordinates(body: &Body) -> Result<(), Error> {
    body.coordinates()
        .next()
        .map_or(Ok(()), |_| Err(Error::design("only a gather has coordinates")))
}

/// Runs `step` on the graph, with the frame's size.
#[track_caller]
fn on_frame<R>(step: impl FnOnce(&mut GraphBuilder, Extent) -> Result<R, Error>) -> Option<R> {
    let extent = frame();
    on_graph(|graph| match extent.fixed() {
        Some(_) => Err(Error::design("this pattern cannot run in `once`")),
        None => step(graph, extent),
    })
}
