"""Let code that Numba itself compiles call one of our functions, when both are in a process.

Numba cannot call our machine code. It gets a *twin*: the same Python function, with Numba's objects
in place of the drop-in's, under Numba's decorator.
"""

from __future__ import annotations

import sys
from types import CellType, FunctionType, ModuleType
from typing import Any

from prelit.numba import types
from prelit.numba.drop_in.redirection import is_within
from prelit.numba.freezing import Snapshot
from prelit.numba.typeof import as_dtype


def twin_of(dispatcher: Any, numba: Any) -> Any:
    if dispatcher._twin is not None:
        return dispatcher._twin
    function = _with_numbas_objects((dispatcher._pinned or Snapshot(dispatcher.py_func)).function)
    declared = {name: _counterpart(each) for name, each in dispatcher.locals.items()}
    # It is stored before it compiles, since it may call itself.
    twin = dispatcher._twin = numba.jit(locals=declared, **dispatcher.targetoptions)(function)
    if not dispatcher._can_compile:
        try:
            for overload in dispatcher._overloads.values():
                parameters = tuple(_type(types.from_form(each)) for each in overload.parameters)
                result = overload.result
                twin.compile(_type(types.from_form(result))(*parameters) if result else parameters)
        except BaseException:
            dispatcher._twin = None
            raise
        twin.disable_compile()
    return twin


def _with_numbas_objects(function: Any) -> FunctionType:
    namespace = {name: _counterpart(value) for name, value in function.__globals__.items()}
    cells = tuple(CellType(_counterpart(each.cell_contents)) for each in function.__closure__ or ())
    copy = FunctionType(function.__code__, namespace, None, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _counterpart(value: Any) -> Any:
    """Numba's object for one of the drop-in's. Any other stays, as does a dispatcher."""
    if isinstance(value, types.Type):
        return _type(value)
    if isinstance(value, ModuleType) and is_within(value.__name__, "prelit.numba"):
        return sys.modules.get(value.__name__.removeprefix("prelit."), value)
    for module in ("numba", "numba.typed"):
        ours = sys.modules.get(f"prelit.{module}")
        for name, public in list(vars(ours).items()) if ours and callable(value) else ():
            if public is value:
                return getattr(sys.modules[module], name, value)
    return value


def _type(ours: Any) -> Any:
    numba = sys.modules["numba"]
    theirs = numba.types
    match ours:
        case types.Array():
            return theirs.Array(_type(ours.dtype), ours.ndim, ours.layout, not ours.mutable)
        case types.BaseTuple():
            cls = getattr(ours, "instance_class", None)
            return theirs.BaseTuple.from_types([_type(item) for item in ours], cls)
        case types.List() | types.Set():  # as an argument, which comes from Python
            return getattr(theirs, type(ours).__name__)(_type(ours.dtype), reflected=True)
        case types.ListType() | types.CPointer():
            return getattr(theirs, type(ours).__name__)(_type(ours.dtype))
        case types.DictType():
            return theirs.DictType(_type(ours.key_type), _type(ours.value_type))
        case types.Optional():
            return theirs.Optional(_type(ours.type))
        case types.Omitted():
            return theirs.Omitted(ours.value)
        case types.FunctionType():
            result, parameters = ours.signature.return_type, ours.signature.args
            return theirs.FunctionType(_type(result)(*map(_type, parameters)))
        case types.NoneType() | types.UnicodeType():
            return getattr(theirs, ours.name)
        case types.RawPointer():
            return theirs.voidptr
    return numba.from_dtype(as_dtype(ours))
