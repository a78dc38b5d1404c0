"""What the curves and the results say of a model with a ranker."""

import pytest
from matplotlib.figure import Figure

from tvdiff_pyg.experiments.plots import curves
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.tui.charts.from_runs import build_chart
from tvdiff_pyg.tui.state.run import WatchedRun

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "run"
    cli("train", "demo", "--epochs", 2, "--device", "cpu", "--set", "hidden=16", "--out", path)
    run = WatchedRun(str(path), "run")
    run.refresh()
    return run


@pytest.mark.parametrize("metric", ["recall", "mrr"])
def test_a_chart_has_the_denoiser_the_whole_model_and_the_baselines(run, metric):
    wanted, run.result = run.result, None  # As during a refit.
    chart = build_chart("recall", [run], 10, metric)
    run.result = wanted
    lines = {line.label: line.value for line in chart.references}
    assert [curve.label for curve in chart.curves] == ["denoiser"]
    assert lines["TV-Diff+"] == wanted.validation[f"{metric}@10"]
    assert 0 < lines["popularity"] < lines["one hop"]


def test_a_plot_has_them_too(run):
    folder, panel = RunFolder(run.folder.path), Figure().add_subplot()
    curves._ranking("ndcg", 20, panel, curves._series("run", folder, {"run": folder}))
    drawn = {line.get_label(): line.get_ydata() for line in panel.get_lines()}
    assert drawn["TV-Diff+, with its ranker"][0] == run.result.validation["ndcg@20"]
    assert len(drawn["TV-Diff+, denoiser"]) == 2 and "Baseline: popularity" in drawn
