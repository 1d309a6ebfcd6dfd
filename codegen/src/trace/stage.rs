//! A call of a stencil in a pipeline: traces its twin and adds the stage.

use std::panic::Location;

use super::pipeline::{declared_settings, with_pipeline};
use super::traced::{for_each_tuple, scalars};
use super::tracer::{trace, with};
use super::{Arg, Image, Lift, Pixel, Primitive, Sym, SymWindow, Traced};
use crate::Error;
use crate::fixed::power_of_two;
use crate::ir::{BodyBuilder, Border, ImageId, Node, Op, Range, Scalar, ScalarType};

/// How an image's pixels are held, and what is known of them.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    pub(super) ty: ScalarType,
    /// As in a [`Leaf`](super::Leaf).
    pub(super) point: Option<i32>,
    pub(super) range: Option<Range>,
}

impl Storage {
    /// Any value of type `T`.
    pub(super) fn of<T: Primitive>() -> Self {
        Self {
            ty: T::SCALAR_TYPE,
            point: T::IS_FIXED.then_some(0),
            range: Range::of(T::SCALAR_TYPE),
        }
    }
}

/// A stencil's `border`, before a constant has met the type of a window.
#[derive(Clone, Copy, Debug)]
pub struct BorderRule(Border);

#[expect(missing_docs)]
impl BorderRule {
    pub const CLAMP: Self = Self(Border::Clamp);
    pub const MIRROR: Self = Self(Border::Mirror);
    pub const WRAP: Self = Self(Border::Wrap);

    pub fn constant(value: impl Pixel) -> Self {
        Self(Border::Constant(value.into()))
    }

    /// The border for such pixels. A constant may round to a float, but change no further.
    fn for_pixels(self, Storage { ty, point, .. }: Storage) -> Result<Border, String> {
        let Border::Constant(given) = self.0 else { return Ok(self.0) };
        let wanted = point.map_or(given, |point| (given.to_f64() * power_of_two(point)).into());
        let converted = if ty == ScalarType::Bool {
            Scalar::from_raw(ty, wanted.to_i128() as u64)
        } else {
            let mut folder = BodyBuilder::default();
            let original = folder.constant(wanted);
            let cast = folder.cast(original, ty);
            folder.body().constant(cast).expect("a cast of a constant folds")
        };
        let is_same =
            converted.to_i128() == wanted.to_i128() && converted.to_f64() == wanted.to_f64();
        match point {
            _ if ty.is_float() || is_same => Ok(Border::Constant(converted)),
            None => Err(format!("the border constant {given} is not a value of type {ty}")),
            Some(point) => Err(format!(
                "the border constant {given} does not fit this `Fx` image, which is held as {ty} steps of 2^{}",
                -point
            )),
        }
    }
}

/// The images that a stage reads, gathered as its twin's arguments are made.
#[derive(Debug)]
pub struct StageInputs {
    border: BorderRule,
    location: &'static Location<'static>,
    windows: Vec<(ImageId, Border)>,
}

impl StageInputs {
    /// The twin's argument for a `Window` parameter.
    pub fn window<T: Primitive, const R: usize>(&mut self, image: Image<T>) -> SymWindow<T, R> {
        let border = self.border.for_pixels(image.storage).unwrap_or_else(|message| {
            with(|tracer| tracer.fail(self.location, message));
            Border::Clamp
        });
        self.read(image, border)
    }

    fn read<T: Primitive, const R: usize>(
        &mut self,
        image: Image<T>,
        border: Border,
    ) -> SymWindow<T, R> {
        let outside = border.constant().map(|constant| Range::point(constant.to_i128()));
        let range = image
            .storage
            .range
            .map(|inside| outside.map_or(inside, |outside| inside.union(outside)));
        with(|tracer| tracer.windows.push(Storage { range, ..image.storage }));
        self.windows.push((image.id(), border));
        SymWindow::new(self.windows.len() - 1)
    }
}

/// What a stencil's parameter of type `T` takes in a pipeline: an [`Image<T>`], for its pixel; an
/// [`Arg<T>`]; a plain `T`, which is baked in; or an array or a tuple of these.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a stencil's parameter of type `{T}`",
    label = "expected an `Image<{T}>`, an `Arg<{T}>` or a `{T}`"
)]
pub trait Operand<T: Lift>: Copy {
    #[doc(hidden)]
    fn into_twin(self, inputs: &mut StageInputs) -> T::Twin;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Operand<T> for T {
    fn into_twin(self, _: &mut StageInputs) -> Sym<T> {
        self.lift()
    }
}

impl<T: Primitive> Operand<T> for Image<T> {
    fn into_twin(self, inputs: &mut StageInputs) -> Sym<T> {
        inputs.read::<T, 0>(self, Border::Clamp).tap(0, 0)
    }
}

impl<T: Pixel> Operand<T> for Arg<T> {
    fn into_twin(self, _: &mut StageInputs) -> Sym<T> {
        let node = Node { op: Op::Argument(self.id()), ty: T::TYPE };
        Sym::new(with(|tracer| tracer.builder.add(node)))
    }
}

impl<T: Lift, O: Operand<T>, const N: usize> Operand<[T; N]> for [O; N] {
    fn into_twin(self, inputs: &mut StageInputs) -> [T::Twin; N] {
        self.map(|operand| operand.into_twin(inputs))
    }
}

/// The twin of what a stencil returns: a pixel, or an array or a tuple of them.
pub trait Yield: Traced {
    /// One image for each pixel, in the same arrangement.
    type Images;

    /// The images that `next` gives, in order; once the build has failed, it gives none.
    fn images(next: &mut impl FnMut() -> Option<(ImageId, Storage)>) -> Self::Images;
}

impl<T: Primitive> Yield for Sym<T> {
    type Images = Image<T>;

    fn images(next: &mut impl FnMut() -> Option<(ImageId, Storage)>) -> Image<T> {
        let (id, storage) = next().unwrap_or((ImageId::new(0), Storage::of::<T>()));
        Image::new(id, storage)
    }
}

impl<T: Yield, const N: usize> Yield for [T; N] {
    type Images = [T::Images; N];

    fn images(next: &mut impl FnMut() -> Option<(ImageId, Storage)>) -> Self::Images {
        std::array::from_fn(|_| T::images(next))
    }
}

macro_rules! stage_tuple {
    ($($T:ident $O:ident $index:tt)+) => {
        impl<$($T: Lift, $O: Operand<$T>),+> Operand<($($T,)+)> for ($($O,)+) {
            fn into_twin(self, inputs: &mut StageInputs) -> ($($T::Twin,)+) {
                ($(self.$index.into_twin(inputs),)+)
            }
        }

        impl<$($T: Yield),+> Yield for ($($T,)+) {
            type Images = ($($T::Images,)+);

            fn images(next: &mut impl FnMut() -> Option<(ImageId, Storage)>) -> Self::Images {
                ($($T::images(next),)+)
            }
        }
    };
}
for_each_tuple!(stage_tuple);

/// Adds a stage to the pipeline being built. After a mistake it adds nothing, and the build fails.
#[track_caller]
pub fn stage<Y: Yield>(
    name: &str,
    border: BorderRule,
    keys: &[(&str, String)],
    twin: impl FnOnce(&mut StageInputs) -> Y,
) -> Y::Images {
    let location = Location::caller();
    let add = || -> Result<Vec<(ImageId, Storage)>, Error> {
        with_pipeline(|pipeline| pipeline.error.clone().map_or(Ok(()), Err))?;
        let declared = declared_settings(keys, location)?;
        let mut inputs = StageInputs { border, location, windows: Vec::new() };
        let (body, storage) = trace(location, || scalars(&twin(&mut inputs)))?;
        with_pipeline(|pipeline| {
            pipeline.error.clone().map_or(Ok(()), Err)?;
            let images = pipeline.graph.stage(name, inputs.windows, body, declared)?;
            Ok(images.into_iter().zip(storage).collect())
        })
    };
    let results = add().map_err(|error| with_pipeline(|pipeline| pipeline.error = Some(error)));
    let mut results = results.into_iter().flatten();
    Y::images(&mut || results.next())
}
