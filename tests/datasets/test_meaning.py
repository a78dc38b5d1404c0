"""Returns, clicks, events and dislikes, which are read with no flag."""

import shlex
from pathlib import Path

import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings

CASES = Path(__file__).parents[1] / "fixtures" / "cases"


def loaded(source, **settings):
    return load_data(source, DataSettings.parse(settings))


@pytest.mark.parametrize("split", ["none", "random", "leave-last-out"])
def test_a_return_cancels_as_much_of_the_purchase(load, split):
    result = load(CASES / "returns.csv", split=split)
    assert result.pairs == [("u1", "tea"), ("u4", "pot")]
    assert result.users == ["u1", "u2", "u4"]
    assert result.dropped == {"return": 3, "returned": 2}


def test_a_quantity_is_no_weight_unless_it_is_named():
    assert loaded(CASES / "returns.csv", split="none").train.weight is None


def test_a_later_return_is_not_known_before_the_cut(named, write):
    rows = ["u,mug,2,1", "u,tea,1,2", "u,pot,1,5", "u,jam,3,5", "u,mug,-2,6", "u,pot,-1,7"]
    path = write("\n".join(["user,item,qty,time", *rows, "u,jam,-2,8"]))
    result = loaded(path, test_from="4", weight_col="qty")
    assert named(result, "train") == [("u", "mug"), ("u", "tea")]
    assert named(result, "test") == [("u", "jam")]
    assert result.test.weight.tolist() == [1]
    served = result.train.followed_by(result.test)
    assert [result.ids.items[item] for item in served.item] == ["tea", "jam"]
    assert [result.ids.items[item] for item in served.unwanted[1]] == ["mug", "pot"]


def test_a_threshold_on_quantities_takes_nothing_back(load):
    result = load(CASES / "returns.csv", split="none", min_rating=1)
    assert len(result.pairs) == 4 and result.dropped == {"rating below 1": 3}


@pytest.mark.parametrize(
    ("name", "off", "gone"),
    [("clicked-zero", "rating_col", "mug"), ("events-with-removals", "event_col", "jam")],
)
def test_what_was_not_clicked_or_was_removed_is_no_interaction(load, name, off, gone):
    assert gone not in load(CASES / f"{name}.csv").items
    assert gone in load(CASES / f"{name}.csv", **{off: "none"}).items


def test_the_usual_events_have_their_weights(write):
    kinds = ["View", "wishlist", "add to cart", "begin_checkout", "purchase", "buy"]
    rows = [f"u,{item},{kind}" for item, kind in enumerate(kinds)]
    path = write("\n".join(["user,item,event_type", *rows, "u,5,refund", "u,6,dislike"]))
    train = loaded(path, split="none").train
    assert train.weight.tolist() == [1, 2, 3, 4, 5]
    assert train.unwanted.tolist() == [[0], [5]]


def test_the_advice_for_another_event_works_when_pasted(write, command):
    path = write("user,item,event\nu,a,view\nu,b,zoom in\nu,c,remove_from_cart\n")
    advice = " ".join(command("inspect", path).stderr.split())
    flag = advice[advice.index("--event-weights") : advice.index(". If these")]
    assert shlex.split(flag)[1] == "view=1,zoom in=1,remove_from_cart=0"
    assert command("inspect", path, *shlex.split(flag)).exit_code == 0


def test_a_type_of_something_else_is_no_event(write):
    path = write("user,item,type\nu,a,film\nu,b,series\n")
    assert loaded(path).train.weight is None
    with pytest.raises(DataError, match="no weight for 'film'"):
        loaded(path, event_col="type")


@pytest.mark.parametrize(
    ("name", "settings"),
    [("one-star", {"min_rating": 4}), ("dislike", {}), ("dislike", {"weight_col": "like"})],
)
def test_what_a_user_turned_down_stays_out_of_their_lists(name, settings, tmp_path):
    Recommender("popularity", **settings).fit(CASES / f"{name}.csv", out=tmp_path / "run")
    model = Recommender.load(tmp_path / "run")
    assert {row.item for row in model.recommend("u1")} == {"pot", "jam"}


def test_a_dislike_before_the_cut_is_out_of_the_lists_that_are_judged(write):
    rows = [f"{user},mug,5,1" for user in "abc"] + ["a,tea,5,2", "u,pot,5,2"]
    mrr = [
        Recommender("popularity", min_rating=4, test_from="5")
        .fit(write("\n".join(["user,item,rating,time", *rows, "u,tea,5,6", f"u,mug,1,{time}"])))
        .evaluate()["test"]["mrr@10"]
        for time in (3, 7)
    ]
    assert mrr == [1, 0.5]
