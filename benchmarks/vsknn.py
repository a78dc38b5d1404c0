"""Tune V-SKNN on the last training sessions of Diginetica.

    python -m benchmarks.vsknn diginetica/train.txt

A line is one session's clicks, and the oldest comes first. The model reads all but the last 10,000
sessions. A sample of those sessions' prefixes each predict their next click, with no item masked.
Each setting in turn takes its best value by MRR@20.
"""

import argparse
import random
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import print_heading, print_row
from tvdiff_pyg.evaluation.ranking import top_k
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import VSKNN
from tvdiff_pyg.sparse.blocks import row_blocks

HELD_SESSIONS = 10_000
START = {"neighbors": 100, "sample": 1000, "idf_weight": 0.0}


def as_rows(sessions: list[list[int]], items: int) -> Interactions:
    pairs = np.array([(row, item) for row, clicks in enumerate(sessions) for item in clicks]).T
    return Interactions(pairs, (len(sessions), items), ordered=True, repeats=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("--prefixes", type=int, default=4000)
    arguments = parser.parse_args()
    sessions = [[*map(int, line.split())] for line in arguments.train.read_text().splitlines()]
    items = max(map(max, sessions)) + 1
    cases = [own[: end + 1] for own in sessions[-HELD_SESSIONS:] for end in range(1, len(own))]
    cases = random.Random(0).sample(cases, arguments.prefixes)
    prefixes = as_rows([case[:-1] for case in cases], items).history
    wanted = torch.tensor([case[-1] for case in cases]).unsqueeze(1)
    model = VSKNN(as_rows(sessions[:-HELD_SESSIONS], items))
    model.choose(START)

    def measure(name: str, value: float) -> float:
        model.choose({name: value})
        scorer = model.scorer()
        lists = [top_k(scorer(block, None), 20).items for _, block in row_blocks(prefixes)]
        hits = (torch.cat(lists) == wanted).float()
        hit_rate, mrr = hits.sum(1).mean(), (hits / torch.arange(1, 21)).sum(1).mean()
        print_row(name, str(value), f"{hit_rate:.4f}", f"{mrr:.4f}")
        return float(mrr)

    print_heading("Setting", "Value", "HR@20", "MRR@20")
    for name, values in VSKNN.search_space.items():
        model.choose({name: max((measure(name, value), value) for value in values)[1]})
    print(model.settings)


if __name__ == "__main__":
    main()
