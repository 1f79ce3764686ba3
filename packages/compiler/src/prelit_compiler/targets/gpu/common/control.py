"""Lower regions: branches, and the ways in which an item dies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from prelit_compiler.ir import nodes
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import KernelIR, Label, Operation, Region
from prelit_compiler.targets.gpu.common.emitter import Emitter
from prelit_compiler.targets.gpu.common.liveness import Liveness
from prelit_compiler.targets.gpu.common.operations import lower_operation
from prelit_compiler.targets.gpu.common.reports import compose, record_failure
from prelit_compiler.targets.gpu.common.subgroups import collective
from prelit_llvm.builder import Block, Value, constant


class _Deaths:
    """Where the items go that die in some stretch of code. Its failures share one report."""

    def __init__(self, returned: Block, failed: Block) -> None:
        self.returned = returned
        self.failed = failed
        self.failures: list[tuple[Block, list[Value]]] = []


class Control:
    _deaths: _Deaths

    def __init__(self, emitter: Emitter, kernel: KernelIR, liveness: Liveness) -> None:
        self._emitter = emitter
        self._b = emitter.b
        self._end = kernel.end
        self._liveness = liveness
        self._blocks: dict[Label, Block] = {}
        self._variables: dict[nodes.Value, Value] = {}

    @contextmanager
    def dying_to(self, after: Block, retires: bool) -> Iterator[None]:
        """Send the items that return or fail in the code within to `after`."""
        b, outer = self._b, getattr(self, "_deaths", None)
        self._deaths = deaths = _Deaths(b.new_block("returned"), b.new_block("failed"))
        yield
        b.start(deaths.returned)
        if retires:
            self._liveness.retire(has_failed=False)
        b.jump(after)
        if deaths.failures:
            b.start(deaths.failed)
            record_failure(self._emitter, self._merge(deaths.failures))
            if retires:
                self._liveness.retire(has_failed=True)
            b.jump(after)
        self._deaths = outer or deaths

    def _merge(self, failures: Sequence[tuple[Block, list[Value]]]) -> list[Value]:
        merged = []
        for position in range(max(len(words) for _, words in failures)):
            incoming = (
                f"[{words[position].text if position < len(words) else 0}, %{block.name}]"
                for block, words in failures
            )
            merged.append(self._b.emit("i64", f"phi i64 {', '.join(incoming)}"))
        return merged

    def lower(self, region: Region) -> None:
        for operation in region:
            value = self._lower(operation, list(map(self._emitter.get, operation.operands)))
            if operation.result is not None:
                assert value is not None
                self._emitter.values[operation.result] = value

    def _lower(self, operation: Operation, operands: list[Value]) -> Value | None:
        b = self._b
        match operation.opcode:
            case op.IF | op.LOOP | op.BLOCK:
                self._construct(operation, operands)
            case op.JUMP if operation.target is not self._end:
                self._jump(operation.target, operands)
            case op.JUMP | op.UNREACHABLE:  # PoCL mishandles LLVM's `unreachable`
                b.jump(self._deaths.returned)
            case op.CHECK:
                self._require(operands[0], operation, operands[1:])
            case op.WRAP_INDEX | op.CHECK_INDEX:
                return self._index(operation, *operands)
            case op.BARRIER:
                self._barrier(operation, operands)
            case op.SHARE:
                return self._liveness.share(operands[0])
            case op.SUBGROUP:
                return collective(self._emitter, operation, operands, self._liveness.is_live())
            case _:
                return lower_operation(self._emitter, operation, operands)
        return None

    def _barrier(self, operation: Operation, to_zero: Sequence[Value]) -> None:
        if operation.attribute is Mark.WATCHFUL:
            self._liveness.watchful_barrier()
        else:
            self._emitter.target.barrier(self._b)
        if to_zero:
            self._emitter.zero_local(*to_zero)
            self._emitter.target.barrier(self._b)

    def _index(self, operation: Operation, index: Value, size: Value, *shape: Value) -> Value:
        b, wrapped = self._b, index
        if operation.opcode is op.WRAP_INDEX:
            wrapped = b.select(b.compare("slt", index, 0), b.binary("add", index, size), index)
        if operation.attribute is not None:
            self._require(b.compare("ult", wrapped, size), operation, [index, *shape])
        return wrapped

    def _require(self, holds: Value, operation: Operation, values: Sequence[Value]) -> None:
        b = self._b
        passed, failing = b.new_block("passed"), b.new_block("failing")
        b.branch(holds, passed, failing, likely=True)
        b.start(failing)
        self._deaths.failures.append((failing, compose(self._emitter, operation, values)))
        b.jump(self._deaths.failed)
        b.start(passed)

    def _construct(self, construct: Operation, operands: list[Value]) -> None:
        b, end = self._b, self._declare(construct.end)
        if construct.opcode is op.IF:
            arms = b.new_block("then"), b.new_block("else")
            b.branch(operands[0], *arms)
            for arm, region in zip(arms, construct.regions, strict=True):
                b.start(arm)
                self.lower(region)
        elif construct.attribute is Mark.LIVE:
            # Defined, because a driver may take a branch on `undef` as licence to drop code.
            for parameter in construct.end.parameters:
                zero = constant(self._emitter.type_of(parameter.type), 0)
                b.store(zero, self._variables[parameter])
            b.require(self._liveness.is_live(), end, likely=True)
            with self.dying_to(end, retires=True):
                self.lower(construct.regions[0])
        else:
            if construct.opcode is op.LOOP:
                self._declare(construct.head)
                self._jump(construct.head, operands)
                self._arrive(construct.head)
            self.lower(construct.regions[0])
        self._arrive(construct.end)

    def _declare(self, label: Label) -> Block:
        for parameter in label.parameters:
            self._variables[parameter] = self._b.variable(self._emitter.type_of(parameter.type))
        return self._blocks.setdefault(label, self._b.new_block("label"))

    def _jump(self, label: Label, operands: Sequence[Value]) -> None:
        for parameter, operand in zip(label.parameters, operands, strict=True):
            self._b.store(operand, self._variables[parameter])
        self._b.jump(self._blocks[label])

    def _arrive(self, label: Label) -> None:
        emitter = self._emitter
        self._b.start(self._blocks[label])
        for parameter in label.parameters:
            type_ = emitter.type_of(parameter.type)
            emitter.values[parameter] = self._b.load(type_, self._variables[parameter])
