//! Pipelines that reach what the built-in designs do not.

use stencl::prelude::*;

/// Folds the frame over the view many times, so that a block's taps lie far apart and often outside.
#[stencil]
fn fold_over(pixel: [i32; 3], view: i32, spread: f32, twist: [i16; 2]) -> (f32, f32, i64) {
    let mixed = pixel[0] * 37 + pixel[1] * 101 + pixel[2] * 53 + view * 11;
    let column = if mixed % 23 == 0 { f32::NAN } else { (mixed % 67) as f32 * spread - 3.25 };
    (
        column,
        ((mixed * 7) % 41) as f32 * spread * 0.75 - 2.0,
        twist[0] as i64 * 5_000_000_000 + twist[1] as i64,
    )
}

#[stencil]
fn weigh([red, green]: [f32; 2], wide: i64, x: i32) -> (f32, i64) {
    const SIGNS: [f32; 3] = [1.0, -1.0, 0.5];
    (red * SIGNS[x as usize % 3] + green, wide + green as i64)
}

#[stencil]
fn per_column(columns: u32) -> f32 {
    columns as f32 / 60.0
}

/// Two channels of integers, two sums, a table in the prelude and in the term, and words of 64 bits.
#[pipeline(outputs(blend, total))]
pub fn wild(
    #[shape(count = 5, rows = 29, columns = 83)] views: Array<[u16; 2]>,
    #[shape(count)] twists: Array<[i16; 2]>,
    columns: Arg<u32>,
    width: Arg<u32>,
    height: Arg<u32>,
    layers: Arg<u32>,
) -> (Volume<f32>, Volume<i64>) {
    set_frame([width, height, layers]);
    let spread = once(|| per_column(columns));
    gather(views, |view| {
        let (column, row, wide) =
            fold_over([view.x(), view.y(), view.z()], view.index(), spread, view.of(twists));
        weigh(view.bilinear(column, row), wide, view.x())
    })
}

#[stencil(border = mirror)]
fn smooth(src: Window<f32, 1>) -> f32 {
    src.at(-1, 1) + 2.0 * src.at(1, 0)
}

#[stencil]
fn turn(x: i32, y: i32) -> (f32, f32) {
    (0.4 * x as f32 - 0.3 * y as f32 + 2.0, 0.3 * x as f32 + 0.4 * y as f32)
}

/// Stencils before and after a gather, whose source is smaller than the frame, in time steps.
#[pipeline]
pub fn between(src: Image<f32>) -> Image<f32> {
    iterate(2, src, |image| {
        smooth(gather(smooth(image).downsample(2, 2), |view| {
            let (column, row) = turn(view.x(), view.y());
            view.bilinear(column, row)
        }))
    })
}

#[stencil]
fn tint([red, green, blue]: [f32; 3]) -> [f32; 3] {
    [green, blue + 1.0, red - green]
}

/// Three channels in and out, which take several words for each step if they are interleaved.
#[pipeline]
pub fn tinted(src: Image<[f32; 3]>) -> Image<[f32; 3]> {
    let channels = gather(src, |view| {
        let (column, row) = turn(view.x(), view.y());
        tint(view.bilinear(column, row))
    });
    channels.into()
}

/// No value leaves it unchanged, and the order of its steps matters.
#[stencil]
fn mix(so_far: u32, left: u8, right: i16, seed: u32) -> u32 {
    so_far * 31 + (left as u32 ^ right as u32) + seed
}

#[pipeline]
pub fn oblong(
    #[shape(m, k = 45)] left: Array<u8>,
    #[shape(k, n)] right: Array<i16>,
    #[default(3)] seed: Arg<u32>,
) -> Image<u32> {
    contract(left, right, 7, |so_far, left, right| mix(so_far, left, right, seed))
}

/// Both factors lie in one buffer.
#[pipeline]
pub fn squared(#[shape(n, n)] src: Image<u8>) -> Image<u32> {
    contract(src, src, 0, add_product)
}

#[stencil]
fn add_product(so_far: u32, left: u8, right: u8) -> u32 {
    so_far + left as u32 * right as u32
}

#[stencil]
fn land([x, y, kind]: [u16; 3], width: u32, height: u32) -> ([i32; 2], i32, [i32; 2], i32, bool) {
    let centre = [(x as u32 % (width + 6)) as i32 - 3, (y as u32 % (height + 6)) as i32 - 3];
    let kind = kind as i32;
    let radius = if kind % 5 == 0 { kind % 17 } else { kind % 4 } - (kind % 29 == 0) as i32;
    (
        centre,
        radius,
        [(kind >> 4) % 7 - 3, (kind >> 7) % 5 - 2],
        (kind >> 10) % 4 - (kind % 31 == 0) as i32,
        kind % 13 != 0,
    )
}

#[stencil]
fn stamp([x, ..]: [u16; 3], weight: u32, [dx, dy]: [i32; 2]) -> (u32, i32) {
    (weight ^ x as u32, 3 * dx + dy * x as i32)
}

/// Integer sums, which any mistake in their order or overlap would change. Many items are skipped.
#[pipeline(outputs(bits, moments, skipped))]
pub fn stamps(
    #[shape(count = 700)] items: Array<[u16; 3]>,
    #[shape(planes = 3, rows = 37, columns = 41)] kernels: Array<u32>,
    width: Arg<u32>,
    height: Arg<u32>,
    #[default(3)] oversample: Arg<u32>,
) -> ((Image<u32>, Image<i32>), Arg<u32>) {
    set_frame([width, height]);
    scatter(14, |item| {
        let (centre, radius, shift, plane, keep) = land(item.of(items), width, height);
        let footprint = item.covers(centre, radius, keep);
        stamp(
            item.of(items),
            footprint.weight(kernels, plane, shift, oversample),
            footprint.offset(),
        )
    })
}

#[stencil]
fn dab([x, ..]: [u16; 3], weight: u32) -> (u32, f32, f32) {
    (weight ^ x as u32, (weight % 4) as f32, (weight % 8) as f32)
}

/// As `stamps`, with terms that take no offset. Of one float sum only the total is used, and of the other
/// only the largest. Both are of small integers, and so exact in any order.
#[pipeline(outputs(bits, total, peak, skipped))]
pub fn dabs(
    #[shape(count = 700)] items: Array<[u16; 3]>,
    #[shape(planes = 3, rows = 47, columns = 91)] kernels: Array<u32>,
    width: Arg<u32>,
    height: Arg<u32>,
    #[default(3)] oversample: Arg<u32>,
) -> (Image<u32>, Arg<f32>, Arg<f32>, Arg<u32>) {
    set_frame([width, height]);
    let ((bits, light, heavy), skipped) = scatter(14, |item| {
        let (centre, radius, shift, plane, keep) = land(item.of(items), width, height);
        let footprint = item.covers(centre, radius, keep);
        dab(item.of(items), footprint.weight(kernels, plane, shift, oversample))
    });
    (bits, light.sum(), heavy.max(), skipped)
}

#[stencil]
fn by_size(mass: f32) -> ([i32; 2], i32, bool) {
    ([(mass > 1.0) as i32, 0], 0, true)
}

/// Small masses all fall on the first pixel, and large ones on the second.
#[pipeline(outputs(total, skipped))]
pub fn piled(#[shape(count)] masses: Array<f32>, side: Arg<u32>) -> (Image<f32>, Arg<u32>) {
    set_frame([side; 2]);
    scatter(1, |item| {
        let (centre, radius, keep) = by_size(item.of(masses));
        item.covers(centre, radius, keep);
        item.of(masses)
    })
}

/// `design` with each `KEY=VALUE` of `settings`.
pub fn with(design: &stencl::Design, settings: &str) -> stencl::Design {
    let pairs = settings.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.fold(design.clone(), |design, (key, value)| design.set(key, value).unwrap())
}

/// Made-up inputs for a frame of `size`, with each `NAME=VALUE` of `lengths`.
pub fn inputs(design: &stencl::Design, size: &str, lengths: &str) -> stencl_codegen::MadeUp {
    let pairs = lengths.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    let given = pairs.fold(stencl::Bindings::new(), |all, (name, value)| {
        all.argument(name, value.parse::<u32>().unwrap())
    });
    design.interface().unwrap().made_up(&given, (size.parse().unwrap(), 1), |_| true).unwrap()
}
