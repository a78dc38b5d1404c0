"""The next click on Diginetica, for every prefix of the later sessions.

    python -m benchmarks.diginetica FOLDER runs/diginetica [model=vsknn]

FOLDER has `train.txt` and `test.txt`, in which a line is one session's clicks in order, and the
oldest session is first. They are the lists `all_train_seq.txt` and `test.txt` that GCE-GNN's
repository publishes (Wang et al., SIGIR 2020; the data is DIGINETICA's, CIKM Cup 2016). As in that
paper, the test sessions are never learnt from, and a session's own items may be listed.

Targets: HR@20 / MRR@20 of .57 / .20, in 20 minutes of CPU time.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.common import duration, print_heading, print_row
from tvdiff_pyg import Recommender

K = 20


def sessions(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines()]


def clicks(log: list[list[str]]) -> pa.Table:
    """The files give only the order, so each click is taken to follow the last by a second."""
    items = [item for session in log for item in session]
    numbers = np.arange(len(log)).repeat([len(session) for session in log])
    return pa.table({"session_id": numbers, "item": items, "time": np.arange(len(items))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("run", type=Path, help="a folder for the run, which is reused if it exists")
    parser.add_argument("settings", nargs="*", help="such as model=ranker")
    arguments = parser.parse_args()
    if not arguments.run.exists():
        settings = dict(setting.split("=", 1) for setting in arguments.settings)
        model = Recommender(repeats=True, split="none", deploy=True, **settings)
        model.fit(clicks(sessions(arguments.folder / "train.txt")), out=arguments.run)
    trained, model, ranks = time.process_time(), Recommender.load(arguments.run), []
    for session in sessions(arguments.folder / "test.txt"):
        for end, wanted in enumerate(session[1:], 1):
            listed = model.recommend_basket(session[:end], K, include_seen=True)
            ranks.append(next((row.rank for row in listed if row.item == wanted), np.inf))
    figures = (f"{np.mean(each):.4f}" for each in (np.isfinite(ranks), 1 / np.array(ranks)))
    print_heading("Prefixes", f"HR@{K}", f"MRR@{K}", "CPU time to train", "In all")
    print_row(f"{len(ranks):,}", *figures, duration(trained), duration(time.process_time()))


if __name__ == "__main__":
    main()
