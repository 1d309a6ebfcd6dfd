//! Between a picture's levels and a port's values.

use std::ops::Range;

use stencl_manifest::{Element, Frame, Scalar, ScalarType, Size, with_element};

use super::{Fault, Losses, frame_of, mapped};

/// The weights of red, green and blue in ITU-R BT.601, in thousandths so that greys stay exact.
const LUMA: [f64; 3] = [299.0, 587.0, 114.0];
pub(super) const WAS_CMYK: &str = "CMYK was turned to RGB, without a colour profile";

/// So many pixels are converted at a time.
const RUN: usize = 1024;

/// Appends the elements of a run of pixels, as numbers.
type Numbers<'a> = dyn Fn(Range<usize>, &mut Vec<f64>) + 'a;

/// What a picture file holds.
pub(super) struct Picture {
    /// Grey or red, green and blue; then alpha, if the channels are even in number.
    pub samples: Frame,
    /// The level of white, which for a sensor's 12 bits is less than its type's.
    pub white: f64,
}

/// What a port takes of a picture.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub ty: ScalarType,
    /// 1, 3 or 4.
    pub channels: u32,
    pub has_layers: bool,
}

/// The level of white in the pictures that a design was given, which its results keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct White(pub(super) u16);

impl White {
    /// That of levels up to `white` once they have reached a port, in 8 bits at least.
    pub(super) fn on_port(white: f64, port: ScalarType) -> Self {
        let limit = if port.is_float() { f64::INFINITY } else { self::white(port) };
        Self(white.min(limit).max(255.0) as u16)
    }
}

impl From<Frame> for Picture {
    fn from(samples: Frame) -> Self {
        Self { white: white(samples.element()), samples }
    }
}

impl Picture {
    /// Signed and wide integers are measurements, which have no black and white to scale by.
    fn has_levels(&self) -> bool {
        [ScalarType::U8, ScalarType::U16].contains(&self.samples.element())
    }

    pub(super) fn white_on(&self, port: ScalarType) -> Option<White> {
        (self.has_levels() && port != ScalarType::Bool).then(|| White::on_port(self.white, port))
    }

    /// The frame that a port receives.
    pub(super) fn into_port(self, wanted: Wanted, losses: &mut Losses) -> Result<Frame, Fault> {
        let (sample, size, Wanted { ty: port, channels, .. }) =
            (self.samples.element(), self.samples.size(), wanted);
        let are_numbers = sample.is_integer() && !self.has_levels();
        let port_white = match port {
            _ if are_numbers => self.white,
            _ if port.is_integer() && self.has_levels() => white(port).min(self.white.max(255.0)),
            _ => white(port),
        };
        if (sample, self.samples.channels(), self.white) == (port, channels, port_white) {
            return Ok(self.samples);
        }
        let values = with_element!(sample, T => levels::<T>(&self, channels as usize, losses));
        if port == ScalarType::Bool {
            let mut all = Vec::new();
            values(0..size.pixels(), &mut all);
            return self.mask(all, channels, losses);
        }
        let values = |pixels, run: &mut Vec<f64>| {
            values(pixels, run);
            if !are_numbers {
                run.iter_mut().for_each(|value| *value = *value * port_white / self.white);
            }
        };
        let (frame, changes) = quantise(
            size,
            channels,
            &values,
            port,
            if are_numbers { ends(port) } else { shades(port) },
        );
        if let Some(value) = changes.first_clipped {
            let (value, range) = match are_numbers {
                true => (value, format!("{} to {}", ends(port)[0], ends(port)[1])),
                false => (f64::from((value / port_white) as f32), "floats of 0 to 1".to_owned()),
            };
            let hint = "scale its samples, or give them to a port of floats";
            return Err(format!(
                "it holds {}, and a port of {port} takes {range}; {hint}",
                shown(value)
            )
            .into());
        }
        // Rounding a mix of colours, or a level to a float, is not worth a word.
        if are_numbers && port.is_float() {
            losses
                .push(format!("its {sample} samples are taken as numbers, and not scaled to 0..1"));
        } else if port.is_integer() && (2.0..255.0).contains(&self.white) && self.has_levels() {
            losses.push(format!("levels 0..{} were stretched to fill 8 bits", self.white));
        }
        let is_narrowed = match port.is_float() {
            true => are_numbers || (sample.is_float() && sample.bits() > port.bits()),
            false => sample.is_float() || port_white < self.white,
        };
        if is_narrowed {
            let bits = if self.has_levels() {
                (self.white + 1.0).log2().ceil() as u32
            } else {
                sample.bits()
            };
            changes.describe(&format!("{bits}-bit samples"), port.name(), "", losses);
        }
        Ok(frame)
    }

    /// A mask has black and one other level, whichever that is. A picture with more is cut at half of white.
    fn mask(&self, values: Vec<f64>, channels: u32, losses: &mut Losses) -> Result<Frame, Fault> {
        let brightest = values.iter().copied().fold(0.0, f64::max);
        let half = match values.iter().all(|&value| value == 0.0 || value == brightest) {
            true => f64::MIN_POSITIVE,
            false if brightest < self.white / 2.0 => {
                let cause = format!(
                    "it has several levels up to {}, all under half of white",
                    shown(brightest)
                );
                return Err(format!(
                    "{cause}, so it would be all false; save a mask of two levels"
                )
                .into());
            }
            false => {
                losses.push("its levels are taken as true from half of white up".to_owned());
                self.white / 2.0
            }
        };
        let truths = values.iter().map(|&value| Scalar::from(value >= half));
        Ok(frame_of(ScalarType::Bool, self.samples.size(), channels, truths))
    }

    /// The 8- or 16-bit levels that show a port's `frame`, as deep as the inputs that had `white`.
    /// Unless the format `states_white`, that is the highest level of the type.
    pub(super) fn showing(
        frame: &Frame,
        white: Option<White>,
        states_white: bool,
        losses: &mut Losses,
    ) -> Result<Self, Fault> {
        let port = frame.element();
        let inputs = white.map(|White(level)| f64::from(level));
        let is_within = |white: &f64| super::elements(frame).all(|level| level.to_f64() <= *white);
        let white = match port {
            _ if port.bits() <= 8 => 255.0,
            _ if port.is_integer() => {
                inputs.filter(|_| states_white).filter(is_within).unwrap_or(65535.0)
            }
            _ => inputs
                .filter(|&deeper| deeper > 255.0)
                .map_or(255.0, |deeper| if states_white { deeper } else { 65535.0 }),
        };
        let level = if white > 255.0 { ScalarType::U16 } else { ScalarType::U8 };
        if port == level {
            return Ok(Self { samples: frame.clone(), white });
        }
        let scale = if port.is_integer() { 1.0 } else { white };
        let (samples, changes) = with_element!(port, T => {
            let (all, channels) = (pixels::<T>(frame), frame.channels() as usize);
            let values = |Range { start, end }, run: &mut Vec<f64>| {
                let elements = all[start * channels..end * channels].iter();
                run.extend(elements.map(|&value| scaled(value, scale)));
            };
            quantise(frame.size(), frame.channels(), &values, level, [0, white as i128])
        });
        if let Some(value) = changes.first_clipped.filter(|_| port.is_integer()) {
            return Err(format!(
                "it holds 0 to {white}, and not the result {value}; write .tif or .npy"
            )
            .into());
        }
        let into = format!("{} bits (0..1)", (white + 1.0).log2().ceil());
        changes.describe(&format!("{port} values"), &into, "; .tif and .npy keep them", losses);
        Ok(Self { samples, white })
    }
}

/// A mask as 0 and 255.
pub(super) fn black_and_white(mask: &Frame) -> Frame {
    mapped(mask, ScalarType::U8, |truth| Scalar::from(if truth.raw() == 0 { 0 } else { u8::MAX }))
}

/// A sample with no more digits than an `f32` has, if it is one.
fn shown(value: f64) -> String {
    if f64::from(value as f32) == value { (value as f32).to_string() } else { value.to_string() }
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
    &Picture { samples: ref picture, white }: &'a Picture,
    channels: usize,
    losses: &mut Losses,
) -> Box<Numbers<'a>> {
    let (all, stored) = (pixels::<T>(picture), picture.channels() as usize);
    let each = || all.chunks_exact(stored);
    let is_colour = |pixel: &[T]| matches!(pixel, [r, g, b, ..] if r != g || g != b);
    let alpha = move |pixel: &[T]| match *pixel {
        [_, alpha] | [_, _, _, alpha] => real(alpha),
        _ => white,
    };
    if channels == 1 && stored > 2 && each().any(is_colour) {
        losses.push("colour was turned to grey".to_owned());
    }
    if channels < 4 && stored % 2 == 0 && each().any(|pixel| alpha(pixel) < white) {
        losses.push("transparency was ignored".to_owned());
    }
    let luma = |pixel: &[T]| pixel.iter().zip(LUMA).map(|(&c, w)| real(c) * w).sum::<f64>() / 1e3;
    let level = move |pixel: &[T], channel: usize| match channel {
        3 => alpha(pixel),
        _ if !is_colour(pixel) => real(pixel[0]),
        _ if channels == 1 => luma(pixel),
        _ => real(pixel[channel]),
    };
    Box::new(move |Range { start, end }, run| {
        let elements = &all[start * stored..end * stored];
        match elements.chunks_exact(stored) {
            _ if stored == channels => run.extend(elements.iter().map(|&sample| real(sample))),
            each if channels == 1 => run.extend(each.map(|pixel| level(pixel, 0))),
            each => each.for_each(|pixel| run.extend((0..channels).map(|at| level(pixel, at)))),
        }
    })
}

/// How many values did not survive a conversion.
#[derive(Default)]
pub(super) struct Changes {
    rounded: usize,
    clipped: usize,
    first_clipped: Option<f64>,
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
    values: &Numbers<'_>,
    ty: ScalarType,
    [min, max]: [i128; 2],
) -> (Frame, Changes) {
    let (mut changes, range) = (Changes::default(), min as f64..=max as f64);
    let (mut frame, mut run) = (Frame::zeroed_channels(ty, size, channels), Vec::new());
    with_element!(ty, T => {
        let all = frame.pixels_mut::<T>().expect("the type is the frame's own");
        for (start, elements) in (0..).step_by(RUN).zip(all.chunks_mut(RUN * channels as usize)) {
            run.clear();
            values(start..start + elements.len() / channels as usize, &mut run);
            for (element, &value) in elements.iter_mut().zip(&run) {
                let (raw, is_clipped) = match T::TYPE {
                    ScalarType::F64 => (value.to_bits(), false),
                    ScalarType::F32 => ((value as f32).to_bits().into(), false),
                    _ => match value.round() {
                        // Only the widest types need 128 bits, which are slow.
                        whole if range.contains(&whole) && whole < i64::MAX as f64 => {
                            (whole as i64 as u64, false)
                        }
                        whole => ((whole as i128).clamp(min, max) as u64, !range.contains(&whole)),
                    },
                };
                *element = T::from_raw(raw);
                changes.first_clipped = changes.first_clipped.or(is_clipped.then_some(value));
                changes.count(real(*element) != value && !value.is_nan(), is_clipped);
            }
        }
    });
    (frame, changes)
}
