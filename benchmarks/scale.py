"""From a file to every user's list, on Gowalla and on several copies of it.

    python -m benchmarks.scale runs/scale [--copies 30] [--model ranker]

The copies are shuffled together, so that no cache can hold one at a time. Each size is trained as a
user's own data is, by whole commands of one thread. Other flags go to `train`, and a command that
has finished is not run again.

Targets: with `--model ranker`, thirty copies take at most 45 times the CPU time, in at most 12 GB,
with Recall@20 within 2%, and a request takes at most twice as long. With the default model, ten
copies take at most 13 times the CPU time. A user with 20,000 items takes at most 10 times the
median.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.serving import REQUESTS, K, latency
from tvdiff_pyg import Recommender
from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.runs import RunFolder

LONGEST, LONGEST_ITEMS = "longest", 20_000


def write_copies(folder: Path, copies: int) -> None:
    loaded, chance = load_data("gowalla"), np.random.default_rng(0)
    numbers = [chance.permutation(copies * n).reshape(copies, -1) for n in loaded.train.shape]
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in (("train", loaded.train), ("test", loaded.test)):
        user, item = (new[:, old].ravel() for new, old in zip(numbers, rows.pairs, strict=True))
        order = chance.permutation(len(user))
        user, item = pa.array(user[order]).cast("string"), item[order]
        if name == "train":
            user = pa.concat_arrays([user, pa.array([LONGEST] * LONGEST_ITEMS)])
            item = np.append(item, chance.choice(numbers[1].size, LONGEST_ITEMS, replace=False))
        csv.write_csv(pa.table({"user": user, "item": item}), folder / f"{name}.csv")


def cost(folder: Path, *arguments: str) -> dict[str, float]:
    """A command's CPU seconds and its peak memory, in which mapped files count."""
    record = folder / f"{arguments[0]}.json"
    if not record.exists():
        command = [sys.executable, "-m", "tvdiff_pyg", *arguments, "--device", "cpu"]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"{arguments[0]} failed in {folder}.")
        spent = {"seconds": usage.ru_utime + usage.ru_stime, "bytes": 1024 * usage.ru_maxrss}
        record.write_text(json.dumps(spent))
    return json.loads(record.read_text())


def requests(folders: list[Path]) -> list[dict[str, float]]:
    """The sizes take turns, to share any load."""
    models, rounds = [Recommender.load(folder / "run") for folder in folders], []
    for turn in range(5):
        for model in models:
            users = random.Random(turn).choices(model.users, k=REQUESTS)
            for asked in (users, [LONGEST] * 20):
                rounds.append(latency(lambda user, own=model: own.recommend(user, K), asked)[0])
    medians = 1000 * np.median(np.reshape(rounds, (-1, len(models), 2)), 0)
    names = ("One request, median (ms)", "The same for a user with 20,000 items (ms)")
    return [dict(zip(names, row, strict=True)) for row in medians]


def whole_commands(folder: Path, flags: list[str]) -> dict[str, float]:
    train = cost(folder, "train", "train.csv", "--test", "test.csv", "--out", "run", *flags)
    lists = cost(folder, "recommend", "run", "--all", "-k", str(K), "--output", "lists.parquet")
    run = RunFolder(folder / "run")
    return {
        "`train`, with every user tested, CPU time (s)": train["seconds"],
        "`recommend --all`, CPU time (s)": lists["seconds"],
        "Both (s)": train["seconds"] + lists["seconds"],
        "The peak memory of `train` (GB)": train["bytes"] / 1e9,
        "That of `recommend --all` (GB)": lists["bytes"] / 1e9,
        "The index on disk (GB)": run.index_file.stat().st_size / 1e9,
        "Epochs trained": sum(event.type == "epoch" for event in run.log.read()),
        "Recall@20": run.finished_result().test["recall@20"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0], allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copies", type=int, default=10)
    arguments, flags = parser.parse_known_args()
    folders = {copies: arguments.folder / str(copies) for copies in (1, arguments.copies)}
    # In a process of its own, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        for copies, folder in folders.items():
            if not (folder / "test.csv").exists():
                child.submit(write_copies, folder, copies).result()
    costs = [whole_commands(folder, flags) for folder in folders.values()]
    small, large = map(dict.__or__, costs, requests([*folders.values()]))
    print(f"| | Gowalla | {arguments.copies} copies | Ratio |\n|---|---|---|---|")
    for name, figure in small.items():
        if figure:
            print(f"| {name} | {figure:.4g} | {large[name]:.4g} | {large[name] / figure:.2f} |")


if __name__ == "__main__":
    main()
