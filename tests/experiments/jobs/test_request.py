import pytest

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.experiments.definitions import comparison
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.settings import MODELS, DataSize

SIZE = DataSize(1000, 500, 10_000)


def jobs(models, **options):
    request, rows = ExperimentRequest("demo", **options), comparison(models).rows
    request.check(rows)
    return [job for row in rows for job in request.jobs(row, SIZE)]


def test_a_setting_reaches_the_models_that_have_it_or_the_one_it_names():
    settings = {"hidden": "8", "bpr_mf.hidden": "4"}
    found = jobs("tvdiff,bpr-mf,ease,lightgcn:hidden=2", settings=settings)
    assert [job.config.hyperparameters.get("hidden") for job in found] == [8, 4, None, 2]


def test_jobs_refit_except_under_the_paper_protocol():
    (fair,), (paper,) = jobs("tvdiff"), jobs("tvdiff", settings={"protocol": "paper"})
    assert (fair.config.training.refit, paper.config.training.refit) == (True, False)
    assert fair.path != paper.path


def test_a_job_is_named_by_what_its_row_changes():
    found = jobs("lightgcn:sampler=uniform,lightgcn:sampler=ar,ease,tvdiff:preset=paper", seeds=2)
    assert [job.name for job in found] == [
        *("lightgcn-seed0", "lightgcn-seed1"),
        *("lightgcn-sampler_ar-seed0", "lightgcn-sampler_ar-seed1"),
        "ease-seed0",
        *("tvdiff-paper-seed0", "tvdiff-paper-seed1"),
    ]
    assert [job.config.training.seed for job in found[:2]] == [0, 1]


def test_all_is_every_model():
    assert [job.config.model for job in jobs("all")] == [n for n in MODELS if not MODELS[n].needs]


def test_a_settings_file_serves_its_model_and_yields_to_flags(tmp_path):
    file = tmp_path / "tuned.toml"
    file.write_text('model = "bpr-mf"\nhidden = 5\nepochs = 7\n')
    tuned, other = jobs("bpr-mf,lightgcn", files=[file], settings={"epochs": 3})
    assert (tuned.config.hyperparameters["hidden"], tuned.config.training.epochs) == (5, 3)
    assert other.config.hyperparameters["hidden"] != 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ridge = 5", "names no model"),
        ('model = "itemknn"', "not among the models"),
        ('model = "ease"\nsplit_seed = 0', "its own split_seed"),
    ],
)
def test_a_settings_file_that_does_not_fit_is_refused(tmp_path, text, message):
    (tmp_path / "tuned.toml").write_text(text)
    with pytest.raises(SettingsError, match=message):
        jobs("ease", files=[tmp_path / "tuned.toml"], settings={"split_seed": 1})


@pytest.mark.parametrize(
    ("models", "settings", "message"),
    [
        ("eas", {}, "Did you mean 'ease'"),
        (",", {}, "at least one model"),
        ("ease:ridge", {}, "lightgcn:layers=2"),
        ("ease", {"hidden": 8}, "Unknown setting 'hidden'"),
        ("ease,tvdiff", {"ease.hidden": 8}, "Unknown ease setting"),
        ("ease", {"tvdiff.hidden": 8}, "not among the models"),
        ("ease", {"ridge": -1}, "ridge"),
        ("ease", {"refit": False}, "always refit"),
        ("ease,tvdiff:protocol=paper", {}, "one split and one protocol"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(models, settings, message):
    with pytest.raises(SettingsError, match=message):
        jobs(models, settings=settings)
