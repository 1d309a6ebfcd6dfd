//! PNG, TIFF, PGM and JPEG.

use std::io::Cursor;

use image::codecs::pnm::{GraymapHeader, PnmDecoder, PnmEncoder, SampleEncoding};
use image::{ColorType, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use stencl_manifest::{Frame, ScalarType, Size};

use super::{Fault, Losses, claimed_size, tiff};

/// A picture's samples: grey or red, green and blue; then alpha, if the channels are even in number.
pub(super) fn from_samples(size: Size, channels: u8, sample: ScalarType, bytes: &[u8]) -> Frame {
    let mut picture = Frame::zeroed_channels(sample, size, channels.into());
    picture.bytes_mut().copy_from_slice(bytes);
    picture
}

pub(super) fn decode(bytes: &[u8], losses: &mut Losses) -> Result<Frame, Fault> {
    // The bytes are in memory, so a read fails only at their end.
    decode_whole(bytes, losses).map_err(|fault| {
        match (fault.downcast_ref(), fault.downcast_ref()) {
            (Some(ImageError::IoError(_)), _) | (_, Some(::tiff::TiffError::IoError(_))) => {
                "it is cut short or damaged".into()
            }
            _ => fault,
        }
    })
}

/// A PGM of 9 to 15 bits with its header changed to 16, so that decoding keeps a sensor's levels.
pub(super) fn unstretched(bytes: &[u8]) -> Option<Vec<u8>> {
    let (samples, header) = PnmDecoder::new(bytes).ok()?.into_inner();
    let GraymapHeader { width, height, maxwhite, .. } = header.as_graymap()?;
    let start = format!("\n{width} {height}\n{}\n", u16::MAX);
    (*maxwhite > 255)
        .then(|| [header.subtype().magic_constant(), start.as_bytes(), samples].concat())
}

fn decode_whole(bytes: &[u8], losses: &mut Losses) -> Result<Frame, Fault> {
    let format = format_of(bytes).ok_or("it is no picture")?;
    let room = bytes.len().saturating_mul(most_pixels_per_byte(format));
    if format == ImageFormat::Jpeg && !jpeg_ends(bytes) {
        return Err("it is cut short: the JPEG has no end marker".into());
    }
    if format == ImageFormat::Tiff
        && let Some(picture) = tiff::decode_unusual(bytes, room, losses)?
    {
        return Ok(picture);
    }
    if format == ImageFormat::Pnm {
        let white = PnmDecoder::new(bytes)?.header().maximal_sample();
        if ![1, 255, 65535].contains(&white) {
            losses.push(format!("levels 0..{white} were stretched to fill 8 or 16 bits"));
        }
    }

    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits_for(room));
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    claimed_size([width.into(), height.into(), 1], room)?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if orientation != image::metadata::Orientation::NoTransforms {
        image.apply_orientation(orientation);
        losses.push("turned upright, as its orientation tag asks".to_owned());
    }

    let channels = image.color().channel_count();
    let sample = match image.color().bytes_per_pixel() / channels {
        1 => ScalarType::U8,
        2 => ScalarType::U16,
        _ => ScalarType::F32,
    };
    Ok(from_samples(Size::new(image.width(), image.height()), channels, sample, image.as_bytes()))
}

pub(super) fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    match bytes {
        // BigTIFF, which `image` decodes but does not recognise.
        [b'I', b'I', 43, 0, ..] | [b'M', b'M', 0, 43, ..] => Some(ImageFormat::Tiff),
        _ => image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled),
    }
}

/// The best that each format can compress: a file with more pixels than this lies about its size.
fn most_pixels_per_byte(format: ImageFormat) -> usize {
    match format {
        // One bit a pixel, and Deflate's limit of 1032 to 1.
        ImageFormat::Png => 8 * 1032,
        // One bit for each block of 8×8.
        ImageFormat::Jpeg => 8 * 64,
        // One bit a pixel, and LZW's longest string.
        ImageFormat::Tiff => 8 * 4096,
        _ => 8,
    }
}

/// The decoder's own limit would refuse large pictures that are sound.
fn limits_for(pixels: usize) -> image::Limits {
    let widest_pixel = ColorType::Rgba32F.bytes_per_pixel().into();
    let mut limits = image::Limits::default();
    limits.max_alloc = limits.max_alloc.max(Some((pixels as u64).saturating_mul(widest_pixel)));
    limits
}

/// Whether an end marker follows the first scan. The decoder would fill what is missing with grey.
fn jpeg_ends(bytes: &[u8]) -> bool {
    let mut rest = bytes;
    loop {
        rest = match rest {
            [] => return false,
            [0xff, 0xda, scans @ ..] => return scans.windows(2).any(|pair| pair == [0xff, 0xd9]),
            // Whole segments are skipped, since one may hold a thumbnail with an end of its own.
            [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default()
            }
            [_, after @ ..] => after,
        };
    }
}

/// Encodes a frame of `u8` or `u16`.
pub(super) fn encode(frame: &Frame, format: ImageFormat) -> Result<Vec<u8>, Fault> {
    let Size { width, height, .. } = frame.size();
    let deep = frame.pixels::<u16>();
    let colours = match frame.channels() {
        1 => [ColorType::L8, ColorType::L16],
        3 => [ColorType::Rgb8, ColorType::Rgb16],
        _ => [ColorType::Rgba8, ColorType::Rgba16],
    };
    let colour = colours[usize::from(deep.is_some())];
    let mut file = Cursor::new(Vec::new());
    if format == ImageFormat::Pnm {
        let maxwhite = if deep.is_some() { u16::MAX.into() } else { u8::MAX.into() };
        let header = GraymapHeader { encoding: SampleEncoding::Binary, width, height, maxwhite };
        let mut encoder = PnmEncoder::new(&mut file).with_header(header.into());
        match deep {
            Some(pixels) => encoder.encode(pixels, width, height, colour.into())?,
            None => encoder.encode(frame.bytes(), width, height, colour.into())?,
        }
    } else {
        image::write_buffer_with_format(&mut file, frame.bytes(), width, height, colour, format)?;
    }
    Ok(file.into_inner())
}
