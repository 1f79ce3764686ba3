"""Say why a kernel had to be compiled, and warn about a captured value that keeps causing it.

If a stored variant's edge failed, that is the reason. Otherwise the key itself is new, and is
compared with the kernel's other ones, which notes in the store and in package images list.
"""

from __future__ import annotations

import re
import struct
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from prelit.call import NUMPY_RELEASE, Call
from prelit.specialise import Failure, show_argument
from prelit_cache.digest import digest
from prelit_cache.edges import Description, Edge, Trail
from prelit_cache.images import find_images
from prelit_cache.store.reader import default_store

_REQUESTS_KEPT = 16
_RECOMPILES_BEFORE_WARNING = 8
_OWN_MODULE = re.compile(r"prelit(_\w+)?\.")
_OPTIONS = ("fastmath", "boundscheck", "__debug__")

_recompiles: Counter[tuple[str, str]] = Counter()


class Request(NamedTuple):
    """The parts of a key."""

    compiler: str
    target: str
    options: tuple[Any, ...]
    source: str
    signature: tuple[Any, ...]
    rank: int
    closure: tuple[tuple[str, Description], ...]


class Cause(NamedTuple):
    text: str
    through: tuple[str, ...] = ()
    captured: str | None = None  # what changed, if it is a value that could have been an argument

    def __str__(self) -> str:
        helpers = " <- ".join(self.through)
        return self.text + (f", reached through {helpers}" if helpers else "")


def note_name(call: Call) -> str:
    return digest((call.function.__module__, call.function.__qualname__))


def explain_compile(
    call: Call, request: Request, variant: str, failures: Sequence[Failure]
) -> tuple[str, tuple[str, ...]]:
    """Return the cause and the helpers that lead from it to the kernel, and note this compile."""
    cause = find_cause(call, request, failures)
    history = ((tuple(request), variant), *_history(call))
    default_store().write_note(note_name(call), history[:_REQUESTS_KEPT])
    if cause.captured:
        _count_recompile(call, request, cause.captured)
    return cause.text, cause.through


def find_cause(call: Call, request: Request, failures: Sequence[Failure]) -> Cause:
    history = _history(call)
    if failures:
        return nearest_failure(failures, [variant for _, variant in history])
    earlier = [Request(*each) for each, _ in history if len(each) == len(request)]
    problems = []
    for image in find_images(call.function.__module__):
        shipped = [Request(*request[:2], *each) for each in image.read(note_name(call))]
        if request in shipped:
            absent = f"the package image of {image.package} has no code for {request.target} here"
            return Cause(image.problem or absent)
        earlier += shipped
        problems += [image.problem] if image.problem else []
    if problems and not earlier:
        return Cause(f"it is not in the store, and {problems[0]}")
    return _new_key(call, request, earlier)


def nearest_failure(failures: Sequence[Failure], recent_variants: Sequence[str] = ()) -> Cause:
    """The variant that held longest is the nearest, and of equals the newest."""
    age = {variant: -position for position, variant in reversed(list(enumerate(recent_variants)))}
    edges, trail = max(
        failures, key=lambda x: (len(x[1].edges), age.get(digest(x[0]), -_REQUESTS_KEPT))
    )
    return _failed_edge(edges[len(trail.edges) - 2], trail)


def _history(call: Call) -> list[tuple[tuple[Any, ...], str]]:
    """The kernel's recent compiles, newest first: each one's request and variant."""
    return list(default_store().read_note(note_name(call)) or ())


def _count_recompile(call: Call, request: Request, captured: str) -> None:
    _recompiles[request.source, captured] += 1
    if _recompiles[request.source, captured] == _RECOMPILES_BEFORE_WARNING:
        warnings.warn(
            f"{call.name}() has been compiled again {_RECOMPILES_BEFORE_WARNING} times because "
            f"{captured} keeps changing; pass it as an argument instead",
            RuntimeWarning,
            stacklevel=_level_of_launch(),
        )


def _level_of_launch() -> int:
    """The stack level of the first caller outside prelit, however deep its back-end's calls go."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and _OWN_MODULE.match(str(frame.f_globals.get("__name__"))):
        frame, level = frame.f_back, level + 1
    return level


def _distance(first: Request, second: Request) -> int:
    parts = [(*each._replace(signature=()), *each.signature) for each in (first, second)]
    return sum(a != b for a, b in zip_longest(*parts))


def _new_key(call: Call, now: Request, earlier: Sequence[Request]) -> Cause:
    if not earlier:
        return Cause("it has not been compiled before")
    before = min(earlier, key=lambda each: _distance(each, now))
    if before.compiler != now.compiler:
        return Cause("prelit or llvmlite has changed")
    if before.source != now.source:
        return Cause(f"the body of kernel {_qualified(call.function)} has changed")
    if before.target != now.target:
        return Cause(f"the target is {now.target}, not {before.target}")
    for option, old, new in zip(_OPTIONS, before.options, now.options, strict=True):
        if old != new:
            return Cause(f"the option {option} changed from {old} to {new}")
    if len(before.signature) != len(now.signature):
        return Cause(f"there are {len(now.signature)} arguments, not {len(before.signature)}")
    for name, old, new in zip(call.names, before.signature, now.signature, strict=True):
        if old != new and old[0] == new[0] == ("val",) and not old[1][1:] + new[1][1:]:
            return Cause(
                f"argument `{name}` is Val({_show(new[1][0])}), not Val({_show(old[1][0])})"
            )
        if old != new:
            old, new = map(show_argument, (old, new))
            change = f"is {new}, not {old}" if old != new else f"is a different {new}"
            return Cause(f"argument `{name}` {change}")
    if before.rank != now.rank:
        return Cause(f"the range has {now.rank} axes, not {before.rank}")
    for name, new in now.closure:
        if (old := dict(before.closure).get(name, ("unset",))) != new:
            return _changed(f"closure variable `{name}` of {call.name}", old, new, ())
    return Cause("its stored code was evicted, cleared or damaged")


def _failed_edge(expected: Edge, trail: Trail) -> Cause:
    """`trail` ends with what was found in place of `expected`."""
    parent, step, key, _, before = expected
    now, value, through = trail.edges[-1][-1], trail.values[-1], _helpers(trail, parent)
    if step == "promotion":
        return Cause(f"NumPy {NUMPY_RELEASE} promotes its types differently from {key[0]}")
    if step == "method":
        function, *classes = (_name(trail.resolve(each)) for each in key)
        call = f"{function}({', '.join(classes)})"
        if not isinstance(value, FunctionType):
            return Cause(f"the overload for {call} is gone", through)
        verb = "added" if before == ("missing",) else "changed"
        where = f"{value.__module__} at line {value.__code__.co_firstlineno}"
        return Cause(f"the method {value.__name__} for {call} was {verb} by {where}", through)
    subject = _subject(trail, len(trail.edges) - 1)
    if before[0] == now[0] == "function":
        if step in ("global", "attribute", "member") and value.__name__ == key:
            return Cause(f"the body of helper {_qualified(value)} has changed", through)
        return Cause(f"{subject} is now another function, {_qualified(value)}", through)
    return _changed(subject, before, now, through)


def _changed(
    subject: str, before: Description, now: Description, through: tuple[str, ...]
) -> Cause:
    text = f"{subject} changed from {_show(before)} to {_show(now)}"
    return Cause(text, through, subject if before[0] == now[0] == "constant" else None)


def _helpers(trail: Trail, number: int) -> tuple[str, ...]:
    """The functions on the way from an edge to the root, without the kernel, which is edge 1."""
    names = []
    while number > 1:
        if trail.edges[number][-1][0] == "function":
            names.append(trail.values[number].__name__)
        number = trail.edges[number][0]
    return tuple(names)


def _subject(trail: Trail, number: int) -> str:
    parent, step, key, *_ = trail.edges[number]
    owner = trail.values[parent]
    if step == "argument":
        return f"argument `{owner.names[key]}`"
    if step == "global":
        return f"global `{key}` of {owner.__globals__.get('__name__')}"
    if step in ("cell", "default"):
        return f"{'closure variable' if step == 'cell' else step} `{key}` of {_name(owner)}"
    whose = getattr(owner, "__name__", None) or (_subject(trail, parent) if parent else "the call")
    if step == "subclass":
        return f"whether {_name(trail.resolve(key))} is a {whose}"
    if step in ("attribute", "member"):
        return f"attribute `{key}` of {whose}"
    return f"item {key!r} of {whose}" if step == "item" else f"the {step} of {whose}"


def _name(value: object) -> str:
    return str(getattr(value, "__name__", type(value).__name__))


def _qualified(function: FunctionType) -> str:
    return f"{function.__module__}.{function.__name__}"


def _show(description: Description) -> str:
    kind, *details = description
    if kind == "class":
        return f"a class {details[0][0]}" + (f"({', '.join(details[1])})" if details[1] else "")
    if kind in ("array", "number", "named", "dtype"):
        return show_argument((description,))
    if kind != "constant":
        return {
            "missing": "nothing",
            "same": "an object that the kernel also reaches in another way",
            "tuple": f"a tuple of {details and details[0]}",
            "record": f"a record of {details and details[0]}",
        }.get(kind, f"some {kind}")
    name, value = details
    if name in ("float", "complex"):
        real, imaginary = struct.unpack("<dd", value)
        return repr(real if name == "float" else complex(real, imaginary))
    return repr(np.frombuffer(value, getattr(np, name))[0] if isinstance(value, bytes) else value)
