"""Formats numbers, durations and names for display."""

import math
import re
from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size

_BUILT_IN = re.compile(
    r"(\w+_)?(recall|ndcg)|precision|hit_rate|map|mrr|coverage|mean_popularity|novelty|long_tail"
)


def number(value: float) -> str:
    """Four significant digits."""
    if 0.01 <= abs(value) < 1:
        return f"{value:.4f}"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}"


def effect(value: float, largest: float) -> str:
    """A change with its sign, in as many places as give the ``largest`` two digits or more."""
    places = 2 - math.ceil(math.log10(largest))
    return f"{value:+.{max(places, 2)}f}" if places < 6 else f"{value:+.1e}"


def count(value: float) -> str:
    """A large count, such as 73.8k."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= 0.9995 * size:
            return f"{value / size:.3g}{unit}"
    return f"{value:.0f}"


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return "?"
    if seconds < 10:
        return f"{seconds:.2g}s" if seconds >= 0.01 else "0s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
    return f"{minutes // 60}h {minutes % 60:02}m"


def age(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return "now"


def memory(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.0f} MiB"


def metric_name(key: str) -> str:
    """``ndcg@20`` as NDCG@20."""
    is_acronym = key.startswith(("ndcg", "map", "mrr"))
    return key.upper() if is_acronym else key.replace("_", " ").capitalize()


def shorten(name: str, width: int) -> str:
    """Cut the middle out of a long name: runs tend to differ at their ends."""
    if cell_len(name) <= width:
        return name
    if width < 3:
        return ""
    tail = set_cell_size(name[::-1], width // 2)[::-1]
    return set_cell_size(name, width - width // 2 - 1) + "…" + tail


def outside_metrics(keys: Iterable[str]) -> list[str]:
    """Those of a result's keys that a plugin's metrics have at 20."""
    return [key for key in keys if key.endswith("@20") and not _BUILT_IN.fullmatch(key[:-3])]
