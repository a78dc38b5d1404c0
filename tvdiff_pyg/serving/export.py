"""User and item vectors with their ids, for a vector index."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.options import spells_flags
from tvdiff_pyg.runs.atomic import replacing_all
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.served import ServedRun, explaining_memory_errors

_FILES = ("user_vectors.npy", "item_vectors.npy", "user_ids.json", "item_ids.json", "vectors.json")


@explaining_memory_errors()
def export_vectors(run: ServedRun, folder: Path) -> dict[str, Any]:
    """Return what ``vectors.json`` says. No file is replaced until all are whole."""
    from filelock import FileLock  # Slow to import, and no list needs it.

    vectors, histories = run.model.vectors, run.model.histories
    if vectors is None:
        everyone = "`tvdiff-pyg recommend --all`" if spells_flags() else "stream()"
        raise ServingError(
            f"{run.title}'s scores are not inner products, so it has no vectors to export. "
            f"Get its lists with {everyone}, or train a model such as tvdiff."
        )
    users, (items, width) = len(run.users.ids), vectors.items.shape
    about = {"model": run.config.model, "users": users, "items": items, "width": width}
    about |= {"left_out": vectors.left_out}
    blocks = np.array_split(np.arange(users), -(-users // run.model.scoring.block_rows))
    encoded = (vectors.encode(histories.select(block), block) for block in blocks)

    folder.mkdir(parents=True, exist_ok=True)
    # Two exports at once must not leave one's vectors beside the other's ids.
    lock = FileLock(folder / ".lock", mode=0o666)
    with replacing_all([folder / name for name in _FILES], lock) as partials:
        staged = dict(zip(_FILES, partials, strict=True))
        staged["vectors.json"].write_text(json.dumps(about, indent=2))
        staged["user_ids.json"].write_text(json.dumps(run.users.ids))
        staged["item_ids.json"].write_text(json.dumps(run.items.ids))
        _write_array(staged["item_vectors.npy"], (items, width), [vectors.items])
        _write_array(staged["user_vectors.npy"], (users, width), encoded)
    if left_out := vectors.left_out:
        warn(f"The vectors give only part of the model's scores. They leave out {left_out}.")
    return about


def _write_array(path: Path, shape: tuple[int, int], blocks: Iterable[NDArray[np.float32]]) -> None:
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks:
            if not np.isfinite(block).all():
                raise ServingError(
                    "The model's vectors are not finite. It has diverged: train it again with a "
                    "lower learning rate."
                )
            file.write(np.ascontiguousarray(block, "<f4").data)
