"""Runs with orders: carts, companions and guests."""

import json
import math
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.serving import ServingWarning

pytestmark = pytest.mark.slow

DAY = 86_400


@pytest.fixture(scope="module")
def lines():
    """Each order holds two sets, such as tea3 and pot3. Until day 100, tea0 came with a cosy."""
    pick, rows = random.Random(0), []
    for order in range(900):
        user = None if order % 4 == 0 else f"u{pick.randrange(150)}"
        items = [f"{kind}{n}" for n in pick.sample(range(25), 2) for kind in ("tea", "pot")]
        items += ["cosy"] * ("tea0" in items and order < 300)
        rows += [(user, item, order, 1.6e9 + order * DAY / 3) for item in items]
    rows.append(("u1", "lonely", 900, rows[-1][-1]))
    return pd.DataFrame(rows, columns=["user", "item", "order_id", "time"])


@pytest.fixture(scope="module")
def shop_run(lines, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "shop"
    Recommender("ranker", candidates=30).fit(lines, out=path)
    return path


@pytest.fixture(scope="module")
def shop(shop_run):
    return Recommender.load(shop_run)


def test_together_counts_shared_orders_and_puts_what_still_sells_first(shop, lines):
    orders = lines.groupby("item").order_id.agg(set)
    shared = {item: len(own & orders["tea0"]) for item, own in orders.items() if item != "tea0"}
    found = shop.together("tea0", 999)
    assert {row.item: row.orders for row in found} == {i: n for i, n in shared.items() if n}
    assert (found[0].item, found[-1].item) == ("pot0", "cosy") and found[-1].score > found[1].score
    for row in found:
        cosine = row.orders / math.sqrt(len(orders["tea0"]) * len(orders[row.item]))
        assert 0.8 * cosine < row.score <= cosine
    with pytest.warns(ServingWarning, match="shares no order"):
        assert shop.together("lonely") == []
    assert shop.together("tea0", 1, pin="lonely")[0].orders == 0


def test_the_together_command_takes_the_rules(rows, shop_run, shop):
    found, _ = rows("together", shop_run, "--all", "-k", 2, "--offset", 1, "--deny-item", "pot1")
    assert list(found[0]) == ["bought_with", "rank", "item", "score", "orders"]
    expected = shop.together("tea1", 2, offset=1, deny="pot1")
    assert [(r["item"], int(r["orders"])) for r in found if r["bought_with"] == "tea1"] == [
        (row.item, row.orders) for row in expected
    ]


def test_a_server_answers_together_with_no_torch(shop_run, shop):
    program = """
import sys
from pathlib import Path
from tvdiff_pyg.server.process import Follower
from tvdiff_pyg.server.answers import answer_all
from tvdiff_pyg.server.schema import RecommendBody, SimilarBody, TogetherBody

bodies = TogetherBody(item="tea0", k=1), SimilarBody(item="tea0"), RecommendBody(items=["tea0"])
for answer in answer_all(Follower(Path(sys.argv[1]), "auto", print).current, bodies, "error"):
    print(answer.model_dump_json())
sys.exit(" ".join({"torch", "sklearn", "pyarrow"} & sys.modules.keys()) or 0)
"""
    done = subprocess.run([sys.executable, "-c", program, shop_run], capture_output=True)
    assert done.returncode == 0, done.stderr
    together, *others = (json.loads(line)["items"][0] for line in done.stdout.splitlines())
    assert (together["item"], together["orders"]) == ("pot0", shop.together("tea0")[0].orders)
    assert ["orders" in place for place in others] == [False, False]


def test_together_needs_orders_and_no_more(model, shop, lines):
    with pytest.raises(ServingError, match="no orders"):
        model.together("a1")
    assert Recommender("popularity").fit(lines).together("tea0") == shop.together("tea0")


def test_a_shop_too_small_for_a_ranker_completes_a_cart_by_its_orders():
    """Every customer has every item, so only the orders tell what goes with what."""
    lines = [
        (user, f"{kind}{n}", f"{user}{n}")
        for user in "abc"
        for n in range(6)
        for kind in ("tea", "pot")
    ]
    frame = pd.DataFrame(lines, columns=["user", "item", "order_id"])
    small = Recommender(hidden=8, epochs=1, split="none", filter_weight=0.3).fit(frame)
    assert not small.has_ranker
    assert [(row.item, row.orders) for row in small.together("tea4")] == [("pot4", 3)]
    assert [small.recommend_basket(f"tea{n}", 1)[0].item for n in range(6)] == [
        f"pot{n}" for n in range(6)
    ]


def test_a_cart_is_completed_even_by_what_its_customer_has_had(shop):
    pot = next(row.item for row in shop.history("u2") if row.item.startswith("pot"))
    tea = pot.replace("pot", "tea")
    assert pot not in {row.item for row in shop.recommend("u2", 999)}
    completed = [row.item for row in shop.recommend("u2", 999, recent=tea)]
    assert completed[0] == pot and tea not in completed
    assert pot not in {row.item for row in shop.recommend("u2", 999, recent=tea, exclude_seen=True)}


def test_explain_names_the_item_of_the_cart(shop):
    for user in (None, "u2"):
        assert shop.explain(user, "pot7", cart=["tea7", "tea9", "pot9"])[0].item == "tea7"
    assert shop.explain_signals(cart="tea7")[0].recommended == "pot7"


@pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")
def test_a_guest_gets_no_list_and_is_in_no_audience(shop, lines):
    customers = set(lines.user.dropna())
    assert {row.user for row in shop.stream(k=1)} == customers
    assert {row.user for row in shop.audience("tea3", 9999, include_seen=True)} == customers


def test_an_audience_is_given_chances(shop):
    chances = [row.score for row in shop.audience("tea3", 9999)]
    assert chances == sorted(chances, reverse=True) and 0 < chances[-1] < chances[0] < 1


def test_an_audiences_shares_are_the_lists_and_go_beyond_the_candidates(shop):
    model = shop._run.model
    history = model.histories.select([shop.users.index("u2")])
    candidates, scores = model.scoring(history).leading(0)
    assert model.log_shares(history, candidates[:5])[0] == pytest.approx(scores[:5], abs=1e-5)
    others = np.setdiff1d(np.arange(len(shop.items)), [*candidates, *history.item])
    shares = model.log_shares(history, np.append(candidates, others))[0]
    assert len(others) and np.exp(shares).sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["itemknn", "ranker"])
def test_what_a_user_turned_down_stays_out_of_their_lists(name):
    liked = [(user, item, 5) for user in "uvw" for item in "abc"] + [("x", "a", 5), ("y", "a", 5)]
    frame = pd.DataFrame([*liked, ("x", "b", 1)], columns=["user", "item", "rating"])
    model = Recommender(name, split="none", min_rating=3).fit(frame)
    assert [row.item for row in model.recommend("x", pin="b")] == ["c"]
    assert {row.item for row in model.recommend("x", include_seen=True)} == {"a", "c"}
    assert [row.user for row in model.audience("b")] == ["y"]
