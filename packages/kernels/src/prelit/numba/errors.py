"""Numba's errors and warnings, which programs catch, filter and raise from their overloads."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from prelit_abi.errors import CompileError


class NumbaWarning(Warning):
    """The base of the warnings."""

    def __init__(self, msg: object = "", loc: Any = None, highlighting: bool = True) -> None:
        super().__init__(msg)
        self.msg, self.loc = msg, loc


class NumbaPerformanceWarning(NumbaWarning):
    """The code works, but could be faster."""


class NumbaDeprecationWarning(NumbaWarning, DeprecationWarning):
    """A feature is on its way out."""


class NumbaPendingDeprecationWarning(NumbaWarning, PendingDeprecationWarning):
    """A feature will be deprecated."""


class NumbaParallelSafetyWarning(NumbaWarning):
    """The iterations of a parallel loop may disturb each other."""


class NumbaTypeSafetyWarning(NumbaWarning):
    """A cast may lose information."""


class NumbaExperimentalFeatureWarning(NumbaWarning):
    """A feature may change."""


class NumbaInvalidConfigWarning(NumbaWarning):
    """A setting has a value that makes no sense."""


class NumbaError(Exception):
    """The base of the errors."""

    def __init__(self, msg: object = "", loc: Any = None, highlighting: bool = True) -> None:
        super().__init__(msg)
        self.msg, self.loc = msg, loc

    def patch_message(self, new_message: str) -> None:
        self.args = (new_message, *self.args[1:])


class UnsupportedError(NumbaError, CompileError):
    """The program uses a feature that compiled code lacks."""


class TypingError(NumbaError, CompileError):
    """A function cannot be compiled for the types of its arguments."""


class RequireLiteralValue(TypingError):
    """An argument must be a constant."""


class LiteralTypingError(TypingError):
    """No literal type has this value."""


class NumbaValueError(TypingError):
    """An overload refuses a value."""


class NumbaTypeError(TypingError):
    """An overload refuses a type."""


class NumbaAttributeError(TypingError):
    """An overload refuses an attribute."""


class NumbaAssertionError(TypingError):
    """An overload's assumption does not hold."""


class NumbaNotImplementedError(TypingError):
    """An overload lacks this case."""


class NumbaKeyError(TypingError):
    """An overload refuses a key."""


class NumbaIndexError(TypingError):
    """An overload refuses an index."""


class NumbaRuntimeError(NumbaError):
    """An overload has failed."""


class ForceLiteralArg(NumbaError):
    """An overload wants to be asked again, with literal types at these positions."""

    def __init__(
        self, arg_indices: Iterable[int], fold_arguments: Any = None, loc: Any = None
    ) -> None:
        self.requested_args = frozenset(arg_indices)
        super().__init__(f"arguments {sorted(self.requested_args)} must be literals", loc)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.requested_args,)


# The rest come from stages of Numba's compiler that have no counterpart here. Programs name them in
# `except` clauses and in warning filters.


class NumbaPedanticWarning(NumbaWarning): ...


class NumbaIRAssumptionWarning(NumbaPedanticWarning): ...


class NumbaDebugInfoWarning(NumbaWarning): ...


class NumbaSystemWarning(NumbaWarning): ...


class UnsupportedBytecodeError(Exception): ...


class UnsupportedRewriteError(UnsupportedError): ...


class IRError(NumbaError): ...


class RedefinedError(IRError): ...


class NotDefinedError(IRError): ...


class VerificationError(IRError): ...


class DeprecationError(NumbaError): ...


class LoweringError(NumbaError): ...


class UnsupportedParforsError(NumbaError): ...


class ForbiddenConstruct(LoweringError): ...


class UntypedAttributeError(TypingError): ...


class ByteCodeSupportError(NumbaError): ...


class CompilerError(NumbaError): ...


class ConstantInferenceError(NumbaError): ...


class InternalError(NumbaError): ...


class InternalTargetMismatchError(InternalError): ...


class NonexistentTargetError(InternalError): ...
