import subprocess
import sys

import pytest

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings import (
    BENCHMARKS,
    MODELS,
    PRESETS,
    DataSettings,
    DataSize,
    TrainingSettings,
    model_info,
    resolve_config,
)
from tvdiff_pyg.settings.checks import check_info


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"hiden": 8}, "'hiden'. Did you mean 'hidden'"),
        ({"hidden": 0}, "hidden=0"),
        ({"hidden": "wide"}, "hidden='wide'"),
        ({"learning_rate": "nan"}, "learning_rate='nan'"),
        ({"gamma": 1.5}, "gamma=1.5"),
        ({"time_dim": 5}, "time_dim=5"),
        ({"beta_min": 0.5}, "beta_min=0.5 is above"),
        ({"noise_scale": 500}, "noise_scale"),
        ({"inference_steps": 99}, "inference_steps=99"),
        ({"model": "tvdif"}, "Did you mean 'tvdiff'"),
        ({"model": "popularity", "hidden": 8}, "popularity setting 'hidden'"),
        ({"preset": "best"}, "preset 'best'"),
        ({"device": "gpu"}, "device='gpu'"),
        ({"protocol": "paper", "refit": True}, "refit=True needs protocol='validation'"),
    ],
)
def test_bad_settings_are_refused_by_name(values, named):
    with pytest.raises(SettingsError, match=named):
        resolve_config("demo", values)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("lastfm", ("bpr", 1, 50, 1e-4, 5e-4, 5e-3, 0.5)),
        ("amazon-beauty", ("bpr", 0.5, 50, 1e-4, 1e-3, 5e-3, 0.2)),
        ("douban-book", ("bce", 10, 50, 1e-3, 1e-3, 1e-2, 0.2)),
        ("yelp2018", ("bce", 10, 10, 1e-3, 1e-3, 1e-2, 0.2)),
        ("gowalla", ("bce", 10, 40, 1e-3, 1e-3, 1e-2, 0.2)),
    ],
)
def test_the_paper_preset_holds_the_papers_settings(data, expected):
    s = resolve_config(data, {"preset": "paper"}, DataSize(10, 10, 20)).model_settings()
    assert (s.entropy, s.temperature, s.steps, s.noise_scale, s.beta_min, s.beta_max, s.gamma) == (
        expected
    )
    assert (s.hidden, s.batch_size, s.learning_rate, s.inference_steps) == (1000, 2048, 1e-3, None)


@pytest.mark.parametrize("source", ["beauty-next", "x.csv"])
def test_with_hidden_items_the_denoiser_reads_a_history_as_a_set(source):
    def settings(cold_start, **given):
        size = DataSize(3000, 900, 40_000, ordered=True, cold_start=cold_start)
        return resolve_config(source, given, size).model_settings()

    assert (settings(False).order_steps, settings(False).message_dropout) == (20, 0.3)
    assert (settings(True).order_steps, settings(True).message_dropout) == (0, 0.9)
    assert (settings(False).feature_scale, settings(True).feature_scale) == (0.2, 1)
    assert settings(True, preset="paper") == settings(False, preset="paper")


@pytest.mark.parametrize("model", MODELS)
def test_every_preset_is_valid_and_survives_flattening(model):
    sizes = [DataSize(2, 2, 3), DataSize(600, 9000, 80_000), DataSize(10**6, 10**6, 10**8)]
    for source, size in [
        *((name, sizes[1]) for name in BENCHMARKS),
        *(("x.csv", s) for s in sizes),
    ]:
        for preset in PRESETS:
            config = resolve_config(source, {"model": model, "preset": preset}, size)
            assert resolve_config(source, config.flat()) == config


@pytest.mark.parametrize("model", MODELS)
def test_every_setting_has_its_own_name_and_a_description(model):
    groups = (DataSettings, TrainingSettings, MODELS[model].settings)
    fields = [field for group in groups for field in group.model_fields.items()]
    assert len(fields) == len(dict(fields))
    assert all(field.description for _, field in fields)


def test_given_values_beat_the_preset_and_empty_text_unsets():
    settings = resolve_config("lastfm", {"steps": "7", "inference_steps": ""}).model_settings()
    assert (settings.steps, settings.inference_steps) == (7, None)


@pytest.mark.parametrize(("users", "penalty"), [(500, 1e-3), (20_000, 1e-4)])
def test_cdaes_penalty_shrinks_with_the_users(users, penalty):
    config = resolve_config("x.csv", {"model": "cdae"}, DataSize(users, 1000, 50_000))
    assert config.model_settings().weight_decay == pytest.approx(penalty)


@pytest.mark.parametrize(
    ("users", "given", "epochs"), [(500, {}, 200), (300_000, {}, 40), (300_000, {"epochs": 90}, 90)]
)
def test_large_data_has_fewer_epochs_unless_they_are_given(users, given, epochs):
    assert resolve_config("x.csv", given, DataSize(users, 1000, 900_000)).training.epochs == epochs


def test_the_default_preset_of_tvdiff_has_a_title_of_its_own():
    titles = [resolve_config("demo", {"preset": preset}).title for preset in PRESETS]
    assert titles == ["TV-Diff+", "TV-Diff"]
    assert resolve_config("demo", {"model": "ease"}).title == "EASE"
    assert resolve_config("demo").model_copy(update={"model": "absent"}).title == "absent"


@pytest.mark.parametrize("model", MODELS)
def test_a_built_in_model_passes_the_checks_on_outside_ones(model):
    check_info(MODELS[model])
    assert bool(MODELS[model].search_space) == bool(MODELS[model].settings.model_fields)


def test_an_ease_run_from_before_its_precision_setting_loads():
    config = resolve_config("demo", {"model": "ease"})
    old = config.model_copy(update={"hyperparameters": {"ridge": 80.0}})
    assert old.model_settings() == config.model_settings()


def test_every_models_settings_load_without_torch():
    program = (
        "import sys; from tvdiff_pyg.models.tvdiff.settings import TVDiffSettings as own;"
        "from tvdiff_pyg.settings import *; [resolve_config('demo', {'model': m}) for m in MODELS];"
        "print(own is TVDiffSettings, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["True", "False"]


@pytest.mark.parametrize("model", MODELS)
def test_no_setting_of_a_model_has_the_name_of_a_shared_one(model):
    shared = {*DataSettings.model_fields, *TrainingSettings.model_fields}
    assert not shared & {*model_info(model).settings.model_fields}
