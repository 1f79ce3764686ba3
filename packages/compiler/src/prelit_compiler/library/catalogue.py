"""Load the library. Importing a module adds its methods to the tables."""

from __future__ import annotations

import prelit_compiler.library.arrays.attributes
import prelit_compiler.library.arrays.indexing
import prelit_compiler.library.containers.captured
import prelit_compiler.library.containers.iterators
import prelit_compiler.library.containers.ranges
import prelit_compiler.library.containers.reductions
import prelit_compiler.library.containers.tuples
import prelit_compiler.library.math.functions
import prelit_compiler.library.numpy.dtypes
import prelit_compiler.library.objects
import prelit_compiler.library.printing
import prelit_compiler.library.scalars.arithmetic
import prelit_compiler.library.scalars.attributes
import prelit_compiler.library.scalars.casts
import prelit_compiler.library.scalars.comparisons
import prelit_compiler.library.workitems  # noqa: F401
from prelit_compiler.frontend.tables import BASE, DEVICE

#: In the order in which they are asked.
BUILT_IN_TABLES = (DEVICE, BASE)
