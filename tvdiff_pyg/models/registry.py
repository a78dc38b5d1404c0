"""Giving a model the name by which every command finds it."""

from collections.abc import Callable
from typing import Any, TypeVar

from tvdiff_pyg.models.base import Model
from tvdiff_pyg.settings.info import ModelInfo
from tvdiff_pyg.settings.models import model_table

ModelClassT = TypeVar("ModelClassT", bound=type[Model[Any]])

MODELS: dict[str, type[Model[Any]]] = {}


def register_model(info: ModelInfo) -> Callable[[ModelClassT], ModelClassT]:
    """A class decorator that enters a model in the tables."""

    def register(model: ModelClassT) -> ModelClassT:
        model_table()[info.name], MODELS[info.name] = info, model
        for name in model_table():  # Both tables keep one order, whatever was imported first.
            if name in MODELS:
                MODELS[name] = MODELS.pop(name)
        return model

    return register
