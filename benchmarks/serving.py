"""How long a list takes once a run is loaded, beside a release's run of the same data.

    pip install --no-deps --target RELEASE CHECKOUT_OF_THE_RELEASE
    python -m benchmarks.serving runs/gowalla --release RELEASE runs/gowalla-by-the-release

Each side has its own process and every core. `recommend --all` is timed as a whole command.

Targets: one request is 10 times faster at the median and 5 times at the 99th percentile, and
`recommend --all` 4 times. In a run with orders, a cart takes at most twice as long as a user.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

CHECKOUT = Path(__file__).parents[1]
K, REQUESTS, CART = 20, 500, 5


def latency(ask: Callable[[Any], object], requests: Iterable[Any]) -> list[float]:
    """The median and the 99th percentile, in seconds."""
    times = []
    for request in requests:
        start = time.perf_counter()
        ask(request)
        times.append(time.perf_counter() - start)
    return np.percentile(times[1:], [50, 99]).tolist()


def measure(run: str) -> dict[str, float]:
    """It uses only documented calls, so that it also runs on the release."""
    from tvdiff_pyg import Recommender

    model, chance = Recommender.load(run, device="cpu"), random.Random(0)
    users = chance.choices(model.users, k=REQUESTS)
    median, slow = latency(lambda user: model.recommend(user, K), users)
    carts = [[row.item for row in model.history(user)[:CART]] for user in reversed(users)]
    with_carts = [(user, cart) for user, cart in zip(users, carts, strict=True) if cart]
    return {
        "One request, median": median,
        "One request, 99th percentile": slow,
        "A customer with a cart, median": latency(
            lambda both: model.recommend(both[0], K, recent=both[1]), with_carts
        )[0],
    }


def side(run: Path, code: Path, whole: bool) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": str(code.resolve())}
    command = [sys.executable, "-P", __file__, str(run), "--measure"]
    times = json.loads(subprocess.check_output(command, env=environment))
    if whole:
        with tempfile.TemporaryDirectory() as folder:
            every = ["recommend", str(run.resolve()), "--all", "-k", str(K), "--output", "all.csv"]
            start = time.perf_counter()
            command = [sys.executable, "-m", "tvdiff_pyg", *every]
            subprocess.run(command, cwd=folder, env=environment, check=True)
            times["`recommend --all`"] = time.perf_counter() - start
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("--release", type=Path, nargs=2, metavar=("INSTALLED", "RUN"))
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(str(arguments.run))))
        return
    from benchmarks.common import duration, print_heading, print_row

    ours = side(arguments.run, CHECKOUT, whole=bool(arguments.release))
    theirs = side(*arguments.release[::-1], whole=True) if arguments.release else {}
    print_heading("", "This checkout", "The release", "Ratio")
    for name, spent in ours.items():
        others = (duration(theirs[name]), f"{theirs[name] / spent:.1f}") if theirs else ("", "")
        print_row(name, duration(spent), *others)


if __name__ == "__main__":
    main()
