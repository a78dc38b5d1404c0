from pathlib import Path

import pytest

from benchmarks.made_up_runs import finish, write_run
from tvdiff_pyg.settings import MODELS, PRESETS, DataSize, resolve_config
from tvdiff_pyg.tui.state import inspection
from tvdiff_pyg.tui.state.form import (
    SMALL_DATA,
    FormState,
    changes_from_preset,
    complete_source,
    request_for,
)
from tvdiff_pyg.tui.state.inspection import reading_flags
from tvdiff_pyg.tui.state.run_list import RunList
from tvdiff_pyg.tui.state.train_process import TrainRequest, as_text

SLOW = 180  # A child process may start on a busy machine.


async def test_with_no_runs_enter_trains_the_demo(root, dashboard, commands):
    async with dashboard() as user:
        await user.sees("Train the demo")
        await user.press("enter")
        await user.sees("demo-tvdiff")
    assert commands == [["train", f"--out={root / 'demo-tvdiff'}", "--", "demo"]]


@pytest.mark.slow
async def test_a_value_is_checked_as_it_is_typed_and_only_changes_are_passed(dashboard, commands):
    async with dashboard() as user:
        await user.press("n", *["down"] * 7, "right", "down", "right")
        await user.sees("refit=True needs protocol='validation'")
        await user.press("left", "down", "0")
        await user.sees("Bad setting epochs='0'")
        await user.press("enter")
        assert not commands
        await user.press("backspace", "7")
        await user.sees("epochs=7")
        await user.press("enter")
        await user.sees("demo-tvdiff")
    options = "--model tvdiff --preset default --set protocol=paper --set epochs=7 -- demo"
    assert commands[0][2:] == options.split()


@pytest.mark.slow
async def test_a_copy_keeps_the_changes_and_follows_the_model(root, dashboard, commands):
    write_run(root / "a", seed=3, hidden=8)
    async with dashboard() as user:
        await user.press("c")
        await user.sees("Copy of a", "seed=3", "hidden=8")
        await user.press("down", "down", "down", "right")
        await user.sees("--model popularity")
        await user.press("ctrl+s")
        await user.sees("demo-popularity")
    options = "--model popularity --preset default --set seed=3 -- demo"
    assert commands[0][2:] == options.split()


@pytest.mark.slow
async def test_time_deploy_and_a_catalogue_are_offered_and_a_file_is_inspected_first(
    root, dashboard, commands, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rows = [f"[/u{user}],i{(user + day) % 9},{day}" for user in range(6) for day in range(1, 6)]
    Path("shop.csv").write_text("\n".join(["user,item,timestamp", *rows, ",i1,1"]))
    Path("items.csv").write_text("item,kind\n" + "".join(f"i{n},k{n % 2}\n" for n in range(10)))
    write_run(root / "a", source="shop.csv")
    async with dashboard() as user:
        await user.press("n")
        for box, keys in {
            "items": "items.csv",
            "split": ["right"] * 2,
            "deploy": ["right"],
        }.items():
            await user.press("down")
            await user.until(lambda box=box: user.app.focused.name == box)
            await user.press(*keys)
        await user.sees("--deploy --items items.csv --split")
        await user.press("ctrl+s")
        await user.sees("What is read from shop.csv", "enter starts ·", seconds=SLOW)
        await user.sees("31  rows", "6  users", "such as [/u0]", "10  with features", "Dropped 1")
        await user.press("escape")
        await user.sees("New run")
        assert not commands
        await user.press("ctrl+s", "enter")
        await user.sees("shop-tvdiff")
    options = "--deploy --items items.csv --split time -- shop.csv"
    assert commands[0][6:] == options.split()


@pytest.mark.slow
async def test_a_file_that_cannot_be_read_is_not_started(root, dashboard, commands, tmp_path):
    (tmp_path / "shop.csv").write_text("user,item\na,b\n")
    write_run(root / "a", source=str(tmp_path / "shop.csv"), user_col="[/who]")
    async with dashboard() as user:
        await user.press("c", "enter")
        await user.until(lambda: "Reading the data" not in user.screen, SLOW)
        await user.sees("What is read", "[/who]")
        await user.press("enter")
        await user.until(lambda: "What is read" not in user.screen)
        await user.sees("Copy of a")
    assert not commands


@pytest.mark.parametrize(
    ("given", "flags"),
    [
        ({}, "--split random"),
        ({"split": "time", "deploy": True}, "--split time --deploy"),
        ({"test": "later.csv"}, "--set test=later.csv"),
    ],
)
def test_a_copy_of_a_files_run_is_split_and_deployed_as_that_was(given, flags):
    config = resolve_config("orders.csv", given, SMALL_DATA)
    options = changes_from_preset("orders.csv", config.flat(), SMALL_DATA).options()
    assert sorted(options[4:]) == sorted(flags.split())
    assert TrainRequest(values={"deploy": "false"}).options() == ["--no-deploy"]


def test_inspect_is_given_the_settings_that_training_would_read_with():
    values = {
        "sep": "tab",
        "header": "no",
        "ordered": True,
        "user_col": "-1",
        "test": "",
        "seed": 1,
    }
    flags = inspection.reading_flags(TrainRequest("orders.csv", values))
    assert flags == ["--sep=\t", "--no-header", "--ordered", "--user-col=-1"]


def test_a_copy_on_a_benchmark_keeps_the_data_settings_that_apply_to_it():
    values = {"attributes": True, "split": "items", "sep": ";"}
    kept = FormState(TrainRequest("beauty-next", values)).request().values
    assert kept.keys() == {"model", "preset", "attributes", "split"}


async def test_a_run_at_its_cap_is_resumed_with_a_higher_one(root, dashboard, commands):
    finish(write_run(root / "a", 2), deployed=True)
    async with dashboard() as user:
        await user.press("r", "5", "enter")
        await user.sees("its cap of 200 epochs", "Its deployed")
        assert not commands
        await user.press("0", "0", "enter")
        await user.until(lambda: commands)
    assert commands == [["resume", "--epochs", "500", "--", str(root / "a")]]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("model", MODELS)
def test_every_setting_of_every_model_is_offered_and_can_be_typed(model, preset):
    named = {"model": model, "preset": preset}
    config = resolve_config("orders.csv", named, DataSize(1000, 500, 20_000))
    form = FormState(TrainRequest("orders.csv", config.flat()))
    assert {field.name for field in form.fields} == config.flat().keys() - {*named, "edge_type"}
    assert resolve_config("orders.csv", form.request().values) == config
    for field in form.fields:
        assert not field.choices or form.texts[field.name] in field.choices


def test_a_copy_of_a_run_resolves_to_the_same_settings(root):
    folder = write_run(root / "a", source="orders.csv", sep="\t", header=False, inference_steps="")
    run_list = RunList(root)
    run_list.scan()
    (run,) = run_list.runs
    values = FormState(request_for(run)).request().values
    assert values.keys() == {"model", "preset", "sep", "header", "inference_steps", "split"}
    typed = {name: as_text(value) for name, value in values.items()}
    assert resolve_config("orders.csv", typed, run.size) == folder.manifest().config


def test_dropped_items_reach_the_commands_one_by_one():
    ids = ["POST", 'a, "b"', "-1"]
    request = FormState(TrainRequest("orders.csv", {"drop_item": ids})).request()
    flags = [f"--drop-item={id_}" for id_ in ids]
    assert request.options()[-3:] == reading_flags(request) == flags


def test_the_form_says_which_values_wait_for_the_data():
    presets = FormState(TrainRequest("orders.csv")).presets
    assert (presets["batch_size"], presets["seed"]) == ("by data size", "0")


def test_data_is_a_built_in_name_or_a_file(tmp_path):
    (tmp_path / "orders.csv").touch()
    assert complete_source("last") == "lastfm"
    assert complete_source(f"{tmp_path}/or") == f"{tmp_path}/orders.csv"
    assert complete_source(f"{tmp_path}/missing/or") is None
    assert FormState(TrainRequest(f"{tmp_path}/orders.csv")).error() == ""
    assert "neither a file nor" in FormState(TrainRequest(f"{tmp_path}/or")).error()
