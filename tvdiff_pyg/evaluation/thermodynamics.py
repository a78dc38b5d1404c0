"""Energy and entropy of a model's reconstructions."""

from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from tvdiff_pyg.evaluation.metrics import sample_users
from tvdiff_pyg.evaluation.ranking import score_blocks
from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.runs import Thermodynamics
from tvdiff_pyg.shard import current_shard
from tvdiff_pyg.sparse import SparseMatrix

THERMODYNAMICS_USERS = 512


class UserThermodynamics(NamedTuple):
    """Each user's reconstructed energy and entropy, and those of the history itself."""

    energy: Tensor
    entropy: Tensor
    data_energy: Tensor
    data_entropy: Tensor

    def mean(self, temperature: float) -> Thermodynamics:
        energy, entropy, data_energy, data_entropy = (float(column.mean()) for column in self)
        return Thermodynamics(
            energy=energy,
            entropy=entropy,
            free_energy=energy - temperature * entropy,
            delta_energy=energy - data_energy,
            delta_entropy=entropy - data_entropy,
        )


def energy_and_entropy(
    scores: Tensor, history: SparseMatrix, distribution: Literal["clamp", "softmax"]
) -> UserThermodynamics:
    """Energy Σ min(1, p·degree) over the history, and entropy −Σ p log p, of unmasked rows."""
    if distribution == "softmax":
        p = scores.softmax(dim=1)
    else:
        p = scores.clamp(min=0)
        p += p.sum(1, keepdim=True) == 0  # A row with no positive score is uniform.
        p /= p.sum(1, keepdim=True)
    degree = history.degree.to(p.dtype)
    reconstructed = (p[history.row, history.col] * degree[history.row]).clamp(max=1)
    energy = history.with_value(reconstructed).row_sums()
    entropy = -p.clamp(min=torch.finfo(p.dtype).tiny).log_().mul_(p).sum(1)
    return UserThermodynamics(energy, entropy, degree, degree.clamp(min=1).log())


def sampled_thermodynamics(
    model: Model[Any], scorer: Scorer, seed: int, users: int = THERMODYNAMICS_USERS
) -> UserThermodynamics:
    """:func:`user_thermodynamics` of a seeded sample of the users that the model was fitted to."""
    return user_thermodynamics(model, scorer, model.graph, sample_users(model.graph, users, seed))


def user_thermodynamics(
    model: Model[Any], scorer: Scorer, histories: SparseMatrix, users: Tensor
) -> UserThermodynamics:
    """:func:`energy_and_entropy` of a model's scores for ``users``, on the CPU."""

    def measure(rows: Tensor) -> Tensor:
        blocks = [
            torch.stack(energy_and_entropy(scores, history, model.distribution), dim=1)
            for _, history, scores in score_blocks(scorer, histories, rows)
        ]
        return torch.cat(blocks).cpu()

    return UserThermodynamics(*current_shard().map_rows(measure, users).t().contiguous())
