"""Fuzzes the parsers with libFuzzer. Each call of `survives_mutants` in their tests is a target."""

import argparse
import math
import re
import tempfile
from pathlib import Path

from .programs import FOLDER, build, kept, run_test

# For each parser: a crate, and its tests.
PARSERS = {
    "manifests": ("stencl_host", ["mutants::a_manifest_survives_mutants"]),
    "binaries": (
        "stencl_host",
        [
            f"mutants::{kind}_survives_mutants"
            for kind in ["a_saved_binary", "an_aocx", "an_xclbin"]
        ],
    ),
    "reports": ("stencl", ["import::damage::a_mutated_report_is_refused_or_read"]),
    "rctd": ("stencl", ["files::rctd::tests::a_mutated_file_is_refused_or_read"]),
    "schedules": (
        "stencl",
        ["job::damage::schedules", "sweep::space::tests::no_damage_to_a_list_panics"],
    ),
    "boards": ("stencl", ["job::damage::boards"]),
    "journals": ("stencl", ["sweep::reports::tests::no_damage_to_a_journal_panics"]),
    "text": ("stencl", ["files::damage::text", "files::damage::colour_tables"]),
    "arrays": ("stencl", ["files::damage::arrays"]),
    "pictures": ("stencl", ["files::damage::pictures", "files::damage::tiffs"]),
    "video": ("stencl", ["files::damage::video"]),
}
# Far more than an input of a few kilobytes may need, and room for PoCL's compiler.
MOST_MEGABYTES = 768


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "parsers", nargs="*", help=f"some of {', '.join(PARSERS)} (default: all)"
    )
    parser.add_argument(
        "--minutes", type=float, default=10, help="for each parser (default: 10)"
    )


def run(options: argparse.Namespace) -> int:
    if unknown := set(options.parsers) - set(PARSERS):
        raise SystemExit(f"there is no parser {unknown.pop()}; see --help")
    wrapper = str(Path(__file__).with_name("instrument").absolute())
    built = build(
        "test --no-run --lib -p stencl -p stencl-host", RUSTC_WORKSPACE_WRAPPER=wrapper
    )
    with tempfile.TemporaryDirectory() as folder:
        programs = {crate: kept(program, folder) for crate, program in built.items()}
        return sum(
            fuzz(parser, programs, options.minutes)
            for parser in options.parsers or PARSERS
        )


def fuzz(parser: str, programs: dict[str, Path], minutes: float) -> int:
    """Shares the time among the parser's targets. Their corpora stay, so that a later run goes on."""
    crate, tests = PARSERS[parser]
    targets = []
    for test in tests:
        corpora = FOLDER / test.replace("::", "-")
        seeded = run_test(programs[crate], test, STENCL_FUZZ_CORPORA=str(corpora))
        if seeded.status != 0:
            raise SystemExit(seeded.output)
        targets += [
            (test, corpus) for corpus in sorted(corpora.iterdir()) if corpus.is_dir()
        ]
    inputs, faults, cpu = 0, 0, 0.0
    for test, corpus in targets:
        arguments = [
            str(corpus),
            f"-artifact_prefix={corpus}-",
            f"-max_total_time={math.ceil(60 * minutes / len(targets))}",
            f"-rss_limit_mb={MOST_MEGABYTES}",
            "-print_final_stats=1",
        ]
        outcome = run_test(
            programs[crate],
            test,
            STENCL_FUZZ_CORPORA=str(corpus.parent),
            STENCL_FUZZ_CALL=corpus.name,
            STENCL_FUZZ_ARGUMENTS="\n".join(arguments),
        )
        inputs += sum(
            map(int, re.findall(r"number_of_executed_units: (\d+)", outcome.output))
        )
        cpu += outcome.cpu_seconds
        if outcome.status != 0:
            # These lines have the cause, and the file in which libFuzzer has saved the input.
            print(
                *(
                    line
                    for line in outcome.output.splitlines()
                    if line[:1] not in "#\t"
                ),
                sep="\n",
            )
            faults += 1
    print(
        f"{parser}: {inputs} inputs for {len(targets)} targets in {cpu:.0f} s of CPU time",
        flush=True,
    )
    return faults
