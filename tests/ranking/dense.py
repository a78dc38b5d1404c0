"""Between links and the dense arrays that they are tested against."""

import numpy as np

from tvdiff_pyg.ranking.links import Links


def links_of(dense):
    """From ``[rows, targets]`` or ``[rows, targets, columns]``, in which 0 is no link."""
    kept = dense != 0 if dense.ndim == 2 else dense.any(2)
    return Links.of(np.append(0, kept.sum(1).cumsum()), kept.nonzero()[1], dense[kept], len(kept.T))


def dense_of(links, value=None):
    dense = np.zeros((links.num_rows, links.num_targets))
    dense[links.source, links.target] = links.value[:, 0] if value is None else value
    return dense


def every_item(rows, items):
    return np.tile(np.arange(items, dtype=np.int32), (rows, 1))


def power(degree, exponent):
    """0 stays 0."""
    return np.where(degree > 0, degree, 1.0) ** exponent * (degree > 0)
