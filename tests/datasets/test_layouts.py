"""Baskets, wide tables, lists in a cell, and labels."""

import numpy as np
import pandas as pd
import pytest

from tvdiff_pyg.errors import SettingsError

WIDE_PAIRS = [("ann", "A"), ("ann", "C"), ("bob", "B")]


@pytest.mark.parametrize("sep", [",", ";", "\t"])
def test_a_basket_is_a_user_named_by_its_row(read, sep):
    content = "whole milk\ngreen tea\nwhole milk,jam,jam\n".replace(",", sep)
    loaded = read(content, layout="baskets")
    assert loaded.pairs == [
        ("1", "whole milk"),
        ("2", "green tea"),
        ("3", "jam"),
        ("3", "whole milk"),
    ]
    assert loaded.dropped == {"repeat of a pair": 1}


def test_baskets_under_a_header(read):
    assert read("Item1,Item2\ntea,jam\n", layout="baskets", header=True).items == ["jam", "tea"]


@pytest.mark.parametrize(
    ("content", "dropped"),
    [
        ("User,A,B,C\nann,5,,3\nbob,,4,\n", {}),
        (",A,B,C\nann,5.0,NaN,3.0\nbob,NA,4.0,\n", {}),
        ("Ratings\n\nname;A;B;C\nann;x;;x\nbob;;x;\n", {}),
        ("id,A,B,C\nann,1,0,1\nbob,0.0,1,False\n", {"stored zero": 3}),
        ("A,B,C,user_id\n5,,3,ann\n,4,,bob\n", {}),
    ],
)
def test_a_wide_table_has_a_pair_for_each_filled_cell(read, content, dropped):
    loaded = read(content, layout="wide")
    assert (loaded.pairs, loaded.dropped) == (WIDE_PAIRS, dropped)


def test_a_wide_table_s_cells_are_ratings(read):
    loaded = read("A,who,B\n5,ann,3\n,bob,4\n", layout="wide", user_col="who", min_rating=4)
    assert (loaded.pairs, loaded.dropped) == ([("ann", "A"), ("bob", "B")], {"rating below 4": 1})


def test_a_pivot_keeps_its_users(load, read):
    pivot = pd.DataFrame({"A": [5, np.nan], "B": [np.nan, 4], "C": [3, np.nan]}, ["ann", "bob"])
    assert load(pivot, layout="wide").pairs == WIDE_PAIRS
    assert read(pivot.rename_axis("user").to_parquet(), layout="wide").pairs == WIDE_PAIRS
    assert read(pivot.to_parquet(), layout="wide").pairs == WIDE_PAIRS


@pytest.mark.parametrize(
    ("content", "sep"),
    [
        ("user\titems\n1\ta  b\n2\t\n3\tb\n", "space"),
        ("1,a|b|\n2,\n3,b\n", "|"),
        ("1,a;b\n2,\n3,b\n", ";"),
        ('user,items\n1,"a, b"\n2,\n3,b\n', ","),
        ('{"user": 1, "item": "a b"}\n{"user": 2}\n{"user": 3, "item": "b"}', "space"),
    ],
)
def test_a_cell_may_list_several_items(read, content, sep):
    loaded = read(content, item_sep=sep)
    assert (loaded.pairs, loaded.dropped) == ([("1", "a"), ("1", "b"), ("3", "b")], {"no item": 1})


def test_listed_items_share_their_row_s_time_and_rating(read):
    content = "user,item,rating,time\nu,a b,5,1\nu,c d,5,2\nu,e f,1,3\n"
    loaded = read(content, item_sep="space", split="time", min_rating=2)
    assert (loaded.test, loaded.dropped) == ([("u", "c"), ("u", "d")], {"rating below 2": 2})


@pytest.mark.parametrize(
    "settings",
    [
        {"layout": "wide", "item_col": "a"},
        {"layout": "baskets", "min_rating": 1},
        {"layout": "baskets", "split": "time"},
        {"escape": ","},
        {"sheet": "Orders"},
    ],
)
def test_options_that_cannot_apply_are_refused(read, settings):
    with pytest.raises(SettingsError):
        read("user,item\n1,a\n", **settings)


@pytest.mark.parametrize("name", ["label:float", "Label"])
@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("1", "-1"), ("true", "false")]
)
def test_negative_examples_are_not_interactions(read, name, yes, no):
    rows = "".join(f"u{u}\ti{i}\t{yes if u == i else no}\n" for u in range(3) for i in range(3))
    loaded = read(f"user_id:token\titem_id:token\t{name}\n{rows}")
    assert loaded.pairs == [("u0", "i0"), ("u1", "i1"), ("u2", "i2")]
    assert loaded.dropped == {"negative example": 6}


def test_labels_go_with_ratings_times_and_a_test_file(read, write):
    content = "user,item,rating,label,time\nu,a,5,0,9\nu,b,5,1,2\nu,c,1,1,3\nu,d,5,1,1\nv,a,5,1,1\n"
    loaded = read(content, min_rating=2, split="leave-last-out")
    assert loaded.test == [("u", "b")]
    assert loaded.dropped == {"negative example": 1, "rating below 2": 1}
    loaded = read(content, test=write("user,item,label\nv,b,1\nv,c,0\n"))
    assert (loaded.test, loaded.dropped["test: negative example"]) == ([("v", "b")], 1)


@pytest.mark.parametrize("other", ["2", "Motown"])
def test_any_other_label_drops_nothing(read, other):
    rows = "".join(f"u,{item},0\n" for item in range(600))
    loaded = read(f"user,item,label\n{rows}u,last,{other}\n")
    assert (len(loaded.pairs), loaded.dropped) == (601, {})
