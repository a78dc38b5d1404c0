"""A known user's newest items, and users who have none."""

import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.serving import ServingWarning


def listed(records):
    return [(row.item, row.score, row.source) for row in records]


def test_newest_items_join_the_history(model, rows, run):
    history = [row.item for row in model.history("u1")]
    before = model.recommend("u1")
    recent = [before[0].item, "c1", history[0]]
    after = model.recommend("u1", recent=recent)
    # The same terms are added in another order.
    as_basket = listed(model.recommend_basket(history + recent))
    assert listed(after) == [(i, pytest.approx(s, abs=1e-5), source) for i, s, source in as_basket]
    assert {row.user for row in after} == {"u1"} and model.recommend("u1") == before
    printed, _ = rows("recommend", run, "--user", "u1", *(f"--item={item}" for item in recent))
    assert [row["item"] for row in printed] == [row.item for row in after]


def test_no_known_newest_item_leaves_the_users_own_list(model):
    assert model.recommend("u1", recent=[]) == model.recommend("u1")
    with pytest.warns(ServingWarning, match="Unknown item 'zz'"):
        assert model.recommend("u1", recent="zz") == model.recommend("u1")


@pytest.mark.parametrize("policy", ["error", "popularity", "trend"])
def test_a_new_customer_with_a_cart_gets_the_carts_list(model, policy):
    with pytest.warns(ServingWarning, match="Used the given items alone: Unknown user 'new'"):
        found = model.recommend("new", recent="a1", unknown=policy)
    assert listed(found) == listed(model.recommend_basket("a1"))


def test_a_new_customer_can_be_skipped_and_is_unknown_without_a_cart(model):
    with pytest.warns(ServingWarning, match="Skipped"):
        assert model.recommend("new", recent="a1", unknown="skip") == []
    with pytest.raises(ServingError, match="Unknown user 'new'"):
        model.recommend("new", recent=[])


def test_newest_items_belong_to_one_user(model, cli, run):
    with pytest.raises(ServingError, match="one user, not 2"):
        model.recommend(["u1", "u2"], recent="a1")
    with pytest.raises(SettingsError, match="recent="):
        model.recommend("u1", weights=[2])
    for flags in (("--user", "u1", "--user", "u2"), ("--all",), ("--all", "--user", "u1")):
        assert "in one way" in cli("recommend", run, *flags, "--item", "a1", ok=False).stderr


def test_a_model_of_user_vectors_only_hides_the_newest_items(write_pairs, pairs):
    model = Recommender("bpr-mf", epochs=1).fit(write_pairs(pairs))
    before = model.recommend("u1", 4)
    with pytest.warns(ServingWarning, match="only count as seen"):
        assert listed(model.recommend("u1", 3, recent=before[0].item)) == listed(before[1:])


@pytest.mark.parametrize(("name", "source"), [("popularity", "trend"), ("itemknn", "popularity")])
def test_the_trend_says_what_it_is(rows, train_on, name, source):
    run = train_on({"u": "ab", "v": "bc", "w": "bc"}, name)
    for who in (("--user", "new"), ("--item", "new")):
        found, notes = rows("recommend", run, *who, "--unknown", "trend")
        assert [(row["item"], row["source"]) for row in found] == [(i, source) for i in "bca"]
        assert "instead" in notes


def test_explain_names_the_carts_item(rows, train_on):
    histories = {"me": ["soap"], "u": ["tea", "pot"], "v": ["soap", "towel"], "w": ["tea", "pen"]}
    run = train_on(histories, "itemknn")
    model, cart = Recommender.load(run), ["towel", "tea"]
    (score,) = (row.score for row in model.recommend_basket(cart, allow="pot"))
    for user in ((), ("--user", "me")):
        flags = ("--cart", "towel", "--cart", "tea", "--item", "pot")
        found, notes = rows("explain", run, *user, *flags)
        assert [(row["item"], float(row["effect"])) for row in found] == [
            ("tea", score),
            ("towel", 0),
        ]
        assert "the cart's items" in notes
    assert model.explain(cart=cart)[0].recommended == model.recommend_basket(cart)[0].item
    with pytest.raises(SettingsError, match="user=, cart= or both"):
        model.explain()
