"""Run the tests of libraries that are written for Numba under `prelit.numba`, unchanged.

It installs the releases that `releases.toml` pins into this environment, and takes their tests from
their source archives. A test that does not pass is run again under Numba. If it passes there, it
must be among that file's exceptions, or this program fails.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from outcome_log import CRASHED, read_log

HERE = Path(__file__).resolve().parent
RELEASES = tomllib.loads((HERE / "releases.toml").read_text())
#: The arguments with which Python runs pytest on each.
COMPILERS = {"prelit": ["-m", "prelit.numba", "-m", "pytest"], "numba": ["-m", "pytest"]}
#: The libraries' own options ask for coverage and other plug-ins.
PYTEST_OPTIONS = [
    *("-p", "choosing_plugin", "-p", "no:cacheprovider", "--override-ini=addopts="),
    *("--continue-on-collection-errors", "--tb=short", "--quiet", "--disable-warnings"),
]
#: All tests passed, some failed, or none was left to run.
PYTEST_FINISHED = 0, 1, 5


def pinned(name: str) -> str:
    return f"{name}=={RELEASES[name]['version']}"


def pip(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def source_of(name: str, folder: Path) -> Path:
    """Unpack the release's source archive, unless an earlier run has."""
    source = folder / f"{name}-{RELEASES[name]['version']}"
    # pytest looks upwards for settings and fixtures, and must stop before it finds this checkout's.
    (folder / "pytest.ini").touch()
    if not source.exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            pip("download", "--no-deps", f"--no-binary={name}", f"--dest={scratch}", pinned(name))
            with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                archive.extractall(scratch, filter="data")
            shutil.move(next(each for each in Path(scratch).iterdir() if each.is_dir()), source)
    return source


def run_tests(
    compiler: str, root: Path, paths: list[str], stem: Path, **choice: Any
) -> dict[str, tuple[str, str]]:
    """Start pytest again after each crash. The files that `stem` names get the details."""
    log, settings, output = (Path(f"{stem}.{compiler}.{x}") for x in ("jsonl", "json", "txt"))
    log.unlink(missing_ok=True)
    settings.write_text(json.dumps(choice | {"log": str(log)}))
    command = [sys.executable, *COMPILERS[compiler], *PYTEST_OPTIONS, f"--choice={settings}"]
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "MPLBACKEND": "agg"}
    outcomes: dict[str, tuple[str, str]] = {}
    with output.open("w") as file:
        while True:
            status = subprocess.call(
                [*command, f"--rootdir={root}", *paths],
                cwd=root,
                env=environment,
                stdout=file,
                stderr=file,
            )
            before, outcomes = outcomes, read_log(log)
            if any(x == CRASHED and name not in before for name, (x, _) in outcomes.items()):
                continue
            if status not in PYTEST_FINISHED or (status == 1 and not outcomes):
                raise SystemExit(f"pytest ended with status {status} outside a test: see {output}")
            return outcomes


def test_library(name: str, options: argparse.Namespace) -> bool:
    """Print the counts and the exceptions, and return whether each of those has a known cause."""
    release = RELEASES[name]
    if options.tests:
        root, paths = options.tests.resolve().parent, [options.tests.resolve().name]
    elif "tests" in release:
        root, paths = source_of(name, options.folder), [release["tests"]]
    else:
        print(f"{pinned(name)}: not run, as its release has no tests")
        return True
    one_in = options.one_in or release.get("one_in", 1)
    choice = {
        "seconds": options.seconds,
        "pattern": options.pattern,
        "excluded": release.get("excluded"),
        "one_in": one_in,
        "offset": options.offset,
    }
    stem = options.folder / name
    ours = run_tests("prelit", root, paths, stem, names=None, **choice)
    counts = Counter(outcome for outcome, _ in ours.values() if outcome in ("passed", "skipped"))
    failed = [test for test, (outcome, _) in ours.items() if outcome in ("failed", CRASHED)]
    theirs = {}
    if failed and not options.without_numba:
        files = sorted({test.partition("::")[0] for test in failed})
        theirs = run_tests("numba", root, files, stem, names=failed, **choice)
    causes, lines = release.get("exceptions", {}), []
    for test in failed:
        if theirs.get(test, ("passed",))[0] == "failed":
            counts["fail under Numba too"] += 1
            continue
        cause = next((text for pattern, text in causes.items() if re.search(pattern, test)), None)
        counts["exceptions" if cause else "unexplained"] += 1
        lines.append(f"  {test} {ours[test][0]}: {cause or f'see {stem}.prelit.txt'}")
    sample = f", one test in {one_in}" * (one_in > 1)
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.most_common())
    print(f"{pinned(name)}{sample}: {summary or 'no test was chosen'}")
    print(*lines, sep="\n", end="\n" * bool(lines), flush=True)
    return not counts["unexplained"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(RELEASES)}")
    parser.add_argument("--pattern", default="", help="for the names of the tests")
    parser.add_argument("--one-in", type=int, help="sample by a checksum of the name")
    parser.add_argument("--offset", type=int, default=0, help="which of those samples")
    parser.add_argument("--seconds", type=float, default=600, help="for one test")
    parser.add_argument("--tests", type=Path, help="a folder of tests, in place of the release's")
    parser.add_argument("--without-numba", action="store_true", help="run no failure again")
    parser.add_argument("--install-only", action="store_true", help="run no test")
    parser.add_argument(
        "--folder", type=Path, default=HERE.parents[1] / "build/libraries", help="gets the logs"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - RELEASES.keys():
        parser.error(f"choose from {', '.join(RELEASES)}, not {', '.join(sorted(unknown))}")
    if options.tests and (len(options.names) != 1 or not options.tests.is_dir()):
        parser.error("--tests takes a folder, and the name of one library")
    if options.one_in is not None and options.one_in < 1:
        parser.error("--one-in must be at least 1")
    pip("install", *map(pinned, RELEASES))  # all of them, since some use others
    if options.install_only:
        return 0
    options.folder = options.folder.resolve()
    options.folder.mkdir(parents=True, exist_ok=True)
    passed = [test_library(name, options) for name in options.names or RELEASES]
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
