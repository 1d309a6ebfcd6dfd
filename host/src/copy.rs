//! The yardstick for speed: how long a device takes just to move a design's bytes.

use std::sync::Arc;
use std::time::Duration;

use stencl_manifest::AlignedBytes;

use crate::cl::{Memory, Part, Queue, Range, Transfer};
use crate::launch::Launch;
use crate::module::Module;
use crate::rounds::{Call, Value};
use crate::{Device, DeviceKind, Error};

const NARROW_BYTES: usize = 16;
const WIDE_BYTES: usize = 64;
const TRIAL_RUNS: usize = 5;

impl Device {
    /// The kernel times of `repeats` plain copies, each of which moves `read_bytes` plus
    /// `written_bytes` in all. Several shapes of copy are tried, and the fastest is timed.
    #[doc(hidden)]
    pub fn time_copy(
        &self,
        read_bytes: usize,
        written_bytes: usize,
        repeats: usize,
    ) -> Result<Vec<Duration>, Error> {
        self.fastest_copy(read_bytes, written_bytes)?.time(repeats)
    }

    /// The same copy, timed as [`Timer::back_to_back`](crate::Timer::back_to_back) does.
    #[doc(hidden)]
    pub fn copy_back_to_back(
        &self,
        read_bytes: usize,
        written_bytes: usize,
        frames: usize,
    ) -> Result<Duration, Error> {
        self.fastest_copy(read_bytes, written_bytes)?.back_to_back(frames)
    }

    fn fastest_copy(&self, read_bytes: usize, written_bytes: usize) -> Result<Launch, Error> {
        let bytes = read_bytes
            .midpoint(written_bytes)
            .div_ceil(WIDE_BYTES)
            .max(1)
            .saturating_mul(WIDE_BYTES);
        let [from, to] =
            [Memory::new(self, bytes, None)?, Memory::new(self, bytes, None)?].map(Arc::new);
        // Zeros would flatter a device that compresses its memory.
        Queue::new(self, false)?.transfer(Transfer::up(&noise(bytes)?, &from, Part::At(0)))?;

        let module = Module::from_source(self, "copy", include_str!("copy.cl"), &[])?;
        let mut trials = Vec::new();
        for (kernel, count, range) in self.copy_shapes(bytes) {
            let count = Value::Scalar((count as u64).into());
            let values =
                vec![Value::Memory(from.clone(), false), Value::Memory(to.clone(), true), count];
            let call =
                Call { entry: module.entry(kernel, values.len())?, values, range, is_set: None };
            let launch = Launch::of_call(&module, call)?;
            trials.push((launch.time(TRIAL_RUNS)?.into_iter().min(), launch));
        }
        Ok(trials.into_iter().min_by_key(|(time, _)| *time).expect("there are shapes").1)
    }

    /// Kernels of `copy.cl`, each with its count of vectors and its work-items.
    fn copy_shapes(&self, bytes: usize) -> Vec<(&'static str, usize, Range)> {
        let line = |items: usize, group| Range {
            global: [items.next_multiple_of(group), 1, 1],
            local: Some([group, 1, 1]),
        };
        let largest_group = self.raw().max_work_group_size().unwrap_or(1);
        let narrow = |group: usize| {
            let count = bytes / NARROW_BYTES;
            ("copy_narrow", count, line(count, group.min(largest_group)))
        };
        let runs = |run: usize| ("copy_runs", bytes / WIDE_BYTES, line(bytes.div_ceil(run), 1));
        match self.kind() {
            DeviceKind::Gpu => vec![narrow(128), narrow(256)],
            _ => vec![narrow(256), runs(64 << 10), runs(1 << 20)],
        }
    }
}

fn noise(bytes: usize) -> Result<AlignedBytes, Error> {
    let mut noise = AlignedBytes::try_zeroed(bytes).ok_or_else(|| Error::no_host_memory(bytes))?;
    for (word, index) in bytemuck::cast_slice_mut(&mut noise).iter_mut().zip(1u64..) {
        let scrambled = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        *word = scrambled ^ (scrambled >> 29);
    }
    Ok(noise)
}
