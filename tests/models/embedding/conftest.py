import pytest
import torch

from tvdiff_pyg.models import MODELS
from tvdiff_pyg.nn import SparseMatrix


@pytest.fixture
def ratings():
    """User 3 has nothing, user 4 has all but one item, and nobody has item 6."""
    return torch.tensor(
        [
            [1.0, 1, 0, 0, 0, 0, 0],
            [0, 1, 1, 0, 0, 1, 0],
            [1, 0, 0, 1, 0, 0, 0],
            [0, 0, 0, 0, 0, 0, 0],
            [1, 1, 1, 1, 1, 1, 0],
        ]
    )


@pytest.fixture
def dense_adjacency(ratings):
    users, items = ratings.shape
    adjacency = torch.zeros(users + items, users + items)
    adjacency[:users, users:], adjacency[users:, :users] = ratings, ratings.t()
    scale = adjacency.sum(1).clamp(min=1).rsqrt()
    return scale[:, None] * adjacency * scale


@pytest.fixture
def dense_layers(dense_adjacency):
    """[layers + 1, nodes, width], by powers of the dense matrix."""
    return lambda x, layers: torch.stack(
        [dense_adjacency.matrix_power(layer) @ x for layer in range(layers + 1)]
    )


@pytest.fixture
def build(ratings):
    def model(name, **values):
        settings = MODELS[name].settings_class(hidden=6, **values)
        return MODELS[name](SparseMatrix.from_dense(ratings), settings)

    return model


@pytest.fixture
def scores():
    """A model's scores for these users, or for all."""

    @torch.no_grad()
    def score(model, users=None):
        users = torch.arange(model.num_users) if users is None else torch.tensor(users)
        return model.eval().scorer()(model.graph.select(users), users.to(model.device))

    return score


@pytest.fixture
def assert_same_loss():
    """Two losses agree, and so do their gradients."""

    def check(actual, expected, weights):
        torch.testing.assert_close(actual, expected)
        gradients = (torch.autograd.grad(loss, weights) for loss in (actual, expected))
        torch.testing.assert_close(*gradients)

    return check
