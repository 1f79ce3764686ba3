"""Load the library. Importing a module adds its methods to the tables."""

from __future__ import annotations

from prelit_compiler.frontend.tables import BASE, DEVICE
from prelit_compiler.library import objects, printing, workitems
from prelit_compiler.library.arrays import views
from prelit_compiler.library.containers import iterables, reductions, tuples
from prelit_compiler.library.math import functions
from prelit_compiler.library.scalars import arithmetic, casts, comparisons

MODULES = (
    arithmetic,
    casts,
    comparisons,
    functions,
    iterables,
    reductions,
    tuples,
    views,
    objects,
    printing,
    workitems,
)

#: In the order in which they are asked.
BUILT_IN_TABLES = (DEVICE, BASE)
