"""`block_sum`, `add` and `index_select` as an expert would write them in Numba.

Each fills an array from NumPy, which asks for huge pages where Numba's own allocator does not.
"""

from typing import Any

import numba
import numpy as np


@numba.njit(parallel=True, cache=True, fastmath=True)
def block_sum(x: Any, block: int, sums: Any) -> Any:
    """Loops in the order of storage, on all threads even when there is a single block."""
    (rows, cols), blocks = x.shape, len(sums)
    if x.strides[0] < x.strides[1]:
        for col in numba.prange(cols):
            for i in range(blocks):
                total = x.dtype.type(0)
                for row in range(i * block, min((i + 1) * block, rows)):
                    total += x[np.uint64(row), col]
                sums[i, col] = total
    elif blocks == 1:
        totals = np.zeros(cols, x.dtype)
        for row in numba.prange(rows):
            totals += x[row]
        sums[0] = totals
    else:
        for i in numba.prange(blocks):
            for col in range(cols):
                sums[i, col] = 0
            for row in range(i * block, min((i + 1) * block, rows)):
                for col in range(cols):
                    sums[i, col] += x[row, col]
    return sums


@numba.njit(parallel=True, cache=True)
def add(a: Any, b: Any, out: Any) -> Any:
    for i in numba.prange(len(out)):
        out[i] = a[i] + b[i]
    return out


@numba.njit(parallel=True, cache=True)
def index_select(x: Any, dim: int, index: Any, out: Any) -> Any:
    """`index` is unsigned, which spares Numba its test for counting from the end."""
    for row in numba.prange(out.shape[0]):
        if dim == 0:
            source = x[index[row]]
            for col in range(out.shape[1]):
                out[row, col] = source[col]
        else:
            for col in range(out.shape[1]):
                out[row, col] = x[row, index[col]]
    return out
