use stencl::prelude::*;

/// How many brightnesses have a pyramid of their own.
const LEVELS: usize = 8;
const STEPS: f32 = (LEVELS - 1) as f32;

/// `grey` with its detail around the brightness `level` enhanced. The curve has 256 steps a level.
#[helper]
fn enhance(grey: f32, level: f32, [alpha, beta]: [f32; 2]) -> f32 {
    let far = (grey * STEPS * 256.0).clamp(0.0, STEPS * 256.0).floor() / 256.0 - level;
    beta * (grey - level / STEPS) + level / STEPS + alpha * far * (-0.5 * far * far).exp()
}

/// The level below a brightness, and how far it is towards the next.
#[helper]
fn between(grey: f32) -> (usize, f32) {
    let below = ((grey * STEPS) as i32).clamp(0, LEVELS as i32 - 2);
    (below as usize, grey * STEPS - below as f32)
}

#[stencil]
fn at_each_level(grey: f32, curve: [f32; 2]) -> [f32; LEVELS] {
    std::array::from_fn(|level| enhance(grey, level as f32, curve))
}

/// The same as `pick` of `at_each_level`, from just the two levels that count.
#[stencil]
fn at_own_level(grey: f32, curve: [f32; 2]) -> f32 {
    let (below, part) = between(grey);
    let level = below as f32;
    (1.0 - part) * enhance(grey, level, curve) + part * enhance(grey, level + 1.0, curve)
}

#[stencil]
fn pick(grey: f32, levels: [f32; LEVELS]) -> f32 {
    let (below, part) = between(grey);
    (1.0 - part) * levels[below] + part * levels[below + 1]
}

#[stencil]
fn before_halving(src: Window<f32, 2>) -> f32 {
    let column = |dx| src.at(dx, -1) + 3.0 * (src.at(dx, 0) + src.at(dx, 1)) + src.at(dx, 2);
    (column(-1) + 3.0 * (column(0) + column(1)) + column(2)) / 64.0
}

/// Makes repeated pixels a bilinear enlargement.
#[stencil]
fn after_doubling(src: Window<f32, 1>) -> f32 {
    let row = |dy| src.at(-1, dy) + 2.0 * src.at(0, dy) + src.at(1, dy);
    (row(-1) + 2.0 * row(0) + row(1)) / 16.0
}

/// Exact, since its last bit can decide on which step of the curve a pixel lands.
#[stencil(math = exact)]
fn brightness([red, green, blue]: [u16; 3]) -> f32 {
    (0.299 * red as f32 + 0.587 * green as f32 + 0.114 * blue as f32) * (1.0 / 65535.0)
}

#[stencil]
fn recolour(src: [u16; 3], old: f32, new: f32) -> [u16; 3] {
    let gain = (new + 0.01) / (old + 0.01);
    src.map(|colour| (colour as f32 * gain) as u16)
}

/// The result at one scale: its own detail, on top of the result at `coarser` scales.
fn rebuild(
    grey: Image<f32>,
    levels: [Image<f32>; LEVELS],
    picked: Image<f32>,
    coarser: u32,
) -> Image<f32> {
    if coarser == 0 {
        return picked;
    }
    let halve = |image| before_halving(image).downsample(2, 2);
    let double = |image: Image<f32>| after_doubling(image.upsample_like(grey));
    let (small_grey, small_levels) = (halve(grey), levels.map(halve));
    let small = rebuild(small_grey, small_levels, pick(small_grey, small_levels), coarser - 1);
    double(small) + (picked - pick(grey, small_levels.map(double)))
}

/// The fast local Laplacian filter, which enhances detail without haloes.
#[pipeline(math = fast)]
pub fn local_laplacian(
    src: Image<[u16; 3]>,
    #[default(1.0)] alpha: Arg<f32>,
    #[default(1.0)] beta: Arg<f32>,
    #[default(8)] scales: u32,
) -> Image<[u16; 3]> {
    let (grey, curve) = (brightness(src), [alpha / STEPS, beta]);
    let (levels, picked) = (at_each_level(grey, curve), at_own_level(grey, curve));
    recolour(src, grey, rebuild(grey, levels, picked, scales.saturating_sub(1))).into()
}
