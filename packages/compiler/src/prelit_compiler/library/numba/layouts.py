"""Call an overload that tells layouts apart, by testing the strides as the code runs.

`prelit_abi.numba.layouts` says why the types do not settle it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from prelit_abi.errors import CompileError
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import fail
from prelit_compiler.frontend.unions import known_not_none
from prelit_compiler.library.arrays.layouts import is_contiguous
from prelit_compiler.library.arrays.views import View
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.values import Typed

#: Each array that is tested doubles the code. Any further one is said to have the layout "A".
_MOST_TESTED = 4


def doubtful_arrays(values: Iterable[Typed]) -> Iterator[Typed]:
    for value in values:
        if isinstance(value.type, Array) and value.type.rank > 1:
            yield value
        elif value.kind in ("tuple", "record") and issubclass(value.type.cls, tuple):
            yield from doubtful_arrays(value.members)
        elif (present := known_not_none(value)) is not value:
            yield from doubtful_arrays([present])


def for_each_layout(
    frame: Frame, name: str, arrays: Mapping[int, Typed], call: Callable[[tuple[int, ...]], Typed]
) -> Typed:
    """Each arm's `call` gets the numbers of the arrays that lack the layout in their forms.

    Numba would compile only the arm that runs. So one that does not compile fails only if it runs,
    unless that holds for them all.
    """
    refusals: list[CompileError] = []

    def attempt(others: tuple[int, ...]) -> Typed:
        length = len(frame.ir.region)
        try:
            return call(others)
        except CompileError as error:
            refusals.append(error)
            if len(refusals) == 2 ** min(len(arrays), _MOST_TESTED):
                raise refusals[0] from None
            del frame.ir.region[length:]
            fail(frame, TypeError, f"{name} takes no arrays of these layouts: {error.problem}")

    def choose(untested: list[int], others: tuple[int, ...]) -> Typed:
        if not untested:
            return attempt(others)
        number, *rest = untested
        array = arrays[number]
        assert isinstance(array.type, Array)
        changed = *others, number
        dense, strided = (others, changed) if array.type.contiguous else (changed, others)
        if len(arrays) - len(untested) >= _MOST_TESTED:
            return choose(rest, strided)
        is_dense = is_contiguous(frame, View.of(array), "C" if array.type.contiguous else "F")
        return branch(frame, is_dense, lambda: choose(rest, dense), lambda: choose(rest, strided))

    return choose(list(arrays), ())
