"""Importing plugins. Only the user and installed packages name what is imported."""

import os
import re
import sys
import traceback
from collections.abc import Collection
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from tvdiff_pyg.errors import SettingsError, TVDiffError
from tvdiff_pyg.options import option, spells_flags

VARIABLE = "TVDIFF_PLUGINS"
ENTRY_POINT_GROUP = "tvdiff_pyg.models"

OUTSIDE_MODELS: dict[str, type] = {}
"""The classes that were registered from outside the library, by name."""
OUTSIDE_SIGNALS: dict[str, type] = {}
OUTSIDE_METRICS: dict[str, type] = {}
_plugin_of: dict[type, str] = {}


def enter(table: dict[str, type], noun: str, name: str, new: type, taken: Collection[str]) -> None:
    """Put a class in its table. It may replace itself, as when a notebook's cell is run again."""
    owner = table.get(name, new)
    if name in taken or _place(owner) != _place(new):
        taker = f"a built-in {noun}" if name in taken else _place(owner)
        raise SettingsError(f"The {noun} name {name!r} is taken by {taker}. Choose another.")
    table[name] = new


def require_word(noun: str, name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"[a-z]\w*", name, re.ASCII)):
        raise SettingsError(
            f'register_{noun} takes a name in lower case, as in @register_{noun}("my_{noun}").'
        )


def how_to_load() -> str:
    if spells_flags():
        return f"give {option('plugin')} with the file or module that registers it"
    return "first import the module that registers it"


def named_plugins() -> list[str]:
    """The files and modules in ``TVDIFF_PLUGINS``, which are separated as in ``PATH``."""
    return [plugin for plugin in os.environ.get(VARIABLE, "").split(os.pathsep) if plugin]


def plugin_flags() -> list[str]:
    """The named plugins as arguments, for a command that the user is advised to run."""
    return [word for plugin in named_plugins() for word in ("--plugin", plugin)]


def installed_plugins() -> EntryPoints:
    return entry_points(group=ENTRY_POINT_GROUP)


def load_plugin(plugin: str) -> None:
    """Import a ``.py`` file or a module that registers something. A second call does nothing."""
    is_file, before = plugin.endswith(".py"), _registered()
    if is_file and not Path(plugin).is_file():
        raise SettingsError(f"The plugin {plugin} is not a file.")
    try:
        with redirect_stdout(sys.stderr):  # What a plugin prints must not spoil a JSON result.
            module = _import_file(Path(plugin).resolve()) if is_file else import_module(plugin)
    except (Exception, SystemExit) as error:
        raise SettingsError(f"Cannot load the plugin {plugin}. {_cause(error, plugin)}") from error
    new = [each for each in _registered() if each not in before]
    _plugin_of.update(dict.fromkeys(new, str(module.__file__) if is_file else plugin))
    if not new and not _offers_a_class(module):
        raise SettingsError(
            f"The plugin {plugin} registers no model, signal or metric. Decorate a class with "
            '@register_model("name") or its like, at the top level of its file.'
        )


def load_named_plugins() -> None:
    for plugin in named_plugins():
        load_plugin(plugin)


def load_all_plugins() -> list[str]:
    """Import the named and the installed plugins. Returns why installed ones failed, if any did."""
    load_named_plugins()
    failures = []
    for entry in installed_plugins():
        try:
            load_plugin(entry.module)
        except SettingsError as error:
            failures.append(f"The installed entry point {entry.name!r} is broken. {error}")
    return failures


def loaded_plugins() -> list[str]:
    """What another process must load to know what this one does. A notebook's class has none."""
    return [*dict.fromkeys(filter(None, map(_source, _registered())))]


def _registered() -> list[type]:
    return [*OUTSIDE_MODELS.values(), *OUTSIDE_SIGNALS.values(), *OUTSIDE_METRICS.values()]


def _source(each: type) -> str | None:
    module = each.__module__
    in_package = getattr(sys.modules.get(module), "__package__", None) and module != "__main__"
    return _plugin_of.get(each) or (module if in_package else _file_of(module))


def _place(each: type) -> str:
    return f"{each.__qualname__} in {_file_of(each.__module__) or each.__module__}"


def _file_of(module: str) -> str | None:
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
    """The module of that file, if an earlier import of it registered something."""
    for each in _registered():
        if str(path) in (_plugin_of.get(each), _file_of(each.__module__)):
            return sys.modules[each.__module__]
    return None


def _offers_a_class(module: ModuleType) -> bool:
    return any(
        _plugin_of.get(each) == module.__name__
        or f"{each.__module__}.".startswith(f"{module.__name__}.")
        or any(value is each for value in vars(module).values())
        for each in _registered()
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
