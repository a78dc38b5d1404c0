import re
import sys
from pathlib import Path

import pytest

from tvdiff_pyg import models, settings
from tvdiff_pyg.settings import plugins

PAGE = Path(__file__).parents[2] / "docs" / "own-model.md"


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
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def examples():
    """The Python blocks of the page on writing a model."""
    return re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def mine(own_models, examples, tmp_path):
    """The page's model, as mine.py in the working folder."""
    (tmp_path / "mine.py").write_text(examples[0], "utf-8")
    return tmp_path / "mine.py"
