"""Devices, seeds and memory."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil
import torch

from tvdiff_pyg.errors import SettingsError, TrainingError
from tvdiff_pyg.options import option

# Only PyTorch's CUDA allocator has an exception of its own. The others are known by their words.
_OUT_OF_MEMORY = re.compile(
    r"out of memory"  # The CUDA runtime, in an AcceleratorError.
    r"|_STATUS_ALLOC_FAILED"  # cuBLAS, cuSPARSE and cuSOLVER.
    r"|can(?:'t|not) allocate memory|bad_alloc"  # The CPU allocator, mmap and C++.
    r"|not enough memory|bad allocation|paging file is too small",  # The same on Windows.
    re.IGNORECASE,
)
_TRAINING_ADVICE = "Lower the model's width or batch_size, or use a device with more memory."


def resolve_device(name: str) -> torch.device:
    """``auto`` is CUDA where PyTorch can run on it. A GPU that was asked for must be usable."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() and _has_kernels(torch.device("cuda")) else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (number or "0").isdecimal()):
        raise SettingsError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise SettingsError(
            f"The device is {name}, but PyTorch {torch.__version__} finds "
            f"{torch.cuda.device_count()} CUDA GPUs. Use {option('device', 'cpu')}, or check the "
            "driver and PyTorch's build."
        )
    if kind == "cuda" and not _has_kernels(torch.device(name)):
        raise SettingsError(
            f"PyTorch {torch.__version__} was not built for {describe_device(torch.device(name))}. "
            f"Install a build that supports this GPU, or use {option('device', 'cpu')}."
        )
    return torch.device(name)


def _has_kernels(gpu: torch.device) -> bool:
    """Compiled code runs on later GPUs of its own major version, and PTX on any later GPU."""
    major, minor = torch.cuda.get_device_capability(gpu)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not builds or any(  # ROCm names its builds otherwise.
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in builds
    )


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
def allow_tf32(device: torch.device, enabled: bool) -> Iterator[None]:
    """Let a GPU's matrix products round their inputs to TensorFloat-32."""
    matmul = torch.backends.cuda.matmul
    # PyTorch 2.9 added fp32_precision. Once a caller has set it, the older getters may raise.
    precision = getattr(matmul, "fp32_precision", None)
    allowed = matmul.allow_tf32 if precision is None else precision == "tf32"
    if allowed or not enabled or device.type != "cuda":
        yield
        return
    matmul.allow_tf32 = True  # The older setter keeps both in step, which torch.compile needs.
    try:
        yield
    finally:
        matmul.allow_tf32 = False
        if precision is not None:
            matmul.fp32_precision = precision


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """Resolve ``auto``. Emulated bfloat16 is slower than float32, and a GPU already has TF32."""
    if precision != "auto":
        return precision == "bf16"
    native = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and native


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an allocation failed, on any device and system."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and _OUT_OF_MEMORY.search(str(error)) is not None


@contextmanager
def explaining_memory_errors(device: torch.device, training: bool = True) -> Iterator[None]:
    """Turn a failed allocation into a :class:`TrainingError`, with advice that suits the task."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
            device = torch.device("cpu")
        if training:
            advice = _TRAINING_ADVICE
        elif device.type == "cuda":
            advice = f"The run is intact. Free memory on the GPU, or use {option('device', 'cpu')}."
        else:
            advice = "The run is intact. Free some memory, or use a machine that has more."
        # The GPU's name is not looked up, since that can itself fail for want of memory.
        raise TrainingError(f"Out of memory on {device}. {advice}") from None


def peak_memory() -> int:
    """The most memory that this process has held, in bytes."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def peak_gpu_memory(device: torch.device) -> int | None:
    return torch.cuda.max_memory_allocated(device) if device.type == "cuda" else None
