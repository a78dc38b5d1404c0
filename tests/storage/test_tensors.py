"""Windows refuses to replace a file that is open or mapped. These tests impose its rule."""

from pathlib import Path

import pytest
import torch

from tvdiff_pyg.runs import atomic
from tvdiff_pyg.storage.tensors import mmap_tensors, save_tensors

MAPS = Path("/proc/self/maps")
pytestmark = pytest.mark.skipif(not MAPS.exists(), reason="needs Linux's list of mapped files")


@pytest.fixture
def weights(tmp_path, monkeypatch):
    replace = Path.replace

    def replace_unless_mapped(source, target):
        if str(target) in MAPS.read_text():
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_mapped)
    monkeypatch.setattr(atomic, "_RETRY_SECONDS", [0] * 3)
    save_tensors(tmp_path / "best.safetensors", {"w": torch.zeros(4)})
    return tmp_path / "best.safetensors"


def test_a_save_waits_for_a_reader_to_let_go(weights, monkeypatch):
    views = mmap_tensors(weights)
    monkeypatch.setattr(atomic.time, "sleep", lambda _: views.clear())
    save_tensors(weights, {"w": torch.ones(4)})
    assert not views and mmap_tensors(weights)["w"].sum() == 4


def test_a_reader_that_never_lets_go_costs_only_the_new_file(weights):
    views = mmap_tensors(weights)
    with pytest.raises(PermissionError):
        save_tensors(weights, {"w": views["w"] + 1})
    assert mmap_tensors(weights)["w"].sum() == 0
    assert list(weights.parent.iterdir()) == [weights]
