"""Giving a model the name by which every command finds it."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any, TypeVar

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.models.base import Model
from tvdiff_pyg.settings import ModelInfo, ModelSettings, model_info
from tvdiff_pyg.settings.checks import check_info
from tvdiff_pyg.settings.models import built_in_models, built_in_modules, model_table
from tvdiff_pyg.settings.plugins import OUTSIDE_MODELS, enter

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
    ``search_space`` come with it, and a subclass of a registered model inherits that one's::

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
        model.search_space = info.search_space
        if info is not built_in_models().get(info.name):
            check_info(info)
            enter(OUTSIDE_MODELS, "model", info.name, model, built_in_models())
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
    own: dict[str, Any] = {
        "name": name,
        "title": vars(model).get("title") or name,  # An inherited one would name two rows alike.
        "paper": model.paper,
        "settings": model.settings_class,
        "serves_baskets": model.serves_baskets,
        "search_space": model.search_space,
        "has_stages": model.stages is not Model.stages,
    }
    infos = {registered: model_table()[other] for other, registered in MODELS.items()}
    parent = next((base for base in model.__mro__[1:] if base in infos), None)
    if parent is None or not issubclass(model.settings_class, parent.settings_class):
        return ModelInfo(**own, presets=model.presets)
    base = infos[parent]
    return replace(
        base,
        **own,
        preset_titles={},
        preset_changes=base.preset_changes + (model.presets,) * (model.presets != parent.presets),
        search_space_when=base.search_space_when if base.search_space is model.search_space else {},
    )
