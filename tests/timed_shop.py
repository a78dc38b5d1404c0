"""A made-up shop in which time, order, repeats and descriptions each tell something."""

import random

import pandas as pd

ITEMS, SHELVES, DAYS = 90, 6, 100
START, DAY = 1_600_000_000, 86_400


def orders(users=160, seed=0):
    """A user keeps to one shelf, tends to move on to its next item, and rebuys a favourite.

    Items go on sale in the order of their numbers, so the last ones are new in any late window.
    """
    chance, rows = random.Random(seed), []
    for user in range(users):
        first_day = chance.randrange(DAYS - 5)
        shelf = range(user % SHELVES, ITEMS, SHELVES)
        favorite = item = shelf[chance.randrange(4)]
        for day in sorted(chance.uniform(first_day, DAYS) for _ in range(12)):
            on_sale = [each for each in shelf if each < ITEMS * (0.4 + 0.6 * day / DAYS)]
            follows = item + SHELVES in on_sale and chance.random() < 0.6
            item = item + SHELVES if follows else chance.choice(on_sale)
            bought = favorite if chance.random() < 0.2 else item
            rows.append((f"u{user}", f"i{bought}", START + round(day * DAY), chance.randint(1, 4)))
    return pd.DataFrame(rows, columns=["user", "item", "timestamp", "amount"])


def write_catalogue(path):
    """Each item's shelf, and two items more that nobody has had."""
    rows = [(f"i{item}", f"shelf{item % SHELVES} no{item}") for item in range(ITEMS + 2)]
    pd.DataFrame(rows, columns=["item", "description"]).to_csv(path, index=False)
    return path
