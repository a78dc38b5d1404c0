"""Arrays that all processes build together, and that those of one host hold once between them.

Such an array is a nameless file in the host's temporary folder, which each process maps. So the
hosts need no shared disk, and a process that is killed leaves no data behind.
"""

import mmap
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import torch
from numpy.typing import NDArray
from torch import distributed

from tvdiff_pyg.errors import TrainingError

if TYPE_CHECKING:
    from tvdiff_pyg.distributed.group import ProcessGroup


def stack_on_hosts(group: "ProcessGroup", own: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Every rank's first block, then every rank's second, and so on, joined along their rows."""
    lengths = group.gather([len(block) for block in own]).T
    shape, dtype = (int(lengths.sum()), *own[0].shape[1:]), own[0].dtype
    if 0 in shape:
        return np.empty(shape, dtype)
    sizes = lengths * int(np.prod(shape[1:])) * dtype.itemsize
    offsets = sizes.cumsum().reshape(sizes.shape) - sizes
    with _file_of_the_host(group) as file:
        for turn, rank, content in _blocks_to_write(group, own, sizes):
            file.seek(offsets[turn, rank])
            file.write(content)
        file.flush()
        group.barrier()
        # Copy-on-write, since Numba would compile everything again for arrays that are read-only.
        return np.asarray(np.memmap(file, dtype, "c", shape=shape))


def is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def _blocks_to_write(
    group: "ProcessGroup", own: Sequence[NDArray[Any]], sizes: NDArray[np.int64]
) -> Iterator[tuple[int, int, memoryview]]:
    """A process's own blocks. The first of each host is also sent those of the other hosts."""
    home = group.leaders[group.rank]
    for turn, block in enumerate(own):
        content = np.require(block, requirements=["C", "W"]).reshape(-1).view(np.uint8)
        arriving = {
            rank: np.empty(size, np.uint8)
            for rank, size in enumerate(sizes[turn])
            if size and group.rank == home != group.leaders[rank]
        }
        with group.explaining_loss():
            others = {*group.leaders} - {home} if len(content) else ()
            works = [distributed.isend(torch.from_numpy(content), other) for other in others]
            works += [distributed.irecv(torch.from_numpy(a), rank) for rank, a in arriving.items()]
            for work in filter(None, works):
                work.wait()
        for rank, each in {group.rank: content, **arriving}.items():
            yield turn, rank, each.data


@contextmanager
def _file_of_the_host(group: "ProcessGroup") -> Iterator[BinaryIO]:
    """It has a name only until every process has opened it, and it is still empty then."""
    home, folder = group.leaders[group.rank], tempfile.gettempdir()
    path = Path(folder, f"tvdiff-pyg-{group.gather([secrets.randbits(63)])[home, 0]:x}")

    def privately(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_CREAT | getattr(os, "O_TEMPORARY", 0), 0o600)

    try:
        with open(path, "r+b", opener=privately) as file:
            try:
                group.barrier()
            finally:
                path.unlink(missing_ok=True)
            yield file
    except OSError as error:
        raise TrainingError(
            f"Cannot keep the index in {folder}: {error.strerror}. Set TMPDIR to a folder on this "
            "host's own disk that has room for it."
        ) from None
