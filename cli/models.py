"""``tvdiff-pyg models``."""

from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from tvdiff_pyg.cli.console import note, out, print_json, simple_table
from tvdiff_pyg.cli.options import Json
from tvdiff_pyg.settings import MODELS, ModelInfo, TrainingSettings, model_info
from tvdiff_pyg.settings.base import Settings
from tvdiff_pyg.settings.plugins import load_all_plugins


def models(
    name: Annotated[str | None, typer.Argument(help="Explain this model's settings.")] = None,
    as_json: Json = False,
) -> None:
    """List the models with their papers and settings."""
    if name is None:
        for failure in load_all_plugins():
            note(failure, style="yellow")
    chosen = [model_info(name)] if name else list(MODELS.values())
    if as_json:
        print_json({info.name: _describe(info) for info in chosen})
    elif name:
        out.print(": ".join(filter(None, (chosen[0].title, chosen[0].paper))) + "\n")
        _print_settings("Model setting", chosen[0].settings)
        _print_settings("Training setting", TrainingSettings)
        out.print("A preset may replace these defaults. Change any with --set name=value.")
    else:
        table = simple_table("Name", "Baskets", "Paper, and settings")
        table.columns[0].no_wrap = True
        for info in chosen:
            lines = (info.paper, ", ".join(info.settings.model_fields))
            about = "".join(f"{line}\n" for line in lines if line)
            table.add_row(info.name, "yes" if info.serves_baskets else "no", about)
        out.print(table)
        out.print("`tvdiff-pyg models NAME` explains a model's settings.")


def _describe(info: ModelInfo) -> dict[str, Any]:
    return {
        "title": info.title,
        "paper": info.paper,
        "serves_baskets": info.serves_baskets,
        "closed_form": info.closed_form,
        "settings": info.settings().model_dump(mode="json"),
    }


def _print_settings(heading: str, group: type[Settings]) -> None:
    table = simple_table(heading, "Default", "Meaning")
    for name, field in group.model_fields.items():
        meaning = field.description or ""
        if get_origin(field.annotation) is Literal:
            meaning += f" One of: {', '.join(map(str, get_args(field.annotation)))}."
        table.add_row(name, "" if field.default is None else str(field.default), meaning)
    if table.row_count:
        out.print(table)
        out.print()
