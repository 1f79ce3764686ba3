"""Show that a change leaves the generated code alone: compare the LLVM text with another commit's.

Each side runs its own ci/dump_llvm.py on its own source. The dumps stay in build/llvm/, where the
commit's is used again. The exit status is 1 if they differ.
"""

import argparse
import difflib
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DUMPS = ROOT / "build" / "llvm"
SHOWN_FILES, SHOWN_LINES = 20, 40


def dump(checkout: Path, folder: Path, options: list[str]) -> None:
    """The folder gets its name only once it is whole, so an interrupted dump is never reused."""
    partial = folder.with_suffix(".partial")
    for old in (folder, partial):
        shutil.rmtree(old, ignore_errors=True)
    partial.mkdir(parents=True)
    source = os.pathsep.join(map(str, sorted(checkout.glob("packages/*/src"))))
    command = [sys.executable, checkout / "ci" / "dump_llvm.py", partial, *options]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": source}, check=True)
    partial.rename(folder)


def git(*arguments: str) -> bytes:
    return subprocess.check_output(["git", *arguments], cwd=ROOT)


def dump_of_commit(name: str, options: list[str]) -> Path:
    commit = git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").decode().strip()
    setting = repr((options, sys.version, version("numpy"), version("llvmlite")))
    folder = DUMPS / f"{commit[:12]}-{hashlib.sha256(setting.encode()).hexdigest()[:8]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(prefix="prelit-commit-") as checkout:
            subprocess.run(["tar", "-x"], cwd=checkout, input=git("archive", commit), check=True)
            if not Path(checkout, "ci", "dump_llvm.py").exists():
                sys.exit(f"{name} has no ci/dump_llvm.py; choose a later commit")
            dump(Path(checkout), folder, options)
    return folder


def texts_in(folder: Path) -> dict[str, str]:
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.ll")}


def compare(theirs: Path, ours: Path) -> int:
    """Print what differs between two dumps, and return the exit status."""
    old, new = texts_in(theirs), texts_in(ours)
    if not old and not new:
        print("No kernel was selected.")
        return 1
    changed = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    if not changed:
        kernels = sum(text.count("; lowered\n") for text in new.values())
        print(f"The LLVM text is the same: {kernels} compiles in {len(new)} files.")
        return 0
    first = changed[0]
    before, after = (side.get(first, "").splitlines() for side in (old, new))
    lines = difflib.unified_diff(before, after, str(theirs / first), str(ours / first), lineterm="")
    print(*islice(lines, SHOWN_LINES), sep="\n")
    print(f"\n{len(changed)} of {len(old.keys() | new.keys())} files differ:")
    print(*changed[:SHOWN_FILES], sep="\n")
    print(f"To see them all: diff -ru {theirs} {ours}")
    return 1


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Further options, --only and --targets, go to ci/dump_llvm.py."
    )
    parser.add_argument("commit")
    arguments, options = parser.parse_known_args()
    try:
        theirs = dump_of_commit(arguments.commit, options)
        dump(ROOT, DUMPS / "checkout", options)
    except subprocess.CalledProcessError as error:
        return error.returncode
    return compare(theirs, DUMPS / "checkout")


if __name__ == "__main__":
    sys.exit(main())
