"""``score``, ``audience``, ``similar --all`` and each user's own filters, against plain lists."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.serving import ServingWarning

pytestmark = pytest.mark.usefixtures("small_blocks")

PAIRS = [("u7", "b1"), ("u1", "a1"), ("u7", "c2"), ("u89", "c0"), ("u7", "b1")]


@pytest.fixture(scope="module")
def scores(model):
    return {(row.user, row.item): row.score for row in model.stream(k=100, include_seen=True)}


def items_of(records, user):
    return [row.item for row in records if row.user == user]


@pytest.mark.parametrize(
    "kind",
    [
        list,
        iter,
        np.array,
        pd.DataFrame,
        lambda pairs: pd.DataFrame([p[::-1] for p in pairs], columns=["sku", "who"]),
        lambda pairs: pl.DataFrame([(1, *p) for p in pairs], ["n", "user", "item"], orient="row"),
    ],
)
def test_pairs_are_scored_in_their_order(model, scores, kind):
    scored = model.score(kind(PAIRS))
    assert [(row.user, row.item) for row in scored] == PAIRS
    assert [row.score for row in scored] == pytest.approx([scores[p] for p in PAIRS], abs=1e-5)


@pytest.mark.parametrize("given", [("u1", "a1"), "u1", [("u1", "a1", 5)], pd.DataFrame([[1] * 3])])
def test_what_is_not_pairs_is_refused(model, given):
    with pytest.raises(SettingsError, match="Pass a"):
        model.score(given)


def test_unknown_ids_in_pairs_get_the_policy(train_on):
    model = Recommender.load(train_on({"u": "ab", "v": "bc", "w": "b"}, "itemknn"))
    for pair, name in ((("new", "b"), "user 'new'"), (("u", "z"), "item 'z'")):
        with pytest.raises(ServingError, match=f"Unknown {name}"):
            model.score([pair])
    pairs = {"new": "b", "u": ["z", "c"]}
    with pytest.warns(ServingWarning):
        assert [row.item for row in model.score(pairs, unknown="skip")] == ["c"]
        assert model.score([("new", "z")], unknown="skip") == model.score([]) == []
        first, second = model.score(pairs, unknown="trend")
    assert (first.score, first.source, second.source) == (3, "popularity", "model")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("item_id;when;user_id\r\ntea;1;ann\r\npot;2;bob\r\n", ()),
        ("ann,tea\nbob,pot\n", ()),
        ("ann tea\n\nbob pot", ()),
        ("n,what,who\n1,tea,ann\n2,pot,bob\n", ("--user-col", "who", "--item-col", "what")),
    ],
)
def test_a_file_of_pairs_is_read_as_it_is_usually_written(rows, train_on, tmp_path, text, flags):
    run = train_on({"ann": ["pot"], "bob": ["tea", "pot"]}, "popularity")
    (tmp_path / "pairs.csv").write_text(text)
    scored, _ = rows("score", run, "--pairs", tmp_path / "pairs.csv", *flags)
    assert [list(row.values()) for row in scored] == [["ann", "tea", "1.0"], ["bob", "pot", "2.0"]]


@pytest.mark.parametrize("text", ["", "u1\nu2\n", "user\nu1\n", "this,that\nu1,a1\n"])
def test_a_file_that_is_not_pairs_is_named(cli, run, tmp_path, text):
    (tmp_path / "pairs.csv").write_text(text)
    notes = cli("score", run, "--pairs", tmp_path / "pairs.csv", ok=False).stderr
    assert "pairs.csv" in notes and "--header" not in notes and "--layout" not in notes


@pytest.mark.parametrize("include_seen", [False, True])
@pytest.mark.parametrize("k", [5, 1000])
def test_an_audience_is_the_users_with_the_best_scores(model, scores, pairs, include_seen, k):
    found = model.audience(["b3", "a1"], k, include_seen=include_seen)
    for item in ("b3", "a1"):
        users = [user for user in model.users if include_seen or (user, item) not in pairs]
        best = sorted((scores[user, item] for user in users), reverse=True)[:k]
        own = [row for row in found if row.item == item]
        assert [row.rank for row in own] == list(range(1, len(best) + 1))
        assert [row.score for row in own] == pytest.approx(best, abs=1e-5)
        assert [scores[row.user, item] for row in own] == pytest.approx(best, abs=1e-5)


def test_the_audience_command_finds_the_planted_aisle(rows, run):
    found, _ = rows("audience", run, "--item", "b3", "-k", 4)
    assert list(found[0]) == ["item", "rank", "user", "score"]
    assert [int(row["user"][1:]) % 3 for row in found] == [1] * 4


def test_an_audience_that_cannot_be_found_says_why(train_on):
    histories = {"u": "ab", "v": "bc"}
    with pytest.raises(ServingError, match="scores every user alike"):
        Recommender.load(train_on(histories, "popularity")).audience("a")
    model = Recommender.load(train_on(histories, "itemknn"))
    with pytest.raises(ServingError, match="Unknown item 'z'"):
        model.audience(["a", "z"])
    with pytest.warns(ServingWarning, match="No audience is left for 'b'"):
        assert [row.user for row in model.audience(["b", "a"])] == ["v"]


def test_similar_all_gives_each_items_own_list(cli, rows, run, model):
    found, _ = rows("similar", run, "--all", "-k", 3, "--deny-item", "a1")
    assert [(row["similar_to"], row["item"]) for row in found] == [
        (item, row.item) for item in model.items for row in model.similar(item, 3, deny="a1")
    ]
    for flags in ((), ("--all", "--item", "a1")):
        assert "in one way" in cli("similar", run, *flags, ok=False).stderr


def test_similar_all_skips_what_was_never_trained_on(tmp_path):
    (tmp_path / "rows.csv").write_text("user,item,time\nu,a,1\nu,b,2\nu,late,3\nv,b,1\nv,a,2\n")
    model = Recommender("itemknn", split="leave-last-out", protocol="paper")
    with pytest.warns(ServingWarning, match=r"Skipped 1 item \('late'\)"):
        found = list(model.fit(tmp_path / "rows.csv").similar_all(1))
    assert [(row.similar_to, row.item) for row in found] == [("a", "b"), ("b", "a")]


def test_each_user_has_their_own_denied_items(model):
    plain = model.recommend(["u1", "u2", "u4"], 5)
    first, second = items_of(plain, "u1"), items_of(plain, "u2")
    denied = {"u1": first[:2], "u2": {second[1]}}
    for rules in ({"deny": denied}, {"deny_pairs": denied}):
        found = model.recommend(["u1", "u2", "u4"], 3, **rules)
        assert items_of(found, "u1") == first[2:]
        assert items_of(found, "u2") == [second[0], *second[2:4]]
        assert items_of(found, "u4") == items_of(plain, "u4")[:3]


def test_each_user_has_their_own_allowed_items(model):
    allowed = {"u1": ["a1", "a2", "c1"], "u2": []}
    with pytest.warns(ServingWarning) as caught:
        found = list(model.stream(["u1", "u2", "u4"], allow=allowed, deny="a2"))
    assert sorted(items_of(found, "u1")) == ["a1", "c1"]
    assert (len(items_of(found, "u2")), len(items_of(found, "u4"))) == (0, 10)
    assert "do not name 1 user ('u4')" in str(caught[0].message)
    assert "to 1 user ('u2')" in str(caught[1].message)


def test_allowed_pairs_that_are_only_a_header_are_an_error(cli, run, model, tmp_path):
    (tmp_path / "pairs.csv").write_text("user,item\n")
    result = cli("recommend", run, "--all", "--allow-pairs", tmp_path / "pairs.csv", ok=False)
    assert result.stdout == ""
    with pytest.raises(ServingError, match="allowed pairs name no user"):
        model.recommend("u1", allow_pairs=[])


def test_a_dict_whose_keys_are_items_is_still_a_list_of_them(model):
    with pytest.warns(ServingWarning, match="only the keys"):
        assert items_of(model.recommend("u1", allow={"a1": ["red", "new"]}), "u1") == ["a1"]


def test_files_of_pairs_filter_known_and_unknown_users(rows, train_on, tmp_path):
    run = train_on({"u": "a", "v": "ab", "w": "abc", "x": "abcd"}, "popularity")
    (tmp_path / "deny.csv").write_text("user,item\nu,b\nnew,a\nnew,gone\n")
    (tmp_path / "allow.csv").write_text("user,item\nv,d\n")
    files = ("--deny-pairs", tmp_path / "deny.csv", "--allow-pairs", tmp_path / "allow.csv")
    users = ("--user", "u", "--user", "new", "--user", "v")
    found, notes = rows("recommend", run, *users, *files, "-k", 1, "--unknown", "trend")
    assert [(row["item"], row["source"]) for row in found] == [
        ("c", "model"),
        ("b", "trend"),
        ("d", "model"),
    ]
    assert "Ignored in the denied pairs: Unknown item 'gone'" in notes
