"""The commands and the requests of docs/orders.md, on a generated shop."""

import json
import random
import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.server.conftest import serving

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "orders.md").read_text("utf-8")
SETS = [("TEAPOT", "COSY"), ("LANTERN", "CANDLE"), *((f"PEN{n}", f"INK{n}") for n in range(10))]


def more_lines():
    pick = random.Random(0)
    for order in range(400):
        customer = "" if order % 4 == 0 else pick.randrange(120)
        time = datetime(2024, 9, 4) + timedelta(hours=5 * order)
        for item in ["POST", *(item for pair in pick.sample(SETS, 2) for item in pair)]:
            yield f"{order},{customer},{item},{item.title()},1,{time}\n"


def test_the_page_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lines.csv").write_text(
        re.search(r"```csv\n(.*?)```", PAGE, re.DOTALL)[1] + "".join(more_lines())
    )
    training, *lists = (
        cli(*shlex.split(line)).stdout for line in re.findall(r"\$ tvdiff-pyg (.*)", PAGE)
    )
    assert "The rest of a cart" in training
    visitor, customer, together = (text.splitlines()[1].split() for text in lists[:3])
    assert "COSY" in visitor and "CANDLE" in customer and "CANDLE" in together
    assert "trend" in lists[-1] and "POST" not in "".join(lists) + Path("similar.csv").read_text()

    with serving(Path("runs/shop")) as client:
        cart, product, home, category = (
            [row["item"] for row in client.post(route, **json.loads(body))["items"]]
            for route, body in re.findall(r"`POST /v1/(\w+)` \| `(.*)`", PAGE)
        )
    assert cart[0] == product[0] == "CANDLE" and sorted(category) == ["CANDLE", "TEAPOT"]
    assert len(home) == 10 and "COSY" not in home
