"""Tiny files under the names that the pages use, and one run that is trained on them."""

import random
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import pytest

from tvdiff_pyg import Recommender

CUSTOMERS = ["17850", "13047", *map(str, range(20000, 20150))]
PRODUCTS = ["85123A", "71053", "22633", "22728", *(f"P{number}" for number in range(36))]


def orders(customers, days):
    """Each customer keeps to one of two aisles."""
    pick = random.Random(0)
    yield "customer_id,product_id,description,quantity,ordered_at"
    for number, customer in enumerate(customers):
        for product in pick.sample(PRODUCTS[number % 2 :: 2], 8):
            day, hour = pick.choice(days), pick.randrange(24)
            yield f"{customer},{product},Product {product},{pick.randint(1, 5)},{day} {hour:02}:00"


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    days = [f"2024-{month}-{day}" for month in (10, 11) for day in range(10, 30)]
    log, latest = list(orders(CUSTOMERS, days)), list(orders(["13047", "12583"], ["2024-12-03"]))
    products = ["product_id,name,blurb,brand,price"] + [
        f"{product},Product {product},For aisle no{n % 2},{('Acme', 'Apex')[n % 3 % 2]},{n + 0.5}"
        for n, product in enumerate(PRODUCTS)
    ]
    contents = {
        "orders.csv": log,
        "clicks.csv": log,
        "latest.csv": latest,
        "today.csv": latest,
        "ratings.csv": ["userId,movieId,title,rating,timestamp", *log[1:]],
        "products.csv": products,
        "movies.csv": ["movieId,title,blurb,genres,price", *products[1:]],
        "newsletter.txt": ["17850", "someone-new"],
        "sold-out.txt": ["71053"],
    }
    folder = tmp_path_factory.mktemp("files")
    for name, lines in contents.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return folder


@pytest.fixture
def workplace(files, tmp_path, monkeypatch):
    """A working folder that holds those files. Plots are left out, as they take long to draw."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "matplotlib", None)


@pytest.fixture(scope="package")
def run(files, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "run"
    settings = {"items": "products.csv", "weight_col": "quantity", "title_col": "description"}
    with chdir(files):
        Recommender(deploy=True, hidden=8, epochs=1, **settings).fit("orders.csv", out=path)
    return path


@pytest.fixture
def with_run(workplace, run):
    shutil.copytree(run, Path("run"))
