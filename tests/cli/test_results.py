from rich.console import Console

from tvdiff_pyg.cli.results import _test_table
from tvdiff_pyg.runs import Result
from tvdiff_pyg.settings import resolve_config


def test_a_time_splits_table_keeps_its_names_and_numbers_whole_at_80_columns():
    figures = {"mean_popularity@20": 12345.6}
    result = Result(
        model="tvdiff",
        protocol="validation",
        best_epoch=1,
        refitted=False,
        **dict.fromkeys(("test", "popularity", "recent_popularity"), figures),
        groups={name: {"users": 123_456, **figures} for name in ("new", "returning")},
    )
    console = Console(width=80)
    with console.capture() as shown:
        console.print(_test_table(resolve_config("orders.csv"), result, "TV-Diff+"))
    lines = [line.split() for line in shown.get().splitlines()]
    assert ["mean_popularity@20", *["12,345.6"] * 5] in lines
    assert {"returning", "popularity", "(123,456)"} <= {word for line in lines for word in line}
