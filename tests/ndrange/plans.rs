//! What is fused, what is refused, and what a source may hold.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Design, Size, Target, designs};
use stencl_manifest::{Role, Shape};

use crate::feature_designs;
use crate::support::agreement::{assert_agrees, build};
use crate::support::{assert_has, random};

#[stencil(border = wrap)]
fn roll(src: Window<f32, 1>) -> f32 {
    src.at(-1, 0) + src.at(0, 1)
}

#[stencil(border = mirror)]
fn cross(src: Window<f32, 1>) -> f32 {
    (src.at(-1, 0) + src.at(1, 0) + src.at(0, -1) + src.at(0, 1)) * 0.3
}

#[stencil(border = mirror)]
fn dilated(src: Window<u8, 100>) -> u8 {
    src.at(-100, -100) ^ src.at(100, 3) ^ src.at(7, 100)
}

#[pipeline]
fn rolls(src: Image<f32>) -> Image<f32> {
    (0..6).fold(src, |image, _| roll(image))
}

#[pipeline]
fn chain(src: Image<f32>, #[default(2)] steps: u32) -> Image<f32> {
    (0..steps).fold(src, |image, _| cross(image))
}

#[stencil]
fn above(src: u8, level: u8) -> (bool, u8) {
    (src > level, src - level)
}

#[pipeline(outputs(few, many))]
fn two_lists(src: Image<u8>) -> [List<u8>; 2] {
    [240, 30].map(|level: u8| {
        let (keep, excess) = above(src, level);
        excess.compact(keep, 4096)
    })
}

#[pipeline]
fn far(src: Image<u8>) -> Image<u8> {
    dilated(src)
}

/// The numbers of kernels on images and of intermediate images, an iteration's state aside.
fn layout(design: &Design, target: Target) -> (usize, usize) {
    let manifest = design.generate(target).unwrap().manifest;
    let kernels = manifest.passes.iter().flat_map(|pass| &pass.kernels);
    let kernels = kernels.filter(|kernel| matches!(kernel.shape, Shape::Grid { .. }));
    let images = manifest.buffers_with(Role::Scratch).filter(|own| own.extent.fixed().is_none());
    let state: usize = manifest.iterations.iter().map(|iteration| iteration.carried.len()).sum();
    (kernels.count(), images.count() - state)
}

fn check(design: &Design, target: Target, size: Size) {
    let inputs = random::inputs(&mut Rng::with_seed(1), design, size);
    let program = build(&design.generate(target).unwrap());
    assert_agrees(design, &program, &random::bindings(&inputs), design.name());
}

#[test]
fn the_built_in_designs_keep_their_intermediates_out_of_memory() {
    // These have lists, reductions and other patterns, each of which ends a kernel.
    const OTHERS: [&str; 4] = ["akaze", "backproject", "matpow", "gridding"];
    for design in designs::all().into_iter().filter(|design| !OTHERS.contains(&design.name())) {
        for target in [Target::Gpu, Target::Cpu] {
            assert_eq!(layout(&design, target), (1, 0), "{} for {target}", design.name());
        }
        for strategy in ["block", "local", "slide"] {
            let design = design.clone().set("strategy", strategy).unwrap();
            assert_eq!(layout(&design, Target::Gpu), (1, 0), "{} with {strategy}", design.name());
        }
    }
}

#[test]
fn reductions_and_lists_join_the_kernel_that_computes_their_pixels() {
    for target in [Target::Gpu, Target::Cpu] {
        // One kernel gathers all three of the sum, the least and the most; its parts are in memory.
        assert_eq!(layout(&feature_designs::reductions::design(), target), (2, 3), "{target}");
        let source = feature_designs::spots::design().generate(target).unwrap().source;
        let (computing, _) = source.split_once("// Eight flags").unwrap();
        assert_has(computing, &["// compact"]);
    }
}

#[test]
fn lists_share_their_kernels_on_a_small_frame() {
    let size = Size::new(70, 31);
    let list_kernels = |design: &Design| {
        let manifest = design.generate(Target::Gpu).unwrap().manifest;
        manifest.kernels().filter(|kernel| matches!(kernel.shape, Shape::Groups { .. })).count()
    };
    let small = two_lists::design().with_size(size);
    assert_eq!([&two_lists::design(), &small].map(list_kernels), [4, 2]);
    check(&small, Target::Gpu, size);
}

#[stencil]
fn rim(src: Window<u8, 1>) -> ([u8; 4], bool) {
    let around = [src.at(-1, 0), src.at(1, 0), src.at(0, -1), src.at(0, 1)];
    (around, src.at(0, 0) > 200)
}

#[pipeline]
fn rims(src: Image<u8>) -> List<[u8; 4]> {
    let (around, is_bright) = rim(src);
    Image::from(around).compact(is_bright, 4096)
}

#[test]
fn the_fields_of_a_list_share_a_buffer_on_a_small_frame() {
    let size = Size::new(70, 31);
    let small = rims::design().with_size(size);
    assert_eq!([&rims::design(), &small].map(|design| layout(design, Target::Gpu).1), [5, 2]);
    check(&small, Target::Gpu, size);
}

#[test]
fn time_steps_share_a_kernel() {
    for (target, steps) in [(Target::Gpu, 6), (Target::Cpu, 12)] {
        let design = designs::hotspot::design().set("unroll", steps).unwrap();
        assert_eq!(layout(&design, target), (1, 0), "{target}");
    }
}

#[test]
fn a_wrapped_intermediate_goes_through_memory_in_reused_buffers() {
    let design = rolls::design().set("strategy", "slide").unwrap();
    assert_eq!(layout(&design, Target::Cpu), (6, 2));
    check(&design, Target::Cpu, Size::new(70, 9));
}

#[test]
fn a_cpus_block_keeps_a_wrapped_intermediate_out_of_memory() {
    assert_eq!(layout(&rolls::design(), Target::Cpu), (1, 0));
    check(&rolls::design(), Target::Cpu, Size::new(70, 9));
}

#[test]
fn a_long_chain_is_cut_into_fused_runs() {
    for target in [Target::Gpu, Target::Cpu] {
        let (kernels, scratch) = layout(&chain::design().set("steps", 200).unwrap(), target);
        assert!(
            (2..=100).contains(&kernels) && scratch <= 2,
            "{kernels} kernels, {scratch} buffers"
        );
    }
}

#[test]
fn a_stage_with_its_own_keys_gets_its_own_kernel() {
    let design = chain::design().set("cross_2.vector", 2).unwrap();
    let manifest = design.generate(Target::Cpu).unwrap().manifest;
    assert_eq!(manifest.kernels().count(), 2);
    assert_eq!(
        (&*manifest.settings["cross.vector"], &*manifest.settings["cross_2.vector"]),
        ("16", "2")
    );
}

#[test]
fn a_window_too_large_for_registers_gets_another_strategy() {
    for target in [Target::Gpu, Target::Cpu] {
        check(&far::design(), target, Size::new(330, 230));
    }
    for strategy in ["slide", "local"] {
        let wide = far::design().set("vector", 32).unwrap();
        let refusal = wide.set("strategy", strategy).unwrap().generate(Target::Gpu).unwrap_err();
        assert_has(&refusal.to_string(), &["stage `dilated` is too large", strategy]);
    }
}

#[test]
fn each_key_changes_the_code() {
    let code = |design: Design, target| {
        let source = design.generate(target).unwrap().source;
        source.lines().filter(|line| !line.trim().starts_with("//")).collect::<String>()
    };
    for target in [Target::Gpu, Target::Cpu] {
        for (key, value) in [
            ("vector", "32"),
            ("rows", "7"),
            ("work_group", "8x2"),
            ("strategy", "local"),
            ("math", "fast"),
        ] {
            let changed = chain::design().set(key, value).unwrap();
            assert_ne!(code(changed, target), code(chain::design(), target), "{key} for {target}");
        }
    }
}

#[test]
fn fast_math_stays_within_its_tolerance() {
    let design = designs::harris::design().set("math", "fast").unwrap();
    assert!(design.tolerances().unwrap()[0].share() > 0.0);
    let pixels: Vec<f32> = (0..4000).map(|i| (i * 7919 % 251) as f32 / 251.0).collect();
    let frame = stencl::Frame::from_pixels(Size::new(80, 50), &pixels);
    let program = build(&design.generate(Target::Cpu).unwrap());
    assert_agrees(&design, &program, &stencl::Bindings::new().input("src", &frame), "fast");
}

#[test]
fn a_key_without_effect_is_refused_with_a_hint() {
    let refusal = |design: Design, keys: &[(&str, &str)]| {
        let design = keys.iter().try_fold(design, |design, (key, value)| design.set(key, value));
        design.and_then(|design| design.generate(Target::Gpu)).unwrap_err().to_string()
    };
    let sobel = designs::sobel::design;
    assert_has(&refusal(sobel(), &[("unroll", "2")]), &["no loop to unroll", "`vector`"]);
    assert_has(&refusal(sobel(), &[("math", "fast")]), &["no float arithmetic"]);
    assert_has(&refusal(sobel(), &[("burst", "8")]), &["target `gpu`", "FPGA"]);
    assert_has(&refusal(sobel(), &[("strategy", "direct"), ("rows", "4")]), &["`rows`", "`slide`"]);
    assert_has(&refusal(sobel(), &[("blur.vector", "4")]), &["no stage \"blur\"", "edges"]);
    assert_has(&refusal(sobel(), &[("vector", "65")]), &["from 1 to 64"]);
    let on_table = refusal(designs::hotspot::design(), &[("flat_cell.rows", "2")]);
    assert_has(&on_table, &["`rows` changes nothing in `flat_cell`", "stage on images"]);
}

#[stencil]
fn fade(src: Window<f32, 1>) -> f32 {
    (-0.01 * src.at(-1, 1).abs().min(50.0)).exp() + src.at(0, -1).clamp(-1.0, 1.0).exp2()
}

#[pipeline(math = fast)]
fn faded(src: Image<f32>) -> Image<f32> {
    fade(src)
}

/// A loop of one turn is a block, in which the pragma for contraction still has to come first.
#[test]
fn fast_math_builds_with_one_column_and_one_row() {
    for strategy in ["slide", "local", "direct", "block"] {
        let keys = [("strategy", strategy), ("vector", "1"), ("rows", "1")];
        let design = keys.iter().try_fold(faded::design(), |it, (key, value)| it.set(key, value));
        check(&design.unwrap(), Target::Gpu, Size::new(37, 5));
    }
}

#[stencil]
fn graded(src: u8, curve: [u16; 40]) -> u16 {
    curve[src as usize / 7] + curve[3]
}

#[pipeline]
fn grade(src: Image<u8>) -> Image<u16> {
    graded(src, std::array::from_fn(|level| (level * level) as u16))
}

#[test]
fn a_gpu_looks_pixels_up_in_local_memory() {
    for strategy in ["slide", "direct"] {
        let design = grade::design().set("strategy", strategy).unwrap();
        assert_has(
            &design.generate(Target::Gpu).unwrap().source,
            &["__local ushort local_graded_table[40] "],
        );
        check(&design, Target::Gpu, Size::new(300, 37));
    }
}
