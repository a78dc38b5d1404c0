"""Filling the templates, which hold all of the page's words and pictures."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.report.comparison import Comparison
from tvdiff_pyg.report.examples import product_pages, sample_customers
from tvdiff_pyg.runs import Result
from tvdiff_pyg.runs.events import TALLIED_LENGTH
from tvdiff_pyg.serving.output import staged
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.text import counted, plain

_YEARS_1980_TO_2100 = (3.2e8, 4.1e9)


def write_report(run: ServedRun, path: Path) -> None:
    """The page needs no other file, no script and no network."""
    result, manifest = _result_with_counts(run), run.folder.manifest()
    groups = result.backtest.groups if result.backtest else {}
    days = [day for day in result.daily_backtests if day.groups["all"].users]
    page = _templates().get_template("page.html")
    html = page.render(
        name=run.folder.path.name,
        manifest=manifest,
        result=result,
        length=TALLIED_LENGTH,
        groups={name: Comparison.of(tally) for name, tally in groups.items() if tally.users},
        days=[(day.known_until, Comparison.of(day.groups["all"])) for day in days],
        num_customers=len(run.customers),
        counts_orders=run.model.has_orders,
        customers=sample_customers(run),
        products=product_pages(run),
    )
    with staged(path.expanduser()) as written:
        written.write_text(html, encoding="utf-8")


def _result_with_counts(run: ServedRun) -> Result:
    if (result := run.folder.result()) is None:
        raise RunError(f"{run.folder.path} has not finished, so it has no backtest to report.")
    if result.backtest or not result.test:
        return result
    from tvdiff_pyg.storage.judging import evaluate_run  # Formats 1 and 2 kept no counts.

    return evaluate_run(run.folder.path, device=run.model.device)


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"plain": plain, "counted": counted, "date": _date}
    templates.filters |= filters | {"number": "{:,.0f}".format, "percent": _percent}
    return templates


def _date(seconds: float | None, year: bool = True) -> str:
    """Empty for a time that is a mere number, such as a week's."""
    if seconds is None or not _YEARS_1980_TO_2100[0] < seconds < _YEARS_1980_TO_2100[1]:
        return ""
    day = datetime.fromtimestamp(seconds, UTC)
    return f"{day.day} {day:%B %Y}" if year else f"{day.day} {day:%b}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:,.0%}"
