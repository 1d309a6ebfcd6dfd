//! Damaged binaries and manifests, followed as far as they go without reaching a runtime's parser
//! or starting a kernel: those would be tested in our place.

#[path = "../tests/host/containers.rs"]
mod containers;
#[path = "../../tests/support/mutate.rs"]
mod mutate;

use std::sync::Arc;

use containers::{AMPLIFY, aocx, xclbin};
use mutate::survives_mutants;
use serde_json::{Value, json};

use crate::binary::{Binary, Saved};
use crate::module::Module;
use crate::{Bindings, Device, Error, Frame, Manifest, Program, Role, Size, Target};

const TOUR: &str = include_str!("../tests/host/samples/manifest-1-tour.json");

fn amplify(target: Target) -> Manifest {
    let sample = include_str!("../tests/host/samples/manifest-1.json");
    let mut manifest = Manifest::from_json(sample).unwrap();
    (manifest.target, manifest.fingerprint) = (target, Some("gain".into()));
    manifest
}

fn check(bytes: &[u8], manifest: &Manifest) -> Result<(), Error> {
    Binary::parse(bytes)?.check_manifest(manifest)
}

fn binary_survives(sample: &[u8], manifest: Manifest) {
    survives_mutants(sample, 1500, move |bytes| check(bytes, &manifest).is_ok());
}

#[test]
fn an_aocx_survives_mutants() {
    binary_survives(&aocx("pac_a10", AMPLIFY, &[".acl.fpga.bin"]), amplify(Target::Aoc));
}

#[test]
fn an_xclbin_survives_mutants() {
    binary_survives(&xclbin(AMPLIFY, &[0, 1], 0, 1, 1), amplify(Target::Vitis));
}

#[test]
fn a_saved_binary_survives_mutants() {
    let manifest = amplify(Target::Cpu);
    let saved =
        Saved { runtime: "a CPU".into(), recipe: manifest.to_json(), images: vec![b"ima", b"ge"] };
    binary_survives(&saved.into_bytes(), manifest);
}

/// The claims are the file's length, and the number, the place and the size of its sections.
#[test]
fn a_header_that_claims_more_than_its_file_holds_is_refused() {
    let (xilinx, intel) = (xclbin(AMPLIFY, &[0, 1], 0, 1, 0), aocx("a", AMPLIFY, &[]));
    let last_size = intel.len() - 20;
    for (whole, claim, expected) in [
        (&xilinx, 304..312, "it has"),
        (&xilinx, 448..452, "sections do not fit"),
        (&xilinx, 480..488, "sections do not fit"),
        (&xilinx, 488..496, "sections do not fit"),
        (&intel, 32..36, "sections do not fit"),
        (&intel, 48..50, "sections do not fit"),
        (&intel, last_size..last_size + 4, "sections do not fit"),
    ] {
        let mut bytes = whole.clone();
        bytes[claim].fill(0xff);
        let error = check(&bytes, &amplify(Target::Vitis)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_xclbin_ends_where_its_header_says() {
    let mut bytes = xclbin(AMPLIFY, &[0, 1], 0, 1, 0);
    bytes[304..312].copy_from_slice(&1000u64.to_le_bytes());
    let error = check(&bytes, &amplify(Target::Vitis)).unwrap_err();
    assert_eq!(error.to_string(), "the .xclbin is damaged: its sections do not fit its 1000 bytes");
}

fn tour_module() -> Arc<Module> {
    let source = include_str!("../tests/host/kernels/tour.cl");
    Module::from_source(&Device::find("cpu").unwrap(), "tour", source, &[]).unwrap()
}

/// Lays out every launch of a manifest, and then moves its data both ways with no kernel between.
fn follow(text: &[u8], module: &Arc<Module>) -> Option<()> {
    let mut manifest = Manifest::from_json(str::from_utf8(text).ok()?).ok()?;
    let arguments = Bindings::new().bind_arguments(&manifest.arguments).ok()?;
    let (size, mut inputs) = (Size::new(5, 5), Vec::new());
    for port in manifest.ports().into_iter().filter(|port| port.role == Role::Input) {
        (port.bytes(size, &arguments) <= 1 << 20).then_some(())?;
        let frame =
            Frame::zeroed_channels(port.element, port.size(size, &arguments), port.channels);
        inputs.push((port.name, frame));
    }
    let bindings = inputs.iter().fold(Bindings::new(), |all, (name, frame)| all.input(name, frame));
    let load = |manifest: &Manifest| {
        Program::new(&module.device, manifest, "", || Ok(module.clone())).ok()
    };
    load(&manifest)?.timer(&bindings).ok()?;
    manifest.passes.iter_mut().for_each(|pass| pass.kernels.clear());
    // No kernel has written a list's count, so it may be any number.
    let has_ended = |error: Error| error.to_string().contains("entries were found for the list");
    load(&manifest)?.run(&bindings).map_or_else(has_ended, |_| true).then_some(())
}

#[test]
fn a_manifest_survives_mutants() {
    let module = tour_module();
    survives_mutants(TOUR.as_bytes(), 1500, move |text| follow(text, &module).is_some());
}

/// The pointer to each value in `value`, with that value.
fn places(pointer: String, value: &Value) -> Vec<(String, &Value)> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(all) => all.iter().enumerate().map(|(at, v)| (at.to_string(), v)).collect(),
        Value::Object(all) => all.iter().map(|(key, child)| (key.clone(), child)).collect(),
        _ => Vec::new(),
    };
    let below =
        children.into_iter().flat_map(|(key, child)| places(format!("{pointer}/{key}"), child));
    below.chain([(pointer.clone(), value)]).collect()
}

/// Damage to the text seldom leaves JSON, let alone a name that exists. These edits always do.
#[test]
fn a_manifest_survives_values_from_elsewhere_in_it() {
    let (module, tour) = (tour_module(), serde_json::from_str(TOUR).unwrap());
    let all = places(String::new(), &tour);
    let key = |pointer: &str| {
        pointer.trim_end_matches(char::is_numeric).rsplit('/').next().map(str::to_owned)
    };
    let is_followed = |seed: &u64| {
        let (mut random, mut edited) = (fastrand::Rng::with_seed(*seed), tour.clone());
        let (pointer, old) = random.choice(&all).unwrap();
        let alike = all.iter().filter(|other| key(&other.0) == key(pointer)).map(|other| other.1);
        *edited.pointer_mut(pointer).unwrap() = match old {
            Value::Number(_) => json!(random.choice([0, 1, 2, 3, 1 << 20, u32::MAX])),
            _ => random.choice(Vec::from_iter(alike)).unwrap().clone(),
        };
        follow(edited.to_string().as_bytes(), &module).is_some()
    };
    let followed = (0..500).filter(is_followed).count();
    assert!((100..400).contains(&followed), "{followed} of 500 were followed to the end");
}
