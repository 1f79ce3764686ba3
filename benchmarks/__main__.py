"""Measure prelit beside its peers, and print the tables that the manual quotes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from benchmarks.support.paths import ROOT
from prelit_harness.cli.arguments import positive_count

#: The module that prints each table.
TABLES = {
    "starts": "startup.starts",
    "many_kernels": "startup.many_kernels",
    "package_image": "startup.package_image",
    "load_orders": "startup.load_orders",
    "honesty": "startup.honesty",
    "throughput": "throughput.kernels",
    "threads": "throughput.threads",
    "algorithms": "throughput.algorithms",
    "launching": "throughput.launches",
    "sequential": "functions.sequential",
    "idioms": "functions.idioms",
    "library": "functions.library",
    "calls": "functions.calls",
    "arrays": "arrays.suite",
    "compile_time": "compile.compile_time",
    "verification": "startup.verification",
}


def table_name(text):
    if text not in TABLES:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(TABLES)}, not {text!r}")
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", type=table_name, metavar="NAME", help=f"default: {' '.join(TABLES)}"
    )
    parser.add_argument("--rounds", type=positive_count, help="default: each table's own")
    parser.add_argument("--machine", help="a level of x86-64, for throughput and threads")
    options, failed = parser.parse_args(), []
    with tempfile.TemporaryDirectory(prefix="prelit-tables-") as bytecode:
        # One bytecode cache, or each script would begin by compiling all that the peers import.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        for name in options.names or TABLES:
            print(f"\n## {name}\n", flush=True)
            started = time.monotonic()
            command = [sys.executable, "-m", f"benchmarks.{TABLES[name]}"]
            if options.rounds and name != "honesty":  # which times nothing
                command.append(f"--rounds={options.rounds}")
            if options.machine and name in ("throughput", "threads"):
                command.append(f"--machine={options.machine}")
            if subprocess.call(command, cwd=ROOT, env=environment) != 0:
                failed.append(name)
            print(f"\n({name} took {time.monotonic() - started:.0f} s)", file=sys.stderr)
    return f"These failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
