//! Files that Python wrote are read right, and Python reads right what is written.
//!
//! The designs `copy_u8`, `copy_f32` and so on give their input back.

mod claims;
mod text;
mod tiffs;

use crate::support::{Scratch, assert_has, run};

/// The arrays that every script starts with: random pictures of 5 rows and 7 columns.
const ARRAYS: &str = "import tifffile; from PIL import Image
from numpy.testing import assert_allclose, assert_array_equal
random = np.random.default_rng(1)
rgba = random.integers(0, 256, (5, 7, 4), np.uint8); rgb, grey = rgba[..., :3], rgba[..., 0]
deep = random.integers(0, 65536, (5, 7), np.uint16); real = random.normal(0.5, 0.5, (5, 7))
def save(name, array, **options): Image.fromarray(array).save(name, **options)
def load(name): return np.array(Image.open(name))
def same(name, array): assert_array_equal(np.load(name + '.npy'), array, name, strict=True)
";

impl Scratch {
    #[track_caller]
    fn with_arrays(&self, code: &str) {
        self.python(&format!("{ARRAYS}{code}"));
    }

    /// Passes a file through `design`. The notes have `words`, or else there are none.
    #[track_caller]
    fn pass(&self, design: &str, from: &str, to: &str, words: &[&str]) {
        let mut command = self.outside_command(&format!("run {design} --device reference"));
        command.args(["--in", &format!("src={from}"), "--out", &format!("dst={to}")]);
        let notes = run(&mut command).succeeds().stderr;
        assert_eq!(notes.is_empty(), words.is_empty(), "{from} to {to}: {notes}");
        assert_has(&notes, words);
    }

    /// The same through a port of type `ty`.
    #[track_caller]
    fn copy(&self, ty: &str, from: &str, to: &str, words: &[&str]) {
        self.pass(&format!("copy_{ty}"), from, to, words);
    }

    /// The same, into `NAME.npy`.
    #[track_caller]
    fn import(&self, ty: &str, names: &[&str], words: &[&str]) {
        names.iter().for_each(|name| self.copy(ty, name, &format!("{name}.npy"), words));
    }

    #[track_caller]
    fn refuses(&self, ty: &str, name: &str, words: &[&str]) {
        let line = format!("run copy_{ty} --device reference --in src={name} --out dst=no.npy");
        self.outside(&line).fails(1, &[&[name], words].concat());
    }
}

#[test]
fn arrays_keep_their_bits_in_any_byte_and_memory_order() {
    let scratch = Scratch::new();
    let arrays = "real[0, :3] = np.nan, -np.inf, -0.0
arrays = dict(bool=grey > 99, u8=grey, u16=deep, i32=deep.astype('i4') * -999, f32=real.astype('f4'), f64=real)
for ty, array in arrays.items():";
    scratch.with_arrays(&format!(
        "{arrays}
    np.save(ty + '-c.npy', array)
    np.save(ty + '-f.npy', np.asfortranarray(array.astype(array.dtype.newbyteorder('>'))))"
    ));
    for ty in ["bool", "u8", "u16", "i32", "f32", "f64"] {
        scratch.import(ty, &[&format!("{ty}-c.npy"), &format!("{ty}-f.npy")], &[]);
    }
    scratch.with_arrays(&format!(
        "{arrays}
    for name in [ty + '-c.npy', ty + '-f.npy']:
        same(name, array); assert np.load(name + '.npy').tobytes() == array.tobytes()"
    ));
}

#[test]
fn headers_of_other_writers_are_read_as_numpy_reads_them() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        r#"headers = dict(
    python2="{'descr': '<f4', 'fortran_order': False, 'shape': (3L, 4L), }".ljust(69) + '\n',
    unicode="{u'descr': u'<f4', u'fortran_order': True, u'shape': (4L, 3L)}\n",
    halide="{'descr': '<f4', 'fortran_order': False, 'shape': (3,4)}\n".ljust(118),
    endless='{"shape": (2, 6), "fortran_order": False, "descr": ">f4"}  ')
for name, header in headers.items():
    open(name, 'wb').write(b'\x93NUMPY\1\0' + bytes([len(header), 0]) + header.encode() + np.arange(12, dtype='<f4').tobytes())"#,
    );
    let names = ["python2", "unicode", "halide", "endless"];
    scratch.import("f32", &names, &[]);
    scratch.with_arrays(&format!("for name in {names:?}: same(name, np.load(name).astype('f4'))"));
}

#[test]
fn a_mask_has_black_and_any_one_other_level() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "mask = (grey > 99).astype('u1')
save('ones.png', mask); save('deep.png', mask * np.uint16(255)); save('ones.pgm', mask)
save('red.png', mask[..., None] * np.uint8([255, 0, 0])); tifffile.imwrite('signed.tif', mask * np.int32(255))
save('full.png', np.ones_like(mask)); save('grey.png', grey); save('labels.png', grey % 3)",
    );
    scratch.import("bool", &["ones.png", "deep.png", "ones.pgm", "signed.tif", "full.png"], &[]);
    scratch.import("bool", &["red.png"], &["colour"]);
    scratch.import("bool", &["grey.png"], &["half of white"]);
    scratch.refuses("bool", "labels.png", &["all false", "two levels"]);
    scratch.with_arrays(
        "for name in ['ones.png', 'deep.png', 'ones.pgm', 'signed.tif', 'red.png']: same(name, grey > 99)
same('full.png', grey >= 0); same('grey.png', grey > 127)",
    );
}

#[test]
fn a_result_is_as_deep_as_the_picture_that_it_was_made_of() {
    let scratch = Scratch::new();
    let pictures: [&[u8]; 2] =
        [b"P5\n3 1 4095\n\0\0\x08\x01\x0f\xff", b"P5\n2 1 1000\n\x03\xe8\0\x07"];
    for picture in pictures {
        scratch.write("a.pgm", picture);
        for ty in ["u16", "i32", "f32"] {
            scratch.copy(ty, "a.pgm", "b.pgm", &[]);
            assert_eq!(scratch.read("b.pgm"), picture, "{ty}");
        }
    }
    scratch.pass("tenfold", "a.pgm", "b.pgm", &[]);
    assert_eq!(scratch.read("b.pgm"), b"P5\n2 1 65535\n\x27\x10\0\x46");
    scratch.with_arrays("save('a.png', deep)");
    scratch.copy("f32", "a.png", "b.png", &[]);
    scratch.with_arrays("assert_array_equal(load('b.png'), deep, strict=True)");
}

#[test]
fn a_plain_pgm_may_have_a_byte_order_mark() {
    let scratch = Scratch::new();
    let marked = "\u{feff}P2\r\n2 1\r\n255\r\n7 9\r\n";
    for bytes in
        [marked.into(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()]
    {
        scratch.write("a.pgm", bytes);
        scratch.copy("u8", "a.pgm", "b.csv", &[]);
        assert_eq!(scratch.read("b.csv"), b"7,9\n");
    }
    scratch.write("a.pgm", "\u{feff}P5 2 1 255\nab");
    scratch.refuses("u8", "a.pgm", &["byte-order mark", "binary mode"]);
}

#[test]
fn a_grey_picture_is_the_same_however_it_is_saved() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "for name in ['a.png', 'a.tif', 'a.pgm', 'Été à Köln = 1.PNG', 'a.TIFF']: save(name, grey)
save('lzw.tif', grey, compression='tiff_lzw'); save('misnamed.jpg', grey, format='PNG')
for mode in ['RGB', 'RGBA', 'LA', 'P']: Image.fromarray(grey).convert(mode).save(mode + '.png')
tifffile.imwrite('inverted.tif', 255 - grey, photometric='miniswhite')
for order, name in zip('<>', ['big.tif', 'BIG.tiff']): tifffile.imwrite(name, grey, bigtiff=True, byteorder=order)
save('widened.png', grey * np.uint16(257))",
    );
    let plain = ["a.png", "a.tif", "a.pgm", "Été à Köln = 1.PNG", "a.TIFF", "misnamed.jpg"];
    let modes = ["RGB.png", "RGBA.png", "LA.png", "P.png"];
    let tiffs = ["lzw.tif", "inverted.tif", "big.tif", "BIG.tiff"];
    let names = [&plain[..], &modes, &tiffs, &["widened.png"]].concat();
    scratch.import("u8", &names, &[]);
    scratch.with_arrays(&format!("for name in {names:?}: same(name, grey)"));
}

#[test]
fn levels_reach_integer_ports_unchanged_and_float_ports_as_0_to_1() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "for name in ['16.png', '16.pgm', 'unit16.png']: save(name, deep)
tifffile.imwrite('16.tif', deep, byteorder='>'); tifffile.imwrite('real.tif', real.astype('f4'))
save('unit8.png', grey); save('8.png', grey); save('mask.png', grey > 99)",
    );
    scratch.import("u16", &["16.png", "16.pgm", "16.tif", "8.png"], &[]);
    scratch.import("f32", &["unit8.png", "unit16.png", "real.tif"], &[]);
    scratch.import("bool", &["mask.png"], &[]);
    scratch.with_arrays(
        "for name in ['16.png', '16.pgm', '16.tif']: same(name, deep)
same('8.png', grey.astype('u2')); same('mask.png', grey > 99); same('real.tif', real.astype('f4'))
same('unit8.png', grey / np.float32(255)); same('unit16.png', deep / np.float32(65535))",
    );
}

#[test]
fn what_is_lost_on_the_way_in_is_said() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "save('rgb.png', rgb); save('rgb.tif', rgb); save('rgba.png', rgba); save('16.png', deep)
for name in ['palette.png', 'palette.tif']: Image.fromarray(rgb).quantize(16).save(name)
colours = random.integers(0, 256, (3, 256), np.uint16) * 257; save('rgb.JPG', rgb // 2 + 64)
tifffile.imwrite('motorola.tif', grey, colormap=colours, byteorder='>')
tifffile.imwrite('pages.tif', np.stack([grey, ~grey])); tifffile.imwrite('real.tif', real.clip(0, 1))
tifffile.imwrite('levels.tif', np.float32([[0, 200]]))
exif = Image.Exif(); exif[0x0112] = 6; save('turned.png', grey, exif=exif)",
    );
    scratch.import("u8", &["rgb.png", "rgb.tif", "rgb.JPG"], &["colour", "grey"]);
    scratch.import("u8", &["palette.png", "palette.tif", "motorola.tif"], &["colour"]);
    scratch.import("u8", &["rgba.png"], &["rgba.png: colour", "rgba.png: transparency"]);
    scratch.import("u8", &["16.png"], &["16-bit samples were cut to u8", "rounded"]);
    scratch.import("u8", &["real.tif"], &["64-bit samples", "rounded"]);
    scratch.refuses("u8", "levels.tif", &["200", "floats of 0 to 1"]);
    scratch.refuses("u8", "pages.tif", &["several pictures", "pattern"]);
    scratch.import("u8", &["turned.png"], &["upright"]);
    scratch.write("ten.pgm", "P2\r\n# A comment\r\n3 1\r\n1023\r\n0 341 1023\r\n");
    scratch.import("u16", &["ten.pgm"], &[]);
    scratch.write("four.pgm", b"P5 3 1 15\n\x00\x05\x0f");
    scratch.import("u8", &["four.pgm"], &["0..15 were stretched"]);
    scratch.with_arrays(
        "for name in ['rgb.png', 'rgb.tif', 'rgba.png', 'rgb.JPG', 'palette.png', 'palette.tif', 'motorola.tif']:
    decoders_differ = 2 if name == 'rgb.JPG' else 0
    expected = np.array(Image.open(name).convert('L'), int)
    assert_allclose(np.load(name + '.npy'), expected, atol=decoders_differ, err_msg=name)
same('16.png', np.rint(deep / 257).astype('u1'))
same('ten.pgm', np.array([[0, 341, 1023]], 'u2')); same('four.pgm', np.array([[0, 85, 255]], 'u1'))
same('real.tif', np.rint(real.clip(0, 1) * 255).astype('u1')); same('turned.png', np.rot90(grey, -1))",
    );
}

#[test]
fn several_pictures_or_arrays_in_one_file_are_refused() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "save('moving.png', grey, save_all=True, append_images=[Image.fromarray(~grey)])
tifffile.imwrite('imagej.tif', np.stack([grey, ~grey]), imagej=True, truncate=True)
with open('two.npy', 'wb') as f: np.save(f, grey); np.save(f, ~grey)",
    );
    for name in ["moving.png", "imagej.tif", "two.npy"] {
        scratch.refuses("u8", name, &["a file of its own"]);
    }
}

#[test]
fn a_format_that_is_not_read_is_named() {
    let scratch = Scratch::new();
    scratch.with_arrays("save('gif.png', grey, format='GIF'); np.savez('a.npz', grey)");
    scratch.write("video.txt", "YUV4MPEG2 W1 H1 Cmono\nFRAME\nA");
    scratch.refuses("u8", "gif.png", &["a .gif picture", "PNG"]);
    scratch.refuses("u8", "a.npz", &["archive", ".npy"]);
    scratch.refuses("u8", "video.txt", &["it is a video", ".y4m"]);
}

#[test]
fn pictures_are_written_as_python_reads_them_and_losses_are_said() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "np.save('u8.npy', grey); np.save('u16.npy', deep); np.save('bool.npy', grey > 99)
np.save('f32.npy', real.astype('f4')); np.save('f64.npy', real); save('unit.png', grey)
np.save('i32.npy', np.array([[0, 300, 65535]], 'i4')); np.save('wide.npy', np.array([[0, 65536]], 'i4'))
np.save('edges.npy', np.array([[np.nan, -0.5, 0, 0.25, 1, np.inf]], 'f4'))",
    );
    for ty in ["u8", "u16", "bool"] {
        for kind in ["png", "TIF", "pgm"] {
            scratch.copy(ty, &format!("{ty}.npy"), &format!("{ty}.{kind}"), &[]);
        }
    }
    scratch.copy("f32", "f32.npy", "f32.tiff", &[]);
    scratch.copy("f64", "f64.npy", "f64.tiff", &[]);
    scratch.copy("f32", "unit.png", "back.png", &[]);
    scratch.copy("f32", "edges.npy", "edges.png", &["edges.png", "1 rounded, 3 clipped", ".npy"]);
    scratch.copy("i32", "i32.npy", "i32.png", &[]);
    for name in ["no.png", "no.pgm"] {
        let line = format!("run copy_i32 --device reference --in src=wide.npy --out dst={name}");
        scratch.outside(&line).fails(1, &[name, "65536", ".tif or .npy"]);
        assert!(!scratch.path(name).exists());
    }
    scratch.with_arrays(
        "for kind in ['png', 'TIF', 'pgm']:
    for ty, array in dict(u8=grey, u16=deep, bool=(grey > 99) * 255).items():
        assert_array_equal(load(f'{ty}.{kind}'), array)
assert_array_equal(tifffile.imread('f32.tiff'), real.astype('f4'), strict=True)
assert_array_equal(tifffile.imread('f64.tiff'), real, strict=True)
assert_array_equal(load('back.png'), grey)
assert_array_equal(load('edges.png'), [[0, 0, 0, 64, 255, 255]])
assert_array_equal(load('i32.png'), [[0, 300, 65535]])",
    );
}

#[test]
fn a_pgm_that_disagrees_with_its_header_is_named() {
    let scratch = Scratch::new();
    let cases: [(&[u8], &[&str]); 3] = [
        (b"P5 2 1 1023\n\x0f\xff\x00\x01", &["4095", "1023"]),
        (b"P2 2 1 15 3 16", &["16", "15"]),
        (b"P5\r\n2 1\r\n255\r\nab", &["CRLF"]),
    ];
    for (contents, words) in cases {
        scratch.write("a.pgm", contents);
        scratch.refuses("f32", "a.pgm", words);
        scratch.refuses("u16", "a.pgm", words);
    }
    scratch.write("a.pgm", "P5 2 1 255\nabP5 2 1 255\ncd");
    scratch.refuses("u8", "a.pgm", &["goes on past"]);
}
