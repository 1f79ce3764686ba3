"""Fixtures for libraries that ship kernels: `pytest_plugins = ["prelit_harness.pytest_plugin"]`.

It has no entry point on purpose. pytest loads those into every run in the environment, and rewrites
the assertions of all packages in their distribution, which here holds a whole compiler. Loading it
imports nothing, and it has no hooks.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from prelit_cache.events import Event
    from prelit_harness.results.matrix import Matrix


@pytest.fixture
def assert_compiles(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Callable[[int], AbstractContextManager[list[Event]]]:
    """`with assert_compiles(count):` fails unless the block compiles exactly that many kernels.

    The test gets an empty store, so that an earlier test run cannot hide a compile.
    """
    from prelit_cache.events import events

    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path_factory.mktemp("prelit-store")))

    @contextmanager
    def check(count: int) -> Iterator[list[Event]]:
        __tracebackhide__ = True
        earlier = len(events())
        compiles: list[Event] = []
        yield compiles
        compiles += (event for event in events()[earlier:] if event.kind == "compiled")
        if len(compiles) != count:
            heading = f"expected {count} compiled, but the block compiled {len(compiles)}"
            pytest.fail("\n  ".join([heading, *map(repr, compiles)]))

    return check


@pytest.fixture
def assert_load_orders(pytestconfig: pytest.Config) -> Callable[..., Matrix]:
    """`assert_load_orders(script, packages)` fails if an order recompiles a kernel or fails.

    It is `prelit orders --rounds 1`, and takes that command's options by keyword.
    """
    from prelit_harness import orders, runs
    from prelit_harness.errors import MeasurementError
    from prelit_harness.measure import sandbox
    from prelit_harness.measure.packages import chosen_packages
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
        timeout: float = sandbox.DEFAULT_TIMEOUT,
    ) -> Matrix:
        __tracebackhide__ = True
        for name, value in {"packages": packages, "arguments": arguments}.items():
            if isinstance(value, str):
                raise TypeError(f"{name} is a list, such as [{value!r}]")
        try:
            names = chosen_packages(packages, pytestconfig.rootpath)
            matrix = orders.measure_orders(
                runs.Script(os.fspath(script), tuple(map(str, arguments))),
                orders.plan_orders(names, permutations, seed, late),
                rounds=1,
                timeout=timeout,
                image=image,
            )
        except MeasurementError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        summary = summaries.summarise(matrix)
        if not matrix.passed:
            pytest.fail(f"{summary.verdict}\n\n{terminal.as_text(summary)}", pytrace=False)
        changed = [x.order.label() for x in matrix.outcomes if x.output_changed]
        if changed or matrix.warnings:  # nobody sees the table of a test that passes
            warnings.warn("\n  ".join([summary.verdict, *changed]), stacklevel=2)
        return matrix

    return check
