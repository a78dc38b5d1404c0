"""Stock, typed values, pages and variety, on a shop that is too large for a list's first offers."""

import random
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.serving import ServingWarning
from tvdiff_pyg.serving.activity import expected_items
from tvdiff_pyg.serving.model import Log

ITEMS, AISLES, DAY = 300, 5, 86_400
RULES = {
    "where": {"price": {">": 3, "!=": 12}},
    "deny": [f"i{n}" for n in range(20, 60)],
    "max_per": {"brand": 9},
    "boost": {"brand": {"b3": 4, "b0": 0.5}},
    "pin": ["i298", "i16"],
    "diversity": 0.4,
    "include_seen": True,
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A user buys in two aisles. Every 7th item is sold out, and every 4th has stopped selling."""
    pick, rows = random.Random(0), []
    for user in range(1, 400):
        for aisle in [user % AISLES] * 9 + [pick.randrange(AISLES)] * 4:
            item = pick.randrange(aisle, ITEMS, AISLES)
            day = pick.randrange(365 if item % 4 else 200)
            rows.append((f"u{user}", f"i{item}", 1.6e9 + DAY * day))
    n = np.arange(ITEMS)
    columns = {"brand": [f"b{b}" for b in n % 11], "price": n % 40 / 2, "in_stock": n % 7 > 0}
    path = tmp_path_factory.mktemp("data") / "items.csv"
    pd.DataFrame({"item": [f"i{i}" for i in n], **columns}).to_csv(path, index=False)
    frame = pd.DataFrame(rows, columns=["user", "item", "time"])
    return Recommender("itemknn", split="none", ordered=True, items=path).fit(frame)


def numbers(records):
    return [int(row.item[1:]) for row in records]


def test_a_list_of_any_length_is_the_sorted_scores(shop):
    scored = shop.score({"u1": shop.items})
    ranking = [row.item for row in sorted(scored, key=lambda row: -row.score)]
    seen = {row.item for row in shop.history("u1")}
    everything = {"include_unavailable": True}
    assert [r.item for r in shop.recommend("u1", 999, include_seen=True, **everything)] == ranking
    assert [r.item for r in shop.recommend("u1", 999, **everything)] == [
        item for item in ranking if item not in seen
    ]


@pytest.mark.parametrize("names", [(), *combinations(RULES, 1), tuple(RULES)], ids=str)
def test_pages_neither_overlap_nor_skip(shop, names):
    rules = {name: RULES[name] for name in names}
    whole = shop.recommend("u1", 10**30, **rules)
    assert len(set(numbers(whole))) == len(whole) > 70
    pages = [shop.recommend("u1", 23, offset=at, **rules) for at in range(0, len(whole), 23)]
    assert [row for page in pages for row in page] == whole
    with pytest.warns(ServingWarning, match="offset is past"):
        assert shop.recommend("u1", offset=len(whole), **rules) == []


def test_what_is_sold_out_is_in_no_list_but_counts_in_a_cart(shop):
    for ask in (shop.recommend_basket, shop.similar):
        everything = numbers(ask("i7", 999, include_unavailable=True))
        assert len(everything) == ITEMS - 1
        assert numbers(ask("i7", 999)) == [n for n in everything if n % 7]
    assert {n % AISLES for n in numbers(shop.recommend_basket("i7", 3))} == {7 % AISLES}
    with pytest.warns(ServingWarning):
        assert all(n % 7 for n in numbers(shop.recommend("new", 999, unknown="popularity")))


def test_a_pin_overrides_neither_stock_nor_a_deny_list(shop):
    with pytest.warns(ServingWarning, match="Did not pin 'i14', 'i3'"):
        found = shop.recommend_basket("i1", 999, pin=["i14", "i3", "i9"], deny="i3")
    assert numbers(found)[0] == 9 and not {3, 14} & set(numbers(found))


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ({"in_stock": True}, lambda n: n % 7),
        ({"in_stock": "FALSE"}, lambda n: not n % 7),
        ({"price": 8.5}, lambda n: n % 40 == 17),
        ({"price": [9, "8.50"]}, lambda n: n % 40 in (17, 18)),
        ({"price": {">=": 1, "<": "2"}}, lambda n: n % 40 in (2, 3)),
    ],
)
def test_a_value_may_be_a_number_or_a_truth(shop, where, passes):
    found = shop.recommend("u1", 999, where=where, include_seen=True, include_unavailable=True)
    assert sorted(numbers(found)) == list(filter(passes, range(ITEMS)))


@pytest.mark.parametrize(
    "rules", [{"dney": "i1"}, {"where": {"price": {"~": 1}}}, {"boost": {"brand": 2}}]
)
def test_a_misspelt_rule_is_refused(shop, rules):
    with pytest.raises(SettingsError):
        shop.recommend("u1", **rules)


def test_diversity_brings_in_other_aisles(shop):
    def aisles(**rules):
        lists = [shop.recommend(f"u{user}", **rules) for user in range(1, 21)]
        return sum(len({n % AISLES for n in numbers(own)}) for own in lists)

    assert aisles() < aisles(diversity=0.5) < aisles(diversity=1)
    assert shop.recommend("u1", 1, diversity=1) == shop.recommend("u1", 1)


def test_similar_puts_items_that_still_sell_first(shop):
    found = numbers(shop.similar("i1", 999))
    dead = [n for n in range(ITEMS) if n % 7 and not n % 4]
    assert set(dead) <= set(found[-len(dead) - 30 :]) and not set(dead) & set(found[:150])


def test_a_user_who_has_left_is_expected_to_have_less_than_a_newcomer():
    chance = np.random.default_rng(0)
    start = chance.uniform(-20, 100, 600)
    user = np.repeat(np.arange(600), 30)
    time = start[user] + chance.uniform(0, 40, len(user))
    kept = (time > 0) & (time < 100)
    log = Log(user[kept], chance.integers(0, 5000, kept.sum()), time[kept])
    expected = expected_items(log, 600, repeats=False)
    assert expected[start < 40].mean() < 1 and 8 < expected[(start > 80) & (start < 95)].mean() < 20
    untimed = expected_items(Log(np.array([0, 0, 0, 1]), np.array([1, 2, 2, 1]), None), 2, False)
    assert untimed[0] == 2 * untimed[1]


def test_other_items_are_scored_only_when_the_leading_run_out(shop, monkeypatch):
    scores, asked = shop._run.model.scoring(shop._run.model.histories.select([0])), []
    of = type(scores).of
    monkeypatch.setattr(type(scores), "of", lambda *call: asked.append(call[2]) or of(*call))
    shop.recommend("u1", 20, deny="i1", boost={"brand": {"b1": 2}}, diversity=0.3)
    assert not asked
    shop.recommend("u1", 999, where={"brand": "b2"})
    assert {int(shop.items[row][1:]) % 11 for rows in asked for row in rows} == {2}
