//! Launches that the compiler refuses.

#[path = "../support/mod.rs"]
mod support;

use stencl_host::rust_module;
use stencl_manifest::{Argument, Buffer, Manifest, Role, ScalarType, Target};

fn manifest(argument: &str) -> Manifest {
    let mut manifest = Manifest::new("amplify", Target::Cpu);
    manifest.buffers = vec![
        Buffer::new("src", ScalarType::U8, Role::Input),
        Buffer::new("wide", ScalarType::I32, Role::Scratch),
        Buffer::new("dst", ScalarType::F32, Role::Output),
    ];
    manifest.arguments = vec![Argument::new(argument, ScalarType::I32, None)];
    manifest
}

#[test]
fn a_wrong_type_or_a_missing_port_does_not_compile() {
    let module =
        rust_module(&[(&manifest("type"), "// A \"source\" with \\ and @FIELDS@.\n")]).unwrap();
    assert_eq!(module, include_str!("module.rs.in"), "the mistakes are made with a stale module");
    support::outside::assert_refused("tests/typed/mistakes");
}

#[test]
fn names_stay_names_and_versions_must_agree() {
    let error = rust_module(&[(&manifest("a: u8 } fn f() {"), "")]).unwrap_err();
    assert!(error.to_string().contains("cannot be the name of a field"), "{error}");
    let error = rust_module(&[(&manifest("gain"), ""), (&manifest("bias"), "")]).unwrap_err();
    assert!(
        error.to_string().contains("differ in their ports, their `layout` or their arguments"),
        "{error}"
    );
}
