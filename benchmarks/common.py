"""What the benchmarks share: generated graphs, fair timing, and table rows."""

import argparse
import time
from collections.abc import Callable
from statistics import median

import torch
from torch import Tensor

from tvdiff_pyg.sparse import SparseMatrix

GOWALLA = (29_858, 40_981, 821_896)
Work = Callable[[], object]


def parser_for(docstring: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=(docstring or "").partition("\n")[0])
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    return parser


def long_tailed_graph(users: int, items: int, pairs: int) -> SparseMatrix:
    """Random pairs, with log-normal degrees on both sides."""

    def draw(count: int) -> Tensor:
        return torch.empty(count).log_normal_(0, 1).multinomial(2 * pairs, replacement=True)

    keys = (draw(users) * items + draw(items)).unique()
    keys = keys[torch.randperm(len(keys))[:pairs]].sort().values
    return SparseMatrix.from_edge_index(torch.stack([keys // items, keys % items]), (users, items))


def seconds(work: Work, device: torch.device) -> float:
    start = time.perf_counter()
    work()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter() - start


def median_seconds(works: list[Work], device: torch.device, repeats: int) -> list[float]:
    """Each work's median time, after a call to warm up. They take turns, to share any load."""
    rounds = [[seconds(work, device) for work in works] for _ in range(repeats + 1)]
    return [median(times) for times in zip(*rounds[1:], strict=True)]


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def duration(time: float) -> str:
    return f"{time * 1000:.3g} ms" if time < 1 else f"{time:,.{2 if time < 10 else 0}f} s"
