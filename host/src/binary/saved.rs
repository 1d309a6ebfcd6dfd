//! Our own container, for binaries whose runtime gives them no checksum and no readable header.
//!
//! The magic, a version byte, the CRC-32 of the rest, one line of JSON, and the runtime's bytes.
//! In version 2 those are several binaries, whose lengths the JSON gives.

use crate::Error;
use crate::error::bail;

pub(super) const MAGIC: &[u8] = b"stencl\0";
const VERSION: u8 = 2;

/// A runtime's binaries, and what they were made from.
pub(crate) struct Saved<'a> {
    pub runtime: String,
    pub recipe: String,
    /// At least one.
    pub images: Vec<&'a [u8]>,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Header {
    runtime: String,
    recipe: String,
    /// The bytes of each image but the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lengths: Vec<usize>,
}

impl<'a> Saved<'a> {
    pub fn new(runtime: String, recipe: String, images: &'a [Vec<u8>]) -> Self {
        Self { runtime, recipe, images: images.iter().map(Vec::as_slice).collect() }
    }

    /// The earliest version that can hold it.
    pub fn into_bytes(self) -> Vec<u8> {
        let Self { runtime, recipe, images } = self;
        let lengths = Vec::from_iter(images[..images.len() - 1].iter().map(|image| image.len()));
        let version = if lengths.is_empty() { 1 } else { VERSION };
        let header = serde_json::to_vec(&Header { runtime, recipe, lengths });
        let body = [&header.expect("it has no map")[..], b"\n", &images.concat()].concat();
        [MAGIC, &[version], &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }

    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let rest = match bytes.strip_prefix(MAGIC) {
            Some([1..=VERSION, rest @ ..]) => rest,
            Some([version, ..]) => {
                bail!(
                    Binary,
                    "the binary has format {version}, and this stencl reads up to {VERSION}"
                )
            }
            _ => &[],
        };
        let whole = || {
            let (checksum, body) = rest.split_first_chunk()?;
            let end = body.iter().position(|&byte| byte == b'\n')?;
            let Header { runtime, recipe, lengths } = serde_json::from_slice(&body[..end]).ok()?;
            let mut last = &body[end + 1..];
            let images = lengths.into_iter().map(|length| last.split_off(..length));
            let mut images: Vec<_> = images.collect::<Option<_>>()?;
            images.push(last);
            (u32::from_le_bytes(*checksum) == crc32fast::hash(body)).then_some(Self {
                runtime,
                recipe,
                images,
            })
        };
        match whole() {
            Some(saved) => Ok(saved),
            None => bail!(Binary, "the binary is cut short or damaged: its checksum is wrong"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_is_still_read() {
        let sample = b"stencl\0\x01\x71\x87\x5e\x7a{\"runtime\":\"r\",\"recipe\":\"s\"}\nimage";
        let saved = Saved::parse(sample).unwrap();
        assert_eq!(
            (&*saved.runtime, &*saved.recipe, &*saved.images),
            ("r", "s", &[&b"image"[..]][..])
        );
        assert_eq!(saved.into_bytes(), sample);
    }

    #[test]
    fn format_2_has_several_images() {
        let sample = b"stencl\0\x02\xb9\x40\x63\x21{\"runtime\":\"r\",\"recipe\":\"s\",\"lengths\":[2]}\nimage";
        assert_eq!(Saved::parse(sample).unwrap().images, [&b"im"[..], b"age"]);
    }
}
