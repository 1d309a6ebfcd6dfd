//! Ports, run-time arguments, design parameters, and pipelines as ordinary Rust.

use stencl::prelude::*;
use stencl::{Bindings, Design, Frame, Size, Target};

use crate::support::agreement::{assert_agrees, build};
use crate::support::assert_has;

#[stencil(border = constant(0))]
fn convolve(src: Window<f32, 3>, taps: &[f32]) -> f32 {
    let mut sum = 0.0;
    for (i, tap) in taps.iter().enumerate() {
        sum += tap * src.at(i as i32 - taps.len() as i32 / 2, 0);
    }
    sum
}

#[stencil]
fn blend<T>([a, b]: [T; 2], (first, bias): (bool, T)) -> T
where
    T: Copy + std::ops::Add<Output = T>,
{
    (if first { a } else { b }) + bias
}

#[stencil]
fn split(x: f32, level: f32) -> (bool, u8) {
    (x > level, x as u8)
}

#[pipeline]
fn smear(
    src: Image<f32>,
    #[default(1)] radius: usize,
    #[default(1)] passes: u32,
) -> Result<Image<f32>, String> {
    if radius > 3 {
        return Err(format!("`radius` is at most 3, not {radius}"));
    }
    let taps: Vec<f32> = (1..=2 * radius + 1).map(|weight| weight as f32).collect();
    Ok((0..passes).fold(src, |image, _| convolve(image, &taps)))
}

/// Several ports of each kind,
/// on two lines.
///
/// This paragraph is not in the summary.
#[pipeline(outputs(mask, r#in, same, again))]
fn busy(
    left: Image<f32>,
    right: Image<f32>,
    _unread: Image<i64>,
    first: Arg<bool>,
    #[default(2.5)] level: Arg<f32>,
) -> (Image<bool>, Image<u8>, Image<f32>, Image<u8>) {
    let (mask, bytes) =
        split(blend::<f32>([smear(left, 0, 1).unwrap(), right], (first, 0.5)), level);
    (mask, bytes, right, bytes)
}

fn row<T: stencl::Element>(pixels: &[T]) -> Frame {
    Frame::from_pixels(Size::new(pixels.len() as u32, 1), pixels)
}

/// The reference's outputs, once both NDRange targets have agreed with them.
fn run(design: &Design, bindings: &Bindings<'_>) -> Vec<(String, Frame)> {
    for target in [Target::Gpu, Target::Cpu] {
        assert_agrees(design, &build(&design.generate(target).unwrap()), bindings, target.name());
    }
    design.run_reference(bindings).unwrap()
}

#[test]
fn design_parameters_shape_the_graph() {
    let impulse = row(&[0.0f32, 0.0, 1.0, 0.0, 0.0]);
    let response = |design: Design| run(&design, &Bindings::new().input("src", &impulse)).remove(0);
    let set = |key, value| smear::design().set(key, value).unwrap();
    assert_eq!(response(smear::design()), ("dst".to_owned(), row(&[0.0f32, 3.0, 2.0, 1.0, 0.0])));
    assert_eq!(response(set("radius", 2)).1, row(&[5.0f32, 4.0, 3.0, 2.0, 1.0]));
    assert_eq!(response(set("passes", 2)).1, row(&[9.0f32, 12.0, 10.0, 4.0, 1.0]));
    assert_eq!(response(set("passes", 0)).1, impulse);
    assert_eq!(
        set("passes", 3).interface().unwrap().stages,
        ["convolve", "convolve_2", "convolve_3"]
    );
    assert_eq!(set("radius", 2).generate(Target::Cpu).unwrap().manifest.settings["radius"], "2");
}

#[test]
fn a_wrong_design_parameter_is_refused() {
    let refusal = |key, value| {
        smear::design().set(key, value).and_then(|design| design.ir()).unwrap_err().to_string()
    };
    assert_eq!(refusal("radius", "4"), "`radius` is at most 3, not 4");
    assert_has(&refusal("radius", "wide"), &["`radius` takes usize, not \"wide\""]);
    assert_has(&refusal("radios", "1"), &["no key \"radios\"", "radius, passes, vector"]);
}

#[test]
fn ports_and_arguments_go_by_name() {
    let design = busy::design();
    assert_eq!(design.summary(), "Several ports of each kind, on two lines.");
    let (left, right, unread) = (row(&[1.0f32, 9.0]), row(&[300.0f32, 2.0]), row(&[0i64, 0]));
    let frames =
        Bindings::new().input("right", &right).input("left", &left).input("_unread", &unread);

    let outputs = run(&design, &frames.clone().argument("first", true));
    let expected = [
        ("mask", row(&[false, true])),
        ("in", row(&[1u8, 9])),
        ("same", right.clone()),
        ("again", row(&[1u8, 9])),
    ];
    assert_eq!(outputs, expected.map(|(name, frame)| (name.to_owned(), frame)));

    let outputs = run(&design, &frames.argument("first", false).argument("level", 1.0f32));
    assert_eq!((&outputs[0].1, &outputs[1].1), (&row(&[true, true]), &row(&[255u8, 2])));
}

#[test]
fn bindings_that_do_not_fit_are_refused() {
    let (floats, short, longs) = (row(&[0.0f32; 2]), row(&[0.0f32]), row(&[0i64; 2]));
    let whole =
        Bindings::new().input("left", &floats).input("right", &floats).input("_unread", &longs);
    let refusal =
        |bindings: Bindings<'_>| busy::design().run_reference(&bindings).unwrap_err().to_string();
    assert_eq!(refusal(whole.clone()), "the argument `first` (bool) was not given");
    assert_eq!(
        refusal(whole.clone().argument("first", 1u8)),
        "the argument `first` takes bool, but was given u8"
    );
    assert_eq!(
        refusal(whole.clone().input("left", &longs)),
        "the input `left` takes f32, but was given i64"
    );
    assert_has(
        &refusal(whole.clone().input("right", &short).argument("first", true)),
        &["`left` is 2x1", "`right` is 1x1"],
    );
    assert_has(&refusal(whole.input("src", &floats)), &["no input \"src\"", "`left`, `right`"]);
}

#[test]
fn attributes_give_defaults_that_requests_override() {
    const ROWS: u32 = 6;

    #[stencil(vector = 2, math = fast)]
    fn scale(x: f32) -> f32 {
        x * 3.0
    }

    #[pipeline(vector = 8, strategy = slide, work_group = 16x2, rows = ROWS + 1, burst = 4)]
    fn tuned(src: Image<f32>) -> Image<f32> {
        scale(src)
    }

    let settings = |design: Design| {
        let settings = design.generate(Target::Cpu).unwrap().manifest.settings;
        settings.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        settings(tuned::design()),
        "math=fast rows=7 strategy=slide vector=2 work_group=16x2"
    );
    let requested =
        tuned::design().set("vector", 4).and_then(|design| design.set("scale.math", "exact"));
    assert_eq!(
        settings(requested.unwrap()),
        "math=exact rows=7 strategy=slide vector=4 work_group=16x2"
    );
}

#[test]
fn a_users_text_stays_a_comment() {
    #[pipeline]
    fn labelled(src: Image<f32>, #[default(String::new())] _note: String) -> Image<f32> {
        src
    }

    let design = labelled::design().set("_note", "a\n#error b */ ??/\n\\").unwrap();
    let pixels = row(&[1.0f32, 2.0]);
    assert_eq!(run(&design, &Bindings::new().input("src", &pixels))[0].1, pixels);
}
