import json
import os
import sys
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from tvdiff_pyg import models, settings
from tvdiff_pyg.cli.commands import make_app
from tvdiff_pyg.settings import plugins

# One thread each keeps parallel workers, and the processes they start, out of each other's way.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return torch.device(request.param)


@pytest.fixture
def random_rows():
    """Makes 0/1 rows, of which the first is empty and the last column is unused."""

    def make(rows, columns, density=0.3):
        dense = (torch.rand(rows, columns) < density).float()
        dense[0], dense[:, -1] = 0, 0
        return dense

    return make


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process. It must succeed, unless `ok=False` says that it must fail."""
    app = make_app()

    def run(*arguments, ok=True):
        result = CliRunner().invoke(app, [str(part) for part in arguments], catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        return result

    return run


@pytest.fixture(scope="session")
def cli_json(cli):
    return lambda *arguments: json.loads(cli(*arguments, "--json").stdout)


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """The folder of real benchmarks, with an empty cache."""
    folder = os.environ.get("TVDIFF_DATA_MIRROR")
    if not folder:
        pytest.skip("needs the real benchmarks: set TVDIFF_DATA_MIRROR")
    monkeypatch.setenv("TVDIFF_DATA_DIR", str(tmp_path / "cache"))
    return Path(folder)


@pytest.fixture
def own_models(tmp_path, monkeypatch):
    """Works in an empty folder, and afterwards forgets the models that the test registered."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(plugins, "_plugin_of", {})
    monkeypatch.delenv("TVDIFF_PLUGINS", raising=False)
    built_in = set(settings.MODELS)
    yield
    for table in (settings.MODELS, models.MODELS, plugins.OUTSIDE_MODELS):
        for name in table.keys() - built_in:
            del table[name]
    plugins.OUTSIDE_SIGNALS.clear()
    plugins.OUTSIDE_METRICS.clear()
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
