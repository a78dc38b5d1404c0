"""Arrays that all processes build together, and that those of one host hold once between them.

Such an array is a nameless file in the host's temporary folder, which each process maps. So the
hosts need no shared disk, and a process that is killed leaves no data behind.
"""

import math
import mmap
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from numpy.typing import NDArray
from torch import distributed

from tvdiff_pyg.distributed.group import ProcessGroup
from tvdiff_pyg.errors import TrainingError


class HostSharingGroup(ProcessGroup):
    """A process group whose stacked and shared arrays lie in their host's memory once."""

    @cached_property
    def leaders(self) -> list[int]:
        """For each rank, the first one on its host."""
        return [int(leader) for (leader,) in self.gather([self.rank - self.local_rank])]

    def stack(self, blocks: list[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        """The rows of every rank's first block, then of every rank's second, and so on."""
        kinds, folder = [*zip(*blocks, strict=True)], tempfile.gettempdir()
        paths = [Path(folder, next(self._file_names)) for _ in kinds]
        try:
            with ExitStack() as opened:
                # A file has a name only until every process has opened it, and is empty till then.
                try:
                    files = [opened.enter_context(open(p, "r+b", opener=_private)) for p in paths]
                    lengths = self.gather([len(block) for own in kinds for block in own])
                finally:
                    for path in paths:
                        path.unlink(missing_ok=True)
                by_kind = lengths.T.reshape(len(kinds), len(blocks), self.world_size)
                for file, own, each in zip(files, kinds, by_kind, strict=True):
                    self._write(file, own, each)
                self.barrier()
                return [*map(_mapped, files, blocks[0], by_kind.sum((1, 2)))]
        except OSError as error:
            raise TrainingError(
                f"Cannot keep the index in {folder}: {error.strerror}. Set TMPDIR to a folder on "
                "this host's own disk that has room for it."
            ) from None

    def share(self, array: NDArray[Any]) -> NDArray[Any]:
        return array if is_mapped(array) else self.stack([[array[:0] if self.rank else array]])[0]

    @cached_property
    def _file_names(self) -> Iterator[str]:
        """The processes of a host get the same ones, which no other program can foresee."""
        home, secret = self.leaders[self.rank], self.broadcast_json(secrets.token_hex())
        keys = (f"{secret} {home} {number}".encode() for number in count())
        return (f"tvdiff-pyg-{sha256(key).hexdigest()}" for key in keys)

    def _write(self, file: BinaryIO, own: Sequence[NDArray[Any]], lengths: NDArray[Any]) -> None:
        sizes = lengths * math.prod(own[0].shape[1:]) * own[0].itemsize
        offsets = sizes.cumsum().reshape(sizes.shape) - sizes
        for turn, rank, content in self._blocks_to_write(own, sizes):
            file.seek(offsets[turn, rank])
            file.write(content)
        file.flush()

    def _blocks_to_write(
        self, own: Sequence[NDArray[Any]], sizes: NDArray[np.int64]
    ) -> Iterator[tuple[int, int, memoryview]]:
        """A process's own blocks. The first of each host is also sent those of the other hosts."""
        home = self.leaders[self.rank]
        for turn, block in enumerate(own):
            content = np.require(block, requirements=["C", "W"]).reshape(-1).view(np.uint8)
            arriving = {
                rank: np.empty(size, np.uint8)
                for rank, size in enumerate(sizes[turn])
                if size and self.rank == home != self.leaders[rank]
            }
            with self.explaining_loss():
                others = {*self.leaders} - {home} if len(content) else ()
                works = [distributed.isend(torch.from_numpy(content), other) for other in others]
                works += [
                    distributed.irecv(torch.from_numpy(a), rank) for rank, a in arriving.items()
                ]
                for work in filter(None, works):
                    work.wait()
            for rank, each in {self.rank: content, **arriving}.items():
                yield turn, rank, each.data


def is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def _mapped(file: BinaryIO, like: NDArray[Any], rows: int) -> NDArray[Any]:
    if 0 in (shape := (int(rows), *like.shape[1:])):
        return np.empty(shape, like.dtype)
    # Copy-on-write, since Numba would compile everything again for arrays that are read-only.
    return np.asarray(np.memmap(file, like.dtype, "c", shape=shape))


def _private(name: str, flags: int) -> int:
    """Windows lets an open file be deleted only if it is marked as temporary."""
    return os.open(name, flags | os.O_CREAT | getattr(os, "O_TEMPORARY", 0), 0o600)
