"""Keeps PyG from warning, as it is imported, about its own use of ``torch.jit.script``.

Many modules may be the first to import PyG, and importing it here would load torch. So this waits
for that import, and filters the one warning only while it runs.
"""

import re
import sys
import warnings
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import cast

_MESSAGE = re.compile(r"`torch\.jit\.script` is (deprecated|not supported)")
_FILTER = ("ignore", _MESSAGE, Warning, None, 0)


def quiet_pyg_import() -> None:
    """Have a later ``import torch_geometric`` run without the warning."""
    if "torch_geometric" not in sys.modules:
        sys.meta_path.insert(0, _QuietFinder())


class _QuietFinder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "torch_geometric" else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = _QuietLoader(name, spec.loader.path)
        return spec


class _QuietLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        # `catch_warnings` would also discard the filters that torch and NumPy add as they load.
        filters = cast(list[object], warnings.filters)
        filters.insert(0, _FILTER)
        try:
            super().exec_module(module)
        finally:
            filters[:] = [entry for entry in filters if entry is not _FILTER]
