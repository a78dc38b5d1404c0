"""TV-Diff's fast path against its dense one, at Gowalla's shape and the paper's width.

Both sides use fused Adam, AR-GSP and the same number format. Dense scoring is extrapolated from
two of its 40 steps.
"""

import math
from itertools import cycle

import torch

from benchmarks.common import (
    GOWALLA,
    Work,
    duration,
    long_tailed_graph,
    median_seconds,
    parser_for,
    print_heading,
    print_row,
)
from benchmarks.dense import DenseTVDiff
from tvdiff_pyg.evaluation import top_k
from tvdiff_pyg.hardware import describe_device, resolve_device, tensor_float32
from tvdiff_pyg.models import TVDiff
from tvdiff_pyg.models.base import adam
from tvdiff_pyg.settings import TVDiffSettings, resolve_config
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.training.accumulation import GradientAccumulator

PAPER = TVDiffSettings()
SAMPLED_ITEMS = 8192
DENSE_STEPS = 2


def dense_step(graph: SparseMatrix) -> Work:
    model = DenseTVDiff(TVDiff(graph, PAPER).to(graph.device))
    optimizer = adam(model.parameters(), PAPER.learning_rate)

    def step() -> None:
        users = torch.randperm(graph.shape[0])[: PAPER.batch_size]
        model.training_loss(graph.select(users).to_dense()).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def fast_step(graph: SparseMatrix, settings: TVDiffSettings) -> Work:
    """The very step that the trainer takes."""
    model = TVDiff(graph, settings).to(graph.device)
    (stage,), accumulate = model.stages(), GradientAccumulator(model.row_reduction)
    full_batches = cycle(stage.batches()[:-1])
    return lambda: stage.step(next(full_batches), accumulate)


def compare_training(graph: SparseMatrix, repeats: int) -> None:
    default = resolve_config("gowalla")
    variants = {
        "Exact": PAPER,
        f"Energy from {SAMPLED_ITEMS:,} items": TVDiffSettings(energy_items=SAMPLED_ITEMS),
        default.title: TVDiffSettings.parse(default.hyperparameters),
    }
    works = [dense_step(graph), *(fast_step(graph, settings) for settings in variants.values())]
    with tensor_float32(graph.device, enabled=True):
        times = median_seconds(works, graph.device, repeats)
    steps = math.ceil(graph.shape[0] / PAPER.batch_size)
    print_heading("Training", "Step", f"Epoch ({steps} steps)", "Faster than dense")
    for name, time in zip(["Dense", *variants], times, strict=True):
        print_row(name, duration(time), duration(time * steps), f"{times[0] / time:.1f}x")


@torch.no_grad()
def compare_scoring(graph: SparseMatrix, repeats: int) -> None:
    model = TVDiff(graph, PAPER).to(graph.device).eval()
    dense, scorer = DenseTVDiff(model).eval(), model.scorer()
    history = graph.select(torch.arange(PAPER.batch_size))
    rows, table = history.to_dense(), dense.item_table()
    vectors, scores = torch.randn_like(table[: len(rows)]), torch.empty_like(rows)
    slow, fast, ranked, product = median_seconds(
        [
            lambda: dense.scores(rows, table, DENSE_STEPS),
            lambda: scorer(history, None),
            lambda: top_k(scorer(history, None), 20, history),
            lambda: torch.mm(vectors, table.t(), out=scores),
        ],
        graph.device,
        repeats,
    )
    slow *= PAPER.steps / DENSE_STEPS
    # The fast path multiplies by a width x width matrix at all steps but the last.
    at_full_rate = product * (1 + (PAPER.steps - 1) * PAPER.hidden / len(table))
    print_heading(
        f"Scoring {len(rows):,} users", "Time", "Faster than dense", "Of the product rate"
    )
    print_row("Dense", duration(slow), "1.0x", "")
    for name, time in (("Fast", fast), ("Fast, with the top 20", ranked)):
        print_row(name, duration(time), f"{slow / time:.1f}x", f"{at_full_rate / time:.0%}")
    print(f"\nThe product rate: {2 * vectors.numel() * len(table) / product / 1e9:,.0f} GFLOP/s")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="timed repeats of each side")
    arguments = parser.parse_args()
    device = resolve_device(arguments.device)
    torch.manual_seed(0)
    graph = long_tailed_graph(*GOWALLA).to(device)
    print(f"On {describe_device(device)}, torch {torch.__version__}\n")
    compare_training(graph, arguments.repeats)
    print()
    compare_scoring(graph, arguments.repeats)


if __name__ == "__main__":
    main()
