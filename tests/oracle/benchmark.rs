//! The benchmark's designs compute what they claim to, by NumPy, SciPy and OpenCV.

#[path = "../../benches/contender/apps/mod.rs"]
mod apps;
#[path = "../../benches/contender/everyday.rs"]
mod everyday;
#[path = "../../benches/contender/held_out.rs"]
mod held_out;
#[path = "../../benches/contender/longer.rs"]
mod longer;
#[path = "../../benches/contender/solvers.rs"]
mod solvers;

use stencl::run::Run;
use stencl::{Design, Job};

use crate::support::{Scratch, in_repository, run};

/// Runs each design on the inputs that its function in `benchmark.py` writes, which then judges the results.
fn check(designs: &[Design]) {
    let scratch = Scratch::new();
    let python = |step: &str| {
        let mut python = scratch.command("python3", "-B");
        python.arg(in_repository("tests/oracle/benchmark.py")).arg(step);
        run(python.args(designs.iter().map(Design::name))).succeeds()
    };
    stencl::listen(|_| {});
    for (design, ports) in designs.iter().zip(python("prepare").stdout.lines()) {
        let file = |port: &str| scratch.path(&format!("{}-{port}.npy", design.name()));
        let run = ports.split(' ').fold(Run::new(), |run, port| run.input(port, file(port)));
        run.output("dst", file("dst")).run(&Job::new(design.clone()).device("reference")).unwrap();
    }
    println!("{}", python("judge").stdout);
}

#[test]
fn everyday_filters_and_solvers() {
    check(&[
        everyday::mean15::design(),
        everyday::erode13::design(),
        everyday::binomial7::design(),
        everyday::median5::design(),
        everyday::bilateral7::design().set("disc", true).unwrap(),
        everyday::block_matching::design(),
        solvers::heat7::design(),
        solvers::wave25::design(),
        solvers::lattice::design(),
    ]);
}

#[test]
fn halides_apps() {
    check(&[
        apps::bilateral_grid::bilateral_grid::design(),
        apps::camera_pipe::camera_pipe::design(),
        apps::harris::harris_rgb::design(),
        apps::iir_blur::iir_blur::design(),
        apps::local_laplacian::local_laplacian::design().set("scales", 4).unwrap(),
        apps::max_filter::max_filter::design(),
        apps::nl_means::nl_means::design(),
        apps::stencil_chain::stencil_chain::design(),
        apps::unsharp::unsharp_rgb::design(),
    ]);
}

#[test]
fn longer_pipelines() {
    check(&[
        longer::ssim::design(),
        longer::kuwahara::design(),
        longer::deconvolve::design(),
        longer::vessels::design(),
        longer::chroma_key::design(),
    ]);
}

#[test]
fn held_out_pipelines() {
    check(&[
        held_out::shallow_water::design(),
        held_out::starlet::design(),
        held_out::occlusion::design(),
        held_out::land_cover::design(),
        held_out::steerable::design(),
    ]);
}
