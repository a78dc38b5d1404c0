"""What HTTP costs one client, what blocks gain for many, and whether a switch fails a request.

    tvdiff-pyg train gowalla --out runs/gowalla
    python -m benchmarks.server runs/gowalla

It starts its own server on loopback, and its clients share the machine with that server.

Targets: the lists equal `recommend`'s; one client's median time is at most 1.3 times the
in-process call's; 16 clients get at least 3 times one client's throughput; and no request fails
while the server switches to a copy of the run under that load.
"""

import argparse
import http.client
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import psutil
import torch

from tvdiff_pyg import Recommender
from tvdiff_pyg.server.process import TOKEN_VARIABLE

MOST_LATENCY_RATIO, LEAST_THROUGHPUT_RATIO = 1.3, 3
CLIENTS, K = 16, 20
ROUNDS, USERS_IN_ROUND = 6, 50
MOST_REQUESTS_WHILE_SWITCHING = 200_000


class Reply(NamedTuple):
    user: str
    seconds: float
    items: list[str] | None
    """None if the request failed."""
    run: str | None


def one_client(port: int, users: Iterable[str], on_reply: Callable[[Reply], Any]) -> None:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for user in users:
            start, answer = time.perf_counter(), {}
            try:
                connection.request(
                    "POST", "/v1/recommend", json.dumps({"user": user, "k": K}).encode()
                )
                answer = json.load(connection.getresponse())
            except (OSError, ValueError, http.client.HTTPException):
                connection.close()
            items = [place["item"] for place in answer["items"]] if "items" in answer else None
            on_reply(Reply(user, time.perf_counter() - start, items, answer.get("run")))


def many_clients(port: int, shares: list[Iterable[str]], on_reply: Callable[[Reply], Any]) -> float:
    """The seconds until every client has had all its answers."""
    start = time.perf_counter()
    with ThreadPoolExecutor(len(shares)) as pool:
        list(pool.map(lambda users: one_client(port, users, on_reply), shares))
    return time.perf_counter() - start


@contextmanager
def server(link: Path, device: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "tvdiff_pyg", "serve", link, "--port", "0", "--device", device]
    environment = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr:
                if line.startswith("Serving "):
                    yield int(line.rpartition(":")[2]), psutil.Process(process.pid)
                    return
                sys.stderr.write(line)
            sys.exit("The server did not start.")
        finally:
            process.terminate()


def alone(model: Recommender, port: int, users: list[str]) -> tuple[list[Reply], list[Reply]]:
    """The same users in this process and over HTTP. The two take turns, to share any load."""
    direct, served = [], []
    for start in range(0, len(users), USERS_IN_ROUND):
        for user in users[start : start + USERS_IN_ROUND]:
            began = time.perf_counter()
            items = [row.item for row in model.recommend(user, K)]
            direct.append(Reply(user, time.perf_counter() - began, items, None))
        one_client(port, users[start : start + USERS_IN_ROUND], served.append)
    return direct, served


def while_switching(port: int, link: Path, users: list[str]) -> tuple[list[Reply], bool]:
    """The replies from the link's move until a hundred have come from the new run."""
    copy, replies, new = link.with_name("copy"), [], []
    copy.mkdir()
    for file in link.resolve().iterdir():
        (copy / file.name).symlink_to(file)
    link.with_name("next").symlink_to(copy)
    link.with_name("next").replace(link)

    def note(reply: Reply) -> None:
        replies.append(reply)
        new.extend([reply] * (reply.run == str(copy)))

    def goes_on(_: str) -> bool:
        return len(new) < 100 and len(replies) < MOST_REQUESTS_WHILE_SWITCHING

    shares = [takewhile(goes_on, islice(cycle(users), n, None)) for n in range(CLIENTS)]
    many_clients(port, shares, note)
    return replies, bool(new)


def times(replies: list[Reply]) -> dict[str, float]:
    median, p99 = 1000 * np.percentile([reply.seconds for reply in replies], [50, 99])
    return {"requests": len(replies), "median_ms": round(median, 2), "p99_ms": round(p99, 2)}


def differing(model: Recommender, replies: list[Reply]) -> int:
    """Lists that differ by more than the order of items whose scores agree to rounding."""
    count = 0
    for reply in replies:
        best = model.recommend(reply.user, K)
        if reply.items != [row.item for row in best]:
            scores = [pair.score for pair in model.score({reply.user: reply.items or []})]
            expected = [row.score for row in best]
            count += len(scores) != len(best) or not np.allclose(scores, expected, 1e-4, 1e-5)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", type=Path, help="a finished run's folder")
    parser.add_argument("--requests", type=int, default=10_000, help="from the 16 clients")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()

    model = Recommender.load(arguments.run, device=arguments.device)
    users = random.Random(0).choices(model.users, k=arguments.requests)
    model.recommend(users[0], K)
    tenth, crowd, seconds, memory = arguments.requests // 10, [], 0.0, {}
    with TemporaryDirectory() as folder:
        link = Path(folder).resolve() / "current"
        link.symlink_to(arguments.run.resolve())
        with server(link, arguments.device) as (port, process):
            for part in (users[:tenth], users[tenth:]):
                shares = [part[n::CLIENTS] for n in range(CLIENTS)]
                seconds += many_clients(port, shares, crowd.append)
                memory[f"after_{len(crowd)}"] = round(process.memory_info().rss / 1e6)
            direct, served = alone(model, port, users[: ROUNDS * USERS_IN_ROUND])
            switching, switched = while_switching(port, link, users)
            memory["after_switch"] = round(process.memory_info().rss / 1e6)

    one_rate = len(served) / sum(reply.seconds for reply in served)
    latency_ratio = times(served)["median_ms"] / times(direct)["median_ms"]
    throughput_ratio = len(crowd) / seconds / one_rate
    failed = sum(reply.items is None for reply in (*crowd, *served, *switching))
    unequal = sum(a.items != b.items for a, b in zip(direct, served, strict=True))
    unequal_in_blocks = differing(model, crowd[: len(served)])
    report = {
        "run": repr(model),
        "device": arguments.device,
        "threads": torch.get_num_threads(),
        "in_process": times(direct),
        "one_client": times(served) | {"per_second": round(one_rate), "lists_differ": unequal},
        f"{CLIENTS}_clients": times(crowd)
        | {"per_second": round(len(crowd) / seconds), "lists_differ": unequal_in_blocks},
        "while_switching": times(switching) | {"switched": switched},
        "failed_requests": failed,
        "server_memory_mb": memory,
        "latency_ratio": round(latency_ratio, 2),
        "throughput_ratio": round(throughput_ratio, 2),
    }
    met = {
        "lists": not (unequal or unequal_in_blocks),
        "latency": bool(latency_ratio <= MOST_LATENCY_RATIO),
        "throughput": throughput_ratio >= LEAST_THROUGHPUT_RATIO,
        "switch": switched and not failed,
    }
    print(json.dumps(report | {"targets_met": met}, indent=2))
    sys.exit(not all(met.values()))


if __name__ == "__main__":
    main()
