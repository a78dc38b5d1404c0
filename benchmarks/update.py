"""What an update with 5% more rows loses against training afresh, and what it saves.

    python -m benchmarks.update ratings.csv runs/update --time-col timestamp
    python -m benchmarks.update gowalla runs/update --epochs 2

The table's latest fifth judges both runs. One is trained on all rows before that. The other is
trained without the latest 5% of those, and is then updated with them. CPU time is that of the whole
command.

Targets: 97% of the fresh run's NDCG@20, in a third of its CPU time.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.command import children_seconds
from benchmarks.common import duration, print_heading, print_row
from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.settings import BENCHMARKS
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training.updating.learning import judge
from tvdiff_pyg.training.updating.plan import plan_update

KNOWN_SHARE, GROWTH = 0.8, 1.05


def cpu_seconds(out: Path, *command: object) -> float:
    arguments = [sys.executable, "-m", "tvdiff_pyg", *command, "--device", "cpu", "--out", out]
    start = children_seconds()
    with out.with_suffix(".log").open("w") as log:
        subprocess.run(list(map(str, arguments)), stdout=log, stderr=log, check=True)
    return children_seconds() - start


def ndcg(run: Path, later: Path) -> float:
    """What an update of the run with these rows would report, without the update."""
    trained = TrainedRun.load(run, "cpu")
    plan = plan_update(trained.config, trained.data, later, given={})
    return judge(trained, plan).figures["test"]["ndcg@20"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0], allow_abbrev=False)
    parser.add_argument("data", help="a benchmark or a CSV file. Unknown flags go to train")
    parser.add_argument("folder", type=Path, help="a new one, for the runs and the files")
    parser.add_argument("--time-col", help="numbers or dates. Without it, the rows are shuffled")
    arguments, flags = parser.parse_known_args()
    (folder := arguments.folder).mkdir(parents=True)

    if arguments.data in BENCHMARKS:
        loaded = load_data(arguments.data)
        rows = pd.DataFrame(loaded.train.followed_by(loaded.test).pairs.T, columns=["user", "item"])
    else:
        rows = pd.read_csv(arguments.data, dtype=str, keep_default_na=False)
    times = pd.Series(np.random.default_rng(0).random(len(rows)))
    if arguments.time_col:
        cells = rows[arguments.time_col]
        times = pd.to_numeric(cells) if cells.str.isdigit().all() else pd.to_datetime(cells)
    is_old, is_known = (times < times.quantile(s) for s in (KNOWN_SHARE / GROWTH, KNOWN_SHARE))
    parts = {"old": is_old, "new": is_known & ~is_old, "known": is_known, "later": ~is_known}
    for name, part in parts.items():
        rows[part].to_csv(folder / f"{name}.csv", index=False)

    cpu_seconds(folder / "old", "train", folder / "old.csv", *flags)
    spent = {
        "updated": cpu_seconds(folder / "updated", "update", folder / "old", folder / "new.csv"),
        "fresh": cpu_seconds(folder / "fresh", "train", folder / "known.csv", *flags),
    }
    figures = {name: ndcg(folder / name, folder / "later.csv") for name in ("old", *spent)}
    print_heading("", "Not updated", "Updated", "Fresh", "Ratio")
    ratio = figures["updated"] / figures["fresh"]
    print_row("NDCG@20", *(f"{figure:.4f}" for figure in figures.values()), f"{ratio:.3f}")
    ratio = spent["updated"] / spent["fresh"]
    print_row("CPU time", "", *map(duration, spent.values()), f"{ratio:.2f}")


if __name__ == "__main__":
    main()
