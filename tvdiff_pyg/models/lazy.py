"""Exports that are imported on first use, so that a model's settings load without torch."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from tvdiff_pyg.settings.models import built_in_modules


def lazy_exports(
    package: str, others: Mapping[str, str] | None = None
) -> tuple[list[str], Callable[[str], Any]]:
    """A package's ``__all__`` and ``__getattr__``.

    They offer the built-in models inside the package, and ``others``, given with their modules.
    """
    modules = {
        name: module for name, module in built_in_modules().items() if module.startswith(package)
    } | dict(others or {})

    def get(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name]), name)

    return sorted(modules), get
