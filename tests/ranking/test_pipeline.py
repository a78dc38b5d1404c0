"""A score depends on its history alone."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tvdiff_pyg import Recommender
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.ranking import threads
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.ranking.index import KINDS
from tvdiff_pyg.ranking.ranker import HEADS
from tvdiff_pyg.ranking.signals.base import Columns, Signal
from tvdiff_pyg.settings.ranker import SIGNALS

ROWS = 100


@pytest.fixture(scope="module")
def asked(histories):
    """Known users and new ones, with carts and without."""
    rows = np.arange(ROWS)
    carts = Histories.of(rows[::3], rows[::3] % 40, ROWS)
    return histories.select(np.where(rows % 5, rows, -1)).with_carts(carts, weighted=False)


@pytest.fixture(scope="module", params=["ranker", "blend"])
def scoring(request, pipeline):
    if request.param == "ranker":
        return pipeline
    return replace(pipeline, weights=Blend(filter_weight=0.3, neighbor_weight=0.3))


def test_the_run_has_every_signal_and_each_can_be_left_out_by_name(pipeline):
    assert {*pipeline.index.signals} == {"denoiser", *(kind.name for kind in KINDS)} == {*SIGNALS}
    assert len({*pipeline.weights.names}) == len(pipeline.weights.names)


def test_a_row_scores_the_same_alone_as_in_a_block(scoring, asked):
    block, every = scoring(asked), np.arange(scoring.index.facts.num_items)
    for row in (0, 1, 3, 5, 40, ROWS - 1):
        alone = scoring(asked.select([row]))
        assert_array_equal(alone.leading(0)[0], block.leading(row)[0])
        assert_array_equal(alone.of(0, every), block.of(row, every))


def test_threads_change_nothing(scoring, asked, monkeypatch):
    expected = scoring(asked)
    monkeypatch.setattr(threads, "_num_threads", lambda: 3)
    found = scoring(asked)
    assert_array_equal(found.items, expected.items)
    assert_array_equal(found.scores, expected.scores)


def test_an_item_scores_the_same_among_any_others_and_no_other_beats_a_candidate(scoring, asked):
    block, every = scoring(asked), np.arange(scoring.index.facts.num_items + 2)
    for row in range(6):
        (items, leading), scores = block.leading(row), block.of(row, every)
        assert np.isfinite(scores).all() and (np.diff(leading) <= 0).all()
        assert_array_equal(scores[items], leading)
        assert_array_equal(block.of(row, every[::-3].repeat(2)), scores[::-3].repeat(2))
        others = np.setdiff1d(every, [*items, *asked.items_of(row)])
        assert scores[others].max() < leading.min()


def test_no_filter_changes_a_score(run):
    model = Recommender.load(run.path)
    whole = {row.item: row.score for row in model.recommend("u1", 99)}
    ends = [*whole][:2] + [*whole][-2:]
    for rules in ({"allow": ends}, {"deny": ends}):
        found = {row.item: row.score for row in model.recommend("u1", 99, **rules)}
        kept = [item for item in whole if (item in ends) == ("allow" in rules)]
        assert [*found.items()] == [(item, whole[item]) for item in kept]


def test_a_rankers_scores_are_the_logs_of_shares(pipeline, asked):
    assert_allclose(np.exp(pipeline(asked).scores).sum(1), 1)


def test_only_a_cart_brings_a_customers_own_items_back(pipeline, histories):
    own = histories.select([histories.degree.argmax()])
    assert not {*pipeline(own).leading(0)[0]} & {*own.item}
    with_cart = own.with_carts(Histories.of([0], own.item[:1], 1), weighted=False)
    candidates = {*pipeline(with_cart).leading(0)[0]}
    assert candidates & {*own.item} and own.item[0] not in candidates


def test_a_held_out_user_is_scored_by_one_head_of_their_own(pipeline, asked):
    same = asked.select([1] * (HEADS + 1))
    scores = replace(pipeline, held_out=True)(same, np.arange(HEADS + 1)).scores
    assert len(np.unique(scores, axis=0)) == HEADS and (scores[0] == scores[HEADS]).all()


def test_a_signal_that_is_added_later_leaves_a_stored_ranker_whole(pipeline, asked):
    @dataclass(frozen=True)
    class Loud(Signal):
        name = "loud"

        def columns(self, query, items):
            yield Columns(("number",), 1e3 * (items[:, None] + 1), are_amounts=True)

    index = replace(pipeline.index, signals={"loud": Loud()} | pipeline.index.signals)
    assert_allclose(replace(pipeline, index=index)(asked).scores, pipeline(asked).scores, atol=1e-4)


def test_no_rows_get_no_lists(pipeline, asked):
    assert pipeline(asked.select([])).items.shape == (0, pipeline.candidates)
