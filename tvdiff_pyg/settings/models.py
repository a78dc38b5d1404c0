"""The table of model names."""

import ast
from functools import cache
from importlib import import_module
from importlib.resources import files

from tvdiff_pyg.settings.base import unknown
from tvdiff_pyg.settings.info import ModelInfo


@cache
def built_in_modules() -> dict[str, str]:
    """The module of each built-in model, by the name of its class."""
    source = (files("tvdiff_pyg") / "models" / "builtin.py").read_bytes()
    imports = (line for line in ast.parse(source).body if isinstance(line, ast.ImportFrom))
    return {line.names[0].name: str(line.module) for line in imports}


@cache
def model_table() -> dict[str, ModelInfo]:
    """The built-in models, and after them those that have been registered."""
    folders = (module.rpartition(".")[0] for module in built_in_modules().values())
    infos: list[ModelInfo] = [import_module(f"{folder}.settings").INFO for folder in folders]
    return {info.name: info for info in infos}


def model_info(name: str) -> ModelInfo:
    """Look a model up by its command-line name."""
    if name not in model_table():
        raise unknown("model", name, model_table())
    return model_table()[name]
