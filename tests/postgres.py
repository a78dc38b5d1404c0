"""A PostgreSQL server of our own, which listens only on a socket in a private folder."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pytest

PASSWORD = "hunter2 s3cr@t/?&'"
_ACCOUNT_OF_ROOT = "nobody"  # PostgreSQL refuses to run as root.


def find_programs():
    """The folder of initdb and pg_ctl, if they are installed. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found and os.name == "posix" else None


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.uri = f"postgresql://shop:{quote(PASSWORD, '')}@/postgres?host={folder}"

    def sql(self, statements):
        """The rows that psql prints, with | between their values."""
        command = [find_programs() / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.uri]
        done = subprocess.run(command, input=statements, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()


@contextmanager
def running():
    account = _ACCOUNT_OF_ROOT if os.geteuid() == 0 else None
    with TemporaryDirectory(prefix="pg") as folder:  # A socket's path must be short.

        def run(program, *arguments):
            command = [find_programs() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=account, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if account:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, account)
        access = ("--username=shop", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *access, "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--log=log", f"--options=-F -h '' -k {folder}")
        try:
            yield Server(folder)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session")
def postgres():
    if not (find_programs() or os.environ.get("TVDIFF_SKIP_NOTHING")):
        pytest.skip("needs PostgreSQL's programs, initdb and pg_ctl")
    with running() as server:
        yield server
