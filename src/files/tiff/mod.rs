//! TIFF. The `tiff` crate unpacks the samples, and their meaning is worked out here, since
//! `image` refuses much that people have: palettes, grey with alpha, signed integers and doubles.

mod colours;
mod directory;

use std::io::Cursor;

use image::metadata::Orientation;
use stencl_manifest::{Frame, ScalarType, Size};
use tiff::decoder::{ChunkType, Limits};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::{CompressionMethod, SampleFormat, Tag};

use super::claims::{DAMAGED, claimed_size, room, untouched};
use super::frames::from_bytes;
use super::picture::{DEFLATE_RATIO, JPEG_BLOCK};
use super::{Fault, Losses};

type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

/// Decodes the first page.
pub(super) fn decode(bytes: &[u8], losses: &mut Losses) -> Result<(Frame, Orientation), Fault> {
    let (plain, model) = directory::as_plain_samples(bytes).ok_or(DAMAGED)?;
    let mut decoder = Decoder::new(Cursor::new(&plain))?.with_limits(Limits::unlimited());
    // ImageJ gives a large stack one directory.
    let description = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let images = description.lines().find_map(|line| line.strip_prefix("images="));
    if decoder.more_images() || images.is_some_and(|count| count != "1") {
        losses.push("it has several pages; only the first is read".to_owned());
    }
    let meaning = colours::Meaning::read(&mut decoder, model)?;
    let picture = meaning.apply(samples(&mut decoder, bytes)?, losses);
    let orientation = decoder.find_tag_unsigned(Tag::Orientation).ok().flatten();
    Ok((picture, orientation.and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms)))
}

/// Every sample that is stored, with a byte for each that is smaller.
fn samples(decoder: &mut Decoder<'_>, file: &[u8]) -> Result<Frame, Fault> {
    let ((width, height), colour) = (decoder.dimensions()?, decoder.colortype()?);
    let (bits, channels) = (usize::from(colour.bit_depth()), usize::from(colour.num_samples()));
    let room = room(file, best_ratio(compression(decoder)?)?, bits * channels);
    let size = claimed_size([width.into(), height.into(), 1], room)?;
    let (tile_width, tile_height) = decoder.chunk_dimensions();
    claimed_size([tile_width.into(), height.into(), 1], room)?;

    let layout = decoder.image_buffer_layout()?;
    let sample = sample_type(layout.sample_format, bits, channels)?;
    // `tiff` reads these two wrongly.
    if decoder.find_tag_unsigned(Tag::FillOrder)? == Some(2u16) {
        return Err("its bits are in a fax machine's order; save it as PNG".into());
    }
    if layout.planes > 1 && decoder.get_chunk_type() == ChunkType::Tile && height % tile_height > 0
    {
        return Err("its channels are in separate tiles; save it interleaved or in strips".into());
    }
    let mut data = untouched(layout.complete_len)?;
    decoder.read_image_bytes(&mut data)?;
    if bits < 8 {
        data = unpacked(&data, width as usize, bits);
    }
    let plane = |bytes| from_bytes(sample, size, (channels / layout.planes) as u32, bytes);
    Ok(Frame::interleaved(data.chunks(data.len() / layout.planes).map(plane).collect()))
}

fn compression(decoder: &mut Decoder<'_>) -> Result<CompressionMethod, Fault> {
    let code = decoder.find_tag_unsigned(Tag::Compression)?;
    Ok(code.map_or(CompressionMethod::None, CompressionMethod::from_u16_exhaustive))
}

/// The most bytes of samples that one byte of the file can stand for.
fn best_ratio(compression: CompressionMethod) -> Result<usize, Fault> {
    Ok(match compression {
        CompressionMethod::None => 1,
        CompressionMethod::PackBits => 64,
        CompressionMethod::Deflate | CompressionMethod::OldDeflate => DEFLATE_RATIO,
        // Its longest string.
        CompressionMethod::LZW => 4096,
        // Blocks of up to four channels.
        CompressionMethod::ModernJPEG => 8 * JPEG_BLOCK * 4,
        // One bit for a row of up to 2¹⁶ pixels.
        CompressionMethod::Fax4 => 1 << 16,
        other => {
            let hint = "save it with LZW, Deflate or none";
            return Err(format!("its compression, {other:?}, is not read; {hint}").into());
        }
    })
}

fn sample_type(format: SampleFormat, bits: usize, channels: usize) -> Result<ScalarType, Fault> {
    let name = match (format, bits) {
        (SampleFormat::Uint, 1 | 2 | 4) if channels == 1 => return Ok(ScalarType::U8),
        (SampleFormat::Uint, _) => format!("u{bits}"),
        (SampleFormat::Int, _) => format!("i{bits}"),
        (SampleFormat::IEEEFP, _) => format!("f{bits}"),
        _ => "complex or untyped".to_owned(),
    };
    let found = ScalarType::ALL.into_iter().find(|ty| ty.name() == name);
    Ok(found.ok_or_else(|| format!("its {name} samples are not read; save them as u16 or f32"))?)
}

/// Each row starts on a byte, and its first sample is in the highest bits.
fn unpacked(data: &[u8], width: usize, bits: usize) -> Vec<u8> {
    let sample = |row: &[u8], bit: usize| row[bit / 8] << (bit % 8) >> (8 - bits);
    let rows = data.chunks((width * bits).div_ceil(8));
    rows.flat_map(|row| (0..width).map(move |x| sample(row, x * bits))).collect()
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
