//! The command line on designs with arrays.

use crate::support::{POCL, Scratch, assert_has, run};
use crate::{python, stencl};

#[test]
fn a_damaged_scan_is_refused_and_nothing_is_written() {
    let scratch = Scratch::new();
    stencl(&scratch, "sample backproject --size 8x8x8 --out views=whole.rctd").succeeds();
    let whole = scratch.read("whole.rctd");
    let line = "run backproject --device reference --arg side=5 --out slice=slice.png --in views=";
    for length in [0, 10, 24, 100, whole.len() - 1] {
        scratch.write("cut.rctd", &whole[..length]);
        stencl(&scratch, &format!("{line}cut.rctd")).fails(1, &["cut.rctd", "cut short"]);
    }
    scratch.write("cut.rctd", [&whole[..24], &f64::NAN.to_le_bytes(), &whole[32..]].concat());
    stencl(&scratch, &format!("{line}cut.rctd")).fails(1, &["`matrices`", "finite", "NaN"]);
    assert_eq!(scratch.names(), ["cut.rctd", "whole.rctd"]);
    assert_has(
        &stencl(&scratch, &format!("{line}whole.rctd")).succeeds().stderr,
        &["no reference volume"],
    );
}

#[test]
fn lengths_that_differ_are_named() {
    let scratch = Scratch::new();
    python(&scratch, "
np.save('views.npy', np.ones((3, 4, 5), 'f4')); np.save('matrices.npy', np.ones((2, 12))); np.save('a.npy', np.ones((2, 3), 'f4'))");
    let scan =
        "run backproject --device reference --out volume=v.npy --in views=views.npy matrices=";
    stencl(&scratch, &format!("{scan}matrices.npy"))
        .fails(1, &["`count` is 3 by the layers of `views`", "2 by the entries of `matrices`"]);
    stencl(&scratch, "run matpow --in a=a.npy --out dst=d.npy")
        .fails(1, &["`n` is 3 by the columns", "2 by the rows"]);
    stencl(&scratch, "sim backproject --size 8x8").fails(2, &["8x8x8"]);
    stencl(&scratch, "sim gridding --size 64x64 --arg side=32").fails(1, &["`side` is 32", "64"]);
    stencl(
        &scratch,
        "sample backproject --size 8x8x8 --arg count=999999 --arg rows=99999 --out views=v.npy",
    )
    .fails(1, &["not supported"]);
}

#[test]
fn more_steps_than_a_volume_holds_are_refused_before_the_first() {
    let scratch = Scratch::new();
    python(&scratch, "np.save('a.npy', np.eye(40, dtype='f4'))");
    let line = "run matpow --device reference --arg k=1000000 --in a=a.npy --out normalised=n.npy";
    stencl(&scratch, line).fails(2, &["`normalised` would be 40x40x1000001"]);
}

#[test]
fn items_may_come_as_text() {
    let scratch = Scratch::new();
    let ports = |kind| {
        ["uvw", "vis", "weight", "support"].map(|port| format!("{port}={port}.{kind}")).join(" ")
    };
    let grid = |kind| {
        let files = format!("{} kernels=kernels.npy", ports(kind));
        let made = stencl(&scratch, &format!("sample gridding --size 40x40 --out {files}"))
            .succeeds()
            .stdout;
        let arguments = made.split_once("run with").unwrap().1;
        stencl(
            &scratch,
            &format!(
                "run gridding --device reference --in {files} --out grid=grid.npy {arguments}"
            ),
        )
        .succeeds();
        scratch.read("grid.npy")
    };
    assert_eq!(grid("csv"), grid("npy"));
}

#[test]
fn sweeps_rank_lanes_on_a_board_and_time_them_on_a_device() {
    let scratch = Scratch::new();
    for (design, size, key) in [
        ("backproject", "128x128x128", "vector"),
        ("matpow", "512x512", "vector"),
        ("gridding", "128x128", "unroll"),
    ] {
        stencl(
            &scratch,
            &format!(
                "sweep {design} --board arria10-pac --size {size} --vary {key}=1,2,3 --out {design}"
            ),
        )
        .succeeds();
        assert_has(
            &String::from_utf8(scratch.read(&format!("{design}/best.toml"))).unwrap(),
            &[&format!("{key} = ")],
        );
        let best = stencl(
            &scratch,
            &format!("estimate {design} --size {size} --schedule {design}/best.toml --json"),
        )
        .json();
        assert_eq!(best["settings"][key], "2");
        assert_has(
            &String::from_utf8(scratch.read(&format!("{design}/results.csv"))).unwrap(),
            &["a power of two"],
        );
    }
    let line =
        "sweep backproject --size 9x9x9 --arg count=40 --vary batch=2,16 --out timed --device";
    run(scratch.command(env!("CARGO_BIN_EXE_stencl"), line).arg(POCL)).succeeds();
    assert_eq!(
        String::from_utf8(scratch.read("timed/results.csv")).unwrap().matches(",ok,").count(),
        2
    );
    let line = "bench backproject --size 9x9x9 --repeats 1 --json --device";
    assert_eq!(
        run(scratch.command(env!("CARGO_BIN_EXE_stencl"), line).arg(POCL)).json()["clock"],
        "upload and kernel"
    );
}

#[test]
fn a_key_that_no_engine_takes_is_refused() {
    let scratch = Scratch::new();
    for (line, words) in [
        ("sobel --target gpu --set tile=8", "no gather, contraction or scatter"),
        ("backproject --target gpu --set vector=4", "try batch, rows, sampler, work_group"),
        ("backproject --target aoc --set burst=4", "try cache, tile, vector"),
        ("backproject --target aoc --set tile=16x16", "takes 3 sides"),
        ("backproject --target aoc --set cache=48", "powers of two"),
        ("matpow --target gpu --set tile=100x64x16", "multiples of 128"),
        ("gridding --target gpu --set scatter.batch=4", "try rows, tile, work_group"),
        ("gridding --target aoc --set unroll=16", "up to 8"),
        ("gridding --target sdaccel --set compute_units=2", "`max_kernels` is 10"),
    ] {
        stencl(&scratch, &format!("gen {line} --out kernels")).fails(2, &[words]);
    }
}
