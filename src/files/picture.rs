//! PNG, TIFF, PGM, PPM and JPEG.

use std::io::Cursor;

use image::codecs::png::PngDecoder;
use image::codecs::pnm::{GraymapHeader, PnmEncoder, SampleEncoding};
use image::metadata::Orientation;
use image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageReader};
use stencl_manifest::{Frame, ScalarType, Size};

use super::claims::{DAMAGED, DEFLATE_RATIO, JPEG_BLOCK, claimed_size, room, untouched};
use super::frames::from_bytes;
use super::levels::{Picture, WAS_CMYK, Wanted};
use super::{Fault, Losses, SEVERAL_PICTURES, pnm, tiff};

pub(super) fn decode(bytes: &[u8], wanted: Wanted, losses: &mut Losses) -> Result<Picture, Fault> {
    let decoded = match format_of(bytes).ok_or("it is no picture")? {
        ImageFormat::Tiff => tiff::decode(bytes, wanted, losses),
        format => decode_as(format, bytes, losses),
    };
    // The bytes are in memory, so a read fails only at their end.
    let (picture, orientation) = decoded.map_err(|fault| match fault.downcast_ref() {
        Some(ImageError::IoError(_)) => DAMAGED.into(),
        _ => fault,
    })?;
    if orientation == Orientation::NoTransforms {
        return Ok(picture);
    }
    losses.push("turned upright, as its orientation tag asks".to_owned());
    Ok(Picture { samples: upright(&picture.samples, orientation), ..picture })
}

/// The type of a picture's samples, by its header where that is enough.
pub(super) fn sample_type(bytes: &[u8]) -> Option<ScalarType> {
    let format = format_of(bytes)?;
    if format == ImageFormat::Tiff {
        let any = Wanted { ty: ScalarType::U8, channels: 1, has_layers: false };
        return Some(decode(bytes, any, &mut Losses::new()).ok()?.samples.element());
    }
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().ok()?;
    Some(sample_of(decoder.color_type()))
}

fn sample_of(colour: ColorType) -> ScalarType {
    if colour.bytes_per_pixel() > colour.channel_count() { ScalarType::U16 } else { ScalarType::U8 }
}

fn decode_as(
    format: ImageFormat,
    bytes: &[u8],
    losses: &mut Losses,
) -> Result<(Picture, Orientation), Fault> {
    if format == ImageFormat::Jpeg && !jpeg_ends(bytes) {
        return Err("it is cut short: the JPEG has no end marker".into());
    }
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let room = match format {
        ImageFormat::Png => room(bytes, DEFLATE_RATIO, png_bits(bytes)),
        ImageFormat::Jpeg => room(bytes, JPEG_BLOCK, 1),
        _ => room(bytes, 1, decoder.original_color_type().bits_per_pixel().into()),
    };
    let (width, height) = decoder.dimensions();
    let size = claimed_size([width.into(), height.into(), 1], room)?;
    losses.extend(lost_in_decoding(format, bytes)?);
    if format == ImageFormat::Pnm {
        pnm::check(bytes, losses)?;
        if let Some((filled, white)) = pnm::unstretched(bytes) {
            let (picture, orientation) = decode_as(format, &filled, &mut Losses::new())?;
            return Ok((Picture { white: white.into(), ..picture }, orientation));
        }
    }

    let (colour, orientation) = (decoder.color_type(), decoder.orientation()?);
    let mut samples = untouched(decoder.total_bytes().try_into()?)?;
    decoder.read_image(&mut samples)?;
    let sample = sample_of(colour);
    Ok((from_bytes(sample, size, colour.channel_count().into(), &samples).into(), orientation))
}

/// What `image` changes without a word. What it would leave out is refused.
fn lost_in_decoding(format: ImageFormat, bytes: &[u8]) -> Result<Option<String>, Fault> {
    Ok(match format {
        ImageFormat::Png if PngDecoder::new(Cursor::new(bytes))?.is_apng()? => {
            return Err(SEVERAL_PICTURES.into());
        }
        ImageFormat::Jpeg => jpeg_segments(bytes)
            .any(|segment| matches!(segment, [0xff, 0xc0..=0xc2, _, _, _, _, _, _, _, 4, ..]))
            .then(|| WAS_CMYK.to_owned()),
        _ => None,
    })
}

pub(super) fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    match bytes {
        // BigTIFF, which `image` does not recognise.
        [b'I', b'I', 43, 0, ..] | [b'M', b'M', 0, 43, ..] => Some(ImageFormat::Tiff),
        // A heading such as `P1,P2`, which it takes for a PGM's.
        [b'P', b'1'..=b'6', rest @ ..]
            if !matches!(rest.trim_ascii_start(), [b'0'..=b'9' | b'#', ..]) =>
        {
            None
        }
        _ => image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled),
    }
}

/// The bits of a pixel as they are stored, from a header that has been found sound.
fn png_bits(bytes: &[u8]) -> usize {
    let (depth, colour_type) = (usize::from(bytes[24]), bytes[25]);
    match colour_type {
        2 => 3 * depth,
        4 => 2 * depth,
        6 => 4 * depth,
        _ => depth,
    }
}

/// The rest of the file from each segment on, up to the first scan.
fn jpeg_segments(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(bytes), |rest| match rest {
        [] | [0xff, 0xda, ..] => None,
        // Whole segments are skipped, since one may hold a thumbnail.
        [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] => {
            rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..)
        }
        [_, after @ ..] => Some(after),
    })
}

/// Whether an end marker follows the first scan. The decoder would fill what is missing with grey.
fn jpeg_ends(bytes: &[u8]) -> bool {
    let scans = jpeg_segments(bytes).find(|rest| rest.starts_with(&[0xff, 0xda]));
    scans.is_some_and(|scans| scans.windows(2).any(|pair| pair == [0xff, 0xd9]))
}

/// `image` can turn only its own types of sample, and a TIFF has others.
fn upright(picture: &Frame, orientation: Orientation) -> Frame {
    let code = orientation.to_exif();
    let (from_right, from_below) = ([2, 3, 7, 8].contains(&code), [3, 4, 6, 7].contains(&code));
    let (is_transposed, stored) = (code > 4, picture.size());
    let size = if is_transposed {
        Size { width: stored.height, height: stored.width, ..stored }
    } else {
        stored
    };
    let mut turned = Frame::zeroed_channels(picture.element(), size, picture.channels());
    let pixel_bytes = picture.element().bytes() * picture.channels() as usize;
    let in_layer = stored.width * stored.height;
    for (at, pixel) in (0..).zip(picture.bytes().chunks(pixel_bytes)) {
        let (x, y) = (at % stored.width, at % in_layer / stored.width);
        let x = if from_right { stored.width - 1 - x } else { x };
        let y = if from_below { stored.height - 1 - y } else { y };
        let place = if is_transposed { x * size.width + y } else { y * size.width + x };
        let place = place + at / in_layer * in_layer;
        turned.bytes_mut()[place as usize * pixel_bytes..][..pixel_bytes].copy_from_slice(pixel);
    }
    turned
}

/// Encodes levels of `u8` or `u16`. Only a PGM can state a white that is not its type's.
pub(super) fn encode(picture: &Picture, format: ImageFormat) -> Result<Vec<u8>, Fault> {
    let frame = &picture.samples;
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
        let maxwhite = picture.white as u32;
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
