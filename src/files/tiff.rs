//! What the `image` crate leaves out of TIFF: grey floats, and further pages.

use std::io::Cursor;

use stencl_manifest::{Frame, ScalarType, Size};
use tiff::ColorType;
use tiff::decoder::{Decoder, Limits};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::{SampleFormat, Tag};

use super::picture::Picture;
use super::{Fault, Losses, claimed_size};

/// Decodes the first page if it holds grey floats, and no more than `room` of them.
pub(super) fn decode_if_float(
    bytes: &[u8],
    room: usize,
    losses: &mut Losses,
) -> Result<Option<Picture>, Fault> {
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    if decoder.more_images() {
        losses.push("it has several pages; only the first is read".to_owned());
    }
    let formats = decoder.find_tag_unsigned_vec::<u16>(Tag::SampleFormat)?;
    let is_float = formats == Some(vec![SampleFormat::IEEEFP.to_u16()]);
    let sample = match decoder.colortype()? {
        ColorType::Gray(32) if is_float => ScalarType::F32,
        ColorType::Gray(64) if is_float => ScalarType::F64,
        _ => return Ok(None),
    };
    let (width, height) = decoder.dimensions()?;
    let size = claimed_size(width.into(), height.into(), room)?;
    let mut samples = Frame::zeroed(sample, size);
    decoder.with_limits(Limits::unlimited()).read_image_bytes(samples.bytes_mut())?;
    Ok(Some(Picture { size, channels: 1, samples }))
}

/// Encodes a frame of `f32` or `f64` with its values unchanged.
pub(super) fn encode(frame: &Frame) -> Result<Vec<u8>, Fault> {
    let Size { width, height } = frame.size();
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file)?;
    match frame.pixels::<f32>() {
        Some(pixels) => encoder.write_image::<colortype::Gray32Float>(width, height, pixels)?,
        None => {
            let pixels = bytemuck::cast_slice(frame.bytes());
            encoder.write_image::<colortype::Gray64Float>(width, height, pixels)?;
        }
    }
    Ok(file.into_inner())
}
