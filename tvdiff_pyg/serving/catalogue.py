"""The catalogue's columns, as filters read them."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.vocabulary import Ids, as_texts
from tvdiff_pyg.text import clean, listed, quoted

_VALUES_SHOWN = 5


class Column:
    """Each item's values in one column. A value is only ever compared, as text."""

    def __init__(self, name: str, values: list[list[str]]) -> None:
        self.name, self.values = name, values

    @cached_property
    def items_by_value(self) -> dict[str, list[int]]:
        items = defaultdict(list)
        for item, values in enumerate(self.values):
            for value in values:
                items[value].append(item)
        return dict(items)

    def items_with(self, wanted: Ids) -> list[int]:
        """The items that have any of these values, with a warning about a value that none has."""
        values, index = dict.fromkeys(as_texts(wanted)), self.items_by_value
        if absent := [value for value in values if value not in index]:
            known = f" Its values include {listed(list(index), _VALUES_SHOWN)}." * bool(index)
            warn(f"No item has {listed(absent)} in column {quoted(self.name)}.{known}")
        return [item for value in values for item in index.get(value, ())]


class Catalogue:
    """A run's columns by name. A run that was trained with no catalogue has none."""

    def __init__(self, columns: Mapping[str, list[list[str]]] | None) -> None:
        self._columns = {
            clean(name): Column(name, values) for name, values in (columns or {}).items()
        }

    def column(self, name: str) -> Column:
        if not self._columns:
            raise ServingError(
                f"This run has no catalogue, and so no column {quoted(str(name))}. Train it with "
                f"{option('items')} and a file of the items' columns."
            )
        if (column := self._columns.get(clean(str(name)))) is None:
            raise ServingError(
                f"The run's catalogue has no column {quoted(str(name))}. Its columns are "
                f"{listed(list(self._columns))}."
            )
        return column
