//! Format 5 on each way to run a design: waves, iterations that nest and end early, inputs of other
//! sizes, and an image that each frame leaves for the next.

use serde_json::{Value, json};
use stencl_host::*;

use crate::designs::{cpu, emulator};
use crate::support::{POLICIES, timeline, transfers};

const RIPPLE: &str = include_str!("samples/manifest-5.json");
const SIZE: Size = Size::new(2, 5);
const SRC: [i32; 10] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
const COARSE: [i32; 3] = [100, 200, 300];
/// The sums of the first frame. Each later one adds the first row of the frame before.
const SUMS: [i32; 10] = [1101, 1102, 2204, 2206, 3409, 3412, 4616, 4620, 5925, 5930];

fn program(device: &Device) -> Program {
    let manifest = Manifest::from_json(RIPPLE).unwrap();
    Program::from_source(device, &manifest, include_str!("kernels/ripple.cl")).unwrap()
}

fn inputs(size: Size) -> [(&'static str, Frame); 3] {
    let coarse = Size::new(1, size.height.div_ceil(2));
    [
        ("bias", Frame::from_pixels(Size::new(2, 1), &[0, 1000])),
        ("coarse", Frame::from_pixels(coarse, &COARSE[..coarse.pixels()])),
        ("src", Frame::from_pixels(size, &SRC[..size.pixels()])),
    ]
}

fn bind<'a>(inputs: &'a [(&str, Frame)]) -> Bindings<'a> {
    inputs.iter().fold(Bindings::new(), |all, (port, frame)| all.input(port, frame))
}

fn sums_of_frame(index: i32) -> Vec<i32> {
    SUMS.iter().zip([1101, 1102].iter().cycle()).map(|(sum, top)| sum + index * top).collect()
}

/// The total, and the rounds of the inner iteration that were launched.
fn count(program: &Program, [steps, goal, limit]: [u32; 3]) -> Result<[u32; 2], Error> {
    let inputs = inputs(SIZE);
    let bindings = bind(&inputs).argument("steps", steps).argument("goal", goal);
    let outputs = History::new(program).run(&bindings.argument("limit", limit))?;
    Ok([1, 2].map(|port| outputs[port].1.pixels().unwrap()[0]))
}

#[test]
fn every_key_of_format_5_is_still_read_and_written() {
    let json = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(json(&Manifest::from_json(RIPPLE).unwrap().to_json()), json(RIPPLE));
}

#[test]
fn an_iteration_ends_soon_after_its_flag_is_set_whatever_its_limit() {
    for program in [cpu(), emulator()].iter().map(program) {
        for limit in [1_000_000, 999_999] {
            // Up to 20, and 3 more; up to 40, and 2 more; up to 60, and 1 more.
            let [total, launches] = count(&program, [3, 20, limit]).unwrap();
            assert_eq!(total, 61);
            assert!((55..=55 + 3 * 3).contains(&launches), "{launches}");
        }
        let [total, launches] = count(&program, [1, 3000, 1_000_000]).unwrap();
        assert!(total == 3001 && (3000..3200).contains(&launches), "{total} after {launches}");
    }
}

#[test]
fn a_limit_that_is_just_enough_does_and_a_lower_one_fails_the_run() {
    let program = program(&cpu());
    assert_eq!(count(&program, [1, 20, 20]).unwrap(), [21, 20]);
    assert_eq!(
        count(&program, [1, 20, 19]).unwrap_err().to_string(),
        "the `iterate_until` at src/main.rs:9:22 has not ended within its limit of 19 rounds; raise \
         the limit, or loosen the condition"
    );
}

#[test]
fn the_steps_of_nested_iterations_are_limited_together() {
    let manifest = Manifest::from_json(&RIPPLE.replace("\"until\"", "\"unknown\"")).unwrap();
    let source = include_str!("kernels/ripple.cl");
    let program = Program::from_source(&cpu(), &manifest, source).unwrap();
    assert_eq!(count(&program, [2, 20, 30]).unwrap(), [41, 60]);
    let error = count(&program, [1001, 20, 1_000_000]).unwrap_err().to_string();
    assert!(error.ends_with("at most 1000000000 steps in all, not 1001 times 1000000"), "{error}");
}

#[test]
fn only_the_steps_of_the_outer_iteration_are_watched() {
    let (inputs, zeros) = (inputs(SIZE), Frame::zeroed(ScalarType::I32, SIZE));
    let (bindings, mut seen) = (bind(&inputs).input("previous_sums", &zeros), Vec::new());
    let watch = |state: &Frame| seen.push(state.pixels::<u32>().unwrap()[0]);
    program(&cpu()).run_watching(&bindings, watch).unwrap();
    assert_eq!(seen, [0, 22, 41]);
}

#[test]
fn each_frame_finds_the_image_that_the_last_has_left_even_in_another_bank() {
    let mut apart = Manifest::from_json(RIPPLE).unwrap();
    apart.buffers[3].bank = Some(1);
    let apart = Program::from_source(&cpu(), &apart, include_str!("kernels/ripple.cl")).unwrap();
    for program in [program(&cpu()), apart] {
        let (mut history, [usual, shorter]) =
            (History::new(&program), [SIZE, Size::new(2, 4)].map(inputs));
        for index in 0..3 {
            let outputs = history.run(&bind(&usual)).unwrap();
            assert_eq!(outputs[0].1.pixels::<i32>().unwrap(), sums_of_frame(index));
            assert!(outputs.iter().all(|(port, _)| port != "next_sums"));
            // Neither kind of failure moves the video on.
            history.run(&bind(&usual).argument("limit", 1u32)).unwrap_err();
            let error = history.run(&bind(&shorter)).unwrap_err().to_string();
            assert!(error.contains("2x4 cannot follow those of 2x5"), "{error}");
        }
    }
}

#[test]
fn a_stream_carries_the_image_and_takes_ports_of_other_sizes() {
    for policy in POLICIES {
        let options = Options::new().policy(policy);
        let stream = Stream::new(&[program(&cpu())], &[SIZE], 3, &options).unwrap();
        let read = |frame: &mut Inputs| {
            inputs(SIZE).iter().try_for_each(|(port, pixels)| frame.frame(port, 0, pixels))?;
            frame.argument("limit", if frame.index() == 4 { 5u32 } else { 1_000_000 });
            Ok(true)
        };
        let write = |frame: &Outputs| {
            assert_eq!(frame.pixels::<i32>("sums", 0)?, sums_of_frame(frame.index() as i32));
            assert_eq!(frame.pixels::<u32>("total", 0)?, [41]);
            Ok(())
        };
        let error = stream.run(read, write).unwrap_err().to_string();
        assert!(error.starts_with("after 4 frames: the `iterate_until` at"), "{error}");
    }
}

#[test]
fn a_streams_image_never_leaves_the_device() {
    let events = timeline(Options::new(), |options| {
        let read = |frame: &mut Inputs| {
            inputs(SIZE).iter().try_for_each(|(port, pixels)| frame.frame(port, 0, pixels))?;
            Ok(frame.index() < 6)
        };
        let stream = Stream::new(&[program(&cpu())], &[SIZE], 2, options).unwrap();
        stream.run(read, |_| Ok(())).unwrap();
    });
    let of_image = transfers(&events).into_iter().filter(|name| name.contains("_sums"));
    assert_eq!(Vec::from_iter(of_image), [""; 0]);
}

#[test]
fn a_controller_runs_it_on_tiles() {
    let (controller, program) = (Controller::new(&cpu(), &Options::new()), program(&cpu()));
    let [bias, coarse, src, previous, next, sums] =
        [[2, 1], [1, 3], [2, 5], [2, 5], [2, 5], [2, 5]]
            .map(|sides| controller.tile::<i32, 2>(sides).unwrap());
    let [total, launches] = [(); 2].map(|()| controller.tile::<u32, 2>([1, 1]).unwrap());
    for (tile, (_, frame)) in [&bias, &coarse, &src].into_iter().zip(inputs(SIZE)) {
        controller.access(Out(tile), |to| to.copy_from_slice(frame.pixels().unwrap())).unwrap();
    }
    let ports = (Ports::new().tile("bias", &bias).tile("coarse", &coarse).tile("src", &src))
        .tile("previous_sums", &previous)
        .tile("next_sums", &next)
        .tile("sums", &sums)
        .tile("total", &total)
        .tile("launches", &launches);
    controller.run(&program, &ports).unwrap();
    assert_eq!(controller.access(In(&sums), |sums| sums.to_vec()).unwrap(), SUMS);
    assert_eq!(controller.access(In(&total), |total| total[0]).unwrap(), 41);
    let error = controller.run(&program, &ports.tile("coarse", &bias)).unwrap_err();
    assert_eq!(error.to_string(), "`coarse` must be 1x3 where `src` is 2x5, but is 2x1");
}

#[test]
fn an_input_of_a_wrong_size_is_told_what_it_should_be() {
    let (program, usual) = (program(&cpu()), inputs(SIZE));
    let refusal = |bindings| History::new(&program).run(&bindings).unwrap_err().to_string();
    assert_eq!(
        refusal(bind(&usual).input("bias", &usual[2].1)),
        "the port `bias` takes a size of 2x1, but was given 2x5"
    );
    assert_eq!(
        refusal(bind(&usual).input("coarse", &usual[2].1)),
        "`coarse` must be 1x3 where `src` is 2x5, but is 2x5"
    );
    let short = inputs(Size::new(2, 2));
    assert_eq!(
        refusal(bind(&short)),
        "`src` must be at least 2x3 for the design's crops to fit, but is 2x2"
    );
}

#[test]
fn a_manifest_whose_new_parts_do_not_fit_is_refused() {
    for (pointer, value, expected) in [
        ("/iterations/1/passes/start", json!(1), "neither inside an earlier one nor after it"),
        ("/iterations/0/passes", json!({"start": 3, "end": 4}), "neither inside an earlier one"),
        ("/iterations/1/until", json!("was_done"), "not one `bool` of its state"),
        ("/iterations/1/until", json!("count_after"), "not one `bool` of its state"),
        ("/passes/0/waves/tile/1", json!(0), "pass 0 has waves that cross no tiles"),
        ("/buffers/2/least/width", json!(0), "`src` needs a frame that no run can have"),
        ("/buffers/15/overflow_of/kind", json!("heat"), "unknown variant `heat`"),
    ] {
        let mut sample: Value = serde_json::from_str(RIPPLE).unwrap();
        *sample.pointer_mut(pointer).unwrap() = value;
        let error = Manifest::from_json(&sample.to_string()).unwrap_err().to_string();
        assert!(error.contains(expected), "{pointer}: {error}");
    }
}
