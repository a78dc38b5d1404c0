"""Imported once by the server that forks the jobs, so that no job waits for any of this."""

import torch._dynamo  # noqa: F401  (an optimiser imports it on first use)

import tvdiff_pyg.experiments.jobs.worker  # noqa: F401
from tvdiff_pyg.nn import DegreeNormConv

DegreeNormConv()  # PyG compiles a layer's templates for its first instance.
