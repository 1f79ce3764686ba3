"""The passes that a kernel goes through between the front end and a target, in their order.

PRELIT_DUMP_IR=NAME,NAME prints the IR to standard error after those passes. It also takes "infer",
for what the front end has made, and "all". PRELIT_VERIFY_IR=1 verifies the IR at the same points.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import partial

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, walk
from prelit_compiler.ir.stages import Stage
from prelit_compiler.launch_data import LaunchData
from prelit_compiler.targets.interface import Target
from prelit_compiler.transforms.allocation import lay_out_allocations
from prelit_compiler.transforms.checks import simplify_checks
from prelit_compiler.transforms.convergence import check_convergence
from prelit_compiler.transforms.dead_code import remove_dead_code
from prelit_compiler.transforms.inline import Policy, inline_calls
from prelit_compiler.transforms.math_routines import expand_math
from prelit_compiler.transforms.passes import Pass
from prelit_compiler.transforms.races.resolve import resolve_races

_FRONT_END, _ALL = "infer", "all"


def passes_for(
    target: Target, kernel: KernelIR, launch: LaunchData, policy: Policy = lambda _: True
) -> list[Pass]:
    queries = target.known_queries(0 if kernel.uses_runtime else kernel.rank)
    return [
        Pass("inline", partial(inline_calls, known_queries=queries, policy=policy), Stage.INLINED),
        Pass("expand-math", partial(expand_math, target=target)),
        Pass("bind-inputs", launch.bind_inputs, Stage.BOUND),
        Pass("read-tables", partial(_read_tables, target=target, launch=launch)),
        Pass("check-despecialised", partial(_check_despecialised, target=target)),
        Pass(
            "resolve-races",
            partial(resolve_races, target=target, this_launch=launch.value_of),
            Stage.RACE_FREE,
        ),
        Pass("count-while-loops", _count_while_loops),
        Pass("unroll-loops", partial(_unroll_loops, target=target)),
        Pass("simplify-checks", simplify_checks, Stage.CHECKED),
        Pass(
            "lay-out-allocations",
            partial(lay_out_allocations, interleave=queries["private_interleave"]),
        ),
        Pass("remove-dead-code", remove_dead_code),
        Pass("check-convergence", check_convergence),
        Pass("hoist-invariants", _hoist_invariants),
        Pass("forward-stores", _forward_stores),
        Pass("mark-running-extremes", _mark_running_extremes),
        Pass("count-references", _count_references, Stage.COUNTED),
        *target.passes(),
    ]


# A plain kernel needs none of the next eight, and is spared their imports.


def _read_tables(kernel: KernelIR, target: Target, launch: LaunchData) -> None:
    if any(each.opcode is op.CHOOSE for each in (*kernel.prologue, *walk(kernel.body))):
        from prelit_compiler.transforms.tables import read_tables_in_place

        positions = launch.positions(kernel.rank)
        read_tables_in_place(kernel, positions, not target.takes_buffers, target.has_runtime)


def _count_while_loops(kernel: KernelIR) -> None:
    if not kernel.rank:
        from prelit_compiler.transforms.while_loops import count_while_loops

        count_while_loops(kernel)


def _unroll_loops(kernel: KernelIR, target: Target) -> None:
    """A GPU's driver has its own rules for this."""
    if target.has_runtime and any(each.opcode is op.LOOP for each in walk(kernel.body)):
        from prelit_compiler.transforms.unrolling import unroll_loops

        unroll_loops(kernel)


def _hoist_invariants(kernel: KernelIR) -> None:
    if not kernel.rank:
        from prelit_compiler.transforms.hoisting import hoist_invariants

        hoist_invariants(kernel)


def _forward_stores(kernel: KernelIR) -> None:
    if not kernel.rank:
        from prelit_compiler.transforms.forwarding import forward_stores

        forward_stores(kernel)


def _mark_running_extremes(kernel: KernelIR) -> None:
    if not kernel.rank:
        from prelit_compiler.transforms.running_extremes import mark_running_extremes

        mark_running_extremes(kernel)


def _count_references(kernel: KernelIR) -> None:
    if kernel.uses_runtime or not kernel.rank:
        from prelit_compiler.transforms.ownership import count_references

        count_references(kernel)


def _check_despecialised(kernel: KernelIR, target: Target) -> None:
    if any(argument.is_despecialised for argument in kernel.arguments.values()):
        from prelit_compiler.transforms.despecialised import check_despecialised

        check_despecialised(kernel, target.weak_float)


def run_passes(kernel: KernelIR, passes: Sequence[Pass]) -> None:
    """`kernel` is as the front end has made it."""
    dumped = _passes_to_dump([_FRONT_END, *(each.name for each in passes)])
    stage = Stage.TYPED
    _inspect(kernel, _FRONT_END, stage, dumped)
    for each in passes:
        each.run(kernel)
        stage = stage if each.stage is None else each.stage
        _inspect(kernel, each.name, stage, dumped)


def _passes_to_dump(names: list[str]) -> list[str]:
    wanted = os.environ.get("PRELIT_DUMP_IR", "").replace(",", " ").split()
    for name in wanted:
        if name not in (*names, _ALL):
            raise ValueError(
                f"PRELIT_DUMP_IR names the pass {name!r}, which this target does not run; "
                f"choose from {', '.join(names)}, or {_ALL}"
            )
    return names if _ALL in wanted else wanted


def _inspect(kernel: KernelIR, name: str, stage: Stage, dumped: list[str]) -> None:
    if name in dumped:
        from prelit_compiler.ir.printer import format_function

        print(f"; after {name}\n{format_function(kernel)}", file=sys.stderr)
    if os.environ.get("PRELIT_VERIFY_IR") == "1":
        from prelit_compiler.ir.verifier import InvalidIR, verify

        try:
            verify(kernel, stage)
        except InvalidIR as error:
            error.add_note(f"in the kernel {kernel.name}, after the pass {name}")
            raise
