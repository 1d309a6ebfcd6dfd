//! Saving, loading, choosing and refusing binaries.

use std::fs;

use stencl_host::*;
use tempfile::TempDir;

use crate::containers::{AMPLIFY, aocx, xclbin};
use crate::designs::*;

const SIZE: Size = Size::new(21, 9);

fn refusal(device: &Device, manifest: &Manifest, bytes: &[u8]) -> String {
    let error = Program::from_binary(device, manifest, bytes).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Binary | ErrorKind::WrongDevice), "{error}");
    error.to_string()
}

/// The channel design as if generated with `vector`, and its emulator binary.
fn marked(vector: &str, fingerprint: &str) -> (Manifest, Vec<u8>) {
    let mut manifest = channels();
    manifest.fingerprint = Some(fingerprint.into());
    manifest.settings.insert("vector".into(), vector.into());
    let source = CHANNELS.replace("gain", &format!("gain_{fingerprint}"));
    let binary = Program::from_source(&emulator(), &manifest, &source).unwrap().binary().unwrap();
    (manifest, binary)
}

#[test]
fn a_format_1_manifest_runs_a_binary_from_intels_emulator_with_banks() {
    let manifest = Manifest::from_json(include_str!("samples/manifest-1.json")).unwrap();
    let source = CHANNELS.replace("gain", "gain_3fa9c1d2");
    let binary = Program::from_source(&emulator(), &manifest, &source).unwrap().binary().unwrap();
    assert_amplifies(&Program::from_binary(&emulator(), &manifest, &binary).unwrap(), SIZE, 5);

    for length in [4, 63, 500, binary.len() - 1] {
        assert!(refusal(&emulator(), &manifest, &binary[..length]).contains("cut short"));
    }
    assert!(refusal(&cpu(), &manifest, &binary).contains("for Intel's FPGA runtime"));
}

#[test]
fn a_cpu_binary_reloads_only_whole_and_with_its_own_manifest() {
    let mut binary = Program::from_source(&cpu(), &grid(), GRID).unwrap().binary().unwrap();
    assert_amplifies(&Program::from_binary(&cpu(), &grid(), &binary).unwrap(), SIZE, 5);

    assert!(refusal(&cpu(), &channels(), &binary).contains("not built from this manifest"));
    assert!(refusal(&emulator(), &grid(), &binary).contains("was saved from"));
    *binary.last_mut().unwrap() ^= 1;
    assert!(refusal(&cpu(), &grid(), &binary).contains("checksum is wrong"));
    binary[7] = 3;
    assert!(refusal(&cpu(), &grid(), &binary).contains("has format 3"));
}

#[test]
fn a_folder_gives_the_build_for_the_device_and_the_settings() {
    let folder = TempDir::new().unwrap();
    for (vector, fingerprint) in [("4", "0badcafe"), ("8", "5eed1e55")] {
        let (manifest, binary) = marked(vector, fingerprint);
        let own = folder.path().join(vector);
        fs::create_dir_all(own.join("build/emulation/work")).unwrap();
        fs::write(own.join("amplify.json"), manifest.to_json()).unwrap();
        fs::write(own.join("build/emulation/amplify.aocx"), &binary).unwrap();
        fs::write(own.join("build/emulation/work/amplify.aocx"), binary).unwrap();
        fs::write(own.join("amplify.aocx"), aocx("pac_a10", AMPLIFY, &[".acl.fpga.bin"])).unwrap();
    }
    let with_vector = |vector: &str| {
        Build::find(folder.path(), &emulator(), |build| {
            build.manifest().settings["vector"] == vector
        })
    };
    let build = with_vector("8").unwrap();
    assert!(
        build.path().ends_with("8/build/emulation/amplify.aocx") && build.mode() == Mode::Emulation
    );
    assert_amplifies(&build.load(&emulator()).unwrap(), SIZE, 3);
    assert_eq!(
        Build::of(build.manifest(), folder.path().join("8"), &emulator()).unwrap().path(),
        build.path()
    );

    let other = folder.path().join("4/build/emulation/amplify.aocx");
    for (result, expected) in [
        (with_vector("16"), "`amplify` for emulation, with vector=4"),
        (Build::find(folder.path(), &emulator(), |_| true), "several builds fit"),
        (Build::of(build.manifest(), other, &emulator()), "lacks the fingerprint 5eed1e55"),
        (Build::find(folder.path().join("absent.aocx"), &emulator(), |_| true), "cannot read"),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_aocx_is_checked_against_the_device_and_the_manifest() {
    let emulated = |store| aocx("EmulatorDevice", &[AMPLIFY[0], AMPLIFY[1], ("store", store)], &[]);
    for (bytes, expected) in [
        (aocx("pac_a10", AMPLIFY, &[".acl.fpga.bin"]), "built for hardware"),
        (aocx("pac_a10", AMPLIFY, &[".acl.fpga.bin", ".acl.profile_base"]), "built for profiling"),
        (aocx("pac_a10", AMPLIFY, &[]), "holds no circuit"),
        (aocx("EmulatorDevice", &AMPLIFY[1..], &[]), "no kernel `load`"),
        (
            emulated("dst:int* gain:long height:int pitch:int"),
            "parameter 1 of kernel `store` is a value of 64 bits",
        ),
        (emulated("dst:int gain:int height:int pitch:int"), "and a buffer in the manifest"),
        (xclbin(AMPLIFY, &[0, 0], 0, 1, 0), "for Xilinx's runtime"),
        (fs::read("/bin/sh").unwrap(), "not an .aocx"),
        (CHANNELS.into(), "not an .aocx, an .xclbin or"),
        (Vec::new(), "not an .aocx, an .xclbin or"),
    ] {
        let found = refusal(&emulator(), &channels(), &bytes);
        assert!(found.contains(expected), "{found}");
    }
}
