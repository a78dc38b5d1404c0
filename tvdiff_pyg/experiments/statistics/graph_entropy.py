"""The entropy of the graph's own rows, with no model: raw, normalised, and propagated."""

import torch

from tvdiff_pyg.evaluation.ranking import rows_per_block
from tvdiff_pyg.evaluation.thermodynamics import energy_and_entropy
from tvdiff_pyg.experiments.jobs.job import PerUser
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import row_blocks

_HOPS = (3, 5, 7)


def row_entropies(graph: SparseMatrix, users: torch.Tensor) -> PerUser:
    """Each user's entropy in R, in R̄ = D_U^-1/2 R D_I^-1/2, and in R̄ (R̄ᵀ R̄)^k."""
    normalized = graph.normalized(0.5, 0.5)
    blocks: dict[str, list[torch.Tensor]] = {}
    for span, history in row_blocks(graph, users, size=rows_per_block(graph)):
        walked = normalized.select(users[span]).to_dense()
        rows = {"Raw": history.to_dense(), "Normalised": walked}
        for hops in _HOPS:
            rows[f"{hops} hops"] = walked = (normalized.t() @ (normalized @ walked.t())).t()
        for label, scores in rows.items():
            entropy = energy_and_entropy(scores, history, "clamp").entropy
            blocks.setdefault(label, []).append(entropy)
    return {label: torch.cat(parts).double().numpy() for label, parts in blocks.items()}
