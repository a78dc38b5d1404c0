"""Tensors on disk, as safetensors: whole or absent, and never pickled."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from tvdiff_pyg.runs.atomic import replacing
from tvdiff_pyg.runs.damage import reading


def save_tensors(path: Path, tensors: Mapping[str, Tensor], note: str = "") -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    try:
        with replacing(path) as partial:
            save_file(plain, partial, metadata={"note": note})
            # safetensors makes a file that only its owner can read.
            partial.chmod(path.parent.stat().st_mode & 0o666)
    except SafetensorError as error:
        raise OSError(f"{path.name}: {error}") from None


def load_tensors(path: Path, remedy: str = "") -> dict[str, Tensor]:
    """Tensors that own their memory, and so may be kept while the file is replaced.

    ``remedy`` is the advice to give if the file is damaged.
    """
    return {name: tensor.clone() for name, tensor in mmap_tensors(path, remedy).items()}


def mmap_tensors(path: Path, remedy: str = "") -> dict[str, Tensor]:
    """Views of the file, to be copied at once: Windows cannot replace it while one is alive."""
    with _reading(path, remedy):
        return load_file(path)


def load_note(path: Path) -> str:
    with _reading(path), safe_open(path, "pt") as file:
        return str(file.metadata()["note"])


@contextmanager
def _reading(path: Path, remedy: str = "") -> Iterator[None]:
    with reading(path, SafetensorError, KeyError, remedy=remedy):
        path.open("rb").close()  # safetensors calls a file that it may not open missing.
        yield
