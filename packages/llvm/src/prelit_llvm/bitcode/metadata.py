"""Number and write the metadata that a module uses."""

from __future__ import annotations

from prelit_llvm.bitcode.stream import Record, Stream
from prelit_llvm.bitcode.tables import Values, unwritable
from prelit_llvm.ir.nodes import Module, Operand
from prelit_llvm.ir.tokens import unquoted

_BLOCK, _KIND_BLOCK = 15, 22
_VALUE, _NODE, _NAME, _DISTINCT_NODE, _KIND, _NAMED_NODE, _STRINGS = 2, 3, 4, 5, 6, 10, 35
# What LLVM 14 reads with today's meaning, by its fixed number. Any attachment may be dropped.
KINDS = {"!tbaa": 1, "!fpmath": 3, "!range": 4, "!invariant.load": 6, "!alias.scope": 7}
KINDS |= {"!noalias": 8, "!nontemporal": 9, "!nonnull": 11, "!align": 17, "!noundef": 29}


class Metadata:
    def __init__(self, module: Module, values: Values) -> None:
        self._module, self._values = module, values
        found = dict.fromkeys(node for nodes in module.named_metadata.values() for node in nodes)
        for instruction in module.instructions():
            found.update(
                (node, None) for kind, node in instruction.metadata.items() if kind in KINDS
            )
        items = [Operand("metadata", node) for node in found]
        seen = set(items)
        for item in items:  # which grows
            for element in self._elements(item):
                if element not in seen and element != Operand("metadata", "null"):
                    seen.add(element)
                    items.append(element)
        self._strings = [item for item in items if item.text.startswith('!"')]
        others = [item for item in reversed(items) if not item.text.startswith('!"')]
        others.sort(key=lambda item: item.type == "metadata")
        self._numbers = {item: n for n, item in enumerate(self._strings + others)}
        self._records = [self._record(item) for item in others]

    def __getitem__(self, node: str) -> int:
        return self._numbers[Operand("metadata", node)]

    def _elements(self, item: Operand) -> tuple[Operand, ...]:
        return (
            self._module.metadata.get(item.text, item).elements if item.type == "metadata" else ()
        )

    def _record(self, item: Operand) -> Record:
        if item.type != "metadata":
            values = self._values
            number = values.globals[item.text] if item.text in values.globals else values[item]
            return _VALUE, values.types[number], number
        text = self._module.metadata.get(item.text, item).text
        if not text.startswith(("!{", "distinct !{")):
            raise unwritable(f"the metadata {text}")
        elements = (self._numbers.get(element, -1) + 1 for element in self._elements(item))
        return _NODE if text[0] == "!" else _DISTINCT_NODE, *elements

    def write(self, stream: Stream) -> None:
        stream.block_of(_KIND_BLOCK, [(_KIND, n, *unquoted(kind)) for kind, n in KINDS.items()])
        with stream.block(_BLOCK):
            if strings := [unquoted(item.text) for item in self._strings]:
                lengths = Stream()
                for string in strings:
                    lengths.variable(len(string))
                lengths.align()
                record = _STRINGS, len(strings), len(lengths.data)
                stream.blob(record, b"".join([lengths.data, *strings]))
            stream.records(self._records)
            for name, nodes in self._module.named_metadata.items():
                stream.records([(_NAME, *unquoted(name)), (_NAMED_NODE, *(self[n] for n in nodes))])
