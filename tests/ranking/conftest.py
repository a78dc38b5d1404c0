import shutil

import pytest

from tests.ranking import kits
from tvdiff_pyg.ranking.stored import load_index
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.training import train


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    return kits.write_catalogue(tmp_path_factory.mktemp("data") / "items.csv")


@pytest.fixture(scope="session")
def run(catalogue, tmp_path_factory):
    """The default model, on data that suits every signal."""
    settings = kits.SMALL | {"items": catalogue}
    return train(kits.lines(), settings, tmp_path_factory.mktemp("runs") / "kits")


@pytest.fixture
def copy(run, tmp_path):
    return RunFolder(shutil.copytree(run.path, tmp_path / "run"))


@pytest.fixture(scope="session")
def pipeline(run):
    return load_index(run)[0]


@pytest.fixture(scope="session")
def histories(run):
    return load_index(run)[1].histories
