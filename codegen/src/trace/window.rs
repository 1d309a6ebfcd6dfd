//! The neighbourhood of a pixel, as plain Rust and in a twin.

use std::marker::PhantomData;
use std::panic::Location;

use super::tracer::with;
use super::{Leaf, Primitive, Storage, Sym, undefined};
use crate::ir::{Node, Op, Tap};

/// The farthest that a window may be read from its centre.
const MAX_RADIUS: usize = 128;

/// The pixels within `R` columns and rows of the one that a stencil computes.
///
/// Write it as `Window<T, R>` in a signature.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a, T, const R: usize> {
    pixels: &'a [T],
}

impl<'a, T: Copy, const R: usize> Window<'a, T, R> {
    const SIDE: usize = 2 * R + 1;

    /// A window on `pixels`, row after row, for calling a stencil's `native` function.
    ///
    /// # Panics
    /// If there are not (2R + 1)² of them.
    pub fn new(pixels: &'a [T]) -> Self {
        assert_eq!(pixels.len(), Self::SIDE * Self::SIDE, "the pixels in a window of radius {R}");
        Self { pixels }
    }

    /// The pixel `dx` columns to the right and `dy` rows down.
    ///
    /// In a stencil both must fold to constants of at most `R` either way, or the design does not
    /// build. Called as plain Rust, it panics beyond `R`.
    #[track_caller]
    pub fn at(&self, dx: i32, dy: i32) -> T {
        assert!(distance(dx, dy) <= R, "{}", outside(dx, dy, R));
        let from_corner = |offset: i32| R.wrapping_add_signed(offset as isize);
        self.pixels[from_corner(dy) * Self::SIDE + from_corner(dx)]
    }
}

/// The twin of a [`Window`].
#[derive(Clone, Copy, Debug)]
pub struct SymWindow<T, const R: usize> {
    input: usize,
    pixel: PhantomData<T>,
}

impl<T: Primitive, const R: usize> SymWindow<T, R> {
    pub(super) fn new(input: usize) -> Self {
        Self { input, pixel: PhantomData }
    }

    /// The twin of [`Window::at`].
    #[track_caller]
    pub fn at(self, dx: Sym<i32>, dy: Sym<i32>) -> Sym<T> {
        // After a mistake this may stand for a window that does not exist.
        if !with(|tracer| tracer.is_alive()) {
            return undefined();
        }
        let location = Location::caller();
        let [dx, dy] = [dx, dy].map(|offset| offset.constant().and_then(|offset| offset.get()));
        let message = match dx.zip(dy) {
            Some((dx, dy)) if distance(dx, dy) > R => outside(dx, dy, R),
            Some((dx, dy)) if distance(dx, dy) > MAX_RADIUS => {
                format!("a window may be read at most {MAX_RADIUS} pixels from its centre")
            }
            Some((dx, dy)) => return self.tap(dx, dy),
            None => {
                "a window offset must fold to a constant, but this one depends on a pixel or a \
                     run-time argument; read the candidates into an array and index that"
                    .to_owned()
            }
        };
        with(|tracer| tracer.fail(location, message));
        undefined()
    }

    pub(super) fn tap(self, dx: i32, dy: i32) -> Sym<T> {
        let op = Op::Tap(Tap { input: self.input, dx, dy });
        Sym::of(with(|tracer| {
            let Storage { ty, point, .. } = tracer.windows[self.input];
            Leaf { value: tracer.builder.add(Node { op, ty }), point }
        }))
    }
}

fn distance(dx: i32, dy: i32) -> usize {
    dx.unsigned_abs().max(dy.unsigned_abs()) as usize
}

fn outside(dx: i32, dy: i32, radius: usize) -> String {
    format!("offset ({dx}, {dy}) is outside this window of radius {radius}; widen the `Window`")
}
