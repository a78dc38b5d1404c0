"""What whole runs learn, and from which rows."""

import random

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

from tests.ranking import kits
from tests.ranking.dense import every_item
from tests.timed_shop import DAY, ITEMS, SHELVES, START, orders, write_catalogue
from tvdiff_pyg import Recommender
from tvdiff_pyg.models import InnerProductScorer, TVDiff, register_model
from tvdiff_pyg.ranking.signals.denoiser import Denoiser
from tvdiff_pyg.ranking.stored import load_index
from tvdiff_pyg.storage.judging import evaluate_run
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import train, update


def listed(rows):
    return [row.item for row in rows]


def test_a_cart_is_completed_with_its_customer_and_without(run):
    result, model = run.result(), Recommender.load(run.path)
    assert result.ranked and min(result.cart["ndcg@10"], result.cart_alone["ndcg@10"]) > 0.95
    assert result.test["ndcg@10"] < 0.5, "A customer's past tells nothing of their next kit."
    assert evaluate_run(run.path).cart == result.cart
    for kit in range(kits.KITS):
        rest = {f"{kit}a", f"{kit}c"}
        assert {*listed(model.recommend_basket(f"{kit}b", 2))} == rest
        assert {*listed(model.recommend(f"u{kit}", 2, recent=f"{kit}b"))} == rest


def test_together_counts_every_order_of_a_deployed_run(run):
    sold = (kits.lines().item == "7a").sum()
    found = Recommender.load(run.path).together("7a")
    assert [(row.item, row.orders) for row in found] == [("7b", sold), ("7c", sold)]


@pytest.mark.slow
def test_orders_with_no_user_column_are_learnt(tmp_path):
    run = train(kits.lines().drop(columns="user"), kits.SMALL, tmp_path)
    assert run.result().ranked and run.result().cart["ndcg@10"] > 0.95
    assert listed(Recommender.load(run.path).recommend_basket(["7c", "7a"], 1)) == ["7b"]


@pytest.mark.slow
def test_orders_of_one_line_each_leave_no_cart_to_learn_from(tmp_path):
    rows = orders().assign(order_id=lambda rows: rows.index)
    result = train(rows, {"model": "ranker", "candidates": 30}, tmp_path).result()
    assert result.ranked and not result.cart
    assert len(Recommender.load(tmp_path).recommend("u1", recent="i7")) == 10


@pytest.mark.slow
def test_in_sessions_the_very_next_click_is_learnt(tmp_path):
    clicks = kits.lines(seconds_apart=30).drop(columns="user")
    run = train(clicks.rename(columns={"order_id": "session_id"}), kits.SMALL, tmp_path)
    result = run.result()
    assert result.cart["mrr@10"] > 0.99 and result.cart["mrr@10"] >= result.cart_baseline["mrr@10"]
    assert listed(Recommender.load(run.path).recommend_basket("7a", 2)) == ["7b", "7c"]


@pytest.mark.slow
def test_later_orders_change_nothing_that_is_learnt_before_the_cut(catalogue, tmp_path):
    rows, cut, chance = kits.lines(), START + 90 * DAY, random.Random(0)
    is_later = rows.timestamp >= cut
    later = rows[is_later].sample(frac=1.5, replace=True, random_state=0).sort_index()
    owners = {order: f"u{chance.randrange(400)}" for order in later.order_id}
    later["user"] = later.order_id.map(owners)
    later["item"] = chance.choices([*rows.item.unique(), "0", "unheard-of"], k=len(later))
    later["timestamp"] += 300 * DAY
    settings = kits.SMALL | {"test_from": str(cut), "items": catalogue, "refit": True}
    first, second = (
        train(data, settings, tmp_path / str(number))
        for number, data in enumerate((rows, pd.concat([later, rows[~is_later]])))
    )
    assert first.result().ranked and first.result().validation == second.result().validation
    assert first.result().cart != second.result().cart
    for file in filter(lambda file: file.exists(), first.learnt_files()):
        ours, theirs = load_file(file), load_file(second.path / file.name)
        assert ours.keys() == theirs.keys()
        # The served histories hold the later rows, as they should.
        for name in (name for name in ours if not name.startswith("known.")):
            assert_array_equal(ours[name], theirs[name], f"{file.name}: {name}")


@pytest.mark.slow
def test_an_update_trains_the_ranker_on_and_builds_the_index_again(run, tmp_path):
    new = kits.lines(60)
    new["timestamp"] = START + kits.DAYS * DAY + (new.timestamp - START) // 20
    new["order_id"] = "later-" + new.order_id
    new.loc[new.item == "7c", "item"] = "7d"
    updated = update(run.path, new, tmp_path / "updated")
    before, after = (load_index(folder)[0].weights for folder in (run, updated))
    assert after.names == before.names and all(
        not np.array_equal(new.hidden, old.hidden)
        for new, old in zip(after.networks, before.networks, strict=True)
    )
    model, added = Recommender.load(updated.path), (new.item == "7d").sum()
    assert added and {row.item: row.orders for row in model.together("7a")}["7d"] == added
    assert {*listed(model.recommend_basket("7d", 2))} == {"7a", "7b"}
    assert {*listed(model.recommend_basket("3a", 2))} == {"3b", "3c"}


@pytest.mark.slow
def test_items_gain_nothing_by_losing_their_features(tmp_path):
    catalogue = pd.read_csv(write_catalogue(tmp_path / "whole.csv"))
    bare = {f"i{item}" for item in range(0, ITEMS, SHELVES + 1)}
    catalogue[~catalogue.item.isin(bare)].to_csv(tmp_path / "partial.csv", index=False)

    def places(name):
        """Over four seeds, since one run's count moves by a tenth."""
        settings = (kits.SMALL | {"seed": seed, "items": tmp_path / name} for seed in range(4))
        models = (Recommender(**each).fit(orders()) for each in settings)
        return sum(row.item in bare for model in models for row in model.stream(k=10))

    assert 0 < places("partial.csv") <= 1.1 * places("whole.csv")


@pytest.mark.slow
@pytest.mark.parametrize("is_inner_product", [True, False])
def test_the_ranker_reads_the_scorer_of_a_subclass(is_inner_product, own_models, tmp_path):
    @register_model("contrary")
    class Contrary(TVDiff):
        def scorer(self):
            own = super().scorer()
            contrary = InnerProductScorer(
                lambda *rows: -own.encode(*rows), own.items, own.user_branch
            )
            return contrary if is_inner_product else lambda *rows: contrary(*rows).pow(3)

    model = Recommender("contrary", **kits.SMALL).fit(orders(), out=tmp_path / "run")
    trained = TrainedRun.load(tmp_path / "run", "cpu")
    with torch.no_grad():
        expected = trained.model.eval().scorer()(trained.data.histories, None)
    pipeline = model._run.model.scoring
    query, items = pipeline.query(trained.known.histories), every_item(*expected.shape)
    assert_allclose(pipeline.index.denoiser.scores(query, items), expected, rtol=1e-4, atol=1e-4)
    assert model.has_ranker and model.evaluate()["test"] == model._run.folder.result().test
    assert Denoiser.title in {row.signal for row in model.explain_signals("u1")}
