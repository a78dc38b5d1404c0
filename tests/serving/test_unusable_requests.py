"""Requests that the model cannot answer as they are put."""

import re
from collections import Counter

import pytest
import scipy.sparse

from tvdiff_pyg import Recommender, TVDiffError
from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.serving import ServingWarning

# The last two rows are the test window: "late" is never trained on, and "new" has nothing else.
TIMED = "u,a,1 u,z,2 v,z,3 v,b,4 w,z,5 w,b,6 x,z,7 x,a,7 u,late,8 new,late,9"
RATED = "user,item,rating\na,x,5\na,y,5\nb,x,5\nb,z,5\nlow,x,1\nlow,y,2\n"


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "orders.csv"
    path.write_text("\n".join(["user,item,time", *TIMED.split()]))
    return lambda name: Recommender(name, split="time", epochs=1, protocol="paper").fit(path)


def listed(records):
    return [(row.item, row.source) for row in records]


@pytest.mark.parametrize("name", ["tvdiff", "itemknn"])
def test_a_basket_of_untrained_items_gets_the_policy(timed, name):
    model = timed(name)
    with pytest.raises(ServingError, match=r"nothing about 'late'.*unknown='popularity'"):
        model.recommend_basket("late")
    with pytest.warns(ServingWarning, match="Skipped"):
        assert model.recommend_basket("late", unknown="skip") == []
    with pytest.warns(ServingWarning, match="most popular items instead"):
        fallback = model.recommend_basket("late", unknown="popularity")
    assert listed(fallback) == [(item, "popularity") for item in "zab"]
    assert sorted(listed(model.recommend_basket(["late", "z"]))) == [("a", "model"), ("b", "model")]


@pytest.mark.parametrize("name", ["itemknn", "bpr-mf"])
@pytest.mark.parametrize("policy", ["error", "popularity"])
def test_a_user_of_untrained_items_is_named_and_gets_the_fallback(timed, name, policy):
    with pytest.warns(ServingWarning, match=r"most popular items instead.*1 user \('new'\)"):
        found = list(timed(name).stream(unknown=policy))
    assert listed(r for r in found if r.user == "new") == [(i, "popularity") for i in "zab"]
    assert {r.source for r in found if r.user != "new"} == {"model"}


def test_a_user_with_no_history_always_gets_the_fallback():
    matrix = scipy.sparse.csr_array([[1, 0, 1], [0, 1, 1], [0, 0, 0]])
    model = Recommender("itemknn", split="none").fit(matrix)
    with pytest.warns(ServingWarning, match=r"most popular items instead.*1 user \('2'\)"):
        assert listed(model.recommend([0, 2], 1)) == [("1", "model"), ("2", "popularity")]


def test_evaluating_afresh_treats_new_users_as_training_did(tmp_path):
    (tmp_path / "orders.csv").write_text("\n".join(["user,item,time", *TIMED.split(), "y,z,9"]))
    model = Recommender("itemknn", split="time", protocol="paper")
    figures = model.fit(tmp_path / "orders.csv", out=tmp_path / "run").evaluate(1)
    assert (figures["groups"]["new"]["users"], figures["groups"]["new"]["recall@1"]) == (2, 0.5)
    assert figures["test"].items() >= RunFolder(tmp_path / "run").result().test.items()


@pytest.mark.filterwarnings("error::tvdiff_pyg.serving.ServingWarning")
def test_popularity_needs_no_trained_item(timed):
    model = timed("popularity")
    assert listed(model.recommend_basket("late", 1)) == [("z", "model")]
    assert listed(model.recommend("new", 1)) == [("z", "model")]


@pytest.mark.parametrize(
    ("where", "ask"),
    [
        ("allow list", lambda m, kind: m.recommend("u1", allow=kind({"a1": 1, "a2": 0}))),
        ("deny list", lambda m, kind: m.similar("a1", deny=kind({"a2": 1}))),
        ("users", lambda m, kind: m.recommend(kind({"u1": 3}))),
    ],
)
@pytest.mark.parametrize("kind", [dict, Counter])
def test_a_dict_is_read_by_its_keys_with_a_warning(model, where, ask, kind):
    with pytest.warns(ServingWarning, match=f"only the keys of the dict given as the {where}"):
        answer = ask(model, kind)
    assert answer == ask(model, list)


@pytest.mark.parametrize("kind", [dict, Counter])
def test_a_run_without_weights_says_that_it_ignores_a_baskets(model, kind):
    with pytest.warns(ServingWarning, match="Ignored the basket's weights"):
        answer = model.recommend_basket(kind({"a1": 100, "b1": 0.01}))
    assert answer == model.recommend_basket(["a1", "b1"])


@pytest.mark.parametrize(
    ("flags", "asked", "cause"),
    [
        (("--min-rating", 4), ("--user", "low"), "--min-rating 4 dropped 2 rows"),
        (("--min-item-users", 2), ("--item", "z"), "--min-item-users 2 dropped 1 row"),
        (("--min-item-users", 2, "--min-user-items", 2), ("--user", "b"), "--min-user-items 2"),
    ],
)
def test_an_unknown_id_is_traced_to_the_runs_filters(cli, flags, asked, cause, tmp_path):
    (tmp_path / "rated.csv").write_text(RATED)
    options = ("--model", "popularity", "--split", "none", "--out", tmp_path / "run")
    cli("train", tmp_path / "rated.csv", *flags, *options)
    notes = cli("recommend", tmp_path / "run", *asked, ok=False).stderr
    assert cause in notes and f"removed any {asked[0][2:]}s" in notes


def test_a_filter_is_blamed_only_if_it_dropped_rows(tmp_path):
    (tmp_path / "rated.csv").write_text(RATED)
    for least, blamed in ((4.5, True), (1, False)):
        model = Recommender("popularity", split="none", min_rating=least)
        with pytest.raises(ServingError) as caught:
            model.fit(tmp_path / "rated.csv").recommend("nobody")
        assert (f"min_rating={least}" in str(caught.value)) == blamed


@pytest.mark.filterwarnings("error::tvdiff_pyg.serving.ServingWarning")
def test_messages_in_python_name_keywords_and_no_flags(model, run, timed, train_on, tmp_path):
    (tmp_path / "titles.csv").write_text("item,title\nzz,Other\n")
    knn = Recommender.load(train_on({"u": "ab", "v": "bc"}, "itemknn"))
    requests = {
        "unknown='skip'": lambda: model.recommend("nobody"),
        "include_seen=True": lambda: model.explain("u1", model.history("u1")[0].item),
        "titles_id_col=": lambda: Recommender.load(run, titles=tmp_path / "titles.csv"),
        "titles=": lambda: Recommender.load(run, title_col="name"),
        "split='none'": lambda: timed("itemknn").similar("late"),
        "split='random'": knn.evaluate,
        "stream()": lambda: knn.export(tmp_path),
    }
    for advice, ask in requests.items():
        with pytest.raises((TVDiffError, ServingWarning), match=re.escape(advice)) as caught:
            ask()
        assert " --" not in str(caught.value)
