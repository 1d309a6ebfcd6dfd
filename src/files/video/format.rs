//! What a video's frames look like.

use std::str::FromStr;

use stencl_manifest::Size;
use y4m::Colorspace;

use crate::files::{Fault, claimed_size};

pub(super) const MAGIC: &[u8] = b"YUV4MPEG2 ";

/// Planes and bits per sample, spelt as ffmpeg's `-pix_fmt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PixelFormat {
    chroma: Chroma,
    pub(super) bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Chroma {
    None,
    Quarter,
    Half,
    Full,
}

/// Each format's name in ffmpeg and in Y4M.
const FORMATS: [(&str, Colorspace, Chroma, u32); 11] = [
    ("gray", Colorspace::Cmono, Chroma::None, 8),
    ("gray12le", Colorspace::Cmono12, Chroma::None, 12),
    ("yuv420p", Colorspace::C420jpeg, Chroma::Quarter, 8),
    ("yuv420p10le", Colorspace::C420p10, Chroma::Quarter, 10),
    ("yuv420p12le", Colorspace::C420p12, Chroma::Quarter, 12),
    ("yuv422p", Colorspace::C422, Chroma::Half, 8),
    ("yuv422p10le", Colorspace::C422p10, Chroma::Half, 10),
    ("yuv422p12le", Colorspace::C422p12, Chroma::Half, 12),
    ("yuv444p", Colorspace::C444, Chroma::Full, 8),
    ("yuv444p10le", Colorspace::C444p10, Chroma::Full, 10),
    ("yuv444p12le", Colorspace::C444p12, Chroma::Full, 12),
];

impl PixelFormat {
    pub(super) const GRAY: Self = Self { chroma: Chroma::None, bits: 8 };

    fn of(colorspace: Colorspace) -> Option<Self> {
        // These differ only in where the chroma samples are sited.
        let sited =
            matches!(colorspace, Colorspace::C420 | Colorspace::C420mpeg2 | Colorspace::C420paldv);
        let wanted =
            std::mem::discriminant(if sited { &Colorspace::C420jpeg } else { &colorspace });
        let &(_, _, chroma, bits) =
            FORMATS.iter().find(|row| std::mem::discriminant(&row.1) == wanted)?;
        Some(Self { chroma, bits })
    }

    fn colorspace(self) -> Colorspace {
        let row = FORMATS.iter().find(|row| (row.2, row.3) == (self.chroma, self.bits));
        row.expect("every format comes from the table").1
    }

    fn names() -> String {
        FORMATS.map(|row| row.0).join(", ")
    }
}

impl FromStr for PixelFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let row = FORMATS.iter().find(|row| row.0.eq_ignore_ascii_case(text.trim()));
        let &(_, _, chroma, bits) =
            row.ok_or_else(|| format!("the formats are {}", Self::names()))?;
        Ok(Self { chroma, bits })
    }
}

/// All that is known of a video before its first frame.
#[derive(Clone, Debug)]
pub(crate) struct VideoFormat {
    size: Size,
    pub(super) pixels: PixelFormat,
    /// The tags of the Y4M header that it came with, which an output keeps.
    tags: Option<String>,
}

impl VideoFormat {
    /// Frames that come with no header.
    pub(crate) fn new(size: Size, pixels: PixelFormat) -> Self {
        Self { size, pixels, tags: None }
    }

    /// Reads the first line of a Y4M file.
    pub(super) fn parse(header: &[u8]) -> Result<Self, Fault> {
        if header.contains(&b'\r') {
            return Err(
                "its line ends were converted as if it were text, which damages frames".into()
            );
        }
        let unknown = || format!("its pixel format is not one of {}", PixelFormat::names());
        let decoder = y4m::decode(header).map_err(|error| match error {
            y4m::Error::UnknownColorspace => unknown(),
            y4m::Error::OutOfMemory => "its header claims frames of more than 1 GiB".to_owned(),
            y4m::Error::EOF => "it is cut short in its header".to_owned(),
            _ => "its Y4M header is malformed".to_owned(),
        })?;
        Ok(Self {
            size: claimed_size(
                decoder.get_width() as u64,
                decoder.get_height() as u64,
                usize::MAX,
            )?,
            pixels: PixelFormat::of(decoder.get_colorspace()).ok_or_else(unknown)?,
            tags: Some(String::from_utf8_lossy(decoder.get_raw_params()).into_owned()),
        })
    }

    pub(super) fn header(&self) -> Vec<u8> {
        let Size { width, height } = self.size;
        let mut tags = self.tags.clone().unwrap_or(format!("W{width} H{height} F25:1 Ip A1:1"));
        if !tags.split(' ').any(|tag| tag.starts_with('C')) {
            tags += &format!(" {:?}", self.pixels.colorspace());
        }
        [MAGIC, tags.as_bytes(), b"\n"].concat()
    }

    /// The same frames with samples of 8 bits.
    pub(super) fn narrowed(&self) -> Self {
        let states_depth =
            |tag: &str| self.pixels.bits > 8 && (tag.starts_with('C') || tag.starts_with("XYSCSS"));
        let others = |tags: &String| {
            tags.split(' ').filter(|tag| !states_depth(tag)).collect::<Vec<_>>().join(" ")
        };
        Self {
            size: self.size,
            pixels: PixelFormat { bits: 8, ..self.pixels },
            tags: self.tags.as_ref().map(others),
        }
    }

    /// The size of Y, and of U and V if there are any.
    pub(crate) fn planes(&self) -> Vec<Size> {
        let (across, down) = match self.pixels.chroma {
            Chroma::None => return vec![self.size],
            Chroma::Quarter => (2, 2),
            Chroma::Half => (2, 1),
            Chroma::Full => (1, 1),
        };
        let chroma = Size::new(self.size.width.div_ceil(across), self.size.height.div_ceil(down));
        vec![self.size, chroma, chroma]
    }

    pub(super) fn sample_bytes(&self) -> usize {
        self.pixels.bits.div_ceil(8) as usize
    }

    pub(super) fn frame_bytes(&self) -> usize {
        self.planes().iter().map(|plane| plane.pixels() * self.sample_bytes()).sum()
    }
}
