//! How far a design's results are from those of the same design with other parameters.
//!
//! A parameter may change a port's type or its binary point, so both sides count as real numbers.

use stencl_manifest::{Buffer, Frame, ScalarType};

use crate::files::{elements, fixed, mapped};

/// The root mean square and the largest of the differences, over every element of every output.
/// `None` if the outputs differ in shape.
pub(crate) fn errors<'a>(
    expected: impl IntoIterator<Item = (&'a Buffer, &'a Frame)>,
    actual: impl IntoIterator<Item = (&'a Buffer, &'a Frame)>,
) -> Option<[f64; 2]> {
    let (mut squares, mut largest, mut count) = (0.0, 0f64, 0);
    for (expected, actual) in expected.into_iter().zip(actual) {
        if (expected.1.size(), expected.1.channels()) != (actual.1.size(), actual.1.channels()) {
            return None;
        }
        for (a, b) in reals(expected).zip(reals(actual)) {
            let difference = match () {
                () if a == b || (a.is_nan() && b.is_nan()) => 0.0,
                () if a.is_nan() || b.is_nan() => f64::INFINITY,
                () => (a - b).abs(),
            };
            squares += difference * difference;
            (largest, count) = (largest.max(difference), count + 1);
        }
    }
    Some([(squares / f64::from(count.max(1))).sqrt(), largest])
}

/// The frame for port `to` that is nearest to `frame`, which is for port `from`.
pub(crate) fn converted(frame: &Frame, from: &Buffer, to: &Buffer) -> Frame {
    if (from.element, from.values) == (to.element, to.values) {
        return frame.clone();
    }
    mapped(frame, to.element, |steps| match (fixed::number(steps, from.values), to.element) {
        (real, ScalarType::F32) => (real as f32).into(),
        (real, ScalarType::F64) => real.into(),
        (real, ty) => fixed::nearest(real, ty, to.values),
    })
}

fn reals((port, frame): (&Buffer, &Frame)) -> impl Iterator<Item = f64> {
    elements(frame).map(|steps| fixed::number(steps, port.values))
}

#[cfg(test)]
mod tests {
    use stencl_manifest::{Role, Size, Values};

    use super::*;

    #[test]
    fn fixed_point_ports_count_by_their_value() {
        let float = Buffer::new("a", ScalarType::F32, Role::Input);
        let mut quarters = Buffer::new("a", ScalarType::I8, Role::Input);
        quarters.values = Values::new(Some([-8, 7]), Some(2));
        let exact = Frame::from_pixels(Size::new(4, 1), &[0.5f32, -0.4375, 2.0, -2.0]);
        let rounded = converted(&exact, &float, &quarters);
        assert_eq!(rounded.pixels::<i8>().unwrap(), [2, -2, 7, -8]);
        let rms = (0.0625f64.powi(2) + 0.25f64.powi(2)).sqrt() / 2.0;
        assert_eq!(errors([(&float, &exact)], [(&quarters, &rounded)]), Some([rms, 0.25]));
    }
}
