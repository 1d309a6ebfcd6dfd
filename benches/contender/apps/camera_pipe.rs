use stencl::prelude::*;

/// From the sensor's colours to the display's at 3,200 K and at 7,000 K. The last column is an offset.
const WARM: [[f32; 4]; 3] =
    [[1.7, -0.3, -0.4, -42.0], [-0.35, 1.1, 0.6, -37.0], [-0.2, -1.4, 3.9, -27.0]];
const COLD: [[f32; 4]; 3] =
    [[2.3, -0.45, 0.15, -39.0], [-0.4, 1.6, -0.2, -25.0], [-0.1, -0.7, 2.3, -20.0]];
const BLACK: usize = 25;
const WHITE: usize = 1023;

/// No pixel may be brighter than all four nearest ones of its colour.
#[stencil(border = mirror)]
fn cool(raw: Window<u16, 2>) -> u16 {
    raw.at(0, 0).min(raw.at(-2, 0).max(raw.at(2, 0)).max(raw.at(0, -2)).max(raw.at(0, 2)))
}

/// The mean of the two neighbours along a line through the centre, rounded up, and their difference.
#[helper]
fn pair(src: Window<u16, 1>, dx: i32, dy: i32) -> (u16, u16) {
    let (one, other) = (src.at(-dx, -dy), src.at(dx, dy));
    ((one as u32 + other as u32).div_ceil(2) as u16, one.abs_diff(other))
}

/// Even rows are green and red, and odd ones blue and green.
#[stencil(border = mirror)]
fn greens(raw: Window<u16, 1>, x: i32, y: i32) -> u16 {
    let ((across, step_across), (down, step_down)) = (pair(raw, 1, 0), pair(raw, 0, 1));
    let smoother = if step_across < step_down { across } else { down };
    if x & 1 == y & 1 { raw.at(0, 0) } else { smoother }
}

/// A missing colour is its neighbours' mean, plus the error that green would have by that rule.
#[stencil(border = mirror)]
fn colours(raw: Window<u16, 1>, green: Window<u16, 1>, x: i32, y: i32) -> [i16; 3] {
    let along = |dx, dy| {
        pair(raw, dx, dy).0.wrapping_add(green.at(0, 0)).wrapping_sub(pair(green, dx, dy).0)
    };
    let diagonal = if pair(raw, 1, -1).1 < pair(raw, 1, 1).1 { along(1, -1) } else { along(1, 1) };
    let (red, blue) = match (x & 1, y & 1) {
        (0, 0) => (along(1, 0), along(0, 1)),
        (1, 0) => (raw.at(0, 0), diagonal),
        (0, _) => (diagonal, raw.at(0, 0)),
        _ => (along(0, 1), along(1, 0)),
    };
    [red as i16, green.at(0, 0) as i16, blue as i16]
}

/// In 256ths.
#[stencil]
fn matrix_at(kelvin: f32) -> [[i16; 4]; 3] {
    let part = (1.0 / kelvin - 1.0 / 3200.0) / (1.0 / 7000.0 - 1.0 / 3200.0);
    std::array::from_fn(|row| {
        std::array::from_fn(|at| {
            ((WARM[row][at] * part + COLD[row][at] * (1.0 - part)) * 256.0) as i16
        })
    })
}

#[stencil]
fn develop(sensed: [i16; 3], matrix: [[i16; 4]; 3], curve: [u8; WHITE + 1]) -> [u8; 3] {
    matrix.map(|row| {
        let mixed: i32 = (0..3).map(|colour| row[colour] as i32 * sensed[colour] as i32).sum();
        curve[(((mixed + row[3] as i32) >> 8) as i16).clamp(0, WHITE as i16) as usize]
    })
}

#[helper]
fn soften(before: u8, own: u8, after: u8) -> u8 {
    ((before as u16 + after as u16).div_ceil(2) + own as u16).div_ceil(2) as u8
}

/// `strength` is in 32nds.
#[stencil]
fn sharpen(src: Window<u8, 1>, strength: u8) -> u8 {
    let column = |dx| soften(src.at(dx, -1), src.at(dx, 0), src.at(dx, 1));
    let own = src.at(0, 0) as i16;
    let detail = own - soften(column(-1), column(0), column(1)) as i16;
    (own + (detail.wrapping_mul(strength as i16) >> 5)).clamp(0, 255) as u8
}

/// A gamma curve, and then an S of two parabolas.
fn tone_curve(gamma: f32, contrast: f32) -> [u8; WHITE + 1] {
    let slope = 2.0 - (contrast / 100.0).exp2();
    let toe = |level: f32| (2.0 - 2.0 * slope) * level * level + slope * level;
    std::array::from_fn(|raw| {
        let level = (raw.saturating_sub(BLACK) as f32 / (WHITE - BLACK) as f32).powf(gamma.recip());
        let shaped = if level > 0.5 { 1.0 - toe(1.0 - level) } else { toe(level) };
        (shaped * 255.0 + 0.5) as u8
    })
}

/// From a sensor's mosaic of 10 bits to a finished picture. The tone curve is a constant table.
#[pipeline]
pub fn camera_pipe(
    raw: Image<u16>,
    #[default(3700.0)] kelvin: Arg<f32>,
    #[default(1.0)] sharpness: Arg<f32>,
    #[default(2.0)] gamma: f32,
    #[default(50.0)] contrast: f32,
) -> Image<[u8; 3]> {
    let (x, y, raw) = (raw.x(), raw.y(), cool(raw));
    let sensed = colours(raw, greens(raw, x, y), x, y);
    let developed = develop(sensed, once(|| matrix_at(kelvin)), tone_curve(gamma, contrast));
    developed.map(|plane| sharpen(plane, (sharpness * 32.0).cast::<u8>())).into()
}
