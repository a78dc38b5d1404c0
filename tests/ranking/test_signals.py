"""What the index holds, against dense formulas and worked values."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from tests.ranking.dense import dense_of, every_item, links_of, power
from tvdiff_pyg.interactions import Interactions, ItemFeatures
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.ranking import neighbors, stacking
from tvdiff_pyg.ranking.past import LARGEST_ORDER, Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals import nearest_items, order
from tvdiff_pyg.ranking.signals.cart import Cart
from tvdiff_pyg.ranking.signals.content import Content
from tvdiff_pyg.ranking.signals.habit import Habit
from tvdiff_pyg.ranking.signals.item_graph import DEGREE_POWER, ItemGraph
from tvdiff_pyg.ranking.signals.similar_users import SimilarUsers

USERS, ITEMS = 30, 25


@pytest.fixture(scope="module")
def rows():
    """Weights that are all different, so that no cosines tie. One user and one item are unused."""
    chance = np.random.RandomState(0)
    dense = (chance.rand(USERS, ITEMS) < 0.2) * (1 + chance.rand(USERS, ITEMS))
    dense[0], dense[:, -1] = 0, 0
    return dense


@pytest.fixture(scope="module")
def past(rows):
    weight = (np.exp2(rows[rows > 0]) - 1).astype(np.float32)
    return Past(Interactions(np.stack(rows.nonzero()), rows.shape, weight=weight))


@pytest.fixture(scope="module")
def cosine(rows):
    unit = rows * power((rows**2).sum(0), -0.5)
    return unit.T @ unit * (1 - np.eye(ITEMS))


@pytest.fixture(scope="module")
def step(rows):
    normalized = power(rows.sum(1, keepdims=True), -0.5) * rows * power(rows.sum(0), -0.5)
    return normalized.T @ normalized


def ranks(strength):
    return (-strength).argsort(kind="stable").argsort() + 1


def past_of(histories, **fields):
    """From each user's items in turn."""
    pairs = np.array([(user, item) for user, own in enumerate(histories) for item in own]).T
    return Past(Interactions(pairs, (len(histories), int(pairs[1].max()) + 1), **fields))


def query_of(past, histories=None):
    return Query(past.facts, histories or past.histories, past.facts.num_items)


def columns_of(signal, query):
    """``[rows, every item]`` by name."""
    items = every_item(query.num_rows, query.facts.num_items)
    signal.offers(query)
    return {
        name: np.broadcast_to(group.values[:, at], items.shape)
        for group in signal.columns(query, items)
        for at, name in enumerate(group.names)
    }


def test_a_link_has_its_walk_its_cosine_and_its_rank_from_either_end(past, rows, cosine, step):
    links, degree = past.neighbors.links, rows.sum(0)
    walk, squared_cosine, nearness, back = (dense_of(links, column) for column in links.value.T)
    lifted = power(degree, -DEGREE_POWER)[:, None] * step * power(degree, DEGREE_POWER)
    assert_allclose(walk, lifted, atol=1e-6)
    assert_allclose(squared_cosine, cosine**2, atol=1e-6)
    assert_allclose(nearness, (cosine > 0) / (ranks(cosine) + 4), rtol=1e-6)
    assert_array_equal(back, nearness.T)


def test_an_item_keeps_its_strongest_links_each_way(monkeypatch):
    monkeypatch.setattr(neighbors, "LINKS_EACH_WAY", 2)
    monkeypatch.setattr(stacking, "BLOCK_ROWS", 4)
    monkeypatch.setattr(stacking, "_LINKS_IN_A_RANGE", 10)
    strength = np.random.RandomState(0).rand(ITEMS, ITEMS)
    found = neighbors.strongest_both_ways(links_of(np.eye(ITEMS)), links_of(strength), "links")
    np.fill_diagonal(strength, 0)
    onward = ranks(strength) <= 2
    back = onward.T & (ranks((strength * onward).T) <= 2)
    for own, expected in zip(found, onward | back, strict=True):
        assert sorted(own[own >= 0]) == expected.nonzero()[0].tolist()


def test_the_item_graph_scores_by_one_hop(past, rows, step):
    found = ItemGraph.build(past).scores(query_of(past), every_item(USERS, ITEMS))
    degree = rows.sum(0)
    expected = rows * power(degree, -DEGREE_POWER) @ step * power(degree, DEGREE_POWER)
    assert_allclose(found, expected, atol=1e-5)


def test_walks_run_on_the_links_to_and_from_the_nearest_items(past, rows, cosine):
    signal = nearest_items.NearestItems.build(past)
    nearest = cosine * (ranks(cosine) <= nearest_items._NEAREST)
    votes = signal.votes(query_of(past), every_item(USERS, ITEMS))
    assert_allclose(votes, rows @ nearest.T, atol=1e-5)
    weight = nearest**2 + nearest.T**2
    scale = power(weight.sum(1), -0.5)
    assert_allclose(dense_of(signal.nearest), scale[:, None] * weight * scale, atol=1e-6)


def test_a_transition_counts_by_its_gap_and_stays_within_one_user():
    chance = np.random.RandomState(0)
    histories = [chance.permutation(12)[:length] for length in chance.randint(1, 10, 8)]
    links = order.Order.build(past_of(histories, ordered=True)).links
    expected = np.zeros((links.num_rows, links.num_rows))
    for own in histories:
        for gap in range(1, order._LONGEST_GAP + 1):
            expected[own[:-gap], own[gap:]] += 1 / gap
    scale = power(np.bincount(np.concatenate(histories)), -0.5)
    expected *= scale[:, None] * scale
    assert_allclose(dense_of(links, links.value[:, 0]), expected, atol=1e-6)
    assert_allclose(dense_of(links, links.value[:, 1]), expected.T, atol=1e-6)


def test_the_most_similar_users_items_are_offered_first():
    past = past_of([[0, 1, 2, 7], [0, 1, 3, 6], [0, 4, 5, 8], [9, 10]])
    query = query_of(past, Histories.of([0, 0, 0], [0, 1, 2], 2))
    (offers,) = SimilarUsers.build(past).offers(query)
    assert offers[0, :7].tolist() == [7, 3, 6, 4, 5, 8, -1] and (offers[1] == -1).all()


def test_companions_count_orders_but_neither_customers_nor_second_lines_nor_huge_orders():
    orders = [[0, 1, 1], [0, 1, 2], [0, 3], [4], [0, 1], range(LARGEST_ORDER + 1)]
    pairs = past_of(orders).rows.pairs
    owner = np.array([0, 0, 1, 1, 2, 3])[pairs[0]]
    shape, keys = (4, LARGEST_ORDER + 1), pairs[0].astype(np.int32)
    past = Past(Interactions(np.stack([owner, pairs[1]]), shape, order_key=keys))
    cart = Cart.build(past)
    others, cosines, shared = cart.together(0)
    assert (others.tolist(), shared.tolist()) == ([1, 2, 3], [3, 1, 1])
    # Shrinking may lower a cosine, but never raises it.
    assert (cosines > 0).all() and (cosines <= [3 / 12**0.5, 0.5, 0.5]).all()
    assert cart.together(1)[1][0] == pytest.approx(cosines[0])
    for lonely in (4, 5, shape[1], shape[1] + 7):
        assert [len(part) for part in cart.together(lonely)] == [0, 0, 0]

    carts = Histories.of([0, 0], [2, 3], 2)
    query = query_of(past, past.histories.select([-1, 0]).with_carts(carts, weighted=False))
    scores = cart.scores(query, every_item(2, shape[1]))
    assert scores[0, 0] == pytest.approx(cosines[1] + cosines[2]) and not scores[1].any()


def test_a_habit_tells_an_item_that_is_due_from_one_that_was_just_bought():
    # Items 0 and 1 both come every 30 days, and item 2 came once.
    days = np.array([0, 20, 30, 50, 50, 60, 80])
    keys, times = days.astype(np.int32), days * 86_400.0
    past = past_of([[0, 1, 0, 1, 2, 0, 1]], order_key=keys, timestamp=times, ordered=True)
    columns = {name: row for name, (row,) in columns_of(Habit.build(past), query_of(past)).items()}
    assert columns["share"][0] == columns["share"][1] == pytest.approx(3 * columns["share"][2])
    assert columns["due"][0] > columns["due"][1] and columns["due"][2] == 0


def test_content_is_a_cosine_and_no_column_favours_an_item_with_no_features(past, rows):
    chance = np.random.RandomState(0)
    tokens, numbers = chance.rand(ITEMS, 6) * (chance.rand(ITEMS, 6) < 0.6), chance.randn(ITEMS, 3)
    tokens *= power((tokens**2).sum(1, keepdims=True), -0.5)

    def described(by):
        features = ItemFeatures(csr_array(tokens * by, dtype="f"), (numbers * by).astype("f"))
        return Content.build(Past(replace(past.rows, features=features)))

    whole = described(1)
    basket = query_of(past, Histories.of([0], [3], 1))
    found = columns_of(whole, basket)
    assert_allclose(found["tokens_most"][0], tokens @ tokens[3], atol=1e-6)
    unit = numbers / np.linalg.norm(numbers, axis=1, keepdims=True)
    assert_allclose(found["vectors_most"][0], (unit @ unit[3]).clip(min=0), atol=1e-6)

    query, others = query_of(past), rows[:, 7] == 0
    before = columns_of(whole, query)
    for name, column in columns_of(described(np.arange(ITEMS)[:, None] != 7), query).items():
        if name.endswith(("_trend", "_items")):  # These are the same for every history.
            assert column[0, 7] == pytest.approx(np.median(np.delete(column[0], 7))), name
        else:
            assert (column[others, 7] <= before[name][others, 7] + 1e-6).all(), name
