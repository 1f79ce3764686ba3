"""The compiler's error."""


class CompileError(Exception):
    """A kernel cannot be compiled. The message shows the file, the line and the cause."""

    __module__ = "prelit"

    #: The sentence of the message that says what is wrong, and the hint that goes with it.
    problem = hint = ""
    #: Its place and then each caller's: the file, the line, and the first line of the function.
    places: tuple[tuple[str, int, int], ...] = ()
