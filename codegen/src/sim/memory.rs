//! Buffers, and the banks that serve them one burst at a time.

use std::borrow::Cow;

use stencl_manifest::{Bound, Element, Frame, Role, with_element};

use crate::stream::{Options, Plan};

/// A bank's least access. With no board, a bank moves as much each cycle.
const ACCESS_BYTES: f64 = 64.0;

/// How fast a bank is, in the kernels' cycles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BankTiming {
    /// The peak rate.
    pub bytes_per_cycle: f64,
    /// From a request to its first word.
    pub latency: f64,
    /// What is lost between two bursts.
    pub gap: f64,
}

impl BankTiming {
    /// The board's banks at the plan's clock. With no board, one 512-bit word a cycle and no delay.
    pub fn of(options: &Options) -> Self {
        let Some((board, mhz)) = options.board.as_ref().zip(options.clock_mhz()) else {
            return Self { bytes_per_cycle: ACCESS_BYTES, latency: 0.0, gap: 0.0 };
        };
        let (memory, ghz) = (&board.memory, f64::from(mhz) / 1000.0);
        Self {
            bytes_per_cycle: memory.bank_gb_per_s / ghz,
            latency: memory.latency_ns * ghz,
            gap: memory.burst_gap_ns * ghz,
        }
    }

    /// The cycles for which a burst of `bytes` keeps its bank busy.
    pub fn busy(self, bytes: f64) -> f64 {
        self.gap + bytes.max(ACCESS_BYTES) / self.bytes_per_cycle
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Bank {
    free_at: f64,
    pub busy: f64,
    pub bytes: u64,
}

pub(super) struct Memory<'a> {
    pub now: u64,
    pub timing: BankTiming,
    pub banks: Vec<Bank>,
    /// Each buffer's position in `banks`. One that has no bank gets its own.
    pub homes: Vec<usize>,
    frames: Vec<Cow<'a, Frame>>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(plan: &Plan<'_>, bound: &Bound<'a>) -> Self {
        let mut inputs = bound.frames.iter();
        let frames = plan.buffers.iter().map(|buffer| match buffer.role {
            Role::Input => Cow::Borrowed(*inputs.next().expect("each input is bound")),
            _ => Cow::Owned(Frame::zeroed(buffer.element, bound.size)),
        });
        let homes = plan.buffers.iter().zip(0..).map(|(buffer, own)| buffer.bank.unwrap_or(own));
        let homes: Vec<_> = homes.map(|bank| bank as usize).collect();
        let banks = vec![Bank::default(); homes.iter().max().map_or(0, |last| last + 1)];
        Self {
            now: 0,
            timing: BankTiming::of(&plan.options),
            banks,
            homes,
            frames: frames.collect(),
        }
    }

    /// Queues a burst at a buffer's bank, and gives the cycle at which its first word is through.
    pub(super) fn request(&mut self, buffer: usize, bytes: u32) -> f64 {
        let bank = &mut self.banks[self.homes[buffer]];
        let (start, busy) = (bank.free_at.max(self.now as f64), self.timing.busy(bytes.into()));
        *bank = Bank {
            free_at: start + busy,
            busy: bank.busy + busy,
            bytes: bank.bytes + u64::from(bytes),
        };
        start + self.timing.gap + self.timing.latency
    }

    /// The pixels from `[x, y]` on. Around the frame it repeats if `periodic`, and is zero if not.
    pub(super) fn load(&self, buffer: usize, [x, y]: [i32; 2], periodic: bool, out: &mut [u64]) {
        let frame = &self.frames[buffer];
        let (width, height) = (frame.size().width as i32, frame.size().height as i32);
        with_element!(frame.element(), T => {
            let row = row_bytes::<T>(y.rem_euclid(height), width);
            let row: &[T] = bytemuck::checked::cast_slice(&frame.bytes()[row]);
            for (lane, x) in out.iter_mut().zip(x..) {
                let x = if periodic { x.rem_euclid(width) } else { x };
                *lane = row.get(x as usize).map_or(0, |pixel| pixel.to_raw());
            }
        });
    }

    /// Stores those of `pixels` that lie in the frame, from `[x, y]` on.
    pub(super) fn store(&mut self, buffer: usize, [x, y]: [i32; 2], pixels: &[u64]) {
        let frame = self.frames[buffer].to_mut();
        let width = frame.size().width as i32;
        with_element!(frame.element(), T => {
            let row = &mut frame.bytes_mut()[row_bytes::<T>(y, width)];
            let row: &mut [T] = bytemuck::checked::cast_slice_mut(row);
            for (pixel, &raw) in row[x as usize..].iter_mut().zip(pixels) {
                *pixel = T::from_raw(raw);
            }
        });
    }

    pub(super) fn into_frames(self) -> Vec<Cow<'a, Frame>> {
        self.frames
    }
}

fn row_bytes<T>(y: i32, width: i32) -> std::ops::Range<usize> {
    let bytes = width as usize * size_of::<T>();
    y as usize * bytes..(y as usize + 1) * bytes
}
