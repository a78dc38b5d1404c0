"""The ways in which an outside model is registered and loaded, and their errors."""

import os
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from tvdiff_pyg import Recommender, models
from tvdiff_pyg.cli.commands import make_app
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.models import Model, Popularity, register_model
from tvdiff_pyg.settings import MODELS, ModelSettings, model_info, resolve_config
from tvdiff_pyg.settings.plugins import load_plugin

pytestmark = pytest.mark.usefixtures("own_models")

SMALLEST = """
from tvdiff_pyg.models import Model, register_model

@register_model({name!r})
class Smallest(Model):
    def scorer(self):
        return lambda history, _: self.graph.column_sums().repeat(history.shape[0], 1)
"""


def write(file, name="small"):
    Path(file).write_text(SMALLEST.format(name=name))
    return file


def install(**entry_points):
    """Make the working folder look like site-packages, with a package that has entry points."""
    Path("theirs-1.dist-info").mkdir()
    Path("theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1\n")
    lines = "".join(f"{name} = {module}\n" for name, module in entry_points.items())
    Path("theirs-1.dist-info/entry_points.txt").write_text(f"[tvdiff_pyg.models]\n{lines}")
    sys.path.insert(0, str(Path.cwd()))


@pytest.mark.parametrize(
    "arguments",
    [
        ("--plugin", "small.py", "train", "demo", "--model", "small"),
        ("train", "--plugin", "small.py", "demo", "--model", "small"),
        ("train", "demo", "--model", "small", "--plugin", "small.py", "--plugin", "./small.py"),
    ],
)
def test_a_model_with_only_a_scorer_trains_with_the_flag_anywhere(arguments, cli_json):
    write("small.py")
    result = cli_json(*arguments)
    assert result["model"] == "small" and result["test"] == result["popularity"]
    assert "TVDIFF_PLUGINS" not in os.environ


def test_every_command_takes_the_flag():
    for command in get_command(make_app()).commands.values():
        assert command.hidden or any("--plugin" in flag.opts for flag in command.params)


def test_the_variable_names_files_and_modules_for_python_too(monkeypatch):
    write("one.py", "one"), write("two.py", "two")
    sys.path.insert(0, str(Path.cwd()))
    monkeypatch.setenv("TVDIFF_PLUGINS", os.pathsep.join(["one.py", "two"]))
    assert models.MODELS["two"].__module__ == "two"
    assert list(MODELS)[-2:] == list(models.MODELS)[-2:] == ["one", "two"]


def test_one_file_may_be_loaded_as_a_file_and_as_a_module():
    load_plugin(write("small.py"))
    first = models.MODELS["small"]
    load_plugin("small.py")
    assert models.MODELS["small"] is first
    for plugin in ("small", "small", "small.py"):
        load_plugin(plugin)
    assert models.MODELS["small"].__module__ == "small"


def test_a_file_imports_its_neighbors_and_hides_no_module():
    Path("folder").mkdir()
    write("folder/beside.py")
    Path("folder/random.py").write_text("import beside, random\nrandom.seed")
    load_plugin("folder/random.py")
    load_plugin("folder/random.py")
    assert model_info("small").closed_form and hasattr(sys.modules["random"], "seed")


@pytest.mark.parametrize(
    ("plugin", "source", "cause"),
    [
        ("absent.py", None, "absent.py is not a file"),
        ("absent", None, "No such module is installed"),
        ("bad.py", "\nimport absent", "No module named 'absent'"),
        ("bad.py", "\n1 / 0", "bad.py, line 2"),
        ("bad.py", "def (", "SyntaxError"),
        ("bad.py", "raise SystemExit(0)", "SystemExit"),
        ("bad.py", "from tvdiff_pyg.models import EASE", "registers no model"),
        ("os", None, "registers no model"),
        ("bad.py", SMALLEST.format(name="ease"), "'ease' is taken by a built-in model"),
        ("bad.py", SMALLEST.format(name="small"), "'small' is taken by Smallest in"),
    ],
)
def test_a_bad_plugin_stops_the_command_with_one_message(plugin, source, cause, cli):
    if source:
        Path(plugin).write_text(source)
    plugins = ("--plugin", write("small.py"), "--plugin", plugin)
    result = cli("train", "demo", "--model", "ease", *plugins, ok=False)
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert not Path("runs").exists() and models.MODELS["ease"] is models.EASE


@pytest.mark.slow
def test_an_entry_point_offers_a_model_and_a_broken_one_harms_no_other(cli, cli_json):
    Path("broken.py").write_text("1 / 0")
    write("thief.py", "ease"), write("theirs.py")
    install(broken="broken", thief="thief", offered="theirs:Smallest")
    assert cli("train", "demo", "--model", "ease").exit_code == 0 and "small" not in MODELS
    assert cli_json("train", "demo", "--model", "small")["model"] == "small"

    listed = cli("models")
    assert "small" in listed.stdout
    assert "'broken' is broken" in listed.stderr and "'ease' is taken" in listed.stderr
    assert "ZeroDivisionError" in cli("train", "demo", "--model", "broken", ok=False).stderr


@pytest.mark.slow
def test_a_run_folder_causes_no_import(cli):
    cli("train", "demo", "--plugin", write("small.py"), "--model", "small", "--out", "run")
    manifest = Path("run/run.json")
    assert "small.py" not in manifest.read_text()
    manifest.write_text(manifest.read_text().replace('"small"', '"lure"'))
    for folder in (Path.cwd(), Path("run")):
        write(folder / "lure.py", "lure")
        sys.path.insert(0, str(folder))

    for command in (("evaluate",), ("recommend", "--all"), ("resume", "--epochs", 3)):
        message = cli(command[0], "run", *command[1:], ok=False).stderr
        assert "Unknown model 'lure'" in message and "give --plugin" in message
    with pytest.raises(SettingsError, match="first import the module"):
        Recommender.load("run")
    assert "lure" not in sys.modules and "lure" not in MODELS
    assert cli("evaluate", "run", "--plugin", "lure.py").exit_code == 0


class Sized(ModelSettings):
    size: int = 1


class Seeded(ModelSettings):
    seed: int = 1


class Required(ModelSettings):
    size: int


@pytest.mark.parametrize(
    ("name", "attributes", "cause"),
    [
        ("a,b", {}, "cannot name a model"),
        ("../a", {}, "cannot name a model"),
        ("all", {}, "cannot name a model"),
        ("a", {"scorer": Model.scorer}, "no scorer"),
        ("a", {"settings_class": dict}, "not a subclass of tvdiff_pyg.settings.ModelSettings"),
        ("a", {"settings_class": Seeded}, "already has a setting called seed"),
        ("a", {"settings_class": Required}, "size needs a default"),
        ("a", {"presets": {"size": 2}}, "Presets are written as"),
        ("a", {"presets": {"default": {"lastfm": {"sise": 2}}}}, "Did you mean 'size'"),
        ("a", {"search_space": {"sise": [1]}}, "Did you mean 'size'"),
        ("a", {"search_space": {"size": {"low": 0, "high": 9, "log": True}}}, "list of choices"),
        ("a", {"search_space": {"size": {"min": 1, "max": 9}}}, "list of choices"),
    ],
)
def test_a_class_that_describes_itself_wrongly_is_not_registered(name, attributes, cause):
    with pytest.raises(SettingsError, match=cause):
        register_model(name)(type("Mine", (Popularity,), {"settings_class": Sized} | attributes))
    assert name not in MODELS


def test_the_decorator_needs_a_name_and_a_model():
    with pytest.raises(SettingsError, match="takes a name"):
        register_model(Popularity)
    with pytest.raises(SettingsError, match="not a subclass"):
        register_model("mine")(dict)


def test_a_model_brings_its_title_and_its_own_presets():
    presets = {"wide": {"size": 8, "epochs": 3, "lastfm": {"size": 9}}}
    attributes = {"settings_class": Sized, "presets": presets, "title": "Mine!"}
    register_model("mine")(type("Mine", (Popularity,), attributes))
    demo, lastfm = (
        resolve_config(source, {"model": "mine", "preset": "wide"}) for source in ("demo", "lastfm")
    )
    assert (demo.title, demo.training.epochs, demo.hyperparameters) == ("Mine!", 3, {"size": 8})
    assert lastfm.hyperparameters == {"size": 9}


def test_a_subclass_inherits_the_presets_and_the_search_of_a_built_in_model(own_models):
    for name in ("tvdiff", "lightgcn", "buy-again"):
        models.register_model(f"my-{name}")(type("Mine", (models.MODELS[name],), {}))
        own, base = model_info(f"my-{name}"), model_info(name)
        for part in ("settings", "presets", "search_space_when", "serves_baskets", "needs"):
            assert getattr(own, part) == getattr(base, part)
        assert own.title == own.name
    mine, built_in = (resolve_config("lastfm", {"model": n}) for n in ("my-tvdiff", "tvdiff"))
    assert mine.hyperparameters == built_in.hyperparameters and mine.hyperparameters["ranker"]
