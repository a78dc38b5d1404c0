"""What an update learns, reports and leaves alone."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

from tests.timed_shop import ITEMS, SHELVES, write_catalogue
from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import DataError, RunError, SettingsError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import MODELS
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import resume, train, update

RELEASED = Path(__file__).parents[2] / "fixtures" / "format-1"


def test_it_adds_the_rows_and_names_its_parent(deployed, weeks, tmp_path, contents):
    before, link = contents(deployed), tmp_path / "current"
    link.symlink_to(deployed.path)
    new = update(link, weeks.second, tmp_path / "new")
    assert contents(deployed) == before

    old_ids, ids, added = deployed.ids(), new.ids(), new.result().update
    newcomers = {*weeks.second.user} - {*weeks.first.user}
    assert newcomers and ids.users == old_ids.users + sorted(newcomers)
    assert (added.rows, added.seen_rows, added.users) == (len(weeks.second), 0, len(newcomers))
    parent = new.manifest().parent
    assert parent.path == added.parent == str(deployed.path.resolve())
    assert parent.fingerprint == deployed.manifest().data.fingerprint

    model, user = Recommender.load(new.path), min(newcomers)
    assert {row.item for row in model.history(user)} == {*weeks.second.query("user == @user").item}
    assert model.has_ranker and model.recommend(user)[0].source == "model"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")
def test_it_first_reports_how_the_served_lists_did(deployed, weeks, tmp_path):
    events = []
    new = update(deployed.path, weeks.second, tmp_path / "new", on_event=events.append)
    old, recalls = Recommender.load(deployed.path), []
    for user, rows in weeks.second.groupby("user"):
        asked = old.recommend(user, 20, unknown="trend")
        recalls.append(len({row.item for row in asked} & {*rows.item}) / rows.item.nunique())
    recall = new.result().test["recall@20"]
    assert recall == pytest.approx(sum(recalls) / len(recalls))
    told = next(n for n, e in enumerate(events) if f"{recall:.4f}" in getattr(e, "message", ""))
    assert told < [event.type for event in events].index("epoch")
    assert Recommender.load(new.path).evaluate()["test"] == new.result().test


@pytest.mark.slow
def test_overlap_changes_nothing_along_a_chain(deployed, weeks, tmp_path, lists):
    exact = update(deployed.path, weeks.second, tmp_path / "a")
    both = pd.concat([weeks.first.tail(300), weeks.second])
    overlapping = update(deployed.path, both, tmp_path / "b")
    assert overlapping.result().update.seen_rows == 300
    assert lists(exact) == lists(overlapping) != lists(deployed)

    third = update(exact.path, weeks.third, tmp_path / "c")
    assert lists(third) == lists(update(overlapping.path, weeks.all, tmp_path / "d"))
    assert len(TrainedRun.load(third.path).data.train_rows) == len(weeks.all)
    assert third.manifest().parent.path == str(exact.path)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"refit": True}, {"deploy": True}, {"split": "time"}])
def test_with_nothing_new_the_lists_stay(settings, weeks, tmp_path, lists):
    old = train(weeks.first, {"hidden": 8, "epochs": 1, **settings}, tmp_path / "old")
    same = update(old.path, weeks.first, tmp_path / "same")
    assert lists(same) == lists(old)
    assert (same.result().update.rows, same.result().update.epochs, same.result().test) == (
        0,
        0,
        {},
    )
    assert update(same.path, weeks.second, tmp_path / "next").result().update.epochs == 1


def test_a_closed_form_equals_training_afresh(weeks, tmp_path):
    settings = {"model": "ease", "split": "none"}
    model = Recommender(**settings).fit(weeks.first).update(weeks.second).update(weeks.third)
    afresh = Recommender(**settings).fit(weeks.all)
    for user in afresh.users[::9]:
        found, expected = (
            {r.item: r.score for r in m.recommend(user, 99)} for m in (model, afresh)
        )
        assert found == pytest.approx(expected, abs=1e-4)
    with pytest.raises(SettingsError, match="closed form"):
        model.update(weeks.third, epochs=2)


@pytest.mark.slow
@pytest.mark.parametrize("name", list(MODELS))
def test_every_model_updates(name, weeks, tmp_path):
    settings = {"split": "time", "epochs": 1, "repeats": MODELS[name].needs == "repeats"}
    if MODELS[name].needs == "features":
        settings["items"] = write_catalogue(tmp_path / "items.csv")
    if "hidden" in MODELS[name].settings.model_fields:
        settings["hidden"] = 8
    model = Recommender(name, **settings).fit(weeks.first).update(weeks.all)
    newcomer = min({*weeks.all.user} - {*weeks.first.user})
    assert {*weeks.all.item} <= {*model.items} and len(model.recommend(newcomer, 5)) == 5
    assert 0 <= model.evaluate()["test"]["ndcg@20"] <= 1


def test_a_new_item_is_learnt_from_its_rows(tmp_path):
    def shelves(items):
        return pd.DataFrame([(u, i) for u in range(60) for i in items if (u - i) % 3 == 0])

    model = Recommender(split="none", hidden=16, epochs=20, learning_rate=0.02, filter_weight=0)
    model.fit(shelves(range(30)).sample(frac=0.7, random_state=0))
    model.update(shelves([30, 31, 32]).query("index < 45"), epochs=5)
    for user in (57, 58, 59):
        assert model.recommend(user, 1, allow=[30, 31, 32])[0].item == str(30 + user % 3)


def test_a_part_of_an_epoch_is_a_whole_one_in_smaller_steps(tmp_path):
    """With one batch, Adam's one step moves a weight by the learning rate."""
    pairs = pd.DataFrame([(user, (user + step) % 20) for user in range(25) for step in range(4)])
    settings = {"preset": "paper", "split": "none", "hidden": 4, "epochs": 2, "learning_rate": 0.01}
    old = train(pairs.head(85), settings, tmp_path / "old")
    new = update(old.path, pairs, tmp_path / "new")
    before, after = (TrainedRun.load(run.path).model.denoiser.input_weight for run in (old, new))
    assert new.result().update.epochs == 1
    assert (after - before).abs().max().item() == pytest.approx(2 * 0.15 * 2 * 0.01, rel=1e-3)


def test_a_newer_catalogue_keeps_the_tokens_numbers(deployed, weeks, tmp_path):
    rows = [(f"i{item}", f"shelf{item % SHELVES} no{item}", 1.5) for item in range(ITEMS + 2)]
    rows += [(f"fresh{n}", "aardvark shelf1", 2.5) for n in (1, 2)]
    newer = tmp_path / "newer.csv"
    pd.DataFrame(rows, columns=["item", "description", "unread"]).to_csv(newer, index=False)
    new = update(deployed.path, weeks.first, tmp_path / "new", {"items": newer})
    assert new.ids().tokens == [*deployed.ids().tokens, "aardvark"]
    assert (new.result().update.rows, new.result().update.items) == (0, 2)
    model = Recommender.load(new.path)
    (row,) = model.recommend("u1", 1, where={"description": "aardvark shelf1"})
    assert row.item.startswith("fresh") and row.title == "aardvark shelf1"
    own, other = model.score({"u1": ["fresh1"], "u2": ["fresh1"]})
    assert own.score != other.score and new.result().update.epochs == 0

    again = update(new.path, weeks.first, tmp_path / "again", {"items": newer})
    assert again.result().update.epochs == 0


def test_without_a_newer_catalogue_a_new_item_has_no_features(deployed, weeks, tmp_path):
    new = update(deployed.path, weeks.second.tail(9).assign(item="fresh"), tmp_path / "new")
    old, grown = (TrainedRun.load(run.path).data.train_rows.features for run in (deployed, new))
    assert torch.equal(grown.tokens.to_dense()[:-1], old.tokens.to_dense())
    assert not grown.described[-1] and new.ids().catalogue["description"][-1] == []


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["item,name", "i1,red", "i2,red"], "lacks 'description'"),
        (["item,description", "x,red", "y,red"], "shares no id"),
        (["item,description", *(f"i{n},no{n}" for n in range(ITEMS + 2))], "no shared word"),
    ],
)
def test_a_catalogue_of_another_form_is_refused(lines, message, deployed, weeks, write, tmp_path):
    with pytest.raises(DataError, match=message):
        update(deployed.path, weeks.second, tmp_path / "new", {"items": write("c.csv", *lines)})
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", sorted(path.stem for path in RELEASED.glob("*.json")))
def test_a_released_run_updates_or_says_what_it_lacks(name, write, tmp_path, contents):
    old = RunFolder(shutil.copytree(RELEASED / name, tmp_path / "old"))
    rows = [f"newcomer,item-{item},2020-02-01 12:00:00,Café no. {item}" for item in (1, 4, 99)]
    today, before = write("today.csv", "user,item,time,title", *rows), contents(old)
    if old.result() is None:
        with pytest.raises(RunError, match=r"lacks the final weights.*resume"):
            update(old.path, today, tmp_path / "new")
        return
    events = []
    model = Recommender.load(old.path).update(today, on_event=events.append)
    assert len(model.history("newcomer")) == 3 and len(model.history("user-0")) == 10
    assert len(model.recommend("newcomer", 99)) == 36 + 1 - 3 and contents(old) == before
    assert any("kept no times" in str(event) for event in events) == (name == "time-split")


def test_the_command(cli, deployed, weeks, tmp_path):
    weeks.second.to_csv(today := tmp_path / "today.csv", index=False)
    command = ("update", deployed.path, today, "--out", tmp_path / "new", "--epochs", 2)
    assert "the old run" in (printed := cli(*command).stdout) and "Updated from" in printed
    result = json.loads(cli(*command, "--json").stdout)
    assert result["update"]["epochs"] == 2 and result["test"]["ndcg@20"] > 0
    assert cli("evaluate", tmp_path / "new").stdout == printed
    assert "is an update" in cli("evaluate", tmp_path / "new", "-k", 5, ok=False).stderr
    with pytest.raises(RunError, match="cannot be reopened"):
        resume(tmp_path / "new", epochs=50)
