"""Building the index and making every user's list, in one process and in two under torchrun.

    python -m benchmarks.processes RUN [--repeats 3] [--index-only]

RUN is a finished run with a ranker. Each process has one thread, and the sides take turns. It needs
two idle cores. The lists are timed as the command makes them, and again with its start.

Target: two processes are at least 1.7 times faster at both, with the same lists.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import median

import psutil
from pyarrow import parquet

from tvdiff_pyg.cli.torchrun import under_torchrun
from tvdiff_pyg.distributed.launch import process_group
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.serving import formats
from tvdiff_pyg.serving.lists import LIST_FIELDS, answer
from tvdiff_pyg.serving.request import Request
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.shard import current_shard
from tvdiff_pyg.storage.run_data import RunData

K = 20
TORCHRUN = ("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")


def anonymous_bytes() -> int:
    """What the process holds that no other can share."""
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def measure(run: Path, out: Path, index_only: bool) -> None:
    """One process's part. Each time runs until the slowest process is done."""
    with process_group() if under_torchrun() else nullcontext():
        folder, shard, figures = RunFolder(run), current_shard(), {}
        settings, rows = folder.manifest().config.model_settings(), RunData.load(folder).known_rows
        Index.build(rows[:1000], settings)  # It loads the kernels.
        assert rows.histories  # Training has made these before it builds an index.

        held, start = anonymous_bytes(), shard.total(0) + time.perf_counter()
        index = Index.build(rows, settings)
        figures["Building the index (s)"] = shard.total(0) + time.perf_counter() - start
        figures["A process's own memory for it (MB)"] = (anonymous_bytes() - held) / 1e6
        del index

        if not index_only:
            served, start = ServedRun(run), shard.total(0) + time.perf_counter()
            lists = (row[:4] for row in answer(served, Request(every=True, k=K)))
            formats.write_parquet(out / f"{shard.index}.parquet", LIST_FIELDS[:4], lists)
            figures["Making every user's list (s)"] = shard.total(0) + time.perf_counter() - start
        if shard.index == 0:
            (out / "figures.json").write_text(json.dumps(figures))


def side(run: Path, processes: int, out: Path, index_only: bool) -> dict[str, float]:
    launcher = [*TORCHRUN, f"--nproc-per-node={processes}"] * (processes > 1)

    def seconds(*command: object) -> float:
        environment, start = os.environ | {"OMP_NUM_THREADS": "1"}, time.perf_counter()
        words = [sys.executable, *launcher, "-m", *map(str, command)]
        subprocess.run(words, env=environment, check=True, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start

    seconds("benchmarks.processes", run, "--measure", out, *["--index-only"] * index_only)
    figures = json.loads((out / "figures.json").read_text())
    if index_only:
        return figures
    lists = out / f"lists-{processes}.parquet"
    whole = seconds("tvdiff_pyg", "recommend", run, "--all", "-k", K, "--output", lists)
    return figures | {"`recommend --all`, whole (s)": whole}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--index-only", action="store_true")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    run, index_only = arguments.run, arguments.index_only
    if arguments.measure:
        measure(run, arguments.measure, index_only)
        return
    with tempfile.TemporaryDirectory() as name:
        out, order = Path(name), [("user", "ascending"), ("rank", "ascending")]
        turns = [[side(run, n, out, index_only) for n in (1, 2)] for _ in range(arguments.repeats)]
        lists = [parquet.read_table(path).sort_by(order) for path in out.glob("lists-*")]
    print("| | One process | Two processes | Ratio |\n|---|---|---|---|")
    for part in turns[0][0]:
        one, two = (median(turn[at][part] for turn in turns) for at in (0, 1))
        print(f"| {part} | {one:.3g} | {two:.3g} | {one / two:.2f} |")
    if lists:
        print(f"The lists are {'the same' if lists[0].equals(lists[1]) else 'NOT the same'}.")


if __name__ == "__main__":
    main()
