//! The prolate spheroidal taper, whose transform is the compact kernel that keeps aliases out.

/// Schwab's rational approximation. It is 1 at the centre of the field, and 0 past its edges at ±1.
pub(super) fn taper(position: f64) -> f64 {
    let (end, numerator, denominator) = match position.abs() {
        ..0.75 => (
            0.75,
            [0.08203343, -0.3644705, 0.627866, -0.5335581, 0.2312756],
            [1.0, 0.8212018, 0.2078043],
        ),
        ..=1.0 => (
            1.0,
            [0.004028559, -0.03697768, 0.1021332, -0.1201436, 0.06412774],
            [1.0, 0.9599102, 0.2918724],
        ),
        _ => return 0.0,
    };
    let delta = position * position - end * end;
    let polynomial = |terms: &[f64]| terms.iter().rfold(0.0, |sum, term| sum * delta + term);
    polynomial(&numerator) / polynomial(&denominator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_pieces_meet_and_peak_at_one() {
        assert!((taper(0.0) - 1.0).abs() < 1e-5);
        assert!((taper(-0.75) - taper(0.75_f64.next_down())).abs() < 1e-6);
        assert_eq!(taper(1.01), 0.0);
    }
}
