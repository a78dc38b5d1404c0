"""Running the kernels on every core. They release the GIL, so plain threads will do."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

from tvdiff_pyg.progress import tracked

_Result = TypeVar("_Result")


def map_blocks(
    work: Callable[[slice], _Result], rows: int, block_rows: int, task: str = ""
) -> list[_Result]:
    """``work`` for each block of the rows, in their order."""
    return map_spans(work, blocks_of(rows, block_rows), task)


def map_spans(work: Callable[[slice], _Result], spans: Sequence[slice], task: str) -> list[_Result]:
    def collect(results: Iterator[_Result]) -> list[_Result]:
        return list(tracked(results, len(spans), task))

    if len(spans) == 1 or (threads := _num_threads()) == 1:
        return collect(map(work, spans))
    pool = ThreadPoolExecutor(threads)
    try:
        return collect(pool.map(work, spans))
    finally:
        pool.shutdown(cancel_futures=True)  # so that an interruption need not wait for the rest


def blocks_of(rows: int, block_rows: int) -> list[slice]:
    """There is always one block."""
    return [slice(at, min(at + block_rows, rows)) for at in range(0, rows or 1, block_rows)]


def _num_threads() -> int:
    """A program that uses torch has one number of threads for both."""
    if torch := sys.modules.get("torch"):
        return int(torch.get_num_threads())
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked.isdecimal() and int(asked)) or int(vars(numba.config)["NUMBA_NUM_THREADS"])
