import json
import math

import numpy as np
import pandas as pd
import pytest
import torch

from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.datasets.catalogue import read_catalogue
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.interactions import ItemFeatures
from tvdiff_pyg.settings import DataSettings

PAIRS = "user,item,time\nu,a,1\nu,b,2\nv,a,3\nv,c,4\nv,Z,5\n"
CATALOGUE = (
    "id,title,brand,tags,price\n"
    "a,Red mug,Acme,home|gift,1\n"
    "b,red PLATE,Acme,home,3\n"
    "c,Red mug set,Bolt,gift|home,\n"
    "new,Lamp,Bolt,,2\n"
)


@pytest.fixture
def described(write):
    def described(catalogue=CATALOGUE, pairs=PAIRS, **given):
        items = write(catalogue) if isinstance(catalogue, str) else catalogue
        settings = DataSettings.parse({"items": items, "split": "none", **given})
        return load_data(write(pairs), settings)

    return described


def weights_of(loaded, item):
    tokens, row = loaded.train.features.tokens, loaded.data["item"].ids.index(item)
    entries = zip(tokens.row.tolist(), tokens.col.tolist(), tokens.value.tolist(), strict=True)
    return {loaded.data["token"].ids[col]: value for at, col, value in entries if at == row}


def test_tokens_have_tf_idf_weights_of_unit_length(described):
    loaded = described(text_cols="title")
    red, mug = (1 + math.log(5 / (1 + items)) for items in (3, 2))
    length = math.hypot(red, mug)
    assert weights_of(loaded, "a") == pytest.approx({"red": red / length, "mug": mug / length})
    assert weights_of(loaded, "b") == pytest.approx({"red": 1})
    assert weights_of(loaded, "new") == weights_of(loaded, "Z") == {}


def test_with_no_column_named_each_gets_a_kind(described):
    loaded = described()
    assert loaded.data["item"].ids == ["Z", "a", "b", "c", "new"]
    assert loaded.data["item"].titles == ["", "Red mug", "red PLATE", "Red mug set", "Lamp"]
    assert weights_of(loaded, "b").keys() == {"red", "brand=Acme", "tags=home"}
    assert loaded.catalogue["tags"] == [[], ["home", "gift"], ["home"], ["gift", "home"], []]
    assert loaded.catalogue["price"] == [[], ["1"], ["3"], [], ["2"]]
    score = math.sqrt(1.5)
    assert loaded.data["item"].x[:, 0].tolist() == pytest.approx([0, -score, score, 0, 0], abs=1e-6)


@pytest.mark.parametrize("split", ["none", "time"])
def test_the_graph_and_the_rows_have_the_same_features(described, split):
    loaded = described(split=split)
    again = load_data(loaded.data, DataSettings(attributes=True)).train.features
    for features in (ItemFeatures.of(loaded.data), loaded.test.features, again):
        assert torch.equal(features.tokens.edge_index, loaded.train.features.tokens.edge_index)
        assert torch.equal(features.tokens.value, loaded.train.features.tokens.value)
        assert torch.equal(features.vectors, loaded.train.features.vectors)
    assert load_data(loaded.data, DataSettings(attributes=False)).train.features is None


def test_catalogue_items_are_numbered_before_those_of_the_test_alone(described):
    assert described(split="time", test_from=4).data["item"].ids == ["a", "b", "c", "new", "Z"]


def test_a_catalogue_changes_no_pair(described, write, named):
    plain = load_data(write(PAIRS), DataSettings(test_share=0.5))
    loaded = described(split="random", test_share=0.5)
    assert [named(loaded, part) == named(plain, part) for part in ("train", "test")] == [True] * 2


def test_a_test_file_may_name_a_new_item(described, write, named):
    loaded = described(split="random", test=write("user,item\nu,new\nu,unknown\n"))
    assert named(loaded, "test") == [("u", "new")]


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("赤いマグカップ", "青マグ", "マグ"),
        ("แก้วสีแดง", "จานสีแดง", "แดง"),
        ("लाल किताब", "नई किताब", "किताब"),
    ],
)
def test_other_scripts_give_tokens(described, first, second, shared):
    assert shared in weights_of(described(f"id,title\na,{first}\nb,{second}\n"), "a")


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_lists_and_vectors_are_read_from_any_format(described, tmp_path, kind):
    columns = {"id": [*"ab"], "tags": [["x", "é|y"], ["x"]], "embedding": [[0, 1.5], [0.5, 0]]}
    frame, path = pd.DataFrame(columns), tmp_path / f"items.{kind}"
    if kind == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{kind}")(path)
    for given in ({}, {"list_cols": ["tags"], "vector_col": "embedding"}):
        loaded = described(path, **given)
        assert loaded.catalogue == {"tags": [[], ["x", "é|y"], ["x"], []]}
        assert loaded.data["item"].x.tolist() == [[0, 0], [0, 1.5], [0.5, 0], [0, 0]]


def test_an_array_follows_the_catalogues_rows(described, tmp_path):
    path = tmp_path / "vectors.npy"
    np.save(path, [[0, 30], [10, 0]])
    loaded = described("id\nb\na\n", item_vectors=path)
    assert loaded.data["item"].x.tolist() == [[0, 0], [0.5, 0], [0, 1.5], [0, 0]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((3, 2)), "each of the 2 rows"),
        (np.array([[1], [np.inf]]), "Row 2 of .* not finite"),
        (np.array([[1], [{}]], dtype=object), "numpy.save"),
    ],
)
def test_an_unusable_array_is_refused(described, tmp_path, array, message):
    np.save(tmp_path / "vectors.npy", array)
    with pytest.raises(DataError, match=message):
        described("id\nb\na\n", item_vectors=tmp_path / "vectors.npy")


def test_a_repeated_id_needs_the_same_values_or_a_rule(described):
    assert described("id,title\na,Mug\na, Mug \n").catalogue["title"][1] == ["Mug"]
    several = "id,title\na,\na,Mug\na,damaged\n"
    assert described(several, items_keep="first").catalogue["title"][1] == ["Mug"]
    with pytest.raises(DataError, match=r"'a' is repeated.*row 2.*row 3.*items_keep='first'"):
        described(several)


@pytest.mark.parametrize(
    ("catalogue", "given", "message"),
    [
        (CATALOGUE, {"text_cols": "title,blurb"}, "no column 'blurb'.*text_cols"),
        (CATALOGUE, {"items_id_col": "code"}, "no column 'code'.*items_id_col"),
        (CATALOGUE, {"text_cols": "brand", "category_cols": "brand"}, "named by both"),
        (CATALOGUE, {"number_cols": "brand"}, "row 2.*'Acme' cannot be read"),
        ("id,title\nA,Mug\n", {}, "shares no id.*'A'.*'a'"),
        ("id,title\n", {}, "no rows"),
        ("id,price\na,1\nb,inf\n", {}, "row 3.*'inf' is not a finite number"),
        ('{"id": "a", "p": 1}\n{"id": "b", "p": -Infinity}\n', {}, "row 2.*not a finite number"),
        ("id,v\na,0.5 1\nb,nan 1\n", {}, "row 3.*finite numbers"),
        ("id,v\na,0.5 1\nb,1 2 3\n", {"vector_col": "v"}, "row 3.*3 numbers"),
    ],
)
def test_a_bad_catalogue_is_refused(described, catalogue, given, message):
    with pytest.raises(DataError, match=message):
        described(catalogue, **given)


@pytest.mark.parametrize(("usual", "odd"), [("4.5", "ask"), ("0.5 1", "0.5 null")])
def test_a_cell_that_spoils_a_column_of_numbers_is_pointed_out(described, usual, odd):
    catalogue = f"id,size\na,{usual}\nb,{odd}\nc,{usual}\nd,{usual}\n"
    assert any(f"row 3 has '{odd}'" in note for note in described(catalogue).notes)
    assert not any("Most of" in note for note in described(catalogue, text_cols="size").notes)
    assert not any("Most of" in note for note in described().notes)


@pytest.mark.parametrize("given", [{"split": "items"}, {"text_cols": "title"}])
def test_settings_that_need_a_catalogue_are_refused_without_one(given):
    with pytest.raises(SettingsError, match="give items="):
        DataSettings.parse(given)


def test_the_item_split_hides_whole_items_of_the_catalogue(described, named):
    pairs = "user,item\n" + "".join(f"{u},{i}\n" for u in range(3) for i in range(30))
    catalogue = "id,title\n" + "".join(f"{item},mug\n" for item in range(20))

    def hidden(seed):
        loaded = described(catalogue, pairs, split="items", split_seed=seed)
        train, test = ({int(item) for _, item in named(loaded, p)} for p in ("train", "test"))
        assert (len(test), len(loaded.test), train & test) == (4, 12, set())
        assert max(test) < 20
        return test

    assert hidden(0) == hidden(0) != hidden(1)


def test_a_newer_catalogue_keeps_the_tokens_numbers(write):
    newer = read_catalogue(write("id,title\na,blue mug\nb,blue cup\n"), DataSettings())
    features, fields = newer.describe(["b", "a", "c"], ["red", "mug"])
    assert fields["tokens"] == ["red", "mug", "blue"]
    assert np.argwhere(features.token_weights.toarray()).tolist() == [[0, 2], [1, 1], [1, 2]]
    assert fields["catalogue"] == {"title": [["blue cup"], ["blue mug"], []]}


def test_inspect_counts_described_and_new_items(command, write):
    arguments = ("inspect", write(PAIRS), "--items", write(CATALOGUE), "--text-cols", "title")
    summary = json.loads(command(*arguments, "--json").stdout)
    assert (summary["items"], summary["items_with_features"], summary["new_items"]) == (5, 3, 1)
    assert "text from column 'title'" in " ".join(summary["notes"])
    assert "Items with features" in command(*arguments).stdout
