//! Host memory that a device can reach by DMA.

use std::ops::{Deref, DerefMut};

/// The widest vector of OpenCL. A CPU's kernels can work in memory that starts on a multiple of it.
const START: usize = 128;

/// Bytes that start on a multiple of [`Self::ALIGNMENT`].
///
/// They lie within a slightly longer allocation, since the system gives plain zeros without touching
/// them, and aligned ones only by filling them.
pub struct AlignedBytes {
    storage: Vec<u8>,
    start: usize,
}

impl AlignedBytes {
    /// What Intel's runtime needs of both ends of a transfer to use DMA.
    pub const ALIGNMENT: usize = 64;

    /// So many zeros, if there is memory for them.
    pub fn try_zeroed(length: usize) -> Option<Self> {
        let storage = bytemuck::try_zeroed_vec(length.checked_add(START)?).ok()?;
        Some(Self::within(storage, length))
    }

    fn within(mut storage: Vec<u8>, length: usize) -> Self {
        let address = storage.as_ptr().addr();
        let start = address.next_multiple_of(START) - address;
        storage.truncate(start + length);
        Self { storage, start }
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.start..]
    }
}

impl DerefMut for AlignedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..]
    }
}

impl Clone for AlignedBytes {
    fn clone(&self) -> Self {
        let mut copy = Self::within(vec![0; self.len() + START], self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl PartialEq for AlignedBytes {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for AlignedBytes {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_equal_and_aligned_wherever_it_lands() {
        let mut all = Vec::new();
        for length in 0..100 {
            let mut bytes = AlignedBytes::try_zeroed(length).unwrap();
            bytes.iter_mut().zip(1..).for_each(|(byte, value)| *byte = value);
            all.extend([bytes.clone(), bytes].map(|copy| (copy, length as u8)));
        }
        for (bytes, length) in all {
            assert_eq!((bytes.as_ptr().addr() % 64, bytes.to_vec()), (0, (1..=length).collect()));
        }
    }
}
