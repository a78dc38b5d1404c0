"""Forgetting users, and dropping items."""

import json
import shutil
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file
from torch import nn

from tests.timed_shop import orders, write_catalogue
from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import DataError, RunError
from tvdiff_pyg.models import Model, register_model
from tvdiff_pyg.models.base import adam, shuffled_batches
from tvdiff_pyg.models.stage import Stage
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import MODELS, GradientSettings
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import forget, train, update
from tvdiff_pyg.training.updating.removal import without

FIXTURES = Path(__file__).parents[2] / "fixtures"
SHOP = FIXTURES / "cases" / "shop.csv"
QUICK = ("tvdiff", "lightgcn", "diffrec", "itemknn")
EVERY_MODEL = [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in MODELS]


def small_run(name, folder):
    info = MODELS[name]
    settings = {"model": name, "split": "time", "epochs": 1, "repeats": info.needs == "repeats"}
    settings |= {"items": write_catalogue(folder / "items.csv")} if info.needs == "features" else {}
    settings |= {"hidden": 8} if "hidden" in info.settings.model_fields else {}
    return train(orders(30), settings, folder / "old")


def files_with(run, *traces):
    files = (file for file in run.path.rglob("*") if file.is_file())
    return {file.name for file in files if any(trace in file.read_bytes() for trace in traces)}


@pytest.mark.slow
def test_no_file_holds_a_trace_of_a_forgotten_user(cli, write, tmp_path):
    log = orders().replace({"user": {"u3": "gone@one", "u8": "gone@two"}})
    log["order_id"] = log.user + "/" + (log.timestamp // 500_000).astype(str)
    log.loc[log.index[log.user == "gone@one"][-1], "amount"] = -1
    log.loc[len(log)] = ("gone@waiting", "i1", 1_601_234_567, 1, "gone@waiting/1")
    log = log.rename(columns={"amount": "quantity"})
    settings = {"hidden": 16, "epochs": 2, "min_user_items": 2, "tensorboard": False}
    old = train(log, settings | {"items": write_catalogue(tmp_path / "c.csv")}, tmp_path / "old")
    assert old.result().ranked and "gone@waiting" in RunData.load(old).waiting.user_ids

    theirs = log[log.user.str.startswith("gone@")]
    table = load_file(old.deploy_file)["denoiser.table_weight"]
    vectors = [table[old.ids().users.index(user)].tobytes() for user in ("gone@one", "gone@two")]
    times = [np.float64(time).tobytes() for time in theirs.timestamp]
    keys = [np.uint32(crc32(order.encode())).tobytes() for order in theirs.order_id]
    for traces in ([b"gone@"], vectors, times, keys):
        assert files_with(old, *traces)

    listed = write("gone.txt", "gone@two", "gone@waiting", "gone@never")
    cli("forget", old.path, "--user", "gone@one", "--users", listed, "--out", tmp_path / "new")
    new = RunFolder(tmp_path / "new")
    assert not files_with(new, b"gone@", *vectors, *times, *keys)
    assert not new.users_file.exists() and not new.last_file.exists()
    assert new.result() == old.result()

    before, after = (Recommender.load(run.path) for run in (old, new))
    assert after.users == [user for user in before.users if "@" not in user] and after.has_ranker
    assert after.history("u9") == before.history("u9")
    lists = [
        [{row.item for row in m.recommend(u, 5)} for u in after.users] for m in (before, after)
    ]
    assert np.mean([len(first & second) for first, second in zip(*lists, strict=True)]) > 4
    cli("report", new.path, "--out", tmp_path / "report.html")
    newer = log[log.user == "u9"].assign(user="fresh")
    assert len(after.update(newer, out=tmp_path / "next").recommend("fresh", 3)) == 3
    assert not files_with(RunFolder(tmp_path / "next"), b"gone@")


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_every_model_gives_up_exactly_their_weights(name, tmp_path):
    old = small_run(name, tmp_path)
    trained = TrainedRun.load(old.path)
    ids, (users, items) = trained.data.ids, trained.model.interactions.shape
    smaller = without(trained, {ids.users[2]}, {ids.items[5]}).model
    assert smaller.interactions.shape == (users - 1, items - 1)
    lost_rows = {users: [2], items: [5], users + items: [2, users + 5], items + 10: [5]}
    for key, weight in smaller.named_parameters():
        whole = trained.model.get_parameter(key).detach().numpy()
        lost = lost_rows[len(whole)] if whole.shape != weight.shape else []
        assert np.array_equal(weight.detach(), np.delete(whole, lost, 0) if lost else whole)

    model = Recommender.load(old.path).forget(ids.users[2])
    assert ids.users[2] not in model.users and len(model.recommend(ids.users[3], 3)) == 3
    model.update(orders(31).query("user == 'u30'"), drop_item=ids.items[5])
    assert ids.items[5] not in model.items and len(model.recommend("u30", 3)) == 3


def test_a_closed_form_equals_training_without_them():
    log, settings = pd.read_csv(SHOP), {"model": "ease", "split": "none"}
    model = Recommender(**settings).fit(log).forget(["u2"])
    afresh = Recommender(**settings).fit(log[log.user != "u2"])
    assert model.recommend("u1") == afresh.recommend("u1")


def test_any_user_of_a_tiny_run_can_go(tmp_path):
    old = train(SHOP, {"model": "bpr-mf", "split": "time", "epochs": 1}, tmp_path / "old")
    for user in old.ids().users:
        assert len(Recommender.load(forget(old.path, [user], tmp_path / user).path).users) == 5
    assert forget(old.path, ["u1"], tmp_path / "u1").result() == old.result()
    with pytest.raises(RunError, match="no training row"):
        forget(old.path, old.ids().users, tmp_path / "new")
    with pytest.raises(DataError, match="none of the users to forget, such as 'u9'"):
        forget(old.path, ["u9"], tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["format-1/default-refit", "format-2/deployed", "format-2/updated"]
)
def test_a_released_run_forgets(name, tmp_path):
    old = RunFolder(shutil.copytree(FIXTURES / name, tmp_path / "old"))
    first, second = old.ids().users[:2]
    new = forget(old.path, [first], tmp_path / "new")
    assert not files_with(new, json.dumps(first).encode())
    assert Recommender.load(new.path).recommend(second)


def test_a_model_whose_table_mixes_items_and_users_is_refused(own_models, tmp_path):
    @register_model("mixed")
    class Mixed(Model):
        settings_class = GradientSettings

        def __init__(self, data, settings):
            super().__init__(data, settings)
            self.bias = nn.Parameter(torch.zeros(self.num_items + self.num_users))

        def stages(self):
            loss = lambda _: {"loss": self.bias.square().sum()}  # noqa: E731
            return [Stage(lambda: shuffled_batches(1, 1), loss, adam(self.parameters(), 0.1))]

        def scorer(self):
            return lambda history, _: history.to_dense() + self.bias[: self.num_items]

    old = train(SHOP, {"model": "mixed", "split": "none", "epochs": 1}, tmp_path / "old")
    with pytest.raises(RunError, match=r"mixed cannot give up users.*'bias'"):
        forget(old.path, ["u1"], tmp_path / "new")


def test_a_dropped_item_is_no_item_in_any_later_run(cli, write, tmp_path):
    catalogue = FIXTURES / "cases" / "catalogue-stock-size.csv"
    dropping = ("--drop-item", "mug", "--drop-items", listed := write("drop.txt", "cup", "POST"))
    cli(
        "train",
        SHOP,
        "--model",
        "popularity",
        "--items",
        catalogue,
        *dropping,
        "--out",
        tmp_path / "a",
    )
    first = RunFolder(tmp_path / "a")
    assert sorted(first.ids().items) == ["jam", "pot", "tea", "tray"]
    assert first.manifest().data.dropped["not an item"] == 6
    listed.unlink()

    rows = [f"u3,{item},2024-02-01" for item in ("mug", "POST", "jam", "tea")]
    today, given = write("today.csv", "user,item,date", *rows), {"items": catalogue}
    second = update(first.path, today, tmp_path / "b", given | {"drop_item": ["jam"]})
    third = update(second.path, today, tmp_path / "c", given).ids()
    assert sorted(third.items) == ["pot", "tea", "tray"]
    assert {third.items[item] for item in third.unavailable} == {"pot", "tray"}
    assert third.titles[third.items.index("tray")] == "Plum tray"
    assert "tea" not in update(second.path, None, tmp_path / "d", {"drop_item": "tea"}).ids().items
