"""Run folders written without training, for timing and testing the dashboard."""

import math
from pathlib import Path
from typing import Any

from tvdiff_pyg.runs import (
    EpochFinished,
    Finished,
    Manifest,
    Result,
    RunFolder,
    Started,
    Thermodynamics,
)
from tvdiff_pyg.runs.manifest import DataSummary
from tvdiff_pyg.settings import DataSize, resolve_config

_DATA = DataSummary(
    users=1000,
    items=500,
    train_pairs=20_000,
    validation_pairs=2000,
    test_pairs=5000,
    test_is_history=False,
    dropped={},
    fingerprint="",
)


def epoch(number: int, score: float | None = None, **changes: Any) -> EpochFinished:
    """An epoch of a run that gains less and less, unless ``score`` gives its metrics."""
    learned = 1 - math.exp(-number / 12)
    score = 0.3 * learned + 0.004 * math.sin(number) if score is None else score
    energy, entropy = 3 * learned, 6 - 2 * learned**2
    fields = {
        "epoch": number,
        "epochs": 200,
        "losses": {"loss": 2 - learned, "energy": 1.2 - learned, "entropy": 0.8},
        "split": "validation",
        "metrics": {
            "recall@10": score / 2,
            "ndcg@10": score / 2,
            "recall@20": score,
            "ndcg@20": score,
        },
        "thermodynamics": Thermodynamics(
            energy=energy,
            entropy=entropy,
            free_energy=energy - entropy,
            delta_energy=energy - 20,
            delta_entropy=entropy - 3,
        ),
        "best_epoch": number,
        "patience_left": 10,
        "steps": 15,
        "pairs": _DATA.train_pairs,
        "train_seconds": 0.5,
        "memory_bytes": 2**29,
    }
    return EpochFinished(**fields | changes)


def write_run(path: Path, trained: int = 0, source: str = "demo", **values: Any) -> RunFolder:
    """A run of ``trained`` epochs with no final event, so it is dead until more is written."""
    folder = RunFolder(path)
    path.mkdir(parents=True)
    config = resolve_config(source, values, DataSize(_DATA.users, _DATA.items, _DATA.train_pairs))
    manifest = Manifest(config=config, data=_DATA, versions={})
    folder.manifest_file.write_text(manifest.model_dump_json(), encoding="utf-8")
    folder.log.append(Started(pid=1, device="cpu"))
    split = "test" if config.training.protocol == "paper" else "validation"
    for number in range(1, trained + 1):
        folder.log.append(epoch(number, split=split))
    return folder


def finish(folder: RunFolder, **changes: Any) -> None:
    config = folder.manifest().config
    fields = {
        "model": config.model,
        "protocol": config.training.protocol,
        "best_epoch": None,
        "refitted": False,
        "test": {"recall@20": 0.31, "ndcg@20": 0.29},
    }
    result = Result(**fields | changes)
    folder.result_file.write_text(result.model_dump_json(), encoding="utf-8")
    folder.log.append(Finished(result=result))
