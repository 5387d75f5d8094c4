"""Cholesky factors, by SciPy's LAPACK but without the GIL.

SciPy's own wrappers hold it, which would stall every other thread; NumPy's factor takes twice as
long, and it has no triangular inverse.
"""

import ctypes
import functools
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import cho_solve

from sysid_core.arrays import Floats


@functools.cache
def _routine(name: str, n_arguments: int) -> Any:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)


def _on_lower_triangle(name: str, matrix: Floats, *flags: bytes) -> Floats:
    result = np.ascontiguousarray(np.tril(matrix), float)  # to Fortran, this is the upper triangle
    size, status = ctypes.byref(ctypes.c_int(len(result))), ctypes.c_int()
    arguments = b"U", *flags, size, result.ctypes.data, size, ctypes.byref(status)
    if len(result):
        _routine(name, len(arguments))(*arguments)
    if status.value:
        raise np.linalg.LinAlgError(f"The matrix is singular to rounding at row {status.value}.")
    return result


def cholesky(matrix: Floats) -> Floats:
    """The lower triangular L with L Lᵀ = matrix."""
    return _on_lower_triangle("dpotrf", matrix)


def cholesky_solve(factor: Floats, right: Floats) -> Floats:
    return cho_solve((factor.T, False), right, check_finite=False)  # transposed, it needs no copy


def lower_inverse(factor: Floats) -> Floats:
    return _on_lower_triangle("dtrtri", factor, b"N")
