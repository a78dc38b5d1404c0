"""From a file to every user's list, on Gowalla and on several copies of it.

    python -m benchmarks.scale runs/scale [--copies 30 model=ranker]

The copies are shuffled together, so that no cache can hold one at a time. Both sizes are trained as
a user's own data is, and finished runs are reused. Each step has its own process.

Targets, for ten copies: one request takes at most 1.5 times as long, and ranking every user at most
15 times. A user with 20,000 items takes at most 10 times the median.
"""

import argparse
import random
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.common import duration, print_heading, print_row
from benchmarks.serving import REQUESTS, K, latency
from tvdiff_pyg import Recommender
from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.runs import RunFolder

SETTINGS = {"epochs": 1, "test_users": 4096}
LONGEST, LONGEST_ITEMS = "longest", 20_000


def train(folder: Path, copies: int, settings: dict[str, str]) -> None:
    loaded, chance = load_data("gowalla"), np.random.default_rng(0)
    numbers = [chance.permutation(copies * n).reshape(copies, -1) for n in loaded.train.shape]
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in (("train", loaded.train), ("test", loaded.test)):
        user, item = (new[:, old].ravel() for new, old in zip(numbers, rows.pairs, strict=True))
        if name == "train":
            user = np.append(user.astype(str), [LONGEST] * LONGEST_ITEMS)
            item = np.append(item, chance.choice(numbers[1].size, LONGEST_ITEMS, replace=False))
        csv.write_csv(pa.table({"user": user, "item": item}), folder / f"{name}.csv")
    del loaded, user, item
    start, model = time.process_time(), Recommender(test=folder / "test.csv", **SETTINGS | settings)
    model.fit(folder / "train.csv", out=folder / "run")
    (folder / "seconds").write_text(str(time.process_time() - start))


def serve(folder: Path) -> dict[str, float]:
    model = Recommender.load(folder / "run")
    users = random.Random(0).choices(model.users, k=4 * REQUESTS)
    times = {"Training, CPU time": float((folder / "seconds").read_text())}
    for name, asked in (("One request", users), ("A user with 20,000 items", [LONGEST] * 50)):
        times[f"{name}, median"] = latency(lambda user: model.recommend(user, K), asked)[0]
    start = time.process_time()
    sum(1 for _ in model.stream(k=K))
    return times | {"Ranking every user, CPU time": time.process_time() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("settings", nargs="*", help="such as model=ranker")
    parser.add_argument("--copies", type=int, default=10)
    arguments = parser.parse_intermixed_args()
    settings = dict(setting.split("=", 1) for setting in arguments.settings)
    folders = {copies: arguments.folder / str(copies) for copies in (1, arguments.copies)}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as child:
        for copies, folder in folders.items():
            if not (folder / "seconds").exists():
                child.submit(train, folder, copies, settings).result()
        small, large = child.map(serve, folders.values())
    results = [RunFolder(folder / "run").finished_result() for folder in folders.values()]
    print_heading("", "Gowalla", f"{arguments.copies} copies", "Ratio")
    for part, spent in small.items():
        print_row(part, duration(spent), duration(large[part]), f"{large[part] / spent:.1f}")
    print_row("Peak memory", *(f"{each.peak_memory_bytes / 1e9:.1f} GB" for each in results), "")
    print_row("Recall@20", *(f"{each.test['recall@20']:.4f}" for each in results), "")


if __name__ == "__main__":
    main()
