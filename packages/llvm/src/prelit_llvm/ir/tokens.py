"""Split IR into tokens, and read the phrases that are kept as text: types and attributes."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import NoReturn, TypeVar

from prelit_llvm.ir.nodes import IRError

_T = TypeVar("_T")

# LLVM prints one statement a line, and a line's end is what closes a list of attributes.
_TOKEN = re.compile(
    r"""[ \t\r]*+ (?:;[^\n]*+)?+
    ( [%@!c]?"[^"\n]*"          # a string, or a quoted name
    | \#?[-+\w.$]+              # a word, a number, or a group of attributes
    | [%@!][-\w.$\\]+           # a name
    | [\s\S] )""",
    re.VERBOSE | re.ASCII,
)
_SIMPLE_TYPES = frozenset(
    ("void", "half", "bfloat", "float", "double", "fp128", "label", "metadata", "token")
) | {f"i{bits}" for bits in (1, 8, 16, 32, 64)}
_CONSTANTS = frozenset(("true", "false", "null", "undef", "poison", "zeroinitializer", "none"))
EXPRESSIONS = frozenset(
    ("getelementptr", "addrspacecast", "bitcast", "inttoptr", "ptrtoint", "trunc")
) | {"add", "sub", "xor"}
_NO_ATTRIBUTES = _SIMPLE_TYPES | _CONSTANTS | EXPRESSIONS | {"ptr", "splat", "asm"}
_NO_ATTRIBUTES |= {"global", "constant"}
_WITH_NUMBER = frozenset(("align", "cc"))
_WITH_STRING = frozenset(("section", "gc", "partition", "code_model"))
END = "the end of the text"  # a token that nothing accepts


class Tokens:
    def __init__(self, text: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(text + "\n")
        self.tokens += [END] * 4
        self.position = 0

    def peek(self) -> str:
        return self.tokens[self.position]

    def take(self) -> str:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, token: str) -> bool:
        if self.tokens[self.position] != token:
            return False
        self.position += 1
        return True

    def expect(self, token: str) -> None:
        if self.tokens[self.position] != token:
            self.refuse(_shown(token))
        self.position += 1

    def refuse(self, wanted: str) -> NoReturn:
        self.fail(f"expected {wanted}, not {_shown(self.peek())}")

    def fail(self, problem: str) -> NoReturn:
        line = self.tokens[: self.position].count("\n") + 1
        raise IRError(f"line {line} of the LLVM IR: {problem}")

    def skip_lines(self) -> None:
        while self.tokens[self.position] == "\n":
            self.position += 1

    def number(self) -> int:
        token = self.peek()
        if not (token.isascii() and token.isdigit() and len(token) <= 20):
            self.refuse("a number")
        return int(self.take())

    def name(self, sigil: str) -> str:
        token = self.peek()
        if token[0] != sigil or len(token) == 1:
            self.refuse("a string" if sigil == '"' else f"a name that starts with {sigil}")
        return self.take()

    def one_of(self, words: Collection[str], what: str) -> str:
        if self.peek() not in words:
            self.refuse(what)
        return self.take()

    def listed(self, item: Callable[[], _T], closer: str) -> list[_T]:
        """Read items with commas between them, and the token that closes the list."""
        items = []
        if self.peek() != closer:
            items.append(item())
            while self.accept(","):
                items.append(item())
        self.expect(closer)
        return items

    def address_space(self) -> int:
        self.expect("(")
        space = self.number()
        self.expect(")")
        return space

    def type(self) -> str:
        """Read a type, and return it in LLVM's own spelling."""
        token = self.tokens[self.position]
        self.position += 1
        if token in _SIMPLE_TYPES:
            return token
        if token == "ptr":
            space = self.accept("addrspace") and self.address_space()
            return f"ptr addrspace({space})" if space else "ptr"
        if token == "{":
            members = ", ".join(self.listed(self.type, "}"))
            return f"{{ {members} }}" if members else "{}"
        if token == "<" and self.peek() == "{":
            packed = self.type()
            self.expect(">")
            return f"<{packed}>"
        if token in ("[", "<"):
            count, closer = self.number(), "]" if token == "[" else ">"
            self.expect("x")
            element = self.type()
            self.expect(closer)
            return f"{token}{count} x {element}{closer}"
        if (token[0] == "%" and len(token) > 1) or _is_integer_type(token):
            return token
        self.position -= 1
        self.refuse("a type")

    def attributes(self) -> tuple[str, ...]:
        """Read keywords and attributes, up to a type, a value or punctuation."""
        found: list[str] = []
        while True:
            token = self.tokens[self.position]
            first = token[0]
            if first in '"#' and len(token) > 1:
                self.position += 1
                found.append(token + "=" + self.name('"') if self.accept("=") else token)
            elif token in _NO_ATTRIBUTES or not token.isidentifier() or _is_integer_type(token):
                return tuple(found)
            else:
                self.position += 1
                if self.peek() == "(":
                    token += self.bracketed()
                elif token in _WITH_NUMBER:
                    token += f" {self.number()}"
                elif token in _WITH_STRING:
                    token += " " + self.name('"')
                found.append(token)

    def bracketed(self) -> str:
        """Read all up to the matching parenthesis, as text."""
        text, depth = "", 0
        while True:
            if self.peek() in ("\n", END):
                self.refuse("')'")
            token = self.take()
            glued = not text or text[-1] in "([<" or token in ("(", ")", "]", ">", ",", ":")
            text += token if glued else " " + token
            depth += (token == "(") - (token == ")")
            if not depth:
                return text

    def is_literal(self, token: str) -> bool:
        return token in _CONSTANTS or _NUMBER.fullmatch(token) is not None


_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*([eE][-+]?[0-9]+)?)?|0x[HRL]?[0-9A-Fa-f]+")


def _is_integer_type(token: str) -> bool:
    return token[0] == "i" and token[1:].isdigit() and len(token) <= 8


def _shown(token: str) -> str:
    return {END: END, "\n": "the end of the line"}.get(token) or repr(token[:40])


def unquoted(text: str) -> bytes:
    """The bytes that a name or a string stands for, without its sigil, quotes and escapes."""
    body = text[text.index('"') + 1 : -1] if text[-1] == '"' else text[1:]
    pieces = []
    for part in body.encode().split(b"\\\\"):
        first, *escaped = part.split(b"\\")
        try:
            pieces.append(first + b"".join(bytes([int(e[:2], 16)]) + e[2:] for e in escaped))
        except ValueError:
            raise IRError(f"{text} has a damaged escape") from None
    return b"\\".join(pieces)
