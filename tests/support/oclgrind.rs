//! Oclgrind is chosen for a whole process and reports on its stderr, so a test runs itself again.

use stencl::Generated;

use super::agreement::DEVICE_VARIABLE;
use super::{Scratch, assert_has, run, this_test};

const OCLGRIND: &str = "Oclgrind";

/// In the parent, what Oclgrind found while the child ran `work`; in the child, none.
pub fn findings(work: impl FnOnce()) -> Option<String> {
    if std::env::var(DEVICE_VARIABLE).is_ok_and(|device| device == OCLGRIND) {
        work();
        return None;
    }
    let (scratch, mut child) = (Scratch::new(), this_test());
    scratch.write("oclgrind.icd", "/usr/lib/oclgrind/liboclgrind-rt-icd.so");
    child.env("OCL_ICD_VENDORS", scratch.path(""));
    child.env(DEVICE_VARIABLE, OCLGRIND).env("OCLGRIND_DATA_RACES", "1");
    let outcome = run(&mut child).succeeds();
    assert_has(&outcome.stdout, &["1 passed"]);
    let lines = outcome.stderr.split_inclusive('\n');
    Some(lines.filter(|line| !line.ends_with("warnings generated.\n")).collect())
}

/// Oclgrind misreads two things that LLVM makes: a vector's true that is widened becomes 255, and
/// a `restrict` pointer in an inlined function is an unknown call.
pub fn unoptimised(mut generated: Generated) -> Generated {
    let options = ["-cl-opt-disable", "-Dalways_inline=noinline"];
    generated.manifest.build_options.extend(options.map(String::from));
    generated
}
