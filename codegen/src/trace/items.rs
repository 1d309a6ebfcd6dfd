//! What a `for` of a twin runs over.

use std::iter::Enumerate;
use std::panic::Location;

use super::tracer::with;
use super::{Primitive, Sym, lit};

/// As [`Iterator::map`], but it makes no twin of an item that is passed over, so that `skip` and
/// `step_by` cost nothing however far they go.
pub struct Lifted<I, F>(I, F);

impl<I: Iterator, T, F: FnMut(I::Item) -> T> Iterator for Lifted<I, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.next().map(&mut self.1)
    }

    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.0.nth(skipped).map(&mut self.1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: DoubleEndedIterator, T, F: FnMut(I::Item) -> T> DoubleEndedIterator for Lifted<I, F> {
    fn next_back(&mut self) -> Option<T> {
        self.0.next_back().map(&mut self.1)
    }

    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        self.0.nth_back(skipped).map(&mut self.1)
    }
}

impl<I: ExactSizeIterator, T, F: FnMut(I::Item) -> T> ExactSizeIterator for Lifted<I, F> {}

/// The values of `start..end`, or of `start..=end`.
#[track_caller]
pub fn range<T: Primitive>(
    start: Sym<T>,
    end: Sym<T>,
    inclusive: bool,
) -> impl DoubleEndedIterator<Item = Sym<T>> + ExactSizeIterator {
    let (location, bounds) = (Location::caller(), loop_constant(start).zip(loop_constant(end)));
    let (start, end) = bounds.map_or((0, 0), |(start, end)| (start, end + i128::from(inclusive)));
    let length = usize::try_from((end - start).max(0)).unwrap_or_else(|_| {
        with(|tracer| tracer.fail(location, "this range has too many values to count; shorten it"));
        0
    });
    Lifted(0..length, move |step| Sym::number(start + step as i128))
}

/// `items.enumerate()`.
#[expect(clippy::type_complexity, reason = "it goes backwards only if `items` does")]
pub fn enumerate<I: Iterator>(
    items: I,
) -> Lifted<Enumerate<I>, fn((usize, I::Item)) -> (Sym<usize>, I::Item)> {
    Lifted(items.enumerate(), |(index, item)| (lit(index), item))
}

/// The argument of `step_by`, `skip` or `take`, which must be at least `least`.
#[track_caller]
pub fn count(count: Sym<usize>, least: usize) -> usize {
    let location = Location::caller();
    let count = loop_constant(count).map_or(least, |count| count as usize);
    if count < least {
        with(|tracer| tracer.fail(location, format!("this must be at least {least}")));
    }
    count.max(least)
}

#[track_caller]
fn loop_constant<T: Primitive>(bound: Sym<T>) -> Option<i128> {
    let (location, constant) = (Location::caller(), bound.constant());
    if constant.is_none() {
        let message = "a loop bound must fold to a constant, but this one depends on a pixel or a \
                       run-time argument; loop to a constant limit and `break` early";
        with(|tracer| tracer.fail(location, message));
    }
    constant.map(|constant| constant.to_i128())
}
