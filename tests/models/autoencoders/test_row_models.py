"""Each network's loss and scores against a dense version of its formulas."""

import math

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.models import CDAE, CODIGEM, DiffRec, GiffCF, MultiVAE, memory
from tvdiff_pyg.nn import SparseMatrix
from tvdiff_pyg.settings import DataSize, resolve_config

USERS = torch.arange(9)


@pytest.fixture
def x(device):
    """The training rows. One user has no item, and one has them all."""
    dense = (torch.rand(9, 14) < 0.3).float()
    dense[2], dense[4] = 0, 1
    return dense.to(device)


def build(model_class, x, **settings):
    """A fitted model, whose weights are large enough for each of them to matter."""
    settings = model_class.settings_class(hidden=6, **settings)
    model = model_class(SparseMatrix.from_dense(x), settings).to(x.device)
    with torch.no_grad():
        model.fit()
        for weight in model.parameters():
            weight.normal_(std=0.5)
    return model


def scores(model, x, users=None):
    with torch.no_grad():
        return model.eval().scorer()(SparseMatrix.from_dense(x), users)


def seeded_loss(model):
    """The loss, with the generator wound back so that a test can repeat its draws."""
    torch.manual_seed(1)
    terms = model.loss(USERS)
    torch.manual_seed(1)
    return terms


def assert_same(actual, expected):
    assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def cdae_logits(model, x, user_vectors):
    return model.output(torch.sigmoid(x @ model.input.weight + user_vectors + model.input.bias))


def test_cdae_scores_a_new_user_with_no_user_vector(x):
    model = build(CDAE, x)
    users = USERS.flip(0).to(x.device)
    assert_same(scores(model, x, users), cdae_logits(model, x, model.user_vectors[users]))
    assert_same(scores(model, x), cdae_logits(model, x, 0))


def test_cdae_loss_on_all_items(x):
    model = build(CDAE, x, dropout=0, targets="all")
    probability = cdae_logits(model, x, model.user_vectors).sigmoid()
    expected = -(x * probability.log() + (1 - x) * (1 - probability).log()).sum(1).mean()
    assert_same(model.loss(USERS)["loss"], expected)


def test_cdae_loss_on_sampled_negatives(x):
    # Each user has at least half of the items, so a round of negatives is all of the others.
    x[:, :7] = 1
    model = build(CDAE, x, dropout=0, negatives=3)
    probability = cdae_logits(model, x, model.user_vectors).sigmoid()
    expected = -(x * probability.log() + 3 * (1 - x) * (1 - probability).log()).sum(1).mean()
    assert_same(model.loss(USERS)["loss"], expected)


def test_multivae_loss_and_scores(x):
    model = build(MultiVAE, x, latent=3, dropout=0, anneal_steps=10)
    model.updates.fill_(1)
    hidden = torch.tanh(functional.normalize(x) @ model.input.weight + model.input.bias)
    mean, log_variance = model.to_latent(hidden).split(3, dim=1)
    posterior = torch.distributions.Normal(mean, log_variance.exp().sqrt())
    kl = torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0, 1))

    def decode(code):
        return model.output(model.from_latent(code).tanh())

    loss = seeded_loss(model)["loss"]
    logits = decode(mean + posterior.stddev * torch.randn_like(mean))
    assert_same(loss, functional.cross_entropy(logits, x) + 0.1 * kl.sum(1).mean())
    assert_same(scores(model, x), decode(mean))


def test_multivae_anneals_the_kl_term_up_to_its_cap(x):
    model = build(MultiVAE, x, latent=3, anneal_steps=10)
    with torch.no_grad():
        terms = [model.loss(USERS) for _ in range(4)]
    betas = [float((term["loss"] - term["nll"]) / term["kl"]) for term in terms]
    assert betas == pytest.approx([0, 0.1, 0.2, 0.2], abs=1e-4)


@pytest.mark.parametrize("users", [50, 2_000, 100_000])
def test_multivae_ramp_ends_in_the_same_epoch_at_any_size(users):
    size = DataSize(users, 1_000, 20 * users)
    s = resolve_config("clicks.csv", {"model": "multivae"}, size).model_settings()
    assert s.kl_weight * s.anneal_steps / math.ceil(users / s.batch_size) == pytest.approx(40)


def test_codigem_loss_and_scores(x):
    model = build(CODIGEM, x, beta=0.36)
    assert [type(layer) for layer in model.decoder].count(torch.nn.PReLU) == 5
    loss = seeded_loss(model)["loss"]
    decoded = model.decoder(0.8 * x + 0.6 * torch.randn_like(x))
    assert_same(loss, functional.mse_loss(decoded, x, reduction="sum") / 2 / len(x))
    assert_same(scores(model, x), model.decoder(0.8 * x))


@pytest.mark.parametrize(("steps", "noise_scale"), [(1, 0.01), (6, 0.01), (6, 50), (3, 0)])
def test_diffrec_narrow_chain_is_the_dense_chain(x, steps, noise_scale):
    model = build(DiffRec, x, steps=steps, noise_scale=noise_scale).eval()
    dense = model.schedule.reverse(lambda x_t, t: model(x_t, USERS.to(x.device) * 0 + t), x)
    assert_same(scores(model, x), dense)


def test_diffrec_weights_a_step_by_its_fall_in_signal_to_noise(x):
    # The variances are 0.1, 0.4 and 0.7, so ᾱ is (1 − 1e-5) times 1, 2/3 and 1/3.
    model = build(DiffRec, x, steps=3, noise_scale=1, beta_min=0.1, beta_max=0.7)
    assert model.step_weights.tolist() == pytest.approx([1, 99_999 - 2, 2 - 0.5], rel=1e-4)
    assert build(DiffRec, x, steps=3, noise_scale=0).step_weights.tolist() == [1, 1, 1]


def test_diffrec_loss_is_corrected_for_how_steps_are_drawn(x):
    model = build(DiffRec, x, steps=2, dropout=0)
    model.step_sampler.counts.fill_(10)
    model.step_sampler.losses.copy_(torch.tensor([[1.0], [3.0]]))
    chance = model.step_sampler.probabilities()
    loss = seeded_loss(model)["loss"]
    t = 1 + (torch.rand(9, device=x.device) >= chance[0])
    error = (x - model(model.schedule.add_noise(x, t), t)).square().mean(1)
    assert_same(loss, (model.step_weights[t - 1] * error / (2 * chance[t - 1])).mean())
    assert model.step_sampler.counts.sum() == 20 + 9


class DenseGiffCF:
    def __init__(self, model, x):
        self.model, weight = model, model.settings.low_pass_weight
        w = x / x.sum(1, keepdim=True).clamp(min=1) ** 0.25 / x.sum(0).sqrt()
        _, singular, vectors = torch.linalg.svd(w)
        ideal = vectors[:3].t() @ vectors[:3]
        self.smoother = (w.t() @ w / singular[0] ** 2 + weight * ideal) / (1 + weight)

    def forward(self, x, t):
        return x + 1.5 * t / 3 * (x @ self.smoother - x)

    def denoise(self, z, c, t):
        def mix(mixer, *inputs):
            stacked = torch.stack(torch.broadcast_tensors(*inputs), dim=2)
            return mixer.second(functional.silu(mixer.first(stacked))).squeeze(2)

        model, table = self.model, self.model.items
        angle = t * 10_000 ** (-torch.arange(10, device=t.device) / 10)
        time = torch.cat([angle.sin(), angle.cos()], dim=1)
        mean_item = c @ table / c.sum(1, keepdim=True).clamp(min=1)
        code = mix(model.code_mixer, z @ table / 14, mean_item, model.code_time.layers(time))
        inputs = code @ table.t(), c, c @ self.smoother, model.score_time.layers(time)
        return mix(model.score_mixer, *inputs)


@pytest.mark.parametrize("low_pass_weight", [0, 0.2])
def test_giffcf_loss_and_reverse_chain(x, low_pass_weight):
    model = build(GiffCF, x, rank=3, low_pass_weight=low_pass_weight, refinement=0.3, dropout=0)
    dense = DenseGiffCF(model, x)

    loss = seeded_loss(model)["loss"]
    t = torch.randint(1, 4, (9, 1), device=x.device)
    assert_same(loss, (x - dense.denoise(dense.forward(x, t), x, t)).square().sum(1).mean())

    z = dense.forward(x, 3)
    for t in (3, 2, 1):
        predicted = dense.denoise(z, x, x.new_full((9, 1), t))
        z = dense.forward(predicted, t - 1) + 0.3 * (z - dense.forward(predicted, t))
    assert_same(scores(model, x), z)


@pytest.mark.parametrize("model_class", [CDAE, MultiVAE, CODIGEM, DiffRec, GiffCF])
def test_a_step_moves_every_weight(x, model_class):
    model = build(model_class, x, weight_decay=0, learning_rate=0.01)
    before = [weight.clone() for weight in model.parameters()]
    model.stages()[0].step(USERS)
    assert not any(map(torch.equal, before, model.parameters()))


@pytest.mark.parametrize("model_class", [CDAE, MultiVAE, CODIGEM, DiffRec, GiffCF])
def test_weights_that_would_not_fit_are_refused_before_they_are_made(x, model_class):
    settings = model_class.settings_class(hidden=10**9 if model_class is CODIGEM else 10**12)
    with pytest.raises(TrainingError, match="Lower hidden"):
        model_class(SparseMatrix.from_dense(x), settings)


def test_a_batch_that_would_not_fit_is_refused(x, monkeypatch):
    model = build(DiffRec, x)
    monkeypatch.setattr(memory, "free_memory", lambda _: 10)
    with pytest.raises(TrainingError, match="Lower batch_size"):
        model.stages()
