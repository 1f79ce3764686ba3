"""Write LLVM IR as text.

llvmlite's own builder makes an object graph only to print it, at several times the cost, and lacks
vector addressing. Types here are their LLVM spellings.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

#: The metadata nodes that say which way a branch mostly goes.
_LIKELY, _UNLIKELY = "!0", "!1"


class Value(NamedTuple):
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


ValueOrNumber = Value | int | float


def vector_of(element: str, lanes: int | None) -> str:
    return element if lanes is None else f"<{lanes} x {element}>"


def element_of(type_: str) -> str:
    return type_[type_.index("x") + 2 : -1] if type_[0] == "<" else type_


def lanes_of(type_: str) -> int | None:
    return int(type_[1 : type_.index(" ")]) if type_[0] == "<" else None


def reshaped(model: str, element: str) -> str:
    """The type with the lanes of `model` and the elements `element`."""
    return vector_of(element, lanes_of(model))


def bits_of(type_: str) -> int:
    element = element_of(type_)
    width = {"float": 32, "double": 64, "ptr": 64}.get(element) or int(element[1:])
    return width * (lanes_of(type_) or 1)


def mangled(type_: str) -> str:
    """The suffix that names this type in an overloaded intrinsic."""
    element = element_of(type_)
    suffix = {"float": "f32", "double": "f64", "ptr": "p0"}.get(element, element)
    return f"v{lanes_of(type_)}{suffix}" if type_[0] == "<" else suffix


def constant(type_: str, number: int | float) -> Value:
    """A number of any type, in every lane of a vector. A float must be exact in the type."""
    element = element_of(type_)
    if element in ("float", "double"):
        text = "0x" + struct.pack(">d", number if number == number else float("nan")).hex()
    elif element == "ptr":
        text = "null"
    else:
        half = 1 << (bits_of(element) - 1)
        text = str((int(number) + half) % (2 * half) - half)
    return Value(type_, text if element == type_ else f"splat ({element} {text})")


def zero(type_: str) -> Value:
    return Value(type_, "zeroinitializer")


class Block:
    __slots__ = ("instructions", "name", "terminator")

    def __init__(self, name: str) -> None:
        self.name = name
        self.instructions: list[str] = []
        self.terminator: str | None = None


class Module:
    def __init__(self) -> None:
        self.functions: list[FunctionBuilder] = []
        self.declarations: dict[str, str] = {}
        self._constants: dict[bytes, str] = {}

    def external(self, name: str) -> Value:
        """The address of a symbol that the loader supplies."""
        self.declarations.setdefault(name, f"@{name} = external constant i8")
        return Value("ptr", f"@{name}")

    def constant_bytes(self, content: bytes) -> Value:
        name = self._constants.setdefault(content, f"bytes.{len(self._constants)}")
        text = "".join(f"\\{byte:02x}" for byte in content)
        definition = f'private constant [{len(content)} x i8] c"{text}", align 8'
        self.declarations[name] = f"@{name} = {definition}"
        return Value("ptr", f"@{name}")

    def __str__(self) -> str:
        defined = {function.name for function in self.functions}
        declared = [text for name, text in self.declarations.items() if name not in defined]
        weights = [
            _LIKELY + ' = !{!"branch_weights", i32 2000, i32 1}',
            _UNLIKELY + ' = !{!"branch_weights", i32 1, i32 2000}',
        ]
        return "\n".join([*map(str, self.functions), *declared, *weights, ""])


class FunctionBuilder:
    """A function under construction. Instructions go to the end of `block`."""

    convention = ""
    # no-builtins: LLVM must not replace one library call with another that rounds differently.
    attributes = 'nounwind "no-builtins"'

    def __init__(self, module: Module, name: str, result: str, parameters: Sequence[str]) -> None:
        module.functions.append(self)
        self.module = module
        self.name = name
        self.result = result
        self.parameters = [Value(type_, f"%p{n}") for n, type_ in enumerate(parameters)]
        self._count = 0
        self._blocks: list[Block] = []
        self.start(self.new_block("entry"))
        self.entry = self.block

    def __str__(self) -> str:
        parameters = ", ".join(map(str, self.parameters))
        signature = f"{self.convention} {self.result} @{self.name}({parameters})".lstrip()
        lines = [f"define dso_local {signature} {self.attributes} {{"]
        for block in self._blocks:
            body = [*block.instructions, block.terminator or "unreachable"]
            lines.append(f"{block.name}:\n  " + "\n  ".join(body))
        return "\n".join(lines) + "\n}"

    # Instructions

    def emit(self, type_: str, instruction: str) -> Value:
        self._count += 1
        self.block.instructions.append(f"%v{self._count} = {instruction}")
        return Value(type_, f"%v{self._count}")

    def perform(self, instruction: str) -> None:
        self.block.instructions.append(instruction)

    def binary(self, opcode: str, left: Value, right: ValueOrNumber) -> Value:
        return self.emit(left.type, f"{opcode} {left}, {_typed(left.type, right).text}")

    def compare(self, predicate: str, left: Value, right: ValueOrNumber) -> Value:
        opcode = "fcmp" if element_of(left.type) in ("float", "double") else "icmp"
        text = f"{opcode} {predicate} {left}, {_typed(left.type, right).text}"
        return self.emit(reshaped(left.type, "i1"), text)

    def select(self, condition: Value, chosen: Value, other: ValueOrNumber) -> Value:
        return self.emit(chosen.type, f"select {condition}, {chosen}, {_typed(chosen.type, other)}")

    def select_seldom(self, condition: Value, chosen: Value, other: Value) -> Value:
        return self.emit(chosen.type, f"select {condition}, {chosen}, {other}, !prof {_UNLIKELY}")

    def cast(self, opcode: str, value: Value, type_: str) -> Value:
        return value if value.type == type_ else self.emit(type_, f"{opcode} {value} to {type_}")

    def splat(self, value: Value, lanes: int) -> Value:
        type_ = vector_of(value.type, lanes)
        if value.text[0] != "%":
            return Value(type_, f"splat ({value})")
        first = self.emit(type_, f"insertelement {type_} poison, {value}, i64 0")
        order = zero(vector_of("i32", lanes))
        return self.emit(type_, f"shufflevector {first}, {type_} poison, {order}")

    def shuffle(self, first: Value, second: Value, order: Sequence[int]) -> Value:
        """Pick lanes, counting through both vectors."""
        lanes = ", ".join(f"i32 {lane}" for lane in order)
        text = f"shufflevector {first}, {second}, <{len(order)} x i32> <{lanes}>"
        return self.emit(vector_of(element_of(first.type), len(order)), text)

    def extract(self, vector: Value, lane: Value) -> Value:
        return self.emit(element_of(vector.type), f"extractelement {vector}, {lane}")

    def offset(self, pointer: Value, distance: Value | int) -> Value:
        """Move a pointer, or a vector of them, by a number of bytes."""
        step = _typed("i64", distance)
        type_ = pointer.type if pointer.type[0] == "<" else reshaped(step.type, pointer.type)
        return self.emit(type_, f"getelementptr i8, {pointer}, {step}")

    def variable(self, type_: str) -> Value:
        with self.at(self.entry):
            return self.emit("ptr", f"alloca {type_}")

    def load(self, type_: str, pointer: Value, alignment: int | None = None) -> Value:
        return self.emit(type_, f"load {type_}, {pointer}{_aligned(alignment)}")

    def store(self, value: Value, pointer: Value, alignment: int | None = None) -> None:
        self.perform(f"store {value}, {pointer}{_aligned(alignment)}")

    def call(self, result: str, callee: str | Value, *arguments: Value, flags: str = "") -> Value:
        """Call a pointer, or a function by name, which is declared if need be."""
        if isinstance(callee, str):
            if callee not in self.module.declarations:
                types = ", ".join(argument.type for argument in arguments)
                self.module.declarations[callee] = f"declare {result} @{callee}({types}) nounwind"
            callee = Value("ptr", f"@{callee}")
        text = f"call {flags}{result} {callee.text}({', '.join(map(str, arguments))})"
        if result == "void":
            self.perform(text)
            return Value("void", "")
        return self.emit(result, text)

    def intrinsic(self, name: str, *arguments: Value, flags: str = "") -> Value:
        """Call an intrinsic that is overloaded on, and returns, its first argument's type."""
        type_ = arguments[0].type
        return self.call(type_, f"llvm.{name}.{mangled(type_)}", *arguments, flags=flags)

    def keep_alive(self, value: Value) -> None:
        """Have the value computed by this point, though no instruction uses it here."""
        self.module.declarations["llvm.fake.use"] = "declare void @llvm.fake.use(...)"
        self.perform(f"call void (...) @llvm.fake.use({value})")

    # Control flow

    def new_block(self, name: str) -> Block:
        self._count += 1
        return Block(f"{name}{self._count}")

    def start(self, block: Block) -> None:
        self._blocks.append(block)
        self.block = block

    def terminate(self, instruction: str) -> None:
        """End the block, unless it has ended."""
        self.block.terminator = self.block.terminator or instruction

    def jump(self, target: Block) -> None:
        self.terminate(f"br label %{target.name}")

    def enter(self, block: Block) -> None:
        """Fall into `block` and go on there."""
        self.jump(block)
        self.start(block)

    def branch(self, condition: Value, yes: Block, no: Block, likely: bool | None = None) -> None:
        weights = "" if likely is None else f", !prof {_LIKELY if likely else _UNLIKELY}"
        self.terminate(f"br {condition}, label %{yes.name}, label %{no.name}{weights}")

    def require(self, condition: Value, otherwise: Block, likely: bool | None = None) -> None:
        """Go on only if `condition` holds."""
        onward = self.new_block("then")
        self.branch(condition, onward, otherwise, likely)
        self.start(onward)

    def switch(self, value: Value, default: Block, cases: dict[int, Block]) -> None:
        arms = " ".join(f"{value.type} {n}, label %{block.name}" for n, block in cases.items())
        self.terminate(f"switch {value}, label %{default.name} [{arms}]")

    @contextmanager
    def at(self, block: Block) -> Iterator[None]:
        """Add instructions to an earlier block, before its terminator."""
        current, self.block = self.block, block
        yield
        self.block = current

    @contextmanager
    def when(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        after = self.new_block("after")
        self.require(condition, after, likely)
        yield
        self.enter(after)

    @contextmanager
    def loop(self) -> Iterator[Block]:
        """Repeat the body until it leaves for the block that is yielded."""
        head, after = self.new_block("loop"), self.new_block("after")
        self.enter(head)
        yield after
        self.jump(head)
        self.start(after)

    @contextmanager
    def count(self, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
        counter = self.variable(start.type)
        self.store(start, counter)
        with self.loop() as after:
            current = self.load(start.type, counter)
            self.require(self.compare("slt", current, stop), after)
            yield current
            self.store(self.binary("add", current, step), counter)

    def choose(
        self,
        condition: Value,
        usual: Callable[[], Value | None],
        rare: Callable[[], Value | None],
        likely: bool | None = True,
    ) -> Value | None:
        """Run `usual` if the condition holds, as it mostly does, else `rare`; merge the results."""
        blocks = self.new_block("usual"), self.new_block("rare")
        after = self.new_block("after")
        self.branch(condition, *blocks, likely)
        incoming = []
        for block, build in zip(blocks, (usual, rare), strict=True):
            self.start(block)
            value = build()
            incoming.append(f"[{value and value.text}, %{self.block.name}]")
            self.jump(after)
        self.start(after)
        return value and self.emit(value.type, f"phi {value.type} {', '.join(incoming)}")


def _typed(type_: str, operand: ValueOrNumber) -> Value:
    return operand if isinstance(operand, Value) else constant(type_, operand)


def _aligned(alignment: int | None) -> str:
    return "" if alignment is None else f", align {alignment}"
