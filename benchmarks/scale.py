"""Whole runs on generated graphs of Gowalla's size and ten times that, at width 256.

Each has its own process, so that its peak memory is its own. The last epoch is the one timed.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch

from benchmarks.common import duration, long_tailed_graph, parser_for, print_heading, print_row
from tvdiff_pyg.datasets.graph import build_graph
from tvdiff_pyg.runs import EpochFinished
from tvdiff_pyg.settings import resolve_config
from tvdiff_pyg.training import train

SIZES = ((30_000, 40_000, 1_000_000), (300_000, 400_000, 10_000_000))
TEST_PAIRS = 200
# Random pairs hold nothing to choose scoring settings by, and measuring is not what is timed.
SETTINGS = {"hidden": 256, "epochs": 2, "monitor_users": 200, "inference_steps": 1}
SETTINGS |= {"popularity_power": 0, "filter_weight": 0.3, "filter_power": 0.3, "neighbor_weight": 0}


def measure(size: tuple[int, int, int], preset: str, device: str) -> tuple[int, float, int]:
    """The batch size, an epoch's seconds and the run's peak memory."""
    torch.manual_seed(0)
    users, items, pairs = size
    edges = long_tailed_graph(users, items, pairs + TEST_PAIRS).edge_index
    held = torch.randperm(edges.size(1)) < TEST_PAIRS
    ids = ([str(number) for number in range(count)] for count in (users, items))
    data = build_graph(*ids, edges[:, ~held], edges[:, held])
    del edges
    settings = SETTINGS | {"preset": preset, "protocol": "paper", "device": device}
    with tempfile.TemporaryDirectory() as path:
        folder = train(data, settings, path)
        last = [event for event in folder.log.read() if isinstance(event, EpochFinished)][-1]
        batch = folder.manifest().config.hyperparameters["batch_size"]
        return batch, last.train_seconds, folder.finished_result().peak_memory_bytes


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default", help="default grows the batch; paper not")
    arguments = parser.parse_args()
    title = resolve_config("demo", {"preset": arguments.preset}).title
    print_heading(f"{title}: users, items, pairs", "Batch", "Epoch", "Ratio", "Peak memory")
    first = None
    for size in SIZES:
        with ProcessPoolExecutor(1, get_context("spawn")) as child:
            batch, time, peak = child.submit(
                measure, size, arguments.preset, arguments.device
            ).result()
        first = first or time
        cells = (f"{batch:,}", duration(time), f"{time / first:.1f}", f"{peak / 1e9:.1f} GB")
        print_row("; ".join(f"{count:,}" for count in size), *cells)


if __name__ == "__main__":
    main()
