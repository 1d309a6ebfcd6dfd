//! Frame streams.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

use stencl_host::*;

use crate::designs::*;
use crate::support::{PATIENCE, POLICIES, timeline, transfers};

const PLANES: [Size; 2] = [Size::new(16, 6), Size::new(7, 3)];

fn on_cpu() -> Program {
    Program::from_source(&cpu(), &grid(), GRID).unwrap()
}

fn pixels(frame: u64, plane: usize) -> Vec<u8> {
    ramp(PLANES[plane]).iter().map(|pixel| pixel.wrapping_add(frame as u8 ^ plane as u8)).collect()
}

/// Each frame has its own pixels, and its index as the gain.
fn fill(frame: &mut Inputs, frames: u64) -> TaskResult<bool> {
    let index = frame.index();
    for plane in 0..PLANES.len() {
        frame.pixels("src", plane)?.copy_from_slice(&pixels(index, plane));
    }
    frame.argument("gain", index as i32);
    Ok(index < frames)
}

/// Checks that frames come right and in order, and counts them.
fn checker(count: &mut u64) -> impl FnMut(&Outputs) -> TaskResult {
    move |frame| {
        for plane in 0..PLANES.len() {
            assert_eq!(
                frame.pixels::<i32>("dst", plane)?,
                amplified(&pixels(*count, plane), *count as i32)
            );
        }
        *count += 1;
        Ok(())
    }
}

#[test]
fn frames_come_out_in_order_with_one_transfer_for_each_plane() {
    for policy in POLICIES {
        let timeline = timeline(Options::new().policy(policy), |options| {
            let (stream, mut count) = (Stream::new(&[on_cpu()], &PLANES, 3, options).unwrap(), 0);
            assert_eq!(stream.run(|frame| fill(frame, 50), checker(&mut count)).unwrap(), 50);
            assert_eq!(count, 50);
        });
        let expected = ["download dst 0", "download dst 1", "upload src 0", "upload src 1"]
            .map(|name| [name; 50]);
        assert_eq!(transfers(&timeline), expected.concat());
    }
}

#[test]
fn devices_of_different_kinds_share_one_stream() {
    let programs = [on_cpu(), Program::from_source(&emulator(), &channels(), CHANNELS).unwrap()];
    for policy in POLICIES {
        let timeline = timeline(Options::new().policy(policy), |options| {
            let stream = Stream::new(&programs, &PLANES, 2, options).unwrap();
            assert_eq!(stream.run(|frame| fill(frame, 30), checker(&mut 0)).unwrap(), 30);
        });
        let launches = |pid| {
            timeline
                .iter()
                .filter(|event| event["name"] == "amplify" && event["pid"] == pid)
                .count()
        };
        assert!(launches(1) > 0 && launches(2) > 0 && launches(1) + launches(2) == 60);
    }
}

#[test]
fn the_reader_gets_exactly_the_allowed_number_of_frames_ahead() {
    let started = Arc::new(AtomicU64::new(0));
    let (counter, (fourth, fourth_started)) = (started.clone(), channel());
    let read = move |frame: &mut Inputs| {
        if counter.fetch_add(1, Ordering::SeqCst) == 3 {
            fourth.send(())?;
        }
        fill(frame, 12)
    };
    let write = |frame: &Outputs| {
        if frame.index() == 0 {
            fourth_started.recv_timeout(PATIENCE)?;
        }
        std::thread::sleep(Duration::from_millis(10));
        assert!(started.load(Ordering::SeqCst) <= frame.index() + 4);
        Ok(())
    };
    assert_eq!(
        Stream::new(&[on_cpu()], &PLANES, 4, &Options::new()).unwrap().run(read, write).unwrap(),
        12
    );
}

#[test]
fn every_frame_before_a_failed_read_is_written() {
    type Fault = fn(&mut Inputs) -> TaskResult;
    let faults: [(Fault, &str); 5] = [
        (|_| Err("the video is cut short".into()), "the video is cut short"),
        (|_| panic!("no more"), "`read` panicked: no more"),
        (
            |frame| Ok(frame.pixels::<f32>("src", 0).map(drop)?),
            "the port `src` takes u8, but was given f32",
        ),
        (
            |frame| Ok(frame.bytes("src", 2).map(drop)?),
            "there is no plane 2: a frame has 2, from 0",
        ),
        (
            |frame| {
                frame.argument("gain", 1.5f32);
                Ok(())
            },
            "the argument `gain` takes i32, but was given f32",
        ),
    ];
    let programs = [on_cpu()];
    for (policy, (fault, message)) in
        POLICIES.into_iter().flat_map(|policy| faults.map(|fault| (policy, fault)))
    {
        let read = move |frame: &mut Inputs| {
            if frame.index() == 9 { fault(frame).map(|()| true) } else { fill(frame, 20) }
        };
        let (stream, mut count) =
            (Stream::new(&programs, &PLANES, 4, &Options::new().policy(policy)).unwrap(), 0);
        let error = stream.run(read, checker(&mut count)).unwrap_err();
        assert_eq!((error.to_string(), count), (format!("after 9 frames: {message}"), 9));
    }
}

#[test]
fn a_failed_write_ends_the_stream_even_while_the_reader_is_blocked() {
    let (_never, blocked) = channel::<()>();
    let read = move |frame: &mut Inputs| {
        if frame.index() == 2 { Ok(blocked.recv().is_ok()) } else { fill(frame, 20) }
    };
    let write = |frame: &Outputs| {
        if frame.index() == 1 { Err("the pipe is closed".into()) } else { Ok(()) }
    };
    let error = Stream::new(&[on_cpu()], &PLANES, 4, &Options::new())
        .unwrap()
        .run(read, write)
        .unwrap_err();
    assert_eq!(error.to_string(), "after 1 frame: the pipe is closed");
}

#[test]
fn frames_are_prepared_side_by_side_and_written_in_order() {
    let all_three = std::sync::Barrier::new(3);
    let prepare = |frame: &Outputs| {
        if frame.index() < 3 {
            all_three.wait();
        }
        Ok(frame.index())
    };
    let mut written = Vec::new();
    let write = |frame: &Outputs, made| {
        written.push([frame.index(), made]);
        Ok(())
    };
    let stream = Stream::new(&[on_cpu()], &PLANES, 3, &Options::new()).unwrap();
    assert_eq!(stream.run_prepared(|frame| fill(frame, 20), prepare, write).unwrap(), 20);
    assert_eq!(written, (0..20).map(|index| [index; 2]).collect::<Vec<_>>());
}

#[test]
fn every_frame_before_a_failed_preparation_is_written() {
    for (policy, panics) in POLICIES.into_iter().flat_map(|own| [(own, false), (own, true)]) {
        let prepare = |frame: &Outputs| match frame.index() {
            9 if panics => panic!("too dark"),
            9 => Err("too dark".into()),
            _ => Ok(()),
        };
        let stream = Stream::new(&[on_cpu()], &PLANES, 4, &Options::new().policy(policy)).unwrap();
        let mut count = 0;
        let mut check = checker(&mut count);
        let write = move |frame: &Outputs, ()| check(frame);
        let error = stream.run_prepared(|frame| fill(frame, 20), prepare, write).unwrap_err();
        let error = error.to_string();
        assert!(error.starts_with("after 9 frames: ") && error.ends_with("too dark"), "{error}");
        assert_eq!(count, 9);
    }
}
