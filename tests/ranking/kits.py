"""A made-up shop in which only the rest of an order tells what else it holds."""

import random

import pandas as pd

from tests.timed_shop import DAY, START

KITS, PARTS, DAYS = 15, 3, 100
SMALL = {"hidden": 8, "epochs": 2, "candidates": 30, "learning_rate": 0.02, "device": "cpu"}


def lines(orders=700, seconds_apart=0):
    """Each order is any one whole kit, such as 7a, 7b and 7c. A quarter are guests'."""
    chance, rows = random.Random(0), []
    for order in range(orders):
        user = f"u{chance.randrange(orders // 4)}" if order % 4 else None
        kit, time = chance.randrange(KITS), START + order * DAYS * DAY // orders
        for step, part in enumerate("abc"):
            rows.append((user, f"{kit}{part}", f"o{order}", time + step * seconds_apart))
    return pd.DataFrame(rows, columns=["user", "item", "order_id", "timestamp"])


def write_catalogue(path):
    rows = [(f"{kit}{part}", f"part{part} hue{kit % 4}") for kit in range(KITS) for part in "abc"]
    pd.DataFrame(rows, columns=["item", "description"]).to_csv(path, index=False)
    return path
