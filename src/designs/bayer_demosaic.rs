use std::fmt::{self, Display};
use std::str::FromStr;

use crate::prelude::*;

type Filter = [[i32; 5]; 5];

/// Green at a red or a blue pixel. Each filter sums to 16.
const CROSS: Filter =
    [[0, 0, -2, 0, 0], [0, 0, 4, 0, 0], [-2, 4, 8, 4, -2], [0, 0, 4, 0, 0], [0, 0, -2, 0, 0]];
/// At a green pixel, the colour to its left and right.
const ALONG_ROW: Filter =
    [[0, 0, 1, 0, 0], [0, -2, 0, -2, 0], [-2, 8, 10, 8, -2], [0, -2, 0, -2, 0], [0, 0, 1, 0, 0]];
/// At a green pixel, the colour above and below it.
const ALONG_COLUMN: Filter =
    [[0, 0, -2, 0, 0], [0, -2, 8, -2, 0], [1, 0, 10, 0, 1], [0, -2, 8, -2, 0], [0, 0, -2, 0, 0]];
/// Blue at a red pixel, and red at a blue one.
const DIAGONAL: Filter =
    [[0, 0, -3, 0, 0], [0, 4, 0, 4, 0], [-3, 0, 12, 0, -3], [0, 4, 0, 4, 0], [0, 0, -3, 0, 0]];

/// The colours of a sensor's first two rows and columns: `rggb`, `grbg`, `gbrg` or `bggr`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mosaic(usize);

impl Mosaic {
    /// In the order of the red pixel's position.
    const NAMES: [&str; 4] = ["rggb", "grbg", "gbrg", "bggr"];

    fn red(self) -> [i32; 2] {
        [self.0 as i32 % 2, self.0 as i32 / 2]
    }
}

impl FromStr for Mosaic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let position = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text));
        position.map(Self).ok_or_else(|| format!("the patterns are {}", Self::NAMES.join(", ")))
    }
}

impl Display for Mosaic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[self.0])
    }
}

/// 16 times the filtered value.
#[helper]
fn filtered<T: Copy>(raw: Window<T, 2>, filter: &Filter) -> i32
where
    i32: From<T>,
{
    let mut sum = 0;
    for dy in -2..=2 {
        for dx in -2..=2 {
            sum += filter[(dy + 2) as usize][(dx + 2) as usize] * i32::from(raw.at(dx, dy));
        }
    }
    sum
}

#[helper]
fn rounded(sum: i32, white: i32) -> i32 {
    ((sum + 8).max(0) >> 4).min(white)
}

#[helper]
fn colours<T: Copy>(raw: Window<T, 2>, at: [i32; 2], red: [i32; 2], white: i32) -> [i32; 3]
where
    i32: From<T>,
{
    let (in_red_column, in_red_row) = (at[0] & 1 == red[0], at[1] & 1 == red[1]);
    let is_green = in_red_column != in_red_row;
    let (first, second) = if is_green {
        (filtered(raw, &ALONG_ROW), filtered(raw, &ALONG_COLUMN))
    } else {
        (filtered(raw, &CROSS), filtered(raw, &DIAGONAL))
    };
    let (own, first, second) =
        (i32::from(raw.at(0, 0)).min(white), rounded(first, white), rounded(second, white));
    let (of_row, green, other) = if is_green { (first, own, second) } else { (own, first, second) };
    if in_red_row { [of_row, green, other] } else { [other, green, of_row] }
}

#[stencil(border = mirror)]
fn bytes(raw: Window<u8, 2>, at: [i32; 2], red: [i32; 2], white: u16) -> [u8; 3] {
    let [r, g, b] = colours(raw, at, red, white.min(255) as i32);
    [r as u8, g as u8, b as u8]
}

#[stencil(border = mirror)]
fn words(raw: Window<u16, 2>, at: [i32; 2], red: [i32; 2], white: u16) -> [u16; 3] {
    let [r, g, b] = colours(raw, at, red, white as i32);
    [r as u16, g as u16, b as u16]
}

/// Malvar-He-Cutler demosaicing of a Bayer sensor's image, rounded and clamped to `white`.
///
/// The frame is mirrored about its edge pixels, so a tap beyond it finds a pixel of its own colour.
#[pipeline(outputs(rgb))]
pub fn demosaic(
    raw: Either<Image<u8>, Image<u16>>,
    #[default(Mosaic::default())] pattern: Mosaic,
    #[default(u16::MAX)] white: Arg<u16>,
) -> Either<Image<[u8; 3]>, Image<[u16; 3]>> {
    let red = pattern.red();
    match raw {
        Either::First(raw) => Either::First(bytes(raw, [raw.x(), raw.y()], red, white).into()),
        Either::Second(raw) => Either::Second(words(raw, [raw.x(), raw.y()], red, white).into()),
    }
}
