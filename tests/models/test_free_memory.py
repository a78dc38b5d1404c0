"""A container's limit, on made-up /proc and /sys trees."""

from types import SimpleNamespace

import pytest
import torch

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.models import memory

CPU, GB = torch.device("cpu"), 10**9
V1, V2 = "sys/fs/cgroup/memory", "sys/fs/cgroup"


def v1(group, limit, used, cached=0):
    stat = f"inactive_file 1\ntotal_rss 7\ntotal_inactive_file {cached}\ntotal_active_file 0"
    files = {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": used, "memory.stat": stat}
    return {f"{V1}/{group}/{name}": value for name, value in files.items()}


def v2(group, limit, used, cached=0):
    stat = f"anon 7\nactive_file {cached // 2}\ninactive_file {cached // 2}"
    files = {"memory.max": limit, "memory.current": used, "memory.stat": stat}
    return {f"{V2}/{group}/{name}": value for name, value in files.items()}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Its host has 64 GB free."""
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * GB))

    def write(memberships, files):
        for name, content in {"proc/self/cgroup": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


CASES = {
    "v2 container": ("0::/", v2("", 4 * GB, 3 * GB, cached=2 * GB), 3),
    "v2 limit on a parent": ("0::/job/step", v2("job", 8 * GB, GB) | v2("job/step", "max", 1), 7),
    "v2 no limit": ("0::/user", v2("user", "max", GB), 64),
    "v2 over its limit": ("0::/", v2("", GB, 2 * GB), 0),
    "no statistics": ("0::/", {f"{V2}/memory.max": 4 * GB, f"{V2}/memory.current": GB}, 3),
    "v1 container": ("5:cpu:/x\n4:memory:/docker/abc\n0::/", v1("", 4 * GB, 3 * GB, GB), 2),
    "v1 job": ("4:cpu,memory:/job", v1("", 2**63 - 4096, 0) | v1("job", 6 * GB, GB), 5),
    "a limit above the host's memory": ("0::/", v2("", 500 * GB, GB), 64),
    "nothing mounted": ("0::/", {}, 64),
}


@pytest.mark.parametrize(("memberships", "files", "free"), CASES.values(), ids=CASES)
def test_free_memory_is_within_every_limit(machine, memberships, files, free):
    machine(memberships, files)
    assert memory.free_memory(CPU) == free * GB


def test_a_system_without_control_groups_has_the_hosts_memory(machine):
    assert memory.free_memory(CPU) == 64 * GB


def test_a_refusal_names_the_limit_and_follows_the_usage(machine):
    machine("0::/", v2("", 4 * GB, GB))
    memory.require_memory(2 * GB, CPU, "It", "Lower hidden.")
    machine("0::/", v2("", 4 * GB, 3 * GB))
    with pytest.raises(TrainingError, match=r"1\.0 GB free within the memory limit"):
        memory.require_memory(2 * GB, CPU, "It", "Lower hidden.")
