"""A folder of Parquet parts, of which each process that ``torchrun`` starts writes one."""

import os
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

import torch

from tvdiff_pyg.database.address import is_database
from tvdiff_pyg.distributed.group import current_process_group
from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.runs.atomic import PARTIAL_SUFFIX, replacing
from tvdiff_pyg.serving import formats

_PART, _ANY_PART = "part-{:05}.parquet", f"part-{'[0-9]' * 5}.parquet"


@dataclass(frozen=True)
class PartsOutput:
    """A folder that every host can write. Old parts stay until all the new ones are whole."""

    path: Path

    @classmethod
    def choose(cls, path: str | None, format: str | None, table: str | None) -> Self:
        is_other = format not in (None, "parquet") or table or is_database(path or "")
        if (
            not path
            or is_other
            or Path(path).suffix.lower() in (".csv", ".jsonl", ".ndjson", ".txt")
        ):
            raise SettingsError(
                "Under torchrun, the lists are written as a folder of Parquet parts. Name that "
                f"folder with {option('output')}, and no other format."
            )
        output = cls(Path(path).expanduser().resolve())
        output._require_replaceable()
        return output

    def write(self, rows: formats.OutputRows, columns: Sequence[str], _: TextIO) -> None:
        group = current_process_group()
        ending = group.broadcast_json(f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
        staging = self.path.with_name(self.path.name + ending)
        try:
            if group.rank == 0:
                staging.mkdir(parents=True)
                if self.path.exists():
                    shutil.copymode(self.path, staging)
            group.barrier()
            if not staging.is_dir():
                raise ServingError(
                    f"{self.path.parent} is not the folder that the first host writes to. Give "
                    f"{option('output')} a place on a disk that all hosts share."
                )
            group.barrier()
            with replacing(staging / _PART.format(group.rank)) as part:
                formats.write_parquet(part, columns, rows)
            group.barrier()
            if group.rank == 0:
                self._replace_by(staging)
        except OSError as error:
            raise ServingError(
                f"Cannot write {self.path}: {error.strerror or error}. Any earlier lists there are "
                "unchanged."
            ) from None
        finally:
            if group.rank == 0:
                shutil.rmtree(staging, ignore_errors=True)

    def _replace_by(self, staging: Path) -> None:
        self._require_replaceable()
        old = self.path.rename(staging.with_suffix(".old")) if self.path.exists() else None
        try:
            staging.rename(self.path)
        except OSError:
            if old:
                old.rename(self.path)
            raise
        if old:
            shutil.rmtree(old, ignore_errors=True)

    def _require_replaceable(self) -> None:
        if os.path.ismount(path := self.path):
            raise SettingsError(
                f"{path} is a mounted disk, which cannot be replaced. Give {option('output')} a "
                "folder inside it."
            )
        if path.exists() and not (path.is_dir() and {*path.iterdir()} == {*path.glob(_ANY_PART)}):
            raise SettingsError(
                f"{path} is not a folder that holds only Parquet parts, so it will not be "
                f"replaced. Give {option('output')} a new name."
            )


def own_device(name: str) -> str:
    """The processes of a host take its GPUs in turn, unless one is named."""
    if name not in ("auto", "cuda") or (gpus := torch.cuda.device_count()) < 2:
        return name
    return f"cuda:{current_process_group().local_rank % gpus}"


def require_one_run(folder: RunFolder) -> None:
    """Each host opens the run by its own path, and a link may move meanwhile."""
    own = folder.manifest().checksums
    if not own:
        raise ServingError(
            f"{folder.path} is unfinished or of an old format, so its parts might not agree. "
            "Resume or upgrade it, or leave out torchrun."
        )
    if own != current_process_group().broadcast_json(own):
        raise ServingError(f"{folder.path} is not the run that the first process has opened.")
