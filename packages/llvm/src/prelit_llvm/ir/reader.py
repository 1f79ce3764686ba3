"""Read a module from the text that LLVM prints.

That is LLVM's language with opaque pointers and one statement a line, less what no kernel has:
exception handling, aliases, operand bundles, debug records and scalable vectors. The reader checks
the grammar, and that each name is defined and used with its type. LLVM's verifier does the rest.
"""

from __future__ import annotations

from itertools import islice

from prelit_llvm.ir.instructions import InstructionReader
from prelit_llvm.ir.nodes import (
    TERMINATORS,
    Block,
    IRError,
    Module,
    Operand,
    Parameter,
    ParsedFunction,
    Variable,
)
from prelit_llvm.ir.tokens import END
from prelit_llvm.ir.types import parts_of


def read_module(text: str) -> Module:
    """Raises IRError, with the line, for text that it cannot read."""
    if "\0" in text:  # where llvmlite would stop reading
        raise IRError("the LLVM IR has a null character")
    reader = _ModuleReader(text)
    try:
        return reader.read()
    except RecursionError:
        reader.fail("a type or a constant is nested too deeply")


class _ModuleReader(InstructionReader):
    def read(self) -> Module:
        self._groups: dict[str, tuple[str, ...]] = {}
        self.skip_lines()
        while self.peek() != END:
            self._statement()
            self.expect("\n")
            self.skip_lines()
        self._resolve()
        return self.module

    def _statement(self) -> None:
        module, token = self.module, self.peek()
        if token in ("define", "declare"):
            self._function()
        elif self.accept("source_filename"):
            module.source_name = self._setting()
        elif self.accept("target"):
            if self.accept("triple"):
                module.triple = self._setting()
            else:
                self.expect("datalayout")
                module.data_layout = self._setting()
        elif self.accept("attributes"):
            name = self.name("#")
            self.expect("=")
            self.expect("{")
            self._groups[name] = self.attributes()
            self.expect("}")
        elif token[0] in "%@!":
            name = self.name(token[0])
            self.expect("=")
            {"%": self._named_type, "@": self._variable, "!": self._node}[token[0]](name)
        else:
            self.refuse("a definition")

    def _setting(self) -> str:
        self.expect("=")
        return self.name('"')[1:-1]

    def _named_type(self, name: str) -> None:
        self.expect("type")
        self.module.types[name] = "opaque" if self.accept("opaque") else self.type()

    def _node(self, name: str) -> None:
        node = self.metadata()
        if name[1:].isdigit():
            self.module.metadata[name] = node
        else:
            self.module.named_metadata[name] = [element.text for element in node.elements]

    def _claim(self, name: str) -> None:
        if name in self.module.variables or name in self.module.functions:
            self.fail(f"{name} is defined twice")

    def _variable(self, name: str) -> None:
        self._claim(name)
        words = self.attributes()
        constant = self.one_of(("global", "constant"), "'global' or 'constant'")
        variable = Variable(name, self.type(), constant=constant == "constant")
        for word in words:
            if word.startswith("addrspace(") and word[10:-1].isdecimal():
                variable.space = int(word[10:-1])
            else:
                variable.prefix += (word,)
        if "external" not in words and "extern_weak" not in words:
            variable.initialiser = self.value(variable.element)
        while self.accept(","):
            if self.accept("align"):
                variable.alignment = self.number()
            else:
                variable.suffix += self.attributes() or (f"{self.name('!')} {self.name('!')}",)
        self.module.variables[name] = variable

    def _function(self) -> None:
        has_body = self.take() == "define"
        attachments = self._attachments()
        prefix, result, name = self.attributes(), self.type(), self.name("@")
        self._claim(name)
        function = self.module.functions[name] = ParsedFunction(name, result, prefix=prefix)
        self.expect("(")
        self.listed(lambda: self._parameter(function), ")")
        function.attributes = self.attributes()
        function.metadata = attachments | self._attachments()
        if has_body:
            self._body(function)

    def _attachments(self) -> dict[str, str]:
        found = {}
        while self.peek()[0] == "!":
            kind = self.name("!")
            found[kind] = self.name("!")
        return found

    def _parameter(self, function: ParsedFunction) -> None:
        if self.accept("..."):
            function.variadic = True
        else:
            type_, attributes = self.type(), self.attributes()
            name = self.name("%") if self.peek()[0] == "%" else ""
            function.parameters.append(Parameter(type_, name, attributes))

    def _body(self, function: ParsedFunction) -> None:
        self.expect("{")
        self.skip_lines()
        while not function.blocks or not self.accept("}"):
            if self.tokens[self.position + 1] == ":":
                block = Block("%" + self.take())
                self.position += 1
                self.skip_lines()
            elif function.blocks:
                self.refuse("a label or '}'")
            else:
                block = Block(_entry_name(function))
            function.blocks.append(block)
            while not block.instructions or block.instructions[-1].opcode not in TERMINATORS:
                block.instructions.append(self.instruction())
                self.skip_lines()

    def _resolve(self) -> None:
        """Write the groups of attributes out, and check each use of a name."""
        module = self.module
        for name in module.types:
            if name in islice(parts_of(name, module.types), 1, None):
                raise IRError(f"the type {name} contains itself")
        for function in module.functions.values():
            function.attributes = self._written_out(function.attributes)
            defined = _local_types(function)
            for instruction in function.instructions():
                if instruction.attributes:
                    instruction.attributes = self._written_out(instruction.attributes)
                for operand in instruction.operands:
                    if operand.text[0] != "%":
                        self._check_global(operand)
                    elif defined.get(operand.text) != operand.type:
                        raise IRError(f"{function.name} uses {operand}, but does not define it")
                for node in instruction.metadata.values():
                    self._check_global(Operand("metadata", node))
        for variable in module.variables.values():
            if variable.initialiser:
                self._check_global(variable.initialiser)
        for value in module.metadata.values():
            self._check_global(value)
        for nodes in module.named_metadata.values():
            for node in nodes:
                self._check_global(Operand("metadata", node))

    def _written_out(self, attributes: tuple[str, ...]) -> tuple[str, ...]:
        written: tuple[str, ...] = ()
        for attribute in attributes:
            if attribute[0] == "#" and attribute not in self._groups:
                raise IRError(f"the attributes {attribute} are used, but not defined")
            written += self._groups.get(attribute, (attribute,))
        return written

    def _check_global(self, value: Operand) -> None:
        module, name = self.module, value.text
        if name[0] == "@" or (name[0] == "!" and name[1].isdigit()):
            if not (
                name in module.functions or name in module.variables or name in module.metadata
            ):
                raise IRError(f"{name} is used, but not defined")
        elif value.expression or value.elements:
            for part in value.expression.operands if value.expression else value.elements:
                self._check_global(part)


def _entry_name(function: ParsedFunction) -> str:
    """Number the parameters that have no name, and give an entry without a label the next."""
    following = 0
    for parameter in function.parameters:
        parameter.name = parameter.name or f"%{following}"
        if parameter.name[1:].isdecimal():
            following = int(parameter.name[1:21]) + 1
    return f"%{following}"


def _local_types(function: ParsedFunction) -> dict[str, str]:
    definitions = [(parameter.name, parameter.type) for parameter in function.parameters]
    definitions += [(block.name, "label") for block in function.blocks]
    definitions += [(each.name, each.type) for each in function.instructions() if each.name]
    types: dict[str, str] = {}
    for name, type_ in definitions:
        if name and name in types:
            raise IRError(f"{function.name} defines {name} twice")
        types[name] = type_
    return types
