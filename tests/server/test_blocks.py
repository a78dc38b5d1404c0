"""Requests that arrive together."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tvdiff_pyg.server import limits
from tvdiff_pyg.server.batcher import Batcher

BODIES = [
    ("recommend", {"user": "u2", "k": 3, "deny": ["c1", "gone"]}),
    ("similar", {"item": "a1", "k": 2}),
    ("recommend", {"user": "nobody"}),
    ("recommend", {"items": ["a1", "b1"], "k": 20}),
    ("recommend", {"user": "u3", "items": ["c1"], "include_seen": True}),
    ("recommend", {"user": "nobody", "unknown": "skip"}),
    ("score", {"user": "u4", "items": ["a1", "b1"]}),
    ("recommend", {"user": "nobody", "unknown": "popularity", "allow": ["a1", "a2"]}),
    ("recommend", {"items": ["c5"]}),
]


def send(client, route, body):
    status, text, _ = client.send("POST", f"/v1/{route}", json.dumps(body))
    return status, json.loads(text)


@pytest.fixture(autouse=True)
def _off_the_event_loop(monkeypatch):
    monkeypatch.setattr(limits, "QUICK_SECONDS", 0)


class HeldScorer:
    """Keeps a server busy with its first block until released, and records each block's size."""

    def __init__(self, client, fails_for=None):
        served = client.runs.current.served.model
        self.scorer, served.scorer = served.scorer, self
        self.sizes, self.released, self.fails_for = [], threading.Event(), fails_for

    def __call__(self, history, users):
        self.sizes.append(history.shape[0])
        self.released.wait(60)
        if users is not None and self.fails_for in users.tolist():
            raise MemoryError
        return self.scorer(history, users)


@pytest.fixture
def ask_together(until):
    def ask(client, held, bodies):
        with ThreadPoolExecutor(len(bodies) + 1) as pool:
            pool.submit(client.post, "recommend", user="u1")
            until(lambda: held.sizes)
            answers = [pool.submit(send, client, *body) for body in bodies]
            waiting = lambda: client.metric("tvdiff_waiting")  # noqa: E731
            until(lambda: waiting() + sum(answer.done() for answer in answers) == len(bodies))
            held.released.set()
        return [answer.result() for answer in answers]

    return ask


def test_a_block_gives_each_request_the_answer_that_it_gets_alone(start, other_run, ask_together):
    client = start(other_run)
    alone = [send(client, *body) for body in BODIES]
    held = HeldScorer(client)
    together = ask_together(client, held, BODIES)
    # After the first: the known users, and the baskets with the item.
    assert held.sizes[1:] == [3, 3]
    for _, answer in alone:
        for place in answer.get("items", ()):
            place["score"] = pytest.approx(place["score"])
    assert together == alone


def test_a_request_that_fails_in_the_model_fails_no_other(start, other_run, ask_together):
    client = start(other_run)
    held = HeldScorer(client, fails_for=client.runs.current.served.users.row("u3"))
    answers = ask_together(client, held, [("recommend", {"user": f"u{n}"}) for n in (2, 3, 4)])
    assert [status for status, _ in answers] == [200, 503, 200]
    assert "Out of memory" in answers[1][1]["detail"]


def test_a_full_queue_refuses_at_once_and_recovers(start, other_run, ask_together):
    client = start(other_run, queue=2)
    answers = ask_together(client, HeldScorer(client), [("recommend", {"user": "u2"})] * 5)
    assert sorted(status for status, _ in answers) == [200, 200, 503, 503, 503]
    assert client.post("recommend", user="u2")["items"]


@pytest.fixture
async def queue():
    """Answers each request with the size of its block, and the thread that scored it."""
    queue = Batcher(lambda block: [(len(block), threading.current_thread())] * len(block), 1000)
    task = asyncio.create_task(queue.run())
    yield queue
    task.cancel()


async def test_only_a_block_that_promises_to_be_quick_stays_on_the_event_loop(queue, monkeypatch):
    here = 1, threading.current_thread()
    monkeypatch.setattr(limits, "QUICK_SECONDS", 60)
    assert [await queue.ask(n) == here for n in range(3)] == [False, True, True]
    monkeypatch.setattr(limits, "QUICK_SECONDS", 0)
    assert await queue.ask(3) != here


async def test_a_block_has_a_limit(queue):
    sizes = await asyncio.gather(*map(queue.ask, range(2 * limits.BLOCK)))
    assert {size for size, _ in sizes} == {limits.BLOCK}
