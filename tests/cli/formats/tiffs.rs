//! The many kinds of TIFF.

use crate::support::Scratch;

/// Python that writes one uncompressed strip with any tags, for the kinds that tifffile does not write.
const BY_HAND: &str = "import struct
def by_hand(name, data, width, height, bits, more={262: 1}, order='<'):
    tags = sorted(({256: width, 257: height, 258: bits, 273: 8, 278: height, 279: len(data)} | more).items())
    table = b''.join(struct.pack(order + 'HHIHH', tag, 3, 1, value, 0) for tag, value in tags)
    start = {'<': b'II*\\0', '>': b'MM\\0*'}[order] + struct.pack(order + 'I', 8 + len(data))
    open(name, 'wb').write(start + data + struct.pack(order + 'H', len(tags)) + table + bytes(4))
def packed(levels, bits):
    each = levels[..., None] >> np.arange(bits - 1, -1, -1) & 1
    return np.packbits(each.reshape(len(levels), -1), axis=1).tobytes()
";

impl Scratch {
    /// Gives a volume of floats back unchanged.
    fn copy_volume(&self, from: &str, to: &str) -> crate::support::Outcome {
        let files = format!("--in temp={from} power={from} --out dst={to}");
        self.stencl(&format!("run hotspot3d --device reference --arg steps=0 {files}"))
    }
}

#[test]
fn every_usual_compression_and_layout_gives_the_same_levels() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "import cv2
for kind in ['packbits', 'tiff_adobe_deflate', 'zstd']: save(kind + '.tif', grey, compression=kind)
cv2.imwrite('opencv.tif', grey); Image.fromarray(grey).convert('LA').save('alpha.tif')
tifffile.imwrite('tiles.tif', grey, tile=(16, 16), compression='zlib', predictor=True)
tifffile.imwrite('planes.tif', np.stack([grey] * 3), photometric='rgb', planarconfig='separate')
tifffile.imwrite('imagej.tif', grey, imagej=True, byteorder='>')
for scale in [1, 256, 257]:
    ramp = np.tile(np.arange(255, -1, -1, dtype='u2') * scale, (3, 1))
    tifffile.imwrite(f'palette{scale}.tif', ~grey, colormap=ramp, bigtiff=True, byteorder='<>'[scale % 2])
for kind in ['raw', 'group3', 'group4']: save(kind + '.tif', grey > 99, compression=kind)
save('reversed.tif', grey > 99, compression='group4', tiffinfo={266: 2})
tifffile.imwrite('nibbles.tif', grey[:, :3], byteorder='<')
with tifffile.TiffFile('nibbles.tif', mode='r+') as f:
    f.pages[0].tags['BitsPerSample'].overwrite(4); f.pages[0].tags['ImageWidth'].overwrite(5)",
    );
    let kinds = "packbits tiff_adobe_deflate zstd opencv alpha tiles planes imagej palette1 palette256 palette257";
    let names: Vec<_> = kinds.split(' ').map(|kind| format!("{kind}.tif")).collect();
    names.iter().for_each(|name| scratch.import("u8", &[name], &[]));
    let masks = ["raw.tif", "group3.tif", "group4.tif", "reversed.tif"];
    scratch.import("bool", &masks, &[]);
    scratch.import("u8", &["nibbles.tif"], &["0..15 were stretched"]);
    scratch.with_arrays(&format!(
        "for name in {names:?}: same(name, grey)
for name in {masks:?}: same(name, load(name))
same('nibbles.tif', load('nibbles.tif'))"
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
tifffile.imwrite('bands.tif', rgb, photometric='minisblack', planarconfig='contig')
tifffile.imwrite('dimmed.tif', rgba, extrasamples=['assocalpha'])",
    );
    let cases: [(&str, &[&str]); 8] = [
        ("bands.tif", &[]),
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
for name in ['a.ppm', 'bands.tif', 'doubles.tif', 'extra.tif', 'dimmed.tif']: same(name, rgb[..., ::-1])",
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
    scratch.refuses("u8", "c.tif", &["a port of u8 takes 0 to 255"]);
    scratch.import("u16", &["pillow.tif", "numpy.tif"], &[]);
    scratch.with_arrays(&format!(
        "{signed}same('a.tif', signed.astype('i4')); same('b.tif', signed.astype('f4'))
same('pillow.tif', deep); same('numpy.tif', deep)"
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
fn packed_bits_and_halves_keep_their_levels() {
    let scratch = Scratch::new();
    scratch.with_arrays(&format!(
        "{BY_HAND}for bits, order in [(10, '<'), (12, '>'), (14, '<')]:
    for ty in ['u16', 'f32']: by_hand(f'{{bits}}{{ty}}.tif', packed(deep >> (16 - bits), bits), 7, 5, bits, order=order)
by_hand('rgb.tif', packed((rgb >> 3).reshape(5, 21), 5), 7, 5, 5, {{262: 2, 277: 3}})
by_hand('negative.tif', packed(deep >> 4, 12), 7, 5, 12, {{262: 0}})
by_hand('signed.tif', packed(deep >> 4, 12), 7, 5, 12, {{262: 1, 339: 2}})
by_hand('bare.tif', grey.tobytes(), 7, 5, 8, {{}}); by_hand('bare-rgb.tif', rgb.tobytes(), 7, 5, 8, {{277: 3}})
tifffile.imwrite('palette.tif', grey, colormap=np.tile(np.arange(256, dtype='u2') * 251, (3, 1)))
tifffile.imwrite('half.tif', real.astype('f2'), byteorder='>')
save('predicted.tif', real.astype('f4'), compression='tiff_lzw', tiffinfo={{317: 3}})"
    ));
    scratch.import(
        "u16",
        &["10u16.tif", "12u16.tif", "14u16.tif", "negative.tif", "palette.tif"],
        &[],
    );
    scratch.import(
        "f32",
        &["10f32.tif", "12f32.tif", "14f32.tif", "half.tif", "predicted.tif"],
        &[],
    );
    scratch.import("i16", &["signed.tif"], &[]);
    scratch.import("u8", &["bare.tif"], &["no colour model"]);
    scratch.pass("swap", "bare-rgb.tif", "bare-rgb.tif.npy", &["no colour model"]);
    scratch.pass("swap", "rgb.tif", "rgb.tif.npy", &["0..31 were stretched"]);
    scratch.with_arrays(
        "for bits in [10, 12, 14]:
    levels = deep >> (16 - bits)
    same(f'{bits}u16.tif', levels); same(f'{bits}f32.tif', (levels / (2**bits - 1)).astype('f4'))
same('negative.tif', 4095 - (deep >> 4)); same('signed.tif', deep.view('i2') >> 4)
same('half.tif', real.astype('f2').astype('f4')); same('predicted.tif', real.astype('f4'))
same('palette.tif', grey * np.uint16(251)); same('bare.tif', grey); same('bare-rgb.tif', rgb[..., ::-1])
same('rgb.tif', np.rint((rgb[..., ::-1] >> 3) * (255 / 31)).astype('u1'))",
    );
}

#[test]
fn tiles_and_strips_may_pass_the_last_row_and_column() {
    let scratch = Scratch::new();
    let large = "large = random.integers(0, 256, (20, 37, 3), np.uint8)\n";
    scratch.with_arrays(&format!(
        "{large}planes = dict(data=large.transpose(2, 0, 1), photometric='rgb', planarconfig='separate')
tifffile.imwrite('planes.tif', tile=(16, 16), **planes)
tifffile.imwrite('predicted.tif', tile=(16, 32), compression='zlib', predictor=True, **planes)
tifffile.imwrite('strips.tif', rowsperstrip=7, **planes); tifffile.imwrite('tiles.tif', large, tile=(16, 16))
tifffile.imwrite('deep.tif', large * np.uint16(257), tile=(16, 16), compression='zlib', predictor=True, byteorder='>')
save('lzw.tif', large, compression='tiff_lzw', strip_size=999); save('jpeg.tif', large // 8, compression='jpeg')"
    ));
    let names = ["planes.tif", "predicted.tif", "strips.tif", "tiles.tif", "deep.tif", "lzw.tif"];
    for name in names.iter().chain(&["jpeg.tif"]) {
        scratch.pass("swap", name, &format!("{name}.npy"), &[]);
    }
    scratch.with_arrays(&format!(
        "{large}for name in {names:?}: same(name, large[..., ::-1])
assert_allclose(np.load('jpeg.tif.npy'), load('jpeg.tif')[..., ::-1].astype(int), atol=3)"
    ));
}

#[test]
fn a_volume_is_every_layer_however_they_are_stored() {
    let scratch = Scratch::new();
    let cube = "cube = random.normal(330, 9, (3, 5, 7)).astype('f4')\n";
    scratch.with_arrays(&format!(
        "{BY_HAND}{cube}def write(name, data=cube, **options): tifffile.imwrite(name, data, **{{'photometric': 'minisblack', **options}})
write('pages.tif', metadata=None); write('big.tif', bigtiff=True, byteorder='>', compression='zlib')
write('imagej.tif', imagej=True, truncate=True); write('shaped.tif', truncate=True); write('ome.tif', ome=True)
write('blocks.tif', volumetric=True, tile=(2, 16, 16)); write('slices.tif', volumetric=True, rowsperstrip=2)
write('colours.tif', photometric='rgb', planarconfig='separate')
by_hand('halide.tif', cube.tobytes(), 7, 5, 32, {{262: 1, 284: 2, 339: 3, 32997: 3}})
write('thumbnail.tif', metadata=None); write('thumbnail.tif', grey[:2], append=True, subfiletype=1, metadata=None)
write('uneven.tif', metadata=None); write('uneven.tif', cube[0, :2], append=True, metadata=None)
for kind in ['imagej', 'ome', 'shaped']: write(f'two-{{kind}}.tif', np.stack([cube, cube]), **{{kind: True}})
open('cut.tif', 'wb').write(open('big.tif', 'rb').read()[:-200])"
    ));
    let kinds = "pages big imagej shaped ome blocks slices colours halide thumbnail";
    for kind in kinds.split(' ') {
        let outcome = scratch.copy_volume(&format!("{kind}.tif"), &format!("{kind}.npy"));
        assert_eq!(outcome.succeeds().stderr, "", "{kind}");
    }
    scratch.copy_volume("pages.npy", "written.tif").succeeds();
    scratch.refuses("f32", "halide.tif", &["several pictures"]);
    scratch.copy_volume("uneven.tif", "no.npy").fails(1, &["page 4", "no volume"]);
    scratch.copy_volume("cut.tif", "no.npy").fails(1, &["cut short"]);
    for kind in ["imagej", "ome", "shaped"] {
        scratch.copy_volume(&format!("two-{kind}.tif"), "no.npy").fails(1, &["several axes"]);
    }
    scratch.with_arrays(&format!(
        "{cube}for kind in {kinds:?}.split(): same(kind, cube)
assert_array_equal(tifffile.imread('written.tif'), cube, strict=True)"
    ));
}

#[test]
fn every_type_is_written_with_its_values() {
    let scratch = Scratch::new();
    let each = "for ty, dtype in dict(i16='i2', u32='u4', i32='i4', i64='i8').items():
    ends = np.iinfo(dtype); array = np.array([[ends.min, ends.max], [7, ends.max - 1]], dtype)\n";
    scratch.with_arrays(&format!("{each}    np.save(ty + '.npy', array)"));
    for ty in ["i16", "u32", "i32", "i64"] {
        scratch.copy(ty, &format!("{ty}.npy"), &format!("{ty}.tif"), &[]);
        scratch.import(ty, &[&format!("{ty}.tif")], &[]);
    }
    scratch.with_arrays(&format!(
        "{each}    assert_array_equal(tifffile.imread(ty + '.tif'), array, strict=True); same(ty + '.tif', array)"
    ));
}

#[test]
fn a_kind_that_is_not_read_is_named() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "tifffile.imwrite('xz.tif', grey, compression='lzma'); tifffile.imwrite('complex.tif', real.astype('c8'))
tifffile.imwrite('lab.tif', rgb, photometric='cielab')",
    );
    scratch.refuses("u8", "xz.tif", &["compression, LZMA", "LZW"]);
    scratch.refuses("u8", "complex.tif", &["complex", ".npy"]);
    scratch.refuses("u8", "lab.tif", &["CIELab", "grey or RGB"]);
}
