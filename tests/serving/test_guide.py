"""The guide's commands and its Python, run in order on a generated shop."""

import csv
import random
import re
import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

GUIDE = Path(__file__).parents[2] / "docs" / "guide.md"


def more_orders():
    pick = random.Random(0)
    for customer in range(40):
        aisle = range(customer % 2 * 15, customer % 2 * 15 + 15)
        for product in pick.sample(aisle, 8):
            quantity = pick.choice([1, 1, 2, -1])
            yield f"{customer},P{product},Product {product},{quantity},2024-12-02 10:00\n"


def test_the_guide_runs(cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("newsletter.txt").write_text("17850\nsomeone-new\n")
    Path("sold-out.txt").write_text("71053\n")
    printed, namespace = {}, {}

    for language, code in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL):
        if language == "csv":
            Path("orders.csv").write_text(code + "".join(more_orders()))
        elif language == "python":
            exec(code, namespace)
        else:
            for line in code.splitlines():
                prompt, program, *arguments = shlex.split(line)
                assert (prompt, program) == ("$", "tvdiff-pyg")
                printed.setdefault(arguments[0], []).append(cli(*arguments).stdout)

    assert {"inspect", "train", "recommend", "similar", "explain", "export"} <= printed.keys()
    assert [line.split()[0] for line in printed["recommend"][0].splitlines()[1:]] == ["17850"] * 10
    with Path("lists.csv").open() as file:
        lists = list(csv.DictReader(file))
    assert len(lists) == 42 * 10 and all(row["title"] for row in lists)
    assert "Recommendation(user=None, rank=3" in capsys.readouterr().out
