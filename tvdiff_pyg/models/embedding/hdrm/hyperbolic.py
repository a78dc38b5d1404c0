"""The hyperboloid of curvature −1: points with ⟨x, x⟩ = −1, along the last dimension.

A tangent vector at the origin is as wide as a point, and its coordinate 0 is ignored.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_LEAST_NORM = 1e-7
_LARGEST_ARGUMENT = 15
_LARGEST_SQUARED_DISTANCE = 50


def reflect(x: Tensor) -> Tensor:
    """``x`` with coordinate 0 negated, which makes a plain dot product Minkowski's."""
    signs = x.new_ones(x.size(-1))
    signs[:1].neg_()
    return x * signs


def minkowski(x: Tensor, y: Tensor) -> Tensor:
    """⟨x, y⟩, keeping the last dimension."""
    return (reflect(x) * y).sum(-1, keepdim=True)


def exp_map(tangent: Tensor) -> Tensor:
    """From the origin's tangent space to the hyperboloid."""
    space, norm = _space_and_norm(tangent)
    length = norm.clamp(max=_LARGEST_ARGUMENT)
    return torch.cat([length.cosh(), space * (length.sinh() / norm)], dim=-1)


def log_map(point: Tensor) -> Tensor:
    """The inverse of :func:`exp_map`."""
    space, norm = _space_and_norm(point)
    # On the hyperboloid this equals arcosh of coordinate 0, which loses its digits near the origin.
    return torch.nn.functional.pad(space * (norm.asinh() / norm), (1, 0))


def squared_distance(product: Tensor) -> Tensor:
    """The squared distance of two points, from their Minkowski product, capped at 50."""
    cosh = product.neg().clamp_(min=1 + _LEAST_NORM)
    # This is arcosh, whose own kernel is not vectorised on a CPU.
    distance = (cosh - 1).mul_(cosh + 1).sqrt_().add(cosh).log_()
    return distance.square().clamp_(max=_LARGEST_SQUARED_DISTANCE)


def _space_and_norm(x: Tensor) -> tuple[Tensor, Tensor]:
    space = x[..., 1:]
    return space, space.norm(dim=-1, keepdim=True).clamp(min=_LEAST_NORM)


class RiemannianSGD(torch.optim.Optimizer):
    """SGD along the hyperboloid's geodesics, with momentum that is carried to each new point."""

    def __init__(
        self, points: Iterable[Tensor], lr: float, momentum: float = 0, weight_decay: float = 0
    ) -> None:
        super().__init__(points, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for point in group["params"]:
                    if point.grad is not None:
                        self._move(point, point.grad, group)
        return loss

    def _move(self, point: Tensor, grad: Tensor, group: dict[str, Any]) -> None:
        grad = reflect(grad.add(point, alpha=group["weight_decay"]))
        velocity = grad.addcmul_(minkowski(point, grad), point)
        if "velocity" in self.state[point]:
            velocity.add_(self.state[point]["velocity"], alpha=group["momentum"])

        speed = minkowski(velocity, velocity).clamp_(min=_LEAST_NORM**2).sqrt_()
        length = (speed * group["lr"]).clamp_(max=_LARGEST_ARGUMENT)
        moved = (length.cosh() * point).addcmul_(length.sinh() / speed, velocity, value=-1)
        # Rounding would otherwise drift off the hyperboloid.
        moved[..., 0] = moved[..., 1:].square().sum(-1).add_(1).sqrt_()

        carried = minkowski(moved, velocity) / (1 - minkowski(point, moved))
        self.state[point]["velocity"] = velocity.addcmul_(carried, point + moved)
        point.copy_(moved)
