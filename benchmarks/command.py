"""The CPU time of whole commands, beside a release's.

    pip install --no-deps --target RELEASE CHECKOUT_OF_THE_RELEASE
    python -m benchmarks.command --release RELEASE

Target: at most 0.6 of the release's, in no more memory. A command has one thread, so that no time
is spent in waiting for another, and it is timed from the interpreter's start to its exit.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import duration, print_heading, print_row

COMMANDS = ("gowalla --refit",)
CHECKOUT = Path(__file__).parents[1]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(arguments: str, code: Path) -> tuple[float, list[str]]:
    """A command's CPU seconds, and the cells of its accuracy, its memory and its folder."""
    environment = os.environ | {"PYTHONPATH": str(code.resolve()), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "tvdiff_pyg", "train", *arguments.split(), "--json"]
    with tempfile.TemporaryDirectory() as folder:
        start = children_seconds()
        output = subprocess.check_output([*command, "--device", "cpu"], cwd=folder, env=environment)
        spent = children_seconds() - start
        size = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    result = json.loads(output)
    accuracy = " / ".join(f"{result['test'][name]:.4f}" for name in ("recall@20", "ndcg@20"))
    return spent, [accuracy, f"{result['peak_memory_bytes'] / 1e9:.1f} GB", f"{size / 1e6:,.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--release", type=Path, required=True, help="where it is installed")
    parser.add_argument("commands", nargs="*", default=COMMANDS, help="arguments of train")
    arguments = parser.parse_args()
    print_heading("train", "Code", "CPU time", "Ratio", "Recall / NDCG@20", "Memory", "Folder")
    for command in arguments.commands:
        before, cells = train(command, arguments.release)
        print_row(command, "The release", duration(before), "", *cells)
        now, cells = train(command, CHECKOUT)
        print_row(command, "This checkout", duration(now), f"{now / before:.2f}", *cells)


if __name__ == "__main__":
    main()
