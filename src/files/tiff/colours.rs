//! From the samples that a TIFF stores to grey or RGB, and alpha.

use stencl_manifest::{Frame, Scalar};
use tiff::tags::{CompressionMethod, ExtraSamples, PhotometricInterpretation, SampleFormat, Tag};

use super::{Decoder, compression};
use crate::files::claims::DAMAGED;
use crate::files::levels::white;
use crate::files::picture::WAS_CMYK;
use crate::files::{Fault, Losses, elements, frame_of};

/// What Cb and Cr add to red, green and blue, as in JPEG.
const CHROMA: [[f64; 2]; 3] = [[0.0, 1.402], [-0.344136, -0.714136], [1.772, 0.0]];

/// What a pixel's samples stand for.
pub(super) struct Meaning {
    model: Model,
    /// What follows the model's own samples.
    extra: ExtraSamples,
}

enum Model {
    Grey,
    /// Grey of under 8 bits, with the level of its white.
    Coarse(u8),
    Rgb,
    /// All the reds, then the greens, then the blues, each in 16 bits.
    Palette(Vec<u16>),
    Cmyk,
    YCbCr,
}

impl Meaning {
    pub(super) fn read(
        decoder: &mut Decoder<'_>,
        stated: Option<PhotometricInterpretation>,
    ) -> Result<Self, Fault> {
        let (model, stored) = (Model::read(decoder, stated)?, decoder.colortype()?.num_samples());
        let surplus = u32::from(stored).checked_sub(model.samples()).ok_or(DAMAGED)?;
        let extra = match decoder.find_tag_unsigned_vec(Tag::ExtraSamples)?.as_deref() {
            Some(&[first, ..]) if surplus > 0 => ExtraSamples::from_u16(first),
            // OpenCV does not label its alpha.
            _ => (surplus == 1).then_some(ExtraSamples::UnassociatedAlpha),
        };
        Ok(Self { model, extra: extra.unwrap_or(ExtraSamples::Unspecified) })
    }

    pub(super) fn apply(&self, samples: Frame, losses: &mut Losses) -> Frame {
        let (own, stored) = (self.model.samples(), samples.channels());
        let kept = own + u32::from(self.extra != ExtraSamples::Unspecified);
        if kept < stored {
            losses.push(format!("it has {stored} channels; only the first {kept} can be read"));
        }
        if self.extra == ExtraSamples::AssociatedAlpha
            && elements(&samples.plane(own)).any(|alpha| alpha.to_f64() < white(alpha.ty()))
        {
            losses.push("its colours are multiplied by its alpha, and stay so".to_owned());
        }
        if kept == stored && matches!(self.model, Model::Grey | Model::Rgb) {
            return samples;
        }
        let mut planes = self.model.planes(&samples, losses);
        planes.extend((own..kept).map(|alpha| samples.plane(alpha)));
        Frame::interleaved(planes)
    }
}

impl Model {
    fn read(
        decoder: &mut Decoder<'_>,
        stated: Option<PhotometricInterpretation>,
    ) -> Result<Self, Fault> {
        use PhotometricInterpretation::{BlackIsZero, CMYK, RGB, RGBPalette, WhiteIsZero, YCbCr};
        let bits = decoder.colortype()?.bit_depth();
        let formats = decoder.find_tag_unsigned_vec::<u16>(Tag::SampleFormat)?.unwrap_or_default();
        let is_unsigned = formats.iter().all(|&own| own == SampleFormat::Uint.to_u16());
        // Only the JPEG decoder fills in the colours that subsampling left out.
        let has_all_colours = compression(decoder)? == CompressionMethod::ModernJPEG
            || decoder.find_tag_unsigned_vec(Tag::ChromaSubsampling)? == Some(vec![1u16, 1]);
        Ok(match (stated, bits) {
            (Some(BlackIsZero | WhiteIsZero), ..8) => Self::Coarse((1 << bits) - 1),
            (Some(BlackIsZero | WhiteIsZero), _) => Self::Grey,
            (Some(RGB), _) => Self::Rgb,
            (Some(RGBPalette), ..=8) if is_unsigned => {
                let colours = decoder.get_tag_u16_vec(Tag::ColorMap)?;
                Self::Palette(Some(colours).filter(|own| own.len() == 3 << bits).ok_or(DAMAGED)?)
            }
            (Some(CMYK), 8 | 16) if is_unsigned => Self::Cmyk,
            (Some(YCbCr), 8) if is_unsigned && has_all_colours => Self::YCbCr,
            _ => {
                let name = stated.map_or("unknown".to_owned(), |own| format!("{own:?}"));
                let cause = format!("its colour model, {name} in {bits} bits, is not read");
                return Err(format!("{cause}; save it as grey or RGB").into());
            }
        })
    }

    fn samples(&self) -> u32 {
        match self {
            Self::Grey | Self::Coarse(_) | Self::Palette(_) => 1,
            Self::Rgb | Self::YCbCr => 3,
            Self::Cmyk => 4,
        }
    }

    /// Grey, or else red, green and blue.
    fn planes(&self, samples: &Frame, losses: &mut Losses) -> Vec<Frame> {
        let (ty, size, stored) = (samples.element(), samples.size(), samples.channels() as usize);
        let white = white(ty);
        let sample =
            |pixel: usize, channel: usize| samples.element_at(pixel * stored + channel).to_f64();
        let planes = |count: usize, level: &dyn Fn(usize, usize) -> f64| {
            let nearest = |level: f64| Scalar::from_raw(ty, level.round().min(white) as u64);
            let plane = |own| (0..size.pixels()).map(move |pixel| nearest(level(pixel, own)));
            (0..count).map(|own| frame_of(ty, size, 1, plane(own))).collect()
        };
        match self {
            Self::Grey | Self::Rgb => (0..self.samples()).map(|own| samples.plane(own)).collect(),
            &Self::Coarse(top) => planes(1, &|at, _| sample(at, 0) * white / f64::from(top)),
            Self::Palette(colours) => {
                let (levels, count) = (in_8_bits(colours, losses), colours.len() / 3);
                planes(3, &|at, own| levels[own * count + sample(at, 0) as usize].into())
            }
            Self::Cmyk => {
                losses.push(WAS_CMYK.to_owned());
                planes(3, &|at, own| (white - sample(at, own)) * (1.0 - sample(at, 3) / white))
            }
            Self::YCbCr => planes(3, &|at, own| {
                let [blue, red] = [1, 2].map(|chroma| sample(at, chroma) - 128.0);
                sample(at, 0) + CHROMA[own][0] * blue + CHROMA[own][1] * red
            }),
        }
    }
}

/// Writers widen a palette's levels by 256 or by 257, or, as libtiff allows, not at all.
fn in_8_bits(colours: &[u16], losses: &mut Losses) -> Vec<u8> {
    let (high, low): (Vec<_>, Vec<_>) = colours.iter().map(|own| own.to_be_bytes().into()).unzip();
    if high.iter().all(|&byte| byte == 0) {
        return low;
    }
    if high != low && low.iter().any(|&byte| byte != 0) {
        losses.push("its palette of 16 bits was cut to 8".to_owned());
    }
    high
}
