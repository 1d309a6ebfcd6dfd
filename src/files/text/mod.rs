//! Numbers as text: rows and columns as in CSV, or one to a line as Rodinia has them.

mod table;

use std::fmt::Write;

use stencl_manifest::{Buffer, Frame, Scalar, ScalarType, Size};

use self::table::Table;
use super::claims::{claimed_for, claimed_size};
use super::levels::ends;
use super::{Fault, Losses, frame_of};

/// Up to here, an `f64` tells each whole number from the next.
const EXACT_WHOLES: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// UTF-8, or what a byte-order mark says, with every line end as `\n`.
pub(crate) fn plain_text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads numbers of type `ty` for `port`. A file with one to a line is a square, or else of `size`.
pub(super) fn decode(
    text: &str,
    port: &Buffer,
    ty: ScalarType,
    size: Option<Size>,
    losses: &mut Losses,
) -> Result<Frame, Fault> {
    let channels = port.channels as usize;
    let known = port.extent.fixed().or(size).map(|size| size.pixels() * channels);
    let takes_pairs = |rows| channels == 2 || known == Some(2 * rows);
    let takes_lines = |rows: usize| match known {
        _ if port.extent.is_sequence() => channels == 1,
        Some(known) => known == rows,
        None => channels != 2 && (rows / channels).isqrt().pow(2) * channels == rows,
    };
    let table = Table::read(text, takes_lines, losses)?;
    if ty.is_float() && !takes_pairs(table.rows()) {
        table.check_commas()?;
    }
    let mut numbers = Vec::new();
    let columns = table.for_each_cell(|cell| value(ty, cell).map(|parsed| numbers.push(parsed)))?;
    let (pixels, rows) = (numbers.len() / channels, numbers.len() / columns);
    let is_listed = columns == 1;
    let has_layers = size.is_some_and(|size| size.layers > 1);
    let size = match (port.extent.fixed(), size) {
        _ if port.extent.is_sequence() && (columns == channels || (channels, rows) == (1, 1)) => {
            claimed_for(port.extent, [pixels as u64, 1, 1], usize::MAX)?
        }
        _ if port.extent.is_sequence() => {
            return Err(
                format!("its lines have {columns} numbers, and an entry has {channels}").into()
            );
        }
        _ if port.extent.is_array() && port.extent.is_volume() => {
            return Err("text does not say the shape of three axes; save it as .npy".into());
        }
        (Some(table), _) if is_listed || rows == 1 => table,
        (None, Some(size))
            if port.extent.follows_frame() && (is_listed || port.extent.is_volume()) =>
        {
            port.extent.at(size)
        }
        _ if !is_listed && !port.extent.is_volume() => {
            claimed_size([columns / channels, rows, 1].map(|n| n as u64), usize::MAX)?
        }
        _ if !port.extent.is_volume() && pixels.isqrt().pow(2) == pixels => {
            claimed_size([pixels.isqrt() as u64, pixels.isqrt() as u64, 1], usize::MAX)?
        }
        _ => {
            let form = if port.extent.is_volume() { "WxHxLAYERS" } else { "WxH" };
            return Err(
                format!("its {rows} lines do not say their shape; give --size {form}").into()
            );
        }
    };
    if size.pixels() * channels != numbers.len() {
        let (found, wanted) = (numbers.len(), size.pixels() * channels);
        let hint = match (port.extent.is_volume(), has_layers) {
            (true, false) => "; give --size WxHxLAYERS".to_owned(),
            (false, true) => format!("; --size has layers, and `{}` has none", port.name),
            _ => String::new(),
        };
        return Err(
            format!("it has {found} numbers, and a size of {size} needs {wanted}{hint}").into()
        );
    }
    let place = |at| if is_listed { line_of(at, size, channels) } else { at };
    Ok(frame_of(ty, size, port.channels, (0..numbers.len()).map(|at| numbers[place(at)])))
}

fn value(ty: ScalarType, cell: &str) -> Result<Scalar, Fault> {
    match Scalar::parse(ty, cell) {
        Ok(parsed)
            if parsed.to_f64().is_infinite() && cell.contains(|c: char| c.is_ascii_digit()) =>
        {
            Err(format!("{cell} is too large for {ty}").into())
        }
        Ok(parsed) => Ok(parsed),
        Err(_) if cell.is_empty() => {
            let or_nan = if ty.is_float() { " or nan" } else { "" };
            Err(format!("a cell is empty; write a number{or_nan} in it").into())
        }
        Err(error) => Ok(whole_number(ty, cell).ok_or(error)?),
    }
}

/// NumPy's `savetxt` writes integers and truth values as it does floats.
fn whole_number(ty: ScalarType, cell: &str) -> Option<Scalar> {
    let number = cell.trim().parse::<f64>().ok().filter(|parsed| parsed.abs() < EXACT_WHOLES)?;
    let ([min, max], whole) = (ends(ty), number as i128);
    (whole as f64 == number && (min..=max).contains(&whole))
        .then(|| Scalar::from_raw(ty, whole as u64))
}

/// Where the element at `index` is in Rodinia's order, in which layers change before columns.
fn line_of(index: usize, size: Size, channels: usize) -> usize {
    let (pixel, in_layer) = (index / channels, size.width as usize * size.height as usize);
    (pixel % in_layer * size.layers as usize + pixel / in_layer) * channels + index % channels
}

/// Each number on a line of its own, after the line's number and a tab.
pub(super) fn encode_lines(frame: &Frame) -> Vec<u8> {
    let channels = frame.channels() as usize;
    let mut order: Vec<_> = (0..frame.size().pixels() * channels).collect();
    order.sort_by_key(|&at| line_of(at, frame.size(), channels));
    let mut text = String::new();
    for (line, at) in order.into_iter().enumerate() {
        writeln!(text, "{line}\t{}", frame.element_at(at)).expect("a string takes any text");
    }
    text.into_bytes()
}

/// The line that names a list's columns, after `first`; nothing if they have no names.
pub(super) fn csv_heading(first: Option<&str>, port: &Buffer) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    // A spreadsheet would run a cell that starts as a formula does.
    let inert = |name: &String| {
        if name.starts_with(char::is_alphanumeric) { name.clone() } else { format!("'{name}") }
    };
    if !port.fields.is_empty() {
        let names = first.map(str::to_owned).into_iter().chain(port.fields.iter().map(inert));
        writer.write_record(names).expect("memory takes any text");
    }
    writer.into_inner().expect("memory takes any text")
}

/// A line for each row, or for each entry of a list. Each starts with `lead`.
pub(super) fn csv_rows(lead: &str, frame: &Frame, port: &Buffer) -> Vec<u8> {
    let pixels =
        if port.count.is_some() || port.extent.is_sequence() { 1 } else { frame.size().width };
    let columns = pixels as usize * frame.channels() as usize;
    // A named column may be a count. Without their points, two would pass for a decimal comma.
    let drops_point = port.fields.len() > 2;
    let mut text = String::new();
    for (value, at) in super::elements(frame).zip(1usize..) {
        let start = if (at - 1).is_multiple_of(columns) { lead } else { "" };
        let end = if at.is_multiple_of(columns) { '\n' } else { ',' };
        write!(text, "{start}{value}").expect("a string takes any text");
        if drops_point && text.ends_with(".0") {
            text.truncate(text.len() - ".0".len());
        }
        text.push(end);
    }
    text.into_bytes()
}
