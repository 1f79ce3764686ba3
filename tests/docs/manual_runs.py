"""Run a page's code blocks in a scratch folder. CONTRIBUTING.md gives the rules."""

import functools
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from prelit_harness.cli.main import COMMANDS, _parser

from .manual_pages import ROOT, blocks

SAMPLES = ROOT / "packages/harness/tests/samples"
# These take no arguments, and change the checkout or the machine. They are only imported.
MAINTENANCE = (
    "ci/coefficients.py",
    "ci/install_tools.py",
    "ci/renew_formats.py",
    "ci/report_picture.py",
    "ci/shared_code.py",
)
# Whatever is on PATH, the commands are those of the Python under test.
PRELUDE = f"""
python() {{ {shlex.quote(sys.executable)} "$@"; }}
prelit() {{ python -m prelit_harness "$@"; }}
pytest() {{ python -m pytest -p no:cacheprovider "$@"; }}
pip() {{ python -m pip "$@"; }}
"""


def shell(line, folder):
    command = "bash", "-eo", "pipefail", "-c", PRELUDE + line
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"`{line}` failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def run_page(page, folder, not_code=()):
    """`not_code` has the first words of each block that is output, a diagram or a grammar."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    script, unseen = "", list(not_code)
    for block in blocks(page):
        name = re.match(r"# ([\w/]+\.py)\n", block.text)
        if block.language == "python" and name:
            run_file(Path(name[1]), block.text, folder)
        elif block.language == "python":  # padded, so that a traceback has the page's line numbers
            script += "\n" * (block.line - script.count("\n")) + block.text
        elif block.language == "sh":
            for line in block.text.replace("\\\n", " ").splitlines():
                run_command(line, folder)
        elif block.language in ("toml", "json"):
            (tomllib if block.language == "toml" else json).loads(block.text)
        elif unseen and block.text.lstrip().startswith(unseen[0]):
            del unseen[0]
        elif block.language == "text" and re.fullmatch(r"prelit \w+ .*\[.*\n", block.text):
            check_usage(block.text)
        else:
            raise AssertionError(f"{page.name}:{block.line}: nothing checks this block")
    assert not unseen, f"{page.name} no longer has these blocks: {unseen}"
    if script:
        run_file(Path("page.py"), script, folder)


def run_file(name, text, folder):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")
    if name.name.startswith("test_"):
        # The back-ends' own tests run the rest of the conformance suite.
        sample = "-k test_devices" if "testing.Conformance" in text else ""
        shell(f"pytest {name} {sample}", folder)
    else:
        assert not re.search(r"^(def test_|class Test)", text, re.M), "name it `# test_NAME.py`"
        module = ".".join(name.with_suffix("").parts)
        shell(f"python -m {module}" if name.parent.name else f"python {name}", folder)


def run_command(line, folder):
    words = shlex.split(line, comments=True)
    assert not {"&&", "||", ";", "|"} & set(words), f"give each command its own line: {line}"
    while words and re.match(r"[A-Z_]+=", words[0]):
        del words[0]
    match words:
        case []:
            pass
        case ["prelit", "latency" | "orders", *arguments] if "--rounds" not in arguments:
            parse_measurement(words[1:], folder)
        case ["prelit", *_] | ["python", "-m", "prelit.numba", *_]:
            shell(line, folder)
        case ["pytest", *_]:
            shell(line.replace("pytest", "pytest --collect-only", 1), ROOT)
        case [
            "pip",
            "install" | "wheel",
            *_,
        ]:  # it checks the options before --help
            shell(shlex.join([*words, "--help"]), ROOT)
        case ["python", "ci/run.py", *arguments]:
            parse_run(arguments)
        case ["python", script] if script in MAINTENANCE:
            runpy.run_path(str(ROOT / script))
        case ["python", script, *_] if (folder / script).exists():
            shell(line, folder)
        case _:
            raise AssertionError(f"nothing checks this command: {line}")


def parse_measurement(words, folder):
    """With the default rounds it is slow. A saved sample stands in for its result."""
    try:
        _parser(words[0]).parse_args(words)
    except SystemExit:
        raise AssertionError(f"prelit refuses {words}") from None
    for word in words:
        assert not word.endswith(".py") or (folder / word).exists(), f"there is no {word}"
    if "--json" in words:
        shutil.copy(SAMPLES / f"{words[0]}-1.json", folder / words[words.index("--json") + 1])


def parse_run(arguments):
    """Let ci/run.py choose its commands, and have tox parse its own."""
    main, commands = runpy.run_path(str(ROOT / "ci/run.py"))["main"], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(main.__globals__, "environment", lambda name, requirement: "python")
        patch.setitem(main.__globals__, "run", lambda *command: commands.append(command))
        try:
            main(arguments)
        except SystemExit:
            raise AssertionError(f"ci/run.py refuses {arguments}") from None
    for command in commands:
        for word in command:
            assert "/" not in word or (ROOT / word).exists(), f"there is no {word}"
        if command[1:3] == ("-m", "tox"):
            parse_tox(command[3 : command.index("--") if "--" in command else None])


@functools.cache
def parse_tox(arguments):
    shell(f"python -m tox config -k description {shlex.join(arguments)}", ROOT)


def check_usage(text):
    name = text.split()[1]
    assert name in COMMANDS, f"prelit has no command {name}"
    known = re.findall(r"--?[a-z-]+", shell(f"prelit {name} --help", ROOT))
    for option in re.findall(r"(?<=[ \[])--?[a-z-]+", text):
        assert option in known, f"prelit {name} has no option {option}"
