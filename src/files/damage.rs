//! A damaged file is refused or read: never a panic, and never a hang.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::ImageFormat;
use serde_json::json;
use stencl_manifest::{Buffer, Extent, Frame, ScalarType, Size};
use tiff::encoder::{Compression, DeflateLevel, Predictor, TiffEncoder, colortype};
use tiff::tags::{PhotometricInterpretation, Tag};

use super::video::{FrameMemory, PortFile, Source, VideoOptions};
use super::{Format, frame_of, npy, read_from};
use crate::mutate::survives_mutants;

const MUTANTS: u64 = 500;
const SIZE: Size = Size::new(5, 3);

fn port(element: ScalarType, channels: u32) -> Buffer {
    let port = json!({"name": "src", "element": element, "role": "input", "channels": channels});
    serde_json::from_value(port).unwrap()
}

fn volume(element: ScalarType) -> Buffer {
    let mut port = port(element, 1);
    port.extent = Extent::VOLUME;
    port
}

fn ramp(port: &Buffer) -> Frame {
    let values = (0..).map(|at: u32| stencl_manifest::Scalar::from_raw(port.element, at.into()));
    frame_of(port.element, SIZE, port.channels, values)
}

fn written(format: Format, port: &Buffer) -> Vec<u8> {
    format.encode(Path::new("sample"), &ramp(port), port, None).unwrap().0
}

fn survives(sample: &[u8], port: Buffer) {
    survives_at(Some(SIZE), sample, port);
}

fn survives_at(size: Option<Size>, sample: &[u8], port: Buffer) {
    let accepts = move |bytes: &[u8]| read_from(Path::new("mutant"), bytes, &port, size).is_ok();
    survives_mutants(sample, MUTANTS, accepts);
}

#[test]
fn text() {
    let sheet = "\u{feff}# Note\r\nx;y;z\r\n\"1.5\";-2e3;nan\r\n;;\r\n4;5;6;\r\n";
    survives(sheet.as_bytes(), port(ScalarType::F32, 1));
    for format in [Format::Csv, Format::Lines] {
        let port = port(ScalarType::U8, 3);
        survives(&written(format, &port), port);
    }
    let mut fixed = port(ScalarType::I16, 1);
    fixed.values.point = Some(4);
    survives_at(None, b"sep=;\n;a;b;note\n0;1,5;2;left\n1;3;4,25;right\n", fixed);
    let lines = b"0\t1\n1\t2\n2\t3\n3\t4\n";
    survives_at(Some(Size::new(2, 1).with_layers(2)), lines, volume(ScalarType::I32));
}

#[test]
fn arrays() {
    let colour = port(ScalarType::U16, 3);
    let rows = written(Format::Npy, &colour);
    let at = rows.windows(5).position(|window| window == b"False").unwrap();
    survives(&[&rows[..at], b"True ", &rows[at + 5..]].concat(), colour);

    let mut complex = port(ScalarType::F32, 2);
    complex.values.complex = true;
    survives(&written(Format::Npy, &complex), complex);

    let nested = [npy::MAGIC, &[1, 0, 200, 0], &[b'{'; 200]].concat();
    let fault = npy::decode(&nested, &port(ScalarType::U8, 1)).unwrap_err();
    assert!(fault.to_string().contains("damaged"), "{fault}");
}

#[test]
fn pictures() {
    let deep = port(ScalarType::U16, 1);
    for format in [ImageFormat::Png, ImageFormat::Pnm, ImageFormat::Jpeg] {
        survives(&written(Format::Picture(format), &port(ScalarType::U8, 1)), deep.clone());
    }
    survives(b"P6 2 1 100\n\x01\x02\x03\x04\x05\x06", port(ScalarType::F32, 3));
    survives(b"P2\n# Note\n3 1\n1023\n0 341 1023\n", deep);
}

#[test]
fn tiffs() {
    let doubles = port(ScalarType::F64, 3);
    survives(&written(Format::Picture(ImageFormat::Tiff), &doubles), doubles);

    let mut stack = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut stack).unwrap();
    for _ in 0..2 {
        let mut page = encoder.new_image::<colortype::Gray16>(5, 3).unwrap();
        page.encoder().write_tag(Tag::ImageDescription, "ImageJ=1\nimages=2\nslices=2").unwrap();
        page.write_data(&[7; 15]).unwrap();
    }
    survives(stack.get_ref(), volume(ScalarType::U16));

    let mut palette = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new_big(&mut palette).unwrap();
    let mut page = encoder.new_image::<colortype::Gray8>(5, 3).unwrap();
    let model = PhotometricInterpretation::RGBPalette.to_u16();
    page.encoder().write_tag(Tag::PhotometricInterpretation, model).unwrap();
    page.encoder().write_tag(Tag::ColorMap, &[257u16; 768][..]).unwrap();
    page.encoder().write_tag(Tag::Orientation, 6u16).unwrap();
    page.write_data(&[7; 15]).unwrap();
    survives(palette.get_ref(), port(ScalarType::U8, 3));

    for compression in
        [Compression::Lzw, Compression::Packbits, Compression::Deflate(DeflateLevel::Fast)]
    {
        let mut file = Cursor::new(Vec::new());
        let encoder = TiffEncoder::new(&mut file).unwrap().with_compression(compression);
        let mut encoder = encoder.with_predictor(Predictor::Horizontal);
        encoder.write_image::<colortype::CMYK8>(5, 3, &[9; 60]).unwrap();
        survives(file.get_ref(), port(ScalarType::F32, 1));
    }
}

#[test]
fn colour_tables() {
    let mut port = port(ScalarType::U16, 3);
    port.extent = Extent::table(27, 1);
    let entries = "0 0.5 1\n".repeat(10);
    let file = format!("TITLE \"a\"\nLUT_1D_SIZE 2\nLUT_3D_SIZE 2\nDOMAIN_MAX 1 2 1\n{entries}");
    survives(file.as_bytes(), port);
}

struct Nowhere;

impl FrameMemory for Nowhere {
    fn plane(&mut self, _: &str, _: usize) -> Option<&mut [u8]> {
        None
    }

    fn set(&mut self, _: &str, _: usize, _: &Frame) -> crate::failure::Result {
        Ok(())
    }
}

#[test]
fn video() {
    let header = b"YUV4MPEG2 W5 H3 F25:1 C420p10 XYSCSS=420P10\n".to_vec();
    let frame = [&b"FRAME\n"[..], &[1; 2 * (15 + 2 * 6)]].concat();
    let (folder, port) = (tempfile::tempdir().unwrap(), port(ScalarType::U8, 3));
    let read_all = move |bytes: &[u8]| {
        let file = PortFile { path: folder.path().join("mutant.y4m"), ports: vec![port.clone()] };
        fs::write(&file.path, bytes).unwrap();
        let mut source = Source::open(&file, &VideoOptions::default())?;
        while source.start_frame()? {
            source.read(1, &mut Nowhere)?;
        }
        Ok::<_, crate::Failure>(())
    };
    survives_mutants(&[header, frame.repeat(2)].concat(), MUTANTS, move |mutant| {
        read_all(mutant).is_ok()
    });
}
