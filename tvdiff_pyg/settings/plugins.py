"""Importing outside models. Only the user and installed packages name what is imported."""

import os
import sys
import traceback
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from tvdiff_pyg.errors import SettingsError, TVDiffError

VARIABLE = "TVDIFF_PLUGINS"
ENTRY_POINT_GROUP = "tvdiff_pyg.models"

OUTSIDE_MODELS: dict[str, type] = {}
"""The classes that were registered from outside the library, by name."""
_plugin_of: dict[str, str] = {}


def named_plugins() -> list[str]:
    """The files and modules in ``TVDIFF_PLUGINS``, which are separated as in ``PATH``."""
    return [plugin for plugin in os.environ.get(VARIABLE, "").split(os.pathsep) if plugin]


def plugin_flags() -> list[str]:
    """The named plugins as arguments, for a command that the user is advised to run."""
    return [word for plugin in named_plugins() for word in ("--plugin", plugin)]


def installed_plugins() -> EntryPoints:
    return entry_points(group=ENTRY_POINT_GROUP)


def load_plugin(plugin: str) -> None:
    """Import a ``.py`` file or a module that registers models. A second call does nothing."""
    is_file, before = plugin.endswith(".py"), dict(OUTSIDE_MODELS)
    if is_file and not Path(plugin).is_file():
        raise SettingsError(f"The plugin {plugin} is not a file.")
    try:
        with redirect_stdout(sys.stderr):  # What a plugin prints must not spoil a JSON result.
            module = _import_file(Path(plugin).resolve()) if is_file else import_module(plugin)
    except (Exception, SystemExit) as error:
        raise SettingsError(f"Cannot load the plugin {plugin}. {_cause(error, plugin)}") from error
    new = [name for name, model in OUTSIDE_MODELS.items() if before.get(name) is not model]
    _plugin_of.update(dict.fromkeys(new, str(module.__file__) if is_file else plugin))
    if not new and not _offers_a_model(module):
        raise SettingsError(
            f"The plugin {plugin} registers no model. Decorate a subclass of Model with "
            '@register_model("name"), at the top level of its file.'
        )


def load_all_plugins() -> list[str]:
    """Import the named and the installed plugins. Returns why installed ones failed, if any did."""
    for plugin in named_plugins():
        load_plugin(plugin)
    failures = []
    for entry in installed_plugins():
        try:
            load_plugin(entry.module)
        except SettingsError as error:
            failures.append(f"The installed entry point {entry.name!r} is broken. {error}")
    return failures


def plugin_of(model: str) -> str | None:
    """What another process must load to know a model. None if it is built in or has no file."""
    if model not in OUTSIDE_MODELS:
        return None
    module = OUTSIDE_MODELS[model].__module__
    in_package = getattr(sys.modules.get(module), "__package__", None) and module != "__main__"
    return _plugin_of.get(model) or (module if in_package else file_of(module))


def file_of(module: str) -> str | None:
    """A loaded module's source file. A notebook has none."""
    file = str(getattr(sys.modules.get(module), "__file__", None))
    return os.path.realpath(file) if file.endswith(".py") else None


def _import_file(path: Path) -> ModuleType:
    if module := _module_in(path):
        return module
    # The file's own name could hide another module, as a plugin called random.py would.
    name = f"tvdiff_plugin_{len(sys.modules)}_{path.stem.replace('.', '_')}"
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # Like a script, it may import the files beside it.
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _module_in(path: Path) -> ModuleType | None:
    """The module of that file, if an earlier import of it registered a model."""
    for name, model in OUTSIDE_MODELS.items():
        if str(path) in (_plugin_of.get(name), file_of(model.__module__)):
            return sys.modules[model.__module__]
    return None


def _offers_a_model(module: ModuleType) -> bool:
    return any(
        _plugin_of.get(name) == module.__name__
        or f"{model.__module__}.".startswith(f"{module.__name__}.")
        or any(value is model for value in vars(module).values())
        for name, model in OUTSIDE_MODELS.items()
    )


def _cause(error: BaseException, plugin: str) -> str:
    """The error, and the line of the plugin that led to it."""
    if isinstance(error, TVDiffError):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and f"{plugin}.".startswith(f"{error.name}."):
        return "No such module is installed. To load a file, give its path, which ends in .py."
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
