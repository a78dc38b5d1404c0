"""Time and memory of reading and preparing a catalogue, and one ten times as large.

    python -m benchmarks.catalogue

Target: at most twelve times the CPU time and the memory. Memory is the peak of what Python and
NumPy allocate during a load, traced in a pass of its own, since tracing slows the work.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import print_heading, print_row
from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.settings import DataSettings

MOST_GROWTH = 12
WORDS_IN_A_TITLE = 10
REPEATS = 3


def write_shop(folder: Path, items: int) -> tuple[Path, DataSettings]:
    """A catalogue whose vocabulary grows with it, and one pair for every tenth item."""
    random = np.random.default_rng(0)
    catalogue, pairs = folder / f"items-{items}.csv", folder / f"pairs-{items}.csv"
    with catalogue.open("w") as file:
        file.write("id,title,brand,tags,price\n")
        for item in range(items):
            title = " ".join(f"w{word}" for word in random.zipf(1.3, WORDS_IN_A_TITLE))
            tags = "|".join(f"t{tag}" for tag in random.integers(200, size=3))
            brand, price = random.integers(items // 20), random.lognormal(3)
            file.write(f"sku{item},{title},b{brand},{tags},{price:.2f}\n")
    lines = (f"u{item // 100},sku{item}\n" for item in range(0, items, 10))
    pairs.write_text("user,item\n" + "".join(lines))
    return pairs, DataSettings(items=str(catalogue))


def cpu_seconds(pairs: Path, settings: DataSettings) -> float:
    start = time.process_time()
    load_data(pairs, settings)
    return time.process_time() - start


def peak_bytes(pairs: Path, settings: DataSettings) -> int:
    tracemalloc.start()
    load_data(pairs, settings)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, default=20_000, help="the smaller catalogue's size")
    items = parser.parse_args().items
    sizes = (items, 10 * items)
    with tempfile.TemporaryDirectory() as folder:
        shops = [write_shop(Path(folder), size) for size in sizes]
        load_data(*shops[0])  # pays for the imports
        rounds = [[cpu_seconds(*shop) for shop in shops] for _ in range(REPEATS)]
        seconds = [median(times) for times in zip(*rounds, strict=True)]
        peaks = [peak_bytes(*shop) for shop in shops]

    print_heading("Items", "CPU s", "Peak MB")
    for size, spent, peak in zip(sizes, seconds, peaks, strict=True):
        print_row(f"{size:,}", f"{spent:.2f}", f"{peak / 1e6:.0f}")
    growth = (seconds[1] / seconds[0], peaks[1] / peaks[0])
    print_row(f"Ratio (at most {MOST_GROWTH})", *(f"{ratio:.1f}" for ratio in growth))
    return int(max(growth) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
