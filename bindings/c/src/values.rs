//! The structs that C fills in, and their checked forms.

use std::ffi::{CStr, c_char, c_void};
use std::slice;

use stencl_host::foreign::{Array, mistake};
use stencl_host::{Bindings, Error, Scalar, ScalarType, Size};

/// The type of an element. A `STENCL_BOOL` is one byte, and any but 0 is true.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant is the Rust type of its name")]
pub enum StenclType {
    StenclBool = 1,
    StenclU8,
    StenclU16,
    StenclU32,
    StenclU64,
    StenclI8,
    StenclI16,
    StenclI32,
    StenclI64,
    StenclF32,
    StenclF64,
}

/// Each number for a type. C may pass any other, so the structs hold plain integers.
const TYPES: [(StenclType, ScalarType); 11] = [
    (StenclType::StenclBool, ScalarType::Bool),
    (StenclType::StenclU8, ScalarType::U8),
    (StenclType::StenclU16, ScalarType::U16),
    (StenclType::StenclU32, ScalarType::U32),
    (StenclType::StenclU64, ScalarType::U64),
    (StenclType::StenclI8, ScalarType::I8),
    (StenclType::StenclI16, ScalarType::I16),
    (StenclType::StenclI32, ScalarType::I32),
    (StenclType::StenclI64, ScalarType::I64),
    (StenclType::StenclF32, ScalarType::F32),
    (StenclType::StenclF64, ScalarType::F64),
];

/// How pixels lie in memory: row after row, and layer after layer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct StenclLayout {
    /// A `StenclType`.
    pub element: u32,
    /// The columns, or the entries of a list.
    pub width: u32,
    /// The rows.
    pub height: u32,
    /// The layers of a volume, and otherwise 1.
    pub layers: u32,
    /// The elements of a pixel, which lie side by side.
    pub channels: u32,
    /// The bytes from the start of one row to the next, or 0 if there are no gaps.
    pub pitch: usize,
}

/// The pixels for an input port.
#[repr(C)]
#[derive(Debug)]
pub struct StenclInput {
    /// The port's name.
    pub name: *const c_char,
    /// The first element.
    pub data: *const c_void,
    /// How the others follow it.
    pub layout: StenclLayout,
}

/// The room for an output port.
#[repr(C)]
#[derive(Debug)]
pub struct StenclOutput {
    /// The port's name.
    pub name: *const c_char,
    /// The first element.
    pub data: *mut c_void,
    /// How the others follow it. A list is one row of its capacity.
    pub layout: StenclLayout,
    /// A run sets this to the number of pixels in its result: for a list, the entries found.
    pub count: usize,
}

/// The value of a run-time argument.
#[repr(C)]
#[derive(Debug)]
pub struct StenclArgument {
    /// The argument's name.
    pub name: *const c_char,
    /// Where the value is.
    pub value: *const c_void,
    /// Its `StenclType`.
    pub element: u32,
}

impl StenclLayout {
    pub(crate) fn without_gaps(element: ScalarType, size: Size, channels: u32) -> Self {
        let (number, _) = TYPES.iter().find(|(_, ty)| *ty == element).expect("each has a number");
        let Size { width, height, layers } = size;
        Self { element: *number as u32, width, height, layers, channels, pitch: 0 }
    }

    /// # Safety
    /// As for [`text`].
    pub(crate) unsafe fn array<'a>(
        self,
        name: *const c_char,
        data: *mut c_void,
    ) -> Result<Array<'a>, Error> {
        let Self { element, width, height, layers, channels, pitch } = self;
        // SAFETY: the caller answers for it.
        let name = unsafe { text(name, "the name of a port") }?;
        let (element, size) = (scalar_type(element, name)?, Size { width, height, layers });
        Ok(Array { name, data: data.cast(), element, size, channels, pitch })
    }
}

/// # Safety
/// As for [`items`], and each name is as for [`text`].
pub(crate) unsafe fn inputs<'a>(
    first: *const StenclInput,
    count: usize,
) -> Result<Vec<Array<'a>>, Error> {
    // SAFETY: the caller answers for all of it.
    unsafe {
        let all = items(first, count, "inputs")?.iter();
        all.map(|input| input.layout.array(input.name, input.data.cast_mut())).collect()
    }
}

/// # Safety
/// As for [`inputs`], and each value is null or of its stated type.
pub(crate) unsafe fn arguments(
    first: *const StenclArgument,
    count: usize,
) -> Result<Bindings<'static>, Error> {
    let mut bindings = Bindings::new();
    // SAFETY: the caller answers for the array.
    for argument in unsafe { items(first, count, "arguments") }? {
        // SAFETY: and for the name.
        let name = unsafe { text(argument.name, "the name of an argument") }?;
        let ty = scalar_type(argument.element, name)?;
        if bindings.given(name).is_some() {
            return Err(mistake(format!("the argument `{name}` was given twice")));
        }
        check_pointer(argument.value, &format!("the value of `{name}`"))?;
        let value = argument.value;
        // SAFETY: and for the value.
        let bits = unsafe {
            match ty.bytes() {
                1 => value.cast::<u8>().read().into(),
                2 => value.cast::<u16>().read_unaligned().into(),
                4 => value.cast::<u32>().read_unaligned().into(),
                _ => value.cast::<u64>().read_unaligned(),
            }
        };
        bindings = bindings.argument(name, Scalar::from_raw(ty, bits));
    }
    Ok(bindings)
}

/// # Safety
/// `first` is null, or starts so many items.
pub(crate) unsafe fn items<'a, T>(
    first: *const T,
    count: usize,
    what: &str,
) -> Result<&'a [T], Error> {
    if count == 0 {
        return Ok(&[]);
    }
    check_pointer(first, &format!("`{what}`"))?;
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(mistake(format!("the count of `{what}` is negative or too large")));
    }
    // SAFETY: the caller answers for the rest.
    Ok(unsafe { slice::from_raw_parts(first, count) })
}

/// # Safety
/// `start` is null, or a string that ends in a zero.
pub(crate) unsafe fn text<'a>(start: *const c_char, what: &str) -> Result<&'a str, Error> {
    check_pointer(start, what)?;
    // SAFETY: the caller answers for the rest.
    unsafe { CStr::from_ptr(start) }.to_str().map_err(|_| mistake(format!("{what} is not UTF-8")))
}

/// Refuses a pointer that cannot lead to a `T`.
pub(crate) fn check_pointer<T>(pointer: *const T, what: &str) -> Result<(), Error> {
    match pointer {
        _ if pointer.is_null() => Err(mistake(format!("{what} is a null pointer"))),
        _ if !pointer.is_aligned() => Err(mistake(format!("{what} is misaligned"))),
        _ => Ok(()),
    }
}

fn scalar_type(number: u32, name: &str) -> Result<ScalarType, Error> {
    let found = TYPES.iter().find(|(known, _)| *known as u32 == number).map(|&(_, ty)| ty);
    found.ok_or_else(|| {
        mistake(format!("the element of `{name}` is {number}, which is no StenclType"))
    })
}
