//! The slots that are free, and the choice of a device for the next frame.

use std::sync::Arc;
use std::time::Duration;

use super::slot::{Common, Slot};

pub(super) struct SlotPool(Vec<DeviceSlots>);

/// One device's slots.
struct DeviceSlots {
    common: Arc<Common>,
    free: Vec<Slot>,
    in_flight: u32,
}

impl SlotPool {
    pub fn new(slots: Vec<Vec<Slot>>) -> Self {
        let of_device =
            |free: Vec<Slot>| DeviceSlots { common: free[0].common.clone(), free, in_flight: 0 };
        Self(slots.into_iter().map(of_device).collect())
    }

    /// A slot on the device that would finish first, if it has one. Waiting for that device is
    /// better than using a much slower one, since results leave in order.
    pub fn take(&mut self) -> Option<Slot> {
        let speed = |slots: &DeviceSlots| slots.common.monitor.mean_launch();
        let slots = self.0.iter_mut().min_by_key(|slots| backlog(speed(slots), slots.in_flight))?;
        let slot = slots.free.pop()?;
        slots.in_flight += 1;
        Some(slot)
    }

    pub fn put(&mut self, slot: Slot) {
        let slots = &mut self.0[slot.device];
        slots.in_flight -= 1;
        slots.free.push(slot);
    }
}

/// Orders devices by when they would finish one more frame. One of unknown speed gets a frame
/// first, and more only while no other is known either.
fn backlog(launch: Option<Duration>, in_flight: u32) -> (Duration, u32) {
    let time = match (launch, in_flight) {
        (Some(time), frames) => time * (frames + 1),
        (None, 0) => Duration::ZERO,
        (None, _) => Duration::MAX,
    };
    (time, in_flight)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How two devices with these launch times, in milliseconds, share eight frames.
    fn shares(times: [Option<u64>; 2]) -> [u32; 2] {
        let mut frames = [0; 2];
        for _ in 0..8 {
            let [a, b] = [0, 1]
                .map(|device| backlog(times[device].map(Duration::from_millis), frames[device]));
            frames[usize::from(b < a)] += 1;
        }
        frames
    }

    #[test]
    fn devices_share_frames_by_their_speed() {
        assert_eq!(shares([None, None]), [4, 4]);
        assert_eq!(shares([Some(5), None]), [7, 1]);
        assert_eq!(shares([Some(3), Some(1)]), [2, 6]);
        assert_eq!(shares([Some(100), Some(1)]), [0, 8]);
    }
}
