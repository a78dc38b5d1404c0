"""Training time to a given accuracy on Gowalla: TV-Diff+, dense TV-Diff, and implicit's ALS.

This is the paper's protocol: all training pairs are used, and Recall@20 is measured on all test
users after each epoch. Only training is timed. ALS runs on the CPU, and needs the `bench` extra.
"""

import math
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import torch
from scipy import sparse

from benchmarks.common import (
    duration,
    median_seconds,
    parser_for,
    print_heading,
    print_row,
    seconds,
)
from benchmarks.speed import PAPER, dense_step
from tvdiff_pyg.evaluation import evaluate
from tvdiff_pyg.evaluation.ranking import make_scorer
from tvdiff_pyg.hardware import describe_device, tensor_float32
from tvdiff_pyg.settings import BENCHMARKS
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import build_model
from tvdiff_pyg.training.accumulation import GradientAccumulator
from tvdiff_pyg.training.plan import Plan, make_plan

TARGET = BENCHMARKS["gowalla"].paper["recall@20"]
PAPER_EPOCHS = 35
ALS = {"factors": 256, "regularization": 50.0, "alpha": 30.0}
ALS_ITERATIONS = 15

Curve = list[tuple[float, float]]
"""Training seconds so far, and Recall@20."""


def recall(scorer: Any, data: RunData) -> float:
    return evaluate(scorer, data.train, data.test, [20])["recall@20"]


def tvdiff_curve(plan: Plan) -> Iterator[tuple[float, float]]:
    """The default preset, until it passes the target."""
    data, device = plan.data, plan.data.train.device
    model = build_model(plan.config, data.train_rows)
    spent = seconds(model.fit, device)
    (stage,), accumulate = model.stages(), GradientAccumulator(model.row_reduction)

    def epoch() -> None:
        for batch in stage.batches():
            stage.step(batch, accumulate)

    for _ in range(PAPER_EPOCHS):
        model.train()
        with tensor_float32(device, enabled=True):
            spent += seconds(epoch, device)
        reached = recall(make_scorer(model), data)
        yield spent, reached
        if reached >= TARGET:
            return


def als_curve(data: RunData) -> Iterator[tuple[float, float]]:
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    train = data.train.to("cpu")
    matrix = sparse.csr_matrix((train.value, train.col, train.layout.rowptr), train.shape)
    with threadpool_limits(1, "blas"):  # As implicit asks: it runs its own threads.
        model = AlternatingLeastSquares(
            **ALS, iterations=1, num_threads=torch.get_num_threads(), random_state=0
        )
    spent = 0.0
    for _ in range(ALS_ITERATIONS):
        with threadpool_limits(1, "blas"):
            start = time.perf_counter()
            model.fit(matrix, show_progress=False)  # It continues from its factors.
            spent += time.perf_counter() - start
        users, items = (
            torch.from_numpy(factors).to(data.train.device)
            for factors in (model.user_factors, model.item_factors)
        )
        yield spent, recall(lambda _, rows, u=users, i=items: u[rows] @ i.t(), data)


def time_to(curve: Curve, level: float) -> float:
    return next((spent for spent, value in curve if value >= level), math.inf)


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    torch.manual_seed(0)
    plan = make_plan("gowalla", {"protocol": "paper", "device": arguments.device})
    graph, title = plan.data.train, plan.config.title
    print(f"On {describe_device(graph.device)}, torch {torch.__version__}\n", flush=True)
    with tensor_float32(graph.device, enabled=True):
        (step,) = median_seconds([dense_step(graph)], graph.device, repeats=3)
    dense = step * graph.shape[0] / PAPER.batch_size * PAPER_EPOCHS
    ours = list(tvdiff_curve(plan))

    print_heading(f"To Recall@20 of {TARGET}", "Training time", "Faster than dense")
    print_row(f"Dense TV-Diff, projected for {PAPER_EPOCHS} epochs", duration(dense), "1x")
    spent = time_to(ours, TARGET)
    print_row(f"{title}, after epoch {len(ours)}", duration(spent), f"{dense / spent:.0f}x")
    if find_spec("implicit") is None:
        print("\nALS was not run: implicit is not installed.")
        return
    als = list(als_curve(plan.data))
    best = max(value for _, value in als)
    print()
    print_heading("Training time", f"To ALS's best, {best:.4f}", "To 99% of that")
    for name, curve in {"ALS": als, title: ours}.items():
        print_row(name, *(duration(time_to(curve, level)) for level in (best, 0.99 * best)))


if __name__ == "__main__":
    main()
