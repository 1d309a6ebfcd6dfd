//! Between a picture's levels and a port's values.

use stencl_manifest::{Element, Frame, Scalar, ScalarType, Size, with_element};

use super::{Losses, frame_of};

/// The weights of red, green and blue in ITU-R BT.601, in thousandths so that greys stay exact.
const LUMA: [f64; 3] = [299.0, 587.0, 114.0];

/// The frame that a port of type `port` with 1, 3 or 4 `channels` receives for `picture`.
pub(super) fn to_port(
    picture: &Frame,
    port: ScalarType,
    channels: u32,
    losses: &mut Losses,
) -> Frame {
    let sample = picture.element();
    if picture.channels() == channels && sample == port {
        return picture.clone();
    }
    let values = with_element!(sample, T => levels::<T>(picture, channels as usize, losses));
    if sample.is_integer() && ![ScalarType::U8, ScalarType::U16].contains(&sample) {
        return as_numbers(picture, values, port, channels, losses);
    }
    let port_white = if sample.is_integer() && port.is_integer() {
        white(port).min(white(sample))
    } else {
        white(port)
    };
    let values = values.map(|value| value * port_white / white(sample));

    let (frame, changes) = quantise(picture.size(), channels, values, port, shades(port));
    // Rounding a mix of colours, or a level to a float, is not worth a word.
    let is_narrowed = if port.is_float() {
        sample.is_float() && sample.bits() > port.bits()
    } else {
        sample.is_float() || port_white < white(sample)
    };
    if is_narrowed {
        changes.describe(&format!("{}-bit samples", sample.bits()), port.name(), "", losses);
    }
    frame
}

/// Signed and wide integers are measurements, which have no black and white to scale by.
fn as_numbers(
    picture: &Frame,
    values: impl Iterator<Item = f64>,
    port: ScalarType,
    channels: u32,
    losses: &mut Losses,
) -> Frame {
    let samples = format!("{} samples", picture.element());
    if port.is_float() {
        losses.push(format!("its {samples} are taken as numbers, and not scaled to 0..1"));
    }
    let (frame, changes) = quantise(picture.size(), channels, values, port, ends(port));
    changes.describe(&samples, port.name(), "", losses);
    frame
}

/// The 8- or 16-bit levels that show a port's `frame`.
pub(super) fn from_port(frame: &Frame, losses: &mut Losses) -> Frame {
    let port = frame.element();
    let level = if port.is_integer() && port.bits() > 8 { ScalarType::U16 } else { ScalarType::U8 };
    if port == level {
        return frame.clone();
    }
    let scale = if port.is_integer() { 1.0 } else { white(level) };
    let (levels, changes) = with_element!(port, T => {
        let values = pixels::<T>(frame).iter().map(|&value| scaled(value, scale));
        quantise(frame.size(), frame.channels(), values, level, shades(level))
    });
    let into = format!("{} bits (0..{})", level.bits(), white(level) / scale);
    changes.describe(&format!("{port} values"), &into, "; .npy keeps them", losses);
    levels
}

/// `value` times `scale`: a whole level, if reading that level back would give `value`.
fn scaled<T: Element>(value: T, scale: f64) -> f64 {
    let (value, level) = (real(value), (real(value) * scale).round());
    let back = level / scale;
    let back = if T::TYPE == ScalarType::F32 { f64::from(back as f32) } else { back };
    if back == value { level } else { value * scale }
}

/// The value of white in a type. No picture has more than 16 bits.
pub(super) fn white(ty: ScalarType) -> f64 {
    let bits = if ty.is_integer() { ty.bits() - u32::from(ty.is_signed()) } else { 1 };
    f64::from((1u32 << bits.min(16)) - 1)
}

/// Black and white.
fn shades(ty: ScalarType) -> [i128; 2] {
    [0, white(ty) as i128]
}

/// The least and the greatest value of an integer or a `bool`.
pub(super) fn ends(ty: ScalarType) -> [i128; 2] {
    let bits = if ty.is_integer() { ty.bits() } else { 1 };
    let min = if ty.is_signed() { -1 << (bits - 1) } else { 0 };
    [min, min + (1 << bits) - 1]
}

fn pixels<T: Element>(frame: &Frame) -> &[T] {
    frame.pixels().expect("the type is the frame's own")
}

fn real<T: Element>(value: T) -> f64 {
    Scalar::from(value).to_f64()
}

/// `channels` levels for each pixel, on the picture's own scale.
fn levels<'a, T: Element>(
    picture: &'a Frame,
    channels: usize,
    losses: &mut Losses,
) -> Box<dyn Iterator<Item = f64> + 'a> {
    let each = || pixels::<T>(picture).chunks_exact(picture.channels() as usize);
    let is_colour = |pixel: &[T]| matches!(pixel, [r, g, b, ..] if r != g || g != b);
    let alpha = |pixel: &[T]| match *pixel {
        [_, alpha] | [_, _, _, alpha] => real(alpha),
        _ => white(T::TYPE),
    };
    if channels == 1 && each().any(is_colour) {
        losses.push("colour was turned to grey".to_owned());
    }
    if channels < 4 && each().any(|pixel| alpha(pixel) < white(T::TYPE)) {
        losses.push("transparency was ignored".to_owned());
    }
    let luma = |pixel: &[T]| pixel.iter().zip(LUMA).map(|(&c, w)| real(c) * w).sum::<f64>() / 1e3;
    let level = move |pixel: &[T], channel: usize| match channel {
        3 => alpha(pixel),
        _ if !is_colour(pixel) => real(pixel[0]),
        _ if channels == 1 => luma(pixel),
        _ => real(pixel[channel]),
    };
    Box::new(each().flat_map(move |pixel| (0..channels).map(move |channel| level(pixel, channel))))
}

/// How many values did not survive a conversion.
#[derive(Default)]
pub(super) struct Changes {
    rounded: usize,
    clipped: usize,
}

impl Changes {
    pub(super) fn count(&mut self, is_changed: bool, is_clipped: bool) {
        self.clipped += usize::from(is_clipped);
        self.rounded += usize::from(is_changed && !is_clipped);
    }

    pub(super) fn describe(&self, what: &str, into: &str, hint: &str, losses: &mut Losses) {
        let counts = [(self.rounded, "rounded"), (self.clipped, "clipped")];
        let parts = counts.iter().filter(|(count, _)| *count > 0);
        let parts: Vec<_> = parts.map(|(count, change)| format!("{count} {change}")).collect();
        if !parts.is_empty() {
            losses.push(format!("{what} were cut to {into}: {}{hint}", parts.join(", ")));
        }
    }
}

/// The nearest values of type `ty`; an integer stays from `min` to `max`, and NaN becomes 0.
fn quantise(
    size: Size,
    channels: u32,
    values: impl Iterator<Item = f64>,
    ty: ScalarType,
    [min, max]: [i128; 2],
) -> (Frame, Changes) {
    let (mut changes, range) = (Changes::default(), min as f64..=max as f64);
    let nearest = |value: f64| {
        let scalar = match ty {
            ScalarType::F64 => value.into(),
            ScalarType::F32 => (value as f32).into(),
            _ => Scalar::from_raw(ty, (value.round() as i128).clamp(min, max) as u64),
        };
        let is_clipped = !ty.is_float() && !range.contains(&value.round());
        changes.count(scalar.to_f64() != value && !value.is_nan(), is_clipped);
        scalar
    };
    let frame = frame_of(ty, size, channels, values.map(nearest));
    (frame, changes)
}
