"""The demo's generated shop."""

import numpy as np

from tvdiff_pyg.datasets.rows import SourceRows

_DEPARTMENTS = {
    "camping": ("tent", "sleeping bag", "stove", "lantern", "hammock", "water filter"),
    "baking": ("loaf tin", "whisk", "rolling pin", "cake stand", "sieve", "piping set"),
    "cycling": ("helmet", "pannier", "bike pump", "saddle", "chain lock", "bike light"),
    "gardening": ("trowel", "watering can", "seed tray", "pruner", "planter", "hose"),
    "coffee": ("grinder", "kettle", "moka pot", "dripper", "milk jug", "espresso cup"),
    "painting": ("easel", "brush set", "palette", "sketchbook", "canvas", "ink set"),
    "running": ("trainers", "running vest", "sports watch", "shorts", "flask", "head torch"),
    "music": ("ukulele", "metronome", "capo", "music stand", "harmonica", "tuner"),
    "pets": ("dog lead", "cat tree", "food bowl", "pet bed", "chew toy", "pet carrier"),
    "office": ("desk lamp", "notebook", "fountain pen", "stapler", "desk mat", "planner"),
}
_STYLES = ("Budget", "Classic", "Compact", "Deluxe", "Eco", "Junior", "Pro", "Vintage")
_SHOPPERS = 1_000
_TEST_SHARE = 0.2


def generate_shop(seed: int = 0) -> tuple[SourceRows, SourceRows]:
    """Distinct pairs, sorted by user and item."""
    # The legacy generator's stream is frozen, so the shop is the same under every NumPy.
    random = np.random.RandomState(seed)
    products = [
        (f"{style} {product}", department, style_number)
        for department, names in enumerate(_DEPARTMENTS.values())
        for product in names
        for style_number, style in enumerate(_STYLES)
    ]
    names, departments, styles = (np.array(column) for column in zip(*products, strict=True))
    appeal = random.lognormal(sigma=0.6, size=len(products))

    train: list[tuple[int, int]] = []
    test: list[tuple[int, int]] = []
    for shopper in range(_SHOPPERS):
        hobbies = random.choice(len(_DEPARTMENTS), size=2, replace=False)
        liking = appeal * np.where(np.isin(departments, hobbies), 30, 1)
        liking *= np.where(styles == random.randint(len(_STYLES)), 8, 1)
        size = min(6 + int(random.lognormal(mean=2.3, sigma=0.6)), 80)
        bought = random.choice(len(products), size, replace=False, p=liking / liking.sum())
        random.shuffle(bought)
        held_out = round(size * _TEST_SHARE)
        test += [(shopper, item) for item in sorted(bought[:held_out])]
        train += [(shopper, item) for item in sorted(bought[held_out:])]

    user_ids = [f"shopper-{number}" for number in range(1, _SHOPPERS + 1)]
    train_rows, test_rows = (
        SourceRows.of(user_ids, names.tolist(), np.array(pairs).T, numbered=True)
        for pairs in (train, test)
    )
    return train_rows, test_rows
