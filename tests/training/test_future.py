"""Runs that predict the future: no leak, the ranker, repeats, weights, features and deploying."""

import random

import numpy as np
import pandas as pd
import pytest

from tests.timed_shop import DAY, START, orders, write_catalogue
from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError, SettingsError, TrainingError
from tvdiff_pyg.models import memory
from tvdiff_pyg.serving.served import open_model
from tvdiff_pyg.storage.judging import evaluate_run
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import resume, train

SMALL = {"hidden": 16, "epochs": 2, "candidates": 30, "learning_rate": 0.02, "device": "cpu"}
BY_TIME = SMALL | {"split": "time"}
ORDERS = orders()
CUT = START + 90 * DAY


def scores_by_id(path):
    """What the test sees of each user and item that came before it."""
    run = TrainedRun.load(path, "cpu")
    assert run.ranker is not None
    known, ids = run.data.known, run.data.ids
    lists, every = run.pipeline(run.data.known_rows.histories), np.arange(len(ids.items))
    scores = [lists.of(user, every) for user in range(len(ids.users))]
    table = pd.DataFrame(scores, ids.users, ids.items)
    return (
        table.iloc[known.row.unique().numpy(), known.col.unique().numpy()]
        .sort_index()
        .sort_index(axis=1)
    )


def with_another_future(rows, later, chance):
    """The later rows are dropped, doubled, reweighted, or given to other and unheard-of ids."""
    future = rows[later].sample(frac=chance.uniform(0.5, 2), replace=True, random_state=0)
    for column in ("user", "item"):
        ids = [*rows[column].unique(), *(f"a-new-{n}" for n in range(30))]
        future[column] = chance.choices(ids, k=len(future))
    future["amount"] *= 100
    future["timestamp"] += chance.randrange(300 * DAY)
    return pd.concat([future, rows[~later]])


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"refit": True, "repeats": True, "weight_col": "amount"}, {"items": True}]
)
def test_no_row_after_the_cut_changes_a_score_that_the_test_sees(settings, tmp_path):
    settings = SMALL | settings | {"test_from": str(CUT)}
    if "items" in settings:
        settings["items"] = write_catalogue(tmp_path / "items.csv")
    expected = scores_by_id(train(ORDERS, settings, tmp_path / "run").path)
    for seed in range(2):
        changed = with_another_future(ORDERS, ORDERS.timestamp >= CUT, random.Random(seed))
        found = scores_by_id(train(changed, settings, tmp_path / str(seed)).path)
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.slow
def test_no_users_last_item_changes_a_score_that_the_test_sees(tmp_path):
    rows, settings = ORDERS.drop_duplicates(["user", "item"]), SMALL | {"split": "leave-last-out"}
    changed, last = rows.copy(), ~rows.duplicated("user", keep="last")
    changed.loc[last, "item"] = [f"a-new-{n % 7}" for n in range(last.sum())]
    runs = (train(data, settings, tmp_path / str(n)) for n, data in enumerate((rows, changed)))
    pd.testing.assert_frame_equal(*(scores_by_id(run.path) for run in runs), check_exact=True)


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    return train(ORDERS, SMALL | {"deploy": True}, tmp_path_factory.mktemp("deployed") / "run")


def test_the_default_model_beats_the_recent_best_sellers(deployed):
    result = deployed.result()
    assert result.ranked and deployed.manifest().config.data.split == "time"
    assert result.test["ndcg@10"] > 1.5 * result.recent_popularity["ndcg@10"]
    assert result.recent_popularity["ndcg@10"] > result.popularity["ndcg@10"]


def test_a_deployed_run_serves_every_row_but_is_judged_without_the_last(deployed):
    served = TrainedRun.load(deployed.path, "cpu")
    pairs = len(ORDERS.groupby(["user", "item"]))
    assert served.model.graph.nnz == pairs == served.index.signals["item_graph"].degree.sum()
    assert evaluate_run(deployed.path).test == deployed.result().test
    with pytest.raises(RunError, match="has learnt the test pairs"):
        served.evaluate()


@pytest.mark.slow
def test_a_run_that_is_stopped_while_it_deploys_resumes_to_the_same_model(deployed, tmp_path):
    def stop(event):
        if event.type == "epoch" and (event.phase, event.epoch) == ("deploy", last_epoch):
            raise KeyboardInterrupt

    last_epoch = deployed.result().best_epoch
    with pytest.raises(KeyboardInterrupt):
        train(ORDERS, SMALL | {"deploy": True}, tmp_path / "run", stop)
    resumed = resume(tmp_path / "run")
    assert scores_by_id(resumed.path).equals(scores_by_id(deployed.path))
    assert not resumed.deploy_last_file.exists()


def test_a_row_scores_alike_in_any_block_and_signals_have_effects(deployed):
    model = open_model(deployed, "cpu")
    one, every = model.histories.select([70]), np.arange(len(model.ids.items))
    scores = model.scoring(one)
    assert (scores.of(0, every) == model.scoring(model.histories).of(70, every)).all()
    effects = model.signal_effects(one, scores.leading(0)[0][0])
    assert effects["The kind of user"] == pytest.approx(0, abs=1e-5) and max(effects.values()) > 0


def test_a_damaged_ranker_is_named(deployed, tmp_path):
    Recommender.load(deployed.path).save(tmp_path / "copy")
    (tmp_path / "copy" / "ranker.safetensors").write_bytes(deployed.users_file.read_bytes())
    with pytest.raises(RunError, match=r"ranker\.safetensors"):
        Recommender.load(tmp_path / "copy")


@pytest.mark.slow
def test_with_repeats_a_users_own_items_are_hits(tmp_path):
    by_time = {"split": "time", "repeats": True, "device": "cpu"}
    again = train(ORDERS, by_time | {"model": "buy-again"}, tmp_path / "again")
    ranked = train(ORDERS, by_time | {"model": "ranker", "candidates": 30}, tmp_path / "ranked")
    data = TrainedRun.load(again.path).data
    assert data.known.contains(*data.test.edge_index).any()
    ndcg, result = "ndcg@10", again.result()
    assert ranked.result().test[ndcg] > result.test[ndcg] > result.recent_popularity[ndcg]


@pytest.mark.slow
def test_a_weight_reaches_the_scores(tmp_path):
    settings = BY_TIME | {"weight_col": "amount"}
    ones, plain, weighted = (
        scores_by_id(train(rows.drop_duplicates(["user", "item"]), values, tmp_path / name).path)
        for name, rows, values in (
            ("ones", ORDERS.assign(amount=1), settings),
            ("plain", ORDERS, BY_TIME),
            ("weighted", ORDERS, settings),
        )
    )
    assert ones.equals(plain) and not weighted.equals(plain)


def test_too_little_data_falls_back_to_the_fixed_blend_and_says_so(tmp_path):
    folder = train(orders(users=8), BY_TIME | {"refit": True}, tmp_path / "run")
    notes = [event.message for event in folder.log.read() if event.type == "note"]
    assert any("Too few validation pairs" in note for note in notes)
    assert not folder.result().ranked and folder.result().chosen["ranker"] is False
    assert evaluate_run(folder.path).test == folder.result().test


@pytest.mark.slow
@pytest.mark.parametrize("model", ["tvdiff", "ranker", "content-knn"])
def test_hidden_items_are_ranked_by_their_descriptions(model, tmp_path):
    settings = {"model": model, "split": "items", "items": write_catalogue(tmp_path / "items.csv")}
    settings |= SMALL if model == "tvdiff" else {}
    result = train(orders(400), settings, tmp_path / "run").result()
    assert result.ranked == (model != "content-knn")
    assert result.test["recall@10"] > 0.95 and result.popularity["recall@10"] < 0.8


@pytest.mark.slow
def test_descriptions_give_hits_on_items_that_are_new_in_the_window(tmp_path):
    catalogue = {"items": write_catalogue(tmp_path / "items.csv")}
    settings = {"model": "ranker", "candidates": 30, "test_from": str(START + 75 * DAY)}
    without = train(ORDERS, settings, tmp_path / "without").result().new_items
    described = train(ORDERS, settings | catalogue, tmp_path / "described").result().new_items
    assert without["hits@10"] == 0 < described["hits@10"] <= described["pairs"] == without["pairs"]


def test_a_model_of_hidden_items_is_not_deployed(tmp_path):
    settings = {"split": "items", "items": write_catalogue(tmp_path / "items.csv"), "deploy": True}
    with pytest.raises(SettingsError, match="not one to deploy"):
        train(ORDERS, settings, tmp_path / "run")


def test_a_width_whose_weights_fit_but_whose_training_does_not_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: type("", (), {"available": 2e7}))
    with pytest.raises(TrainingError, match=r"hidden=10000 needs about .* Set hidden=\d+ or less"):
        train(ORDERS, SMALL | {"hidden": 10_000}, tmp_path / "run")
    assert not (tmp_path / "run").exists()
