import pytest
from typer.testing import CliRunner

from tvdiff_pyg.cli.commands import make_app
from tvdiff_pyg.datasets import RATES, load_data
from tvdiff_pyg.settings import DataSettings


class Loaded:
    """A load's result, with its pairs in the source's own ids."""

    def __init__(self, loaded):
        self.data, self.dropped = loaded.data, loaded.dropped
        self.test_is_history = loaded.test_is_history
        self.notes = " ".join(loaded.notes)
        self.users, self.items = self.data["user"].ids, self.data["item"].ids
        self.train = self._named(self.data[RATES].edge_index)
        self.test = self._named(self.data[RATES].edge_label_index)
        self.pairs = sorted(self.train + self.test)

    def _named(self, index):
        return [(self.users[user], self.items[item]) for user, item in index.t().tolist()]


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Save text or bytes exactly as given, in a folder of their own."""

    def write(content, name="data.csv"):
        path = tmp_path_factory.mktemp("data") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def load():
    return lambda source, **settings: Loaded(load_data(source, DataSettings.parse(settings)))


@pytest.fixture(scope="session")
def command():
    """Run the CLI in this process."""
    return lambda *arguments: CliRunner().invoke(make_app(), list(map(str, arguments)))


@pytest.fixture(scope="session")
def read(write, load):
    """Load a file that has this content."""
    return lambda content, **settings: load(write(content), **settings)


@pytest.fixture(scope="session")
def named():
    """Training or test rows as (user, item), in the source's own ids and in their order."""

    def named(loaded, part):
        users, items = loaded.data["user"].ids, loaded.data["item"].ids
        rows = getattr(loaded, part).edge_index.t().tolist()
        return [(users[user], items[item]) for user, item in rows]

    return named
