"""Products and triangular matrices, by SciPy's BLAS and LAPACK but without the GIL.

SciPy's own wrappers hold it, which would stall every other thread. NumPy's Cholesky factor takes
twice as long, and it has neither a triangular inverse nor a product that adds in place.
"""

import ctypes
import functools
from types import ModuleType
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cython_blas, cython_lapack

from sysid_core.arrays import Floats

_api = functools.partial(ctypes.PYFUNCTYPE, ctypes.c_void_p, ctypes.py_object)
_capsule_name = _api()(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = _api(ctypes.c_void_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


@functools.cache
def _routine(library: ModuleType, name: str, n_arguments: int) -> Any:
    capsule = library.__pyx_capi__[name]
    address = _capsule_pointer(capsule, _capsule_name(capsule))
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)


def product(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix in the matrix's precision, whatever the vectors' scale."""
    if matrix.dtype == vectors.dtype:
        return vectors @ matrix
    scale = abs(vectors).max(initial=0) or 1.0
    return ((vectors / scale).astype(matrix.dtype) @ matrix).astype(float) * scale


def add_outer_products(lower: Floats, rows: Floats) -> None:
    """Add Σ r rᵀ over rows (n, D) to the lower triangle of a C-ordered (D, D), in place."""
    rows = np.ascontiguousarray(rows, float)
    count, size = (ctypes.byref(ctypes.c_int(length)) for length in rows.shape)
    one = ctypes.byref(ctypes.c_double(1))
    arguments = b"U", b"N", size, count, one, rows.ctypes.data, size, one, lower.ctypes.data, size
    _routine(cython_blas, "dsyrk", len(arguments))(*arguments)


def _on_lower_triangle(name: str, matrix: Floats, *flags: bytes) -> Floats:
    result = np.ascontiguousarray(np.tril(matrix))  # to Fortran, this is the upper triangle
    prefix = {"d": "d", "f": "s"}[result.dtype.char]
    size, status = ctypes.byref(ctypes.c_int(len(result))), ctypes.c_int()
    arguments = b"U", *flags, size, result.ctypes.data, size, ctypes.byref(status)
    if len(result):
        _routine(cython_lapack, prefix + name, len(arguments))(*arguments)
    if status.value:
        raise np.linalg.LinAlgError(f"The matrix is singular to rounding at row {status.value}.")
    return result


def cholesky(matrix: Floats) -> Floats:
    """The lower triangular L with L Lᵀ = matrix."""
    return _on_lower_triangle("potrf", matrix)


def cholesky_solve(factor: Floats, right: Floats) -> Floats:
    return cho_solve((factor.T, False), right, check_finite=False)  # transposed, it needs no copy


def lower_inverse(factor: Floats) -> Floats:
    return _on_lower_triangle("trtri", factor, b"N")
