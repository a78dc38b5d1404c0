import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "own-model.md"


@pytest.fixture
def examples():
    """The Python blocks of the page on writing a model."""
    return re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def mine(own_models, examples, tmp_path):
    """The page's model, as mine.py in the working folder."""
    (tmp_path / "mine.py").write_text(examples[0], "utf-8")
    return tmp_path / "mine.py"
