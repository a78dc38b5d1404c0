import pytest

from benchmarks.made_up_runs import finish, write_run
from tvdiff_pyg.settings import MODELS, PRESETS, DataSize, resolve_config
from tvdiff_pyg.tui.state.form import FormState, complete_source, request_for
from tvdiff_pyg.tui.state.run_list import RunList
from tvdiff_pyg.tui.state.train_process import TrainProcess, TrainRequest, as_text


@pytest.fixture
def commands(monkeypatch):
    """The arguments of each process that is launched, in whose place an idle one runs."""
    seen, start = [], TrainProcess.__init__
    monkeypatch.setattr("tvdiff_pyg.tui.state.train_process.PROGRAM", ("true",))

    def record(child, folder, arguments):
        seen.append(arguments)
        start(child, folder, arguments)

    monkeypatch.setattr(TrainProcess, "__init__", record)
    return seen


async def test_with_no_runs_enter_trains_the_demo(root, dashboard, commands):
    async with dashboard() as user:
        await user.sees("Train the demo")
        await user.press("enter")
        await user.sees("demo-tvdiff")
    assert commands == [["train", f"--out={root / 'demo-tvdiff'}", "--", "demo"]]


async def test_a_value_is_checked_as_it_is_typed_and_only_changes_are_passed(dashboard, commands):
    async with dashboard() as user:
        await user.press("n", *["down"] * 4, "right", "down", "right")
        await user.sees("refit=True needs protocol='validation'")
        await user.press("left", "down", "down", "0")
        await user.sees("Bad setting epochs='0'")
        await user.press("enter")
        assert not commands
        await user.press("backspace", "7")
        await user.sees("epochs=7")
        await user.press("enter")
        await user.sees("demo-tvdiff")
    options = "--model tvdiff --preset default --set protocol=paper --set epochs=7 -- demo"
    assert commands[0][2:] == options.split()


async def test_a_copy_keeps_the_changes_and_follows_the_model(root, dashboard, commands):
    write_run(root / "a", seed=3, hidden=8)
    async with dashboard() as user:
        await user.press("c")
        await user.sees("Copy of a", "seed=3", "hidden=8")
        await user.press("down", "right")
        await user.sees("--model popularity")
        await user.press("ctrl+s")
        await user.sees("demo-popularity")
    options = "--model popularity --preset default --set seed=3 -- demo"
    assert commands[0][2:] == options.split()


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
    assert {field.name for field in form.fields} == config.flat().keys() - named.keys()
    assert resolve_config("orders.csv", form.request().values) == config
    for field in form.fields:
        assert not field.choices or form.texts[field.name] in field.choices


def test_a_copy_of_a_run_resolves_to_the_same_settings(root):
    folder = write_run(root / "a", source="orders.csv", sep="\t", header=False, inference_steps="")
    run_list = RunList(root)
    run_list.scan()
    (run,) = run_list.runs
    values = FormState(request_for(run)).request().values
    assert values.keys() == {"model", "preset", "sep", "header", "inference_steps"}
    typed = {name: as_text(value) for name, value in values.items()}
    assert resolve_config("orders.csv", typed, run.size) == folder.manifest().config


def test_the_form_says_which_values_wait_for_the_data():
    presets = FormState(TrainRequest("orders.csv")).presets
    assert (presets["batch_size"], presets["patience"]) == ("by data size", "10")


def test_data_is_a_built_in_name_or_a_file(tmp_path):
    (tmp_path / "orders.csv").touch()
    assert complete_source("last") == "lastfm"
    assert complete_source(f"{tmp_path}/or") == f"{tmp_path}/orders.csv"
    assert complete_source(f"{tmp_path}/missing/or") is None
    assert FormState(TrainRequest(f"{tmp_path}/orders.csv")).error() == ""
    assert "neither a file nor" in FormState(TrainRequest(f"{tmp_path}/or")).error()
