//! A record of a process's real calls to OpenCL, and the vendors' rules for them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::{env, fs, mem};

/// `CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED`.
const CONTENT_UNDEFINED: usize = 2;

/// Builds the recording loader in `folder`, and puts it between `command` and the real one.
pub fn set_up<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    fs::write(folder.join("recorder.rs"), include_str!("library.rs")).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.current_dir(folder).args(["--edition=2024", "--crate-type=cdylib", "recorder.rs"]);
    rustc.arg("-Clink-args=-Wl,--no-as-needed -l:libOpenCL.so.1");
    assert!(rustc.status().unwrap().success());
    command
        .env("OPENCL_DYLIB_PATH", folder.join("librecorder.so"))
        .env("CALLS", folder.join("calls"))
}

/// This process's calls so far, each with its words.
fn calls() -> Vec<(String, Vec<usize>)> {
    let call = |line: &str| {
        let mut words = line.split(' ');
        (words.next().unwrap().to_owned(), words.map(|word| word.parse().unwrap()).collect())
    };
    fs::read_to_string(env::var("CALLS").unwrap()).unwrap().lines().map(call).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Buffer {
    New,
    /// XRT now knows its bank.
    Passed,
    /// With the event of that.
    Migrating(usize),
    Resident,
}

/// Asserts that each buffer was passed to a kernel and then moved to the card, once and to the end,
/// before any write or launch used it. Gives the counts of such buffers and of kernels that ran.
pub fn assert_migrations_come_first() -> (usize, usize) {
    let (mut buffers, mut arguments) = (BTreeMap::new(), BTreeMap::new());
    let (mut migrations, mut runs) = (0, 0);
    for (call, words) in calls() {
        match (&*call, &words[..]) {
            ("create", &[buffer]) => _ = buffers.insert(buffer, Buffer::New),
            ("pass", &[kernel, index, value]) => {
                arguments.insert((kernel, index), value);
                if let Some(state @ Buffer::New) = buffers.get_mut(&value) {
                    *state = Buffer::Passed;
                }
            }
            ("migrate", &[buffer, flags, event, status]) => {
                let before =
                    mem::replace(buffers.get_mut(&buffer).unwrap(), Buffer::Migrating(event));
                assert_eq!((before, flags, status), (Buffer::Passed, CONTENT_UNDEFINED, 0));
                migrations += 1;
            }
            ("waited", &[event]) => {
                let ended = buffers.values_mut().filter(|own| **own == Buffer::Migrating(event));
                ended.for_each(|state| *state = Buffer::Resident);
            }
            ("write", &[buffer, ..]) => assert_eq!(buffers[&buffer], Buffer::Resident),
            ("run", &[kernel]) => {
                let values = arguments.range((kernel, 0)..(kernel + 1, 0)).map(|(_, value)| value);
                for state in values.filter_map(|value| buffers.get(value)) {
                    assert_eq!(*state, Buffer::Resident);
                }
                runs += 1;
            }
            _ => {}
        }
    }
    (migrations, runs)
}

/// Asserts that both ends of each transfer suit Intel's DMA, and gives their offsets on the device.
pub fn assert_transfers_are_aligned() -> BTreeSet<usize> {
    let transfers = calls().into_iter().filter(|(call, _)| call == "write" || call == "read");
    let offset = |(call, words): (String, Vec<usize>)| {
        let [_, offset, host, _] = words[..] else { panic!("{words:?}") };
        assert_eq!([offset % 64, host % 64], [0, 0], "{call} at {offset}");
        offset
    };
    transfers.map(offset).collect()
}

/// The bytes that have been read from buffers.
pub fn bytes_read() -> usize {
    calls().iter().filter(|(call, _)| call == "read").map(|(_, words)| words[3]).sum()
}
