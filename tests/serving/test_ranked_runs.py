"""Serving runs that have times, order, weights, repeats, features and a ranker."""

import numpy as np
import pytest
import scipy.sparse
import torch

from tests.timed_shop import DAY, ITEMS, SHELVES, START, orders, write_catalogue
from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.serving import ServingWarning
from tvdiff_pyg.serving.carts import MOST_WEIGHT, Cart, histories_with
from tvdiff_pyg.storage.trained import TrainedRun

SMALL = {"hidden": 16, "epochs": 2, "candidates": 30, "learning_rate": 0.02, "device": "cpu"}
UNSOLD = f"i{ITEMS + 1}"


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    return write_catalogue(tmp_path_factory.mktemp("data") / "items.csv")


@pytest.fixture(scope="module")
def shop_run(catalogue, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "shop"
    settings = {"split": "time", "repeats": True, "weight_col": "amount", "items": catalogue}
    assert Recommender(**SMALL, **settings).fit(orders(), out=path).has_ranker
    return path


@pytest.fixture(scope="module")
def shop(shop_run):
    return Recommender.load(shop_run, device="cpu")


@pytest.fixture(scope="module")
def trained(shop_run):
    return TrainedRun.load(shop_run, "cpu")


def scores(records):
    return {row.item: row.score for row in records}


def test_newest_events_make_the_history_that_training_would(shop):
    own = shop._run.model.histories.items_of(4)[3]
    carts = [Cart([5, 9, 5, own], [3, 1, 2, 4]), Cart([7], [1]), Cart(), Cart()]
    found = histories_with(shop._run, [4, -1, 2, -1], carts)

    rows = orders().sort_values("timestamp", kind="stable")
    expected = Histories.of(
        [*map(shop.users.index, rows.user), 4, 4, 4, 4],
        [*map(shop.items.index, rows.item), *carts[0].items],
        len(shop.users),
        np.array([*rows.timestamp, *[np.nan] * 4]),
        [*rows.amount, *carts[0].weights],
    )
    expected = expected._replace(in_cart=np.isnan(expected.time))
    for column, wanted in zip(found.select([0, 2]), expected.select([4, 2]), strict=True):
        np.testing.assert_allclose(column, wanted, rtol=1e-6)
    assert found.degree[[1, 3]].tolist() == [1, 0]


def test_a_basket_has_an_order_and_weights(shop):
    history = histories_with(shop._run, [-1], [Cart([8, 2, 8, 5], [3, 1, 4, 3])])
    assert history.item.tolist() == [5, 8, 2] and np.isnan(history.time).all()
    assert history.weight.tolist() == [2, 3, 1] and history.times_had.tolist() == [1, 2, 1]


def test_a_carts_items_are_left_out_even_with_repeats(shop):
    best = shop.recommend("u1", 1)[0].item
    assert best not in scores(shop.recommend("u1", 1000, recent=best))
    assert len(shop.recommend_basket(best, 1000)) == len(shop.items) - 1
    assert best in scores(shop.recommend_basket(best, 1000, include_seen=True))


def test_the_last_and_the_heaviest_items_count_for_most(shop, rows, shop_run):
    def lead_of_shelf_0(*basket, **weights):
        listed = scores(shop.recommend_basket(basket, 1000, exclude_seen=True, **weights))
        share = [0.0] * SHELVES
        for item, score in listed.items():
            share[int(item[1:]) % SHELVES] += torch.tensor(score).exp().item()
        return share[0] - share[1]

    assert lead_of_shelf_0("i7", "i6") > lead_of_shelf_0("i6", "i7")
    assert lead_of_shelf_0("i6", "i7", weights=[9, 1]) > lead_of_shelf_0("i6", "i7", weights=[1, 9])
    expected = shop.recommend_basket(["i6", "i7"], weights=[9, 1])
    assert shop.recommend_basket({"i6": 9, "i7": 1}) == expected
    flags = ("--item", "i6", "--weight", 9, "--item", "i7", "--weight", 1)
    assert [float(row["score"]) for row in rows("recommend", shop_run, *flags)[0]] == [
        row.score for row in expected
    ]
    with pytest.warns(ServingWarning, match="set has no order"):
        shop.recommend_basket({"i6", "i7"})


@pytest.mark.parametrize("weights", [[1], [1, 0], [1, -2], [1, float("nan")], [1, "2"], [1, 1e99]])
def test_bad_weights_are_refused(shop, weights):
    with pytest.raises(SettingsError, match="weight"):
        shop.recommend_basket(["i6", "i7"], weights=weights)


@pytest.mark.parametrize("weight", [5e-324, 1e-9, MOST_WEIGHT])
def test_any_weight_that_is_taken_gives_a_list(shop, weight):
    assert len(shop.recommend_basket("i6", weights=[weight])) == 10
    assert len(shop.recommend("u1", recent=["i6", "i6"], weights=[weight, weight])) == 10


def test_a_run_for_repeats_lists_what_the_user_has(shop):
    had = {row.item for row in shop.history("u1")}
    assert shop.recommend("u1") == shop.recommend("u1", include_seen=True)
    assert had & scores(shop.recommend("u1")).keys()
    assert not had & scores(shop.recommend("u1", exclude_seen=True)).keys()
    item = min(had)
    assert "u1" in {row.user for row in shop.audience(item, 1000)}
    assert "u1" not in {row.user for row in shop.audience(item, 1000, exclude_seen=True)}
    assert item not in scores(shop.similar(item, 1000))


def test_a_known_user_is_scored_from_their_whole_history(shop, trained):
    history, every = (
        trained.known.histories.select([shop.users.index("u1")]),
        np.arange(len(shop.items)),
    )
    whole = trained.pipeline(history).of(0, every)
    assert scores(shop.recommend("u1", 1000)) == dict(zip(shop.items, whole.tolist(), strict=True))

    reasons = shop.explain("u1", k=1000)
    target = shop.items.index(reasons[0].recommended)
    assert len(reasons) == len(history.item)
    for reason in reasons:
        without = trained.pipeline(history.keep(history.item != shop.items.index(reason.item)))
        assert reason.effect == pytest.approx(
            whole[target] - without.of(0, every)[target], abs=1e-3
        )


def test_explain_names_the_signals_and_keeps_its_rows(shop, trained, rows, shop_run):
    (best,), effects = shop.recommend("u1", 1), shop.explain_signals("u1")
    pipeline, history = trained.pipeline, trained.known.histories.select([shop.users.index("u1")])
    items, _, by_name = pipeline.effects(pipeline.query(history))
    signals, place = pipeline.index.signals, items == shop.items.index(best.item)
    expected = {signals[name].title: effect[place].item() for name, effect in by_name.items()}
    assert {row.signal: row.effect for row in effects} == expected and len(expected) > 5
    assert [row.effect for row in effects] == sorted(expected.values(), reverse=True)
    assert {row.recommended for row in effects} == {best.item}

    reasons, notes = rows("explain", shop_run, "--user", "u1")
    assert list(reasons[0])[:4] == ["recommended", "rank", "item", "effect"]
    assert all(signal in notes for signal in expected)
    printed, _ = rows("explain", shop_run, "--user", "u1", "--signals", "-k", 2)
    assert [row["signal"] for row in printed] == [row.signal for row in effects[:2]]

    with pytest.warns(ServingWarning, match="not among the user's candidates"):
        assert shop.explain_signals("u1", shop.recommend("u1", 1000)[-1].item) == []


def test_a_run_with_no_ranker_has_no_signals():
    with pytest.raises(ServingError, match="no ranker"):
        Recommender("itemknn").fit(orders(20)).explain_signals("u1")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ranker", "recent-popularity"])
def test_the_trend_is_what_evaluation_gives_new_users(name):
    rows, cut = orders(), START + 85 * DAY
    model = Recommender(name, test_from=cut).fit(rows)
    with pytest.warns(ServingWarning, match="the model's trend"):
        trend = model.recommend("nobody", 20, unknown="trend")
    assert {row.source for row in trend} == {"trend"}

    newcomers = rows.groupby("user").filter(lambda own: own.timestamp.min() >= cut)
    wanted, measured = newcomers.groupby("user").item.agg(set), model.evaluate(5)["groups"]["new"]
    for k in (5, 10, 20):
        recalls = [len(own & scores(trend[:k]).keys()) / len(own) for own in wanted]
        assert measured[f"recall@{k}"] == pytest.approx(sum(recalls) / len(recalls))


@pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")
@pytest.mark.parametrize("policy", ["error", "skip", "popularity", "trend"])
def test_a_known_user_with_no_history_always_gets_the_trend(with_an_empty_row, policy):
    found = with_an_empty_row.recommend(0, unknown=policy)
    assert scores(found) == scores(with_an_empty_row.recommend("nobody", unknown="trend"))
    assert {row.source for row in found} == {"trend"}
    assert with_an_empty_row.explain_signals(0)[0].recommended == found[0].item


@pytest.fixture(scope="module")
def with_an_empty_row():
    rows = orders()
    user, item = (rows[column].str[1:].astype(int) for column in ("user", "item"))
    return Recommender("ranker").fit(scipy.sparse.csr_array((rows.amount, (user + 1, item))))


@pytest.mark.slow
@pytest.mark.filterwarnings("error::tvdiff_pyg.serving.ServingWarning")
@pytest.mark.parametrize(
    "settings",
    [None, {"model": "content-knn"}, {"model": "ranker"}, SMALL | {"item_features": False}],
)
def test_an_item_that_nobody_has_had_is_known_by_its_features(shop, catalogue, settings):
    model = Recommender(**settings, items=catalogue).fit(orders()) if settings else shop
    assert [row.item for row in model.recommend("u1", allow=UNSOLD)] == [UNSOLD]
    assert UNSOLD not in scores(model.recommend("u1", 1000, deny=UNSOLD))
    assert {row.source for row in model.recommend_basket(UNSOLD)} == {"model"}
    alike = model.similar(UNSOLD, 1000)
    assert len(alike) == len(model.items) - 1 and alike[0].score > alike[-1].score
    assert len(model.audience(UNSOLD)) == 10
    assert UNSOLD in {row.similar_to for row in model.similar_all(1)}


def test_a_model_that_reads_no_features_invents_nothing_for_such_an_item(catalogue):
    model = Recommender("itemknn", items=catalogue).fit(orders(20))
    for ask in (model.similar, model.recommend_basket):
        with pytest.raises(ServingError, match="learnt nothing"):
            ask(UNSOLD)
