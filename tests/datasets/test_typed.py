"""Sources whose columns have types: Parquet, Arrow, polars, pandas and workbooks."""

import io
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tvdiff_pyg.errors import DataError, SettingsError


def as_parquet(table):
    content = io.BytesIO()
    pq.write_table(table, content)
    return content.getvalue()


@pytest.fixture(params=["parquet", "arrow", "pandas"])
def users_of(request, read, load):
    def users_of(ids):
        table = pa.table({"user": ids, "item": ["a"] * len(ids)})
        if request.param == "parquet":
            return read(as_parquet(table)).users
        return load(table if request.param == "arrow" else table.to_pandas()).users

    return users_of


def test_decimal_ids_lose_only_their_padding(users_of):
    ids = ["0", "1", "100", "100000000000000000001", "1.05"]
    assert users_of(pa.array([*map(Decimal, ids), None], pa.decimal128(38, 10))) == ids
    assert users_of(pa.array([Decimal(100)], pa.decimal128(9, 0))) == ["100"]


def test_binary_ids_are_text_or_refused(users_of):
    assert users_of(pa.array([b"a\\b", "café".encode(), None])) == ["a\\b", "café"]
    with pytest.raises(DataError, match="bytes that are not UTF-8"):
        users_of(pa.array([b"\xff\xfe"]))


def test_the_widest_decimals_and_whole_floats_keep_their_digits(users_of):
    wide = pa.array([Decimal(10**45 + n) for n in range(2)], pa.decimal256(50, 0))
    assert users_of(wide) == [str(10**45), str(10**45 + 1)]
    assert users_of(pa.array([7.0, 123456789012345.0, None])) == ["7", "123456789012345"]


@pytest.mark.parametrize(
    "form",
    [lambda t: t, lambda t: t.to_batches()[0], lambda t: t.to_reader(), pl.DataFrame, pl.LazyFrame],
)
def test_arrow_and_polars_keep_their_types(load, form):
    table = pa.table(
        {
            "user": [2**53 + 1, 2**53 + 1, 2**53 + 1, None],
            "item": pa.array(["007", "7", "c", "c"]).dictionary_encode(),
            "rating": pa.array([0.7, 0.9, 0.1, 1], pa.float32()),
            "time": pa.array([3, 1, 4, None], pa.timestamp("ms", "Europe/Paris")),
            "tags": [["x"], [], None, []],
        }
    )
    loaded = load(form(table), min_rating=0.7, split="leave-last-out")
    assert (loaded.train, loaded.test) == ([(str(2**53 + 1), "7")], [(str(2**53 + 1), "007")])
    assert loaded.dropped == {"no user": 1, "rating below 0.7": 1}


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "orders.xlsx")
        return tmp_path / "orders.xlsx"

    return save


def test_a_workbook_keeps_its_types(workbook, load):
    path = workbook(
        Orders=[
            ["Orders, by customer"],
            [],
            ["CustomerID", "StockCode", "Date", "Quantity", "Description"],
            [17850.0, "007", datetime(2024, 2, 1, 9, 30), 2.5, 'Mug, "big"\nand blue'],
            [17850, 7, datetime(2024, 1, 2), 1],
            [],
            [None, 7, datetime(2024, 1, 2), 1],
            [17850, 8, datetime(2024, 3, 2), -1],
        ]
    )
    loaded = load(path, split="leave-last-out", min_rating=1, title_col="Description")
    assert (loaded.train, loaded.test) == ([("17850", "7")], [("17850", "007")])
    assert loaded.dropped == {"no user": 1, "rating below 1": 1}
    assert loaded.data["item"].titles == ["", 'Mug, "big"\nand blue']
    assert "fewer than" not in loaded.notes
    with pytest.raises(SettingsError, match="leave out sep"):
        load(path, sep=";")


def test_other_sheets_are_named_and_can_be_chosen(workbook, load):
    path = workbook(Old=[["user", "item"], [1, "a"]], New=[["user", "item"], [2, "b"]])
    assert load(path).pairs == [("1", "a")]
    assert "sheet='New'" in load(path).notes
    assert load(path, sheet="New").pairs == [("2", "b")]
    with pytest.raises(DataError, match="no sheet 'Older', only 'Old', 'New'"):
        load(path, sheet="Older")
    with pytest.raises(DataError, match="sheet='Data'") as error:
        load(workbook(Cover=[["Report"]], Data=[["user", "item"], [2, "b"]]))
    assert "sep=" not in str(error.value)


def test_a_missing_extra_is_named(workbook, load, monkeypatch):
    monkeypatch.setattr("tvdiff_pyg.extras.find_spec", lambda module: None)
    with pytest.raises(SettingsError, match=r"\[xlsx\]"):
        load(workbook(Orders=[]))


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_sqlite_file_is_named(tmp_path, read, encoding):
    with closing(sqlite3.connect(tmp_path / "shop")) as database:
        database.execute("CREATE TABLE orders (user, item)")
    with pytest.raises(DataError, match="is a SQLite database"):
        read("user,item\n1,a\n", titles=tmp_path / "shop", encoding=encoding)


def test_half_an_emoji_is_refused_in_an_id_and_replaced_in_a_title(read):
    with pytest.raises(DataError, match=r"row 1, column 'user' .* lone surrogate"):
        read('{"user": "a\\ud83d", "item": 1}')
    loaded = read('{"user": "\\ud83d\\ude00", "item": 1, "title": "Mug\\ud83d"}', title_col="title")
    assert (loaded.users, loaded.data["item"].titles) == (["😀"], ["Mug?"])
