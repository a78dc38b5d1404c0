"""The table of model names."""

import ast
from functools import cache
from importlib import import_module
from importlib.resources import files

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings.base import unknown
from tvdiff_pyg.settings.info import ModelInfo
from tvdiff_pyg.settings.plugins import how_to_load, load_all_plugins


@cache
def built_in_modules() -> dict[str, str]:
    """The module of each built-in model, by the name of its class."""
    source = (files("tvdiff_pyg") / "models" / "builtin.py").read_bytes()
    imports = (line for line in ast.parse(source).body if isinstance(line, ast.ImportFrom))
    return {line.names[0].name: str(line.module) for line in imports}


@cache
def built_in_models() -> dict[str, ModelInfo]:
    folders = (module.rpartition(".")[0] for module in built_in_modules().values())
    infos: list[ModelInfo] = [import_module(f"{folder}.settings").INFO for folder in folders]
    return {info.name: info for info in infos}


@cache
def model_table() -> dict[str, ModelInfo]:
    """The built-in models, and after them those that have been registered so far."""
    return dict(built_in_models())


def model_info(name: str) -> ModelInfo:
    """Look a model up by its command-line name.

    Before a name is refused, every plugin is loaded. The name never decides what is imported.
    """
    table = model_table()
    failures = [] if name in table else load_all_plugins()
    if name not in table:
        advice = f"For an outside model, {how_to_load()}."
        sentences = (unknown("model", name, table), advice, *failures)
        raise SettingsError(" ".join(map(str, sentences)))
    return table[name]
