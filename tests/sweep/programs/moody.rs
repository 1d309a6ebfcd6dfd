//! Designs that misbehave on request.

use std::sync::atomic::{AtomicU8, Ordering};
use std::{env, fs, process, thread};

use stencl::prelude::*;

#[stencil]
fn add(src: u8, amount: u8) -> u8 {
    src.wrapping_add(amount)
}

/// Adds the variable `AMOUNT`, which stands for an edit of the source. With `MENDED`, all moods are calm.
/// With `ROUNDABOUT`, it takes two stages to the same result.
#[pipeline]
fn moody(src: Image<u8>, #[default(String::new())] mood: String) -> Result<Image<u8>, String> {
    static BUILDS: AtomicU8 = AtomicU8::new(0);
    let mut amount = env::var("AMOUNT").map_or(1, |text| text.parse().unwrap());
    match mood.as_str() {
        _ if env::var_os("MENDED").is_some() => {}
        "panic" => panic!("out of sorts"),
        "abort" => process::abort(),
        "hang" => {
            fs::write("hanging", process::id().to_string()).unwrap();
            loop {
                thread::park();
            }
        }
        "chatty" => print!("{{\"Ok\": half a line"),
        // No device can agree with a reference that changes each time.
        "fickle" => amount = BUILDS.fetch_add(1, Ordering::Relaxed) | 128,
        _ if mood.contains('!') => return Err(mood),
        _ => {}
    }
    let is_roundabout = env::var_os("ROUNDABOUT").is_some();
    Ok(if is_roundabout { add(add(src, 9), amount.wrapping_sub(9)) } else { add(src, amount) })
}

fn main() -> process::ExitCode {
    stencl::main![moody]
}
