"""Training time and accuracy on Gowalla: this library's models, dense TV-Diff and implicit's ALS.

A model's time is its whole run with a refit, less the test. ALS is timed to its best iteration on
the test pairs, which flatters it. It runs on the CPU, and needs the `bench` extra.
"""

import tempfile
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
)
from benchmarks.speed import PAPER, dense_step
from tvdiff_pyg.evaluation import evaluate
from tvdiff_pyg.hardware import describe_device, tensor_float32
from tvdiff_pyg.settings import BENCHMARKS
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training import train
from tvdiff_pyg.training.plan import make_plan

PAPER_RECALL = BENCHMARKS["gowalla"].paper["recall@20"]
PAPER_EPOCHS = 35
ALS = {"factors": 256, "regularization": 50.0, "alpha": 30.0}
ALS_ITERATIONS = 15


def recall(scorer: Any, data: RunData) -> float:
    return evaluate(scorer, data.train, data.test, [20])["recall@20"]


def whole_run(model: str, device: str) -> tuple[str, float, float]:
    """The model's title, its Recall@20 and its seconds."""
    with tempfile.TemporaryDirectory() as path:
        start = time.perf_counter()
        folder = train("gowalla", {"model": model, "refit": True, "device": device}, path)
        spent, result = time.perf_counter() - start, folder.finished_result()
        return folder.manifest().config.title, result.test["recall@20"], spent - result.test_seconds


def als_curve(data: RunData) -> Iterator[tuple[float, float]]:
    """Recall@20 after each iteration, and the seconds so far."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    graph = data.train.to("cpu")
    matrix = sparse.csr_matrix((graph.value, graph.col, graph.layout.rowptr), graph.shape)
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
        yield recall(lambda _, rows, u=users, i=items: u[rows] @ i.t(), data), spent


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    torch.manual_seed(0)
    plan = make_plan("gowalla", {"protocol": "paper", "device": arguments.device})
    graph = plan.data.train
    print(f"On {describe_device(graph.device)}, torch {torch.__version__}\n", flush=True)
    with tensor_float32(graph.device, enabled=True):
        (step,) = median_seconds([dense_step(graph)], graph.device, repeats=3)
    dense = step * graph.shape[0] / PAPER.batch_size * PAPER_EPOCHS

    def report(name: str, reached: float, spent: float) -> None:
        print_row(name, f"{reached:.4f}", duration(spent))

    print_heading("Model", "Recall@20", "Training time")
    report(f"Dense TV-Diff as published, projected for {PAPER_EPOCHS} epochs", PAPER_RECALL, dense)
    for model in ("tvdiff", "ranker"):
        report(*whole_run(model, arguments.device))
    if find_spec("implicit") is None:
        print("\nALS was not run: implicit is not installed.")
    else:
        report("ALS", *max(als_curve(plan.data)))


if __name__ == "__main__":
    main()
