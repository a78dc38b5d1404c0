"""Online Retail with no flags: its lists, its carts, and how little a few odd rows move them.

    python -m benchmarks.retail online-retail.csv.gz runs/retail [CASE ...] [--release RELEASE]

Each case is one `train` of the file, or of a copy with a change. Finished runs are reused. RELEASE
is where a release is installed. Its lists, from the flags that it needed, are scored on the test
pairs of the plain run.

The case `fifth` trains on the first four fifths of the rows by time, without the returns. Of 1,000
later orders with 2 to 60 known items, it shows a random half, at most 10, and ranks the rest.

Targets: the plain run's NDCG@20 is no lower than the release's or than without orders, and odd rows
move it by under 2%. In `fifth`, NDCG@10 is .305 for a cart alone and .35 with its customer.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.command import children_seconds
from benchmarks.common import duration, print_heading, print_row
from tvdiff_pyg.evaluation.carts import cart_lists
from tvdiff_pyg.evaluation.metrics import Lists, users_with_pairs
from tvdiff_pyg.ranking.questions import open_orders
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import TrainedRun

CASES = ("plain", "no-orders", "repeats", "stray-date", "large-account", "large-order", "fifth")
FLAGS = {"no-orders": ["--order-col", "none"], "repeats": ["--repeats"]}
RELEASE_FLAGS = ["--deploy", "--rating-col", "Quantity", "--min-rating", "1"]
RELEASE_LISTS = """
import json, sys, torch
from tvdiff_pyg.evaluation.ranking import rank_unseen
from tvdiff_pyg.storage.trained import TrainedRun
run = TrainedRun.load(sys.argv[1], "cpu", judged=True)
ids = run.data.ids
lists = rank_unseen(run.scorer, run.data.known, torch.arange(len(ids.users)), 20).items.tolist()
print(json.dumps({user: [ids.items[i] for i in row] for user, row in zip(ids.users, lists)}))
"""


def changed(rows: pd.DataFrame, case: str) -> tuple[pd.DataFrame, list[str]]:
    """A case's rows and flags. Added rows are copies of others, with some cells replaced."""
    chance, times = np.random.default_rng(0), rows["InvoiceDate"]
    bought = rows[(rows["Quantity"] > 0) & rows["CustomerID"].notna()]

    def with_items(count: int, **cells: object) -> pd.DataFrame:
        real = rows["StockCode"].unique()
        items = [*real, *(f"extra-{number}" for number in range(count - len(real)))]
        added = bought.sample(count, random_state=0).assign(**cells)
        return pd.concat([rows, added.assign(StockCode=chance.permutation(items))])

    if case == "stray-date":
        return pd.concat([rows, bought.tail(1).assign(InvoiceDate=pd.Timestamp("2021-12-09"))]), []
    if case == "large-account":
        return with_items(20_000, CustomerID="99999"), []
    if case == "large-order":
        order = bought.iloc[len(bought) // 2]
        cells = {name: order[name] for name in ("CustomerID", "InvoiceDate")}
        return with_items(10_000, InvoiceNo="999999", **cells), []
    if case == "fifth":
        start = times[rows["Quantity"] > 0].quantile(0.8)
        return rows[rows["Quantity"] > 0], ["--test-from", start.isoformat(), "--refit"]
    return rows, FLAGS.get(case, [])


def train(source: Path, run: Path, flags: list[str], code: Path | None = None) -> float:
    """The command's CPU seconds."""
    if not (record := run.with_suffix(".seconds")).exists():
        environment = os.environ | ({"PYTHONPATH": str(code.resolve())} if code else {})
        command = [sys.executable, "-P", "-m", "tvdiff_pyg", "train", source, *flags, "--out", run]
        start = children_seconds()
        with run.with_suffix(".log").open("w") as log:
            subprocess.run(command, env=environment, stdout=log, stderr=log, check=True)
        record.write_text(str(children_seconds() - start))
    return float(record.read_text())


def release_ndcg(run: Path, code: Path, plain: Path) -> float:
    environment = os.environ | {"PYTHONPATH": str(code.resolve())}
    command = [sys.executable, "-P", "-c", RELEASE_LISTS, run]
    lists = json.loads(subprocess.check_output(command, env=environment))
    lists = {user.removesuffix(".0"): items for user, items in lists.items()}  # as it spelt them
    data = RunData.load(RunFolder(plain))
    users, number = users_with_pairs(data.test), {id_: at for at, id_ in enumerate(data.ids.items)}
    items = [[number.get(id_, -1) for id_ in lists[data.ids.users[user]]] for user in users]
    found = Lists(users, torch.tensor(items), data.test.select(users), data.known.column_sums())
    return found.metrics()["ndcg@20"]


def cart_ndcgs(run: Path) -> list[float]:
    """With their customers, and alone."""
    trained = TrainedRun.load(run, "cpu")
    test = trained.data.test_window
    carts = (open_orders(test, 1000, seed=0, customers=share) for share in (1, 0))
    return [cart_lists(trained.pipeline, test, each).metrics()["ndcg@10"] for each in carts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--release", type=Path)
    arguments = parser.parse_intermixed_args()
    (folder := arguments.folder).mkdir(parents=True, exist_ok=True)
    rows = pd.read_csv(arguments.data, dtype={"CustomerID": str}, parse_dates=["InvoiceDate"])
    print_heading("Case", "NDCG@20", "A cart with its customer, NDCG@10", "Alone", "CPU time")
    for case in arguments.cases:
        (own, flags), source, run = changed(rows, case), arguments.data, folder / case
        if own is not rows:
            own.to_csv(source := run.with_suffix(".csv"), index=False)
        spent, result = train(source, run, flags), RunFolder(run).finished_result()
        carts = [each.get("ndcg@10", np.nan) for each in (result.cart, result.cart_alone)]
        figures = [result.test["ndcg@20"], *(cart_ndcgs(run) if case == "fifth" else carts)]
        print_row(case, *(f"{figure:.4f}" for figure in figures), duration(spent))
    if code := arguments.release:
        spent = train(arguments.data, folder / "release", RELEASE_FLAGS, code)
        figure = release_ndcg(folder / "release", code, folder / "plain")
        print_row("The release", f"{figure:.4f}", "", "", duration(spent))


if __name__ == "__main__":
    main()
