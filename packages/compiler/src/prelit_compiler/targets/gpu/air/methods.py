"""Metal's own method table, which comes before the shared ones.

Keep it short: a function whose calls resolve differently here is inferred again for Metal.
"""

from __future__ import annotations

import math

from prelit_cache.methods import MethodTable
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method
from prelit_compiler.library.scalars import integer_routines
from prelit_compiler.library.scalars.casts import as_int64
from prelit_compiler.types.values import Typed

METAL = MethodTable("metal")


@method(math.isqrt, table=METAL)
def _isqrt(frame: Frame, n: Typed, /) -> Typed:
    # The usual way corrects an estimate in steps of one, each with a 64-bit division. An estimate
    # in float32 needs a hundred of those.
    return frame.apply(integer_routines.isqrt_by_bits, as_int64(frame, n))
