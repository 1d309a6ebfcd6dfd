//! Padded rows, made on the host because XRT's rectangle transfers do not reach the device.

/// Copies as much of each row as both sides hold. Pitches are in elements.
pub(crate) fn copy_rows<T: Copy>(from: &[T], from_pitch: usize, to: &mut [T], to_pitch: usize) {
    let width = from_pitch.min(to_pitch);
    for (from, to) in from.chunks(from_pitch).zip(to.chunks_mut(to_pitch)) {
        to[..width].copy_from_slice(&from[..width]);
    }
}
