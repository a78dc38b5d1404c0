"""A newer catalogue is laid over the run's own."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training import train, update

CASES = Path(__file__).parents[2] / "fixtures" / "cases"
FIRST, PARTIAL = CASES / "catalogue-stock-size.csv", CASES / "catalogue-partial.csv"
SETTINGS = {"items": FIRST, "split": "none", "hidden": 4, "epochs": 1}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return train(CASES / "shop.csv", SETTINGS, tmp_path_factory.mktemp("shop") / "run")


def features_of(run):
    """Each item's weights by token, and its vector."""
    ids, features = run.ids(), RunData.load(run, "cpu").train_rows.features
    rows = zip(ids.items, features.tokens.to_dense().tolist(), features.vectors, strict=True)
    return {
        item: ({t: w for t, w in zip(ids.tokens, weights, strict=True) if w}, vector)
        for item, weights, vector in rows
    }


def unavailable(run):
    return {run.ids().items[item] for item in run.ids().unavailable}


def test_availability_is_stored_and_is_no_feature(shop):
    ids = shop.ids()
    assert (
        unavailable(shop) == {"pot", "tray"} and ids.numbers["size"][ids.items.index("mug")] == 8.5
    )
    assert not [token for token in ids.tokens if "stock" in token or token in ("true", "false")]


def test_the_items_that_it_leaves_out_keep_their_features(shop, tmp_path):
    new = update(shop.path, CASES / "update-one-row.csv", tmp_path / "new", {"items": PARTIAL})
    whole = pd.concat(map(pd.read_csv, (PARTIAL, FIRST))).drop_duplicates("item")
    whole.to_csv(tmp_path / "whole.csv", index=False)
    afresh = train(CASES / "shop.csv", SETTINGS | {"items": tmp_path / "whole.csv"}, tmp_path / "b")
    assert_close(features_of(new), features_of(afresh))
    assert unavailable(new) == {"pot", "tray"} and "Green tea" in new.ids().titles


def test_a_part_of_the_vectors_takes_the_runs_scale(write, tmp_path):
    vectors = np.arange(1.0, 13).reshape(6, 2)
    np.save(tmp_path / "all.npy", vectors)
    np.save(tmp_path / "part.npy", [2 * vectors[0], vectors[0]])
    old = train(
        CASES / "shop.csv", SETTINGS | {"item_vectors": tmp_path / "all.npy"}, tmp_path / "a"
    )
    with pytest.raises(SettingsError, match="item_vectors"):
        update(old.path, None, tmp_path / "b", {"items": PARTIAL})
    given = {"items": PARTIAL, "item_vectors": tmp_path / "part.npy"}
    before, after = map(features_of, (old, update(old.path, None, tmp_path / "b", given)))
    assert_close(after["tray"][1][1:], before["tray"][1][1:])
    assert_close(after["spoon"][1][1:], 2 * before["mug"][1][1:])


@pytest.mark.parametrize(
    "lines",
    [
        ["item,in_stock", "pot,12", "mug,0", "unheard-of,1"],
        [
            "item,title,brand,in_stock,size",
            "pot,Red pot,acorn,In stock,8.5",
            "mug,Red mug,acorn,NO,8.5",
        ],
    ],
)
def test_stock_alone_is_refreshed_with_no_training(lines, shop, cli, write, tmp_path):
    done = cli(
        "update", shop.path, "--items", write("a.csv", *lines), "--out", tmp_path / "b", "--json"
    )
    assert json.loads(done.stdout)["update"]["epochs"] == 0 and "Warning" not in done.stderr
    new = type(shop)(tmp_path / "b")
    assert unavailable(new) == {"mug", "tray"} and new.ids().items == shop.ids().items
    assert (
        new.best_file.exists()
        and new.manifest().data.fingerprint == shop.manifest().data.fingerprint
    )
    assert torch.equal(features_of(new)["mug"][1], features_of(shop)["mug"][1])


def test_with_a_catalogue_the_rows_may_be_only_a_header(shop, write):
    model = Recommender.load(shop.path)
    assert "spoon" in model.update(write("a.csv", "user,item,date"), items=PARTIAL).items
    with pytest.raises(SettingsError, match="newer rows"):
        model.update()


def test_an_unclear_value_names_its_row(shop, write, tmp_path):
    stock = write("a.csv", "item,in_stock", "pot,yes", "mug,soon")
    with pytest.raises(DataError, match=r"row 3, column 'in_stock'.*'soon'"):
        update(shop.path, None, tmp_path / "new", {"items": stock})


@pytest.mark.parametrize(
    ("column", "hidden"), [(None, {"mug", "tea"}), ("left", {"pot", "jam"}), ("none", set())]
)
def test_which_columns_say_what_is_available(column, hidden, write, tmp_path):
    rows = ["mug,out of stock,1,3", "tea,in_stock,0,1.5", 'pot,,1,"0,0"', "jam,TRUE,yes,-2"]
    items = write("a.csv", "item,In Stock,is_active,left", *rows)
    settings = {"model": "popularity", "items": items, "available_col": column}
    assert unavailable(train(CASES / "shop.csv", settings, tmp_path / "run")) == hidden
