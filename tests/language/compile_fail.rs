//! Each message of the macros, at its token. `STENCL_REFRESH=1` refreshes the expected text.

use crate::support::in_repository;
use crate::support::outside::assert_refused;

#[test]
fn unsupported_rust_is_refused_at_its_token() {
    assert_refused("tests/language/refused");
}

/// Every hint is a string of its own in the macros' source, so one with no test shows up here.
#[test]
fn every_message_has_a_case() {
    let read_all = |folder: &str, extension: &str| -> String {
        let paths =
            std::fs::read_dir(in_repository(folder)).unwrap().map(|entry| entry.unwrap().path());
        let wanted = paths.filter(|path| path.extension().is_some_and(|own| own == extension));
        wanted.map(|path| std::fs::read_to_string(path).unwrap()).collect()
    };
    let expected = read_all("tests/language/refused", "stderr");
    let source = read_all("macros/src", "rs") + &read_all("macros/src/twin", "rs");
    let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let strings = code.split('"').skip(1).step_by(2);
    let sentences = strings.filter(|text| text.contains(' ') && !text.starts_with("vector "));
    let pieces = sentences.flat_map(|text| text.split(['{', '}', '\\']).step_by(2));
    let missing: Vec<_> = pieces
        .map(str::trim)
        .filter(|piece| piece.len() > 12)
        .filter(|piece| !expected.contains(piece))
        .collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn an_attribute_takes_every_schedule_key() {
    let hint = include_str!("refused/options.stderr").split("a schedule key: ").nth(1).unwrap();
    let mut listed: Vec<_> = hint.lines().next().unwrap().split(", ").collect();
    let mut keys: Vec<_> = stencl_codegen::schedule::Key::ALL.iter().map(|key| key.name).collect();
    listed.sort_unstable();
    keys.sort_unstable();
    assert_eq!(listed, keys);
}
