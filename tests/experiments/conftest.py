import random

import pytest

from tvdiff_pyg.experiments import runner


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A file of 60 users in three tastes, each with 8 of its taste's 12 items."""
    chance = random.Random(0)
    pairs = [(u, 12 * (u % 3) + i) for u in range(60) for i in chance.sample(range(12), 8)]
    path = tmp_path_factory.mktemp("data") / "shop.csv"
    path.write_text("user,item\n" + "".join(f"u{user},i{item}\n" for user, item in pairs))
    return path


@pytest.fixture
def no_matplotlib(monkeypatch):
    """Tables must work without it, and are much quicker so."""
    monkeypatch.setattr(runner, "find_spec", lambda name: None)
