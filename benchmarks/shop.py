"""A shop's needs on Online Retail: audiences, dead items, variety, rules and a live deny file.

    python -m benchmarks.shop online-retail.csv.gz --runs runs/shop

Three runs are trained on the first four fifths of the rows by time, or reused from `--runs`: a
plain one, one with repeats, and one with a catalogue. The last fifth only judges them.

Targets: an audience of 100 holds 15% more of an item's next buyers than the 100 customers with the
most items do, and 75% more with repeats; under 3% of `similar` lists hold an item that has not sold
for 90 days; a request with every rule takes at most 3 times a plain one; and under load, an item
that is added to the deny file is in no answer after 2 s, while no request fails.
"""

import argparse
import json
import random
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, cycle, islice, takewhile
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.server import CLIENTS, K, Reply, many_clients, server
from tvdiff_pyg import Recommender
from tvdiff_pyg.serving import ServingWarning

AUDIENCE, ITEMS, LEAST_BUYERS = 100, 50, 20
LOAD_SECONDS, MOST_REQUESTS = 6, 20_000


def read(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The purchases before the cut, guests' included, and the customers' after it."""
    names = {"CustomerID": "user", "StockCode": "item", "InvoiceDate": "time"}
    rows = pd.read_csv(path, dtype=dict.fromkeys(names, str)).rename(columns=names)
    rows = rows[rows.Quantity > 0]
    rows = rows.assign(user=rows.user.str.removesuffix(".0"), time=pd.to_datetime(rows.time))
    cut = rows.dropna(subset="user").time.quantile(0.8)
    return rows[rows.time < cut], rows[rows.time >= cut].dropna(subset="user")


def catalogue_of(past: pd.DataFrame) -> pd.DataFrame:
    """A title's last word stands for the kind of product. Every tenth item is sold out."""
    items = past.groupby("item").agg(title=("Description", "last"), price=("UnitPrice", "median"))
    items["title"] = items.title.fillna("UNKNOWN")
    return items.assign(
        kind=items.title.str.split().str[-1], in_stock=np.arange(len(items)) % 10 > 0
    )


def trained(past: pd.DataFrame, run: Path, model: str, **settings: Any) -> Recommender:
    if not (run / "result.json").exists():
        rows = past[["user", "item", "time", "InvoiceNo"]]
        Recommender(model, device="cpu", **settings).fit(rows, out=run)
    return Recommender.load(run, device="cpu")


def audience(
    model: Recommender, past: pd.DataFrame, later: pd.DataFrame, repeats: bool
) -> dict[str, float]:
    had, buyers = (
        rows.dropna(subset="user").groupby("item").user.agg(set) for rows in (past, later)
    )
    items = [item for item in had.index if len(buyers.get(item, ())) >= LEAST_BUYERS]
    items = random.Random(0).sample(items, ITEMS)
    active = past.groupby("user").item.nunique().sort_values(ascending=False, kind="stable").index
    found = sum(row.user in buyers[row.item] for row in model.audience(items, AUDIENCE))
    by_activity = 0
    for item in items:
        eligible = (user for user in active if repeats or user not in had[item])
        by_activity += len(buyers[item].intersection(islice(eligible, AUDIENCE)))
    return {"buyers": found, "among_the_most_active": by_activity, "gain": found / by_activity - 1}


def share_with_a_dead_item(model: Recommender, past: pd.DataFrame) -> float:
    last = past.groupby("item").time.max()
    dead = set(last.index[last < last.max() - pd.Timedelta(days=90)])
    lists = pd.DataFrame(model.similar_all())
    return float(lists.item.isin(dead).groupby(lists.similar_to).any().mean())


def variety(
    model: Recommender, past: pd.DataFrame, later: pd.DataFrame, diversity: float
) -> dict[str, float]:
    """NDCG@20 on returning customers' new items, and how alike the titles of a top 10 are."""
    had, bought = (rows.groupby("user").item.agg(set) for rows in (past, later))
    wanted = {u: new for u in had.index if (new := bought.get(u, set()) - had[u])}
    words = catalogue_of(past).title.str.split().map(set).to_dict()
    gains, ndcgs, twins, distinct = 1 / np.log2(np.arange(2, 22)), [], [], []
    lists = pd.DataFrame(model.recommend(wanted.keys(), 20, diversity=diversity))
    for user, items in lists.groupby("user").item:
        ndcgs.append(gains @ items.isin(wanted[user]) / gains[: len(wanted[user])].sum())
        titles = [words[item] for item in items[:10]]
        twins.append(sum(len(a & b) >= 2 for a, b in combinations(titles, 2)))
        distinct.append(len(set().union(*titles)))
    return {
        "ndcg@20": mean(ndcgs),
        "pairs_that_share_two_words": mean(twins),
        "distinct_words": mean(distinct),
    }


def rules_against_plain(model: Recommender, past: pd.DataFrame) -> dict[str, float]:
    chance, items = random.Random(0), catalogue_of(past)
    rules = {
        "deny": chance.sample(model.items, 20),
        "where": {"price": {"<=": 5}, "kind": {"!=": "SIGN"}},
        "max_per": {"kind": 2},
        "boost": {"kind": {"BAG": 1.5}},
        "pin": items.query("in_stock and price < 5").index[0],
        "diversity": 0.3,
        "offset": 10,
    }
    times: dict[str, list[float]] = {"plain_ms": [], "every_rule_ms": []}
    for user in chance.choices(past.user.dropna().unique(), k=500):
        for own, keywords in zip(times.values(), ({}, rules), strict=True):
            start = time.perf_counter()
            model.recommend(user, **keywords)
            own.append(1000 * (time.perf_counter() - start))
    plain, ruled = map(median, times.values())
    return {"plain_ms": plain, "every_rule_ms": ruled, "ratio": ruled / plain}


def denying_under_load(model: Recommender, run: Path, users: list[str]) -> dict[str, float]:
    """The item that is listed most often is denied a second after the load begins."""
    (item, *_), file = (
        pd.DataFrame(model.recommend(users, K)).item.mode(),
        run.with_name("deny.txt"),
    )
    file.write_text("item\n")
    replies: list[tuple[float, Reply]] = []
    with server(run, "--deny", file) as (port, _), ThreadPoolExecutor(1) as load:
        end = time.monotonic() + LOAD_SECONDS
        asked = (islice(cycle(users), MOST_REQUESTS // CLIENTS) for _ in range(CLIENTS))
        shares = [takewhile(lambda _: time.monotonic() < end, own) for own in asked]
        load.submit(many_clients, port, shares, lambda r: replies.append((time.monotonic(), r)))
        time.sleep(1)
        file.write_text(f"item\n{item}\n")
        denied = time.monotonic()
        load.shutdown()
    return {
        "requests": len(replies),
        "failed": sum(reply.items is None for _, reply in replies),
        "last_listed_after_s": max(at for at, r in replies if item in (r.items or ())) - denied,
        "load_ended_after_s": replies[-1][0] - denied,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path, help="UCI's Online Retail, as CSV")
    parser.add_argument("--runs", type=Path, default=Path("runs/shop"))
    parser.add_argument("--model", default="tvdiff")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ServingWarning)
    (past, later), runs = read(arguments.file), arguments.runs
    runs.mkdir(parents=True, exist_ok=True)
    catalogue_of(past).to_csv(runs / "items.csv")
    plain = trained(past, runs / "plain", arguments.model)
    repeating = trained(past, runs / "repeats", arguments.model, repeats=True)
    stocked = trained(past, runs / "stocked", arguments.model, items=runs / "items.csv")
    users = past.user.dropna().unique()[:200].tolist()

    report = {
        "audience": audience(plain, past, later, repeats=False),
        "audience_with_repeats": audience(repeating, past, later, repeats=True),
        "similar": {"lists_with_a_dead_item": share_with_a_dead_item(plain, past)},
        **{f"diversity_{d}": variety(plain, past, later, d) for d in (0, 0.3)},
        "rules": rules_against_plain(stocked, past),
        "deny_file": (denying := denying_under_load(plain, runs / "plain", users)),
    }
    met = {
        "audience": report["audience"]["gain"] >= 0.15,
        "audience_with_repeats": report["audience_with_repeats"]["gain"] >= 0.75,
        "similar": report["similar"]["lists_with_a_dead_item"] < 0.03,
        "rules": report["rules"]["ratio"] <= 3,
        "deny_file": denying["last_listed_after_s"] < 2 < denying["load_ended_after_s"],
        "no_failure": not denying["failed"],
    }
    rounded = {name: {k: round(v, 4) for k, v in part.items()} for name, part in report.items()}
    print(json.dumps(rounded | {"targets_met": met}, indent=2))
    sys.exit(not all(met.values()))


if __name__ == "__main__":
    main()
