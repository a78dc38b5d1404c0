"""The server beside a release's: requests a second, the first answer, memory, and a switch of runs.

    pip install --no-deps --target RELEASE CHECKOUT_OF_THE_RELEASE
    python -m benchmarks.server runs/gowalla --release RELEASE runs/gowalla-by-the-release

It starts its own servers on loopback, and its clients share the machine with them.

Targets: the lists equal `recommend`'s, and no request fails while the server switches to a copy of
the run under load. Beside the release, one client gets 8 times the requests a second and 16 clients
3 times, the first answer comes in a third of the time, and the server holds half the memory.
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

from tvdiff_pyg import Recommender
from tvdiff_pyg.server.process import TOKEN_VARIABLE

CLIENTS, K = 16, 20
ALONE = 300
CHECKOUT = Path(__file__).parents[1]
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
def server(run: Path, *flags: Any, code: Path = CHECKOUT) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-P", "-m", "tvdiff_pyg", "serve", run, "--port", "0", *flags]
    environment = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    environment["PYTHONPATH"] = str(code.resolve())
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


def measure(
    run: Path, users: list[str], device: str, code: Path
) -> tuple[dict[str, float], list[Reply]]:
    replies: list[Reply] = []
    start = time.perf_counter()
    with server(run, "--device", device, code=code) as (port, process):
        figures = {"first_answer_s": time.perf_counter() - start}
        figures["first_answer_s"] += many_clients(port, [users[:1]], replies.append)
        for name, shares in {
            "one_client": [users[:ALONE]],
            "many_clients": [users[n::CLIENTS] for n in range(CLIENTS)],
        }.items():
            count = sum(map(len, shares))
            figures[f"{name}_per_second"] = count / many_clients(port, shares, replies.append)
            figures |= {f"{name}_{key}": ms for key, ms in times(replies[-count:]).items()}
        figures["memory_mb"] = process.memory_info().rss / 1e6
    return {name: round(figure, 2) for name, figure in figures.items()}, replies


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
    return {"median_ms": round(median, 2), "p99_ms": round(p99, 2)}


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
    parser.add_argument("--release", type=Path, nargs=2, help="where it is installed, and its run")
    parser.add_argument("--requests", type=int, default=5_000, help="from the 16 clients")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()

    model = Recommender.load(arguments.run, device=arguments.device)
    users = random.Random(0).choices(model.users, k=arguments.requests)
    model.recommend(users[0], K)  # Whatever is compiled once after an install.
    now, replies = measure(arguments.run, users, arguments.device, CHECKOUT)
    with TemporaryDirectory() as folder:
        link = Path(folder).resolve() / "current"
        link.symlink_to(arguments.run.resolve())
        with server(link, "--device", arguments.device) as (port, _):
            switching, switched = while_switching(port, link, users)
    report = {"run": repr(model), "now": now, "while_switching": times(switching)}
    met = {
        "lists": not differing(model, replies[:ALONE] + replies[-ALONE:]),
        "switch": switched and all(reply.items is not None for reply in replies + switching),
    }
    if arguments.release:
        code, run = arguments.release
        report["release"] = before = measure(run, users, arguments.device, code)[0]
        report["ratios"] = ratios = {name: round(now[name] / before[name], 3) for name in now}
        met |= {
            "one_client": bool(ratios["one_client_per_second"] >= 8),
            "many_clients": bool(ratios["many_clients_per_second"] >= 3),
            "first_answer": bool(ratios["first_answer_s"] <= 1 / 3),
            "memory": bool(ratios["memory_mb"] <= 1 / 2),
        }
    print(json.dumps(report | {"targets_met": met}, indent=2))
    sys.exit(not all(met.values()))


if __name__ == "__main__":
    main()
