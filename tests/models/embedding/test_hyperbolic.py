import math

import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.models.embedding.hdrm.hyperbolic import (
    RiemannianSGD,
    exp_map,
    log_map,
    minkowski,
    squared_distance,
)


def on_axis(length):
    return torch.tensor([[math.cosh(length), math.sinh(length), 0]])


def test_exp_and_log_on_worked_values():
    tangent = torch.tensor([[0, 0.3, 0.4], [0, 0, 0]])
    points = torch.tensor([[1.127626, 0.312657, 0.416876], [1, 0, 0]])
    assert_close(exp_map(tangent), points)
    assert_close(log_map(points), tangent)


@pytest.mark.parametrize(("other", "expected"), [(-1.5, 4), (0.5, 0), (9, 50)])
def test_distance_along_a_geodesic_up_to_the_cap(other, expected):
    distance = squared_distance(minkowski(on_axis(0.5), on_axis(other)))
    assert distance.item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("value", [0.0, 1000.0])
def test_gradients_are_finite_at_the_origin_and_far_out(value):
    tangent = torch.full((1, 3), value, requires_grad=True)
    point = exp_map(tangent)
    (squared_distance(minkowski(point, point)).sum() + log_map(point).sum()).backward()
    assert tangent.grad.isfinite().all()


def test_on_one_geodesic_the_optimiser_is_plain_sgd_with_momentum():
    point, length = on_axis(1.0).requires_grad_(), torch.tensor(1.0, requires_grad=True)
    curved, flat = RiemannianSGD([point], 0.1, 0.9), torch.optim.SGD([length], 0.1, 0.9)
    for _ in range(6):
        squared_distance(minkowski(point, on_axis(-0.7))).sum().backward()
        (length + 0.7).square().backward()
        for optimizer in (curved, flat):
            optimizer.step()
            optimizer.zero_grad()
        assert_close(point, on_axis(length.item()), atol=1e-4, rtol=0)


def test_weight_decay_descends_half_the_squared_coordinates():
    point = on_axis(1.0).requires_grad_()
    point.grad = torch.zeros_like(point)
    RiemannianSGD([point], 0.1, weight_decay=0.5).step()
    # (cosh² r + sinh² r) / 2 has the derivative sinh 2r.
    assert_close(point, on_axis(1 - 0.05 * math.sinh(2)))


def test_points_stay_on_the_hyperboloid_and_momentum_tangent_to_it():
    points = exp_map(torch.randn(5, 4) / 2).requires_grad_()
    optimizer = RiemannianSGD([points], 0.01, 0.9)
    for _ in range(20):
        points.grad = torch.randn(5, 4)
        optimizer.step()
    assert_close(minkowski(points, points), -torch.ones(5, 1), atol=1e-4, rtol=0)
    velocity = optimizer.state[points]["velocity"]
    assert_close(minkowski(points, velocity), torch.zeros(5, 1), atol=1e-3, rtol=0)
