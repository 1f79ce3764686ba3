"""The compiler's error."""


class CompileError(Exception):
    """A kernel cannot be compiled. The message shows the file, the line and the cause."""

    __module__ = "prelit"
