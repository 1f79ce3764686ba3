"""`overload` and its relatives: a Python function that gets types and returns an implementation.

It runs in each process, on a warm start too. What it returns is checked as any callee is.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

from prelit import dispatch
from prelit.numba.dispatcher import Dispatcher, note_definition
from prelit.numba.freezing import Snapshot
from prelit.numba.options import check_options, compile_options
from prelit_abi.numba.forms import Form
from prelit_abi.numba.implementations import Implementation, Question
from prelit_abi.numba.overloads import OVERLOADS

Decorator = Callable[[Any], Any]
_CPU_TARGETS = "cpu", "generic"


class _Template:
    def __init__(
        self,
        choose: Callable[..., Any],
        receiver: Any = None,
        jit_options: Mapping[str, Any] | None = None,
        inline: Any = "never",
        prefer_literal: bool = False,
        **_: Any,
    ) -> None:
        """`receiver` says of a type whether a method or an attribute is meant for it."""
        self._choose, self._receiver, self._prefers_literals = choose, receiver, prefer_literal
        given = {"inline": inline, **(jit_options or {})}
        variables = given.pop("locals", {})
        check_options(given)
        self._options = compile_options(given, variables)
        self._answers: dict[object, Implementation | str | None] = {}

    def __call__(self, question: Question, has_literals: bool) -> Implementation | str | None:
        key = question, repr(question)  # since 1 == True
        if key not in self._answers:
            self._answers[key] = self._find(question)
        answer = self._answers[key]
        if has_literals and isinstance(answer, Implementation):
            asks_for_them = "literally" in answer.function.__code__.co_names
            return None if self._prefers_literals or asks_for_them else answer
        plain = without_literals(question)
        if not isinstance(answer, Implementation) and plain != question:
            return self(plain, False) or answer
        return answer

    def _find(self, question: Question) -> Implementation | str | None:
        from prelit.numba.types import from_form

        positional, named = question
        arguments = list(map(from_form, positional))
        if self._receiver and not self._receiver(arguments[0]):
            return None
        try:
            found = self._choose(*arguments, **{name: from_form(form) for name, form in named})
        except Exception as error:
            return f"{self._choose.__name__}() raised {type(error).__name__}: {error}"
        options = self._options
        if isinstance(found, tuple):
            signature, found = found
            parameters = tuple(each.form for each in signature.args)
            options = options.with_signature(parameters, signature.return_type.form)
        if isinstance(found, Dispatcher):
            return found._answer(question)
        if found is not None and not isinstance(found, FunctionType):
            return f"{self._choose.__name__}() must return a function or None, not {found!r}"
        return found and Implementation((Snapshot(found).function, options))


def without_literals(question: Question) -> Question:
    from prelit_abi.numba.forms import form_of

    def plain(form: Form) -> Form:
        if form[0] == "tuple":
            return "tuple", *map(plain, form[1:])
        if form[0] == "initialised":
            return form[1]
        return form_of(form[1]) if form[0] == "literal" else form

    positional, named = question
    return tuple(map(plain, positional)), tuple((name, plain(form)) for name, form in named)


def _registrar(subject: tuple[str, Any], receiver: Any, options: dict[str, Any]) -> Decorator:
    def register(choose: Any) -> Any:
        if options.get("target", "generic") in _CPU_TARGETS:
            _add(subject, template := _Template(choose, receiver, **options))
            note_definition("overload", choose, template)
        return choose

    return register


def _add(subject: tuple[str, Any], template: Any) -> None:
    OVERLOADS.add(subject, template, reads_types=isinstance(template, _Template))
    dispatch.generation["current"] = object()


def overload(
    func: Any, jit_options: Mapping[str, Any] | None = None, strict: bool = True, **options: Any
) -> Decorator:
    """Let compiled code call `func`, by what the decorated function returns for the types."""
    return _registrar(("object", func), None, options | {"jit_options": jit_options})


def overload_method(typ: Any, attr: str, **options: Any) -> Decorator:
    return _registrar(("method", attr), _matcher(typ), options)


def overload_attribute(typ: Any, attr: str, **options: Any) -> Decorator:
    return _registrar(("attribute", attr), _matcher(typ), options)


def overload_classmethod(typ: Any, attr: str, **options: Any) -> Decorator:
    def is_meant(given: Any) -> bool:
        subject = getattr(given, "instance_type", None)
        return subject is typ or _matcher(typ)(subject)

    return _registrar(("method", attr), is_meant, options)


def _matcher(typ: Any) -> Callable[[Any], bool]:
    return lambda given: isinstance(given, typ) if isinstance(typ, type) else bool(given == typ)


def register_jitable(*arguments: Any, **jit_options: Any) -> Any:
    """Let compiled code call a function with its own body, which stays plain Python."""

    def register(function: Any) -> Any:
        check_options(jit_options)
        options = compile_options(jit_options, {})
        answers: dict[Question, Implementation] = {}

        def template(question: Question, _: bool) -> Implementation:
            if question not in answers:
                answers[question] = Implementation((Snapshot(function).function, options))
            return answers[question]

        _add(("object", function), template)
        note_definition("register_jitable", function, template)
        return function

    return register(*arguments) if arguments else register


def is_jitted(function: object) -> bool:
    return isinstance(function, Dispatcher)
