"""Faults that users of other recommender libraries have met."""

import json

import pytest
from typer.testing import CliRunner

from tvdiff_pyg.cli.commands import make_app


def inspect(*arguments):
    return CliRunner().invoke(make_app(), ["inspect", *map(str, arguments)])


def test_ids_that_are_equal_as_numbers_stay_apart(write):
    path = write("user,item\n007,a\n7,a\n1e5,a\n100000,a\n")
    summary = json.loads(inspect(path, "--json").stdout)
    assert summary["users"] == 4
    assert summary["first_users"] == ["7", "007", "100000", "1e5"]
    assert "7, 007, 100000, 1e5" in inspect(path).stdout


def test_huge_ids_survive_a_blank_cell(write):
    path = write("user,item\n9007199254740993,a\n9007199254740992,a\n,a\n")
    summary = json.loads(inspect(path, "--json").stdout)
    assert summary["first_users"] == ["9007199254740992", "9007199254740993"]
    assert (summary["rows"], summary["interactions"], summary["dropped"]) == (3, 2, {"no user": 1})
    assert "Dropped: no user" in inspect(path).stdout


def test_words_for_nothing_are_ids_where_none_stands_out(read):
    loaded = read("user,item\n1,NA\n1,null\n1,None\n1,nan\n1,\n")
    assert sorted(loaded.items) == ["NA", "None", "nan", "null"]
    assert loaded.dropped == {"no item": 1}


@pytest.mark.parametrize(
    "content",
    [
        "0 10 11 12\n1\n2 11\n",
        "\ufeff0 10 11 12 \r\n1 \r\n2 11 \r\n",
        "0\t10\t11\t12\t\n1\t\n2\t11\t\n",
    ],
)
def test_adjacency_line_with_no_items(read, content):
    loaded = read(content)
    assert loaded.pairs == [("0", "10"), ("0", "11"), ("0", "12"), ("2", "11")]
    assert loaded.dropped == {"no item": 1}


@pytest.mark.parametrize("header", ["user,item\r\n", "user,item,\r\n", ""])
def test_trailing_separators_leave_the_columns_in_place(read, header):
    loaded = read(f"\ufeff{header}1,a,\r\n2,b,\r\n")
    assert (loaded.pairs, loaded.dropped) == ([("1", "a"), ("2", "b")], {})


def test_repeats_are_merged_before_the_split(read):
    loaded = read("user,item\n" + "".join(f"u,{item}\n" for item in range(10)) * 3)
    assert (len(loaded.train), len(loaded.test), len(set(loaded.pairs))) == (8, 2, 10)
    assert loaded.dropped == {"repeat of a pair": 20}


@pytest.mark.parametrize("split", ["time", "leave-last-out"])
@pytest.mark.parametrize(("late", "early"), ["ab", "ba"])
def test_times_a_minute_apart(read, split, late, early):
    loaded = read(f"user,item,time\nu,{late},1700000060\nu,{early},1700000000\n", split=split)
    assert loaded.test == [("u", late)]


def test_a_third_column_of_an_unknown_name_is_read_only_when_asked(write, load):
    name = "engaged"
    path = write(f"user,item,{name}\n1,a,1\n1,b,0\n2,a,0\n2,b,1\n")
    note = inspect(path).stderr
    assert f"Ignored column '{name}'" in note
    assert "2 rows where it is zero or negative" in note
    assert "--min-rating" in note

    loaded = load(path, min_rating=1, rating_col=name)
    assert (loaded.pairs, loaded.dropped) == ([("1", "a"), ("2", "b")], {"rating below 1": 2})
    assert "Ignored" not in loaded.notes


def test_an_edited_file_is_read_afresh(write, load):
    path = write("user,item\n1,a\n")
    assert load(path).items == ["a"]
    path.write_text("user,item\n1,b\n")
    assert load(path).items == ["b"]


def test_flags_reach_the_reader(write):
    path = write("x\né~ann~5\nb~bob~1\n".encode("cp1252"))
    flags = "--sep ~ --encoding cp1252 --no-header --skip-rows 1 --user-col 2 --item-col 1"
    result = inspect(path, *flags.split(), "--min-rating", "2", "--json")
    summary = json.loads(result.stdout)
    assert (summary["first_users"], summary["first_items"]) == (["ann"], ["é"])


def test_a_bad_file_is_one_message_on_stderr(write):
    result = inspect(write("a,b\n1,2\n"), "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Its columns are 'a', 'b'" in result.stderr


def test_ids_are_shown_as_text(write):
    shown = inspect(write("user,item\n[/tmp/x],\x1b[31mred\n")).stdout
    assert "[/tmp/x]" in shown
    assert "\x1b" not in shown
