"""What importing and using a layer does to a new process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

DEPRECATED = "`torch.jit.script` is deprecated. Please switch to `torch.compile`."
PROGRAM = f"""
import copy, json, sys, warnings
import tvdiff_pyg
loaded_torch = "torch" in sys.modules
import torch

def script(target, real=torch.jit.script):
    warnings.warn({DEPRECATED!r}, FutureWarning)  # As torch 2.14 does.
    warnings.warn("another warning", FutureWarning)
    return real(target)

torch.jit.script = script
with warnings.catch_warnings(record=True) as caught:
    from tvdiff_pyg.nn import DegreeNormConv
    during = [str(warning.message) for warning in caught]

class Subclass(DegreeNormConv): ...

for conv in (DegreeNormConv(), copy.deepcopy(Subclass())):
    conv(torch.ones(2, 1), torch.tensor([[0], [1]]))
print(json.dumps(dict(torch=loaded_torch, during=during)))
"""


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    temp = tmp_path_factory.mktemp("temp")
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TMPDIR": str(temp)},
    )
    return json.loads(output) | {"files": [path for path in temp.rglob("*") if path.is_file()]}


def test_the_package_loads_no_torch(process):
    assert process["torch"] is False


def test_only_the_jit_warning_is_silenced(process):
    assert "another warning" in process["during"]
    assert not [message for message in process["during"] if "torch.jit.script`" in message]


def test_a_layer_leaves_no_file_in_the_temp_folder(process):
    assert process["files"] == []
