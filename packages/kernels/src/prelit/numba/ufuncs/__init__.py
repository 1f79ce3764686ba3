"""`vectorize` and `guvectorize`. NumPy's own machinery broadcasts, casts and reduces for them."""

from prelit.numba.ufuncs.decorators import guvectorize, vectorize
from prelit.numba.ufuncs.elementwise import DUFunc
from prelit.numba.ufuncs.generalized import GUFunc

__all__ = ["DUFunc", "GUFunc", "guvectorize", "vectorize"]
