"""`numba.experimental`: classes and structures that lie on the compiled heap."""

from prelit.numba.experimental.classes import jitclass

__all__ = ["jitclass"]
