//! Our own container, for binaries whose runtime gives them no checksum and no readable header.
//!
//! The magic, a version byte, the CRC-32 of the rest, one line of JSON, and the runtime's bytes.

use crate::Error;
use crate::error::bail;

pub(super) const MAGIC: &[u8] = b"stencl\0";
const VERSION: u8 = 1;

/// A runtime's binary, and what it was made from.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Saved<'a> {
    pub runtime: String,
    pub recipe: String,
    #[serde(skip)]
    pub image: &'a [u8],
}

impl<'a> Saved<'a> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = serde_json::to_vec(self).expect("the header is two strings");
        let body = [&header, &b"\n"[..], self.image].concat();
        [MAGIC, &[VERSION], &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }

    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let rest = match bytes.strip_prefix(MAGIC) {
            Some([VERSION, rest @ ..]) => rest,
            Some([version, ..]) => {
                bail!(Binary, "the binary has format {version}, and this stencl reads {VERSION}")
            }
            _ => &[],
        };
        let whole = || {
            let (checksum, body) = rest.split_first_chunk()?;
            let end = body.iter().position(|&byte| byte == b'\n')?;
            let header = serde_json::from_slice(&body[..end]).ok()?;
            (u32::from_le_bytes(*checksum) == crc32fast::hash(body))
                .then(|| Self { image: &body[end + 1..], ..header })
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
        let Saved { runtime, recipe, image } = Saved::parse(sample).unwrap();
        assert_eq!((&*runtime, &*recipe, image), ("r", "s", &b"image"[..]));
    }
}
