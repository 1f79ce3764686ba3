"""Fixtures for libraries that ship kernels: `pytest_plugins = ["prelit_harness.pytest_plugin"]`.

It has no entry point on purpose. pytest loads those into every run in the environment, and rewrites
the assertions of all packages in their distribution, which here holds a whole compiler. Loading it
imports nothing, and it observes nothing until a test or `--compiles` asks.
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from time import perf_counter
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from prelit_harness.results.matrix import Matrix
    from prelit_harness.runs import Event


_STARTED = pytest.StashKey[float]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("prelit").addoption(
        "--compiles",
        type=int,
        metavar="N",
        help="show the N functions that took longest to compile (N=0 for all)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # The workers of xdist are child processes, and so are observed already.
    if config.getoption("compiles", None) is None or hasattr(config, "workerinput"):
        return
    from prelit_harness.measure.own_process import own_process

    config.stash[_STARTED] = perf_counter()
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for name, value in own_process().child_environment.items():
        patch.setenv(name, value)


def pytest_terminal_summary(
    terminalreporter: pytest.TerminalReporter, config: pytest.Config
) -> None:
    if _STARTED not in config.stash:
        return
    from prelit_harness.measure.detection import unobserved_compilers
    from prelit_harness.measure.own_process import own_process
    from prelit_harness.measure.profiles import profile_of
    from prelit_harness.render.summaries.profile import function_table
    from prelit_harness.render.terminal import table_as_text
    from prelit_harness.render.wording import describe_unobserved

    run = own_process().run_since(config.stash[_STARTED])
    most = max(0, config.getoption("compiles")) or len(run.events)
    table = function_table(profile_of(run), "costliest compiles", most)
    terminalreporter.write_sep("=", table.title)
    terminalreporter.write(table_as_text(table) if table.rows else "No compile was seen.\n")
    for line in describe_unobserved(unobserved_compilers(run)):
        terminalreporter.write_line(line)


@pytest.fixture
def assert_compiles(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Callable[[int], AbstractContextManager[list[Event]]]:
    """`with assert_compiles(count):` fails unless the block compiles exactly that many kernels.

    The test starts as if nothing had been compiled, so that no earlier test or run hides a compile.
    """
    from prelit_harness.measure.detection import unobserved_compilers
    from prelit_harness.measure.forgetting import forget_compiled_code
    from prelit_harness.measure.own_process import own_process
    from prelit_harness.render.wording import describe_unobserved

    process = own_process()
    for name, value in process.child_environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path_factory.mktemp("prelit-store")))
    caching = sys.modules.get("numba.core.caching")
    if getattr(caching, "__name__", None) == "numba.core.caching":
        # A load would leave out the helpers that a compile brings into memory.
        monkeypatch.setattr("numba.core.caching.Cache._load_overload", lambda *_: None)
        # Saving would replace the user's entries with code that may hold this test's patches.
        monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", lambda *_: None)
    forget_compiled_code()

    @contextmanager
    def check(count: int) -> Iterator[list[Event]]:
        __tracebackhide__ = True
        started = perf_counter()
        compiles: list[Event] = []
        yield compiles
        run = process.run_since(started)
        compiles += filter(_counts_as_compile, run.events)
        for line in describe_unobserved(unobserved_compilers(run)):
            if run.count("unobserved"):  # a stack that it claims to see
                pytest.fail(line)
            warnings.warn(line, stacklevel=3)
        if len(compiles) != count:
            heading = f"expected {count} compiled, but the block compiled {len(compiles)}"
            pytest.fail("\n  ".join([heading, *map(_describe, compiles)]))

    return check


def _counts_as_compile(event: Event) -> bool:
    """Another stack's cache cannot be swapped in a running process, so its loads count too."""
    if event.stack == "prelit":
        return event.kind == "compiled"
    is_stacks_own = event.module.partition(".")[0] == event.stack
    return event.kind in ("compiled", "loaded", "built") and not is_stacks_own


def _describe(event: Event) -> str:
    through = f", reached through {' <- '.join(event.through)}" if event.through else ""
    call = f"{event.name}({event.signature})"
    return f"{event.stack} {event.kind} {call}, from {event.caller}: {event.reason}{through}"


@pytest.fixture
def assert_load_orders(pytestconfig: pytest.Config) -> Callable[..., Matrix]:
    """`assert_load_orders(script, packages)` fails if an order recompiles, is stale or fails.

    It is `prelit orders --rounds 1`, and takes that command's options by keyword.
    """
    from prelit_harness import orders, runs
    from prelit_harness.errors import MeasurementError
    from prelit_harness.measure import sandbox
    from prelit_harness.measure.packages import chosen_packages
    from prelit_harness.probes.stacks import PRELIT, STACKS
    from prelit_harness.render import summaries, terminal

    def check(
        script: str | os.PathLike[str],
        packages: Sequence[str] = (),
        *,
        arguments: Sequence[str] = (),
        permutations: int = orders.DEFAULT_PERMUTATIONS,
        seed: int = 0,
        late: bool = True,
        image: bool = False,
        stale: bool = True,
        stack: str | None = None,
        timeout: float = sandbox.DEFAULT_TIMEOUT,
    ) -> Matrix:
        __tracebackhide__ = True
        for name, value in {"packages": packages, "arguments": arguments}.items():
            if isinstance(value, str):
                raise TypeError(f"{name} is a list, such as [{value!r}]")
        if stack is not None and stack not in STACKS:
            raise ValueError(f"stack is one of {', '.join(STACKS)}, not {stack!r}")
        program = runs.Script(
            os.fspath(script),
            tuple(map(str, arguments)),
            STACKS[stack or PRELIT.name],
            narrowed=stack is not None,
        )
        try:
            names = chosen_packages(packages, pytestconfig.rootpath)
            matrix = orders.measure_orders(
                program,
                orders.plan_orders(names, permutations, seed, late),
                rounds=1,
                timeout=timeout,
                image=image,
                find_stale=stale,
            )
        except MeasurementError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        summary = summaries.summarise(matrix)
        if not matrix.passed:
            pytest.fail(f"{summary.verdict}\n\n{terminal.as_text(summary)}", pytrace=False)
        changed = [x.order.label(matrix.subject.stack) for x in matrix.outcomes if x.output_changed]
        if changed or matrix.warnings:  # nobody sees the table of a test that passes
            warnings.warn("\n  ".join([summary.verdict, *changed]), stacklevel=2)
        return matrix

    return check
