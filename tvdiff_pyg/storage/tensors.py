"""Tensors on disk, as safetensors: whole or absent, and never pickled."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs.atomic import replacing


def save_tensors(path: Path, tensors: Mapping[str, Tensor], note: str = "") -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    try:
        with replacing(path) as partial:
            save_file(plain, partial, metadata={"note": note})
            # safetensors makes a file that only its owner can read.
            partial.chmod(path.parent.stat().st_mode & 0o666)
    except SafetensorError as error:
        raise OSError(f"{path.name}: {error}") from None


def load_tensors(path: Path) -> dict[str, Tensor]:
    with _reading(path):
        return load_file(path)


def load_note(path: Path) -> str:
    with _reading(path), safe_open(path, "pt") as file:
        return str(file.metadata()["note"])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise RunError(f"{path} is missing or damaged: {error}") from None
