import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from benchmarks.made_up_runs import epoch, write_run
from tvdiff_pyg.experiments.definitions import Experiment, Variant
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.experiments.plots.style import subplots
from tvdiff_pyg.experiments.runner import run_experiments
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import train

ODD_NAME = r"_$x^$ [b]"


@pytest.fixture(scope="module")
def runs(shop, tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    settings = {"hidden": 8, "epochs": 3, "preset": "paper", "temperature": 100, "split": "random"}
    train(shop, settings | {"device": "cpu"}, root / "tvdiff")
    train(shop, {"model": "ease", "protocol": "paper", "device": "cpu"}, root / ODD_NAME)
    return root


@pytest.fixture
def drawn(monkeypatch):
    """The figures by file name. They are not rendered, which takes most of the time."""
    figures = {}

    def save(figure, path, format):
        figures[path.name.partition(".")[0]] = figure
        path.touch()

    monkeypatch.setattr(Figure, "savefig", save)
    return figures


def test_the_curves_are_the_logged_epochs(cli, runs, drawn):
    cli("plot", runs / "tvdiff", "-k", 10, "--device", "cpu")
    epochs = [event for event in RunFolder(runs / "tvdiff").log.read() if event.type == "epoch"]
    (recall,), (plane,) = drawn["recall"].axes, drawn["plane"].axes
    curve, best, _, baseline = recall.lines
    assert baseline.get_label() == "Baseline: popularity"
    assert list(curve.get_ydata()) == [epoch.metrics["recall@10"] for epoch in epochs]
    assert list(best.get_xdata()) == [epochs[-1].best_epoch]
    assert recall.get_ylabel() == "Recall@10 (validation)"
    path = [[epoch.thermodynamics.energy, epoch.thermodynamics.entropy] for epoch in epochs]
    assert plane.lines[0].get_xydata().tolist() == path
    (loss,) = drawn["loss"].axes
    assert len(loss.lines) == len(epochs[0].losses)
    assert (loss.get_yscale(), loss.yaxis.get_major_formatter()(0.1)) == ("log", "0.1")

    users = TrainedRun.load(runs / "tvdiff", "cpu").thermodynamics()
    original, reconstructed = drawn["users"].axes[0].collections[0].get_offsets().T
    assert original.tolist() == users.data_energy.tolist()
    assert reconstructed.tolist() == users.energy.tolist()


@pytest.mark.slow
def test_overlaid_runs_keep_their_names_and_say_their_split(cli, runs, tmp_path):
    files = cli("plot", runs, "--format", "svg", "--out", tmp_path).stdout.splitlines()
    assert {Path(file) for file in files} == set(tmp_path.glob("*.svg"))
    picture = (tmp_path / "ndcg.svg").read_text("utf-8")
    assert f"{ODD_NAME} (EASE, test)" in picture and "tvdiff (TV-Diff, validation)" in picture
    assert not any("mathdefault" in Path(file).read_text("utf-8") for file in files)


def test_a_run_without_weights_still_has_curves(cli, runs, tmp_path, drawn):
    run = shutil.copytree(runs / "tvdiff", tmp_path / "run")
    RunFolder(run).best_file.unlink()
    RunFolder(run).users_file.unlink()
    assert "left out of the users' scatter" in cli("plot", run).stderr
    assert "curves" in drawn and "users" not in drawn


def test_the_default_preset_is_named_and_a_loss_term_that_it_lacks_is_not_drawn(
    cli, tmp_path, drawn
):
    log = write_run(tmp_path / "run").log
    for number in (1, 2):
        log.append(epoch(number, losses={"loss": 2, "energy": 0, "entropy": number - 1}))
    cli("plot", tmp_path / "run")
    assert [line.get_label() for line in drawn["loss"].axes[0].lines] == ["total", "entropy term"]
    assert drawn["ndcg"].axes[0].lines[0].get_label() == "TV-Diff+, denoiser"


def test_an_interrupted_plot_leaves_the_old_picture_whole(tmp_path, monkeypatch):
    def save_half(figure, path, format):
        path.write_text("ha")
        raise KeyboardInterrupt

    picture = tmp_path / "compare.png"
    picture.write_text("whole")
    monkeypatch.setattr(Figure, "savefig", save_half)
    with pytest.raises(KeyboardInterrupt), subplots([picture]):
        pass
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]


def test_bad_input_is_explained(cli, runs, tmp_path):
    assert "not a run folder" in cli("plot", tmp_path, ok=False).stderr
    assert "not at 7" in cli("plot", runs / "tvdiff", "-k", 7, ok=False).stderr


@pytest.mark.slow
def test_each_kind_of_experiment_draws_its_figures(shop, tmp_path, drawn):
    published = {str(shop): {"ndcg@20": 0.25}}
    rows = [Variant(label="a", model="ease"), Variant(label="b", model="bpr-mf", paper=published)]
    kinds = ("dots", "sweep", "thermodynamics", "efficiency")
    experiments = [
        Experiment(name=k, title=k, plot=k, rows=rows, graph_entropy=True) for k in kinds
    ]
    report = run_experiments(
        experiments, ExperimentRequest(str(shop), {"epochs": 2}, out=tmp_path), print
    )[0]
    ndcg = [row.figures["ndcg@20"].mean for row in report.rows]
    measured, paper = drawn["dots"].axes[1].lines
    assert (list(measured.get_xdata()), paper.get_xydata().tolist()) == (ndcg, [[0.25, 1]])
    assert list(drawn["sweep"].axes[1].lines[0].get_ydata()) == ndcg
    bars = drawn["thermodynamics"].axes[1].patches
    assert [bar.get_height() for bar in bars] == list(report.row_entropy.values())
    epoch_bars = drawn["efficiency"].axes[0].patches
    assert epoch_bars[1].get_width() == report.rows[1].figures["epoch_seconds"].mean


@pytest.mark.slow
def test_a_long_label_leaves_room_for_the_panels(shop, tmp_path, drawn):
    rows = [Variant(label="EASE (" + "ridge=100, " * 14 + ")", model="ease")]
    experiment = Experiment(name="dots", title="dots", plot="dots", rows=rows)
    run_experiments([experiment], ExperimentRequest(str(shop), {}, out=tmp_path), print)
    figure = drawn["dots"]
    figure.draw_without_rendering()
    assert figure.axes[0].get_tightbbox().x0 >= 0
    assert figure.axes[0].get_position().width > 0.25
