"""Fetching a benchmark's files into the cache, verified."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pooch

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings.benchmarks import Benchmark

_RETRIES = 2
_PATIENCE_SECONDS = 30
"""For the connection, and again for each read."""


def cache_folder() -> Path:
    """``TVDIFF_DATA_DIR``, or the system's folder for caches."""
    return Path(os.environ.get("TVDIFF_DATA_DIR") or pooch.os_cache("tvdiff-pyg")).expanduser()


def fetch(benchmark: Benchmark, name: str, checksum: str, root: str | Path | None = None) -> Path:
    """The path of one verified file in the cache, downloaded if it is absent or damaged."""
    folder = (cache_folder() if root is None else Path(root)) / benchmark.name
    path = folder / name
    mirror = os.environ.get("TVDIFF_DATA_MIRROR")
    source = f"{mirror.rstrip('/')}/{benchmark.name}/{name}" if mirror else benchmark.sources[name]
    is_remote = source.startswith(("http://", "https://"))

    def download(url: str, partial: str, _: object) -> None:
        Path(partial).unlink()  # pooch made it private, and a new file follows the umask
        if is_remote:
            pooch.HTTPDownloader(timeout=_PATIENCE_SECONDS)(url, partial, None)
        else:
            shutil.copyfile(Path(url.removeprefix("file://")).expanduser(), partial)
        if not _matches(Path(partial), checksum):  # pooch does not know git's blob ids
            raise ValueError(f"its content does not match {checksum}")

    try:
        if path.is_file() and _matches(path, checksum):
            return path
        path.unlink(missing_ok=True)
        cache = pooch.Pooch(folder, "", {name: None}, {name: source}, _RETRIES if is_remote else 0)
        with _silenced_pooch():
            cache.fetch(name, downloader=download)
    except (OSError, ValueError) as error:
        raise DataError(
            f"Cannot fetch {source}: {error}. Download {benchmark.sources[name]} by hand into "
            f"{folder} as {name}, or set TVDIFF_DATA_MIRROR to a URL or folder that has "
            f"{benchmark.name}/{name}."
        ) from None
    return path


@contextmanager
def _silenced_pooch() -> Iterator[None]:
    """Its logger has a handler of its own, which prints."""
    logger = pooch.get_logger()
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


def _matches(path: Path, checksum: str) -> bool:
    kind, digest = checksum.split(":")
    content = path.read_bytes()
    if kind == "git":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == digest
    return hashlib.sha256(content).hexdigest() == digest
