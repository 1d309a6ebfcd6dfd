//! At a rate of 1/4 the design is a random walk, which is back at its start after 2n steps with
//! probability (C(2n, n) / 4^n)², and never after an odd number.

use std::process::Command;

#[test]
fn the_application_prints_the_return_probabilities_in_order() {
    let output = Command::new(env!("CARGO_BIN_EXE_build-script")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let at_centre = [0, 4096 * 2 * 2 / 16, 0, 4096 * 6 * 6 / 256, 0, 4096 * 20 * 20 / 4096];
    let line = |(step, heat)| format!("step {step}: {heat} of 4096 is at the centre\n");
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        (1..).zip(at_centre).map(line).collect::<String>()
    );
}
