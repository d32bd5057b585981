"""Sums over the rows, for arrays that are `[column, row]`: few columns, and many rows.

BLAS spends most of such a product on copying. Here a sum also comes out the same whichever others
are taken with it, so it may be kept and used again.
"""

import numpy as np
from numba import njit

RUN = 1024  # rows at a time: they stay in the cache, and single precision loses little over them


@njit(cache=True, nogil=True, fastmath=True)
def _add_block(
    first: np.ndarray, second: np.ndarray, rows: tuple[int, int, int], out: np.ndarray, j: int
) -> None:
    """The first four columns times the first three, as twelve sums just fit in the registers.

    `rows` has the first row of each array, and their number. A missing column repeats the last.
    """
    m, n, (at, to, count) = len(first) - 1, len(second) - 1, rows
    a, b, c, d = first[0, at:], first[min(1, m), at:], first[min(2, m), at:], first[min(3, m), at:]
    x, y, z = second[0, to:], second[min(1, n), to:], second[min(2, n), to:]
    ax = bx = cx = dx = ay = by = cy = dy = az = bz = cz = dz = first.dtype.type(0)
    for k in range(count):
        ax, bx, cx, dx = ax + a[k] * x[k], bx + b[k] * x[k], cx + c[k] * x[k], dx + d[k] * x[k]
        ay, by, cy, dy = ay + a[k] * y[k], by + b[k] * y[k], cy + c[k] * y[k], dy + d[k] * y[k]
        az, bz, cz, dz = az + a[k] * z[k], bz + b[k] * z[k], cz + c[k] * z[k], dz + d[k] * z[k]
    for place, total in enumerate((ax, ay, az, bx, by, bz, cx, cy, cz, dx, dy, dz)):
        if place // 3 <= m and place % 3 <= n:
            out[place // 3, j + place % 3] += total


@njit(cache=True, nogil=True)
def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`first @ second.T` in double precision, for two contiguous arrays of one type."""
    out, n_rows = np.zeros((len(first), len(second))), first.shape[1]
    for i in range(0, len(first), 4):
        for start in range(0, n_rows, RUN):
            count = min(RUN, n_rows - start)
            for j in range(0, len(second), 3):
                _add_block(first[i:], second[j:], (start, start, count), out[i:], j)
    return out


@njit(cache=True, nogil=True)
def weighted_gram(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`columns * weights @ columns.T`, of which half is worked out."""
    size, n_rows = columns.shape
    out, scaled = np.zeros((size, size)), np.empty((4, RUN), columns.dtype)
    for start in range(0, n_rows, RUN):
        count, part = min(RUN, n_rows - start), weights[start:]
        for i in range(0, size, 4):
            block = scaled[: min(4, size - i)]
            for place in range(len(block)):
                source, target = columns[i + place, start:], block[place]
                for k in range(count):
                    target[k] = source[k] * part[k]
            for j in range(0, i + len(block), 3):
                _add_block(block, columns[j:], (0, start, count), out[i:], j)
    for i in range(size):
        for j in range(i):
            out[j, i] = out[i, j]
    return out


@njit(cache=True, nogil=True, fastmath=True)
def add_weighted(out: np.ndarray, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`out += weights.T @ columns`."""
    for place in range(len(columns)):
        for signal in range(len(out)):
            total, weight, column = out[signal], weights[place, signal], columns[place]
            for k in range(len(total)):
                total[k] += weight * column[k]
    return out
