//! Intel's emulator. It reads its mode from the environment and spins when it hangs, so a test with
//! strict channel depths runs itself again as a child with a time limit.

use std::env;
use std::process::Command;

use stencl::host::{Device, Program};
use stencl::{Generated, Target};

use super::{STRICT_DEPTHS, assert_has, run, this_test};

/// Turns Xilinx's pipes into Intel's channels.
const PIPES_AS_CHANNELS: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
#define pipe channel
#define xcl_reqd_pipe_depth(entries) depth(entries)
#define read_pipe_block(name, pointer) (*(pointer) = read_channel_intel(name))
#define write_pipe_block(name, pointer) write_channel_intel(name, *(pointer))
";

/// The command that runs the current test again with strict depths; none in that child.
pub fn child() -> Option<Command> {
    if env::var(STRICT_DEPTHS.0).is_ok_and(|mode| mode == STRICT_DEPTHS.1) {
        return None;
    }
    let mut command = this_test();
    command.env(STRICT_DEPTHS.0, STRICT_DEPTHS.1).env("CL_CONFIG_CPU_TBB_NUM_WORKERS", "64");
    Some(command)
}

pub fn strictly(work: impl FnOnce()) {
    match child() {
        Some(mut child) => assert_has(&run(&mut child).succeeds().stdout, &["1 passed"]),
        None => work(),
    }
}

pub fn build(Generated { manifest, source, .. }: &Generated) -> Program {
    let shim = if manifest.target == Target::Sdaccel { PIPES_AS_CHANNELS } else { "" };
    Program::from_source(&Device::find("intel-emu").unwrap(), manifest, &format!("{shim}{source}"))
        .unwrap_or_else(|error| panic!("{error:?}\n{source}"))
}
