"""PyG layers and tensor maths, each usable alone."""

from tvdiff_pyg.nn.conv import DegreeNormConv
from tvdiff_pyg.nn.denoiser import AnisotropicDenoiser
from tvdiff_pyg.nn.features import FeatureBranch
from tvdiff_pyg.nn.loss import HelmholtzLoss, HelmholtzTerms
from tvdiff_pyg.nn.positional import PositionalSum
from tvdiff_pyg.nn.projection import project_noised
from tvdiff_pyg.nn.sampler import ARGumbelSampler
from tvdiff_pyg.nn.schedule import NoiseSchedule, TimeEmbedding
from tvdiff_pyg.sparse.matrix import SparseMatrix

__all__ = [
    "ARGumbelSampler",
    "AnisotropicDenoiser",
    "DegreeNormConv",
    "FeatureBranch",
    "HelmholtzLoss",
    "HelmholtzTerms",
    "NoiseSchedule",
    "PositionalSum",
    "SparseMatrix",
    "TimeEmbedding",
    "project_noised",
]
