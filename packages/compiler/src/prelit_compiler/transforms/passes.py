"""A pass, as the pipeline and the targets list them, and what passes may be told."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

from prelit_compiler.ir.nodes import FunctionIR, KernelIR, Operation
from prelit_compiler.ir.scalars import Scalar
from prelit_compiler.ir.stages import Stage


class Pass(NamedTuple):
    """`run` changes a kernel in place, or raises CompileError.

    It must read nothing of the user's but the IR, since any other look-up would have no edge.
    """

    name: str
    run: Callable[[KernelIR], None]
    #: The stage that the IR is at afterwards, if that is a new one.
    stage: Stage | None = None


class TargetFacts(Protocol):
    """What the shared passes ask of a target. `targets.interface` describes each part."""

    name: str
    weak_float: Scalar
    widest_atomic: int
    aligns_atomics: bool

    def has_math(self, name: str, scalar: Scalar) -> bool: ...

    def math_routine(self, name: str, *operands: Scalar) -> FunctionIR: ...


#: Gives the integer that an input or a query of the prologue is in some launch, if that is known.
LaunchValues = Callable[[Operation], int | None]
