"""The built-in embedding models' classes, by their names."""

from tvdiff_pyg.models import table

MODELS = {
    name: model
    for name, model in table.MODELS.items()
    if model.__module__.startswith("tvdiff_pyg.models.embedding.")
}
