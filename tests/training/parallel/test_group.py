import pytest
import torch

from tvdiff_pyg.distributed.group import ProcessGroup
from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.hardware import explaining_memory_errors


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("[pair.cc:547] Connection closed by peer [127.0.0.1]:4711", "Lost contact"),
        ("Timed out waiting 3600000ms for recv operation to complete", "Lost contact"),
        ("NCCL error: remote process exited or there was a network error", "Lost contact"),
        ("NCCL error: unhandled cuda error. Cuda failure 2 'out of memory'", "Out of memory"),
        ("NCCL error: invalid usage. Duplicate GPU detected", "failed: .*Duplicate GPU"),
    ],
)
def test_a_failed_collective_names_its_own_cause(failure, message, monkeypatch):
    def fail(_):
        raise RuntimeError(failure)

    monkeypatch.setattr(torch.distributed, "all_reduce", fail)
    with pytest.raises(TrainingError, match=message), explaining_memory_errors(torch.device("cpu")):
        ProcessGroup(0, 2).sum_(torch.ones(1))
