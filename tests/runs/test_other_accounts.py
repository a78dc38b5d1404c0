import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.storage.tensors import mmap_tensors

fcntl = pytest.importorskip("fcntl")
NOBODY = 65534


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """By a relative path, since other accounts may not pass through pytest's folders."""
    tmp_path.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    return RunFolder(".")


@contextmanager
def bound_by_permissions():
    account = os.geteuid()
    os.seteuid(account or NOBODY)
    try:
        yield
    finally:
        os.seteuid(account)


def test_an_account_that_may_only_read_sees_a_live_run(folder):
    with folder.locked():
        folder.lock_file.chmod(0o444)
        with bound_by_permissions():
            assert not os.access(folder.lock_file, os.W_OK, effective_ids=True)
            assert folder.status().state == "running"
    with bound_by_permissions():
        assert folder.status().state == "dead"


def test_an_onlooker_is_not_taken_for_the_trainer(folder):
    folder.lock_file.touch()
    with folder.lock_file.open("rb") as onlooker:
        fcntl.flock(onlooker, fcntl.LOCK_SH)
        assert not folder.is_live()


def test_without_system_locks_the_file_itself_is_the_lock(folder, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    assert not folder.is_live()
    folder.lock_file.touch()
    assert folder.is_live()


@pytest.mark.parametrize(
    ("name", "read"),
    [("run.json", lambda path: RunFolder(".").manifest()), ("best.safetensors", mmap_tensors)],
)
def test_a_private_file_is_not_called_damaged(folder, name, read):
    Path(name).touch(0o000)
    with bound_by_permissions(), pytest.raises(RunError, match=f"may not read {name}"):
        read(Path(name))
