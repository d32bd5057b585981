"""Keeps linear algebra on one thread, and shares large jobs among the cores in fixed pieces.

A fit makes many small products. On a shared machine each waits for a thread that is not running,
which has made a fit forty times slower. A job is cut up by its size alone, so its sums are in the
same order on any number of cores.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
WORTH_THREADS = 2e7  # simple operations, or some ten milliseconds
A_PRODUCT = 10  # multiplications that BLAS makes in the time of one such operation
TILE = 256  # rows of a product

_cores: ContextVar[int] = ContextVar("cores", default=0)
_setting = Lock()


@cache  # finding them takes as long as a small fit
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """A block, or a decorator. The caller's own setting is back afterwards.

    Within it, large jobs take as many cores as the caller had left to BLAS.
    """
    blas = _libraries()
    with ExitStack() as undo:
        with _setting:
            allowed = [it.num_threads for it in blas.lib_controllers] or [1]
            # A limit of 1 may be that of a fit on another thread, and must not be put back later.
            if max(allowed) > 1:
                undo.enter_context(blas.limit(limits=1))
        undo.callback(_cores.reset, _cores.set(_cores.get() or min(allowed)))
        yield


def in_pieces(job: Callable[[slice], Result], count: int, work: float, length: int) -> list[Result]:
    """`job` on `count` items: on `length` at a time, side by side, if the `work` in all is much."""
    if work < WORTH_THREADS:
        return [job(slice(0, count))]
    pieces = [slice(start, min(start + length, count)) for start in range(0, count, length)]
    if (cores := min(_cores.get(), len(pieces))) < 2:
        return list(map(job, pieces))
    errors = np.geterr()

    def as_caller(piece: slice) -> Result:
        with np.errstate(**errors):
            return job(piece)

    # A BLAS that uses OpenMP has a limit for each thread. No pool is kept, as workers are forked.
    with ThreadPoolExecutor(cores, initializer=lambda: _libraries().limit(limits=1)) as pool:
        return list(pool.map(as_caller, pieces))


def each(job: Callable[[Item], Result], items: Sequence[Item], work: float) -> list[Result]:
    """`map`, for a `job` whose calls leave one another alone."""
    length = -(-len(items) // 64)
    parts = in_pieces(lambda piece: list(map(job, items[piece])), len(items), work, length)
    return [result for part in parts for result in part]


def product(first: np.ndarray, second: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Of two matrices."""
    if out is None:
        out = np.empty((len(first), second.shape[1]), np.result_type(first, second))
    work = first.size * second.shape[1] / A_PRODUCT
    in_pieces(lambda rows: np.matmul(first[rows], second, out=out[rows]), len(first), work, TILE)
    return out


def gram(matrix: np.ndarray) -> np.ndarray:
    """The sums of the products of its columns."""
    width = matrix.shape[1]
    out = np.empty((width, width), matrix.dtype)

    def fill(rows: slice) -> None:
        tile = matrix[:, rows]
        out[rows, rows] = tile.T @ tile
        if rows.stop < width:
            np.matmul(tile.T, matrix[:, rows.stop :], out=out[rows, rows.stop :])
            out[rows.stop :, rows] = out[rows, rows.stop :].T

    in_pieces(fill, width, matrix.size * width / 2 / A_PRODUCT, TILE)
    return out
