"""Giving a model the name by which every command finds it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.models.base import Model
from tvdiff_pyg.settings import ModelInfo, ModelSettings, model_info
from tvdiff_pyg.settings.checks import check_info
from tvdiff_pyg.settings.models import built_in_models, built_in_modules, model_table
from tvdiff_pyg.settings.plugins import OUTSIDE_MODELS, file_of

ModelClassT = TypeVar("ModelClassT", bound=type[Model[Any]])


class _Classes(dict[str, type[Model[Any]]]):
    def __missing__(self, name: str) -> type[Model[Any]]:
        model_info(name)  # It loads the plugins, or says why the name is unknown.
        if name not in self:
            import_module(
                dict(zip(built_in_models(), built_in_modules().values(), strict=True))[name]
            )
        return self[name]


MODELS: dict[str, type[Model[Any]]] = _Classes()
"""Each model's class, by its name. A built-in model is imported when it is first asked for."""


def register_model(name: str | ModelInfo) -> Callable[[ModelClassT], ModelClassT]:
    """A class decorator that offers a :class:`Model` to every command, and to ``Recommender``.

    The class needs only :meth:`~Model.scorer`. Its ``settings_class``, ``presets`` and
    ``search_space`` come with it::

        @register_model("mine")
        class Mine(Model):
            def scorer(self): ...

    Args:
        name: What ``--model`` calls it. A built-in model gives its whole :class:`ModelInfo`
            instead, which it keeps in a module that loads no torch.

    Raises:
        SettingsError: The name belongs to another model, or the class describes itself wrongly.
    """
    if not isinstance(name, str | ModelInfo):
        raise SettingsError('register_model takes a name, as in @register_model("mine").')

    def register(model: ModelClassT) -> ModelClassT:
        _check_class(model)
        info = name if isinstance(name, ModelInfo) else _info_from_class(name, model)
        # On the class, so that a subclass inherits them.
        model.settings_class, model.serves_baskets = info.settings, info.serves_baskets
        model.presets, model.search_space = info.presets, info.search_space
        if info is not built_in_models().get(info.name):
            check_info(info)
            _require_free(info.name, model)
            OUTSIDE_MODELS[info.name] = model
        model_table()[info.name], MODELS[info.name] = info, model
        return model

    return register


def _check_class(model: Any) -> None:
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise SettingsError(f"{model!r} is not a subclass of tvdiff_pyg.models.Model.")
    if model.scorer is Model.scorer:
        raise SettingsError(f"{model.__name__} has no scorer(), which every model needs.")
    settings = model.settings_class
    if not (isinstance(settings, type) and issubclass(settings, ModelSettings)):
        raise SettingsError(
            f"{model.__name__}'s settings_class is not a subclass of "
            "tvdiff_pyg.settings.ModelSettings."
        )


def _info_from_class(name: str, model: type[Model[Any]]) -> ModelInfo:
    # What has no class attribute comes from the nearest registered base.
    known = {registered: model_table()[other] for other, registered in MODELS.items()}
    base = next((known[base] for base in model.__mro__[1:] if base in known), None)
    same_search = base and base.search_space is model.search_space
    return ModelInfo(
        name=name,
        title=model.title or name,
        paper=model.paper,
        settings=model.settings_class,
        serves_baskets=model.serves_baskets,
        presets=model.presets,
        search_space=model.search_space,
        search_space_when=base.search_space_when if base and same_search else {},
        has_stages=model.stages is not Model.stages,
        needs=base.needs if base else None,
        extra=base.extra if base else None,
    )


def _require_free(name: str, model: type) -> None:
    """A class may replace itself, as when a notebook's cell is run again."""
    owner = OUTSIDE_MODELS.get(name, model)
    if name in built_in_models() or _place(owner) != _place(model):
        taker = "a built-in model" if name in built_in_models() else _place(owner)
        raise SettingsError(f"The model name {name!r} is taken by {taker}. Choose another.")


def _place(model: type) -> str:
    return f"{model.__qualname__} in {file_of(model.__module__) or model.__module__}"
