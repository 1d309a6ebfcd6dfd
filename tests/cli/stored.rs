//! What users have stored keeps opening. The samples in `tests/stored` never change.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, in_repository};

fn sample(name: &str) -> String {
    fs::read_to_string(in_repository("tests/stored").join(name)).unwrap()
}

/// `text` as it is, and as editors save it.
fn as_saved(text: &str) -> [String; 4] {
    [text.into(), text.replace('\n', "\r\n"), text.replace('\n', "\n\n"), text.trim_end().into()]
}

/// A later release may add fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, own)| assert_holds(&now[name], own))
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()));
            items.iter().enumerate().for_each(|(at, own)| assert_holds(&now[at], own));
        }
        _ => assert_eq!(now, then),
    }
}

#[test]
fn a_schedule_of_format_1() {
    let (scratch, text) = (Scratch::new(), sample("schedule-1.toml"));
    for text in as_saved(&text).into_iter().chain([format!("\u{feff}{text}")]) {
        scratch.write("mon réglage.TOML", text);
        let mut command = scratch.stencl_command("gen conv2d --target aoc --out . --json");
        let outcome = crate::support::run(command.args(["--schedule", "mon réglage.TOML"]));
        let expected = json!({"board": "arria10-pac", "radius": "2", "vector": "4", "burst": "8"});
        assert_holds(&outcome.succeeds().json()["settings"], &expected);
    }
}

#[test]
fn a_sweep_of_format_1() {
    for journal in as_saved(&sample("sweep-1/sweep.jsonl")) {
        let scratch = Scratch::new();
        scratch.write("sweep.jsonl", &journal);
        scratch.stencl("import .").succeeds();
        assert!(scratch.read("sweep.jsonl").starts_with(journal.as_bytes()));
        let results: Value = serde_json::from_slice(&scratch.read("results.json")).unwrap();
        assert_holds(&results, &sample("sweep-1/results.json").parse().unwrap());

        let [now, then] =
            [scratch.read("results.csv"), sample("sweep-1/results.csv").into()].map(rows);
        assert_holds(&now, &then);
    }
}

#[test]
fn a_journal_whose_lines_were_joined_is_refused_and_left_alone() {
    for end in ["\r", " "] {
        let (scratch, journal) = (Scratch::new(), sample("sweep-1/sweep.jsonl").replace('\n', end));
        scratch.write("sweep.jsonl", &journal);
        scratch.stencl("import .").fails(1, &["line 1 is damaged"]);
        assert_eq!(scratch.read("sweep.jsonl"), journal.as_bytes());
    }
}

fn rows(csv: Vec<u8>) -> Value {
    let mut reader = csv::Reader::from_reader(&csv[..]);
    let names = reader.headers().unwrap().clone();
    let row = |cells: csv::StringRecord| Value::from_iter(names.iter().zip(&cells));
    reader.records().map(|cells| row(cells.unwrap())).collect()
}

#[test]
fn a_later_format_is_named_and_left_alone() {
    let scratch = Scratch::new();
    let journal = sample("sweep-1/sweep.jsonl").replacen(r#"{"format":1}"#, r#"{"format":2}"#, 1);
    scratch.write("sweep.jsonl", &journal);
    scratch.stencl("import .").fails(1, &["format 2", "reads 1"]);
    assert_eq!(scratch.read("sweep.jsonl"), journal.as_bytes());
    scratch.write("a.toml", "format = 2\nnovelty = true\n");
    scratch.stencl("gen sobel --target cpu --out . --schedule a.toml").fails(1, &["format 2"]);
}
