"""Tensors on disk, as safetensors: whole or absent, and never pickled."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from tvdiff_pyg.runs.atomic import replacing
from tvdiff_pyg.runs.damage import reading

_STREAMED_TYPES = {torch.float32: "F32", torch.float64: "F64", torch.int64: "I64"}


class RowBlocks(NamedTuple):
    """A tensor that is saved without ever being whole: ``blocks()`` yields its rows in order."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    blocks: Callable[[], Iterable[Tensor]]


Savable = Mapping[str, Tensor | RowBlocks]


def save_tensors(path: Path, tensors: Savable, note: str = "") -> None:
    whole = {name: tensor for name, tensor in tensors.items() if isinstance(tensor, Tensor)}
    try:
        with replacing(path) as partial:
            if len(whole) < len(tensors):
                _stream(partial, tensors, note)
            else:
                plain = {name: tensor.detach().cpu().contiguous() for name, tensor in whole.items()}
                save_file(plain, partial, metadata={"note": note})
            # safetensors makes a file that only its owner can read.
            partial.chmod(path.parent.stat().st_mode & 0o666)
    except SafetensorError as error:
        raise OSError(f"{path.name}: {error}") from None


def _stream(path: Path, tensors: Savable, note: str) -> None:
    """Write the format ourselves, since the library takes only tensors that are all in memory."""
    # The widest types go first, which keeps every tensor aligned.
    ordered = sorted(tensors.items(), key=lambda item: -item[1].dtype.itemsize)
    header: dict[str, Any] = {"__metadata__": {"note": note}}
    end = 0
    for name, tensor in ordered:
        start, end = end, end + math.prod(tensor.shape) * tensor.dtype.itemsize
        dtype = _STREAMED_TYPES[tensor.dtype]
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": (start, end)}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for _, tensor in ordered:
            for block in [tensor] if isinstance(tensor, Tensor) else tensor.blocks():
                file.write(block.detach().cpu().reshape(-1).numpy().data)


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
