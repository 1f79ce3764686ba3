"""The fallback for platforms without a loader."""

import gc
import math
from ctypes import CFUNCTYPE, c_double

from prelit_llvm.jit import load_object

UNARY = CFUNCTYPE(c_double, c_double)
SCALED_SINE = """
declare double @sin(double)
define dso_local double @f(double %x) nounwind "no-builtins" {{
  %y = call double @sin(double %x)
  %z = fmul double %y, {}
  ret double %z
}}
"""


def test_objects_with_the_same_export_stay_apart_and_outlive_a_collection(host_program):
    scales = 1.25, 3.5
    loaded = [
        load_object(host_program(SCALED_SINE.format(x)).object_code(), ["f"], {}) for x in scales
    ]
    gc.collect()
    assert [UNARY(each["f"])(2.0) for each in loaded] == [math.sin(2.0) * x for x in scales]
