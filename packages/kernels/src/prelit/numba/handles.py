"""Tell the compiler about the types of handles. Each answer is an edge, so none goes stale."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from prelit.numba import types
from prelit_abi.numba.forms import UNKNOWN, Form


class _Answers:
    """A question is the name of one of the methods below, and its arguments."""

    def _answer(self, question: tuple[Any, ...]) -> Any:
        name, *arguments = question
        try:
            return getattr(self, name)(*arguments)
        except Exception as error:  # of a program's own type, which the compiler then reports
            return f"{type(error).__name__}: {error}"

    def maker(self, form: Form) -> Callable[[object], Any]:
        """What makes a handle of a capsule. It is a new object, which no other edge finds."""
        type_ = types.from_form(form)
        cls = _class_of_handles(type_)
        is_untyped = form[0] in ("typed list", "typed dict") and UNKNOWN in form[1:]
        return partial(_untyped, cls) if is_untyped else partial(cls._numba_box_, type_)

    def type(self, cls: Form, keywords: str, *constants: Form) -> types.Type:
        """A call such as `types.UniTuple(int64, 2)`."""
        positional, named = _split(keywords, list(map(_value_of, constants)))
        make: Any = cls[1]
        made: types.Type = make(*positional, **named)
        return made

    def fields(self, instance: Form) -> tuple[str, types.Type]:
        struct = _class_type(instance).struct
        return " ".join(struct), types.Tuple(list(struct.values()))

    def member(self, instance: Form, name: str) -> tuple[Any, ...]:
        class_type = _class_type(instance)
        if name in class_type.jit_methods:
            return "method", class_type.jit_methods[name]
        if name in class_type.jit_static_methods:
            return "static method", class_type.jit_static_methods[name]
        if name in class_type.jit_props:
            return "property", *map(class_type.jit_props[name].get, ("get", "set"))
        return (None,)

    def members(self, enumeration: Any) -> tuple[tuple[Any, Any], ...]:
        return tuple((each, each.value) for each in enumeration[1].__members__.values())

    def constructor(self, proxy: Form, keywords: str, *forms: Form) -> Any:
        """The type of the structref that this call makes, and the names of its parameters."""
        from prelit.numba.experimental.structref import type_constructed

        return type_constructed(proxy[1], *_split(keywords, forms))


answers = _Answers()


def _split(keywords: str, arguments: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
    """The last arguments go with the keywords."""
    names = keywords.split()
    count = len(arguments) - len(names)
    return arguments[:count], dict(zip(names, arguments[count:], strict=True))


def _class_of_handles(type_: types.Type) -> Any:
    if isinstance(type_, types.ClassInstanceType):
        return type_.class_type.handle_class
    if isinstance(type_, types.StructRef):
        from prelit.numba.experimental.structref import proxy_for

        return proxy_for(type_)
    if isinstance(type_, types.ListType | types.DictType):
        from prelit.numba.typed import Dict, List

        return List if isinstance(type_, types.ListType) else Dict
    from prelit_abi.numba.handles import Handle

    return Handle


def _untyped(cls: type, capsule: object) -> Any:
    """Nothing was stored in it, so its first item in Python gives it a type."""
    return cls()


def _class_type(instance: Any) -> Any:
    return instance[1][1].class_type


def _value_of(constant: Any) -> Any:
    kind, *details = constant
    if kind == "tuple":
        return tuple(map(_value_of, details))
    return details[0] if kind == "literal" else types.from_form(details[0])
