//! The shapes and cuts that a GPU's kernels get when their size is baked in.

use stencl::prelude::*;
use stencl::{Design, Generated, Size, Target, designs};

use crate::forms::agree_at;

fn at(design: Design, width: u32, height: u32) -> Generated {
    design.with_size(Size::new(width, height)).generate(Target::Gpu).unwrap()
}

#[stencil]
fn mean(src: Window<f32, 2>) -> f32 {
    src.iter().sum::<f32>() / 25.0
}

#[pipeline(math = fast)]
fn means(src: Image<f32>, #[default(1)] count: u32) -> Image<f32> {
    (0..count).fold(src, |image, _| mean(image))
}

#[test]
fn a_small_frame_gets_more_and_lighter_work_items() {
    let share = |width, height| {
        let design = designs::conv2d::design().set("radius", 7).unwrap();
        let settings = at(design, width, height).manifest.settings;
        ["vector", "rows"].map(|key| settings[key].parse::<u32>().unwrap())
    };
    let (small, large) = (share(1920, 1080), share(8192, 8192));
    assert!(small[0] < large[0] && small[1] < large[1], "{small:?}, {large:?}");
}

#[test]
fn a_short_filter_is_split_only_where_arithmetic_bounds_its_pipeline() {
    for (count, is_split) in [(1, false), (4, true)] {
        let design = means::design().set("count", count).unwrap();
        let generated = at(design.clone(), 300, 70);
        let has_parts =
            ["mean_rows,", "mean_columns,"].iter().any(|it| generated.source.contains(it));
        assert_eq!(has_parts, is_split, "{count}");
        agree_at(&design, &generated, &[Size::new(300, 70)]);
    }
}
