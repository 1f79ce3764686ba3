"""Run the example or the tests, each in a virtual environment of its own. Needs only Python.

usage: python ci/run.py example
       python ci/run.py test [TOX ARGUMENTS]
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# ci/install_tools.py puts other Pythons here.
TOOLS = Path(os.environ.get("PRELIT_TOOLS_DIR") or Path.home() / ".cache/prelit-test-tools")


def run(*command: object) -> None:
    status = subprocess.call([str(word) for word in command], cwd=ROOT)
    if status != 0:
        sys.exit(status)


def environment(name: str, requirement: str) -> Path:
    """Install `requirement` in the environment of this name, and return its interpreter."""
    folder = ROOT / f".venv-{name}"
    python = folder / "bin/python"
    print(f"Preparing {folder}", flush=True)
    # An interrupted run, or one whose Python has since been removed, leaves a broken folder.
    if not python.exists() or subprocess.call([python, "-c", "import pip"]) != 0:
        run(sys.executable, "-m", "venv", "--clear", folder)
    run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", requirement)
    return python


def with_other_pythons(path: str) -> str:
    return os.pathsep.join([path, *map(str, sorted(TOOLS.glob("python3.*/bin")))])


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - nothing has checked requires-python yet
        sys.exit(f"prelit needs Python 3.11 or later; this is {sys.version.split()[0]}")
    if arguments == ["example"]:
        python = environment("example", ".")
        run(python, "examples/heat.py")
        run(python, "-m", "prelit_harness", "latency", "examples/heat.py")
    elif arguments[:1] == ["test"]:
        run(environment("test", "tox-uv>=1.25"), "-m", "tox", *arguments[1:])
    elif arguments in (["-h"], ["--help"]):
        print(__doc__)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    # A hard link from uv's cache changes a file's change time in every environment that has it. To
    # a test that is running beside an install, prelit would then seem to have been upgraded.
    os.environ.setdefault("UV_LINK_MODE", "copy")
    os.environ["PATH"] = with_other_pythons(os.environ.get("PATH", os.defpath))
    main(sys.argv[1:])
