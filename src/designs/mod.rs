//! The built-in designs. They use only what any user's design can.
//!
//! Each one gives its [`Design`] as `NAME::design()`, whose parameters are set by name.

mod akaze_features;
mod bayer_demosaic;
mod chip_heat;
mod cone_beam;
mod convolution;
mod gaussian;
mod harris_corners;
mod matrix_power;
mod plain_copy;
mod radio_gridding;
mod sobel_edges;
mod unsharp_mask;

pub use akaze_features::akaze;
pub use bayer_demosaic::demosaic;
pub use chip_heat::{hotspot, hotspot3d};
pub use cone_beam::backproject;
pub use convolution::conv2d;
pub use gaussian::gaussian5;
pub use harris_corners::harris;
pub use matrix_power::matpow;
pub use plain_copy::copy;
pub use radio_gridding::gridding;
pub use sobel_edges::sobel;
pub use unsharp_mask::unsharp;

use crate::Design;

/// Every built-in design.
pub fn all() -> Vec<Design> {
    vec![
        gaussian5::design(),
        sobel::design(),
        unsharp::design(),
        harris::design(),
        conv2d::design(),
        demosaic::design(),
        hotspot::design(),
        hotspot3d::design(),
        akaze::design(),
        backproject::design(),
        matpow::design(),
        gridding::design(),
        copy::design(),
    ]
}
