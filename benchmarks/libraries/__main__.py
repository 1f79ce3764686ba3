"""Measure libraries that are written for Numba, on Numba and on `prelit.numba`."""

import argparse
import importlib
import sys
import tempfile
import time
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from benchmarks.libraries.sessions import Session, compile_bytecode, folder_of, workload_of
from benchmarks.support.goals import at_least, at_most, print_goals, yes_or_no
from benchmarks.support.markdown_table import print_table
from prelit_harness.cli.arguments import positive_count
from prelit_harness.errors import MeasurementError
from prelit_harness.measure.machine import describe_machine

LIBRARIES = (
    *("resampy", "numbagg", "pymatting", "stumpy"),
    *("fast_hdbscan", "pynndescent", "umap", "librosa"),
    *("quantecon", "numba_celltree", "xrspatial"),
)
COMPILERS = "numba", "prelit"
COMPILERS_PACKAGES = (
    *("numba", "llvmlite", "prelit", "prelit_abi", "prelit_cache"),
    *("prelit_compiler", "prelit_cpu", "prelit_llvm"),
)


def measure(compiler, library, folder, options):
    """The reports of each process, by its state. The last warm one also times the steady work."""
    session = Session(compiler, library, folder)
    reports = {"cold": session.run()}
    warm = [session.run() for _ in range(options.rounds - 1)]
    warm.append(session.run(options.calls if "steady" in options.tables else 0))
    reports["warm"] = warm[-1] | {"first": median(each["first"] for each in warm)}
    if "edits" in options.tables:
        session.edit(*importlib.import_module(workload_of(library)).EDIT)
        reports["edited"] = session.run()
        if compiler == "prelit":
            reports["edited, cold"] = session.run(cache="another cache")
    return reports


def is_same(one, other):
    return np.array_equal(one["result"], other["result"], equal_nan=True)


def difference(one, other):
    """As a part of the largest number."""
    one, other = np.nan_to_num(one["result"], nan=-1), np.nan_to_num(other["result"], nan=-1)
    if one.shape != other.shape:
        return "another shape"
    return f"{np.abs(one - other).max() / np.abs(one).max():.0e}".replace("0e+00", "0")


def starts(results):
    rows, goals = [], []
    for library, (numba, ours) in results.items():
        cells = [library]
        for state, limit in (("cold", 0.25), ("warm", 0.1)):
            theirs, own = numba[state]["first"], ours[state]["first"]
            cells += [f"{theirs:.2f}", f"{own:.2f}", f"{own / theirs:.2f}"]
            goals.append(at_most(f"{library}, {state} start / Numba's", own / theirs, limit))
        has_llvm = ours["warm"]["has_llvm"]
        rows.append([*cells, yes_or_no(has_llvm), difference(numba["cold"], ours["cold"])])
        goals.append(at_most(f"{library}, warm starts that load LLVM", has_llvm, 0))
    times = [x for state in ("cold", "warm") for x in (f"Numba {state}", "prelit", "ratio")]
    print_table(
        "Seconds to import and get a first result, beyond the imports of other dependencies",
        ("library", *times, "LLVM when warm", "results differ by"),
        rows,
    )
    return goals


def steady(results):
    rows, goals, speeds = [], [], []
    for library, reports in results.items():
        numba, ours = (each["warm"] for each in reports)
        speeds.append(numba["steady"] / ours["steady"])
        times = (f"{each['steady'] * 1e3:,.0f}" for each in (numba, ours))
        peaks = (f"{each['peak_bytes'] / 2**20:,.0f}" for each in (numba, ours))
        rows.append((library, *times, f"{speeds[-1]:.2f}", *peaks))
        memory = ours["peak_bytes"] / numba["peak_bytes"]
        goals.append(at_least(f"{library}, speed / Numba's", speeds[-1], 0.8))
        goals.append(at_most(f"{library}, peak memory / Numba's", memory, 1))
    print_table(
        "Steady speed, and the process's peak memory; only prelit checks bounds",
        ("library", "Numba, ms", "prelit, ms", "speed", "Numba, MiB", "prelit, MiB"),
        rows,
    )
    return [*goals, at_least("geometric mean of speed / Numba's", geometric_mean(speeds), 1.2)]


def effect_of_edit(reports):
    if not is_same(reports["cold"], reports["warm"]):
        return "varies anyway"
    return "stale" if is_same(reports["edited"], reports["cold"]) else "changed"


def edits(results):
    rows, goals = [], []
    for library, (numba, ours) in results.items():
        helper = importlib.import_module(workload_of(library)).EDIT[1]
        is_fresh = effect_of_edit(ours) == "changed" and is_same(
            ours["edited"], ours["edited, cold"]
        )
        compiled = ours["edited"]["compiled"]
        needless = [name for name, reason in compiled if helper not in f"{name} {reason}"]
        rows.append(
            (
                library,
                f"`{helper}`",
                effect_of_edit(numba),
                f"{numba['edited']['first']:.2f}",
                "fresh" if is_fresh else effect_of_edit(ours),
                f"{ours['edited']['first']:.2f}",
                f"{len(compiled)} of {len(ours['cold']['compiled'])}",
            )
        )
        goals.append(at_most(f"{library}, results that are not fresh", not is_fresh, 0))
        goals.append(at_most(f"{library}, compiles for another reason", len(needless), 0))
    print_table(
        "The first result after an edit to one helper",
        ("library", "helper", "Numba", "seconds", "prelit", "seconds", "entries compiled"),
        rows,
    )
    return goals


TABLES = {"starts": starts, "steady": steady, "edits": edits}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(LIBRARIES)}")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rounds", type=positive_count, default=1, help="of warm starts")
    parser.add_argument("--calls", type=positive_count, default=3, help="of the steady work")
    options = parser.parse_args()
    options.names = list(dict.fromkeys(options.names or LIBRARIES))
    if unknown := [name for name in options.names if name not in LIBRARIES]:
        parser.error(f"choose from {', '.join(LIBRARIES)}, not {', '.join(unknown)}")
    if missing := [name for name in ("numba", *options.names) if not find_spec(name)]:
        parser.error(f"install {', '.join(missing)}: ci/libraries/releases.toml has the versions")
    return options


def main():
    options, distributions = parse_arguments(), packages_distributions()
    names = [distributions[name][0] for name in options.names]
    print(f"{describe_machine('numpy', 'llvmlite', 'numba', *names)}.")
    print(f"Warm starts are medians of {options.rounds}, and speeds the best of {options.calls}.")
    for package in (*COMPILERS_PACKAGES, *filter(find_spec, LIBRARIES)):
        compile_bytecode(folder_of(package))
    results = {}
    with tempfile.TemporaryDirectory(prefix="prelit-libraries-") as folder:
        for library in options.names:
            started = time.monotonic()
            importlib.import_module(workload_of(library))  # so that its dependencies have bytecode
            try:
                results[library] = [measure(x, library, Path(folder), options) for x in COMPILERS]
            except MeasurementError as error:  # the others' minutes are not to be lost
                print(error, file=sys.stderr)
            print(f"({library} took {time.monotonic() - started:.0f} s)", file=sys.stderr)
    if results:
        print_goals([goal for name in options.tables for goal in TABLES[name](results)])
    failed = [library for library in options.names if library not in results]
    return f"These failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
