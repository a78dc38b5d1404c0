"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings import read_config

Data = Annotated[str, typer.Argument(help="A benchmark's name, demo, a file, or a database.")]
Run = Annotated[Path, typer.Argument(help="A run folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Device = Annotated[
    str | None, typer.Option(help="auto (the default: CUDA when present), cpu, cuda or cuda:N.")
]
Precision = Annotated[
    str | None, typer.Option(help="float32, bf16, or auto: bf16 on a CPU with instructions for it.")
]
Compile = Annotated[
    bool | None, typer.Option(help="Compile TV-Diff's step. On a GPU, replay it as a CUDA graph.")
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Settings, as name = value lines.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Any setting; `models NAME` lists them. Repeats."
    ),
]


def gather_settings(
    config: Path | None, assignments: list[str] | None, **flags: Any
) -> dict[str, Any]:
    """The settings file, then the flags that were given, then each ``--set``."""
    values = read_config(config) if config else {}
    values |= {name: value for name, value in flags.items() if value is not None}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set takes name=value, such as hidden=256; got {assignment!r}.")
        values[name.strip().replace("-", "_")] = value
    return values
