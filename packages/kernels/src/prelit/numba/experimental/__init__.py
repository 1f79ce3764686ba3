"""`numba.experimental`: classes and structures that lie on the compiled heap."""

import sys
from types import ModuleType

from prelit.numba.experimental.classes import jitclass

__all__ = ["jitclass"]


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Keep the import of Numba's module `jitclass` from hiding the function of that name."""
        if name != "jitclass" or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
