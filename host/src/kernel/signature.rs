//! A hand-written kernel's parameters as Rust types.

use stencl_manifest::{Element, Scalar, ScalarType};

use crate::control::{Role, Store};
use crate::{In, InOut, Out, Tile};

/// A kernel's parameters: a tuple of up to twelve, each `In<T>`, `Out<T>`, `InOut<T>` or a scalar.
/// Only this crate implements it.
pub trait Signature {
    #[doc(hidden)]
    const PARAMETERS: &[Declared];
}

/// What may be passed for the parameters `P`: a tuple with a `&Tile<T, _>` for each role of `T`, and
/// a value for each scalar. Only this crate implements it.
#[diagnostic::on_unimplemented(message = "`{Self}` does not fit the kernel's parameters, `{P}`")]
pub trait Arguments<P> {
    #[doc(hidden)]
    fn list(&self) -> Vec<Given<'_>>;
}

pub struct Declared {
    pub(super) ty: ScalarType,
    pub(super) is_tile: bool,
}

pub enum Given<'a> {
    Tile(&'a Store, Role),
    Scalar(Scalar),
}

pub trait Parameter {
    const DECLARED: Declared;
}

#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed for a parameter `{P}`")]
pub trait Argument<P> {
    fn given(&self) -> Given<'_>;
}

impl<T: Element> Parameter for T {
    const DECLARED: Declared = Declared { ty: T::TYPE, is_tile: false };
}

impl<T: Element> Argument<T> for T {
    fn given(&self) -> Given<'_> {
        Given::Scalar((*self).into())
    }
}

macro_rules! roles {
    ($($role:ident)*) => {$(
        impl<T: Element> Parameter for $role<T> {
            const DECLARED: Declared = Declared { ty: T::TYPE, is_tile: true };
        }

        impl<T: Element, const D: usize> Argument<$role<T>> for &Tile<T, D> {
            fn given(&self) -> Given<'_> {
                Given::Tile(&self.store, Role::$role)
            }
        }
    )*};
}

roles!(In Out InOut);

/// Implements both traits for tuples of every length up to that of the list.
macro_rules! tuples {
    ([$($P:ident $A:ident $index:tt)*]) => {};
    ([$($P:ident $A:ident $index:tt)*] $NextP:ident $NextA:ident $next:tt $($rest:tt)*) => {
        impl<$($P: Parameter,)* $NextP: Parameter> Signature for ($($P,)* $NextP,) {
            const PARAMETERS: &[Declared] = &[$($P::DECLARED,)* $NextP::DECLARED];
        }

        #[diagnostic::do_not_recommend]
        impl<$($P, $A: Argument<$P>,)* $NextP, $NextA: Argument<$NextP>>
            Arguments<($($P,)* $NextP,)> for ($($A,)* $NextA,)
        {
            fn list(&self) -> Vec<Given<'_>> {
                vec![$(self.$index.given(),)* self.$next.given()]
            }
        }

        tuples!([$($P $A $index)* $NextP $NextA $next] $($rest)*);
    };
}

tuples!([] P0 A0 0 P1 A1 1 P2 A2 2 P3 A3 3 P4 A4 4 P5 A5 5 P6 A6 6 P7 A7 7 P8 A8 8 P9 A9 9
    P10 A10 10 P11 A11 11);
