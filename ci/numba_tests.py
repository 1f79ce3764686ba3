"""Run the tests that come with the installed Numba under `prelit.numba`, and count the outcomes.

Each test runs in a process of its own, so that a crash or a hang is one outcome among the others.
A test counts as *internal* if it fails on reaching for a part of Numba's compiler or its tools.
"""

import argparse
import contextlib
import importlib
import io
import json
import os
import re
import select
import signal
import sys
import time
import traceback
import unittest
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE, run
from types import SimpleNamespace
from typing import Any
from unittest import mock

#: The first pattern that a failure's traceback has names its cause.
CAUSES = {
    "internal": (
        r"prelit\.numba does not support numba\.(?!cuda)|No module named '(prelit\.)?numba\."
        r"|cannot import name .* from '(prelit\.)?numba|module '(prelit\.)?numba.*' has no attr"
        r"|which prelit\.numba lacks|inspect_(llvm|asm|types|cfg)|parallel_diagnostics"
        r"|'(Dispatcher|CompileResult|Options)' object has no attribute"
        r"|No module named '?numba\.(run)?tests|-m', 'numba|no attribute '(_code|refcount|_kind)'"
        r"|which prelit\.numba does not support|\bPlaceholder\b|has no attribute [`']_"
    ),
    "accepts what Numba refuses": r"(Error|Exception|Warning)\S* not (raised|triggered)",
    "an error has other words": (
        r"AssertionError: .*( not found in | does not match |Regex didn't match)"
    ),
    "refused": r"^(prelit\.numba\.errors\.|prelit\.)(Typing|Unsupported|Compile)Error",
    "another value or type": r"^AssertionError",
}
#: These modules test Numba's C runtime, its IR, its debugging output or its command. None is run.
INTERNAL_MODULES = (
    r"test_(array_analysis|cli|debug|debuginfo|dictimpl|ir_inlining|listimpl|looplifting|nrt"
    r"|obj_lifetime|setimpl|ssa|tracing|typeinfer)$"
)
NOT_COUNTED = "internal", "skipped"


def mount(folder: Path) -> None:
    """Put Numba's tests beside the drop-in, with stand-ins for what their helpers need."""
    import prelit.numba
    from prelit.numba.drop_in.placeholders import placeholder

    prelit.numba.install()
    for name in ("core.utils", "core.compiler", "core.runtime", "misc.memoryutils"):
        importlib.import_module(f"numba.{name}")
    modules: Any = sys.modules
    modules["numba.core.utils"].PYVERSION = sys.version_info[:2]
    modules["numba.core.compiler"].Flags = mock.Mock
    no_blocks = SimpleNamespace(alloc=0, free=0, mi_alloc=0, mi_free=0)
    modules["numba.core.runtime"].rtsys = SimpleNamespace(get_allocation_stats=lambda: no_blocks)
    modules["numba.core.runtime"]._nrt_python = SimpleNamespace(
        memsys_enable_stats=lambda: None, memsys_disable_stats=lambda: None
    )

    def find_test(name: str, path: Any, target: Any = None) -> Any:
        if not re.match(r"numba\.test(s|ing)\b", name):
            return None
        return PathFinder.find_spec(name, path if name.count(".") > 1 else [str(folder)])

    sys.meta_path.insert(0, SimpleNamespace(find_spec=find_test))
    for name in ("_helperlib", "_dynfunc", "_dispatcher", "cext"):
        modules[f"numba.{name}"] = vars(prelit.numba)[name] = placeholder(f"numba.{name}")


@contextlib.contextmanager
def lenient_placeholders() -> Iterator[None]:
    """A module that uses internals as it is imported may still have tests that do not."""
    from prelit.numba.drop_in.placeholders import Placeholder

    def call(self: Any, *arguments: Any, **_: Any) -> Any:
        is_decorating = len(arguments) == 1 and isinstance(arguments[0], type)
        return arguments[0] if is_decorating else self

    with mock.patch.multiple(
        Placeholder,
        __call__=call,
        __mro_entries__=lambda *_: (type("Internal", (), {}),),
        __iter__=lambda _: iter(()),
    ):
        yield


def cases_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for each in suite:
        yield from cases_in(each) if isinstance(each, unittest.TestSuite) else [each]


def run_case(case: unittest.TestCase) -> tuple[str, str]:
    result = unittest.TestResult()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        unittest.TestSuite([case]).run(result)
    if problems := result.errors + result.failures:
        return cause_of(problems[0][1]), problems[0][1][-3000:]
    return "skipped" if result.skipped or result.expectedFailures else "passed", ""


def cause_of(text: str) -> str:
    last = re.split(r"During handling of the above|The above exception was", text)[-1]
    if re.search(CAUSES["internal"], text):
        return "internal"
    found = (name for name, pattern in CAUSES.items() if re.search(pattern, last, re.MULTILINE))
    return next(found, "another error")


def in_a_child(work: Callable[[], tuple[str, str]], seconds: float) -> tuple[str, str]:
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.setsid()
            os.write(writer, json.dumps(work()).encode())
        finally:
            os._exit(0)
    os.close(writer)
    has_ended = bool(select.select([reader], [], [], seconds)[0])
    answer = os.read(reader, 1 << 16) if has_ended else b""
    os.close(reader)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    _, status = os.waitpid(child, 0)
    if answer:
        outcome, text = json.loads(answer)
        return outcome, text
    return ("crashed", f"status {status}") if has_ended else ("out of time", "")


def run_module(name: str, folder: Path, options: argparse.Namespace) -> None:
    """Print a line of JSON for each test of the sample."""
    output = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    mount(folder)
    try:
        with lenient_placeholders():
            suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(name))
    except unittest.SkipTest:
        return
    except Exception:
        text = traceback.format_exc()[-3000:]
        print(json.dumps([name, f"not imported: {cause_of(text)}", text, 0]), file=output)
        return
    for case in cases_in(suite):
        is_sampled = zlib.crc32(case.id().encode()) % options.one_in == options.offset
        if is_sampled and re.search(options.tests, case.id()):
            importlib.import_module("prelit_compiler.driver")  # once, and not in each child
            start = time.monotonic()
            outcome, text = in_a_child(lambda case=case: run_case(case), options.seconds)
            print(json.dumps([case.id(), outcome, text, time.monotonic() - start]), file=output)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="?", default="", help="a pattern for their names")
    parser.add_argument("--tests", default="", help="a pattern for their names")
    parser.add_argument("--one-in", type=int, default=1, help="sample by a checksum of the name")
    parser.add_argument("--offset", type=int, default=0, help="which of those samples")
    parser.add_argument("--seconds", type=float, default=300, help="for one test")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--details", type=Path, help="gets a line of JSON for each test")
    parser.add_argument("--module", help=argparse.SUPPRESS)
    options = parser.parse_args()
    spec = find_spec("numba")
    if spec is None or spec.origin is None:
        parser.error("install Numba, whose package has its tests")
    folder = Path(spec.origin).parent
    if options.module:
        run_module(options.module, folder, options)
        return 0

    paths = sorted(folder.glob("tests/**/test_*.py"))
    names = [".".join(x.relative_to(folder.parent).with_suffix("").parts) for x in paths]
    names = [name for name in names if not re.search(INTERNAL_MODULES, name)]
    counts: Counter[str] = Counter()

    def lines_of(name: str) -> list[str]:
        command = [sys.executable, __file__, *sys.argv[1:], "--module", name]
        return run(command, stdout=PIPE, text=True).stdout.splitlines()

    with ThreadPoolExecutor(options.jobs) as pool, open(options.details or os.devnull, "w") as log:
        for lines in pool.map(lines_of, [x for x in names if re.search(options.modules, x)]):
            counts.update(json.loads(line)[1] for line in lines)
            print(*lines, sep="\n", end="\n" * bool(lines), file=log, flush=True)
    for outcome, count in counts.most_common():
        print(f"{count:6,}  {outcome}")
    public = sum(n for x, n in counts.items() if x not in NOT_COUNTED and "not imported" not in x)
    print(f"{counts['passed']:,} of {public:,} pass that use only the public interface.")
    return bool(counts["crashed"])


if __name__ == "__main__":
    sys.exit(main())
