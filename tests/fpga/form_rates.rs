//! The cycles of scans, of resamplings in the stream and of warps, and what is refused of them.

use stencl::prelude::*;
use stencl::{Design, Size, Target};
use stencl_codegen::fpga::{self, model};

use crate::cases::{noise, simulated, with};
use crate::support::agreement::{assert_agrees, build, quickly};
use crate::support::{assert_has, random};

#[stencil]
fn add_up(src: u8, done: Window<u32, 1>) -> u32 {
    done.at(-1, 0)
        .wrapping_add(src as u32)
        .wrapping_add(done.at(0, -1))
        .wrapping_sub(done.at(-1, -1))
}

#[pipeline]
fn integral(src: Image<u8>) -> Image<u32> {
    scan(Order::Raster, 0u32, |done| add_up(src, done))
}

#[stencil]
fn ease(src: f32, done: Window<f32, 1, 0>) -> f32 {
    0.25 * src + 0.75 * done.at(-1, 0)
}

#[pipeline]
fn eased(src: Image<f32>) -> Image<f32> {
    scan(Order::Raster, 0f32, |done| ease(src, done))
}

#[stencil]
fn seep(src: u8, done: Window<u8, 2>) -> u8 {
    src ^ done.at(2, -1).wrapping_add(done.at(-1, -2) / 3)
}

#[pipeline]
fn seeping(src: Image<u8>) -> Image<u8> {
    scan(Order::Raster, 9u8, |done| seep(src, done))
}

#[stencil(border = reflect)]
fn soften(src: Window<u8, 2>) -> u8 {
    ((src.at(-2, -2) as u16 + src.at(2, 1) as u16 + 2 * src.at(1, 2) as u16) / 4) as u8
}

#[stencil]
fn blend(a: u8, b: u8) -> u8 {
    a.wrapping_add(b / 2)
}

/// Each level waits for all coarser ones.
#[pipeline]
fn levels(src: Image<u8>, #[default(3)] depth: u32) -> Image<u8> {
    fn level(image: Image<u8>, depth: u32) -> Image<u8> {
        match depth {
            0 => soften(image),
            _ => blend(
                image,
                soften(level(soften(image).downsample(2, 2), depth - 1).upsample_like(image)),
            ),
        }
    }
    level(src, depth)
}

#[pipeline]
fn resized(src: Image<u8>, width: u32, height: u32, #[default(false)] cubic: bool) -> Image<u8> {
    src.resize([width, height], if cubic { Filter::Cubic } else { Filter::Bilinear })
}

#[pipeline]
fn averaged(src: Image<u8>) -> Image<u8> {
    src.resize([150, 70], Filter::Area)
}

/// The enlarging can only begin once the rows above have gone by.
#[pipeline]
fn zoomed(src: Image<u8>) -> Image<u8> {
    src.crop([100, 60], [200, 50]).upsample(3, 2)
}

#[pipeline]
fn resized_apart(src: Image<u8>) -> Image<u8> {
    let [sharp, soft] = [src, soften(src)].map(|image| image.resize([90, 50], Filter::Bilinear));
    blend(sharp, soft)
}

#[pipeline]
fn cropped_apart(src: Image<u8>) -> Image<u8> {
    blend(src.crop([0, 0], [8, 8]), soften(src.crop([0, 100], [8, 8])))
}

/// The first to read the port is a crop, and all else gets `src` from before that.
#[pipeline]
fn cropped_alike(src: Image<u8>) -> Image<u8> {
    let sharp = src.crop([1, 2], [8, 8]);
    blend(sharp, blend(src, src.downsample(2, 2).upsample_like(src)).crop([1, 2], [8, 8]))
}

#[pipeline]
fn ever_later(src: Image<u8>) -> Image<u8> {
    (0..20).fold(src, |image, _| blend(image, image.upsample(4, 3).downsample(4, 3)))
}

#[test]
fn a_wait_that_outgrows_an_integer_is_refused() {
    let refusal = ever_later::design().generate(Target::Verilog).unwrap_err().to_string();
    assert_has(&refusal, &["vectors of one image", "fewer changes of size"]);
}

#[test]
fn images_that_are_cropped_alike_meet_between_stream_ports() {
    let design = with(cropped_alike::design(), &[("interface", "stream")]);
    simulated(&design, Target::VitisHls, &noise(&design, Size::new(20, 30)), "cropped alike");
}

#[stencil]
fn swirl(x: i32, y: i32) -> [f32; 2] {
    [x as f32 + (y % 9) as f32 * 0.4, y as f32 - (x % 13) as f32 * 0.3]
}

#[pipeline]
fn warped(src: Image<u8>, #[default(true)] near: bool) -> Image<u8> {
    let [columns, rows] = swirl(src.x(), src.y());
    match near {
        true => src.remap_within([4, 4], columns, rows, Filter::Bilinear),
        false => src.remap(columns, rows, Filter::Bilinear),
    }
}

#[stencil(border = (wrap, clamp))]
fn around(src: Window<u8, 4>) -> u8 {
    src.at(-4, -4) ^ src.at(4, 4)
}

#[pipeline]
fn cylinder(src: Image<u8>) -> Image<u8> {
    around(src)
}

const SIZE: Size = Size::new(640, 240);

fn to(width: u32, height: u32) -> Design {
    with(resized::design(), &[("width", width), ("height", height)])
}

#[test]
fn they_take_one_pass_at_a_vector_a_cycle_as_the_model_says() {
    // The pixels that set the pace, and the rows that the last result lags by.
    let cases = [
        (integral::design(), 1, SIZE.pixels(), 0),
        (integral::design(), 4, SIZE.pixels(), 0),
        (seeping::design(), 8, SIZE.pixels(), 0),
        (levels::design().set("depth", 1).unwrap(), 4, SIZE.pixels(), 8),
        (to(427, 160), 1, SIZE.pixels(), 0),
        (to(427, 160).set("cubic", true).unwrap(), 4, SIZE.pixels(), 0),
        (to(1000, 333), 4, 1000 * 333, 0),
        (averaged::design(), 1, SIZE.pixels(), 0),
        (resized_apart::design(), 2, SIZE.pixels(), 0),
        (zoomed::design(), 4, 640 * 190 + 600 * 100, 0),
        (warped::design(), 2, SIZE.pixels(), 6),
    ];
    for (design, vector, pixels, lag) in cases {
        for interface in ["memory", "stream"] {
            let design =
                with(design.clone().with_board("u55c").unwrap(), &[("interface", interface)]);
            let design = with(design, &[("vector", vector), ("clock", 200)]);
            let name = format!("{} at {vector} with {interface}", design.name());
            let (graph, schedule) = design.build(Some(Target::VitisHls)).unwrap();
            let plan = fpga::plan(&graph, &schedule, Target::VitisHls).expect(&name);
            assert_eq!(plan.passes.len(), 1, "{name}");

            let report = simulated(&design, Target::VitisHls, &noise(&design, SIZE), &name);
            let each = report.cycles as f64 * f64::from(vector) / (pixels + lag * 640) as f64;
            let error =
                model::nominal_seconds(&plan, SIZE).unwrap() / report.seconds.unwrap() - 1.0;
            println!(
                "{name}: {each:.3} cycles a vector; the model is off by {:+.1}%",
                100.0 * error
            );
            assert!(
                each <= 1.03 && error.abs() < 0.02,
                "{name}: {each} {error} {:?}",
                plan.loops.slow()
            );
        }
    }
}

#[test]
fn a_float_recurrence_along_a_row_is_named_as_the_limit() {
    let design = eased::design().with_board("u55c").unwrap();
    let (graph, schedule) = design.build(Some(Target::VitisHls)).unwrap();
    let plan = fpga::plan(&graph, &schedule, Target::VitisHls).unwrap();
    let stream = plan.loops.all.iter().find(|planned| planned.label == "stream").unwrap();
    assert!(stream.timing.interval > 4, "{stream:?}");
    assert_has(&stream.timing.limit.as_ref().unwrap().to_string(), &["behind"]);
}

fn estimated(design: &Design, size: Size) -> (model::Estimate, String) {
    let design = design.clone().with_board("u55c").unwrap().with_size(size);
    let (graph, schedule) = design.build(Some(Target::VitisHls)).unwrap();
    let (plan, conditions) =
        (fpga::plan(&graph, &schedule, Target::VitisHls).unwrap(), model::Conditions::default());
    let estimate = model::estimate(&plan, size, conditions).unwrap();
    let rebuild = |key: &str, value: &str| design.build_with(key, value, Target::VitisHls);
    let advice = model::advise(&rebuild, &plan, &estimate, size, conditions);
    (estimate, advice)
}

#[test]
fn a_slow_scan_is_not_advised_to_take_more_lanes() {
    assert_has(&estimated(&eased::design(), SIZE).1, &["a scan waits", "`clock`"]);
}

#[test]
fn the_rows_that_wait_between_sizes_count_as_ram_with_either_kind_of_port() {
    for interface in ["memory", "stream"] {
        let design = with(levels::design(), &[("interface", interface), ("vector", "1")]);
        let parts = estimated(&design, Size::new(1920, 1080)).0.stages;
        let fifos = parts.last().unwrap();
        // The finest level alone waits for over ten rows of 1,920 bytes.
        assert!(fifos.usage.block_rams >= 10 * 1920 * 8 / 36_864, "{interface}: {fifos:?}");
    }
}

#[test]
fn no_row_waits_in_a_straight_chain_of_scalers() {
    let design = with(to(427, 160), &[("interface", "stream"), ("vector", "1")]);
    let (graph, schedule) = design.build(Some(Target::VitisHls)).unwrap();
    let plan = fpga::plan(&graph, &schedule, Target::VitisHls).unwrap();
    let depths: Vec<_> = plan.passes[0].fifos.iter().map(|fifo| fifo.depth).collect();
    assert!(depths.iter().all(|&depth| depth < 100), "{depths:?}");
}

#[test]
fn a_core_is_told_the_frames_sides_once() {
    for (design, target) in
        [(to(427, 160), Target::VitisHls), (averaged::design(), Target::Verilog)]
    {
        let generated = with(design, &[("interface", "stream")]).generate(target).unwrap();
        let manifest = serde_json::to_string(&generated.manifest).unwrap();
        assert!(manifest.contains(r#""height""#) && !manifest.contains(r#""axis""#), "{manifest}");
    }
}

#[pipeline]
fn gridded(src: Image<u8>) -> Volume<u32> {
    src.sum_into([8, 8], src.cast::<u32>() / 16u32, 16)
}

#[test]
fn a_grid_takes_the_whole_of_a_frame_whose_size_is_given() {
    assert!(estimated(&gridded::design(), Size::new(1920, 1080)).0.fits);
}

#[test]
fn no_width_hangs_paths_that_meet_again_across_sizes() {
    for (design, vector) in
        [(levels::design(), 1), (levels::design(), 3), (resized_apart::design(), 2)]
    {
        let design = with(design, &[("vector", vector), ("max_width", 150), ("max_kernels", 64)]);
        for width in [1, 5, 17, 33, 64, 101, 150] {
            simulated(&design, Target::Aoc, &noise(&design, Size::new(width, 67)), design.name());
        }
    }
}

#[test]
fn what_a_scan_and_a_band_keep_outlives_a_block() {
    for design in [seeping::design(), warped::design()] {
        let (design, size) =
            (with(design, &[("max_width", 65_536), ("vector", 2)]), Size::new(33_000, 35));
        let (graph, schedule) = design.build(Some(Target::Vitis)).unwrap();
        let plan = fpga::plan(&graph, &schedule, Target::Vitis).unwrap();
        assert!(plan.passes[0].tiling().block_slices.unwrap() < size.height);
        let program = build(&design.generate(Target::Vitis).unwrap());
        assert_agrees(&design, &program, &random::bindings(&noise(&design, size)), design.name());
    }
}

#[test]
fn only_a_periodic_axis_is_read_twice() {
    let size = Size::new(64, 40);
    let design = with(cylinder::design(), &[("port_bits", 64), ("vector", 8), ("banks", 2)]);
    let report = simulated(&design, Target::Aoc, &noise(&design, size), "cylinder");
    // A word to either side of each row, and one for each of the eight pixels beside it.
    assert_eq!(report.banks[0].bytes, (64 + 16 + 8 * 8) * 40);
}

#[test]
fn a_wide_frame_and_a_second_pass_are_refused_with_the_way_out() {
    let wide = Size::new(65, 4);
    for (design, words) in [
        (seeping::design(), &["has a scan", "`max_width` to 65"][..]),
        (
            levels::design(),
            &["resamples in the stream", "`max_width` to 65", "`resampling=memory`"],
        ),
    ] {
        let design = with(design, &[("max_width", 64)]);
        let inputs = noise(&design, wide);
        assert_has(
            &design.simulate(Target::VitisHls, &random::bindings(&inputs)).unwrap_err().to_string(),
            words,
        );
    }
    let through_memory = with(levels::design(), &[("max_width", "64"), ("resampling", "memory")]);
    simulated(&through_memory, Target::VitisHls, &noise(&through_memory, wide), "through memory");

    for (design, words) in [
        (cropped_apart::design(), ["stage `blend`", "cropped or resized differently"]),
        (warped::design().set("near", false).unwrap(), ["any pixel", "`remap_within`"]),
    ] {
        assert_has(&design.generate(Target::Verilog).unwrap_err().to_string(), &words);
        simulated(&design, Target::VitisHls, &noise(&design, Size::new(20, 110)), design.name());
    }
    let blocks = levels::design().set("resampling", "stream").unwrap().generate(Target::Vitis);
    assert_has(&blocks.unwrap_err().to_string(), &["block by block", "`vitis-hls`"]);
}

#[stencil]
fn look_up(
    src: u16,
    bytes: &[i8; 20_003],
    floats: &[f32; 20_001],
    flags: &[bool; 20_000],
) -> (i8, f32, bool) {
    // The last entries lie in a word of their own.
    let at = 20_002 - (src as usize % 8) * (src as usize / 32);
    (bytes[at], floats[at.min(20_000)], flags[at.min(19_999)])
}

#[pipeline]
fn long_tables(
    src: Image<u16>,
    bytes: Table<i8>,
    floats: Table<f32>,
    flags: Table<bool>,
) -> (Image<i8>, Image<f32>, Image<bool>) {
    look_up(src, &bytes, &floats, &flags)
}

#[test]
fn a_long_table_is_loaded_a_word_at_a_time() {
    let design = with(long_tables::design(), &[("vector", 3)]);
    let inputs = noise(&design, Size::new(40, 9));
    assert!(simulated(&design, Target::Vitis, &inputs, "long tables").cycles < 15_500);
    let bindings = random::bindings(&inputs);
    assert_agrees(
        &design,
        &build(&design.generate(Target::Vitis).unwrap()),
        &bindings,
        "as OpenCL",
    );
    assert_agrees(
        &design,
        &quickly(&design.generate(Target::VitisHls).unwrap()),
        &bindings,
        "as C++",
    );
}
