"""What holds for every embedding model."""

import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.errors import SettingsError, TrainingError
from tvdiff_pyg.models import MODELS, memory
from tvdiff_pyg.settings import PRESETS, DataSize, model_info, resolve_config

FAMILY = ("bpr-mf", "neumf", "lightgcn", "sgcl", "mixgcf", "ahns", "ddrm", "hdrm")
VARIANTS = [(name, {}) for name in FAMILY] + [("lightgcn", {"sampler": s}) for s in ("sl", "ar")]


def train_an_epoch(model, around_step):
    for stage in model.stages():
        if stage.begin:
            stage.begin()
        first, *others = stage.batches()
        stage.step(first)
        for batch in others:
            around_step(stage.step, batch)


@pytest.mark.parametrize(("name", "values"), VARIANTS)
def test_trains_and_then_scores_alike_in_any_block(build, scores, device, name, values):
    model = build(name, batch_size=4, **values).to(device)
    train_an_epoch(model, lambda step, batch: step(batch))
    assert scores(model).isfinite().all()
    assert_close(scores(model, [4, 1]), scores(model)[[4, 1]])


@pytest.mark.cuda
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize(("name", "values"), VARIANTS)
def test_a_step_never_waits_for_the_gpu(build, name, values):
    def without_waiting(step, batch):
        torch.cuda.set_sync_debug_mode("error")
        try:
            assert step(batch)["loss"].is_cuda
        finally:
            torch.cuda.set_sync_debug_mode("default")

    train_an_epoch(build(name, batch_size=4, **values).cuda(), without_waiting)


@pytest.mark.parametrize("name", FAMILY)
def test_a_basket_is_refused(build, name):
    model = build(name)
    assert not model_info(name).serves_baskets
    with torch.no_grad(), pytest.raises(SettingsError, match="new basket"):
        model.scorer()(model.graph, None)


@pytest.mark.parametrize("name", FAMILY)
def test_training_that_would_not_fit_is_refused(build, monkeypatch, name):
    model = build(name)
    monkeypatch.setattr(memory, "free_memory", lambda device: 1000)
    with pytest.raises(TrainingError, match="Lower hidden or batch_size"):
        model.stages()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", FAMILY)
def test_presets_resolve_at_any_size(name, preset):
    for size in (DataSize(5, 7, 13), DataSize(30_000, 40_000, 800_000)):
        config = resolve_config("file.csv", {"model": name, "preset": preset}, size)
        assert type(config.model_settings()) is MODELS[name].settings_class
        assert (config.training.patience == 10) == (preset == "paper")


def test_only_small_data_departs_from_the_original_settings():
    def settings(pairs):
        size = DataSize(1000, 1000, pairs)
        return resolve_config("file.csv", {"model": "lightgcn"}, size).model_settings()

    assert settings(73_758) == MODELS["lightgcn"].settings_class()
    assert (settings(13_000).batch_size, settings(13_000).learning_rate) == (406, 5e-3)
