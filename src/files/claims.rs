//! What a header claims is checked before memory is taken for it.

use stencl_manifest::{Extent, Frame, ScalarType, Size};

use super::Fault;

pub(super) const DAMAGED: &str = "it is cut short or damaged";
/// The best that Deflate can compress.
pub(super) const DEFLATE_RATIO: usize = 1032;
/// A JPEG takes at least one bit for a block of 8×8.
pub(super) const JPEG_BLOCK: usize = 64;

/// The size that a header states, if it is supported and no more than `room` pixels.
pub(super) fn claimed_size(sides: [u64; 3], room: usize) -> Result<Size, Fault> {
    claimed_for(Extent::VOLUME, sides, room)
}

/// The same for something of `extent`.
pub(super) fn claimed_for(extent: Extent, sides: [u64; 3], room: usize) -> Result<Size, Fault> {
    let [width, height, layers] = sides.map(|side| u32::try_from(side).unwrap_or(u32::MAX));
    let size = Size::new(width, height).with_layers(layers);
    if extent.is_sequence() && !extent.supports(size) {
        Err(format!("it has {} entries, and 1 to {} are supported", sides[0], Size::MAX_PIXELS)
            .into())
    } else if !extent.supports(size) {
        let sides: Vec<_> =
            sides[..2 + usize::from(layers != 1)].iter().map(u64::to_string).collect();
        Err(format!("it is {}, and frames have {}", sides.join("x"), Size::limits()).into())
    } else if size.pixels() > room {
        Err(format!("it is cut short: too small for the {size} pixels that it claims").into())
    } else {
        Ok(size)
    }
}

/// The most pixels of so many `bits` in a `file` that is compressed by at most `ratio` to one.
pub(super) fn room(file: &[u8], ratio: usize, bits: usize) -> usize {
    file.len().saturating_mul(8 * ratio) / bits
}

/// Room to decode into. Only decoding shows whether a compressed file holds what it claims, so
/// the pages stay untouched until then, and a lack of them is no crash.
pub(super) fn untouched(bytes: usize) -> Result<Vec<u8>, Fault> {
    bytemuck::try_zeroed_vec(bytes).map_err(|()| no_memory(bytes))
}

/// The same as a frame.
pub(super) fn untouched_frame(ty: ScalarType, size: Size, channels: u32) -> Result<Frame, Fault> {
    let bytes = size.pixels() * channels as usize * ty.bytes();
    Frame::try_zeroed(ty, size, channels).ok_or_else(|| no_memory(bytes))
}

fn no_memory(bytes: usize) -> Fault {
    format!("there is no memory for the {bytes} bytes that it claims").into()
}
