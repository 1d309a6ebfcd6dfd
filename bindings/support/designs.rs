//! The designs that the tests of both bindings run.

use std::fs;
use std::path::{Path, PathBuf};

use stencl::prelude::*;
use stencl::{Complex, Design, Target};
use tempfile::TempDir;

#[stencil]
fn graded(src: [u8; 3], curve: &[u16; 256], keep: bool, offset: i16, negate: bool) -> [i32; 3] {
    let sign = if negate { -1 } else { 1 };
    src.map(|level| if keep { sign * (curve[level as usize] as i32 + offset as i32) } else { 0 })
}

#[stencil]
fn is_odd(src: [u8; 3], keep: bool) -> bool {
    (src[0] % 2 == 1) != keep
}

/// Channels, a table, `bool`s and arguments. Its output has a name that Python's functions often use.
#[pipeline(outputs(out, odd))]
fn grade(
    src: Image<[u8; 3]>,
    curve: Table<u16>,
    keep: Image<bool>,
    offset: Arg<i16>,
    #[default(false)] negate: Arg<bool>,
) -> (Image<[i32; 3]>, Image<bool>) {
    let src = src.channels();
    (graded(src, &curve, keep, offset, negate).into(), is_odd(src, keep))
}

#[stencil]
fn spot(src: u8, level: u8, at: [i32; 2]) -> (bool, [i32; 2]) {
    (src > level, at)
}

/// A list, a reduction and a histogram.
#[pipeline(outputs(spots, total, counts))]
fn survey(src: Image<u8>, level: Arg<u8>) -> (List<[i32; 2]>, Arg<u64>, Table<u32>) {
    let (keep, at) = spot(src, level, [src.x(), src.y()]);
    (Image::from(at).compact(keep, 32), src.sum(), src.histogram(256))
}

#[stencil(border = clamp)]
fn across_layers(src: Window<f32, 0, 0, 1>) -> f32 {
    src.at3(0, 0, 1) - src.at3(0, 0, -1)
}

#[pipeline]
fn slope(src: Volume<f32>) -> Volume<f32> {
    across_layers(src)
}

#[stencil]
fn shifted(x: i32, y: i32, [dx, dy]: [f32; 2]) -> (f32, f32) {
    (x as f32 + dx, y as f32 + dy)
}

/// Arrays, whose shapes give the arguments and the frame's size.
#[pipeline]
fn stack(
    #[shape(count, rows, columns)] views: Array<f32>,
    #[shape(count)] shifts: Array<[f32; 2]>,
    rows: Arg<u32>,
    columns: Arg<u32>,
) -> Image<f32> {
    set_frame([columns, rows]);
    gather(views, |view| {
        let (column, row) = shifted(view.x(), view.y(), view.of(shifts));
        view.bilinear(column, row)
    })
}

#[stencil]
fn add(src: i32, before: i32, weight: i32) -> i32 {
    before + weight * src
}

/// The first frame, plus the weighted sum of all frames so far.
#[pipeline]
fn trail(src: Image<i32>, #[default(1)] weight: Arg<i32>) -> Image<i32> {
    let sum = Previous::image("sum", src);
    let next = add(src, sum.get(), weight);
    sum.set(next);
    next
}

#[stencil]
fn times(src: Fx, gain: Fx) -> Fx {
    src * gain
}

#[stencil]
fn times_i([real, imaginary]: [f32; 2]) -> (f32, f32) {
    (-imaginary, real)
}

/// Fixed point and complex numbers.
#[pipeline(outputs(scaled, turned))]
fn numbers(
    #[format(Format::signed(16, 8))] src: Image<Fx>,
    #[format(Format::unsigned(8, 4))] gain: Arg<Fx>,
    wave: Image<[f32; 2]>,
) -> (Image<Fx>, Complex<f32>) {
    let (real, imaginary) = times_i(wave.channels());
    (times(src, gain), Complex(real, imaginary))
}

/// A new folder, in whose `kernels` each design stands as `gen` would write it.
pub fn generate() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let planar = grade::design().set("layout", "planar").unwrap();
    let others =
        [survey::design(), slope::design(), stack::design(), trail::design(), numbers::design()];
    for design in [planar, stencl::designs::gaussian5::design()].into_iter().chain(others) {
        write(&design, Target::Cpu, &folder.path().join("kernels"));
    }
    folder
}

/// Gives the path of the manifest.
pub fn write(design: &Design, target: Target, folder: &Path) -> PathBuf {
    let generated = design.generate(target).unwrap();
    let manifest = folder.join(design.name()).with_extension("json");
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(&generated.manifest.source), generated.source).unwrap();
    fs::write(&manifest, generated.manifest.to_json()).unwrap();
    manifest
}
