import gc
import shutil
import tempfile
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError, ServingError, SettingsError
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.runs import Note, RunFolder
from tvdiff_pyg.serving import ServingWarning
from tvdiff_pyg.serving.torch_model import TorchModel


def items_of(records):
    return [record.item for record in records]


def test_it_recommends_the_planted_aisle(model):
    best = list(model.stream(k=3))
    in_aisle = [row.item[0] == "abc"[int(row.user[1:]) % 3] for row in best]
    assert len(best) == 270 and sum(in_aisle) > 0.9 * len(best)


def test_worked_lists_from_a_frame():
    frame = pd.DataFrame({"user": [1, 1, 1, 2, 2, 3, 3], "item": [*"abc", *"ab", *"aa"]})
    model = Recommender("popularity", split="none").fit(frame)
    assert [astuple(row) for row in model.recommend([3, 2, 3])] == [
        ("3", 1, "b", 2.0, "", "model"),
        ("3", 2, "c", 1.0, "", "model"),
        ("2", 1, "c", 1.0, "", "model"),
    ]
    assert items_of(model.recommend(3, include_seen=True)) == [*"abc"]
    assert items_of(model.recommend(3, allow=["a", "c"])) == ["c"]
    assert items_of(model.recommend(3, allow=[*"abc"], deny="b", include_seen=True)) == [*"ac"]
    assert items_of(model.history(2)) == [*"ab"]
    assert sum(model.dropped.values()) == 1
    assert pd.DataFrame(model.recommend(3))["score"].tolist() == [2, 1]


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, torch.tensor, pd.Series])
def test_ids_come_in_any_collection(kind):
    model = Recommender("popularity", split="none").fit(scipy.sparse.csr_array(np.tri(3, 4)))
    assert [(row.user, row.item) for row in model.recommend(kind([1, 0]), 1)] == [
        ("1", "2"),
        ("0", "1"),
    ]


@pytest.mark.slow
def test_fit_leaves_nothing_behind_and_a_saved_copy_lives_on(
    write_pairs, pairs, tmp_path, monkeypatch
):
    scratch, notes = tmp_path / "scratch", []
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(scratch)
    model = Recommender(hidden=8, epochs=1, seed=3).fit(write_pairs(pairs), on_event=notes.append)
    lists = model.recommend("u1")
    model.save(tmp_path / "new" / "copy")
    del model
    gc.collect()
    assert not any(scratch.glob("tvdiff-*")) and not (scratch / "runs").exists()
    assert any(isinstance(note, Note) for note in notes)
    assert Recommender.load(tmp_path / "new" / "copy").recommend("u1") == lists
    config = RunFolder(tmp_path / "new" / "copy").manifest().config
    assert (config.hyperparameters["hidden"], config.training.seed) == (8, 3)


def test_a_saved_copy_has_no_lock_and_no_leftovers(run, tmp_path):
    source = shutil.copytree(run, tmp_path / "run")
    for name in ("lock", "stop", ".tmpA1b2C3", "best.safetensors.partial"):
        (source / name).touch()
    Recommender.load(source).save(tmp_path / "copy")
    saved = {file.name for file in (tmp_path / "copy").iterdir()}
    assert saved == {file.name for file in run.iterdir()} - {"lock"}


def test_save_replaces_nothing(model, run, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    for target in (tmp_path, tmp_path / "thesis.txt", run / "inside"):
        with pytest.raises(RunError, match="Choose another path"):
            model.save(target)
    model.save(run)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["years of work"]


def test_a_failed_save_leaves_no_half_copy(model, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr("shutil.copyfile", full_disk)
    with pytest.raises(RunError, match="No space"):
        model.save(tmp_path / "copy")
    assert not any(tmp_path.iterdir())


def test_evaluate_gives_what_the_command_prints(model, run, cli_json):
    figures = model.evaluate(5)
    assert {"run": str(run), **figures} == cli_json("evaluate", run, "-k", 5)
    assert figures["test"]["ndcg@5"] > 2 * figures["popularity"]["ndcg@5"]


@pytest.mark.parametrize(("kind", "scoring"), [("torch_run", TorchModel), ("run", Pipeline)])
def test_a_stream_scores_one_block_at_a_time(kind, scoring, small_blocks, request, monkeypatch):
    model, blocks = Recommender.load(request.getfixturevalue(kind)), []
    whole, score = list(model.stream(k=2)), scoring.__call__
    monkeypatch.setattr(scoring, "__call__", lambda *a: blocks.append(a[1].num_rows) or score(*a))
    stream = model.stream(k=2)
    first = next(stream)
    assert blocks == [3]
    assert items_of([first, *stream]) == items_of(whole)


def test_a_basket_with_no_known_item_gets_the_policy(model):
    with pytest.warns(ServingWarning):
        with pytest.raises(ServingError, match="no known item"):
            model.recommend_basket(["nothing"])
        assert model.recommend_basket([], unknown="skip") == []
        popular = model.recommend_basket([], 36, unknown="popularity", deny="a1")
    assert {row.source for row in popular} == {"popularity"}
    assert set(items_of(popular)) == set(model.items) - {"a1"}


def test_no_user_is_not_every_user(model):
    assert model.recommend([]) == []
    with pytest.raises(ServingError, match="Unknown user"):
        model.recommend(None)


def test_a_warning_points_at_the_caller(model):
    with pytest.warns(ServingWarning, match="deny list: Unknown item 'zz'") as caught:
        model.recommend("u1", deny=["zz"])
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")
@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (lambda _: Recommender(hiden=8), SettingsError, "Did you mean 'hidden'"),
        (lambda _: Recommender().recommend("u1"), ServingError, "fit"),
        (lambda m: m.recommend("u1", 0), SettingsError, "k must be"),
        (lambda m: m.recommend("u1", 2.5), SettingsError, "k must be"),
        (lambda m: m.stream(["u1"], unknown="skp"), SettingsError, "Did you mean 'skip'"),
        (lambda m: m.stream(["nobody"]), ServingError, "'nobody'"),
        (lambda m: m.recommend("u1", allow=["zz"]), ServingError, "allow list has no known"),
        (lambda m: m.similar(["a1", "a2"]), ServingError, "one item"),
    ],
)
def test_a_bad_request_is_refused_at_once(model, ask, error, message):
    with pytest.raises(error, match=message):
        ask(model)


def test_a_run_serves_alike_on_any_device(run, device, tmp_path):
    def answers(model):
        rules = {"allow": model.items[:30], "deny": "b1", "unknown": "popularity"}
        with pytest.warns(ServingWarning):
            lists = model.recommend(["u1", "nobody"], **rules)
        lists += model.recommend_basket(["a1", "a2"]) + model.similar("a1")
        return [row.score for row in lists] + [row.effect for row in model.explain("u1")]

    expected = answers(Recommender.load(run, device="cpu"))
    assert answers(Recommender.load(run, device=device.type)) == pytest.approx(expected, abs=1e-3)
