//! A header that claims gigabytes is refused within 200 MB of address space. `mistakes` has the
//! plainest of each format.

use crate::support::{Scratch, run};

#[test]
fn no_kind_of_claim_is_allocated() {
    let scratch = Scratch::new();
    scratch.write("a.y4m", "YUV4MPEG2 W30000 H30000 Cmono\nFRAME\nabc");
    scratch.write("a.rctd", [2u32, 1000, 1000, 1000, 0, 0].map(u32::to_le_bytes).concat());
    scratch.write("a.ppm", [&b"P6 8000 8000 65535\n"[..], &vec![0; 8 << 20]].concat());
    scratch.with_arrays(
        "import struct, zlib
noise = random.integers(0, 256, (400, 400, 4), np.uint8)
def claim(name, array, tags, **options):
    tifffile.imwrite(name, array, byteorder='<', **options)
    with tifffile.TiffFile(name, mode='r+') as f:
        for tag, value in tags.items(): f.pages[0].tags[tag].overwrite(value, dtype='I')
sides = lambda side: dict.fromkeys(['ImageWidth', 'ImageLength', 'RowsPerStrip'], side)
claim('plain.tif', noise, sides(10000)); claim('packed.tif', noise, sides(10000), compression='zlib', rowsperstrip=400)
claim('tile.tif', grey, dict(TileWidth=1 << 30), tile=(16, 16)); claim('tag.tif', grey, {})
with tifffile.TiffFile('tag.tif') as f: at = f.pages[0].tags['StripOffsets'].offset
with open('tag.tif', 'r+b') as f: f.seek(at + 4); f.write(struct.pack('<I', 8_000_000))
for name, sides in dict(deep=(30000, 30000), packed=(10000, 10000), row=(100_000_000, 1)).items():
    save(name + '.png', noise); png = bytearray(open(name + '.png', 'rb').read())
    png[16:24] = struct.pack('>II', *sides); png[29:33] = struct.pack('>I', zlib.crc32(png[12:29]))
    open(name + '.png', 'wb').write(png)",
    );
    let cases = [
        ("a.y4m", "cut short"),
        ("a.rctd", "cut short"),
        ("a.ppm", "cut short"),
        ("plain.tif", "cut short"),
        ("tag.tif", "cut short"),
        ("tile.tif", "sides of 1 to"),
        ("deep.png", "cut short"),
        ("row.png", "sides of 1 to"),
        // These could hold what they claim, if it were flat.
        ("packed.tif", "no memory"),
        ("packed.png", "no memory"),
    ];
    for (file, cause) in cases {
        let job = match file {
            "a.rctd" => "backproject --out slice=b.png --in views",
            "a.y4m" => "sobel --out dst=b.y4m --in src",
            _ => "sobel --out dst=b.png --in src",
        };
        let mut limited = scratch.command("prlimit", "--as=200000000");
        let line = format!("run {job}={file} --device reference");
        limited.arg(env!("CARGO_BIN_EXE_stencl")).args(line.split(' '));
        run(&mut limited).fails(1, &[file, cause]);
    }
}
