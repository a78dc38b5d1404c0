from types import SimpleNamespace

import pytest

from tests.timed_shop import DAY, START, orders, write_catalogue
from tvdiff_pyg import Recommender
from tvdiff_pyg.training import train

SMALL = {"hidden": 16, "epochs": 4, "candidates": 30, "learning_rate": 0.02, "device": "cpu"}


@pytest.fixture(scope="session")
def weeks():
    """The shop's first 85 days, the 7 after them, the last 8, and all of them."""
    rows = orders().sort_values("timestamp", kind="stable")
    day = (rows.timestamp - START) / DAY
    first, second = rows[day < 85], rows[(day >= 85) & (day < 92)]
    return SimpleNamespace(first=first, second=second, third=rows[day >= 92], all=rows)


@pytest.fixture(scope="session")
def deployed(weeks, tmp_path_factory):
    """A run with times, weights, repeats, a catalogue and a ranker."""
    folder = tmp_path_factory.mktemp("deployed")
    catalogue = write_catalogue(folder / "items.csv")
    settings = {"deploy": True, "repeats": True, "weight_col": "amount", "items": catalogue}
    run = train(weeks.first, SMALL | settings, folder / "run")
    assert run.result().ranked
    catalogue.unlink()
    return run


@pytest.fixture
def lists():
    def of(run):
        model = Recommender.load(run.path, device="cpu")
        return {user: model.recommend(user, 5) for user in model.users[::25]}

    return of


@pytest.fixture
def contents():
    return lambda run: {file.name: file.read_bytes() for file in run.path.iterdir()}


@pytest.fixture
def write(tmp_path):
    def to_file(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
        return tmp_path / name

    return to_file
