"""All that a GPU target supplies or may override, beyond `optimise` and `generate`."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir.nodes import KernelIR
from prelit_compiler.ir.scalars import FLOAT32, Scalar
from prelit_compiler.ir.stages import Stage
from prelit_compiler.targets.arithmetic import INTRINSICS
from prelit_compiler.targets.gpu.common.entry import emit_kernel
from prelit_compiler.targets.gpu.common.live_mask import mask_dead_items
from prelit_compiler.targets.gpu.common.narrow_floats import narrow_floats
from prelit_compiler.targets.interface import Launch, Lowered, Target
from prelit_compiler.transforms.passes import Pass
from prelit_llvm.builder import Function, Module, Value

LOCAL_POINTER = "ptr addrspace(3)"


class GPUTarget(Target):
    """Every method that takes `b` adds instructions to it."""

    #: With more than one lane, `shuffle` and `ballot` are needed.
    subgroup_size = 1
    global_pointer = "ptr addrspace(1)"
    #: The type of an object's address, which is only moved and compared.
    reference_type = "i64"
    widest_atomic, aligns_atomics = 64, True

    def begin(self, module: Module, block_words: int, has_local_memory: bool) -> Function:
        """Add the entry, named "kernel"."""
        # A struct that is passed directly crashes Intel's compiler.
        block = f"ptr byval({{[{block_words} x i64]}}) align 8"
        b = Function(module, "kernel", "void", [block, *[LOCAL_POINTER] * has_local_memory])
        b.attributes += " convergent"
        return b

    def block(self, b: Function) -> Value:
        """A pointer to the argument block, which is only read."""
        return Value("ptr", b.parameters[0].text)

    def local_memory(self, b: Function) -> Value:
        """A pointer to the group's memory, aligned to 8 bytes at least."""
        return b.parameters[1]

    def position(self, b: Function, name: str, axis: int) -> Value:
        """The hardware's index of the "item" in its group, or of the "group", as an i32 or i64."""
        raise NotImplementedError

    def barrier(self, b: Function) -> None:
        """Wait for the group, and order its accesses to local and global memory."""
        raise NotImplementedError

    def compare_and_swap(self, b: Function, pointer: Value, expected: Value, new: Value) -> Value:
        """Return the old i32 or i64. It is relaxed, and never fails without cause."""
        raise NotImplementedError

    def atomic(
        self, b: Function, name: str, scalar: Scalar, pointer: Value, value: Value
    ) -> Value | None:
        """Update 32 or 64 bits and return the old value; or add nothing, to get a loop of swaps."""
        return None

    def shuffle(self, b: Function, value: Value, lane: Value) -> Value:
        """Return another lane's i32. All lanes of the sub-group run it together."""
        raise NotImplementedError

    def ballot(self, b: Function, condition: Value) -> Value:
        """Return an integer with each lane's condition as a bit."""
        raise NotImplementedError

    def math(self, b: Function, name: str, operands: Sequence[Value]) -> Value:
        """Call one of INTRINSICS, or a function that `has_math` has claimed."""
        return b.intrinsic(INTRINSICS[name], *operands)

    def known_queries(self, rank: int) -> dict[str, int]:
        return {"private_interleave": 1, "subgroup_size": self.subgroup_size}

    def passes(self) -> list[Pass]:
        narrowing = [Pass("narrow-floats", narrow_floats)] if self.weak_float == FLOAT32 else []
        return [*narrowing, Pass("mask-dead-items", mask_dead_items, Stage.TARGET)]

    def lower(self, kernel: KernelIR, launch: Launch) -> Lowered:
        return emit_kernel(kernel, launch, self)
