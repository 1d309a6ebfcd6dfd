"""Runs one of the long tests. Its status is 1 if it finds a fault, and it says how to repeat that."""

import argparse
import sys

from . import fuzz, interrupt, pipelines


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for module in pipelines, fuzz, interrupt:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__
        )
        module.add_options(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args()
    faults = options.run(options)
    print(f"{faults} faults")
    return min(faults, 1)


sys.exit(main())
