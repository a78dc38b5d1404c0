import pytest
import torch

from tvdiff_pyg.errors import SettingsError, TrainingError
from tvdiff_pyg.hardware import allow_tf32, explaining_memory_errors, resolve_device
from tvdiff_pyg.options import spelling_flags

GPU = torch.device("cuda")  # Only named: these tests need none.
matmul = torch.backends.cuda.matmul
HAS_PRECISION = hasattr(matmul, "fp32_precision")


@pytest.fixture(autouse=True)
def _precision_restored():
    yield
    torch.set_float32_matmul_precision("highest")
    if HAS_PRECISION:
        matmul.fp32_precision = torch.backends.mkldnn.matmul.fp32_precision = "none"


@pytest.mark.skipif(not HAS_PRECISION, reason="PyTorch 2.9 added fp32_precision")
@pytest.mark.parametrize("precision", ["none", "ieee", "tf32"])
def test_tf32_after_the_caller_has_set_fp32_precision(precision):
    matmul.fp32_precision = precision
    with allow_tf32(GPU, enabled=False):
        assert matmul.fp32_precision == precision
    with allow_tf32(GPU, enabled=True):
        assert matmul.fp32_precision == "tf32"
    assert matmul.fp32_precision == precision


@pytest.mark.parametrize("precision", ["highest", "high", "medium"])
def test_tf32_after_the_caller_has_used_the_older_setter(precision):
    torch.set_float32_matmul_precision(precision)
    with allow_tf32(GPU, enabled=True):
        assert matmul.allow_tf32
    assert torch.get_float32_matmul_precision() == precision


def test_tf32_is_left_alone_on_a_cpu():
    with allow_tf32(torch.device("cpu"), enabled=True):
        assert not matmul.allow_tf32


def test_a_real_failed_allocation_is_explained():
    with pytest.raises(TrainingError, match="Out of memory on cpu"), explaining_memory_errors(GPU):
        torch.empty(2**60, dtype=torch.uint8)


def test_a_full_gpu_advises_the_cpu_for_serving():
    with (
        pytest.raises(TrainingError, match=r"on cuda.*intact.*device='cpu'"),
        explaining_memory_errors(GPU, training=False),
    ):
        raise torch.OutOfMemoryError("CUDA out of memory.")


def test_another_cuda_error_is_not_blamed_on_memory():
    with pytest.raises(RuntimeError, match="illegal"), explaining_memory_errors(GPU):
        raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")


@pytest.mark.parametrize(
    ("capability", "builds", "usable"),
    [
        ((6, 1), "sm_75 sm_80 compute_120", False),
        ((8, 9), "sm_80 sm_90", True),
        ((8, 0), "sm_75 sm_86", False),
        ((12, 0), "sm_80 sm_90a", False),
        ((12, 0), "sm_90 compute_90", True),
        ((10, 3), "sm_100", True),
        ((9, 4), "gfx942", True),
    ],
)
def test_a_gpu_is_used_only_if_pytorch_was_built_for_it(capability, builds, usable, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Card")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", builds.split)
    assert resolve_device("auto").type == ("cuda" if usable else "cpu")
    if not usable:
        with pytest.raises(SettingsError, match=r"not built for cuda \(Card\)"):
            resolve_device("cuda")


@pytest.mark.parametrize(("flags", "advice"), [(True, "--device cpu"), (False, "device='cpu'")])
def test_a_missing_gpu_is_answered_in_the_callers_terms(flags, advice):
    with spelling_flags(flags), pytest.raises(SettingsError, match=advice):
        resolve_device("cuda:99")
