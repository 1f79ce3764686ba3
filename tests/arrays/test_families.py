"""The table of families, by which NumPy's functions are found, agrees with their modules."""

import subprocess
import sys

import numpy as np

from prelit_compiler.library.numpy.families import FAMILIES

PROGRAM = """
import importlib, sys
from prelit_cache.methods import MethodTable
import prelit_compiler.library.catalogue
from prelit_compiler.frontend.tables import is_numpys
from prelit_compiler.library.numpy.families import FAMILIES, functions_of

added, add = {}, MethodTable.add

def note(table, function, *arguments, **keywords):
    frame = sys._getframe()
    while frame.f_code.co_name != "<module>":
        frame = frame.f_back
    module = frame.f_globals["__name__"]
    if is_numpys(function) and ".library.numpy." in module:
        added.setdefault(module.partition(".library.numpy.")[2], set()).add(function)
    return add(table, function, *arguments, **keywords)

MethodTable.add = note
for family in FAMILIES:
    importlib.import_module(f"prelit_compiler.library.numpy.{family}")
for family in {*FAMILIES, *added}:
    listed = set(functions_of(family)) if family in FAMILIES else set()
    for function in listed ^ added.get(family, set()):
        print(family, function)
"""


def test_each_family_has_methods_for_just_the_functions_that_are_listed():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True) == ""


def test_no_name_is_in_two_families():
    names = [name for family in FAMILIES.values() for name in family.split()]
    assert len(names) == len(set(names))
    assert all(hasattr(np.ndarray, name[1:]) for name in names if name[0] == ".")
