"""Which module has the methods of each of NumPy's functions, to import it when one is first called.

A name that starts with a dot is a method or an attribute of arrays. A name that the installed NumPy
lacks is passed over.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from prelit_compiler.frontend.tables import BASE

FAMILIES = {
    "construction": """
        array asanyarray asarray asarray_chkfinite ascontiguousarray asfortranarray fromiter
    """,
    "reshaping": "ravel reshape .flatten .ravel .reshape",
    "axis_views": """
        atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_shapes broadcast_to expand_dims
        flip fliplr flipud matrix_transpose moveaxis rollaxis rot90 squeeze swapaxes transpose
        .mT .squeeze .swapaxes .transpose
    """,
    "spacing": "arange geomspace linspace logspace",
    "joining": """
        append array_split column_stack concatenate dsplit dstack hsplit hstack row_stack split
        stack vsplit vstack
    """,
    "rearranging": "delete insert pad repeat resize roll tile trim_zeros .repeat",
    "matrices": """
        diag diag_indices diag_indices_from diagflat diagonal eye fill_diagonal identity tri tril
        tril_indices tril_indices_from triu triu_indices triu_indices_from vander .diagonal
    """,
    "grids": "indices ix_ meshgrid ravel_multi_index unravel_index",
    "inspection": """
        iscomplexobj isrealobj isscalar may_share_memory ndim shape shares_memory size .flags
        .nbytes .strides
    """,
    "reinterpreting": """
        frombuffer lib.stride_tricks.as_strided lib.stride_tricks.sliding_window_view .view
    """,
    "elements": "copyto .fill .item .tolist",
    "iterators": "ndenumerate ndindex nditer .flat",
    "sorting": """
        argpartition argsort lexsort partition sort sort_complex .argpartition .argsort .partition
        .sort
    """,
    "searching": "digitize searchsorted .searchsorted",
    "sets": "in1d intersect1d isin setdiff1d setxor1d union1d unique",
    "quantiles": "median nanmedian nanpercentile nanquantile percentile quantile",
    "histograms": "bincount histogram histogram2d histogram_bin_edges",
    "selection": """
        choose compress extract place put put_along_axis putmask select take take_along_axis .choose
        .compress .put .take
    """,
    "predicates": "allclose array_equal array_equiv isclose iscomplex isneginf isposinf isreal",
    "special": "angle fix i0 nan_to_num sinc",
    "windows": "bartlett blackman hamming hanning kaiser",
    "differences": "diff ediff1d gradient trapezoid trapz unwrap",
    "signals": "convolve correlate interp",
    "polynomials": "polyadd polymul polysub polyval roots",
    "power_series": """
        polynomial.polynomial.polyadd polynomial.polynomial.polydiv polynomial.polynomial.polyint
        polynomial.polynomial.polymul polynomial.polynomial.polysub polynomial.polynomial.polyval
        polynomial.polyutils.as_series polynomial.polyutils.trimseq polynomial.Polynomial
    """,
    "dtypes": "can_cast issubdtype promote_types result_type",
    "elementwise": """
        around astype clip imag real round where
        .astype .clip .conj .conjugate .imag .real .round
    """,
    "extremes": "argmax argmin nanargmax nanargmin .argmax .argmin",
    "scans": """
        cumprod cumsum nancumprod nancumsum .cumprod .cumsum
        ufunc.accumulate ufunc.at ufunc.outer ufunc.reduceat
    """,
    "moments": """
        average count_nonzero mean nanmean nanprod nanstd nansum nanvar ptp std var .mean .std .var
    """,
    "reductions": """
        all amax amin any max min nanmax nanmin prod sum ufunc.reduce
        .all .any .max .min .prod .sum
    """,
    "linalg": """
        linalg.cholesky linalg.det linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh linalg.inv
        linalg.lstsq linalg.matrix_power linalg.matrix_rank linalg.pinv linalg.qr linalg.slogdet
        linalg.solve linalg.svd linalg.svdvals
    """,
    "norms": "linalg.cond linalg.matrix_norm linalg.norm",
    "covariance": "corrcoef cov",
    "products": """
        cross dot inner kron matmul outer tensordot trace vdot .dot .trace
        linalg.matmul linalg.outer
    """,
    "positions": "argwhere flatnonzero nonzero .nonzero",
}


def functions_of(family: str) -> Iterator[object]:
    for name in FAMILIES[family].split():
        with suppress(AttributeError):
            yield operator.attrgetter(f"ndarray{name}" if name[0] == "." else name)(np)


# Naming the functions of numpy.polynomial would import it, which NumPy itself puts off.
_HOMES = "numpy.polynomial.polynomial", "numpy.polynomial.polyutils"
BASE.defer_modules(f"{__package__}.power_series", *_HOMES)
BASE.defer_unknown(
    f"{__package__}.power_series", lambda function: getattr(function, "__module__", None) in _HOMES
)
for _family in FAMILIES.keys() - {"power_series"}:
    BASE.defer(f"{__package__}.{_family}", *functions_of(_family))
