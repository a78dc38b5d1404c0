"""A later file is read as the first was, and only its new rows count."""

from datetime import UTC, datetime

import pandas as pd
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import train, update


@pytest.fixture
def updated(write, tmp_path):
    def both(first, later, given=None, **settings):
        settings = {"model": "popularity", "split": "none"} | settings
        old = train(write("first.csv", *first), settings, tmp_path / "old")
        source = write("later.csv", *later) if isinstance(later, list) else later
        return update(old.path, source, tmp_path / "new", given)

    return both


def rows_of(run):
    data = TrainedRun.load(run.path).data
    users, items = data.served_rows.edge_index.tolist()
    return [f"{data.ids.users[u]} {data.ids.items[i]}" for u, i in zip(users, items, strict=True)]


def times_of(run):
    return TrainedRun.load(run.path).data.served_rows.time.tolist()


ODD = {"user_col": "who", "item_col": "what", "rating_col": "n", "min_rating": 3, "sep": "::"}


def test_columns_and_filters_are_remembered(updated):
    run = updated(["what::who::n", "x::a::5"], ["n::who::what", "4::b::y", "1::c::z"], **ODD)
    assert rows_of(run) == ["a x", "b y"] and run.manifest().data.dropped == {"rating below 3": 1}


def test_a_frame_may_follow_a_file(updated):
    frame = pd.DataFrame({"who": ["b"], "what": ["y"], "n": [4]})
    assert rows_of(updated(["what::who::n", "x::a::5"], frame, **ODD)) == ["a x", "b y"]


def test_a_flag_overrides_and_is_remembered_in_turn(updated):
    run = updated(["what::who::n", "x::a::5"], ["what;who;n", "y;b;5"], {"sep": ";"}, **ODD)
    assert rows_of(run) == ["a x", "b y"] and run.manifest().config.data.sep == ";"


@pytest.mark.parametrize(("last", "month", "day"), [("01/31/2024", 2, 3), ("31/01/2024", 3, 2)])
def test_one_day_is_read_in_the_first_files_order(last, month, day, updated):
    first = ["user,item,date", "a,x,01/01/2024", f"b,x,{last}"]
    run = updated(first, ["user,item,date", "a,y,02/03/2024"], ordered=True)
    assert times_of(run)[-1] == datetime(2024, month, day, tzinfo=UTC).timestamp()


def test_a_date_that_nothing_settles_is_refused(updated):
    with pytest.raises(DataError, match="more than one way"):
        first = ["user,item,date", "a,x,2024-01-01"]
        updated(first, ["user,item,date", "a,y,02/03/2024"], ordered=True)


def test_a_late_row_takes_its_place_and_an_impossible_one_is_dropped(updated):
    first = ["user,item,date", "a,x,2024-01-01", "a,z,2024-01-03"]
    later = ["user,item,date", "a,y,2024-01-02", "a,v,2999-01-01", "a,w,2999-01-02"]
    assert rows_of(updated(first, later, ordered=True)) == ["a x", "a y", "a z"]


def test_equal_rows_count_as_often_as_they_are_new(updated):
    head, row = "user,item,time,n", "a,x,10,1"
    later = [head, row, row, row, "a,x,10,2", "a,x,11,1"]
    run = updated([head, row, row], later, ordered=True, repeats=True, weight_col="n")
    assert (run.result().update.seen_rows, times_of(run)) == (2, [10, 10, 10, 10, 11])


def test_without_times_new_rows_come_last(updated):
    run = updated(["user,item", "a,z", "a,y"], ["user,item", "a,y", "a,x", "a,b"], ordered=True)
    assert rows_of(run) == ["a z", "a y", "a x", "a b"]


def test_a_run_that_holds_ids_as_floats_keeps_them(write, tmp_path, monkeypatch):
    items = write("items.csv", "item,title,price", "1.0,Mug,3", "2.0,Tea,4")
    with monkeypatch.context() as patch:  # as in runs of formats 1 and 2
        patch.setattr("tvdiff_pyg.datasets.files.ids._without_point_zero", list)
        settings = {"model": "popularity", "split": "none", "items": items}
        old = train(write("first.csv", "user,item", "7.0,1.0"), settings, tmp_path / "old")
    given = {"items": write("newer.csv", "item,title,price", "1.0,Cup,3", "2.0,Tea,5")}
    run = update(old.path, write("later.csv", "user,item", "7.0,2.0"), tmp_path / "new", given)
    assert rows_of(run) == ["7.0 1.0", "7.0 2.0"]
    assert TrainedRun.load(run.path).data.ids.titles == ["Cup", "Tea"]
    named = Recommender.load(old.path, titles=write("titles.csv", "item,title", "1,Pot"))
    assert named.titles["1.0"] == "Pot"


def test_null_is_missing_in_a_few_new_rows_unless_the_run_has_it(updated):
    first, later = ["user,item", "ann,x", "bob,x", "NA,y"], ["user,item", "NULL,x", "ann,y", "NA,x"]
    assert sorted(rows_of(updated(first, later))) == ["NA x", "NA y", "ann x", "ann y", "bob x"]


def test_a_basket_is_known_by_its_items_and_not_by_its_line(updated):
    run = updated(["x,y", "y,z"], ["v,w", "z,y"], layout="baskets")
    assert rows_of(run) == ["1 x", "1 y", "2 y", "2 z", "3 v", "3 w"]


def test_short_lists_are_still_lists(updated):
    first = [" ".join(map(str, [user, *range(10, 12 + user)])) for user in range(1, 9)]
    assert rows_of(updated(first, ["9 10 11"]))[-2:] == ["9 10", "9 11"]


def test_minimum_counts_take_old_and_new_rows_together(updated):
    first = ["user,item", "a,x", "a,y", "b,x"]
    run = updated(first, [*first, "a,z", "c,x", "c,y", "d,w"], min_user_items=2)
    assert rows_of(run) == ["a x", "a y", "a z", "c x", "c y"]
    assert run.ids().users == ["a", "c"] and "w" not in run.ids().items


def test_titles_are_kept_and_added(updated):
    first, later = ["user,item,name", "a,x,Ex"], ["user,item,name", "a,x,Other", "a,y,Why"]
    assert updated(first, later, title_col="name").ids().titles == ["Ex", "Why"]


def test_a_titles_file_has_the_last_word(updated, write):
    titles = write("titles.csv", "item,title", "x,Ex", "y,Why")
    run = updated(["user,item", "a,x"], ["user,item", "a,y"], {"titles": titles})
    assert run.ids().titles == ["Ex", "Why"]


@pytest.mark.parametrize(
    ("later", "given", "error", "message"),
    [
        (["user,item", "a,y"], {}, DataError, "have times"),
        (["user,item,time"], {}, DataError, "no rows"),
        (["user,item,time,n", "a,y,2,1"], {"weight_col": "n"}, DataError, "no weights"),
        ([], {"items": "items.csv"}, SettingsError, "no catalogue"),
        ([], {"min_rating": 2}, SettingsError, "keeps the run's min_rating"),
        ([], {"user_column": "u"}, SettingsError, "user_col"),
    ],
)
def test_what_does_not_fit_the_run_is_refused(later, given, error, message, updated, tmp_path):
    with pytest.raises(error, match=message):
        updated(["user,item,time", "a,x,1"], later, given, ordered=True)
    assert not (tmp_path / "new").exists()
