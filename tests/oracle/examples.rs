//! The programs in examples/ agree with SciPy and NumPy, on the reference and on PoCL.

#![expect(dead_code, reason = "each example has its own `main`")]

#[path = "../../examples/bilateral.rs"]
mod bilateral;
#[path = "../../examples/camera.rs"]
mod camera;
#[path = "../../examples/median.rs"]
mod median;

use stencl::{Bindings, Design, Frame, Size, Target, Tolerance};

use crate::support::Scratch;
use crate::support::agreement::{assert_agrees, build};

const SIZE: Size = Size::new(90, 60);

/// The largest difference from `expected`, which `python` computes from `src`, made from `photo`.
fn difference(design: &Design, python: &str) -> f64 {
    let scratch = Scratch::new();
    scratch.python(&format!(
        "from scipy import ndimage\nfrom skimage import data\nphoto = data.camera()[150:210, 200:290]\n\
         {python}\nsrc.tofile('src')\nexpected.tofile('expected')"
    ));
    let ports = design.interface().unwrap().ports;
    let [src, expected] = [(0, "src"), (1, "expected")].map(|(port, file)| {
        let mut frame = Frame::zeroed(ports[port].element, SIZE);
        frame.bytes_mut().copy_from_slice(&scratch.read(file));
        frame
    });
    let bindings = Bindings::new().input(&ports[0].name, &src);
    assert_agrees(design, &build(&design.generate(Target::Cpu).unwrap()), &bindings, design.name());
    let actual = design.run_reference(&bindings).unwrap().remove(0).1;
    Tolerance::default().compare(&expected, &actual).largest_difference
}

#[test]
fn median() {
    let python = "src = photo\nexpected = ndimage.median_filter(src, 3, mode='mirror')";
    assert_eq!(difference(&median::median::design(), python), 0.0);
}

#[test]
fn bilateral() {
    let python = "
src = np.float32(photo / 255)
near = np.exp(-2 * (np.mgrid[-2:3, -2:3] ** 2).sum(0).ravel() / 4)
def mean(window):
    return np.average(window, weights=near * np.exp(-((window - window[12]) / 0.1) ** 2 / 2))
expected = ndimage.generic_filter(src, mean, 5, mode='mirror')";
    assert!(difference(&bilateral::bilateral::design(), python) < 1e-6);
}

#[test]
fn camera() {
    let python = "
src = np.uint16(photo.astype(int) ** 2 // 17 + 200)
light = (np.minimum(src, 4095) - 64) / 4031
for side in (0.125, -0.25):
    taps = [[0, side, 0], [side, 1 - 4 * side, side], [0, side, 0]]
    light = np.maximum(ndimage.convolve(light, taps, mode='mirror'), 0)
expected = np.uint8(np.minimum(np.sqrt(light) * 255 + 0.5, 255))";
    let error =
        |key, value: &str| difference(&camera::camera::design().set(key, value).unwrap(), python);
    assert!(error("fixed", "false") <= 1.0 && error("bits", "20") <= 1.0);
    assert!(error("bits", "6") > 5.0);
}
