import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils._python_dispatch import TorchDispatchMode

from tvdiff_pyg.datasets import RATES
from tvdiff_pyg.datasets.graph import build_graph
from tvdiff_pyg.errors import SettingsError, TrainingError
from tvdiff_pyg.evaluation import evaluate
from tvdiff_pyg.models import TVDiff
from tvdiff_pyg.ranking.signals.denoiser import UserBranch
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.serving.served import open_model
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import train


def epochs_of(folder, phase="train"):
    return [e for e in folder.log.read() if e.type == "epoch" and e.phase == phase]


def test_validation_pairs_are_a_tenth_and_never_reach_the_graph(run, shop):
    trained = TrainedRun.load(run().path, "cpu")
    data = trained.data
    assert data.validation.nnz == round(shop[RATES].num_edges / 10)
    assert data.train.degree.min() >= 1
    assert torch.equal(data.known.edge_index, shop[RATES].edge_index)
    assert not trained.model.graph.contains(*data.validation.edge_index).any()


def test_other_test_pairs_change_nothing_that_is_learnt(run, shop):
    other = shop.clone()
    other[RATES].edge_label_index = shop[RATES].edge_label_index[:, ::3]
    first, second = run("first"), run("second", other)
    weights = (load_file(folder.best_file) for folder in (first, second))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert first.result().best_epoch == second.result().best_epoch
    assert first.result().test != second.result().test


def test_validation_items_are_masked_at_test(run):
    trained = TrainedRun.load(run().path, "cpu")
    data = trained.data
    scores = 2 * data.validation.to_dense() + data.test.to_dense()
    vars(trained)["scorer"] = lambda _, users: scores[users]
    assert trained.evaluate([1])["precision@1"] == 1
    assert evaluate(trained.scorer, data.train, data.test, [1])["precision@1"] < 1


def test_it_stops_early_and_serves_the_best_epoch(run):
    folder = run(epochs=100, patience=3, protocol="paper")
    result, epochs = folder.result(), epochs_of(folder)
    best = max(epochs, key=lambda event: event.metrics["ndcg@20"])
    assert result.stopped_early and len(epochs) == best.epoch + 3
    assert (result.best_epoch, result.test) == (best.epoch, best.metrics)
    assert {event.split for event in epochs} == {"test"}
    assert folder.manifest().data.validation_pairs == 0


def test_events_carry_every_figure(run):
    seen = []
    folder = run(on_event=seen.append, temperature=2)
    assert [event.type for event in seen] == [event.type for event in folder.log.read()]
    assert (seen[0].type, seen[-1].type) == ("started", "finished")
    event = epochs_of(folder)[-1]
    losses, thermodynamics = event.losses, event.thermodynamics
    assert losses["loss"] == pytest.approx(losses["energy"] + 2 * losses["entropy"], rel=1e-5)
    assert thermodynamics.free_energy == thermodynamics.energy - 2 * thermodynamics.entropy
    assert event.split == "validation" and event.metrics["recall@20"] > 0.5
    assert min(event.train_seconds, event.eval_seconds, event.memory_bytes) > 0


def test_a_term_that_is_switched_off_is_logged_but_not_drawn(run):
    folder = run(epochs=1, entropy="softmax", energy_weight=0, tensorboard=True)
    (event,) = epochs_of(folder)
    assert event.losses["energy"] == 0 and list(event.active_losses) == ["loss", "entropy"]
    tags = EventAccumulator(str(folder.path / "tensorboard")).Reload().Tags()["scalars"]
    assert {tag for tag in tags if tag.startswith("loss/")} == {"loss/loss", "loss/entropy"}


def test_a_refit_trains_on_everything_known_for_the_chosen_epochs(run, shop):
    folder = run(refit=True, epochs=30, patience=2)
    result, trained = folder.result(), TrainedRun.load(folder.path, "cpu")
    assert result.refitted and len(epochs_of(folder, "refit")) == result.best_epoch
    assert trained.model.graph.nnz == shop[RATES].num_edges
    assert trained.evaluate() == result.test


def test_popularity_has_no_epochs_and_refits(run, shop, tmp_path):
    result = train(shop, {"model": "popularity"}, tmp_path / "popular").result()
    assert (result.best_epoch, result.refitted) == (None, True)
    assert result.test == result.popularity == run().result().popularity


def test_a_seed_decides_the_run_and_the_callers_generator_is_untouched(run, assert_same_run):
    state = torch.get_rng_state()
    first = run("first")
    assert torch.equal(state, torch.get_rng_state())
    torch.manual_seed(99)
    assert_same_run(first, run("second"))
    assert run("third", seed=1).result().test != first.result().test


@pytest.mark.parametrize("learning_rate", [1e3, 1e30])
def test_a_huge_learning_rate_stops_with_the_cause(learning_rate, run, tmp_path):
    with pytest.raises(TrainingError, match="learning_rate"):
        run(learning_rate=learning_rate, hidden=64)
    assert "diverged" in RunFolder(tmp_path / "run").status().reason


def test_diverging_later_keeps_the_last_good_weights(run, tmp_path, monkeypatch):
    loss, poisoned = TVDiff.loss, []

    def poison(event):
        if event.type == "epoch" and event.epoch == 2:
            poisoned.append(torch.nan)

    monkeypatch.setattr(TVDiff, "loss", lambda *a: {"loss": loss(*a)["loss"] + sum(poisoned)})
    with pytest.raises(TrainingError, match=r"epoch 3.*last good weights are kept"):
        run(on_event=poison)
    monkeypatch.undo()
    assert TrainedRun.load(tmp_path / "run", "cpu").evaluate()["recall@20"] > 0.5


def test_running_out_of_memory_is_explained(run, monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(TVDiff, "loss", exhaust)
    with pytest.raises(TrainingError, match=r"Out of memory.*batch_size"):
        run()


def test_a_missing_gpu_is_named_before_any_work(run, tmp_path):
    with pytest.raises(SettingsError, match="CUDA GPUs"):
        run(device=f"cuda:{torch.cuda.device_count()}")
    assert not (tmp_path / "run").exists()


@pytest.mark.cuda
def test_a_run_made_on_a_gpu_opens_on_a_cpu(run):
    folder = run(device="cuda", refit=True)
    assert folder.result().peak_gpu_memory_bytes > 0
    on_cpu = TrainedRun.load(folder.path, "cpu").evaluate()
    assert on_cpu == pytest.approx(folder.result().test, rel=0.01)


def test_the_default_model_is_served_from_its_index_wherever_it_was_trained(device, tmp_path):
    """On a GPU, only the denoiser trains there. The index and the ranker are plain arrays."""
    settings = {"hidden": 16, "epochs": 1, "ranker_users": 300, "test_users": 50}
    folder = train("demo", settings | {"device": device.type}, tmp_path / "run")
    assert folder.result().ranked
    assert bool(folder.result().peak_gpu_memory_bytes) == (device.type == "cuda")
    trained, served = TrainedRun.load(folder.path, device.type), open_model(folder, "cpu")
    assert isinstance(served.scoring.index.denoiser.user_branch, UserBranch)
    histories = served.histories.span(slice(0, 20))
    assert served.scoring(histories).scores == pytest.approx(
        trained.pipeline(histories).scores, abs=0.02
    )


DEFAULT = {"preset": "default", "softmax_items": 64, "spectral_init": 0}
BLEND = {"filter_weight": 0.3, "popularity_power": 0, "filter_power": 0.3, "inference_steps": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [{"preset": "paper"}, DEFAULT | BLEND, DEFAULT | {"candidates": 20, "ranker_users": 200}],
    ids=["paper", "blend", "ranker"],
)
def test_a_huge_sparse_catalogue_never_makes_a_users_by_items_array(model, run, monkeypatch):
    # With blocks this small, a graph that takes seconds is as far beyond them as a huge one.
    monkeypatch.setattr("tvdiff_pyg.sparse.blocks._BLOCK_CELLS", 2**18)
    monkeypatch.setattr("tvdiff_pyg.evaluation.ranking._CPU_BLOCK_CELLS", 2**18)
    users, items = 20_000, 10_000
    rows = torch.arange(users).repeat_interleave(2)
    pairs = torch.stack([rows, (rows + torch.arange(2 * users) % 2) % items])
    test = torch.stack([torch.arange(200), torch.arange(200) + 2])
    data = build_graph(*([str(n) for n in range(count)] for count in (users, items)), pairs, test)

    class Largest(TorchDispatchMode):
        cells = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            out = function(*args, **(kwargs or {}))
            if isinstance(out, torch.Tensor) and out.layout == torch.strided:
                self.cells = max(self.cells, out.numel())
            return out

    settings = {"hidden": 4, "epochs": 1, "batch_size": 2_500, "monitor_users": 50, "pool": 64}
    with Largest() as largest:
        run(data=data, **settings, **model)
    # The ranker's low-pass signal holds a few hundred singular directions for each user.
    assert 0 < largest.cells < users * (400 if "candidates" in model else items / 500)
