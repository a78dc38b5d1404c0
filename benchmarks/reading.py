"""Time and peak memory of reading, merging and splitting a large log, beside the release's.

    python -m benchmarks.reading --release PATH [CASE ...]

Targets at 10 million rows: no slower than the release, in no more memory, and CPU time per row at
most 1.5 times that of a quarter of the rows. Each read has a fresh process. It
imports torch before the clock starts, so its peak includes torch.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

MOST_GROWTH = 1.5
HERE = Path(__file__).parents[1]


class Case(NamedTuple):
    split: str
    times: str = "unix"
    suffix: str = "csv"
    has_ragged_rows: bool = False


CASES = {
    "random": Case("random"),
    "unix": Case("time"),
    "iso": Case("time", times="iso"),
    "day-first": Case("time", times="day-first"),
    "last": Case("leave-last-out"),
    "parquet": Case("random", suffix="parquet"),
    "ragged": Case("random", has_ragged_rows=True),
}


def write_orders(path: Path, rows: int, case: Case) -> None:
    """Shuffled rows with text ids: 20 rows a user, 100 an item, and some items far ahead."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv, parquet

    random = np.random.default_rng(0)
    users = pa.array([f"C{user:08}" for user in range(rows // 20)])
    items = pa.array([f"SKU-{item:07}" for item in range(rows // 100)])
    times = pa.array(random.integers(1_600_000_000, 1_700_000_000, rows))
    if case.times != "unix":
        times = times.cast("timestamp[s]")
    if case.times == "day-first":
        times = pc.strftime(times, "%d/%m/%Y %H:%M")
    table = pa.table(
        {
            "customer_id": users.take(random.integers(len(users), size=rows)),
            "product_id": items.take((random.random(rows) ** 3 * len(items)).astype(int)),
            "rating": random.integers(1, 6, rows),
            "timestamp": times,
        }
    )
    if case.suffix == "parquet":
        parquet.write_table(table, path)
        return
    with path.open("wb") as file:
        file.write(",".join(table.column_names).encode() + b"\n")
        for batch in table.to_batches(max_chunksize=5_000):
            csv.write_csv(batch, file, csv.WriteOptions(include_header=False, quoting_style="none"))
            file.write(b"C00000000,SKU-0000000\n" * case.has_ragged_rows)


def measure(path: Path, split: str) -> dict[str, object]:
    import torch_geometric  # noqa: F401

    from tvdiff_pyg.datasets import RATES, load_data
    from tvdiff_pyg.settings import DataSettings

    cpu, wall = time.process_time(), time.perf_counter()
    loaded = load_data(path, DataSettings.parse({"split": split}))
    edges = loaded.data[RATES]
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    found = [edges.edge_index.size(1), edges.edge_label_index.size(1), loaded.dropped]
    return {"cpu": cpu, "wall": wall, "peak": peak, "found": found}


def in_child(code: Path, *arguments: object) -> str:
    """Writing has a process too, since a child's peak starts at its parent's."""
    command = [sys.executable, "-P", __file__, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(code.resolve())}
    return subprocess.check_output(command, env=environment, text=True)


def compare(name: str, rows: int, release: Path | None, folder: str) -> bool:
    """Print one case's figures, and tell whether they meet the targets."""
    path = Path(folder) / f"orders.{CASES[name].suffix}"

    def read(side: str, code: Path, count: int) -> dict:
        result = json.loads(in_child(code, name, "--measure", path))
        figures = f"{result['cpu']:7.1f} {result['wall']:7.1f} {result['peak'] / 1e9:8.2f}"
        print(f"{name:10} {side:8} {count:>11,} {figures}", flush=True)
        return result

    sizes = []
    for count in (rows // 4, rows):
        in_child(HERE, name, "--write", path, "--rows", count)
        sizes.append(read("now", HERE, count))
    quarter, now = sizes
    growth = now["cpu"] / quarter["cpu"] / 4
    print(f"  Time a row, over that of a quarter: {growth:.2f} (target: at most {MOST_GROWTH})")
    if release is None:
        return growth <= MOST_GROWTH

    old = read("release", release, rows)
    if old["found"] != now["found"]:
        sys.exit(f"The release found {old['found']}, and this version {now['found']}.")
    cpu, wall, memory = (
        old["cpu"] / now["cpu"],
        old["wall"] / now["wall"],
        now["peak"] / old["peak"],
    )
    print(f"  Faster: {cpu:.1f} times in CPU, {wall:.1f} by the clock (target: at least 1)")
    print(f"  Memory: {memory:.2f} of the release's (target: at most 1)")
    return growth <= MOST_GROWTH and min(cpu, wall) >= 1 and memory <= 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=["unix", "ragged"], help=", ".join(CASES))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--release", type=Path, help="A folder where the release is installed.")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"There is no case {min(unknown)!r}. Choose from: {', '.join(CASES)}.")
    if arguments.write:
        write_orders(arguments.write, arguments.rows, CASES[arguments.cases[0]])
        return 0
    if arguments.measure:
        print(json.dumps(measure(arguments.measure, CASES[arguments.cases[0]].split)))
        return 0

    print(f"{'case':10} {'side':8} {'rows':>11} {'CPU s':>7} {'wall s':>7} {'peak GB':>8}")
    with tempfile.TemporaryDirectory() as folder:
        met = [compare(name, arguments.rows, arguments.release, folder) for name in arguments.cases]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
