from benchmarks.made_up_runs import epoch, finish, write_run
from tvdiff_pyg.settings import BENCHMARKS
from tvdiff_pyg.tui.charts import from_runs


def test_only_a_paper_protocol_run_gets_the_papers_figure(root, runs_in):
    write_run(root / "a", 3, "lastfm", protocol="paper")
    write_run(root / "b", 3, "lastfm")
    paper, validation = runs_in(root)
    data = from_runs.build_chart("recall", [paper], k=10)
    assert (data.title, data.measured_on) == ("Recall@10", "test")
    assert [reference.value for reference in data.references] == [
        BENCHMARKS["lastfm"].paper["recall@10"]
    ]
    data = from_runs.build_chart("recall", [validation], k=10)
    assert (data.measured_on, data.references) == ("validation", [])
    both = from_runs.build_chart("ndcg", [paper, validation], k=20)
    assert [curve.label for curve in both.curves] == ["a (test)", "b denoiser (validation)"]


def test_stages_and_a_refit_are_curves_of_their_own(root, runs_in):
    log = write_run(root / "a").log
    unmeasured = {"split": None, "metrics": {}, "thermodynamics": None, "best_epoch": None}
    for stage, count in (("encoder", 3), ("diffusion", 2)):
        for number in range(1, count + 1):
            log.append(epoch(number, stage=stage))
    log.append(epoch(1, phase="refit", stage="encoder", **unmeasured))

    def lengths(chart):
        return {c.label: len(c.y) for c in from_runs.build_chart(chart, runs_in(root), 20).curves}

    assert lengths("ndcg") == lengths("plane") == {"encoder": 3, "diffusion": 2}
    terms = {"energy": 2, "entropy": 2}
    assert lengths("loss") == {"encoder": 3, "diffusion": 2, **terms, "refit encoder": 1}


def test_a_closed_form_is_a_level_on_the_same_pairs_as_the_curves(root, runs_in):
    write_run(root / "a", 3)
    finish(write_run(root / "b", model="popularity"), validation={"ndcg@20": 0.05})
    (reference,) = from_runs.build_chart("ndcg", runs_in(root), 20).references
    assert (reference.label, reference.value) == ("b", 0.05)


def test_a_term_that_the_loss_does_not_have_gets_no_curve(root, runs_in):
    log = write_run(root / "a").log
    for number in (1, 2):
        log.append(epoch(number, losses={"loss": 2, "energy": 0, "entropy": 2 - number}))
    curves = from_runs.build_chart("loss", runs_in(root), 20).curves
    assert [curve.label for curve in curves] == ["total", "entropy"]


def test_deploying_has_a_loss_curve_and_no_ranking_curve(root, runs_in):
    log = write_run(root / "a", 3, deploy=True).log
    for number in (1, 2):
        log.append(epoch(number, phase="deploy", split=None, metrics={}))
    loss, ndcg = (from_runs.build_chart(c, runs_in(root), 20).curves for c in ("loss", "ndcg"))
    assert (loss[-1].label, len(loss[-1].y)) == ("deploy", 2)
    assert [len(curve.y) for curve in ndcg] == [3]
