"""Running the kernels on every core. They release the GIL, so plain threads will do."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

_Result = TypeVar("_Result")


def map_blocks(work: Callable[[slice], _Result], rows: int, block_rows: int) -> list[_Result]:
    """``work`` for each block of the rows, in their order. There is always one block."""
    blocks = [slice(at, min(at + block_rows, rows)) for at in range(0, rows or 1, block_rows)]
    if len(blocks) == 1 or (threads := _num_threads()) == 1:
        return list(map(work, blocks))
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, blocks))
    finally:
        pool.shutdown(cancel_futures=True)  # so that an interruption need not wait for the rest


def _num_threads() -> int:
    """A program that uses torch has one number of threads for both."""
    torch = sys.modules.get("torch")
    return int(torch.get_num_threads() if torch else vars(numba.config)["NUMBA_NUM_THREADS"])
