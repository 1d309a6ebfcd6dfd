//! What the `image` crate leaves out of TIFF: grey floats, palettes and further pages.

use std::io::Cursor;

use stencl_manifest::{Frame, ScalarType, Size};
use tiff::ColorType;
use tiff::decoder::{Decoder, Limits};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::{SampleFormat, Tag};

use super::picture::from_samples;
use super::{Fault, Losses, claimed_size};

/// The directory entry that says "palette", and the one that says "grey", in each byte order.
const PALETTE_TO_GREY: [[[u8; 10]; 2]; 2] = [
    [[6, 1, 3, 0, 1, 0, 0, 0, 3, 0], [6, 1, 3, 0, 1, 0, 0, 0, 1, 0]],
    [[1, 6, 0, 3, 0, 0, 0, 1, 0, 3], [1, 6, 0, 3, 0, 0, 0, 1, 0, 1]],
];

/// Decodes the first page, of at most `room` pixels, if it is of a kind that `image` refuses.
pub(super) fn decode_unusual(
    bytes: &[u8],
    room: usize,
    losses: &mut Losses,
) -> Result<Option<Frame>, Fault> {
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    if decoder.more_images() {
        losses.push("it has several pages; only the first is read".to_owned());
    }
    if let Some(palette) = decoder.find_tag_unsigned_vec::<u16>(Tag::ColorMap)?
        && let Some(directory) = decoder.ifd_pointer()
        && let Some(indices) = relabel_as_grey(bytes, directory.0 as usize)
    {
        return Ok(Some(look_up(&indices, &palette, room)?));
    }
    let formats = decoder.find_tag_unsigned_vec::<u16>(Tag::SampleFormat)?;
    let is_float = formats == Some(vec![SampleFormat::IEEEFP.to_u16()]);
    let sample = match decoder.colortype()? {
        ColorType::Gray(32) if is_float => ScalarType::F32,
        ColorType::Gray(64) if is_float => ScalarType::F64,
        _ => return Ok(None),
    };
    read_grey(decoder, sample, room).map(Some)
}

fn read_grey(
    mut decoder: Decoder<Cursor<&[u8]>>,
    sample: ScalarType,
    room: usize,
) -> Result<Frame, Fault> {
    let (width, height) = decoder.dimensions()?;
    let mut frame = Frame::zeroed(sample, claimed_size([width.into(), height.into(), 1], room)?);
    decoder.with_limits(Limits::unlimited()).read_image_bytes(frame.bytes_mut())?;
    Ok(frame)
}

/// A copy of a palette picture that passes for a grey one, since only those can be decoded.
fn relabel_as_grey(bytes: &[u8], directory: usize) -> Option<Vec<u8>> {
    let [palette, grey] = PALETTE_TO_GREY[usize::from(bytes.starts_with(b"MM"))];
    let (entries, _) = bytes.get(directory + 2..)?.as_chunks::<12>();
    let index = entries.iter().position(|entry| entry.starts_with(&palette))?;
    let mut copy = bytes.to_vec();
    copy[directory + 2 + 12 * index..][..grey.len()].copy_from_slice(&grey);
    Some(copy)
}

/// A palette holds all the reds, then the greens, then the blues, each in 16 bits.
fn look_up(indices: &[u8], palette: &[u16], room: usize) -> Result<Frame, Fault> {
    let mut decoder = Decoder::new(Cursor::new(indices))?;
    if decoder.colortype()? != ColorType::Gray(8) || palette.len() != 3 * 256 {
        return Err("a TIFF's palette must have 256 colours; save it as PNG".into());
    }
    let indices = read_grey(decoder, ScalarType::U8, room)?;
    let colour =
        |&index: &u8| [0, 256, 512].map(|at| (palette[at + usize::from(index)] >> 8) as u8);
    let samples: Vec<_> = indices.bytes().iter().flat_map(colour).collect();
    Ok(from_samples(indices.size(), 3, ScalarType::U8, &samples))
}

/// Encodes a frame of `f32` or `f64` with its values unchanged.
pub(super) fn encode(frame: &Frame) -> Result<Vec<u8>, Fault> {
    let Size { width, height, .. } = frame.size();
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file)?;
    macro_rules! write_as {
        ($colour:ident) => {
            encoder.write_image::<colortype::$colour>(
                width,
                height,
                bytemuck::cast_slice(frame.bytes()),
            )?
        };
    }
    match (frame.element(), frame.channels()) {
        (ScalarType::F32, 1) => write_as!(Gray32Float),
        (ScalarType::F32, 3) => write_as!(RGB32Float),
        (ScalarType::F32, _) => write_as!(RGBA32Float),
        (_, 1) => write_as!(Gray64Float),
        (_, 3) => write_as!(RGB64Float),
        _ => write_as!(RGBA64Float),
    }
    Ok(file.into_inner())
}
