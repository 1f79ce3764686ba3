"""Watch what a recording process defines and compiles of the package that is being recorded."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from prelit.dispatch.call import Call
from prelit.precompiling.protocol import Finding, send
from prelit.precompiling.recorder import recorder
from prelit.precompiling.sources import is_test_or_script
from prelit_abi.describe import Unsupported
from prelit_abi.errors import CompileError
from prelit_abi.numba.foreign import InlineCode
from prelit_abi.numba.forms import form_of, show_form
from prelit_abi.numba.implementations import Implementation, Specialiser
from prelit_cache.edges import EdgeGraph
from prelit_cache.keys import fingerprint
from prelit_cache.keys.identity import package_folder

if TYPE_CHECKING:
    from prelit_compiler.driver import Compilation

#: A function's file and first line. All that a factory makes of one definition share it.
Place = tuple[str, int]


class Definition(NamedTuple):
    #: Such as "jit" or "guvectorize".
    kind: str
    #: The Python function.
    function: Any
    #: What the decorator has made of it.
    owner: Any


@cache
def observer() -> Observer:
    return Observer()


class Observer:
    def __init__(self) -> None:
        self._request, self._folder = recorder().request, recorder().folder
        #: The package's own, in the order of their making.
        self.definitions: list[Definition] = []
        self._by_place: dict[Place, list[Definition]] = {}
        self._sent: set[Finding] = set()
        #: Those of the functions that have been compiled.
        self._fingerprints: set[str] = set()
        if self._request.wants_findings:
            recorder().on_code = self._note_code

    def is_own(self, file: str, module: object) -> bool:
        """A function that `exec` has made has no file, and is known by its module."""
        package, location = self._request.package, self._request.location
        if not os.path.exists(file):
            return f"{module}.".startswith(f"{package}.") and not is_test_or_script(str(module))
        path, folder = os.path.realpath(file), os.path.realpath(location)
        inner = path.removeprefix(folder).removesuffix(".py").replace(os.sep, ".")
        return f"{path}{os.sep}".startswith(folder + os.sep) and not is_test_or_script(inner)

    def note_definition(self, kind: str, function: Any, owner: object) -> None:
        is_function = isinstance(function, FunctionType)
        if is_function and self.is_own(function.__code__.co_filename, function.__module__):
            definition = Definition(kind, function, owner)
            self.definitions.append(definition)
            self._by_place.setdefault(_place_of(function), []).append(definition)
            self.report(finding_about(function, "defined", kind=kind))

    def report(self, *findings: Finding) -> None:
        new = [each for each in findings if each not in self._sent]
        if new and self._request.wants_findings:
            self._sent.update(new)
            send(self._folder, *new)

    def _note_code(self, call: Call, graph: EdgeGraph, compilation: Compilation | None) -> None:
        """Only what was inferred counts, since the code may name a function and never call it."""
        if compilation:
            functions = list(_inferred_functions(compilation))
            self._fingerprints.update(map(fingerprint, functions))
        else:  # the code of an equal function serves it
            found = [each for each in graph.values if isinstance(each, FunctionType)]
            functions = [each for each in found if fingerprint(each) in self._fingerprints]
        for edge, answer in zip(graph.edges, graph.values, strict=True):
            if edge.step == "question" and isinstance(answer, InlineCode):
                functions += _wrapped_functions([graph.values[edge.parent]])
        signature = _show_types([*call.arguments, *call.keywords.values()])
        own = _place_of(call.function)
        self.report(
            *(
                finding_about(x, "compiles", signature=signature * (_place_of(x) == own))
                for x in self._defined_at({*map(_place_of, functions)})
            )
        )

    def _defined_at(self, places: set[Place]) -> Iterator[FunctionType]:
        """An overload stands for the functions that it has returned."""
        for place, definitions in self._by_place.items():
            overloads = [each.owner for each in definitions if each.kind == "overload"]
            answers = [answer for each in overloads for answer in each._answers.values()]
            returned = {_place_of(x.function) for x in answers if isinstance(x, Implementation)}
            if place in places or returned & places:
                yield definitions[0].function

    def note_failure(
        self, function: FunctionType, error: BaseException, arguments: Sequence[Any]
    ) -> None:
        """The function fails, and so does each on the way from it to the line at fault."""
        if not self._request.wants_findings or not isinstance(error, Exception):
            return
        if type(error) is TypeError and "No matching definition" in str(error):
            return  # the caller is at fault, as it would be under Numba
        subjects, places = [function], getattr(error, "places", ())
        if function.__code__.co_filename.startswith(package_folder("prelit") + os.sep):
            subjects = _wrapped_functions([*arguments, *_captured_by(function)])
        at_fault = {*map(_place_of, subjects), *((file, first) for file, _, first in places)}
        lines = [place[:2] for place in places if not place[0].startswith(package_folder("prelit"))]
        own, signature = _place_of(function), _show_types(arguments)
        self.report(
            *(
                finding_about(
                    each,
                    "fails",
                    signature=signature * (_place_of(each) == own),
                    problem=missing_feature(error),
                    place=lines[0] if lines else _place_of(each),
                    error=str(error),
                )
                for each in self._defined_at(at_fault)
            )
        )

    def note_failed_signature(
        self, function: FunctionType, signature: str, error: Exception
    ) -> None:
        """It may have failed before any compile, as a ufunc does whose result is no number."""
        if _place_of(function) not in {(x.file, x.line) for x in self._sent if x.status == "fails"}:
            details = {"problem": missing_feature(error), "place": _place_of(function)}
            self.report(
                finding_about(function, "fails", signature=signature, error=str(error), **details)
            )

    def note_use(self, error: Exception) -> None:
        """Plain Python has called something that the drop-in lacks."""
        frame: FrameType | None = sys._getframe()
        while frame and str(frame.f_globals.get("__name__")).startswith("prelit."):
            frame = frame.f_back
        module = frame and frame.f_globals.get("__name__")
        if frame and self.is_own(frame.f_code.co_filename, module):
            code = frame.f_code
            finding = Finding(
                "fails",
                f"{module}.{code.co_qualname}".removesuffix(".<module>"),
                code.co_filename,
                code.co_firstlineno,
                kind="module" if code.co_name == "<module>" else "Python",
                problem=missing_feature(error),
                place=(code.co_filename, frame.f_lineno),
                error=str(error),
            )
            self.report(finding)


def finding_about(function: FunctionType, status: str, **details: Any) -> Finding:
    name = f"{function.__module__}.{function.__code__.co_qualname}"
    return Finding(status, name, *_place_of(function), **details)


def missing_feature(error: BaseException) -> str:
    """One sentence, which is the same wherever the feature is used."""
    text = getattr(error, "problem", "") or str(error).strip().partition("\n")[0]
    for each in (text, getattr(error, "hint", "")):
        if (start := each.find("prelit.numba does not support")) >= 0:
            return str(each[start:].partition(";")[0].partition(", ")[0])
    if isinstance(error, ImportError):
        text = text.removesuffix(f" ({error.path})")
    return text if isinstance(error, CompileError) else f"{type(error).__name__}: {text}"


def _place_of(function: FunctionType) -> Place:
    return function.__code__.co_filename, function.__code__.co_firstlineno


def _inferred_functions(compilation: Compilation) -> Iterator[FunctionType]:
    first = compilation.instance
    reached, pending = {first}, [first]
    for instance in pending:
        if not instance.scope.source.built_in:
            yield instance.scope.source.function
        callees = [each for each in instance.dependencies if isinstance(each, type(first))]
        pending += [each for each in callees if each not in reached]
        reached.update(callees)


def _wrapped_functions(values: Sequence[Any]) -> list[FunctionType]:
    """The Python functions behind those of the values that Numba's decorators have made."""
    found = (getattr(x, "__wrapped__", None) for x in values if isinstance(x, Specialiser))
    return [each for each in found if isinstance(each, FunctionType)]


def _captured_by(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents


def _show_types(arguments: Sequence[Any]) -> str:
    try:
        return f"({', '.join(show_form(form_of(each)) for each in arguments)})"
    except Unsupported:
        return ""
