//! The many kinds of TIFF.

use crate::support::Scratch;

#[test]
fn every_usual_compression_and_layout_gives_the_same_levels() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "import cv2
for kind in ['packbits', 'tiff_adobe_deflate']: save(kind + '.tif', grey, compression=kind)
cv2.imwrite('opencv.tif', grey); Image.fromarray(grey).convert('LA').save('alpha.tif')
tifffile.imwrite('tiles.tif', grey, tile=(16, 16), compression='zlib', predictor=True)
tifffile.imwrite('planes.tif', np.stack([grey] * 3), photometric='rgb', planarconfig='separate')
tifffile.imwrite('imagej.tif', grey, imagej=True, byteorder='>')
for scale in [1, 256, 257]:
    ramp = np.tile(np.arange(255, -1, -1, dtype='u2') * scale, (3, 1))
    tifffile.imwrite(f'palette{scale}.tif', ~grey, colormap=ramp, bigtiff=True, byteorder='<>'[scale % 2])
for kind in ['raw', 'group4']: save(kind + '.tif', grey > 99, compression=kind)
tifffile.imwrite('nibbles.tif', grey[:, :3], byteorder='<')
with tifffile.TiffFile('nibbles.tif', mode='r+') as f:
    f.pages[0].tags['BitsPerSample'].overwrite(4); f.pages[0].tags['ImageWidth'].overwrite(5)",
    );
    let kinds = "packbits tiff_adobe_deflate opencv alpha tiles planes imagej palette1 palette256 palette257";
    let names: Vec<_> = kinds.split(' ').map(|kind| format!("{kind}.tif")).collect();
    names.iter().for_each(|name| scratch.import("u8", &[name], &[]));
    scratch.import("bool", &["raw.tif", "group4.tif"], &[]);
    scratch.import("u8", &["nibbles.tif"], &[]);
    scratch.with_arrays(&format!(
        "for name in {names:?}: same(name, grey)
same('raw.tif', grey > 99); same('group4.tif', grey > 99); same('nibbles.tif', load('nibbles.tif'))"
    ));
}

#[test]
fn colour_is_as_pillow_shows_it() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "y, x = np.mgrid[:21, :19]; smooth = Image.fromarray(np.dstack([x * 3 + 90, y * 3, x + y + 150]).astype('u1'))
smooth.save('strip.jpg', subsampling='4:2:0'); strip = iter([open('strip.jpg', 'rb').read()])
tifffile.imwrite('jpeg.tif', strip, shape=(21, 19, 3), dtype='u1', compression='zlib', photometric='ycbcr')
with tifffile.TiffFile('jpeg.tif', mode='r+') as f:
    f.pages[0].tags['Compression'].overwrite(7); f.pages[0].tags['YCbCrSubSampling'].overwrite((2, 2))
smooth.convert('CMYK').save('cmyk.jpg'); Image.frombytes('CMYK', (7, 5), rgba.tobytes()).save('cmyk.tif')
tifffile.imwrite('doubles.tif', rgb / 255, photometric='rgb'); save('a.ppm', rgb)
tifffile.imwrite('extra.tif', rgba, extrasamples=['unspecified'], compression='zlib', predictor=True)
tifffile.imwrite('dimmed.tif', rgba, extrasamples=['assocalpha'])",
    );
    let cases: [(&str, &[&str]); 7] = [
        ("jpeg.tif", &[]),
        ("a.ppm", &[]),
        ("cmyk.tif", &["CMYK was turned to RGB"]),
        ("cmyk.jpg", &["CMYK was turned to RGB"]),
        ("doubles.tif", &[]),
        ("extra.tif", &["4 channels", "first 3"]),
        ("dimmed.tif", &["multiplied by its alpha", "transparency"]),
    ];
    for (name, words) in cases {
        scratch.pass("swap", name, &format!("{name}.npy"), words);
    }
    scratch.with_arrays(
        "for name, decoders_differ in [('jpeg.tif', 3), ('cmyk.jpg', 3), ('cmyk.tif', 0)]:
    expected = np.array(Image.open(name).convert('RGB'), int)[..., ::-1]
    assert_allclose(np.load(name + '.npy'), expected, atol=decoders_differ, err_msg=name)
for name in ['a.ppm', 'doubles.tif', 'extra.tif', 'dimmed.tif']: same(name, rgb[..., ::-1])",
    );
}

#[test]
fn signed_and_wide_integers_are_numbers() {
    let scratch = Scratch::new();
    let signed = "signed = deep.view('i2')\n";
    scratch.with_arrays(&format!(
        "{signed}for name in ['a.tif', 'b.tif', 'c.tif']: tifffile.imwrite(name, signed)
save('pillow.tif', deep.astype('i4')); tifffile.imwrite('numpy.tif', deep.astype('i8'))"
    ));
    scratch.import("i32", &["a.tif"], &[]);
    scratch.import("f32", &["b.tif"], &["i16 samples", "not scaled"]);
    scratch.import("u8", &["c.tif"], &["i16 samples were cut to u8", "clipped"]);
    scratch.import("u16", &["pillow.tif", "numpy.tif"], &[]);
    scratch.with_arrays(&format!(
        "{signed}same('a.tif', signed.astype('i4')); same('b.tif', signed.astype('f4'))
same('c.tif', signed.clip(0, 255).astype('u1')); same('pillow.tif', deep); same('numpy.tif', deep)"
    ));
}

#[test]
fn every_orientation_is_applied() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "for n in range(2, 9): tifffile.imwrite(f'{n}.tif', real, extratags=[(274, 'H', 1, n)])",
    );
    (2..9).for_each(|code| scratch.import("f64", &[&format!("{code}.tif")], &["upright"]));
    scratch.with_arrays(
        "from PIL import ImageOps
for n in range(2, 9):
    places = Image.fromarray(np.arange(35, dtype='u1').reshape(5, 7)); places.getexif()[274] = n
    same(f'{n}.tif', real.ravel()[np.array(ImageOps.exif_transpose(places))])",
    );
}

#[test]
fn a_kind_that_is_not_read_is_named() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "save('fax.tif', grey > 99, compression='group3'); tifffile.imwrite('half.tif', real.astype('f2'))
save('reversed.tif', grey > 99, compression='group4', tiffinfo={266: 2})
tifffile.imwrite('tiles.tif', np.stack([grey] * 3), photometric='rgb', planarconfig='separate', tile=(16, 16))
tifffile.imwrite('lab.tif', rgb, photometric='cielab')",
    );
    scratch.refuses("u8", "fax.tif", &["compression, Fax3", "LZW"]);
    scratch.refuses("u8", "reversed.tif", &["order"]);
    scratch.refuses("u8", "half.tif", &["f16 samples"]);
    scratch.refuses("u8", "tiles.tif", &["separate tiles"]);
    scratch.refuses("u8", "lab.tif", &["CIELab", "grey or RGB"]);
}
