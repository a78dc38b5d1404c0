import csv
import io
import random

import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.serving import torch_model

SMALL = {"hidden": 16, "epochs": 2}


@pytest.fixture(scope="session")
def write_pairs(tmp_path_factory):
    def write(pairs):
        path = tmp_path_factory.mktemp("data") / "orders.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("user", "item"), *pairs])
        return path

    return write


@pytest.fixture(scope="session")
def train_on(write_pairs, tmp_path_factory):
    """From each user's items to the folder of a small run that holds nothing out."""

    def train(histories, model="tvdiff"):
        pairs = [(user, item) for user, items in histories.items() for item in items]
        run = tmp_path_factory.mktemp("runs") / "run"
        settings = SMALL if model == "tvdiff" else {}
        Recommender(model, split="none", **settings).fit(write_pairs(pairs), out=run)
        return run

    return train


@pytest.fixture(scope="session")
def pairs():
    """Three aisles of 12 items. User n has 7 items from aisle n % 3."""
    pick = random.Random(0)
    return [
        (f"u{user}", f"{'abc'[user % 3]}{item}")
        for user in range(90)
        for item in pick.sample(range(12), 7)
    ]


@pytest.fixture(scope="session")
def run(pairs, write_pairs, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "shop"
    Recommender(hidden=32, epochs=15, batch_size=16, learning_rate=0.01, split="random").fit(
        write_pairs(pairs), out=path
    )
    return path


@pytest.fixture(scope="session")
def model(run):
    return Recommender.load(run)


@pytest.fixture(scope="session")
def train_tvdiff(pairs, write_pairs, tmp_path_factory):
    def train(**settings):
        path = tmp_path_factory.mktemp("runs") / "shop"
        Recommender(**SMALL, split="random", **settings).fit(write_pairs(pairs), out=path)
        return path

    return train


@pytest.fixture(scope="session")
def torch_run(train_tvdiff):
    """With neither a ranker nor a blend it has no index, and torch scores every item."""
    return train_tvdiff(filter_weight=0, neighbor_weight=0)


@pytest.fixture(scope="session")
def chained_run(train_tvdiff):
    """Its index needs the model, since plain arrays cannot take two steps."""
    return train_tvdiff(filter_weight=0.3, inference_steps=2)


@pytest.fixture(scope="session")
def indexed_run(train_tvdiff):
    return train_tvdiff(filter_weight=0.3, inference_steps=1)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(torch_model, "rows_per_block", lambda _: 3)
    monkeypatch.setattr(Pipeline, "block_rows", 3)


@pytest.fixture(scope="session")
def rows(cli):
    """Runs a command for CSV, and returns its rows and its notes."""

    def ask(*arguments):
        result = cli(*arguments, "--format", "csv")
        return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr

    return ask
