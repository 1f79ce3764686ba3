"""Numba's calls that attach gdb to compiled code, which the drop-in lacks."""

from prelit.numba.drop_in.placeholders import placeholders_for

__getattr__ = placeholders_for("numba", "gdb gdb_breakpoint gdb_init")
