"""The lines of the Results tab."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from rich.text import Text

from tvdiff_pyg.runs import Manifest, Result
from tvdiff_pyg.settings import BENCHMARKS
from tvdiff_pyg.text import plain
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.charts.bars import bar, bar_chart, in_columns
from tvdiff_pyg.tui.state.run import MAIN_METRIC
from tvdiff_pyg.tui.themes import Palette

# A narrow terminal shows only the first of these.
_METRICS = (
    *("recall@20", MAIN_METRIC, "recall@10", "ndcg@10"),
    *("hit_rate@20", "precision@20", "map@20", "mrr@20", "coverage@20"),
)
_LEAST_SECONDS, _LEAST_SHARE = 0.05, 0.005
_NAME_WIDTH = 24


class _Row(NamedTuple):
    name: str
    figures: Mapping[str, float | None]
    colour: str
    style: str = ""


def figures_title(result: Result) -> str:
    if not result.test:
        return "Validation figures" if result.validation else "Figures"
    users = sum(int(group["users"] or 0) for group in result.groups.values())
    title = "The parent run, on the new rows" if result.update else "Test figures"
    return title + f" · {users:,} users" * bool(users)


def figures(manifest: Manifest, result: Result, palette: Palette, width: int) -> list[Text]:
    """The model, its groups of users and the baselines, with a bar for NDCG@20."""
    nothing = Text("Nothing was held out, so there is nothing to measure on.", palette.muted)
    return _table(_rows(manifest, result, palette), palette, width) or [nothing]


def cart_figures(manifest: Manifest, result: Result, palette: Palette, width: int) -> list[Text]:
    rows = [
        _Row(manifest.config.title, result.cart, palette.curve(0), "bold"),
        _Row("  without the customer", result.cart_alone, palette.curve(2)),
        _Row("Cosine over orders", result.cart_baseline, palette.muted),
    ]
    return _table(rows, palette, width)


def _table(every: Iterable[_Row], palette: Palette, width: int) -> list[Text]:
    if not (rows := [row for row in every if row.figures]):
        return []
    keys = [key for key in _METRICS if key in rows[0].figures]
    keys[2:2] = formatting.outside_metrics(rows[0].figures)
    most = max(row.figures.get(MAIN_METRIC) or 0 for row in rows)
    cells = [[Text(), *(Text(formatting.metric_name(key), palette.muted) for key in keys)]]
    for row in rows:
        values = (row.figures.get(key) for key in keys)
        texts = ("" if value is None else f"{value:.4f}" for value in values)
        name = formatting.shorten(plain(row.name), _NAME_WIDTH)
        cells.append([Text(text, row.style) for text in (name, *texts)])
    if MAIN_METRIC in keys:
        bars = (bar(r.figures.get(MAIN_METRIC) or 0, most, width // 6, r.colour) for r in rows)
        for line, drawn in zip(cells, (Text(), *bars), strict=True):
            line.insert(keys.index(MAIN_METRIC) + 2, drawn)
    return in_columns(cells, width)


def _rows(manifest: Manifest, result: Result, palette: Palette) -> Iterator[_Row]:
    config = manifest.config
    yield _Row(config.title, result.test or result.validation, palette.curve(0), "bold")
    if result.groups.get("new", {}).get("users"):
        for name, group in result.groups.items():
            if group["users"]:
                yield _Row(f"  {group['users']:,} {name} users", group, palette.curve(2))
    yield _Row("Popularity", result.popularity, palette.muted)
    yield _Row("Recent best sellers", result.recent_popularity, palette.muted)
    yield _Row("Buy again", result.buy_again, palette.muted)
    if result.protocol == "paper" and config.source in BENCHMARKS:
        yield _Row("TV-Diff, as published", BENCHMARKS[config.source].paper, palette.curve(1))


def time_spent(seconds: Mapping[str, float], palette: Palette, width: int) -> list[Text]:
    parts = [(name, spent) for name, spent in seconds.items() if spent >= _LEAST_SECONDS]
    rows = [(name, spent, formatting.duration(spent)) for name, spent in parts]
    return bar_chart(rows, width, palette) or [Text("It took no time to speak of.", palette.muted)]


def signal_shares(result: Result, palette: Palette, width: int) -> list[Text]:
    shares = [
        (name, share) for name, share in result.signal_shares.items() if share >= _LEAST_SHARE
    ]
    rows = [(name.replace("_", " "), share, f"{share:.0%}") for name, share in shares]
    return bar_chart(rows, width, palette)


def remarks(manifest: Manifest, result: Result) -> Iterator[str]:
    """What is needed to read the figures rightly."""
    own = result.test.get(MAIN_METRIC)
    baselines = {"popularity": result.popularity, "recent best sellers": result.recent_popularity}
    if result.buy_again:  # The lead that matters is that over the strongest.
        baselines["buy again"] = result.buy_again
        name = max(baselines, key=lambda name: baselines[name].get(MAIN_METRIC, 0))
        baselines = {name: baselines[name]}
    gains = [
        f"{own / theirs:.2f} times that of {name}"
        for name, scores in baselines.items()
        if own is not None and (theirs := scores.get(MAIN_METRIC))
    ]
    if gains:
        yield f"NDCG@20 is {', and '.join(gains)}."
    if result.groups:
        new_users = result.groups["new"]["users"]
        yield "A new user has no earlier pair." if new_users else "Every test user is returning."
    if (new := result.new_items).get("items"):
        yield (
            f"{new['items']:,} test items are new, with {new['pairs']:,} pairs, of which the "
            f"lists of 20 hold {new['hits@20']:,}."
        )
    chosen = [] if result.best_epoch is None else [f"epoch {result.best_epoch}"]
    chosen += ["the ranker"] if result.ranked else [f"{k}={v}" for k, v in result.chosen.items()]
    if chosen and result.protocol == "paper":
        yield f"Chosen on the test pairs, which flatters the figures: {', '.join(chosen)}."
    elif chosen and result.validation:
        yield f"Chosen on validation pairs: {', '.join(chosen)}."
    if result.deployed:
        yield "The served model then learnt from every row. The figures are from before that."
    if result.signal_shares:
        yield "A signal's share is of the ranker's effects on the top 20 of validation users."
    for reason, rows in manifest.data.dropped.items():
        yield f"Dropped {rows:,} rows: {reason}."
