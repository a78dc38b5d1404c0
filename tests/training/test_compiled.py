"""The compiled step. Only one test on the CPU runs the real compiler, which is slow."""

import pytest
import torch
import torch._inductor.config
from torch.testing import assert_close

from benchmarks.calls import count_calls
from tvdiff_pyg import Recommender
from tvdiff_pyg.distributed.group import ProcessGroup
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.models import MODELS, TVDiff
from tvdiff_pyg.settings import TrainingSettings, TVDiffSettings, resolve_config
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.training import compiled, resume
from tvdiff_pyg.training.accumulation import GradientAccumulator
from tvdiff_pyg.training.compiled import require_compilable, training_stages

# With a single step, and every unseen item as a negative, nothing is left to chance.
NO_DRAWS = {"noise_scale": 0, "dropout": 0, "steps": 1}


@pytest.fixture(autouse=True)
def _nothing_compiled():
    torch.compiler.reset()


@pytest.fixture
def graphs(monkeypatch):
    """Puts a backend that generates no code in the compiler's place, and lists its graphs."""
    found, compile = [], torch.compile

    def backend(graph, inputs):
        found.append(own := {"calls": 0})

        def call(*arguments):
            own["calls"] += 1
            return graph(*arguments)

        return call

    def without_code(function, options=None, **keywords):
        return compile(function, **keywords, backend=backend)

    monkeypatch.setattr(torch, "compile", without_code)
    return found


def build(rows, training, **settings):
    torch.manual_seed(1)
    model = TVDiff(SparseMatrix.from_dense(rows), TVDiffSettings(**settings)).to(rows.device)
    (stage,) = training_stages(model, TrainingSettings(**training))
    return model, stage


def half_full_rows(device):
    """Each user has more items than not, so the negatives are all of the others."""
    return (torch.rand(500, 40) < 0.9).float().to(device)


@pytest.mark.slow
def test_the_real_compiler_takes_the_eager_step_in_at_most_150_calls(device):
    rows, settings = half_full_rows(device), NO_DRAWS | {"hidden": 256, "batch_size": 200}
    # The paper preset's draws stay in the graph, but are too faint to show.
    settings |= {"noise_scale": 1e-12, "dropout": 1e-12}
    (model, stage), (twin, eager) = (build(rows, {"compile": c}, **settings) for c in (True, False))
    with torch._inductor.config.patch({"cpp.enable_kernel_profile": True}):
        for batch in stage.batches():
            assert_close(stage.backward(batch), eager.backward(batch), rtol=1e-3, atol=1e-6)
            for ours, expected in zip(model.parameters(), twin.parameters(), strict=True):
                assert (ours.grad - expected.grad).norm() < 0.01 * expected.grad.norm()
            model.zero_grad(), twin.zero_grad()
        calls = count_calls(lambda: stage.step(batch, GradientAccumulator("mean")))
    assert calls.total <= 150
    assert device.type == "cuda" or calls.generated > 0


@pytest.mark.slow
def test_a_run_is_one_graph_that_takes_every_batch(run, graphs):
    result = run(compile=True, matmul_precision="bf16", epochs=8).result()
    _, step = graphs  # The first is the test of the compiler.
    assert step["calls"] == 8 * 3  # Batches of 32, 32 and 16 users.
    assert result.test["ndcg@10"] > 0.7 * run("eager", epochs=8).result().test["ndcg@10"]


@pytest.mark.slow
def test_a_compiled_run_resumes_to_the_bit_or_goes_on_eagerly(run, graphs, assert_same_run):
    whole, half = run("whole", compile=True), run("half", compile=True, epochs=2)
    assert_same_run(whole, resume(half.path, epochs=4))
    graphs.clear()
    assert not resume(half.path, epochs=5, compile=False).manifest().config.training.compile
    assert not graphs


@pytest.mark.slow
def test_the_default_model_compiles_from_python(shop, graphs):
    settings = {"hidden": 16, "epochs": 2, "ranker": False, "refit": True, "device": "cpu"}
    model = Recommender(compile=True, **settings).fit(shop)
    assert len(model.recommend("3", k=5)) == 5
    assert len(graphs) == 3 and all(graph["calls"] for graph in graphs)


def test_a_batch_that_does_not_fit_or_is_divided_is_taken_eagerly(graphs):
    rows, settings = half_full_rows("cpu"), NO_DRAWS | {"hidden": 8, "batch_size": 100}
    (_, stage), (_, eager) = (build(rows, {"compile": c}, **settings) for c in (True, False))
    assert_close(stage.step(torch.arange(400)), eager.step(torch.arange(400)))
    batch, halves = torch.arange(100), GradientAccumulator("mean", micro_batches=2)
    assert_close(stage.step(batch, halves), eager.step(batch))
    assert not graphs


def test_a_model_with_no_compiled_step_is_refused_before_any_work(tmp_path, cli):
    out = tmp_path / "run"
    refused = cli("train", "demo", "--model", "lightgcn", "--compile", "--out", out, ok=False)
    assert "has no compiled step" in refused.output and not out.exists()


def test_a_subclass_does_not_inherit_the_compiled_step(monkeypatch):
    subclass = type("Changed", (MODELS["tvdiff"],), {})
    monkeypatch.setattr(compiled, "MODELS", {"tvdiff": subclass})
    with pytest.raises(SettingsError, match="no compiled step"):
        require_compilable(resolve_config("demo", {"compile": True}))


def test_torchrun_is_refused(monkeypatch):
    monkeypatch.setattr(compiled, "current_process_group", lambda: ProcessGroup(0, 2))
    with pytest.raises(SettingsError, match="does not run under torchrun"):
        require_compilable(resolve_config("demo", {"compile": True}))


@pytest.mark.slow
def test_a_missing_compiler_is_named_before_any_work(run, tmp_path):
    missing = {"cpp.cxx": ("no-such-compiler",), "fx_graph_cache": False}
    with (
        torch._inductor.config.patch(missing),
        pytest.raises(SettingsError, match=r"needs a C\+\+ compiler. Train with compile=False"),
    ):
        run(compile=True)
    assert not (tmp_path / "run").exists()


@pytest.mark.cuda
@pytest.mark.parametrize("precision", ["float32", "bf16"])
def test_a_gpu_replays_one_cuda_graph_with_new_draws_and_no_wait(precision, random_rows):
    rows, training = (
        random_rows(1500, 3000, 0.01).cuda(),
        {"compile": True, "matmul_precision": precision},
    )
    _, stage = build(rows, training, hidden=64, batch_size=400, learning_rate=1e-12)
    batches = stage.batches()
    for batch in batches:  # One step warms up, and the next is recorded.
        stage.step(batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        first, again = (stage.step(batches[0])["loss"] for _ in range(2))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert first != again and float(first) == pytest.approx(float(again), rel=0.1)
    calls = count_calls(lambda: stage.step(batches[-1]))
    assert calls.graph_launches == 1


@pytest.mark.cuda
def test_a_compiled_run_on_a_gpu_learns_as_an_eager_one(run):
    settings = {"device": "cuda", "epochs": 8, "refit": True}
    ours, eager = (run(str(c), compile=c, **settings).result().test for c in (True, False))
    assert ours["ndcg@10"] > 0.7 * eager["ndcg@10"]
