"""Functions, classes, modules and types, as values."""

from __future__ import annotations

from typing import Any

from prelit.numba.types.abstract import Callable, DTypeSpec, Dummy, Opaque, Phantom, Type, unliteral
from prelit.numba.types.signature import Signature


class FunctionType(Type):
    """Any compiled function that has this signature."""

    def __init__(self, signature: Any) -> None:
        result, *parameters = map(unliteral, (signature.return_type, *signature.args))
        self.signature, self.nargs = result(*parameters), len(parameters)
        name = f"FunctionType[{result}({', '.join(map(str, parameters))})]"
        super().__init__(name, ("function", result.form, *(each.form for each in parameters)))


Signature.function_type = FunctionType


class Dispatcher(Callable, Dummy):
    """One function that `jit` has decorated."""

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher
        super().__init__(f"type({dispatcher})", ("object", dispatcher))


class Function(Callable, Opaque):
    """Any other function, such as `np.sum`."""

    def __init__(self, function: Any) -> None:
        self.typing_key = function
        super().__init__(f"Function({function})", ("object", function))


class NumberClass(Callable, DTypeSpec, Opaque):
    """`np.float32` or `numba.float32`."""

    def __init__(self, instance_type: Type) -> None:
        self.instance_type = self.dtype = instance_type
        super().__init__(f"class({instance_type})", ("type", instance_type.form))


class TypeRef(Dummy):
    """Any other type."""

    def __init__(self, instance_type: Type) -> None:
        self.instance_type = instance_type
        super().__init__(f"typeref[{instance_type}]", ("type", instance_type.form))


class NamedTupleClass(Callable, Opaque):
    def __init__(self, instance_class: type) -> None:
        self.instance_class = instance_class
        super().__init__(f"class({instance_class})", ("object", instance_class))


class ExceptionClass(Callable, Phantom):
    def __init__(self, exc_class: type) -> None:
        self.exc_class = exc_class
        super().__init__(exc_class.__name__, ("object", exc_class))


class Module(Dummy):
    def __init__(self, pymod: Any) -> None:
        self.pymod = pymod
        super().__init__(f"Module({pymod})", ("object", pymod))
