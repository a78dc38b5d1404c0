"""Each signal against its dense form, or against worked values."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import normalize
from torch.testing import assert_close

from tvdiff_pyg.interactions import History, Interactions, ItemFeatures
from tvdiff_pyg.signals.candidates import Candidates
from tvdiff_pyg.signals.content import Content
from tvdiff_pyg.signals.item_graph import ItemGraph
from tvdiff_pyg.signals.low_pass import LowPass
from tvdiff_pyg.signals.nearest_items import NearestItems
from tvdiff_pyg.signals.order import transitions
from tvdiff_pyg.signals.repeat import Repeat
from tvdiff_pyg.signals.similar_users import SimilarUsers
from tvdiff_pyg.signals.trend import recent_users
from tvdiff_pyg.signals.walks import Subgraph
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.cosines import strongest_cosines

USERS, ITEMS = 30, 12
EVERY_ITEM = Candidates(torch.arange(ITEMS).expand(USERS, -1), torch.ones(USERS, ITEMS) > 0, ITEMS)
# One user has items 0, 1, 0 and 2, a hundred seconds apart.
ONE_USER = Interactions(
    np.array([[0, 0, 0, 0], [0, 1, 0, 2]]),
    (1, 3),
    timestamp=np.array([0, 100, 200, 300], float),
    ordered=True,
    repeats=True,
)


@pytest.fixture
def dense():
    rows = (torch.rand(USERS, ITEMS) < 0.3).float()
    rows[torch.arange(USERS), torch.arange(USERS) % ITEMS] = 1
    return rows


@pytest.fixture
def past(dense):
    return Interactions.of(SparseMatrix.from_dense(dense))


def test_item_graph(dense, past):
    degree = dense.sum(0)
    graph = dense / dense.sum(1, keepdim=True).sqrt() / degree.sqrt()
    hop = graph.t() @ graph
    once, twice = ((dense / degree**0.3) @ walk * degree**0.3 for walk in (hop, hop @ hop))
    assert_close(ItemGraph(past).catalogue_scores(past.history), [once - 0.7 * twice, once, twice])


def test_similar_users_leave_the_user_out(dense, past):
    unit = normalize(dense / dense.sum(0) ** 0.15, dim=1)
    cosine = unit @ unit.t()
    expected = (cosine * (cosine < 0.999)) ** 3 @ dense
    assert_close(SimilarUsers(past).catalogue_scores(past.history), [expected])


def test_strongest_cosines(dense, past):
    cosines = (normalize(dense, dim=0).t() @ normalize(dense, dim=0)).fill_diagonal_(0)
    found = strongest_cosines(past.history, 3)
    assert_close(found.cosine.view(ITEMS, 3), cosines.topk(3).values)
    assert_close(found.cosine, cosines[found.item, found.neighbor])


def test_cosines_that_differ_by_orders_of_magnitude_keep_their_ranks():
    weights = torch.rand(40, 300).pow(12) * (torch.rand(40, 300) < 0.2)
    weights[0] = 1e-3
    cosines = (normalize(weights, dim=0).t() @ normalize(weights, dim=0)).fill_diagonal_(0)
    found = strongest_cosines(SparseMatrix.from_dense(weights), 50)
    assert_close(found.cosine.view(300, 50), cosines.topk(50).values)


def test_nearest_items_sum_and_maximise_the_cosines_to_the_history(dense, past):
    cosines = (normalize(dense, dim=0).t() @ normalize(dense, dim=0)).fill_diagonal_(0)
    features = NearestItems(past).features(past.history, EVERY_ITEM, [])
    assert_close(features[1], (dense @ cosines).sqrt().log1p())
    assert_close(features[10], (dense.unsqueeze(2) * cosines).amax(1))


def test_a_walk_on_the_nearest_items_follows_normalised_squared_cosines(dense, past):
    links = (normalize(dense, dim=0).t() @ normalize(dense, dim=0)).fill_diagonal_(0) ** 2
    hop = links / links.sum(0).sqrt() / links.sum(1, keepdim=True).sqrt()
    expected = [dense @ hop.matrix_power(hops) for hops in (1, 2, 4)]
    logs = NearestItems(past).features(past.history, EVERY_ITEM, [])[-3:]
    assert_close([log.exp() - 1e-4 for log in logs], expected)


def test_a_walk_visits_only_the_history_and_the_valid_candidates():
    graph = torch.rand(6, 6)
    graph = graph + graph.t()
    rows = torch.tensor([[2.0, 0, 0, 1, 0, 0], [0, 1, 0, 0, 0, 0]])
    items, valid = torch.tensor([[1, 3, 5], [4, 2, 0]]), torch.tensor([[1, 1, 0], [1, 1, 0]]) > 0
    subgraph = Subgraph(History.of(SparseMatrix.from_dense(rows)), Candidates(items, valid, 6))
    visited, expected = torch.tensor([[1, 1, 0, 1, 0, 0], [0, 1, 1, 0, 1, 0]]), rows
    for reached in subgraph.walk(SparseMatrix.from_dense(graph), hops=3):
        expected = expected @ graph * visited
        assert_close(reached[valid], expected.gather(1, items)[valid])


def test_low_pass(dense, past, monkeypatch):
    monkeypatch.setattr("tvdiff_pyg.signals.low_pass._MOST_RANK", 3)
    monkeypatch.setattr("tvdiff_pyg.signals.low_pass._NODES_FOR_A_RANK", 1)
    root = dense.sum(0).sqrt()
    _, singular, rows = torch.linalg.svd(dense / dense.sum(1, keepdim=True).sqrt() / root)
    basis, directions = rows[:3].t(), normalize(rows[:3].t() * singular[:3] ** 2, dim=1)
    _, filtered, _, cosine = LowPass(past).features(past.history, EVERY_ITEM, [])
    assert_close(filtered.sinh(), dense / root @ basis @ basis.t() * root, atol=1e-4, rtol=0)
    assert_close(cosine, normalize(dense @ directions, dim=1) @ directions.t(), atol=1e-4, rtol=0)


def test_a_transition_counts_less_over_a_longer_gap():
    first, then, strength = transitions(ONE_USER)
    found = torch.zeros(3, 3).index_put_((first, then), strength, accumulate=True)
    root = math.sqrt(2)  # Item 0 has two rows.
    expected = [[1 / 4, 1 / root, (1 + 1 / 3) / root], [1 / root, 0, 1 / 2], [0, 0, 0]]
    assert_close(found, torch.tensor(expected))


def test_a_user_fades_from_an_items_trend_since_their_last_row():
    assert_close(recent_users(ONE_USER, 1 / 3), torch.tensor([-1.0, -2, 0]).exp())


def test_repeat_reads_how_often_the_user_had_each_candidate():
    candidates = Candidates(torch.tensor([[2, 0, 0]]), torch.tensor([[True, True, False]]), 3)
    had, _, log_count, *_ = Repeat(ONE_USER).features(ONE_USER.history, candidates, [])
    assert had.tolist() == [[1, 1, 0]]
    assert_close(log_count, torch.tensor([[0, math.log(2), 0]]))


def test_content_has_the_mean_and_the_greatest_cosine_of_each_view(dense, past):
    tokens = normalize(torch.rand(ITEMS, 7) * (torch.rand(ITEMS, 7) < 0.5), dim=1)
    vectors = torch.randn(ITEMS, 4)
    past = replace(past, features=ItemFeatures(csr_array(tokens.numpy()), vectors.numpy()))
    signal = Content(past)
    blocks = signal.catalogue_scores(past.history)
    features = signal.features(past.history, EVERY_ITEM, blocks)
    for place, view in enumerate((tokens, normalize(vectors, dim=1))):
        cosines = view @ view.t()
        assert_close(blocks[2 + place], dense @ cosines / dense.sum(1, keepdim=True))
        assert_close(features[4 + 4 * place], (dense.unsqueeze(2) * cosines).amax(1).clamp(min=0))


def test_sources_take_turns_and_offer_nothing_seen_or_tied():
    first, second = torch.tensor([[9.0, 8, 7, 6, 0, 0, 0]]), torch.tensor([[0.0, 9, 0, 0, 0, 0, 5]])
    seen = History.of(SparseMatrix.from_dense(torch.eye(7)[:1]))
    assert Candidates.best_of([first, second], 3, seen).items.tolist() == [[1, 2, 6]]
    few = Candidates.best_of([second], 4, seen)
    assert few.items[few.valid].tolist() == [1, 6]
