"""Check a launch before anything runs: bind its arguments, check its range, choose its back-end."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Mapping
from types import FunctionType, MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit.backends import Array, Backend, backend, default_backend, takes_numpy_arrays
from prelit.dispatch import Dispatcher, generation
from prelit.runtime.structs import MAXIMUM_ITEMS, MAXIMUM_WORKGROUP
from prelit_abi.artefact import Argument
from prelit_abi.describe import (
    ARGUMENT,
    CONSTANT,
    CONTAINER_CLASSES,
    MAXIMUM_NESTING,
    RemoteArray,
    ValueDescription,
    describe,
    is_foreign,
    parts,
    problem_in_kernels,
    survey_container,
)
from prelit_cache.edges import MISSING, follow

if TYPE_CHECKING:
    from prelit_abi.numba.implementations import Implementation
    from prelit_cache.images.reader import Image

MAXIMUM_RANK = 8

#: What settles the promotion rules. NumPy 2.0 and 2.1 can be switched to those of NumPy 1.
NUMPY_RELEASE = np.__version__
if "_get_promotion_state" in vars(np) and vars(np)["_get_promotion_state"]() == "legacy":
    NUMPY_RELEASE += " with legacy promotion"

_MAXIMUM_PARTS = 1 << 14
_HAS_STAR = 0x04


def own_array(value: Any) -> Any:
    """Return a view of another library's array, and any other value as it is."""
    if not is_foreign(value):
        return value
    from prelit.interop.foreign import view

    return view(value)


def is_writable(array: Any) -> bool:
    if is_foreign(array):
        from prelit.interop.foreign import view_to_write

        return view_to_write(array) is not None
    return not isinstance(array, np.ndarray | np.void) or array.flags.writeable


def describe_value(value: Any, mode: str) -> ValueDescription:
    """Describe a value as a launch does, which sees another library's array through a view."""
    return describe(value, mode, own_array)


class Call:
    """One launch. `ndrange` is () for a sequential function, and `workgroup` None if automatic.

    `values` holds the arguments in the order of the parameters, those of `*args` last. `routes`
    says how each arrived: by a position, by a keyword, or (None) as a default.
    """

    #: By a position in `values`, the function that has made that value of the argument.
    converters: Mapping[int, Callable[[Any], Any]] = MappingProxyType({})

    def describe_value(self, value: Any, mode: str) -> ValueDescription:
        """What the call's code may assume of a value."""
        return describe(value, mode, own_array)

    def __init__(
        self,
        owner: Dispatcher,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        ndrange: Any = None,
        workgroup: Any = None,
        backend: str | Backend | None = None,
        implementation: Implementation | None = None,
    ) -> None:
        """A dispatcher of `prelit.numba` has an `implementation` for each signature."""
        self.owner = owner
        self.function: FunctionType = implementation.function if implementation else owner.function
        self.numba_options = implementation and implementation.options
        #: Between finding the code and running it: the variant, its graph and the event.
        self.found: tuple[Any, Any, Any] | None = None
        self.name = self.function.__name__
        self.arguments = arguments
        self.keywords = keywords
        self.given_ndrange = ndrange
        self.given_workgroup = workgroup
        self.backend = backend
        #: While precompiling, the image that is being made, where the launch can find its code.
        self.draft_image: Image | None = None
        self.generation = generation["current"]  # read before any look-up that it vouches for
        self.names, self.routes = self._bind()
        self.values = [self._fetch(*pair) for pair in zip(self.names, self.routes, strict=True)]
        self.arrays: dict[str, Any] = {}  # by name, such as `grid.x`
        self.containers: list[Any] = []  # the lists, dicts and sets, apart from those within them
        self._parts = itertools.count(1)
        self.signature = tuple(map(self._describe, self.names, self.values))
        self.ndrange, self.workgroup = ((), None) if owner.sequential else self._check_sizes()

    def promotes_by(self, rules: tuple[str, Any, str]) -> bool:
        """Whether this process's NumPy gives the types that stored code was compiled with."""
        release, questions, answers = rules
        if release == NUMPY_RELEASE:
            return True
        from prelit.dispatch.promotion_rules import answers_to

        return answers_to(questions) == answers

    def contained(self, number: int, position: int | None) -> Any:
        """A class that a container's description refers to, or else its own first number."""
        container = self.containers[number]
        if position is None:
            return [each is container for each in self.containers].index(True)
        return survey_container(container)[1][position]

    def _bind(self) -> tuple[list[str], list[int | str | None]]:
        code = self.function.__code__
        count = code.co_argcount + code.co_kwonlyargcount
        names = list(code.co_varnames[:count])
        given = len(self.arguments)
        routes: list[int | str | None] = [None] * count
        for position in range(min(given, code.co_argcount)):
            routes[position] = position
        for keyword in self.keywords:
            if keyword not in names[code.co_posonlyargcount :]:
                raise TypeError(f"{self.name}() got an unexpected keyword argument {keyword!r}")
            if routes[names.index(keyword)] is not None:
                raise TypeError(f"{self.name}() got multiple values for argument {keyword!r}")
            routes[names.index(keyword)] = keyword
        if given > code.co_argcount and not code.co_flags & _HAS_STAR:
            raise TypeError(
                f"{self.name}() takes {code.co_argcount} positional arguments "
                f"({', '.join(names[: code.co_argcount])}) but got {given}"
            )
        for position in range(code.co_argcount, given):
            names.append(f"{code.co_varnames[count]}[{position - code.co_argcount}]")
            routes.append(position)
        return names, routes

    def _fetch(self, name: str, route: int | str | None) -> Any:
        if route is not None:
            return self.arguments[route] if isinstance(route, int) else self.keywords[route]
        value = follow(self.function, "default", name)
        if value is MISSING:
            raise TypeError(f"{self.name}() is missing the argument {name!r}")
        return value

    def _describe(self, name: str, value: Any, mode: str = ARGUMENT, depth: int = 0) -> Argument:
        """Describe an argument with all its parts, refusing what no kernel can take."""
        is_refused = type(value) in CONTAINER_CLASSES and not self.owner.sequential
        is_refused |= type(value) is slice and self.numba_options is None
        description = self.describe_value(value, CONSTANT if is_refused else mode)
        kind = description.kind
        problem = None if self.owner.sequential else problem_in_kernels(description)
        if kind == "unsupported":
            problem = description.problem
        elif kind == "missing":
            problem = "not set"
        elif kind == "generator" and not self.owner.sequential:
            problem = f"a {description.name}, which kernels do not take; draw with prelit.random"
        elif kind == "object" and mode == ARGUMENT and not callable(value):
            from prelit.dispatch.argument_hints import cure_for

            problem = f"a {description.name}, which kernels do not take; {cure_for(value)}"
        elif next(self._parts) > _MAXIMUM_PARTS:
            problem = f"over the limit of {_MAXIMUM_PARTS:,} values for one launch"
        elif depth > MAXIMUM_NESTING:
            problem = f"nested over {MAXIMUM_NESTING} deep"
        if problem:
            raise TypeError(f"argument `{name}` of {self.name}() is {problem}")
        if description == ("number", "int") and not -(1 << 63) <= value < 1 << 63:
            raise OverflowError(
                f"argument `{name}` of {self.name}() does not fit in 64 signed bits; "
                "pass np.uint64() or float() of it"
            )
        if kind == "array":
            self.arrays[name] = own_array(value)
        elif kind == "container":
            self.containers.append(value)
        inner = [
            self._describe(
                f"{name}[{key}]" if step == "item" else f"{name}.{key}",
                follow(value, step, key),
                part_mode,
                depth + 1,
            )
            for step, key, part_mode in parts(value, description, mode)
        ]
        return (tuple(description), *inner)

    def _check_sizes(self) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
        ndrange, workgroup = self.given_ndrange, self.given_workgroup
        if ndrange is None:
            raise TypeError(f"{self.name}() needs ndrange=, the number of work-items on each axis")
        ndrange = _sizes("ndrange", ndrange, 0, MAXIMUM_ITEMS)
        if workgroup is not None:
            workgroup = _sizes("workgroup", workgroup, 1, MAXIMUM_WORKGROUP)
            if workgroup == (1,):
                workgroup *= len(ndrange)
            if len(workgroup) != len(ndrange):
                raise ValueError(f"workgroup {workgroup} and ndrange {ndrange} differ in rank")
        return ndrange, workgroup


def _sizes(name: str, given: Any, least: int, most: int) -> tuple[int, ...]:
    if type(given) is int and least <= given <= most:
        return (given,)
    is_sequence = isinstance(given, tuple | list) or getattr(given, "ndim", 0) == 1
    items = given if is_sequence else (given,)
    if not 1 <= len(items) <= MAXIMUM_RANK:
        raise ValueError(f"{name} must have 1 to {MAXIMUM_RANK} axes, not {len(items)}")
    try:
        if any(isinstance(item, bool) for item in items):
            raise TypeError
        sizes = tuple(map(operator.index, items))
    except TypeError:
        raise TypeError(f"{name} must be an int or a tuple of ints, not {given!r}") from None
    if min(sizes) < least:
        raise ValueError(f"{name} must be at least {least} on every axis, not {given!r}")
    if math.prod(size or 1 for size in sizes) > most:
        raise ValueError(f"{name} {given!r} is over the limit of {most:,} work-items")
    return sizes


def choose_backend(call: Call) -> Backend:
    """Take the back-end that the call names, else that of its arrays, else the default."""
    if call.backend is not None:
        chosen = backend(call.backend)
        for name, array in call.arrays.items():
            if isinstance(array, RemoteArray):
                refuse_foreign(call, chosen, array, name)
        return chosen
    owners = {
        x.backend: name for name, x in call.arrays.items() if isinstance(x, Array | RemoteArray)
    }
    if len(owners) > 1:
        names = " and ".join(sorted(repr(owner.label) for owner in owners))
        is_movable = not any(isinstance(array, RemoteArray) for array in call.arrays.values())
        cure = "pass backend=" if is_movable else "move them to one with asarray()"
        places = ", ".join(f"`{name}` is on {owner.label!r}" for owner, name in owners.items())
        raise TypeError(f"{call.name}() got arrays of the back-ends {names}: {places}; {cure}")
    if not owners:
        return default_backend()
    (owner,) = owners
    refuse_mixture(call, owner, call.arrays)
    return owner


def refuse_mixture(call: Call, owner: Backend, arrays: Mapping[str, object]) -> None:
    """Only a launch that names its back-end may have NumPy's arrays copied."""
    on_host = [name for name, array in arrays.items() if not isinstance(array, Array | RemoteArray)]
    if on_host and not takes_numpy_arrays(owner):
        raise TypeError(
            f"{call.name}() got NumPy arrays and arrays of the back-end {owner.name!r}; "
            f"move {', '.join(f'`{name}`' for name in on_host)} from the host with that "
            "back-end's asarray(), or pass backend="
        )


def refuse_foreign(call: Call, chosen: Backend, array: RemoteArray, name: str) -> None:
    if array.backend is not chosen:
        raise TypeError(
            f"{call.name}() runs on {chosen.label!r}, but `{name}` is on {array.backend.label!r}; "
            "move it with asarray(), or choose its device with backend="
        )
