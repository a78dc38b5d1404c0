import gzip

import pandas as pd
import pytest

from tvdiff_pyg.datasets.files import limits, progress
from tvdiff_pyg.errors import DataError

BLANK_LINES = gzip.compress(b"user,item\n1,a\n" + b"\n" * 200_000)


@pytest.mark.parametrize(
    "content",
    [BLANK_LINES, pd.DataFrame({"user": [1], "item": [2]}).to_parquet()],
    ids=["gz", "pq"],
)
def test_only_the_cli_shows_a_long_read(content, write, load, command, monkeypatch, capfd):
    path = write(content)
    monkeypatch.setattr(progress, "QUIET_SECONDS", float("inf"))
    assert "so far" not in command("inspect", path).stderr
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    result = command("inspect", path, "--json")
    assert f"Reading {path}: " in result.stderr
    assert "so far" not in result.stdout
    load(path)
    assert capfd.readouterr() == ("", "")


def test_train_shows_a_long_read(write, command, monkeypatch, tmp_path):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    result = command("train", write(BLANK_LINES), "--model", "popularity", "--out", tmp_path / "r")
    assert "200,002 rows so far (100%)" in result.stderr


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
