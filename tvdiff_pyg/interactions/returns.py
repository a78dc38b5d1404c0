"""What returns leave of purchases."""

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions.sorting import is_among

_ROUNDING = 1e-6


def quantities_left(
    pairs: NDArray[np.int64], quantity: NDArray[np.float32], ordered: bool
) -> NDArray[np.float32]:
    """Each row's quantity, once every return has cancelled as much of its pair's latest purchases.

    In ordered rows a return cancels only what came before it, so any surplus is lost.
    """
    left, is_return = quantity.clip(min=0), quantity < 0
    rows = np.flatnonzero(is_among(pairs.copy(), pairs[is_return]))
    rows = rows[np.lexsort((is_return[rows] & (not ordered), pairs[rows]))][::-1]
    kept, last_pair, owed = [], None, 0.0
    for pair, amount in zip(pairs[rows].tolist(), quantity[rows].tolist(), strict=True):
        rest = amount - (owed if pair == last_pair else 0)
        kept.append(rest if rest > _ROUNDING * abs(amount) else 0)
        last_pair, owed = pair, max(-rest, 0)
    left[rows] = kept
    return left
