//! Board files as editors save them.

use stencl_codegen::Board;
use stencl_codegen::fpga::model;

const SAMPLE: &str = include_str!("../stored/board-1.toml");

#[test]
fn both_formats_open_whole() {
    let first = Board::from_toml("own", SAMPLE).unwrap();
    let mut second = Board::from_toml("own", include_str!("../stored/board-2.toml")).unwrap();
    let memory = &mut second.memory;
    assert_eq!(memory.bank_mib.take(), Some(2048));
    assert_eq!(
        (memory.total_gb_per_s.take(), std::mem::take(&mut memory.slrs)),
        (Some(30.0), vec![1, 0])
    );
    assert!(std::mem::take(&mut second.estimates_only));
    second.format = 1;
    assert_eq!(second, first);
}

#[test]
fn format_3_names_a_family_and_nextpnrs_chip() {
    let board = Board::from_toml("own", include_str!("../stored/board-3.toml")).unwrap();
    assert_eq!(format!("{:?}", board.family), "Some(Ecp5)");
    assert_eq!(board.nextpnr, ["--25k", "--package", "CABGA256"]);
    assert_eq!((board.part.as_deref(), board.chip.block_rams), (Some("LFE5U-25F-6BG256C"), 56));
}

#[test]
fn an_hbm_of_format_1_has_the_smallest_channels() {
    let board = Board::from_toml("own", &SAMPLE.replace("DDR[", "HBM[")).unwrap();
    assert_eq!(board.memory.bank_bytes(), Some(256 << 20));
}

#[test]
fn the_u50s_channels_share_its_total_rate() {
    let roofs = |name| model::roofs(&Board::find(name).unwrap());
    let (u50, u280) = (roofs("u50"), roofs("u280"));
    assert_eq!(u50["one bank"], u280["one bank"]);
    assert!((u50["32 banks"] / u280["32 banks"] - 316.0 / 460.0).abs() < 1e-9);
}

#[test]
fn line_ends_a_byte_order_mark_and_blank_lines_change_nothing() {
    let clean = Board::from_toml("own", SAMPLE).unwrap();
    let saved = format!("\u{feff}\r\n{}", SAMPLE.replace('\n', " \r\n\r\n"));
    assert_eq!(Board::from_toml("own", &saved), Ok(clean));
}
