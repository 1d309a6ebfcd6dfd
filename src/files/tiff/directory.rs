//! What has to be done to a TIFF's first directory before the `tiff` crate sees it.

use std::borrow::Cow;

use tiff::tags::PhotometricInterpretation::{self, BlackIsZero, WhiteIsZero};
use tiff::tags::{Tag, Type};

/// The file labelled as channels of grey, which `tiff` passes on whole, and its true colour model.
///
/// Gives none if an entry claims more values than the file has bytes: `tiff` would allocate them.
pub(super) fn as_plain_samples(
    bytes: &[u8],
) -> Option<(Cow<'_, [u8]>, Option<PhotometricInterpretation>)> {
    let is_big_endian = bytes.starts_with(b"MM");
    let number = |at: usize, length: usize| {
        let digits = bytes.get(at..at.checked_add(length)?)?.iter();
        let shift_in = |number: usize, &digit: &u8| number << 8 | usize::from(digit);
        Some(if is_big_endian { digits.fold(0, shift_in) } else { digits.rfold(0, shift_in) })
    };
    let is_bigtiff = number(2, 2)? == 43;
    let (word, count_bytes) = if is_bigtiff { (8, 8) } else { (4, 2) };
    let start = number(word, word)?;
    let (mut plain, mut model) = (Cow::from(bytes), None);
    for index in 0..number(start, count_bytes)? {
        let entry = start + count_bytes + index * (4 + 2 * word);
        number(entry + 4, word).filter(|&values| values <= bytes.len())?;
        if number(entry, 2)? == usize::from(Tag::PhotometricInterpretation.to_u16()) {
            let length =
                if number(entry + 2, 2)? == usize::from(Type::LONG.to_u16()) { 4 } else { 2 };
            let at = entry + 4 + word;
            model = PhotometricInterpretation::from_u16(number(at, length)? as u16);
            if !matches!(model, Some(BlackIsZero | WhiteIsZero)) {
                let value = &mut plain.to_mut()[at..at + length];
                value.fill(0);
                value[if is_big_endian { length - 1 } else { 0 }] = BlackIsZero.to_u16() as u8;
            }
        }
    }
    Some((plain, model))
}
