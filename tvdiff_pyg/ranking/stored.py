"""The index and the ranker on disk: plain arrays in safetensors files, mapped into memory."""

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.ranking.index import KINDS, Index
from tvdiff_pyg.ranking.links import Links
from tvdiff_pyg.ranking.outside import outside_signal
from tvdiff_pyg.ranking.past import Facts
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.ranking.ranker import Ranker
from tvdiff_pyg.ranking.signals.denoiser import Denoiser, UserBranch
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.runs.atomic import replacing
from tvdiff_pyg.runs.damage import REMEDY, reading

INDEXED_FORMAT = 3
"""The first format whose runs store their index."""
_TYPES = {"BOOL": bool, "I32": np.int32, "I64": np.int64, "F32": np.float32, "F64": np.float64}
_FAULTS = (SafetensorError, LookupError, TypeError, ValueError)


class Known(NamedTuple):
    """What a request needs to know of the run's users and items, besides their scores.

    Attributes:
        unwanted: The items that each user turned down.
        trained_users: Whether each user has a pair that was learnt. ``trained_items`` also counts
            an item's features.
    """

    histories: Histories
    unwanted: Histories
    trained_users: NDArray[np.bool_]
    trained_items: NDArray[np.bool_]
    guests: NDArray[np.bool_]


def save_index(folder: RunFolder, pipeline: Pipeline, known: Known) -> None:
    """Write the index and any ranker. A denoiser that is not plain arrays is left to its model."""
    index, weights = pipeline.index, pipeline.weights
    needs_model = bool(index.denoiser and not isinstance(index.denoiser.user_branch, UserBranch))
    signals = {n: s for n, s in index.signals.items() if not (needs_model and s is index.denoiser)}
    about = {
        "facts": index.facts._asdict(),
        "signals": [*signals],
        "left_out": [*index.left_out],
        "needs_model": needs_model,
        "candidates": pipeline.candidates,
        "blend": weights._asdict() if isinstance(weights, Blend) else None,
    }
    _save(folder.index_file, {**signals, "known": known}, about)
    if isinstance(weights, Ranker):
        _save(folder.ranker_file, weights.arrays(), {"names": weights.names})


def load_index(folder: RunFolder, mapped: bool = False) -> tuple[Pipeline, Known, bool]:
    """The pipeline, and whether it still needs its model's denoiser.

    Processes share a ``mapped`` index, but it must then not be overwritten in place. On Windows it
    is read all the same, since a mapped file could be neither replaced nor deleted.
    """
    folder.verify(folder.index_file)
    with reading(folder.index_file, *_FAULTS, remedy=REMEDY):
        arrays, about = _load(folder.index_file, mapped and sys.platform != "win32")
        kinds = {kind.name: kind for kind in KINDS} | {Denoiser.name: Denoiser}
        kinds |= {name: outside_signal(name) for name in about["signals"] if name not in kinds}
        signals = {name: _assemble(kinds[name], name, arrays) for name in about["signals"]}
        index = Index(Facts(**about["facts"]), signals, about["left_out"])
        known = _assemble(Known, "known", arrays)
        weights = Blend(**about["blend"]) if about["blend"] else _load_ranker(folder)
        return Pipeline(index, weights, about["candidates"]), known, about["needs_model"]


def _load_ranker(folder: RunFolder) -> Ranker:
    folder.verify(folder.ranker_file)
    with reading(folder.ranker_file, *_FAULTS, remedy=REMEDY):
        arrays, about = _load(folder.ranker_file, mapped=False)
        return Ranker.from_arrays(about["names"], arrays)


def _save(path: Path, parts: Mapping[str, Any], about: Mapping[str, Any]) -> None:
    arrays = dict(entry for name, part in parts.items() for entry in _arrays_of(part, name))
    try:
        with replacing(path) as partial:
            save_file(arrays, partial, metadata={"about": json.dumps(about)})
            # safetensors makes a file that only its owner can read.
            partial.chmod(path.parent.stat().st_mode & 0o666)
    except SafetensorError as error:
        raise OSError(f"{path.name}: {error}") from None


def _load(path: Path, mapped: bool) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    # The library checks the file's layout, but would copy its arrays.
    with safe_open(path, "np") as file:
        about = json.loads(file.metadata()["about"])
    # Copy-on-write, since Numba would compile everything again for arrays that are read-only.
    data = np.asarray(np.memmap(path, mode="c")) if mapped else np.fromfile(path, np.uint8)
    end = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:end].tobytes())
    del header["__metadata__"]
    arrays = {
        name: data[end:][slice(*at["data_offsets"])].view(_TYPES[at["dtype"]]).reshape(at["shape"])
        for name, at in header.items()
    }
    return arrays, about


def _arrays_of(part: Any, name: str) -> Iterator[tuple[str, NDArray[Any]]]:
    if not (is_dataclass(part) or _field_names(type(part))):
        yield name, np.ascontiguousarray(part)
    for field in _field_names(type(part)):
        yield from _arrays_of(getattr(part, field), f"{name}.{field}")


def _assemble(kind: Any, name: str, arrays: Mapping[str, NDArray[Any]]) -> Any:
    """The inverse of :func:`_arrays_of`. It checks all that a kernel will trust."""
    if name in arrays and not _field_names(kind):
        return int(arrays[name][0]) if kind is int else arrays[name]
    hints = get_type_hints(kind) | {"user_branch": UserBranch}
    part = kind(*(_assemble(hints[f], f"{name}.{f}", arrays) for f in _field_names(kind)))
    links = part
    if kind is Histories:
        links = Links(part.start, part.item, part.weight[:, None], 2**31 - 1)
    if isinstance(links, Links) and not links.is_sound:
        raise ValueError(f"the links of {name} point outside their arrays")
    return part


def _field_names(kind: Any) -> list[str]:
    return [f.name for f in fields(kind)] if is_dataclass(kind) else getattr(kind, "_fields", [])
