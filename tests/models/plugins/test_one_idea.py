"""The subclasses, the signal and the metric of docs/own-model.md."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.evaluation import register_metric
from tvdiff_pyg.evaluation.metrics import ranking_metrics
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import InnerProductScorer, TVDiff, register_model
from tvdiff_pyg.models.last_stage import denoiser_of
from tvdiff_pyg.ranking import Columns, Signal, register_signal
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import DataSize, model_info, plugins, resolve_config
from tvdiff_pyg.tui.state.outside_models import add_outside_models

QUICK = ("demo", "--epochs", 2, "--device", "cpu", "--set", "hidden=16")
ROWS = Interactions(np.array([[0, 0, 1, 1, 2, 2], [0, 1, 1, 2, 2, 3]]), (3, 4))


@pytest.fixture(autouse=True)
def _files(own_models, examples):
    for name, text in zip(("ideas", "crowd", "f1"), examples[2:], strict=True):
        Path(f"{name}.py").write_text(text, "utf-8")


@pytest.mark.parametrize("source", ["lastfm", "mine.csv"])
def test_a_subclass_lays_its_presets_over_its_parents(source):
    @register_model("child")
    class Child(TVDiff):
        title, presets = "Child", {"default": {"hidden": 8}}

    @register_model("grandchild")
    class Grandchild(Child):
        pass

    size = DataSize(900, 900, 9000)
    parent, own = (resolve_config(source, {"model": m}, size) for m in ("tvdiff", "grandchild"))
    assert own.flat() == parent.flat() | {"model": "grandchild", "hidden": 8}
    assert own.hyperparameters["ranker"] and own.title == "grandchild"
    spaces = [model_info(c.model).search_space_for(c.hyperparameters) for c in (parent, own)]
    assert spaces[0] == spaces[1] and "softmax_scale" in spaces[1]


def test_the_ranker_reads_a_subclass_scorer():
    class Shifted(TVDiff):
        def scorer(self):
            own = super().scorer()
            return InnerProductScorer(lambda *a: own.encode(*a) + 1, own.items, own.user_branch)

    model = Shifted(ROWS).eval()
    denoiser = denoiser_of(model)
    with torch.no_grad():
        wanted = model.scorer()(ROWS.history, None)
    assert np.allclose(denoiser.encode(ROWS.histories) @ denoiser.items.T, wanted, atol=1e-4)


@pytest.mark.slow
def test_an_empty_subclass_equals_its_parent_and_each_idea_differs(cli_json):
    register_model("empty")(type("Empty", (TVDiff,), {}))
    results = {
        name: cli_json("train", *QUICK, "--plugin", "ideas.py", "--model", name, "--out", name)
        for name in ("tvdiff", "empty", "masked", "focal")
    }
    weights = {name: RunFolder(name).best_file.read_bytes() for name in results}
    assert results["empty"]["test"] == results["tvdiff"]["test"]
    assert weights["empty"] == weights["tvdiff"] and len({*weights.values()}) == 3
    for result in results.values():
        assert result["ranked"] and result["test"]["ndcg@20"] > result["popularity"]["ndcg@20"]


@pytest.mark.slow
def test_the_signal_trains_is_explained_and_serves_only_with_its_plugin(cli, cli_json):
    result = cli_json("train", *QUICK, "--plugin", "crowd.py", "--out", "run")
    assert result["signal_shares"]["crowd"] > 0
    user = RunFolder("run").ids().users[0]
    assert "Suits users this active" in cli("explain", "run", "--user", user, "--signals").stdout
    first = Recommender.load("run").recommend(user, 1)[0].item
    Path("today.csv").write_text(f"user,item\nme,{first}\nme,fresh\n")
    cli("update", "run", "today.csv", "--out", "new")
    assert len(Recommender.load("new").recommend("me", 3)) == 3

    plugins.OUTSIDE_SIGNALS.clear()
    for command in (("recommend", "run", "--user", user), ("evaluate", "run")):
        error = " ".join(cli(*command, ok=False).stderr.split())
        assert "signal 'crowd', so give --plugin" in error and "damaged" not in error
    program = (
        "import sys; from tvdiff_pyg import Recommender; import crowd;"
        f"print(Recommender.load('run').recommend({user!r}, 1)[0].item, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{first} False\n"


@pytest.mark.slow
def test_the_signal_and_the_metric_reach_compare_and_tune(cli, cli_json):
    compare = ("compare", *QUICK, "--models", "tvdiff,tvdiff:without_signals=crowd", "--out", "c")
    rows = cli_json(*compare, "--plugin", "crowd.py", "--plugin", "f1.py")["rows"]
    shares = [RunFolder(f"c/{row['runs'][0]}").result().signal_shares for row in rows]
    assert ["crowd" in each for each in shares] == [True, False]
    table = Path("c/compare.md").read_text("utf-8")
    assert "F1@20" in table and f"{rows[0]['figures']['f1@20']['mean']:.4f}" in table

    tuned = cli_json("tune", "demo", "--model", "ease", "--trials", 1, "--metric", "f1@20")
    trained = cli_json("train", "demo", "--config", tuned["config"], "--out", "ease")
    assert tuned["best_score"] == trained["validation"]["f1@20"]

    plugins.OUTSIDE_SIGNALS.clear()
    refusal = cli("compare", *QUICK, "--models", "tvdiff", "--out", "c", ok=False).stderr
    assert "outside_signals=crowd" in refusal


@pytest.mark.slow
def test_the_dashboard_knows_a_signal_without_importing_it(monkeypatch):
    monkeypatch.setenv("TVDIFF_PLUGINS", "crowd.py")
    add_outside_models()
    config = resolve_config("demo", {"without_signals": "crowd"})
    assert config.hyperparameters["outside_signals"] == "crowd" and not plugins.loaded_plugins()


def test_the_metric_against_a_worked_value():
    plugins.load_plugin("f1.py")
    lists, labels = torch.tensor([[0, 1], [2, -1]]), torch.tensor([[0, 0, 0, 1], [1, 2, 3, 3]])
    assert ranking_metrics(lists, labels, torch.ones(4), [2])["f1@2"] == pytest.approx(2 / 5 / 2)
    with pytest.raises(SettingsError, match="taken by a built-in metric"):
        register_metric("ndcg")(plugins.OUTSIDE_METRICS["f1"])
    with pytest.raises(SettingsError, match="LinkPredMetric"):
        register_metric("other")(dict)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [({}, 1.0, "cannot store its field table"), (1, np.nan, "give x as"), (1, 1e9, "give x as")],
)
def test_a_faulty_signal_is_named_before_any_training(field, value, message):
    @register_signal("faulty")
    class Faulty(Signal):
        table: int

        @classmethod
        def build(cls, past):
            return cls(field)

        def columns(self, query, items):
            yield Columns.of(x=np.where(query.histories.degree[:, None], items, value))

    with pytest.raises(SettingsError, match=f"'faulty' .*{message}"):
        Index.build(ROWS, resolve_config("demo").model_settings())


def test_a_signal_needs_a_free_name_and_columns():
    with pytest.raises(SettingsError, match="takes a name"):
        register_signal(Signal)
    with pytest.raises(SettingsError, match="with columns"):
        register_signal("bare")(type("Bare", (Signal,), {}))
    with pytest.raises(SettingsError, match="taken by a built-in signal"):
        register_signal("trend")(type("Own", (Signal,), {"columns": print}))
