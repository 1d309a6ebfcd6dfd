use stencl::prelude::*;

#[stencil]
fn difference(src: Window<[f32; 3], 3>, [dx, dy]: [i32; 2]) -> f32 {
    let (own, other) = (src.at(0, 0), src.at(dx, dy));
    (0..3).map(|channel| (own[channel] - other[channel]).powi(2)).sum()
}

#[stencil]
fn likeness(difference: Window<f32, 3>, falloff: f32) -> f32 {
    (falloff * difference.iter().sum::<f32>()).exp()
}

/// The weighted sums of the three colours, and the sum of the weights.
#[stencil]
fn gather(sums: [f32; 4], src: Window<[f32; 3], 3>, weight: f32, [dx, dy]: [i32; 2]) -> [f32; 4] {
    let [red, green, blue] = src.at(dx, dy);
    [sums[0] + weight * red, sums[1] + weight * green, sums[2] + weight * blue, sums[3] + weight]
}

/// A patch is just like itself, so its weight is 1.
#[stencil]
fn own([red, green, blue]: [f32; 3]) -> [f32; 4] {
    [red, green, blue, 1.0]
}

#[stencil]
fn normalise(sums: [f32; 4]) -> [f32; 3] {
    std::array::from_fn(|channel| (sums[channel] / sums[3]).clamp(0.0, 1.0))
}

/// Non-local means: the mean of 7×7 pixels, weighted by how alike the 7×7 patches around them are.
#[pipeline(math = fast)]
pub fn nl_means(src: Image<[f32; 3]>, #[default(0.12)] sigma: Arg<f32>) -> Image<[f32; 3]> {
    let falloff = -1.0 / (49.0 * sigma * sigma);
    let mut sums = own(src);
    for dy in -3..=3 {
        for dx in -3..=3 {
            if (dx, dy) != (0, 0) {
                sums = gather(sums, src, likeness(difference(src, [dx, dy]), falloff), [dx, dy]);
            }
        }
    }
    normalise(sums).into()
}
