"""`numba.typed`: lists and dicts that lie on the compiled heap, and that Python holds by handles.

Their methods are small compiled functions, each cached for each type as any other is.
"""

from prelit.numba.inspection import EXAMPLES
from prelit.numba.typed.dicts import Dict
from prelit.numba.typed.lists import List
from prelit.numba.types import from_form

__all__ = ["Dict", "List"]

EXAMPLES["typed list"] = lambda item: List.empty_list(from_form(item))
EXAMPLES["typed dict"] = lambda key, value: Dict.empty(from_form(key), from_form(value))
