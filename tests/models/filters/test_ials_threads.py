import os
import subprocess
import sys

import pytest

FIT_AND_MULTIPLY = """
import torch
from tvdiff_pyg.models import IALS
from tvdiff_pyg.nn import SparseMatrix

IALS(SparseMatrix.from_dense(torch.eye(9)), IALS.settings_class(rank=2, iterations=1)).fit()
torch.set_num_threads(1)
print(int((torch.ones(600, 600) @ torch.ones(600, 600))[0, 0]))
"""


@pytest.mark.slow
def test_fewer_threads_after_a_fit_do_not_hang_an_openblas_on_openmp():
    """Conda's PyTorch has such a BLAS, and the tests of the lowest versions run on that."""
    pytest.importorskip("implicit")
    command, environment = [sys.executable, "-c", FIT_AND_MULTIPLY], {"OMP_NUM_THREADS": "2"}
    printed = subprocess.check_output(command, env=os.environ | environment, timeout=120)
    assert printed.split() == [b"600"]
