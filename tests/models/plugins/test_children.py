"""An outside model in the processes of compare, torchrun and the dashboard."""

import json
import multiprocessing
import sys
from pathlib import Path
from typing import Literal

import pytest
from pydantic import Field

from benchmarks.terminal import Terminal
from tests.training.parallel.conftest import launch, loopback  # noqa: F401
from tests.tui.conftest import dashboard, root  # noqa: F401
from tvdiff_pyg import models
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.experiments import runner
from tvdiff_pyg.experiments.jobs import pool
from tvdiff_pyg.experiments.tuning import search_space
from tvdiff_pyg.models import Popularity, register_model
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import MODELS, ModelSettings, resolve_config
from tvdiff_pyg.settings.plugins import OUTSIDE_MODELS
from tvdiff_pyg.tui.state.form import FormState, request_for
from tvdiff_pyg.tui.state.outside_models import ModelDescription, add_outside_models
from tvdiff_pyg.tui.state.train_process import TrainRequest, child_environment

SLOW = 180  # A new process imports torch, perhaps on a busy machine.
QUICK = ("demo", "--epochs", 1, "--device", "cpu")


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(runner, "find_spec", lambda name: None)


@pytest.mark.slow
def test_a_model_that_the_caller_imported_reaches_children(mine, cli_json, no_plots, monkeypatch):
    monkeypatch.setattr(pool, "_CONTEXT", multiprocessing.get_context("spawn"))
    sys.path.insert(0, str(mine.parent))
    __import__("mine")
    assert child_environment()["TVDIFF_PLUGINS"] == str(mine)
    report = cli_json("compare", *QUICK, "--models", "two-tower")
    assert len(report["rows"]) == 1 and not report["missing"]


def test_a_model_with_no_file_is_refused_by_compare_with_a_remedy(own_models, cli, no_plots):
    register_model("cell")(type("Cell", (Popularity,), {"__module__": "notebook"}))
    failed = cli("compare", *QUICK, "--models", "cell", ok=False)
    assert "top level of a .py file" in failed.stderr


@pytest.mark.slow
def test_every_process_of_torchrun_loads_the_plugin(mine, launch):  # noqa: F811
    team = launch("train", *QUICK, "--plugin", mine, "--model", "two-tower", "--json").finish()
    assert json.loads(team.said("stdout")[0])["model"] == "two-tower"


@pytest.mark.slow
async def test_the_dashboard_trains_it_and_looks_up_a_user(mine, dashboard, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TVDIFF_PLUGINS", "")
    async with dashboard((160, 48)) as user:
        await user.press("n", *["down"] * 5, "m", "i", "right", "enter")
        await user.sees("two-tower: an outside model", seconds=SLOW)
        await user.sees("--plugin mine.py", "The width of an item's vector.")
        await user.press("ctrl+s")
        await user.sees("two-tower on demo", "finished", seconds=SLOW)
        assert len(user.chart("ndcg").curves[0].y) > 1
        await user.press("4", "enter")
        await user.sees("History of", seconds=SLOW)
    assert not OUTSIDE_MODELS


@pytest.mark.slow
def test_the_dashboard_loads_no_torch_for_a_plugin(mine):
    train = ["train", "demo", "--dashboard", "--model", "two-tower", "--epochs", "1"]
    with Terminal("-X", "importtime", "-m", "tvdiff_pyg", *train, "--plugin", "mine.py") as screen:
        screen.wait_for("finished", SLOW)
    assert b" textual.app" in screen.output and b" torch._C" not in screen.output
    assert RunFolder("runs/demo-two-tower").result().model == "two-tower"


@pytest.mark.slow
def test_a_broken_plugin_keeps_the_dashboard_shut_and_says_why(own_models, monkeypatch):
    Path("bad.py").write_text("1 / 0")
    monkeypatch.setenv("TVDIFF_PLUGINS", "bad.py")
    with pytest.raises(SettingsError, match=r"bad\.py\. ZeroDivisionError"):
        add_outside_models()


@pytest.mark.slow
async def test_a_run_is_shown_and_plotted_without_its_plugin(mine, cli, dashboard, root):  # noqa: F811
    cli("train", *QUICK, "--plugin", mine, "--model", "two-tower", "--out", root / "a")
    del MODELS["two-tower"], models.MODELS["two-tower"], OUTSIDE_MODELS["two-tower"]
    async with dashboard() as user:
        await user.sees("two-tower on demo", "finished")
        await user.press("2")
        await user.sees("Meaning")
        assert request_for(user.run).values["dropout"] == 0.5
    cli("plot", root / "a", "--out", "plots")
    assert any(Path("plots").iterdir()) and "two-tower" not in MODELS


class Varied(ModelSettings):
    width: int = Field(default=4, ge=1)
    """How wide."""
    share: float | None = Field(default=None, gt=0)
    kind: Literal["a", "b"] = "a"
    fast: bool = False

    @classmethod
    def for_size(cls, size):
        return {"width": size.users}


def test_the_form_checks_values_against_a_stand_in(own_models):
    attributes = {"settings_class": Varied, "presets": {"quick": {"fast": True}}}
    register_model("varied")(type("Varied", (Popularity,), attributes))
    sent = ModelDescription.of(MODELS["varied"]).model_dump_json()
    MODELS["varied"] = ModelDescription.model_validate_json(sent).stand_in()

    def form(**values):
        return FormState(TrainRequest("demo", {"model": "varied", **values}))

    fields = {field.name: field for field in form().fields}
    assert (fields["width"].help, fields["share"].optional) == ("How wide.", True)
    assert (fields["kind"].choices, fields["fast"].choices) == (("a", "b"), ("true", "false"))
    assert form().presets["width"] == "by data size"
    assert form(preset="quick").presets["fast"] == "true"
    assert not form(width=2, share=0.5, kind="b").error()
    for name, value in {"width": 0, "share": 0, "kind": "c"}.items():
        assert f"Bad setting {name}" in form(**{name: value}).error()
    other = form(model="ease", preset="quick")
    assert "Unknown preset" in other.error() and other.presets["ridge"] == "80.0"


def test_a_range_is_whole_only_if_both_of_its_ends_are(own_models):
    space = {"width": {"low": 1, "high": 9}, "share": {"low": 0, "high": 0.5}}
    attributes = {"settings_class": Varied, "search_space": space}
    register_model("varied")(type("Varied", (Popularity,), attributes))
    width, share = search_space(resolve_config("demo", {"model": "varied"})).values()
    assert (repr(width.high), repr(share.high)) == ("9", "0.5")
