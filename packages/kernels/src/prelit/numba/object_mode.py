"""`with objmode(name="type"):`, a block of a compiled function that Python runs."""

from __future__ import annotations

import ast
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from prelit.numba.freezing import ORIGINAL
from prelit_abi.describe import Unsupported
from prelit_abi.language import SelfDescribing
from prelit_abi.numba.casts import conversion
from prelit_abi.numba.foreign import ObjectMode
from prelit_abi.numba.forms import form_of, kind_of, show_form


class _Objmode(ObjectMode):
    __name__ = "objmode"

    def __call__(self, /, *arguments: Any, **declared: Any) -> _Objmode:
        return self

    def __enter__(self) -> None:
        """When Python runs the whole function, the block is like any other."""

    def __exit__(self, *_: object) -> None: ...

    def __reduce__(self) -> str:
        return "objmode"

    def _answer(self, question: Any) -> Any:
        """("types", *forms) gives the type of the results, and ("block", *fields) a `_Block`."""
        subject, *details = question
        if subject == "block":
            return _block(*details)
        if subject != "types":
            return "objmode can only be used in a `with` statement"
        from prelit.numba import types

        try:
            return types.Tuple(list(map(_type_named_by, details)))
        except Exception as error:
            return f"objmode takes a type or its name for each variable: {error}"

    def _identify(self) -> str:
        return "objmode"

    def _describe(self, mode: str) -> tuple[Any, ...]:
        return "object", "objmode"


objmode = objmode_context = _Objmode()


def _type_named_by(form: Any) -> Any:
    from prelit.numba import types

    found: Any = types.from_form(form)
    if isinstance(found, types.StringLiteral):
        found = eval(found.literal_value, {}, vars(types))
    else:
        found = getattr(found, "instance_type", None)
    if not isinstance(found, types.Type):
        raise TypeError(f"{show_form(form)} is not a type")
    return found


class _Block(SelfDescribing):
    """Its `text` starts so many lines below the first of the function."""

    def __init__(
        self, text: str, line: int, inputs: tuple[str, ...], outputs: tuple[tuple[str, Any], ...]
    ) -> None:
        self._text, self._line, self._inputs, self._outputs = text, line, inputs, outputs
        self._codes: dict[tuple[CodeType, str], CodeType] = {}

    def _describe(self, mode: str) -> tuple[Any, ...]:
        return "object", "objmode block"

    def __call__(self, function: FunctionType, *values: Any) -> tuple[Any, ...]:
        """As in Numba, it sees the globals as they are now, and not as they were frozen."""
        function = function.__globals__.get(ORIGINAL, function)
        outer = function.__code__
        if (key := (outer, outer.co_filename)) not in self._codes:
            self._codes[key] = self._compile(outer)
        code, cells = self._codes[key], function.__closure__ or ()
        closure = tuple(cells[outer.co_freevars.index(name)] for name in code.co_freevars)
        results = FunctionType(code, function.__globals__, closure=closure)(*values)
        pairs = zip(results, self._outputs, strict=True)
        return tuple(_as_declared(value, form, name) for value, (name, form) in pairs)

    def _compile(self, outer: CodeType) -> CodeType:
        """The function around it makes the closure variables what they are in the original."""
        tree: Any = ast.parse(
            f"def outer({', '.join(outer.co_freevars)}):\n"
            f"  def block({', '.join(self._inputs)}):\n"
            f"    return ({''.join(f'{name}, ' for name, _ in self._outputs)})"
        )
        body = ast.increment_lineno(ast.parse(self._text), outer.co_firstlineno + self._line - 1)
        tree.body[0].body[0].body[:0] = body.body
        code = compile(tree, outer.co_filename, "exec", dont_inherit=True)
        for _ in range(2):
            code = next(each for each in code.co_consts if isinstance(each, CodeType))
        return code.replace(co_name=outer.co_name, co_qualname=outer.co_qualname)


_block = cache(_Block)


def _as_declared(value: Any, form: Any, name: str) -> Any:
    """Compiled code will read it as of this form without another check."""
    kind = kind_of(form)
    if kind == "number" and not isinstance(value, str | bytes | None):
        convert = {"b": bool, "f": float, "c": complex}.get(np.dtype(form).kind, int)
        return np.array(convert(value)).astype(form).item()
    if kind == "optional":
        return None if value is None else _as_declared(value, form[1], name)
    if kind == "tuple" and isinstance(value, tuple) and len(value) == len(form) - 1:
        return tuple(_as_declared(*pair, name) for pair in zip(value, form[1:], strict=True))
    if kind == "list" and isinstance(value, list):
        return tuple(_as_declared(item, form[1], name) for item in value)
    try:
        found = form_of(value)
    except Unsupported:
        found = "opaque", type(value).__name__
    if kind == kind_of(found) == "array" and conversion(found, form) is not None:
        return value if value.flags.aligned else value.copy("K")
    if found != form or kind in ("dict", "set"):
        problem = f"objmode declares `{name}` as {show_form(form)}, not {show_form(found)}"
        raise TypeError(f"can't unbox a {type(value)}: {problem}")
    return value
