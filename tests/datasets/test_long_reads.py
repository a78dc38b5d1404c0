import gzip
import re

import numpy as np
import pandas as pd
import pytest

from tvdiff_pyg import progress
from tvdiff_pyg.cli import task_bar
from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.errors import DataError

BLANK_LINES = gzip.compress(b"user,item\n1,a\n" + b"\n" * 200_000)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_only_the_cli_shows_a_long_read(suffix, load, command, monkeypatch, capfd, tmp_path):
    frame = pd.DataFrame({"user": np.arange(300_000) % 999, "item": np.arange(300_000) % 1000})
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"log.{suffix}", index=False)
    monkeypatch.setattr(progress, "REPORT_SECONDS", 0)
    monkeypatch.setattr(task_bar, "QUIET_SECONDS", 0)
    result = command("inspect", path, "--json")
    assert re.search(rf"Reading {re.escape(str(path))}: \d\d% done, 0:00:\d\d left", result.stderr)
    assert "% done" not in result.stdout
    load(path)
    assert capfd.readouterr() == ("", "")


def test_blank_lines_count_towards_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 100_000)
    with pytest.raises(DataError, match="limit of 100,000 lines"):
        read(BLANK_LINES)


@pytest.mark.parametrize("start", ["user,item", "1,2"])
@pytest.mark.parametrize("above", ["", "Report\n"])
def test_the_limit_on_columns_is_stated(read, start, above):
    with pytest.raises(DataError, match="100,002 columns, which is over the limit of 100,000"):
        read(above + start + ",x" * 100_000 + "\n")


def test_a_list_of_items_may_be_longer_than_a_table_is_wide(read, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 3)
    assert len(read("0 1 2 3 4 5\n1 2\n").pairs) == 6
