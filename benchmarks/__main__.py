"""Measure prelit beside its peers, and print the tables that the manual quotes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from prelit_harness.cli.arguments import positive_count

HERE = Path(__file__).resolve().parent
#: Each is a script in this folder.
TABLES = (
    "starts",
    "many_kernels",
    "package_image",
    "load_orders",
    "honesty",
    "throughput",
    "threads",
    "algorithms",
    "launching",
    "compile_time",
    "verification",
)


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
    options, failed = parser.parse_args(), []
    with tempfile.TemporaryDirectory(prefix="prelit-tables-") as bytecode:
        # One bytecode cache, or each script would begin by compiling all that the peers import.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        for name in options.names or TABLES:
            print(f"\n## {name}\n", flush=True)
            started = time.monotonic()
            command = [sys.executable, HERE / f"{name}.py"]
            if options.rounds and name != "honesty":  # which times nothing
                command.append(f"--rounds={options.rounds}")
            if subprocess.call(command, env=environment) != 0:
                failed.append(name)
            print(f"\n({name} took {time.monotonic() - started:.0f} s)", file=sys.stderr)
    return f"These failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
