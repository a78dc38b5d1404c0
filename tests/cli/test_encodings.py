"""No command fails on a character that its output's encoding lacks."""

import json

import pytest
from typer.testing import CliRunner

from tvdiff_pyg.cli.commands import make_app


def printed(encoding, *arguments):
    result = CliRunner(charset=encoding).invoke(make_app(), arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout_bytes.decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_missing_character_is_printed_as_an_escape(encoding):
    assert "\\u03bb" in printed(encoding, "models", "tvdiff")
    assert "Usage" in printed(encoding, "train", "--help")


def test_a_path_is_escaped_in_a_report_and_exact_in_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "\\u5e97" in printed("cp1252", "train", "demo", "--model", "popularity", "--out", "店")
    assert json.loads(printed("cp1252", "evaluate", "店", "--json"))["run"] == "店"
