"""Row chunks on threads. Results are combined in order, so timing never changes a digit."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 4  # past this, threads wait for the interpreter lock

_limiting = Lock()


@cache
def _blas() -> tuple[ThreadpoolController, int]:
    """The BLAS libraries, and their thread count, which follows OMP_NUM_THREADS."""
    blas = ThreadpoolController().select(user_api="blas")
    allowed = [library["num_threads"] for library in blas.info()]
    return blas, min([MOST_THREADS, os.cpu_count() or 1, *allowed])


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_blas()[1])


@contextmanager
def serial_blas() -> Iterator[None]:
    """BLAS's own threads only slow down products of cache size.

    The limit belongs to the process. So one caller at a time sets it and puts it back, or a fit
    that overlaps another would take that one's limit for the original.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _blas()[0].limit(limits=1):
            yield
    finally:
        _limiting.release()


def chunks(rows: int, most: int) -> list[slice]:
    """Equal slices of at most `most` rows; an even number of them keeps threads level."""
    count = -(-rows // max(most, 1))
    if count <= 1:
        return [slice(0, rows)]
    size = -(-rows // (count + count % 2))
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Map over items, with the caller's NumPy error settings. `work` must not call this."""
    if len(items) < 2:
        yield from map(work, items)
        return
    with serial_blas():
        if _blas()[1] == 1:  # Python in a browser cannot start a thread
            yield from map(work, items)
            return
        pool = _pool(os.getpid())
        settings: dict[str, Any] = dict(np.geterr())

        def run(item: Item) -> Result:
            with np.errstate(**settings):
                return work(item)

        # Only a few are started ahead, or finished results would pile up in memory.
        ahead = _blas()[1] + 1
        started = deque(pool.submit(run, item) for item in items[:ahead])
        for item in items[ahead:]:
            yield started.popleft().result()
            started.append(pool.submit(run, item))
        while started:
            yield started.popleft().result()


def for_each(work: Callable[[Item], None], items: Sequence[Item]) -> None:
    """As `each`, for work that stores its own results."""
    for _ in each(work, items):
        pass


def total(work: Callable[[Item], Sequence[Any]], items: Sequence[Item]) -> list[Any]:
    """Add up, position by position, what `work` returns for each item."""
    if len(items) == 1:
        return list(work(items[0]))
    results = each(work, items)
    sums = list(next(results))
    for result in results:
        for position, part in enumerate(result):
            sums[position] = sums[position] + part
    return sums
