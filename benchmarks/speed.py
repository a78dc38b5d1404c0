"""TV-Diff's fast path against its dense one, at Gowalla's shape and the paper's width.

Both sides use fused Adam and AR-GSP, and each mode gives both the same precision and compiler.
Dense scoring is extrapolated from two of its 40 steps.
"""

import gc
from itertools import cycle

import torch
import torch._inductor.config

from benchmarks.calls import Calls, count_calls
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
from tvdiff_pyg.evaluation.ranking import top_k
from tvdiff_pyg.hardware import allow_tf32, describe_device, resolve_device
from tvdiff_pyg.models import Stage, TVDiff
from tvdiff_pyg.models.base import adam, shuffled_batches
from tvdiff_pyg.settings import TrainingSettings, TVDiffSettings
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.training.accumulation import GradientAccumulator
from tvdiff_pyg.training.compiled import training_stages

PAPER = TVDiffSettings()
SAMPLED_ITEMS = 8192
DENSE_STEPS = 2
MODES = {
    "eager": TrainingSettings(),
    "compiled": TrainingSettings(compile=True),
    "bf16": TrainingSettings(matmul_precision="bf16"),
    "compiled-bf16": TrainingSettings(compile=True, matmul_precision="bf16"),
}


def dense_step(graph: SparseMatrix, training: TrainingSettings = MODES["eager"]) -> Work:
    model = DenseTVDiff(TVDiff(graph, PAPER).to(graph.device))
    if training.compile:
        model.compile_dense_parts()
    optimizer = adam(model.parameters(), PAPER.learning_rate)
    stage = Stage(list, lambda rows: {"loss": model.training_loss(rows)}, optimizer)
    if training.matmul_precision == "bf16":
        stage = stage.in_bfloat16(graph.device)
    users = cycle(shuffled_batches(graph.shape[0], PAPER.batch_size)[:-1])
    return lambda: stage.step(graph.select(next(users)).to_dense())


def fast_step(
    graph: SparseMatrix, settings: TVDiffSettings, training: TrainingSettings = MODES["eager"]
) -> Work:
    """The very step that the trainer takes."""
    model = TVDiff(graph, settings).to(graph.device)
    (stage,), accumulate = training_stages(model, training), GradientAccumulator("mean")
    full_batches = cycle(stage.batches()[:-1])
    return lambda: stage.step(next(full_batches), accumulate)


def measure_mode(graph: SparseMatrix, mode: str, repeats: int) -> tuple[list[float], Calls]:
    """The seconds of the dense step, the exact one and, if eager, the sampled one."""
    steps = [dense_step(graph, MODES[mode]), exact := fast_step(graph, PAPER, MODES[mode])]
    if mode == "eager":
        steps.append(fast_step(graph, TVDiffSettings(energy_items=SAMPLED_ITEMS)))
    with allow_tf32(graph.device, enabled=True):
        exact()  # A CUDA graph is recorded in the second call, which is the timer's warm-up.
        return median_seconds(steps, graph.device, repeats), count_calls(exact)


def compare_training(graph: SparseMatrix, modes: list[str], repeats: int) -> None:
    print_heading(
        "A step", "Dense", "Fast", "Ratio", "Ratio to eager dense", "Host's calls", "GPU kernels"
    )
    eager_dense = None
    for mode in dict.fromkeys(["eager", *modes]):
        (dense, *fast), calls = measure_mode(graph, mode, repeats)
        eager_dense = eager_dense or dense
        counts = [str(calls.total), str(calls.gpu_kernels or "")]
        for name, time in zip([mode, f"{mode}, sampled energy"], fast, strict=False):
            ratios = (f"{dense / time:.1f}", f"{eager_dense / time:.1f}")
            print_row(name, duration(dense), duration(time), *ratios, *counts)
            counts = ["", ""]
        gc.collect()  # A compiled model is in a cycle, and the next mode needs its memory.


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
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--no-scoring", action="store_true", help="time only the training step")
    arguments = parser.parse_args()
    torch._inductor.config.cpp.enable_kernel_profile = True
    device = resolve_device(arguments.device)
    torch.manual_seed(0)
    graph = long_tailed_graph(*GOWALLA).to(device)
    print(f"On {describe_device(device)}, torch {torch.__version__}\n")
    compare_training(graph, arguments.modes, arguments.repeats)
    if not arguments.no_scoring:
        print()
        compare_scoring(graph, arguments.repeats)


if __name__ == "__main__":
    main()
