"""Recommenders, as plain torch modules."""

from typing import Any

from tvdiff_pyg.models import autoencoders, embedding, filters
from tvdiff_pyg.models.autoencoders import CDAE, CODIGEM, DiffRec, GiffCF, MultiVAE
from tvdiff_pyg.models.base import BlendedScorer, InnerProductScorer, Model, Scorer
from tvdiff_pyg.models.embedding import AHNS, BPRMF, DDRM, HDRM, SGCL, LightGCN, MixGCF, NeuMF
from tvdiff_pyg.models.filters import BSPM, EASE, GFCF, ChebyCF, ItemKNN, LinkProp
from tvdiff_pyg.models.popularity import Popularity
from tvdiff_pyg.models.stage import Stage
from tvdiff_pyg.models.tvdiff.plus import TVDiff

MODELS: dict[str, type[Model[Any]]] = {
    "tvdiff": TVDiff,
    "popularity": Popularity,
    **embedding.MODELS,
    **autoencoders.MODELS,
    **filters.MODELS,
}

__all__ = [
    "AHNS",
    "BPRMF",
    "BSPM",
    "CDAE",
    "CODIGEM",
    "DDRM",
    "EASE",
    "GFCF",
    "HDRM",
    "MODELS",
    "SGCL",
    "BlendedScorer",
    "ChebyCF",
    "DiffRec",
    "GiffCF",
    "InnerProductScorer",
    "ItemKNN",
    "LightGCN",
    "LinkProp",
    "MixGCF",
    "Model",
    "MultiVAE",
    "NeuMF",
    "Popularity",
    "Scorer",
    "Stage",
    "TVDiff",
]
