"""Files as databases, spreadsheets, browsers and pandas save them."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.datasets.catalogue import read_catalogue
from tvdiff_pyg.datasets.load import read_source
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings

CASES = Path(__file__).parents[1] / "fixtures" / "cases"


def rows_of(source, **given):
    return read_source(source, DataSettings.parse({"ordered": True, **given}))[1]


def pairs_of(source, **given):
    rows = rows_of(source, **given)
    return [(rows.user_ids[user], rows.item_ids[item]) for user, item in rows.rows.pairs.T]


def moments_of(source, **given):
    moments = (
        datetime.fromtimestamp(time, UTC) for time in rows_of(source, **given).rows.timestamp
    )
    return [moment.isoformat(" ").removesuffix("+00:00") for moment in moments]


@pytest.fixture
def dated(write):
    def dated(*times, header="date"):
        return write(f"user;item;{header}\n" + "".join(f"u;a;{time}\n" for time in times))

    return dated


def test_null_among_numbers_is_missing_unless_a_flag_says_otherwise():
    path = CASES / "sql-nulls.csv"
    for source in (path, pd.read_csv(path, dtype=str, keep_default_na=False)):
        rows = rows_of(source)
        assert {*rows.user_ids, *rows.item_ids}.isdisjoint({"NULL", "\\N"})
        assert pairs_of(source)[:3] == [("101", "7"), ("101", "8"), ("102", "8")]
        assert "missing_ids='none'" in " ".join(rows.notes)
    assert ("NULL", "7") in pairs_of(path, missing_ids="none")
    assert {user for user, _ in pairs_of(path, missing_ids="101,NULL")} >= {"102"}
    assert "101" not in rows_of(path, missing_ids=101).user_ids


@pytest.mark.parametrize(("rows", "is_missing"), [(2, False), (5, True)])
def test_na_among_words_is_missing_only_if_by_far_the_commonest(write, rows, is_missing):
    found = rows_of(write("user,item\nann,a\nann,b\nbob,a\n" + "NA,a\n" * rows))
    assert (found.dropped["no user"], "NA" in found.user_ids) == (rows * is_missing, not is_missing)


def test_error_cells_are_missing(write):
    rows = rows_of(CASES / "error-cells.xlsx")
    assert not any(id_.startswith("#") for id_ in rows.user_ids + rows.item_ids)
    assert rows.dropped.total() > 0
    catalogue = read_catalogue(write("id,title,price\na,#REF!,#DIV/0!\nb,NULL,2\n"), DataSettings())
    assert catalogue.values == {"title": [[], []], "price": [[], ["2"]]}


def test_a_written_list_gives_its_items_in_order():
    first = [("1929", item) for item in ("p33", "p43", "p30", "p39")]
    assert pairs_of(CASES / "list-in-cell.csv")[:4] == first


@pytest.mark.parametrize("cell", ['["9", "7"]', "[9, 7]", "['9' '7']", "[9 7]", "{9,7}", "(9, 7)"])
def test_each_way_to_write_a_list(write, cell):
    assert pairs_of(write(f"user;items\nu;{cell}\nv;[]\n")) == [("u", "9"), ("u", "7")]


def test_a_column_of_lists_in_any_typed_source(write):
    frame = pd.DataFrame({"user": ["u", "v"], "items": [["b, c", "a"], []]})
    as_json = frame.to_json(orient="records")
    for source in (frame, pa.table(frame), write(frame.to_parquet()), write(as_json)):
        assert pairs_of(source) == [("u", "b, c"), ("u", "a")]


def test_ids_in_brackets_are_no_lists(write):
    assert rows_of(write("user,item\nu,[REC]\nu,{AB-12}\n")).item_ids == ["[REC]", "{AB-12}"]


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("millis-and-seconds", "2024-01-01 12:00:00", "2024-01-02 12:00:00"),
        ("seconds-and-millis", "2024-01-01 12:00:00", "2024-01-02 12:00:00"),
        ("time-beside-date", "2024-01-01 00:00:00", "2024-01-02 00:00:00"),
        ("time-beside-order-date", "2024-01-01 00:00:00", "2024-01-02 00:00:00"),
        ("dates-ddmmyyyy", "2023-12-20 00:00:00", "2023-12-21 00:00:00"),
        ("dates-yyyymmddhh", "2023-12-20 09:00:00", "2023-12-21 09:00:00"),
        ("times-dotted", "2024-01-02 00:00:00", "2024-01-03 00:00:00"),
        ("times-hour-24", "2024-01-03 00:00:00", "2024-01-03 10:00:00"),
        ("times-javascript", "2024-01-02 09:00:00", "2024-01-03 09:00:00"),
        ("times-leap-second", "2024-01-03 00:00:00", "2024-01-03 10:00:00"),
        ("times-lower-case", "2024-01-02 10:00:00", "2024-01-03 10:00:00"),
        ("times-rfc2822", "2024-01-02 10:00:00", "2024-01-03 10:00:00"),
    ],
)
def test_a_file_in_order_lies_on_one_timeline(name, first, second):
    moments = moments_of(CASES / f"{name}.csv")
    assert moments[:2] == [first, second]
    assert moments == sorted(moments) and moments[-1] < "2024-03"


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("31/01/2024 2:30 PM", {}),
        ("Wed, 31 Jan 2024 09:30:00 EST", {}),
        ("Wed Jan 31 14:30:00 +0000 2024", {}),
        ("2024-01-31T15:30:00.000+01:00[Europe/Paris]", {}),
        ("20240131T143000Z", {}),
        ("202401311430", {}),
        ("1706711400000000000", {}),
        ("2024-01-31 15:30", {"time_zone": "Europe/Paris"}),
        ("31.01.24 15:30", {"time_zone": "Europe/Paris"}),
        ("31/Jan/2024:15:30:00 +0100", {"time_format": "%d/%b/%Y:%H:%M:%S %z"}),
        ("24|31|01 03:30 PM +0100", {"time_format": "%y|%d|%m %I:%M %p %z"}),
        ("2024-01-31T14:30:00Z", {"time_format": "%Y-%m-%dT%H:%M:%SZ", "time_zone": "Asia/Tokyo"}),
    ],
)
def test_one_instant_in_many_spellings(dated, text, given):
    assert moments_of(dated(text), **given) == ["2024-01-31 14:30:00"]


@pytest.mark.parametrize(
    "odd", ["10:30", "May", "13/13/2024", "2024-01-02 25:00", "1 May 2024 9:00 XYZ"]
)
def test_no_part_of_a_time_is_made_up(dated, odd):
    with pytest.raises(DataError, match=r"row 3, .* cannot be read"):
        rows_of(dated("2024-01-01", odd))


@pytest.mark.parametrize(
    "form", ["{}/{}/2024 2 PM", "{}.{}.24 - 14:00", "{} {}, 2024", "Thu {}-{}-24"]
)
def test_no_date_escapes_the_order_of_its_column(dated, form):
    moments = moments_of(dated(form.format(25, 1), form.format(1, 2)))
    assert [moment[:10] for moment in moments] == ["2024-01-25", "2024-02-01"]


def test_a_week_of_dates_is_not_taken_for_months_though_the_order_would_be_the_same(dated):
    week = dated("9/4/2024", "9/5/2024", "9/8/2024")
    with pytest.raises(DataError, match="more than one way"):
        rows_of(week)
    assert len(rows_of(week, split="leave-last-out")) == 3


def test_advice_for_an_ambiguous_date_works_when_pasted(dated):
    digits, short = dated("01022024", "02012024"), dated("1-2-24 9:00", "2-1-24 9:00")
    for path in (CASES / "times-dotted-ambiguous.csv", digits, short):
        with pytest.raises(DataError, match="more than one way") as error:
            rows_of(path)
        formats = re.findall("time_format='(.*?)'", str(error.value))
        days = {moments_of(path, time_format=form)[0][:10] for form in formats}
        assert days == {"2024-01-02", "2024-02-01"}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("date;time", "2024-01-31;14:30"),
        ("InvoiceTime;InvoiceDate", "2:30:00 PM;31/01/2024"),
        ("order_date;time", "2024-01-31 00:00:00;1899-12-30 14:30:00"),
        ("date;time", "20240131;14:30"),
        ("created_at;time", "2024-01-31 14:30;95"),
        ("date;time", "2024-01-31;1706711400"),
    ],
)
def test_a_clock_beside_the_date_is_read_with_it(dated, header, cells):
    assert moments_of(dated(cells, header=header)) == ["2024-01-31 14:30:00"]


def test_a_till_s_file_has_the_date_first(write):
    path = CASES / "till-no-header.csv"
    assert (pairs_of(path)[0], moments_of(path)[0]) == (("u1", "mug"), "2024-01-01 00:00:00")
    path = write("31/01/2024,14:30,7,8\n")
    assert (pairs_of(path), moments_of(path)) == ([("7", "8")], ["2024-01-31 14:30:00"])


@pytest.mark.parametrize(
    ("name", "first"), [("empty-user-id", "1001.20001"), ("few-user-ids", "m1")]
)
def test_a_visitor_with_no_user_id_has_the_anonymous_one(name, first):
    rows = rows_of(CASES / f"ga4-{name}.csv")
    assert (rows.user_ids[:2], rows.dropped.total()) == ([first, "1002.20002"], 0)
    assert "user_pseudo_id" in " ".join(rows.notes)


@pytest.mark.parametrize("name", ["array.json", "array-one-line.json"])
def test_an_array_of_objects(name):
    pairs = pairs_of(CASES / name)
    assert (len(pairs), pairs[0], pairs[-1]) == (12, ("u1", "mug"), ("u6", "tray"))


def test_whole_ids_saved_as_floats_are_whole(write):
    assert rows_of(CASES / "mixed-float-ids.csv").item_ids == ["12453", "12454"]
    titles = write("item,title\n12453.0,Mug\n")
    given = DataSettings(items=CASES / "catalogue-float-ids.csv", titles=titles, split="none")
    loaded = load_data(CASES / "whole-item-ids.csv", given)
    assert loaded.catalogue == {"brand": [["acorn"], ["acorn"]]}
    assert loaded.data["item"].titles == ["Mug", ""]
    assert rows_of(write("user,item\nu,1\nu,1.0\nu,1.1\n")).item_ids == ["1", "1.0", "1.1"]


@pytest.mark.parametrize("given", [{}, {"list_cols": "tags"}])
def test_commas_separate_tags_and_the_titles_are_kept(given):
    path = CASES / "catalogue-comma-tags.csv"
    catalogue = read_catalogue(path, DataSettings(items=path, **given))
    assert catalogue.values["tags"][0] == ["red", "china", "summer"]
    assert catalogue.titles["mug"] == "Red mug"


def test_a_comma_in_a_few_names_makes_no_list(write):
    brands = ['"Acme, Inc."', "Bolt", "Cog"] * 2
    path = write("id,brand\n" + "".join(f"{at},{brand}\n" for at, brand in enumerate(brands)))
    assert read_catalogue(path, DataSettings()).values["brand"][0] == ["Acme, Inc."]


def test_prices_are_numbers(write):
    catalogue = read_catalogue(CASES / "catalogue-dollar-prices.csv", DataSettings())
    assert catalogue.numbers["price"].tolist() == [12.5, 4, 30, 3.25, 8, 15.75]
    prices = read_catalogue(write("id;price\na;1.234,50 €\nb;NaN\n"), DataSettings()).numbers
    assert prices["price"].tolist() == pytest.approx([1234.5, float("nan")], nan_ok=True)
    weights = rows_of(CASES / "dollar-weights.csv", weight_col="price").rows.weight
    assert weights[:3].tolist() == [12.5, 12.5, 4]


def test_a_description_in_the_log_gives_the_titles(write):
    log = write("user,item,Description\nu,a,Mug\nv,a,damaged\nw,a,Mug \nx,a,Mug\nu,b,\n")
    assert rows_of(log).titles == {"a": "Mug"}
    assert rows_of(log, title_col="none").titles is None
    given = DataSettings(items=write("item,name\na,Red mug\nb,Tea\n"), split="none")
    assert load_data(log, given).data["item"].titles == ["Red mug", "Tea"]
    assert rows_of(write("user,item,title\nu,a,Great\nv,a,Broke\nw,a,Meh\n")).titles is None
