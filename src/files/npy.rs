//! NumPy's `.npy` arrays, whose values pass unchanged.

use npyz::num_complex::Complex;
use npyz::{AutoSerialize, DType, NpyFile, NpyHeader, Order, WriteOptions, WriterBuilder};
use stencl_manifest::{Buffer, Element, Frame, ScalarType, with_element};

use super::Fault;
use super::claims::claimed_for;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// A plain array's header has two, and each that nests doubles the time of `npyz`'s parser.
const MAX_BRACKETS: usize = 8;
const DAMAGED_HEADER: &str = "its .npy header is damaged or cut short";

/// A fixed-point port takes floats, or else its own steps.
pub(super) fn decode(bytes: &[u8], port: &Buffer) -> Result<Frame, Fault> {
    let (header, data) = header(bytes)?;
    let frame = read_array(header, data, port)?;
    if data.len() > frame.bytes().len() {
        return Err("it goes on past the array that its header describes; give each array a file of its own".into());
    }
    Ok(frame)
}

fn read_array(header: NpyHeader, data: &[u8], port: &Buffer) -> Result<Frame, Fault> {
    match (&*numpy_name(&header.dtype()), port.element, port.channels) {
        ("complex64", ScalarType::F32, 2) => return read_complex::<f32>(header, data, port),
        ("complex128", ScalarType::F64, 2) => return read_complex::<f64>(header, data, port),
        (found @ ("complex64" | "complex128"), ty, 2) if ty.is_float() => {
            let wanted = format!("complex{}", 2 * ty.bits());
            return Err(format!("it holds {found}, and the port takes pairs of {ty}; save it with .astype(\"{wanted}\")").into());
        }
        _ => {}
    }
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
    let size = claimed_for(port.extent, sides(header.shape(), port)?, room)?;
    let is_native = header.dtype() == with_element!(element, T => T::default_dtype());
    let file = NpyFile::with_header(header, data);
    let mut frame = Frame::zeroed_channels(element, size, port.channels);
    // Only a `bool` has bytes that are no value.
    if let Some(data) = data.get(..frame.bytes().len())
        && (is_native && file.order() == Order::C && element != ScalarType::Bool)
    {
        frame.bytes_mut().copy_from_slice(data);
        return Ok(frame);
    }
    with_element!(element, T => {
        let elements = frame.pixels_mut::<T>().expect("the type is the frame's own");
        in_row_order(file, |at, value| elements[at] = value)?
    });
    Ok(frame)
}

fn read_complex<T: Element>(header: NpyHeader, data: &[u8], port: &Buffer) -> Result<Frame, Fault>
where
    Complex<T>: npyz::Deserialize,
{
    let shape = [header.shape(), &[2]].concat();
    let size =
        claimed_for(port.extent, sides(&shape, port)?, data.len() / size_of::<Complex<T>>())?;
    let mut frame = Frame::zeroed_channels(T::TYPE, size, 2);
    let pairs = frame.pixels_mut::<T>().expect("the type is the frame's own").as_chunks_mut().0;
    in_row_order(NpyFile::with_header(header, data), |at, Complex { re, im }| {
        pairs[at] = [re, im]
    })?;
    Ok(frame)
}

pub(super) fn stored_type(bytes: &[u8]) -> Option<ScalarType> {
    scalar_type(&header(bytes).ok()?.0.dtype())
}

/// Columns, rows and layers, if `bytes` start with the header of an array for `port`.
pub(super) fn stated_sides(bytes: &[u8], port: &Buffer) -> Option<[u64; 3]> {
    let (header, _) = header(bytes).ok()?;
    let parts = numpy_name(&header.dtype()).starts_with("complex").then_some(2);
    sides(&[header.shape(), parts.as_slice()].concat(), port).ok()
}

/// The header, and what follows it.
fn header(bytes: &[u8]) -> Result<(NpyHeader, &[u8]), Fault> {
    let (text, data) = split_header(bytes)?;
    // `npyz` wants the newline last, which Halide puts before the padding. Python 2 wrote `3L` and `u'<f4'`.
    let text = String::from_utf8_lossy(text).replace("u'", "'");
    let pieces = text.trim_end_matches([' ', '\n', '\r', '\0']).split_inclusive('L');
    let plain = |piece| {
        let is_number = |word: &&str| word.ends_with(|c: char| c.is_ascii_digit());
        str::strip_suffix(piece, 'L').filter(is_number).unwrap_or(piece)
    };
    let text: String = pieces.map(plain).chain(["\n"]).collect();
    let tidy = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    Ok((NpyHeader::from_reader(&tidy[..]).map_err(|_| DAMAGED_HEADER)?, data))
}

/// Columns, rows and layers of an array for `port`.
fn sides(shape: &[u64], port: &Buffer) -> Result<[u64; 3], Fault> {
    let misfit = |axes| format!("its shape is {shape:?}, and the port takes {axes}").into();
    port.sides(shape).map_err(misfit)
}

/// `npyz` would allocate whatever length a header states, and parse it to any depth.
fn split_header(bytes: &[u8]) -> Result<(&[u8], &[u8]), Fault> {
    let (length, rest) = match bytes.strip_prefix(MAGIC).ok_or("it is no .npy file")? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Err(DAMAGED_HEADER.into()),
    };
    let parts = rest.split_at_checked(length as usize);
    let (header, data) = parts.ok_or("it is cut short: too small for the header that it claims")?;
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
        return Err("it holds records, or its header is damaged; save a plain array".into());
    }
    Ok((header, data))
}

/// Hands `put` each value, with the position that it has when the last axis runs fastest.
fn in_row_order<T: npyz::Deserialize>(
    file: NpyFile<&[u8]>,
    mut put: impl FnMut(usize, T),
) -> Result<(), Fault> {
    let (shape, is_reversed) = (file.shape().to_vec(), file.order() == Order::Fortran);
    let step = |(rest, at): (usize, usize), &length: &u64| {
        (rest / length as usize, at * length as usize + rest % length as usize)
    };
    for (index, value) in file.data()?.enumerate() {
        put(if is_reversed { shape.iter().fold((index, 0), step).1 } else { index }, value?);
    }
    Ok(())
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
    format!("{kind}{}", ty.size_field().saturating_mul(8))
}

pub(super) fn encode(frame: &Frame, port: &Buffer) -> Result<Vec<u8>, Fault> {
    let shape = port.shape(frame.size());
    if frame.element() == ScalarType::Bool && frame.pixels::<bool>().is_none() {
        return Err("a bool is neither 0 nor 1".into());
    }
    let mut file = match (frame.element(), port.values.complex) {
        (ScalarType::F32, true) => header_of::<Complex<f32>>(&shape),
        (ScalarType::F64, true) => header_of::<Complex<f64>>(&shape),
        (ty, _) => with_element!(ty, T => header_of::<T>(&shape)),
    }?;
    file.extend_from_slice(frame.bytes());
    Ok(file)
}

/// It states this machine's byte order, so the values follow as they lie in memory.
fn header_of<T: AutoSerialize>(shape: &[u64]) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    drop(WriteOptions::<T>::new().default_dtype().shape(shape).writer(&mut bytes).begin_nd()?);
    Ok(bytes)
}
