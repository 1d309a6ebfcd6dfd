//! A damaged schedule or board is refused in one line, or else it works.

use std::sync::Arc;

use stencl_codegen::Board;
use stencl_codegen::fpga;
use stencl_codegen::fpga::model::{self, Conditions};
use stencl_manifest::Size;

use super::ScheduleFile;
use crate::designs::{conv2d, sobel};
use crate::mutate::survives_mutants;
use crate::settings;

/// A value of each syntax.
const KEYS: &str = r#"format = 1
design = "conv2d"
target = "gpu"
size = "64x48x2"
[settings]
math = "fast"
tile = "16x16x32"
banks = "src:0+dst:1"
channel_depth = "auto"
recompute = true
blur.work_group = "32x4"
"#;

#[test]
fn schedules() {
    for sample in [include_str!("../../tests/stored/schedule-1.toml"), KEYS] {
        let convolution = conv2d::design();
        survives_mutants(sample.as_bytes(), 1000, move |bytes| {
            let file = ScheduleFile::parse(&String::from_utf8_lossy(bytes));
            file.is_ok_and(|file| settings::with(&convolution, &file.settings).is_ok())
        });
    }
}

#[test]
fn boards() {
    for sample in [
        include_str!("../../tests/stored/board-1.toml"),
        include_str!("../../tests/stored/board-3.toml"),
    ] {
        survives_mutants(sample.as_bytes(), 1000, gives_a_finite_estimate);
    }
}

fn gives_a_finite_estimate(bytes: &[u8]) -> bool {
    let board = match Board::from_toml("own", &String::from_utf8_lossy(bytes)) {
        Ok(board) => board,
        Err(error) => {
            assert!(!error.to_string().contains('\n'), "{error}");
            return false;
        }
    };
    let target = board.targets[0];
    let (graph, mut schedule) = sobel::design().build(Some(target)).unwrap();
    schedule.board = Some(Arc::new(board));
    let plan = fpga::plan(&graph, &schedule, target).unwrap();
    let estimate = model::estimate(&plan, Size::new(8, 8), Conditions::default()).unwrap();
    assert!(estimate.seconds.is_normal(), "{estimate:?}");
    true
}
