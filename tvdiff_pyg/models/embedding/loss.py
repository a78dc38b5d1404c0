"""The BPR loss."""

from torch import Tensor, nn


def bpr_loss(users: Tensor, items: Tensor, negatives: Tensor) -> Tensor:
    """Each triple's ``softplus(negative's score - item's score)``."""
    return nn.functional.softplus((users * (negatives - items)).sum(-1))


def bpr_terms(final: Tensor, raw: Tensor, penalty: float) -> dict[str, Tensor]:
    """BPR on ``[pairs, 3, width]`` final vectors, with a squared penalty on the raw ones."""
    ranking = bpr_loss(*final.unbind(1)).mean()
    loss = ranking.add(raw.square().sum(), alpha=penalty / (2 * len(raw))) if penalty else ranking
    return {"loss": loss, "ranking": ranking}
