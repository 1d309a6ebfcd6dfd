use stencl::prelude::*;

const CELL: u32 = 8;
const BINOMIAL: [f32; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];

/// A value with its count, and its layer. Half a cell's shift centres the cells on the grid's points.
#[stencil]
fn vote(src: Window<f32, 4>, per_level: f32) -> ([f32; 2], u32) {
    let value = src.at(-4, -4).clamp(0.0, 1.0);
    ([value, 1.0], (value * per_level + 0.5) as u32)
}

#[stencil(border = (clamp, clamp, constant(0.0)))]
fn blur(grid: Window<f32, 2, 2, 2>, [dx, dy, dz]: [i32; 3]) -> f32 {
    (-2..=2).map(|far| BINOMIAL[(far + 2) as usize] * grid.at3(far * dx, far * dy, far * dz)).sum()
}

#[stencil]
fn place(src: f32, x: i32, y: i32, per_level: f32) -> [f32; 3] {
    [x as f32 / CELL as f32, y as f32 / CELL as f32, src.clamp(0.0, 1.0) * per_level]
}

/// A bilateral filter by way of a coarse volume, with a layer for every `sigma` of brightness.
#[pipeline(math = fast)]
pub fn bilateral_grid(src: Image<f32>, #[default(0.1)] sigma: f32) -> Image<f32> {
    let per_level = sigma.recip();
    let (votes, layer) = vote(src, per_level);
    let at = place(src, src.x(), src.y(), per_level);
    let [sum, count] = votes.map(|votes| {
        let grid: Volume<f32> = votes.sum_into([CELL, CELL], layer, per_level as u32 + 2);
        [[0, 0, 1], [1, 0, 0], [0, 1, 0]].into_iter().fold(grid, blur).sample(at, Filter::Bilinear)
    });
    sum / count
}
