//! Feeds a parser damaged copies of a good file. Any crate's tests can take it by `#[path]`.

#[path = "fuzz.rs"]
mod fuzz;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use fastrand::Rng;

/// Long enough for a loaded machine; only a hang should reach it.
const PATIENCE: Duration = Duration::from_secs(60);
const NUMBERS: [&str; 9] =
    ["0", "-1", "1", "65536", "4294967295", "18446744073709551615", "1e999", "nan", ""];
const WORDS: [u64; 6] = [0, 1, 0x7fff_ffff, 0xffff_ffff, 1 << 63, u64::MAX];

/// Asserts that `accepts` takes `sample`, and that it neither panics nor hangs on any of `rounds`
/// seeded mutants, of which it must refuse some. `scripts/soak fuzz` makes each call a target of libFuzzer.
pub fn survives_mutants(
    sample: &[u8],
    rounds: u64,
    accepts: impl Fn(&[u8]) -> bool + Send + 'static,
) {
    assert!(accepts(sample), "the undamaged sample is refused");
    if let Some(request) = fuzz::Request::of_the_soak() {
        return request.serve(sample, accepts, PATIENCE);
    }
    let (sender, verdicts) = channel();
    let original = sample.to_vec();
    thread::spawn(move || {
        (0..rounds).try_for_each(|seed| {
            sender.send(catch_unwind(AssertUnwindSafe(|| accepts(&mutant(&original, seed)))))
        })
    });
    let is_refused = |seed: &u64| match verdicts.recv_timeout(PATIENCE) {
        Ok(Ok(is_accepted)) => !is_accepted,
        Err(RecvTimeoutError::Timeout) => panic!("mutant {seed} hangs the parser"),
        _ => panic!("mutant {seed} makes the parser panic"),
    };
    assert_ne!((0..rounds).filter(is_refused).count(), 0, "no damage was noticed");
}

fn mutant(sample: &[u8], seed: u64) -> Vec<u8> {
    let (mut rng, mut bytes) = (Rng::with_seed(seed), sample.to_vec());
    for _ in 0..rng.u32(1..=3) {
        if !bytes.is_empty() {
            damage(&mut bytes, &mut rng);
        }
    }
    bytes
}

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    // Half of the damage goes near the start, where a binary format has its sizes.
    let reach = if rng.bool() { bytes.len().min(512) } else { bytes.len() };
    let at = rng.usize(..reach);
    let end = bytes.len().min(at + rng.usize(1..=64));
    match rng.u32(..8) {
        0 => bytes[at] ^= 1 << rng.u32(..8),
        1 => bytes.truncate(at),
        2 => drop(bytes.drain(at..end)),
        3 => drop(bytes.splice(at..at, bytes[at..end].repeat(rng.usize(1..=40)))),
        4 => {
            let word = WORDS[rng.usize(..WORDS.len())].to_le_bytes();
            let word = word.into_iter().take(if rng.bool() { 4 } else { 8 });
            bytes[at & !3..].iter_mut().zip(word).for_each(|(byte, own)| *byte = own);
        }
        5 => bytes[at] = b"\0\n\r\"',;|<>[]{}=.-\xff"[rng.usize(..18)],
        _ => {
            let start = at + bytes[at..].iter().take_while(|own| !own.is_ascii_digit()).count();
            let digits = bytes[start..].iter().take_while(|own| own.is_ascii_digit()).count();
            bytes.splice(start..start + digits, NUMBERS[rng.usize(..NUMBERS.len())].bytes());
        }
    }
}
