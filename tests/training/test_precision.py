"""Training with bfloat16 products."""

import pytest
import torch
from safetensors.torch import load_file

from tvdiff_pyg import models
from tvdiff_pyg.hardware import uses_bfloat16
from tvdiff_pyg.settings import MODELS, TVDiffSettings
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.training import resume

TRAINED = [name for name, info in MODELS.items() if not info.closed_form]


def loss_and_gradients(model, stage, batch):
    model.zero_grad()
    torch.manual_seed(1)
    loss = stage.backward(batch)["loss"]
    return loss, [weight.grad for weight in model.parameters() if weight.grad is not None]


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"hidden": 300},
        {"energy_items": 20},
        {"entropy": "softmax", "softmax_items": 20, "energy_weight": 0, "time_fusion": "gate"},
    ],
    ids=str,
)
def test_bfloat16_rounds_the_gradients_and_no_more(variant, random_rows, device):
    settings = TVDiffSettings(**{"hidden": 16, "negatives": "uniform"} | variant)
    model = models.TVDiff(SparseMatrix.from_dense(random_rows(30, 50)), settings).to(device)
    (stage,), batch = model.stages(), torch.arange(30)
    loss, exact = loss_and_gradients(model, stage, batch)
    rounded_loss, rounded = loss_and_gradients(model, stage.in_bfloat16(device), batch)
    assert rounded_loss.dtype == torch.float32
    assert float(rounded_loss) == pytest.approx(float(loss), rel=2e-3)
    for ours, expected in zip(rounded, exact, strict=True):
        assert 0 < (ours - expected).norm() / expected.norm() < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("name", TRAINED)
def test_every_model_has_nearly_the_same_loss_in_bfloat16(name, random_rows, device):
    model = models.MODELS[name](SparseMatrix.from_dense(random_rows(30, 50))).to(device)
    with torch.no_grad():
        model.fit()
    for stage in model.stages():
        if stage.begin:
            with torch.no_grad():
                stage.begin()
        batch, state = stage.batches()[0], {k: v.clone() for k, v in model.state_dict().items()}
        loss, _ = loss_and_gradients(model, stage, batch)
        model.load_weights(state)
        rounded, gradients = loss_and_gradients(model, stage.in_bfloat16(device), batch)
        assert float(rounded) == pytest.approx(float(loss), rel=0.02)
        assert all(gradient.isfinite().all() for gradient in gradients)


def test_a_run_keeps_its_precision_when_resumed_and_saves_float32(run, assert_same_run):
    whole, resumed = (
        run("whole", matmul_precision="bf16"),
        run("half", matmul_precision="bf16", epochs=2),
    )
    assert_same_run(whole, resume(resumed.path, epochs=4))
    rounded, exact = (load_file(folder.path / "last.safetensors") for folder in (whole, run()))
    assert {weight.dtype for weight in rounded.values()} == {torch.float32}
    assert not torch.equal(*(saved["model.denoiser.input_weight"] for saved in (rounded, exact)))


@pytest.mark.parametrize("native", [False, True])
def test_auto_is_bfloat16_only_on_a_cpu_with_instructions_for_it(native, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    cpu, gpu = torch.device("cpu"), torch.device("cuda")
    assert (uses_bfloat16("auto", cpu), uses_bfloat16("auto", gpu)) == (native, False)
    assert uses_bfloat16("bf16", cpu) and not uses_bfloat16("float32", cpu)
