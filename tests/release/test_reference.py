"""What the release's pages show only in tables and prose is still there."""

import copy
import json
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest
from typer.main import get_command

from tvdiff_pyg import Recommender
from tvdiff_pyg.cli.commands import make_app
from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.settings import (
    BENCHMARKS,
    DataSettings,
    TrainingSettings,
    model_info,
    resolve_config,
)

SHOWN = tomllib.loads(Path(__file__).with_name("shown.toml").read_text("utf-8"))


def test_every_flag_is_taken():
    commands, missing = get_command(make_app()).commands, []
    for names, flags in SHOWN["flags"].items():
        for name in names.split():
            taken = {flag for p in commands[name].params for flag in p.opts + p.secondary_opts}
            missing += [f"{name} {f}" for f in [*flags.split(), "--plugin"] if f not in taken]
    assert not missing


def test_every_flag_for_reading_is_a_setting():
    flags = [flags for names, flags in SHOWN["flags"].items() if names.endswith(" inspect")]
    names = {flag[2:].removeprefix("no-").replace("-", "_") for flag in " ".join(flags).split()}
    assert len(names) > 40 and not names - DataSettings.model_fields.keys()


@pytest.mark.parametrize("model", SHOWN["settings"])
def test_every_setting_is_taken(model):
    known = model_info(model).settings.model_fields | TrainingSettings.model_fields
    for setting in SHOWN["settings"][model].split():
        name, equals, value = setting.partition("=")
        assert resolve_config("log.csv", {"model": model, name: value}) if equals else name in known


def test_every_name_is_found(cli_json):
    for module, names in SHOWN["names"].items():
        for name in names.split():
            resolve_name(f"{module}.{name}")
    assert {*SHOWN["benchmarks"].split()} <= BENCHMARKS.keys()
    assert {*SHOWN["experiments"].split()} <= cli_json("reproduce").keys()


@pytest.mark.parametrize(
    "table", ["json", pytest.param("json-of-comparisons", marks=pytest.mark.slow)]
)
def test_every_json_key_is_printed(table, cli_json, workplace):
    for command, paths in SHOWN[table].items():
        printed = cli_json(*command.split())
        for path in paths.split():
            found = printed
            for key in path.split("."):
                assert key.isdigit() or key in found, f"{command}: {path}"
                found = found[int(key) if key.isdigit() else key]


def test_every_list_has_its_columns(cli, with_run):
    for command, columns in SHOWN["columns"].items():
        header = cli(*command.split(), "--format", "csv").stdout.partition("\n")[0]
        assert header.split(",") == columns.split(), command


def test_a_run_has_its_files_and_events(cli, with_run):
    cli("export", "run")
    names = "run.json ids.json pairs.safetensors events.jsonl result.json vectors/vectors.json"
    vectors = "user_vectors.npy item_vectors.npy user_ids.json item_ids.json"
    assert all(Path("run", name).is_file() for name in names.split())
    assert all(Path("run/vectors", name).is_file() for name in vectors.split())
    events = [json.loads(line) for line in Path("run/events.jsonl").read_bytes().splitlines()]
    assert {"started", "note", "epoch", "finished"} <= {e["type"] for e in events if "time" in e}


def test_loaded_data_has_its_parts(workplace):
    settings = DataSettings(split="time", weight_col="quantity", items="products.csv")
    loaded = load_data("orders.csv", settings)
    edges = loaded.data["user", "rates", "item"]
    assert {"edge_index", "edge_label_index", "edge_weight", "time", "edge_label_time"} <= {*edges}
    assert loaded.data["item", "has", "token"].edge_weight.any() and loaded.data["token"].ids
    assert len(loaded.data["item"].x) == len(loaded.catalogue["brand"]) == 40
    assert loaded.train.ordered and loaded.train.features and loaded.settings.split == "time"
    assert loaded.train.time.max() <= loaded.test.time.min() and loaded.train.edge_weight.max() == 5


@pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")
def test_the_recommender_answers_every_documented_call(with_run):
    naming = {"titles": "products.csv", "title_col": "name", "titles_id_col": "product_id"}
    model, user = Recommender.load("run", device="cpu", encoding="utf-8", **naming), "17850"
    rules = {"allow": model.items, "deny": ["P1"], "where": {"brand": ["Acme"]}}
    rules["max_per"] = {"brand": 2}
    pairs = {"allow_pairs": [(user, "P3")], "deny_pairs": {user: ["P5"]}}
    answers = {
        "user rank item score title": [
            model.recommend(user, k=2, **rules),
            model.recommend([17850, "new"], 2, unknown="popularity", exclude_seen=True, **pairs),
            model.recommend(user, recent=["P1"], deny={user: ["P3"]}, include_seen=True),
            model.stream(k=1),
            model.recommend_basket(["P0", "P2"], k=2, weights=[1, 2]),
            model.recommend_basket({"P0": 1, "P2": 2}),
            model.audience(["P0"], k=2),
        ],
        "rank item score": [model.similar("P0", k=2, **rules)],
        "similar_to rank item score": [model.similar_all(k=1)],
        "user item score": [model.score([(user, "P0")], unknown="error")],
        "recommended rank item effect": [model.explain(user, item=None, k=2)],
        "recommended rank signal effect": [model.explain_signals(user, item=None)],
        "item title": [model.history(user)],
    }
    for columns, lists in answers.items():
        assert all({*columns.split()} <= {*pd.DataFrame(list(rows))} for rows in lists), columns
    assert model.has_ranker and model.titles["P0"] == "Product P0" and model.dropped == {}
    assert "ndcg@5" in model.evaluate(k=[5])["test"] and "left_out" in model.export("vectors")
    assert copy.deepcopy(model).users == copy.copy(model).users == model.users

    model.update("latest.csv", out="new", epochs=1, on_event=print, items="products.csv")
    model.save("saved")
    assert "12583" in Recommender.load("saved").users
