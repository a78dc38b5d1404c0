"""A run's result, as a table or as JSON."""

from collections.abc import Mapping

from rich.table import Table

from tvdiff_pyg.cli.console import note, out, print_json, simple_table
from tvdiff_pyg.runs import Result, RunFolder
from tvdiff_pyg.runs.events import Update
from tvdiff_pyg.runs.timing import seconds_by_part
from tvdiff_pyg.settings import BENCHMARKS, RunConfig
from tvdiff_pyg.text import counted, plain


def show_result(folder: RunFolder, result: Result, as_json: bool) -> None:
    note(_where_the_time_went(folder, result), "dim")
    if as_json:
        print_json({"run": str(folder.path), **result.model_dump(mode="json")})
        return
    if result.test:
        config = folder.manifest().config
        out.print(_test_table(config, result, "the old run" if result.update else config.title))
        out.print()
    if result.cart:
        out.print(_cart_table(folder.manifest().config, result))
        out.print()
    if (new := result.new_items).get("items"):
        out.print(
            f"The test window has {counted(new['items'], 'new item')}, with "
            f"{counted(new['pairs'], 'pair')}, of which the lists of 20 hold {new['hits@20']:,}.",
            soft_wrap=True,
        )
    out.print(
        _what_was_added(result.update) if result.update else _how_chosen(result), soft_wrap=True
    )
    out.print(f"Run folder: {plain(str(folder.path))}", soft_wrap=True)


def show_lists(folder: RunFolder, result: Result, as_json: bool) -> None:
    """The figures of lists from elsewhere."""
    if as_json:
        figures = result.model_dump(
            mode="json", exclude_unset=True, exclude={"best_epoch", "refitted"}
        )
        print_json({"run": str(folder.path), **figures})
    else:
        out.print(_test_table(folder.manifest().config, result, "the lists"))


def _where_the_time_went(folder: RunFolder, result: Result) -> str:
    parts = seconds_by_part(folder.log.read(), result)
    named = [f"{name} {seconds:,.1f} s" for name, seconds in parts.items() if seconds >= 0.05]
    return (
        f"Took {sum(parts.values()):,.1f} s after reading" + ": " * bool(named) + ", ".join(named)
    )


def _test_table(config: RunConfig, result: Result, title: str) -> Table:
    has_new_users = bool(result.groups and result.groups["new"]["users"])
    groups = result.groups if has_new_users else {}
    columns: dict[str, Mapping[str, float | None]] = {plain(title): result.test}
    columns |= {
        f"{name} ({group['users']:,})": group for name, group in groups.items() if group["users"]
    }
    if not (result.buy_again and result.recent_popularity):  # The weakest makes room.
        columns["popularity"] = result.popularity
    if result.recent_popularity:
        columns["recent"] = result.recent_popularity
    if result.buy_again:
        columns["buy again"] = result.buy_again
    is_comparable = result.model == "tvdiff" and not result.update
    if is_comparable and config.source in BENCHMARKS and BENCHMARKS[config.source].paper:
        columns["the paper"] = BENCHMARKS[config.source].paper
    table = simple_table(
        "On the new rows" if result.update else "Test metric", numeric=tuple(columns)
    )
    table.columns[0].no_wrap = True  # The headings give way instead, at their spaces.
    captions = ["New users have no earlier pair."] * has_new_users
    captions += ["Recent is the recent best sellers."] * bool(result.recent_popularity)
    if (most := config.training.test_users) and not result.update:
        captions.append(f"Measured on a sample of at most {most:,} users.")
    table.caption = " ".join(captions) or None
    for name in sorted(result.test, key=lambda name: int(name.partition("@")[2])):
        table.add_row(name, *(_figure(figures.get(name)) for figures in columns.values()))
    return table


def _cart_table(config: RunConfig, result: Result) -> Table:
    columns = {plain(config.title): result.cart, "cart alone": result.cart_alone}
    columns = {name: each for name, each in columns.items() if each}
    columns["order cosine"] = result.cart_baseline
    table = simple_table("The rest of a cart", numeric=tuple(columns))
    for name in sorted(result.cart, key=lambda name: int(name.partition("@")[2])):
        if name.startswith(("recall", "ndcg", "mrr")):
            table.add_row(name, *(_figure(figures[name]) for figures in columns.values()))
    return table


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}" if value < 1.001 else f"{value:,.1f}"


def _what_was_added(update: Update) -> str:
    return (
        f"Updated from {plain(update.parent)}. New rows: {update.rows:,}, users: {update.users:,}, "
        f"items: {update.items:,}. Rows seen before: {update.seen_rows:,}."
    )


def _how_chosen(result: Result) -> str:
    chosen = [] if result.best_epoch is None else [f"epoch {result.best_epoch}"]
    blend = [f"{name}={value}" for name, value in result.chosen.items()]
    chosen += ["the ranker"] if result.ranked else blend
    if result.protocol == "validation" and not (result.validation or result.test):
        return f"Nothing was held out; trained to {chosen[0]}." if chosen else "Nothing held out."
    pairs = "test" if result.protocol == "paper" else "validation"
    text = f"Protocol: {result.protocol}."
    if chosen and (result.validation or result.protocol == "paper"):
        text += f" Chosen on {pairs} pairs: {', '.join(chosen)}."
    text += " Refitted on training plus validation pairs." * result.refitted
    return text + " The model that is served then learnt from every row." * result.deployed
