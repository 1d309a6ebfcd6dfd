//! Hands a parser and its sample to libFuzzer, which `scripts/soak fuzz` links into the test program.

#![allow(unsafe_code, reason = "libFuzzer has only a C interface")]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs, process, ptr, slice, thread};

type Callback = extern "C" fn(*const u8, usize) -> c_int;
type Driver = unsafe extern "C" fn(*mut c_int, *mut *const *const c_char, Callback) -> c_int;
type Parser = Box<dyn Fn(&[u8]) -> bool + Send>;

static CALLS: AtomicUsize = AtomicUsize::new(0);
static INPUTS: AtomicUsize = AtomicUsize::new(0);
static PARSER: Mutex<Option<Parser>> = Mutex::new(None);

/// What the soak asks of the one test that runs.
pub struct Request {
    /// It gets a folder for each call's corpus, named by the call's number.
    corpora: PathBuf,
    /// The call to fuzz, if any.
    call: Option<usize>,
}

impl Request {
    pub fn of_the_soak() -> Option<Self> {
        let call = env::var("STENCL_FUZZ_CALL").ok().map(|call| call.parse().unwrap());
        Some(Self { corpora: env::var_os("STENCL_FUZZ_CORPORA")?.into(), call })
    }

    /// Starts this call's corpus with `sample`. If it is the call to fuzz, libFuzzer ends the process.
    pub fn serve(
        &self,
        sample: &[u8],
        accepts: impl Fn(&[u8]) -> bool + Send + 'static,
        patience: Duration,
    ) {
        let call = CALLS.fetch_add(1, Relaxed);
        let corpus = self.corpora.join(call.to_string());
        fs::create_dir_all(&corpus)
            .and_then(|()| fs::write(corpus.join("sample"), sample))
            .unwrap();
        if self.call == Some(call) {
            *PARSER.lock().unwrap() = Some(Box::new(accepts));
            thread::spawn(move || abort_a_hang(patience));
            drive(&env::var("STENCL_FUZZ_ARGUMENTS").unwrap());
        }
    }
}

/// libFuzzer's own alarm works only on the main thread. It saves the input of an abort on any.
fn abort_a_hang(patience: Duration) {
    loop {
        let before = INPUTS.load(Relaxed);
        thread::sleep(patience);
        if INPUTS.load(Relaxed) == before {
            eprintln!("this input hangs the parser");
            process::abort();
        }
    }
}

/// A panic cannot leave this function, so it aborts.
extern "C" fn try_input(start: *const u8, length: usize) -> c_int {
    INPUTS.fetch_add(1, Relaxed);
    // SAFETY: libFuzzer passes an array of its own, also for no bytes, and keeps it during the call.
    PARSER.lock().unwrap().as_ref().unwrap()(unsafe { slice::from_raw_parts(start, length) });
    0
}

/// Runs libFuzzer with an argument from each of the `lines`.
fn drive(lines: &str) {
    unsafe extern "C" {
        fn dlsym(library: *mut c_void, name: *const c_char) -> Option<Driver>;
    }
    // SAFETY: the name is a string, and is that of a function of this type.
    let driver = unsafe { dlsym(ptr::null_mut(), c"LLVMFuzzerRunDriver".as_ptr()) };
    let driver = driver.expect("only `scripts/soak fuzz` links libFuzzer");
    let words = ["libFuzzer"].into_iter().chain(lines.lines());
    let words: Vec<_> = words.map(|word| CString::new(word).unwrap()).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
    // SAFETY: these are a count and a list of strings as `main` gets them, and they outlive the call.
    unsafe { driver(&mut (words.len() as c_int), &mut pointers.as_ptr(), try_input) };
}
