import http.client
import json
import random
import socket
import threading
from contextlib import ExitStack, closing, contextmanager

import pandas as pd
import pytest
import uvicorn

from tests.postgres import postgres  # noqa: F401 - a fixture
from tvdiff_pyg import Recommender
from tvdiff_pyg.server import app as routes
from tvdiff_pyg.server.following import Follower
from tvdiff_pyg.server.process import configure


class Client:
    """Asks a server on this machine, over a new connection each time."""

    def __init__(self, port):
        self.port = port

    def send(self, method, route, body=None, headers=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, route, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers

    def post(self, route, expect=200, **body):
        status, text, _ = self.send("POST", f"/v1/{route}", json.dumps(body))
        assert status == expect, text
        return json.loads(text)

    def run(self):
        return json.loads(self.send("GET", "/health")[1])["run"]

    def metric(self, name):
        lines = self.send("GET", "/metrics")[1].splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"{name} "))


@contextmanager
def serving(path, allow=None, deny=None, **options):
    reports = []
    runs = Follower(path, "cpu", reports.append, allow, deny)
    config = configure(routes.create_app(runs, **options))
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client(listener.getsockname()[1])
        client.runs, client.reports = runs, reports
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            client.send("GET", "/health")
            yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def orders():
    """Three aisles of 12 items. User n has 7 items from aisle n % 3."""
    pick = random.Random(0)
    pairs = [
        (f"u{user}", f"{'abc'[user % 3]}{item}")
        for user in range(60)
        for item in pick.sample(range(12), 7)
    ]
    return pd.DataFrame(pairs, columns=["user", "item"])


@pytest.fixture(scope="session")
def run(orders, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "first"
    Recommender(hidden=16, epochs=2).fit(orders, out=path)
    return path


@pytest.fixture(scope="session")
def other_run(orders, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "second"
    Recommender("itemknn", split="none").fit(orders, out=path)
    return path


@pytest.fixture(scope="session")
def model(run):
    return Recommender.load(run, device="cpu")


@pytest.fixture(scope="module")
def client(run):
    with serving(run) as client:
        yield client


@pytest.fixture
def start(monkeypatch):
    """Starts a server of the test's own, which looks at its path often."""
    monkeypatch.setattr(routes, "POLL_SECONDS", 0.02)
    with ExitStack() as servers:
        yield lambda path, **options: servers.enter_context(serving(path, **options))


@pytest.fixture
def connect():
    return Client


@pytest.fixture
def until():
    """Waits for something that another thread or process is about to make true."""

    def wait(condition):
        for _ in range(3000):
            if condition():
                return
            threading.Event().wait(0.02)
        pytest.fail("It never happened.")

    return wait
