//! A call of a stencil in a pipeline: traces its twin and adds the stage.

use std::panic::Location;

use super::pipeline::{declared_settings, with_pipeline};
use super::traced::{for_each_tuple, scalars};
use super::tracer::{trace, with};
use super::{Arg, Image, Lift, Pixel, Primitive, Sym, SymWindow, Traced};
use crate::Error;
use crate::ir::{BodyBuilder, Border, ImageId, Node, Op, Scalar, ScalarType};

/// A stencil's `border`, before a constant has met the type of a window.
#[derive(Clone, Copy, Debug)]
pub struct BorderRule(Border);

#[expect(missing_docs)]
impl BorderRule {
    pub const CLAMP: Self = Self(Border::Clamp);
    pub const MIRROR: Self = Self(Border::Mirror);
    pub const WRAP: Self = Self(Border::Wrap);

    pub fn constant(value: impl Primitive) -> Self {
        Self(Border::Constant(value.into_scalar()))
    }

    /// The border for pixels of type `ty`. A constant may round to a float, but change no further.
    fn for_type(self, ty: ScalarType) -> Result<Border, String> {
        let Border::Constant(given) = self.0 else { return Ok(self.0) };
        let converted = if ty == ScalarType::Bool {
            Scalar::from_raw(ty, given.raw())
        } else {
            let mut folder = BodyBuilder::default();
            let original = folder.constant(given);
            let cast = folder.cast(original, ty);
            folder.body().constant(cast).expect("a cast of a constant folds")
        };
        if ty.is_float()
            || (converted.to_i128() == given.to_i128() && converted.to_f64() == given.to_f64())
        {
            Ok(Border::Constant(converted))
        } else {
            Err(format!("the border constant {given} is not a value of type {ty}"))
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
    pub fn window<T: Pixel, const R: usize>(&mut self, image: Image<T>) -> SymWindow<T, R> {
        let border = self.border.for_type(T::TYPE).unwrap_or_else(|message| {
            with(|tracer| tracer.fail(self.location, message));
            Border::Clamp
        });
        self.read(image, border)
    }

    /// The twin's argument for a slice parameter.
    pub fn slice<T: Lift>(&mut self, operands: &[impl Operand<T>]) -> Vec<T::Twin> {
        operands.iter().map(|operand| operand.into_twin(self)).collect()
    }

    fn read<T: Pixel, const R: usize>(
        &mut self,
        image: Image<T>,
        border: Border,
    ) -> SymWindow<T, R> {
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

impl<T: Pixel> Operand<T> for Image<T> {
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

    /// The images whose handles `next` gives, in order.
    fn images(next: &mut impl FnMut() -> ImageId) -> Self::Images;
}

impl<T: Pixel> Yield for Sym<T> {
    type Images = Image<T>;

    fn images(next: &mut impl FnMut() -> ImageId) -> Image<T> {
        Image::new(next())
    }
}

impl<T: Yield, const N: usize> Yield for [T; N] {
    type Images = [T::Images; N];

    fn images(next: &mut impl FnMut() -> ImageId) -> Self::Images {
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

            fn images(next: &mut impl FnMut() -> ImageId) -> Self::Images {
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
    let add = || -> Result<Vec<ImageId>, Error> {
        with_pipeline(|pipeline| pipeline.error.clone().map_or(Ok(()), Err))?;
        let declared = declared_settings(keys, location)?;
        let mut inputs = StageInputs { border, location, windows: Vec::new() };
        let body = trace(location, || scalars(&twin(&mut inputs)))?;
        with_pipeline(|pipeline| {
            pipeline.error.clone().map_or(Ok(()), Err)?;
            pipeline.graph.stage(name, inputs.windows, body, declared)
        })
    };
    let results = add().map_err(|error| with_pipeline(|pipeline| pipeline.error = Some(error)));
    let mut results = results.into_iter().flatten();
    Y::images(&mut || results.next().unwrap_or(ImageId::new(0)))
}
