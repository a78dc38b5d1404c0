"""A command that needs no model does not wait for torch."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).parents[1] / "fixtures" / "format-1" / "paper"
PROGRAM = """
import sys
from typer.testing import CliRunner
from tvdiff_pyg.cli.commands import make_app

for line in sys.argv[1:]:
    result = CliRunner().invoke(make_app(), line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert "torch" not in sys.modules, line
"""
COMMANDS = [
    *("--help", "--version", "train --help", "datasets", "models", "models tvdiff", "trim run"),
    "inspect demo",
    "inspect orders.csv --split time --repeats",
    "inspect orders.csv --items items.csv --split items",
]


@pytest.mark.slow
def test_commands_that_need_no_model_never_import_torch(tmp_path):
    shutil.copytree(RUN, tmp_path / "run")
    (tmp_path / "orders.csv").write_text("user,item,time\n1,a,1\n1,b,2\n2,a,3\n")
    (tmp_path / "items.csv").write_text("id,title\na,red mug\nb,blue mug\n")
    command = [sys.executable, "-c", PROGRAM, *COMMANDS]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
