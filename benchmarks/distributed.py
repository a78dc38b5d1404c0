"""One process against two that divide TV-Diff's tables: memory, speed, bytes sent and accuracy.

The two have one thread each, and meet over gloo on loopback. All sides take turns, so that a change
in the machine's load reaches each of them. Steps are timed at Gowalla's shape, and accuracy comes
from whole runs on a smaller data set.
"""

import argparse
import os
import time
from collections.abc import Callable
from statistics import mean, median, quantiles, stdev
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.distributed import TCPStore

from benchmarks.common import GOWALLA, Work, duration, long_tailed_graph, print_heading, print_row
from tvdiff_pyg.distributed.group import ProcessGroup
from tvdiff_pyg.distributed.launch import process_group
from tvdiff_pyg.evaluation import evaluate
from tvdiff_pyg.evaluation.ranking import make_scorer
from tvdiff_pyg.hardware import uses_bfloat16
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.settings import DataSize, resolve_config
from tvdiff_pyg.shard import Pending
from tvdiff_pyg.storage.checkpoint import snapshot
from tvdiff_pyg.storage.trained import build_model
from tvdiff_pyg.training.accumulation import GradientAccumulator
from tvdiff_pyg.training.plan import make_plan
from tvdiff_pyg.training.protocol import run_protocol

WORLD_SIZE = 2
SCORED_USERS = 4096
LEAST_TURNS = 5
MODELS = {
    "TV-Diff+, Gowalla's preset": ("gowalla", "default"),
    "TV-Diff+, on any other data": ("file", "default"),
    "TV-Diff": ("gowalla", "paper"),
}

# Whole runs are kept short. Both sides get the same settings.
SHORT_RUN = {"hidden": 64, "batch_size": 100, "learning_rate": 0.01, "epochs": 6, "device": "cpu"}
SHORT_RUN |= {"monitor_users": 200, "ranker_users": 300}


class MeteredGroup(ProcessGroup):
    """Counts the bytes that leave this rank. Between two, an all-reduce sends its tensor once."""

    sent: int = 0
    is_mute: bool = False
    """Sends nothing, which spoils the result but shows what the two cores alone allow."""

    def sum_(self, tensor: Tensor) -> Tensor:
        if self.is_mute:
            return tensor
        self.sent += tensor.nbytes * (self.world_size - 1)
        return super().sum_(tensor)

    def exchange(self, flat: Tensor, sizes: list[int], expected: list[int]) -> Pending:
        if self.is_mute:
            return lambda: flat.new_zeros(sum(expected))
        self.sent += (sum(sizes) - sizes[self.rank]) * flat.itemsize
        return super().exchange(flat, sizes, expected)


class Side:
    """One way to train a model: on ``processes`` ranks, with ``threads`` each."""

    def __init__(self, group: ProcessGroup, processes: int, threads: int = 1) -> None:
        self.everyone, self.threads, self.idle = group, threads, group.rank >= processes
        self.group = MeteredGroup(group.rank, processes)

    def call(self, work: Callable[[], Any]) -> Any:
        torch.set_num_threads(self.threads)
        with self.group.as_current():
            return None if self.idle else work()

    def seconds(self, work: Work) -> float:
        self.everyone.barrier()  # Start together.
        self.group.sent, start = 0, time.perf_counter()
        self.call(work)
        self.everyone.barrier()  # The slower process decides.
        return time.perf_counter() - start


class Training(NamedTuple):
    step: Work
    evaluate: Work
    held_bytes: Callable[[], int]


def training(rows: Interactions, source: str, **values: Any) -> Training:
    size = DataSize(*rows.shape, len(rows))
    config = resolve_config(source, values, size)
    model = build_model(config, rows)
    [stage], accumulate = model.stages(), GradientAccumulator(model.row_reduction)
    if uses_bfloat16(config.training.matmul_precision, model.device):
        stage = stage.in_bfloat16(model.device)
    batch = torch.arange(min(model.settings.batch_size, model.num_users))
    scored = torch.arange(min(SCORED_USERS, model.num_users))

    def step() -> None:
        torch.manual_seed(0)
        model.train()
        stage.step(batch, accumulate)

    def held_bytes() -> int:
        tensors = snapshot(model.state_dict(), stage.optimizer).values()
        return sum(tensor.untyped_storage().nbytes() for tensor in tensors)

    return Training(
        step,
        lambda: evaluate(make_scorer(model), model.graph, model.graph, users=scored),
        held_bytes,
    )


def measure_steps(group: ProcessGroup, rows: Interactions, title: str, seconds: float) -> None:
    source, preset = MODELS[title]
    one, threaded, by_rows, by_width = sides = [
        Side(group, 1),
        Side(group, 1, threads=WORLD_SIZE),
        Side(group, WORLD_SIZE),
        Side(group, WORLD_SIZE),
    ]

    def build(side: Side) -> Training:
        values = {"preset": preset, "shard_tables": side is by_width}
        return side.call(lambda: training(rows, source, **values))

    trainings = {side: build(side) for side in (one, by_rows, by_width)}
    trainings[threaded] = trainings[one]

    def turn(part: str) -> list[float]:
        return [side.seconds(getattr(trainings[side], part, None)) for side in sides]

    def mute_step() -> float:
        by_width.group.is_mute = True
        seconds = by_width.seconds(trainings[by_width].step)
        by_width.group.is_mute = False
        return seconds

    turn("step")  # To warm up.
    steps, mute, end = [], [], time.monotonic() + seconds
    while len(steps) < LEAST_TURNS or group.broadcast_json(time.monotonic() < end):
        mute.append(mute_step())
        steps.append(turn("step"))
    sent = [int(group.concatenate(torch.tensor([side.group.sent])).max()) for side in sides]
    held = [side.call(lambda side=side: trainings[side].held_bytes()) or 0 for side in sides]
    held = group.concatenate(torch.tensor([held])).amax(0).tolist()
    evaluation = turn("evaluate")
    if group.rank > 0:
        return
    print()
    print_heading(title, "One thread", "Two threads", "Two, by rows", "Two, by width")
    print_row("Weights and Adam", *(f"{n / 1e6:,.0f} MB, {n / held[0]:.1%}" for n in held))
    print_row("Sent by each in a step", *(f"{count / 1e6:,.1f} MB" for count in sent))
    print_row(
        f"A step, median of {len(steps)}", *map(duration, map(median, zip(*steps, strict=True)))
    )
    gains = zip(*([times[0] / own for own in times] for times in steps), strict=True)
    quartiles = (quantiles(own, method="inclusive") for own in gains)
    print_row(
        "Its speed-up, with quartiles",
        *("{1:.2f} ({0:.2f} to {2:.2f})".format(*q) for q in quartiles),
    )
    bound = median(times[0] / own for times, own in zip(steps, mute, strict=True))
    print_row("Its speed-up if nothing is sent", "", "", "", f"{bound:.2f}")
    print_row(f"Evaluating {SCORED_USERS:,} users, once", *map(duration, evaluation))


def measure_accuracy(group: ProcessGroup, source: str, preset: str, seeds: int) -> None:
    def recall(side: ProcessGroup, seed: int) -> float:
        plan = make_plan(source, SHORT_RUN | {"preset": preset, "seed": seed})
        with side.as_current():
            return run_protocol(plan.config, plan.data, lambda _: None).result.test["recall@20"]

    own = [recall(ProcessGroup(), seed) for seed in range(seeds)[group.span(seeds)]]
    one = group.concatenate(torch.tensor(own)).tolist()
    two = [recall(group, seed) for seed in range(seeds)]
    if group.rank == 0:
        print_row(preset, *(f"{mean(side):.4f} ± {stdev(side):.4f}" for side in (one, two)))


def work(rank: int, arguments: argparse.Namespace) -> None:
    os.environ["RANK"] = str(rank)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    graph = long_tailed_graph(*(round(count * arguments.scale) for count in GOWALLA))
    with process_group() as (group, _):
        for title in MODELS if arguments.seconds else ():
            measure_steps(group, Interactions.of(graph), title, arguments.seconds)
        if arguments.seeds < 2:
            return
        if rank == 0:
            print()
            title = f"Recall@20 on {arguments.data}, {arguments.seeds} seeds"
            print_heading(title, "One process", "Two, by width")
        for preset in ("paper", "default"):
            measure_accuracy(group, arguments.data, preset, arguments.seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=25, help="of steps a model; 0 for none")
    parser.add_argument("--scale", type=float, default=1, help="a multiple of Gowalla's size")
    parser.add_argument("--data", default="demo", help="the data set of the whole runs")
    parser.add_argument("--seeds", type=int, default=3, help="whole runs a side; 0 for none")
    arguments = parser.parse_args()

    store = TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port)}
    os.environ |= {"WORLD_SIZE": str(WORLD_SIZE), "TORCHELASTIC_USE_AGENT_STORE": "True"}
    torch.multiprocessing.spawn(work, (arguments,), WORLD_SIZE)


if __name__ == "__main__":
    main()
