//! NumPy's `.npy` arrays, whose values pass unchanged.

use npyz::{AutoSerialize, DType, NpyFile, Order, WriteOptions, WriterBuilder};
use stencl_manifest::{Element, Frame, ScalarType, Size, with_element};

use super::{Fault, claimed_size};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) fn decode(bytes: &[u8], element: ScalarType) -> Result<Frame, Fault> {
    check_header_length(bytes)?;
    let mut data = bytes;
    let header = npyz::NpyHeader::from_reader(&mut data)
        .map_err(|_| "its .npy header is damaged or cut short")?;
    let (found, wanted) =
        (numpy_name(&header.dtype()), with_element!(element, T => name_of::<T>()));
    if found != wanted {
        let fix = format!("save it with .astype(\"{wanted}\")");
        return Err(format!("it holds {found}, and the port takes {element}; {fix}").into());
    }
    let &[rows, columns] = header.shape() else {
        let shape = header.shape();
        return Err(format!("its shape is {shape:?}, and the port takes (rows, columns)").into());
    };
    let size = claimed_size(columns, rows, data.len() / element.bytes())?;
    with_element!(element, T => read::<T>(NpyFile::with_header(header, data), size))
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

fn read<T: Element + npyz::Deserialize>(file: NpyFile<&[u8]>, size: Size) -> Result<Frame, Fault> {
    let order = file.order();
    let mut values: Vec<T> = file.into_vec()?;
    if order == Order::Fortran {
        let (columns, rows) = (size.width as usize, size.height as usize);
        values = (0..values.len()).map(|i| values[i % columns * rows + i / columns]).collect();
    }
    Ok(Frame::from_pixels(size, &values))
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

pub(super) fn encode(frame: &Frame) -> Result<Vec<u8>, Fault> {
    with_element!(frame.element(), T => write::<T>(frame))
}

fn write<T: Element + AutoSerialize>(frame: &Frame) -> Result<Vec<u8>, Fault> {
    let shape = [frame.size().height, frame.size().width].map(u64::from);
    let mut bytes = Vec::new();
    let options = WriteOptions::<T>::new().default_dtype().shape(&shape);
    let mut writer = options.writer(&mut bytes).begin_nd()?;
    writer.extend(frame.pixels::<T>().ok_or("a bool is neither 0 nor 1")?.iter().copied())?;
    writer.finish()?;
    Ok(bytes)
}
