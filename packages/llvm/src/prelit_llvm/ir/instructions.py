"""Read values and instructions."""

from __future__ import annotations

from collections.abc import Callable

from prelit_llvm.ir.nodes import (
    BINARY,
    CASTS,
    ORDERINGS,
    PREDICATES,
    Instruction,
    IRError,
    Module,
    Operand,
)
from prelit_llvm.ir.printer import aggregate, constant_expression
from prelit_llvm.ir.tokens import EXPRESSIONS, Tokens
from prelit_llvm.ir.types import member_of, pointer_in, shape_of

_FLAGS = frozenset(
    ("nuw", "nsw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds", "atomic", "weak")
) | {"volatile", "fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"}
_OPERATIONS = frozenset(
    ("xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub")
) | {"fmax", "fmin", "fmaximum", "fminimum", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat"}


class InstructionReader(Tokens):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.module = Module()

    # Values

    def operand(self) -> Operand:
        return self.value(self.type())

    def value(self, type_: str) -> Operand:
        token = self.tokens[self.position]
        if (token[0] in "%@" and len(token) > 1) or self.is_literal(token) or token[:2] == 'c"':
            self.position += 1
            return Operand(type_, token)
        if type_ == "metadata":
            return self.metadata()
        if token in EXPRESSIONS:
            return self._expression()
        if self.accept("splat"):
            self.expect("(")
            element = self.operand()
            self.expect(")")
            lanes = shape_of(type_, self.module.types).number
            return Operand(type_, f"splat ({element})", (element,) * lanes)
        return self._aggregate(type_)

    def _aggregate(self, type_: str) -> Operand:
        kind, count, members = shape_of(type_, self.module.types)
        if not members and kind not in ("struct", "packed"):
            self.refuse(f"a value of type {type_}")
        brackets = {"array": "[]", "vector": "<>", "struct": "{}", "packed": "<{}>"}[kind]
        for opener in brackets[: len(brackets) // 2]:
            self.expect(opener)
        elements = self.listed(self.operand, brackets[len(brackets) // 2])
        if kind == "packed":
            self.expect(">")
        if len(elements) != count:
            self.fail(f"{type_} has {count} elements, not {len(elements)}")
        return aggregate(type_, kind, elements)

    def _expression(self) -> Operand:
        expression = Instruction(self.take(), flags=self._flags())
        self.expect("(")
        if expression.opcode in BINARY:
            self._operands(expression, 2)
            expression.type = expression.operands[0].type
        else:
            _FORMS[expression.opcode](self, expression)
        self.expect(")")
        return constant_expression(expression)

    def metadata(self) -> Operand:
        """Read a node, a reference to one, a string, null, or a typed value."""
        prefix = "distinct " if self.accept("distinct") else ""
        token = self.peek()
        if self.accept("!"):
            self.expect("{")
            node = aggregate("metadata", "node", self.listed(self.metadata, "}"))
            return node._replace(text=prefix + node.text)
        if token[0] != "!" and token != "null":
            return self.operand()
        self.position += 1
        # Debugging information is kept as it stands.
        rest = self.bracketed() if self.peek() == "(" else ""
        return Operand("metadata", prefix + token + rest)

    # Instructions

    def instruction(self) -> Instruction:
        name = ""
        if self.tokens[self.position + 1] == "=":
            name = self.name("%")
            self.position += 1
        tail = self.take() if self.peek() in ("tail", "musttail", "notail") else ""
        form = _FORMS.get(self.peek())
        if form is None:
            self.refuse("an instruction")
        instruction = Instruction(self.take(), "void", [], name, self._flags(), tail)
        form(self, instruction)
        while self.accept(","):
            if self.accept("align"):
                instruction.alignment = self.number()
            elif instruction.opcode == "alloca" and self.accept("addrspace"):
                instruction.type = pointer_in(self.address_space())
            else:
                kind = self.name("!")
                instruction.metadata[kind] = self.name("!")
        if name and instruction.type == "void":
            self.fail(f"{name} names an instruction that has no result")
        self.expect("\n")
        return instruction

    def _flags(self) -> tuple[str, ...]:
        start = self.position
        while self.tokens[self.position] in _FLAGS:
            self.position += 1
        return tuple(self.tokens[start : self.position])

    def _operands(self, instruction: Instruction, count: int) -> list[Operand]:
        for number in range(count):
            if number:
                self.expect(",")
            instruction.operands.append(self.operand())
        return instruction.operands

    def _goes_on(self) -> bool:
        """Take a comma, unless it starts the options that end an instruction."""
        following = self.tokens[self.position + 1]
        return following[0] != "!" and following not in ("align", "addrspace") and self.accept(",")

    def _unary(self, instruction: Instruction) -> None:
        instruction.type = self._operands(instruction, 1)[0].type

    def _binary(self, instruction: Instruction) -> None:
        instruction.type = type_ = self.type()
        left = self.value(type_)
        self.expect(",")
        instruction.operands = [left, self.value(type_)]

    def _compare(self, instruction: Instruction) -> None:
        instruction.predicate = self.one_of(PREDICATES[instruction.opcode], "a predicate")
        self._binary(instruction)
        instruction.type = self._in_lanes_of(instruction.type, "i1")

    def _in_lanes_of(self, model: str, element: str) -> str:
        return f"<{shape_of(model, {}).number} x {element}>" if model[0] == "<" else element

    def _cast(self, instruction: Instruction) -> None:
        self._operands(instruction, 1)
        self.expect("to")
        instruction.type = self.type()

    def _select(self, instruction: Instruction) -> None:
        instruction.type = self._operands(instruction, 3)[1].type

    def _phi(self, instruction: Instruction) -> None:
        instruction.type = self.type()
        while True:
            self.expect("[")
            instruction.operands.append(self.value(instruction.type))
            self.expect(",")
            instruction.operands.append(Operand("label", self.name("%")))
            self.expect("]")
            if not self._goes_on():
                return

    def _alloca(self, instruction: Instruction) -> None:
        instruction.type, instruction.element = "ptr", self.type()
        if self._goes_on():
            self._operands(instruction, 1)

    def _element_pointer(self, instruction: Instruction) -> None:
        instruction.element = self.type()
        self.expect(",")
        instruction.type = self._operands(instruction, 1)[0].type
        while self._goes_on():
            index = self._operands(instruction, 1)[-1]
            if instruction.type[0] != "<":
                instruction.type = self._in_lanes_of(index.type, instruction.type)

    def _orderings(self, instruction: Instruction, count: int = 1) -> None:
        if self.accept("syncscope"):
            self.expect("(")
            instruction.scope = self.name('"')
            self.expect(")")
        instruction.orderings = tuple(self.one_of(ORDERINGS, "an ordering") for _ in range(count))

    def _load(self, instruction: Instruction) -> None:
        instruction.type = self.type()
        self.expect(",")
        self._operands(instruction, 1)
        if "atomic" in instruction.flags:
            self._orderings(instruction)

    def _store(self, instruction: Instruction) -> None:
        self._operands(instruction, 2)
        if "atomic" in instruction.flags:
            self._orderings(instruction)

    def _update(self, instruction: Instruction) -> None:
        instruction.predicate = self.one_of(_OPERATIONS, "an atomic operation")
        instruction.type = self._operands(instruction, 2)[1].type
        self._orderings(instruction)

    def _exchange(self, instruction: Instruction) -> None:
        instruction.type = f"{{ {self._operands(instruction, 3)[1].type}, i1 }}"
        self._orderings(instruction, 2)

    def _member(self, instruction: Instruction) -> None:
        extracts = instruction.opcode == "extractvalue"
        whole = self._operands(instruction, 1 if extracts else 2)[0].type
        self.expect(",")
        instruction.indices = (self.number(),)
        while self._goes_on():
            instruction.indices += (self.number(),)
        instruction.type = self._within(whole, instruction.indices) if extracts else whole

    def _within(self, whole: str, indices: tuple[int, ...]) -> str:
        try:
            return member_of(whole, indices, self.module.types)
        except IRError as error:
            self.fail(str(error))

    def _extract_element(self, instruction: Instruction) -> None:
        instruction.type = self._within(self._operands(instruction, 2)[0].type, (0,))

    def _insert_element(self, instruction: Instruction) -> None:
        instruction.type = self._operands(instruction, 3)[0].type

    def _shuffle(self, instruction: Instruction) -> None:
        first, _, order = self._operands(instruction, 3)
        instruction.type = self._in_lanes_of(order.type, self._within(first.type, (0,)))

    def _call(self, instruction: Instruction) -> None:
        instruction.flags += self.attributes()
        instruction.type = self.type()
        if self.accept("("):
            types = self.listed(lambda: "..." if self.accept("...") else self.type(), ")")
            instruction.element = f"{instruction.type} ({', '.join(types)})"
        if self.accept("asm"):
            words = self.attributes()  # they end with the quoted code
            self.expect(",")
            callee = Operand("ptr", " ".join(["asm", *words]) + ", " + self.name('"'))
        else:
            callee = self.value("ptr")
        self.expect("(")
        arguments = self.listed(self._argument, ")")
        instruction.operands = [value for value, _ in arguments] + [callee]
        instruction.argument_attributes = tuple(attributes for _, attributes in arguments)
        instruction.attributes = self.attributes()

    def _argument(self) -> tuple[Operand, tuple[str, ...]]:
        type_ = self.type()
        attributes = self.attributes()
        return self.value(type_), attributes

    def _return(self, instruction: Instruction) -> None:
        if not self.accept("void"):
            self._operands(instruction, 1)

    def _branch(self, instruction: Instruction) -> None:
        if self.peek() != "label":
            self._arm(instruction)
            self.expect(",")
        self._label(instruction)

    def _arm(self, instruction: Instruction) -> None:
        if shape_of(self._operands(instruction, 1)[-1].type, self.module.types).kind != "integer":
            self.fail("only an integer can choose a branch")
        self.expect(",")
        self._label(instruction)

    def _label(self, instruction: Instruction) -> None:
        self.expect("label")
        instruction.operands.append(Operand("label", self.name("%")))

    def _switch(self, instruction: Instruction) -> None:
        self._arm(instruction)
        self.expect("[")
        self.skip_lines()
        while not self.accept("]"):
            self._arm(instruction)
            self.skip_lines()


_FORMS: dict[str, Callable[[InstructionReader, Instruction], None]] = {
    **dict.fromkeys(BINARY, InstructionReader._binary),
    **dict.fromkeys(CASTS, InstructionReader._cast),
    **dict.fromkeys(("fneg", "freeze"), InstructionReader._unary),
    **dict.fromkeys(("icmp", "fcmp"), InstructionReader._compare),
    **dict.fromkeys(("extractvalue", "insertvalue"), InstructionReader._member),
    "select": InstructionReader._select,
    "phi": InstructionReader._phi,
    "alloca": InstructionReader._alloca,
    "getelementptr": InstructionReader._element_pointer,
    "load": InstructionReader._load,
    "store": InstructionReader._store,
    "atomicrmw": InstructionReader._update,
    "cmpxchg": InstructionReader._exchange,
    "fence": InstructionReader._orderings,
    "extractelement": InstructionReader._extract_element,
    "insertelement": InstructionReader._insert_element,
    "shufflevector": InstructionReader._shuffle,
    "call": InstructionReader._call,
    "ret": InstructionReader._return,
    "br": InstructionReader._branch,
    "switch": InstructionReader._switch,
    "unreachable": lambda reader, instruction: None,
}
