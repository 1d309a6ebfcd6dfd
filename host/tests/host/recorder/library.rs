//! An OpenCL loader that notes some calls in the file `$CALLS`, and passes them on to the real one.
//! It is linked to that, so every other function is found there.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_void};
use std::io::Write;
use std::{env, fs, mem};

/// Every handle, pointer and size.
type Word = usize;

unsafe extern "C" {
    fn dlsym(library: *const c_void, name: *const c_char) -> *const c_void;
}
const NEXT_LIBRARY: *const c_void = usize::MAX as _;

fn note(call: &str, words: &[Word]) {
    let words: String = words.iter().map(|word| format!(" {word}")).collect();
    let file = fs::File::options().create(true).append(true).open(env::var("CALLS").unwrap());
    file.unwrap().write_all(format!("{call}{words}\n").as_bytes()).unwrap();
}

unsafe fn at(address: Word) -> Word {
    if address == 0 { 0 } else { unsafe { (address as *const Word).read_unaligned() } }
}

/// Each function notes its words once the real one has given `$result`.
macro_rules! record {
    ($result:ident; $($name:ident($($parameter:ident: $ty:ty),*) -> $gives:ty => $call:literal $words:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> $gives {
            unsafe {
                let real = dlsym(NEXT_LIBRARY, concat!(stringify!($name), "\0").as_ptr().cast());
                let real: extern "C" fn($($ty),*) -> $gives = mem::transmute(real);
                let $result = real($($parameter),*);
                note($call, &$words);
                $result
            }
        }
    )*};
}

record! { result;
    clCreateBuffer(context: Word, flags: u64, bytes: Word, host: Word, status: Word) -> Word
        => "create" [result];
    clSetKernelArg(kernel: Word, index: u32, bytes: Word, value: Word) -> i32
        => "pass" [kernel, index as Word, if bytes == size_of::<Word>() { at(value) } else { 0 }];
    clEnqueueMigrateMemObjects(queue: Word, count: u32, buffers: Word, flags: u64, waits: u32, after: Word, event: Word) -> i32
        => "migrate" [at(buffers), flags as Word, at(event), result as Word];
    clWaitForEvents(count: u32, events: Word) -> i32
        => "waited" [at(events)];
    clEnqueueNDRangeKernel(queue: Word, kernel: Word, axes: u32, offset: Word, global: Word, local: Word, waits: u32, after: Word, event: Word) -> i32
        => "run" [kernel];
    clEnqueueWriteBuffer(queue: Word, buffer: Word, blocks: u32, offset: Word, bytes: Word, host: Word, waits: u32, after: Word, event: Word) -> i32
        => "write" [buffer, offset, host, bytes];
    clEnqueueReadBuffer(queue: Word, buffer: Word, blocks: u32, offset: Word, bytes: Word, host: Word, waits: u32, after: Word, event: Word) -> i32
        => "read" [buffer, offset, host, bytes];
}
