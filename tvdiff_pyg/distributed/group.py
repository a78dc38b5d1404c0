"""The processes that share a run, and all that passes between them: tensors and JSON."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, distributed

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.hardware import is_out_of_memory, seeded
from tvdiff_pyg.shard import Pending, Shard, current_shard

# Gloo and NCCL raise plain RuntimeErrors, so a lost peer is known by their words.
_LOST_PEER = re.compile(
    r"connect|socket|broken pipe|read error|timed out|timeout|remote process|abort", re.IGNORECASE
)


class LostPeerError(TrainingError):
    """Another process has ended, or cannot be reached."""


class ProcessGroup(Shard):
    """One rank's shard, whose sums are all-reduces. With a world size of 1 it sends nothing.

    Every rank must call the methods that communicate, and in the same order.

    Args:
        rank: This process's number. Rank 0 alone reads, writes and reports.
        world_size: The number of processes.
        explain_loss: Says why a peer has left.

    Attributes:
        interrupted: Whether this process was told to stop.
        local_rank: Its number among its host's ``local_world_size``, whose ranks are consecutive.
    """

    def __init__(
        self,
        rank: int = 0,
        world_size: int = 1,
        explain_loss: Callable[[], str] = lambda: "Lost contact with another process.",
    ) -> None:
        super().__init__(rank, world_size)
        self.interrupted = False
        self.local_rank, self.local_world_size = 0, 1
        self._explain_loss = explain_loss

    @property
    def rank(self) -> int:
        return self.index

    @property
    def world_size(self) -> int:
        return self.count

    def gather(self, numbers: Sequence[int]) -> NDArray[np.int64]:
        """A row with each rank's numbers, of which all have as many."""
        table = torch.zeros(self.world_size, len(numbers), dtype=torch.long)
        table[self.rank] = torch.tensor(numbers)
        return self.sum_(table).numpy()

    def total(self, number: int) -> int:
        return number if self.world_size == 1 else int(self.sum_(torch.tensor(int(number))))

    def sum_(self, tensor: Tensor) -> Tensor:
        return tensor if self.world_size == 1 else self._communicate(distributed.all_reduce, tensor)

    def concatenate(self, rows: Tensor) -> Tensor:
        if self.world_size == 1:
            return rows
        counts = self.gather([len(rows)])[:, 0]
        whole = rows.new_empty(int(counts.sum()), *rows.shape[1:])
        parts = whole.split(counts.tolist())
        parts[self.rank].copy_(rows)
        for source, part in enumerate(parts):
            self._broadcast(part, source)
        return whole

    def exchange(self, flat: Tensor, sizes: list[int], expected: list[int]) -> Pending:
        if self.world_size == 1:
            return lambda: flat
        received = flat.new_empty(sum(expected))
        with self.explaining_loss():
            work = distributed.all_to_all_single(received, flat, expected, sizes, async_op=True)
        return lambda: self._communicate(lambda _: work.wait(), received)

    def barrier(self) -> None:
        """Wait for every rank. It goes by gloo, which notices a lost peer at once."""
        self.total(0)

    def any_stop(self, requested: bool) -> bool:
        """Whether any rank was asked to stop, so that all of them stop before the same step."""
        return bool(self.total(requested or self.interrupted))

    def own_noise(self, device: torch.device, *key: int) -> AbstractContextManager[None]:
        """Give each rank its own random stream. A lone process keeps the one that it has."""
        return nullcontext() if self.world_size == 1 else seeded(device, *key, self.rank)

    def broadcast_json(self, content: Any) -> Any:
        """Rank 0's ``content``."""
        if self.world_size == 1:
            return content
        text = torch.frombuffer(bytearray(json.dumps(content).encode()), dtype=torch.uint8)
        length = int(self._broadcast(torch.tensor(len(text))))
        text = self._broadcast(text if self.rank == 0 else text.new_empty(length))
        return json.loads(text.numpy().tobytes())

    def broadcast_tensors(self, tensors: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        if self.world_size == 1:
            return tensors
        forms = {
            name: (tensor.shape, str(tensor.dtype).removeprefix("torch."), tensor.device.type)
            for name, tensor in tensors.items()
        }
        return {
            name: self._broadcast(
                tensors[name].contiguous()
                if self.rank == 0
                else torch.empty(shape, dtype=getattr(torch, dtype), device=device)
            )
            for name, (shape, dtype, device) in self.broadcast_json(forms).items()
        }

    def _broadcast(self, tensor: Tensor, source: int = 0) -> Tensor:
        return self._communicate(partial(distributed.broadcast, src=source), tensor)

    def _communicate(self, collective: Callable[[Tensor], object], tensor: Tensor) -> Tensor:
        with self.explaining_loss():
            collective(tensor)
        return tensor

    @contextmanager
    def explaining_loss(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            if _LOST_PEER.search(str(error)):
                raise LostPeerError(self._explain_loss()) from error
            raise TrainingError(f"An exchange between the processes failed: {error}") from error


def current_process_group() -> ProcessGroup:
    """The group that shares this command. A process group of the caller's own is never one."""
    shard = current_shard()
    return shard if isinstance(shard, ProcessGroup) else ProcessGroup()
