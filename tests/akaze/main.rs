//! `akaze` against OpenCV and a plain NumPy version, on photographs.

#[path = "../../examples/match_pictures.rs"]
#[expect(dead_code, reason = "the example has its own `main`")]
mod match_pictures;
#[path = "../support/mod.rs"]
mod support;

use support::{POCL, Scratch, assert_has, in_repository, pocl, run};

/// Calls a function of `checks.py` in a folder of its own.
fn check(name: &str) -> Scratch {
    let scratch = Scratch::new();
    let mut python = scratch.command("python3", "-B");
    python.arg(in_repository("tests/akaze/checks.py")).args([
        env!("CARGO_BIN_EXE_stencl"),
        POCL,
        name,
    ]);
    print!("{}", run(&mut python).succeeds().stdout);
    scratch
}

#[test]
fn keypoints_are_those_of_opencv_and_of_the_definition() {
    check("keypoints");
}

#[test]
fn descriptors_are_opencvs_and_match_as_well() {
    check("descriptors");
}

#[test]
fn fixed_point_finds_the_same_keypoints() {
    check("fixed_point");
}

#[test]
fn pocl_gives_the_references_keypoints() {
    check("on_pocl");
}

#[test]
fn a_video_can_reuse_the_contrast_of_the_frame_before() {
    check("video");
}

#[test]
fn flat_tiny_and_noisy_pictures_give_a_result_or_a_reason() {
    let scratch = check("odd_pictures");
    let stencl = |options: &str| {
        let line =
            format!("run akaze --device reference --out keypoints=k.csv picture=p.png {options}");
        run(&mut scratch.command(env!("CARGO_BIN_EXE_stencl"), &line))
    };
    let tiny = stencl("--in src=tiny.npy --set octaves=4").succeeds();
    assert_has(&tiny.stderr, &["warning: ", "no room for a keypoint", "59x59"]);
    assert_eq!(scratch.read("k.csv"), b"x,y,size,response,level\n");
    stencl("--in src=noise.npy --set capacity=20").fails(1, &["`extrema_0`", "room for 20"]);
    stencl("--in src=noise.npy --set octaves=5").fails(2, &["`octaves` is 1 to 4"]);
    stencl("--in src=noise.npy --set precision=double").fails(2, &["f32 or fixed"]);
    stencl("--in src=noise.npy --set reuse_contrast=true --arg contrast=1").fails(2, &["given"]);
    assert_has(&stencl("--in src=noise.npy --arg contrast=0").succeeds().stderr, &["above 0"]);
}

#[test]
fn the_example_matches_a_picture_with_a_shifted_part_of_it() {
    let scratch = Scratch::new();
    scratch.python(
        "from skimage import data, io\n\
         io.imsave('a.png', data.camera()); io.imsave('b.png', data.camera()[24:400, 60:])",
    );
    let pictures =
        ["a.png", "b.png"].map(|name| image::open(scratch.path(name)).unwrap().into_luma8());
    let found = match_pictures::detect(&pocl(), pictures).unwrap();
    let matches = match_pictures::matches(&found[0].0, &found[1].0);
    let is_right = |[[x, y], [u, v]]: &&[[f32; 2]; 2]| (x - u - 60.0).hypot(y - v - 24.0) < 2.0;
    let right = matches.iter().filter(is_right).count();
    assert!(right >= 200 && right * 10 >= matches.len() * 9, "{right} of {}", matches.len());
    let drawn = match_pictures::draw(&found[0].1, &found[1].1, &matches).unwrap();
    let [x, y] = matches[0][0];
    assert_eq!((drawn.dimensions(), drawn[(x as u32, y as u32)].0), ((964, 512), [255, 40, 160]));
}
