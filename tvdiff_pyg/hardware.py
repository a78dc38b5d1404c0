"""Devices, seeds and memory."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil
import torch

from tvdiff_pyg.errors import SettingsError, TrainingError


def resolve_device(name: str) -> torch.device:
    """``auto`` is CUDA when present. A GPU that was asked for must exist."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (number or "0").isdecimal()):
        raise SettingsError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise SettingsError(
            f"device={name}, but PyTorch {torch.__version__} finds {torch.cuda.device_count()} "
            "CUDA GPUs. Use --device cpu, or check the driver and PyTorch's build."
        )
    return torch.device(name)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return f"cpu (threads: {torch.get_num_threads()})"


@contextmanager
def seeded(device: torch.device, *key: int) -> Iterator[None]:
    """Seed torch from a key such as (seed, stage, epoch), and restore the caller's state after."""
    seed = int(np.random.SeedSequence([len(key), *key]).generate_state(1, np.uint64)[0])
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


@contextmanager
def tensor_float32(device: torch.device, enabled: bool) -> Iterator[None]:
    """Let a GPU's matrix products round their inputs to TensorFloat-32."""
    if not enabled or device.type != "cuda":
        yield
        return
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


@contextmanager
def explaining_memory_errors(device: torch.device) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        exhausted = isinstance(error, torch.OutOfMemoryError | MemoryError)
        if not exhausted and "can't allocate memory" not in str(error):
            raise
        raise TrainingError(
            f"Out of memory on {describe_device(device)}. Lower the model's width or batch_size, "
            "or use a device with more memory."
        ) from None


def peak_memory() -> int:
    """The most memory that this process has held, in bytes."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def peak_gpu_memory(device: torch.device) -> int | None:
    return torch.cuda.max_memory_allocated(device) if device.type == "cuda" else None
