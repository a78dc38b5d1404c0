"""One process against two, of one thread each, on a TV-Diff step at Gowalla's shape.

The two meet over gloo on loopback. They take turns with the lone one, so that a change in the
machine's load reaches both sides. Each part is timed by itself, and "the rest" is what they leave
of a whole step: the user branch, the negatives and the entropy term.
"""

import argparse
import os
import time
from collections.abc import Callable
from statistics import median

import torch
from torch import Tensor
from torch.distributed import TCPStore

from benchmarks.common import GOWALLA, Work, duration, long_tailed_graph, print_heading, print_row
from tvdiff_pyg.evaluation import evaluate
from tvdiff_pyg.evaluation.ranking import make_scorer
from tvdiff_pyg.models import TVDiff
from tvdiff_pyg.nn.energy import entries_and_square_sum
from tvdiff_pyg.settings import TVDiffSettings
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.training.accumulation import GradientAccumulator
from tvdiff_pyg.training.parallel.group import ProcessGroup
from tvdiff_pyg.training.parallel.launch import process_group

WORLD_SIZE = 2
SCORED_USERS = 4096
STEP, SCORING = "A whole step", "Evaluating users"


class MeteredGroup(ProcessGroup):
    """Counts the bytes that it hands to collectives."""

    sent: int = 0

    def _communicate(self, collective: Callable[[Tensor], object], tensor: Tensor) -> Tensor:
        self.sent += tensor.nbytes
        return super()._communicate(collective, tensor)


def parts(graph: SparseMatrix, settings: TVDiffSettings, group: ProcessGroup) -> dict[str, Work]:
    torch.manual_seed(0)
    model = TVDiff(graph, settings)
    [stage], denoiser = model.stages(), model.denoiser
    batch = stage.batches()[0]
    history = graph.select(group.take(batch)[0])
    users = torch.randn(history.shape[0], settings.hidden, requires_grad=True)
    items = denoiser.item_branch(model.edge_index).detach().requires_grad_()
    gradients = {weight: torch.randn_like(weight) for weight in model.parameters()}
    scorer, scored = make_scorer(model), torch.arange(min(SCORED_USERS, model.num_users))
    model.train()

    def energy() -> None:
        scores, square_sum = entries_and_square_sum(users, items, history.layout)
        torch.autograd.grad(scores.sum() + square_sum, (users, items))

    def item_branch() -> None:
        torch.autograd.grad(denoiser.item_branch(model.edge_index), denoiser.table_weight, items)

    def update() -> None:
        for weight, gradient in gradients.items():
            weight.grad = gradient
        stage.update()

    return {
        STEP: lambda: stage.step(batch, GradientAccumulator(model.row_reduction)),
        "The energy term (divided)": energy,
        "The item branch (repeated)": item_branch,
        "Adam (repeated)": update,
        "All-reducing the gradients (added)": lambda: [group.sum_(g) for g in gradients.values()],
        SCORING: lambda: evaluate(scorer, graph, graph, users=scored),
    }


def measure(
    graph: SparseMatrix, settings: TVDiffSettings, group: ProcessGroup, repeats: int
) -> None:
    lone, pair = MeteredGroup(), MeteredGroup(group.rank, group.world_size)
    alone = parts(graph, settings, lone) if group.rank == 0 else {}

    def timed(work: Work, timed_group: MeteredGroup) -> float:
        group.barrier()  # Start together.
        timed_group.sent, start = 0, time.perf_counter()
        with timed_group.as_current():
            work()
        timed_group.barrier()  # The slower process decides.
        return time.perf_counter() - start

    rows = {}
    for name, work in parts(graph, settings, pair).items():
        lone_work = alone.get(name, lambda: None)
        rounds = [(timed(lone_work, lone), timed(work, pair)) for _ in range(repeats + 1)]
        rows[name] = [*(median(side) for side in zip(*rounds[1:], strict=True)), pair.sent]
    if group.rank == 0:
        report(rows, settings)


def report(rows: dict[str, list[float]], settings: TVDiffSettings) -> None:
    step, scoring = rows.pop(STEP), rows.pop(SCORING)
    rest = [whole - sum(others) for whole, *others in zip(step, *rows.values(), strict=True)]
    title = f"Width {settings.hidden}, batch {settings.batch_size}"
    print()
    print_heading(title, "One process", "Two", "Speed-up", "Sent by each")
    for name, (one, two, sent) in {**rows, "The rest": rest, STEP: step, SCORING: scoring}.items():
        ratio = f"{one / two:.2f}x" if min(one, two) > 1e-3 else ""
        print_row(name, duration(one), duration(two), ratio, f"{max(sent, 0) / 1e6:,.1f} MB")


def work(rank: int, arguments: argparse.Namespace) -> None:
    os.environ["RANK"] = str(rank)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    graph = long_tailed_graph(*(round(count * arguments.scale) for count in GOWALLA))
    with process_group() as (group, _):
        for batch_size in arguments.batch_sizes:
            settings = TVDiffSettings(
                hidden=arguments.hidden, batch_size=batch_size, inference_steps=1
            )
            measure(graph, settings, group, arguments.repeats)


def main() -> None:
    paper = TVDiffSettings()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3, help="timed repeats of each part")
    parser.add_argument("--scale", type=float, default=1, help="a multiple of Gowalla's size")
    parser.add_argument("--hidden", type=int, default=paper.hidden, help="the model's width")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[paper.batch_size])
    arguments = parser.parse_args()

    store = TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port)}
    os.environ |= {"WORLD_SIZE": str(WORLD_SIZE), "TORCHELASTIC_USE_AGENT_STORE": "True"}
    torch.multiprocessing.spawn(work, (arguments,), WORLD_SIZE)


if __name__ == "__main__":
    main()
