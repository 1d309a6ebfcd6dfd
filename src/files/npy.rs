//! NumPy's `.npy` arrays, whose values pass unchanged.

use npyz::{AutoSerialize, DType, NpyFile, NpyHeader, Order, WriteOptions, WriterBuilder};
use stencl_manifest::{Buffer, Element, Frame, ScalarType, Size, with_element};

use super::{Fault, claimed_size, frame_of};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// A fixed-point port takes floats, or else its own steps.
pub(super) fn decode(bytes: &[u8], port: &Buffer) -> Result<Frame, Fault> {
    let (header, data) = header(bytes)?;
    let is_fixed = port.values.point.is_some();
    let suits = |ty: &ScalarType| *ty == port.element || (is_fixed && ty.is_float());
    let Some(element) = scalar_type(&header.dtype()).filter(suits) else {
        let taken = if is_fixed { ScalarType::F64 } else { port.element };
        let (found, wanted) =
            (numpy_name(&header.dtype()), with_element!(taken, T => name_of::<T>()));
        let fix = format!("save it with .astype(\"{wanted}\")");
        return Err(format!("it holds {found}, and the port takes {taken}; {fix}").into());
    };
    let room = data.len() / element.bytes() / port.channels as usize;
    let size = claimed_size(sides(header.shape(), port)?, room)?;
    with_element!(element, T => read::<T>(NpyFile::with_header(header, data), size, port.channels))
}

pub(super) fn stored_type(bytes: &[u8]) -> Option<ScalarType> {
    scalar_type(&header(Some(bytes).filter(|bytes| bytes.starts_with(MAGIC))?).ok()?.0.dtype())
}

fn header(mut bytes: &[u8]) -> Result<(NpyHeader, &[u8]), Fault> {
    check_header_length(bytes)?;
    let header = NpyHeader::from_reader(&mut bytes);
    Ok((header.map_err(|_| "its .npy header is damaged or cut short")?, bytes))
}

/// Columns, rows and layers of an array for `port`.
fn sides(shape: &[u64], port: &Buffer) -> Result<[u64; 3], Fault> {
    let (channels, table) = (u64::from(port.channels), port.extent.fixed());
    let axes = if channels == 1 { Some(shape) } else { shape.strip_suffix(&[channels]) };
    match (axes, table) {
        (Some(&[rows, columns]), _) => Ok([columns, rows, 1]),
        (Some(&[layers, rows, columns]), _) if port.extent.is_volume() => {
            Ok([columns, rows, layers])
        }
        (Some(&[entries]), Some(table)) if entries == table.pixels() as u64 => {
            Ok([table.width.into(), table.height.into(), 1])
        }
        (Some(&[entries]), Some(_)) => Ok([entries, 1, 1]),
        _ => {
            let layers = if port.extent.is_volume() { "layers, " } else { "" };
            let channels = if channels > 1 { format!(", {channels}") } else { String::new() };
            Err(format!(
                "its shape is {shape:?}, and the port takes ({layers}rows, columns{channels})"
            )
            .into())
        }
    }
}

/// From version 2 on a header states its own length in 32 bits, which `npyz` would allocate.
fn check_header_length(bytes: &[u8]) -> Result<(), Fault> {
    match bytes[MAGIC.len()..] {
        [2 | 3, _, a, b, c, d, ..] if u32::from_le_bytes([a, b, c, d]) as usize > bytes.len() => {
            Err("it is cut short: too small for the header that it claims".into())
        }
        _ => Ok(()),
    }
}

fn read<T: Element + npyz::Deserialize>(
    file: NpyFile<&[u8]>,
    size: Size,
    channels: u32,
) -> Result<Frame, Fault> {
    let is_transposed = file.order() == Order::Fortran;
    let axes: Vec<_> =
        file.shape().iter().zip(file.strides()).map(|(&a, &b)| (a as usize, b as usize)).collect();
    let stored = |index: usize| {
        let step = |(rest, at): (usize, usize), &(length, stride): &(usize, usize)| {
            (rest / length, at + rest % length * stride)
        };
        if is_transposed { axes.iter().rfold((index, 0), step).1 } else { index }
    };
    let values: Vec<T> = file.into_vec()?;
    Ok(frame_of(T::TYPE, size, channels, (0..values.len()).map(|at| values[stored(at)].into())))
}

fn scalar_type(dtype: &DType) -> Option<ScalarType> {
    let name = numpy_name(dtype);
    ScalarType::ALL.into_iter().find(|&ty| with_element!(ty, T => name_of::<T>()) == name)
}

fn name_of<T: AutoSerialize>() -> String {
    numpy_name(&T::default_dtype())
}

/// A type as NumPy's users write it, whatever its byte order.
fn numpy_name(dtype: &DType) -> String {
    let DType::Plain(ty) = dtype else { return "records".to_owned() };
    let kind = match ty.type_char().to_str() {
        "b" => return "bool".to_owned(),
        "u" => "uint",
        "i" => "int",
        "f" => "float",
        "c" => "complex",
        _ => return dtype.descr(),
    };
    format!("{kind}{}", ty.size_field() * 8)
}

pub(super) fn encode(frame: &Frame, port: &Buffer) -> Result<Vec<u8>, Fault> {
    let Size { width, height, layers } = frame.size();
    let mut shape = match port.extent.fixed() {
        Some(table) if table.pixels() == 1 && port.count.is_none() => vec![],
        Some(table) if table.height == 1 => vec![width],
        _ if port.extent.is_volume() => vec![layers, height, width],
        _ => vec![height, width],
    };
    shape.extend(Some(frame.channels()).filter(|&channels| channels > 1));
    let shape: Vec<_> = shape.into_iter().map(u64::from).collect();
    with_element!(frame.element(), T => write::<T>(frame, &shape))
}

fn write<T: Element + AutoSerialize>(frame: &Frame, shape: &[u64]) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    let options = WriteOptions::<T>::new().default_dtype().shape(shape);
    let mut writer = options.writer(&mut bytes).begin_nd()?;
    writer.extend(frame.pixels::<T>().ok_or("a bool is neither 0 nor 1")?.iter().copied())?;
    writer.finish()?;
    Ok(bytes)
}
