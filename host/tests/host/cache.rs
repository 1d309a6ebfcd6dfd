//! The cache of built programs.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use stencl_host::{Cache, Size};
use tempfile::TempDir;

use crate::designs::*;

fn entries(folder: &TempDir) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn run_through(cache: &Cache) {
    assert_amplifies(&cache.program(&cpu(), &grid(), GRID).unwrap(), Size::new(13, 7), 3);
}

#[test]
fn an_entry_is_reused_while_it_is_whole_and_replaced_when_it_is_not() {
    let folder = TempDir::new().unwrap();
    let cache = Cache::new(folder.path());
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| run_through(&cache))));
    let [entry] = &entries(&folder)[..] else { panic!("{:?}", entries(&folder)) };

    // A compile stores a new file, and so a new inode.
    let compiles = || {
        let before = fs::metadata(entry).unwrap().ino();
        run_through(&cache);
        fs::metadata(entry).unwrap().ino() != before
    };
    assert!(!compiles());
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |bytes| bytes.truncate(5000), |bytes| bytes[5000] ^= 4];
    for damage in damages {
        let mut bytes = fs::read(entry).unwrap();
        damage(&mut bytes);
        fs::write(entry, bytes).unwrap();
        assert_eq!([compiles(), compiles()], [true, false]);
    }
}

#[test]
fn another_source_never_gets_a_stale_program() {
    let folder = TempDir::new().unwrap();
    let cache = Cache::new(folder.path());
    cache.program(&emulator(), &channels(), &CHANNELS.replace("+ 1", "+ 2")).unwrap();
    for _ in 0..2 {
        assert_amplifies(
            &cache.program(&emulator(), &channels(), CHANNELS).unwrap(),
            Size::new(13, 7),
            3,
        );
    }
    assert_eq!(entries(&folder).len(), 2);
}

#[test]
fn a_folder_that_cannot_be_made_only_costs_time() {
    run_through(&Cache::new("/dev/null/programs"));
}
