"""Compares random pipelines on a device with the reference."""

import argparse
import itertools
import math
import re
import tempfile
import time

from .programs import build, kept, run_test

# For each device: a suite, one of its tests, and how many seeds that takes in each round.
TESTS = {
    "sim": [
        ("fpga", "simulator::random_pipelines_give_the_references_bits", 800),
        (
            "fpga",
            "beyond_windows::random_features_give_the_references_bits_in_the_simulator",
            30,
        ),
        ("fpga", "forms::random_forms_give_the_references_bits_in_the_simulator", 40),
        ("fpga", "forms::random_forms_pass_between_stream_ports_in_the_simulator", 80),
        ("fpga", "random_formats::in_the_simulator", 50),
    ],
    "pocl": [
        *(
            ("ndrange", f"{module}::{strategy}", seeds)
            for module, seeds in [("random_pipelines", 3), ("features", 1)]
            for strategy in ["direct", "block", "local", "slide"]
        ),
        ("ndrange", "random_pipelines::default_schedules", 3),
        ("ndrange", "random_pipelines::every_form", 3),
        ("fpga", "vitis::random_pipelines_give_the_references_bits", 2),
        ("fpga", "forms::random_forms_run_as_vitis_source", 2),
    ],
    "csim": [
        ("hls", "csim::random_pipelines_equal_the_reference", 8),
        ("hls", "forms::random_forms_equal_the_reference", 4),
        ("fpga", "stream_ports::csim::random_pipelines_run_between_axi_ports", 4),
    ],
    "verilator": [
        ("verilog", "random_pipelines::random_forms_equal_the_reference", 20),
        (
            "verilog",
            "random_pipelines::they_equal_the_reference_in_the_simulators_cycles",
            30,
        ),
    ],
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("device", choices=TESTS)
    parser.add_argument(
        "--count", type=int, default=math.inf, help="stop after so many pipelines"
    )
    parser.add_argument(
        "--minutes", type=float, default=60, help="or after so long (default: 60)"
    )
    parser.add_argument(
        "--first", type=int, default=10_000, help="the first seed (default: 10000)"
    )


def run(options: argparse.Namespace) -> int:
    tests = TESTS[options.device]
    suites = sorted({suite for suite, _, _ in tests})
    built = build(
        "test --workspace --no-run" + "".join(f" --test {suite}" for suite in suites)
    )
    passed, faults, cpu, start = 0, 0, 0.0, time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        programs = {suite: kept(built[suite], folder) for suite in suites}
        for turn, (suite, test, count) in (
            (turn, test) for turn in itertools.count() for test in tests
        ):
            minutes = (time.monotonic() - start) / 60
            print(
                f"{passed} passed in {minutes:.1f} minutes, {cpu / 60:.1f} of CPU time",
                flush=True,
            )
            if passed >= options.count or minutes >= options.minutes:
                break
            seeds = range(
                options.first + turn * count, options.first + (turn + 1) * count
            )
            named = f"{seeds.start}..{seeds.stop}"
            outcome = run_test(programs[suite], test, STENCL_TEST_SEEDS=named)
            cpu += outcome.cpu_seconds
            if outcome.status != 0:
                print(
                    f"{outcome.output}\nSTENCL_TEST_SEEDS={named} scripts/test --test {suite} {test}"
                )
                faults += 1
            elif suite == "verilog":
                # It leaves out cores that are too long, and adds some seeds of its own.
                taken = re.findall(r"simulated: seed (\d+)", outcome.output)
                passed += sum(int(seed) in seeds for seed in taken)
            else:
                passed += count
    return faults
