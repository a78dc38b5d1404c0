"""The memory of several server workers on one run, against that of one.

    python -m benchmarks.workers RUN [--workers 4]

The figure is the proportional set size (PSS), in which a page that n processes share counts as 1/n
in each. The workers follow a link, on loopback. Each is asked for the same random users first, so
that it has touched most of the index. It needs Linux.

Target: four workers hold at most twice the PSS of one.
"""

import argparse
import random
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.server import CLIENTS, many_clients, server
from tvdiff_pyg.runs import RunFolder


def megabytes(link: Path, workers: int, users: list[str]) -> float:
    with ExitStack() as stack:
        started = [stack.enter_context(server(link)) for _ in range(workers)]
        for port, _ in started:
            replies = []
            many_clients(port, [users[n::CLIENTS] for n in range(CLIENTS)], replies.append)
            assert all(reply.items for reply in replies)
        return sum(process.memory_full_info().pss for _, process in started) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--requests", type=int, default=3000, help="for each worker")
    arguments = parser.parse_args()
    users = random.Random(0).choices(RunFolder(arguments.run).ids().users, k=arguments.requests)
    with TemporaryDirectory() as folder:
        (link := Path(folder) / "current").symlink_to(arguments.run.resolve())
        one, several = (megabytes(link, count, users) for count in (1, arguments.workers))
    print(f"One worker: {one:,.0f} MB. {arguments.workers} workers: {several:,.0f} MB.")
    print(f"Ratio: {several / one:.2f}")


if __name__ == "__main__":
    main()
