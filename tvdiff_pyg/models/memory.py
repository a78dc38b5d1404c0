"""Refusing work that would not fit, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil
import torch

from tvdiff_pyg.errors import TrainingError

_ROOT = Path("/")


class _Cgroup(NamedTuple):
    """Where a version of Linux's control groups keeps a group's memory figures."""

    mount: str
    limit: str
    usage: str
    file_cache: tuple[str, str]


_V1 = _Cgroup(
    "sys/fs/cgroup/memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)
_V2 = _Cgroup("sys/fs/cgroup", "memory.max", "memory.current", ("active_file", "inactive_file"))


def free_memory(device: torch.device) -> int:
    """The bytes that can still be allocated on a device, within any container's limit."""
    if device.type != "cuda":
        return min([psutil.virtual_memory().available, *_free_in_cgroups()])
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def require_memory(needed: float, device: torch.device, what: str, advice: str) -> None:
    """Raise :class:`TrainingError` unless ``needed`` bytes are free."""
    free = free_memory(device)
    if needed > free:
        host = psutil.virtual_memory().available
        limited = device.type != "cuda" and any(left < host for left in _free_in_cgroups())
        raise TrainingError(
            f"{what} needs about {in_words(needed)}, and {device} has {in_words(free)} "
            f"free{' within the memory limit of its container or job' * limited}. {advice}"
        )


def in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e8 else f"{size / 1e6:.1f} MB"


def _free_in_cgroups() -> Iterator[int]:
    """What each limit on this process leaves. Cached files count as free: the kernel drops them."""
    for folder, files in _limited_cgroups(_ROOT):
        with suppress(OSError, ValueError):
            limit = int((folder / files.limit).read_text())
            used = int((folder / files.usage).read_text())
            with suppress(FileNotFoundError):  # Some sandboxes keep no statistics.
                stats = map(str.split, (folder / "memory.stat").read_text().splitlines())
                used -= sum(int(size) for name, size in stats if name in files.file_cache)
            yield max(limit - used, 0)


@cache
def _limited_cgroups(root: Path) -> list[tuple[Path, _Cgroup]]:
    """This process's groups and their ancestors that have a limit. Every request asks for it."""
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []
    limited = []
    for line in memberships:
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        files, group = _V1 if controllers else _V2, PurePosixPath(name.lstrip("/"))
        # In a container the group's own folder may be mounted in the place of an ancestor.
        for folder in (root / files.mount / level for level in (group, *group.parents)):
            with suppress(OSError, ValueError):  # No limit is "max" in v2, and about 2**63 in v1.
                if int((folder / files.limit).read_text()) < 2**62:
                    limited.append((folder, files))
    return limited
