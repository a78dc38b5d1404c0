"""``similar``, ``explain`` and ``export``, against the lists that the same run gives."""

import json

import numpy as np
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.serving import ServingWarning


@pytest.fixture(scope="module")
def fitted(write_pairs, pairs):
    path = write_pairs(pairs)
    return lambda name, **settings: Recommender(name, **settings).fit(path)


@pytest.fixture
def inner_product(fitted):
    return fitted("tvdiff", hidden=8, epochs=1, filter_weight=0, neighbor_weight=0)


def read_export(folder):
    ids = [json.loads((folder / f"{side}_ids.json").read_text()) for side in ("user", "item")]
    return *ids, np.load(folder / "user_vectors.npy"), np.load(folder / "item_vectors.npy")


def test_exported_vectors_give_the_scores(inner_product, tmp_path, small_blocks):
    assert inner_product.export(tmp_path)["left_out"] is None
    users, items, user_vectors, item_vectors = read_export(tmp_path)
    scores = user_vectors @ item_vectors.T
    listed = list(inner_product.stream(k=100, include_seen=True))
    exported = [scores[users.index(row.user), items.index(row.item)] for row in listed]
    assert len(listed) == scores.size
    np.testing.assert_allclose(exported, [row.score for row in listed], atol=1e-5)


def test_an_export_says_what_its_vectors_leave_out(cli, write_pairs, pairs, tmp_path):
    Recommender(hidden=8, epochs=1, filter_weight=0.5).fit(write_pairs(pairs), out=tmp_path)
    notes = cli("export", tmp_path).stderr
    left_out = json.loads((tmp_path / "vectors" / "vectors.json").read_text())["left_out"]
    assert "graph filter" in left_out and left_out in notes


def test_a_failed_export_keeps_the_old_files(inner_product, tmp_path):
    inner_product.export(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    inner_product._run.users.ids.reverse()
    inner_product._run.model.vectors.items[0, 0] = float("nan")
    with pytest.raises(ServingError, match="not finite"):
        inner_product.export(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_similar_ranks_by_the_cosine_of_exported_vectors(cli_json, rows, run, tmp_path):
    about = cli_json("export", run, "--out", tmp_path)
    assert cli_json("export", run, "--output", tmp_path) == about
    _, items, _, vectors = read_export(tmp_path)
    assert vectors.shape == (about["items"], about["width"])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = dict(zip(items, vectors @ vectors[items.index("b3")], strict=True))
    best = sorted(cosines.keys() - {"b3", "b4"}, key=cosines.get, reverse=True)[:5]
    listed, _ = rows("similar", run, "--item", "b3", "-k", 5, "--deny-item", "b4")
    assert [row["item"] for row in listed] == best
    assert [float(row["score"]) for row in listed] == pytest.approx([cosines[i] for i in best])
    assert {item[0] for item in best} == {"b"}


def test_without_vectors_similar_is_a_one_item_basket_and_export_refuses(fitted, tmp_path):
    model = fitted("itemknn")
    similar, basket = model.similar("c2"), model.recommend_basket("c2")
    assert [(r.item, r.score) for r in similar] == [(r.item, r.score) for r in basket]
    with pytest.raises(ServingError, match="not inner products"):
        model.export(tmp_path / "vectors")
    assert not any(tmp_path.iterdir())


def test_an_item_that_was_never_trained_on_has_no_neighbours(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text("user,item,time\nu,a,1\nu,b,2\nu,late,3\nv,a,1\nv,b,2\n")
    model = Recommender(hidden=8, epochs=1, split="leave-last-out").fit(path)
    with pytest.raises(ServingError, match="learnt nothing about item 'late'"):
        model.similar("late")


def test_an_effect_is_the_fall_in_score_without_that_item(model, small_blocks):
    (best,), history = model.recommend("u4", 1), {row.item for row in model.history("u4")}
    falls = {
        item: best.score - model.recommend_basket(history - {item}, allow=best.item)[0].score
        for item in history
    }
    reasons = model.explain("u4", k=100)
    assert {row.recommended for row in reasons} == {best.item}
    assert [row.item for row in reasons] == sorted(falls, key=falls.get, reverse=True)
    assert {row.item: row.effect for row in reasons} == pytest.approx(falls, abs=1e-5)


def test_explain_names_the_one_cause(rows, train_on):
    histories = {"me": ["tea", "soap"], "u": ["tea", "pot"], "v": ["soap", "towel"], "w": ["tea"]}
    run = train_on(histories, "itemknn")
    listed, _ = rows("explain", run, "--user", "me", "--item", "pot", "-k", 1)
    assert [(row["recommended"], row["item"]) for row in listed] == [("pot", "tea")]
    assert [row["item"] for row in rows("explain", run, "--user", "w")[0]] == ["tea"]


def test_a_model_of_user_vectors_refuses_baskets_and_explanations(fitted):
    model = fitted("bpr-mf", epochs=1)
    assert len(model.recommend("u1")) == len(model.similar("a1")) == 10
    for ask in (lambda: model.recommend_basket("a1"), lambda: model.explain("u1")):
        with pytest.raises(ServingError, match="does not score from a history alone"):
            ask()


def test_popularity_invents_no_neighbours_or_reasons(fitted):
    model = fitted("popularity")
    with pytest.raises(ServingError, match="cannot tell"):
        model.similar("a1")
    with pytest.warns(ServingWarning, match="No single item"):
        assert {row.effect for row in model.explain("u1")} == {0}
