//! Every design that the benchmark times.

mod apps;
#[path = "../../examples/canny.rs"]
#[expect(dead_code, reason = "its `main`")]
mod canny;
#[path = "../../examples/distance.rs"]
#[expect(dead_code, reason = "its `main`")]
mod distance;
mod everyday;
mod forms;
mod held_out;
mod hysteresis;
#[path = "../../examples/integral.rs"]
#[expect(dead_code, reason = "its `main`")]
mod integral;
mod longer;
mod solvers;
mod yardstick;

use stencl::Design;

pub fn designs() -> Vec<Design> {
    let own = [
        everyday::mean15::design(),
        everyday::erode13::design(),
        everyday::binomial7::design(),
        everyday::median5::design(),
        everyday::bilateral7::design(),
        everyday::block_matching::design(),
        solvers::heat7::design(),
        solvers::wave25::design(),
        solvers::lattice::design(),
        apps::bilateral_grid::bilateral_grid::design(),
        apps::camera_pipe::camera_pipe::design(),
        apps::harris::harris_rgb::design(),
        apps::iir_blur::iir_blur::design(),
        apps::local_laplacian::local_laplacian::design(),
        apps::max_filter::max_filter::design(),
        apps::nl_means::nl_means::design(),
        apps::stencil_chain::stencil_chain::design(),
        apps::unsharp::unsharp_rgb::design(),
        canny::canny::design(),
        hysteresis::canny_in_steps::design(),
        hysteresis::canny_in_words::design(),
        distance::distance::design(),
        integral::integral::design(),
        forms::resize::design(),
        forms::remap::design(),
        longer::ssim::design(),
        longer::kuwahara::design(),
        longer::deconvolve::design(),
        longer::vessels::design(),
        longer::chroma_key::design(),
        held_out::shallow_water::design(),
        held_out::starlet::design(),
        held_out::occlusion::design(),
        held_out::land_cover::design(),
        held_out::steerable::design(),
        yardstick::multiply_adds::design(),
    ];
    stencl::designs::all().into_iter().chain(own).collect()
}
