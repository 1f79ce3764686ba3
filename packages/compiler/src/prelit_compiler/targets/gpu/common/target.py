"""What all GPU targets share: their passes, and one emitter."""

from __future__ import annotations

from prelit_compiler.ir.nodes import KernelIR
from prelit_compiler.ir.scalars import FLOAT32
from prelit_compiler.ir.stages import Stage
from prelit_compiler.targets.gpu.common.entry import emit_kernel
from prelit_compiler.targets.gpu.common.live_mask import mask_dead_items
from prelit_compiler.targets.gpu.common.narrow_floats import narrow_floats
from prelit_compiler.targets.gpu.common.primitives import Primitives
from prelit_compiler.targets.interface import LaunchLayout, Lowered, Target
from prelit_compiler.transforms.passes import Pass


class GPUTarget(Target, Primitives):
    """A subclass supplies the `Primitives`, and `optimise` and `generate`."""

    widest_atomic, aligns_atomics = 64, True

    def known_queries(self, rank: int) -> dict[str, int]:
        return {"private_interleave": 1, "subgroup_size": self.subgroup_size}

    def passes(self) -> list[Pass]:
        narrowing = [Pass("narrow-floats", narrow_floats)] if self.weak_float == FLOAT32 else []
        return [*narrowing, Pass("mask-dead-items", mask_dead_items, Stage.TARGET)]

    def lower(self, kernel: KernelIR, launch: LaunchLayout) -> Lowered:
        return emit_kernel(kernel, launch, self)
