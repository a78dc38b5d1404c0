"""What a forked process of a test's group runs."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import distributed

from tvdiff_pyg import progress
from tvdiff_pyg.cli import main
from tvdiff_pyg.distributed import launch
from tvdiff_pyg.evaluation import evaluate, ranking
from tvdiff_pyg.nn import SparseMatrix


def run_rank(target, arguments, environment, home):
    os.environ.update(environment)
    tempfile.tempdir = None  # The process from which this one was forked has looked it up.
    os.chdir(home)
    for stream, name in ((sys.stdout, "stdout"), (sys.stderr, "stderr")):
        with Path(name).open("w") as file:
            os.dup2(file.fileno(), stream.fileno())
    sys.argv = ["tvdiff-pyg", *arguments]
    (target or main)()


def main_with_rank_0_lagging():
    """Rank 0 takes its time over every block that it scores, and reports each."""
    if os.environ["RANK"] == "0":
        progress.REPORT_SECONDS, ranking._MOST_BLOCK_ROWS, top_k = 0, 16, ranking.top_k
        ranking.top_k = lambda *given, **named: time.sleep(0.05) or top_k(*given, **named)
    main()


def main_with_rank_0_slow_to_start():
    """Rank 0 dawdles between finding its connections and having them watched."""
    if os.environ["RANK"] == "0":
        watch = launch.break_when_silent
        launch.break_when_silent = lambda descriptor: time.sleep(1) or watch(descriptor)
    main()


def main_with_rank_1_killed_at_the_start():
    if os.environ["RANK"] == "1":
        launch.break_when_silent = lambda _: time.sleep(0.3) or os._exit(9)
    main_with_rank_0_slow_to_start()


def evaluate_in_own_group():
    """Each rank recommends the item of its own number to a user who wants item 0."""
    distributed.init_process_group("gloo")
    items = torch.eye(4)
    scores = items[[distributed.get_rank()]]
    history, wanted = (SparseMatrix.from_dense(items[[item]]) for item in (3, 0))
    sys.stdout.write(json.dumps(evaluate(lambda *_: scores, history, wanted, [1])))
    distributed.barrier()
    distributed.destroy_process_group()
