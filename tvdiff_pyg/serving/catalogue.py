"""The catalogue's columns, as rules read them."""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.vocabulary import Mask, as_list, as_text
from tvdiff_pyg.text import clean, listed, quoted

_RANGES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})?(\.[0-9]+)?")  # 007 and long numbers are codes.
_VALUES_SHOWN = 5


class Column:
    """Each item's values in one column, as text and, where they are that, as numbers."""

    def __init__(self, name: str, values: list[list[str]], numbers: Any = None) -> None:
        self.name, self.values, self._numbers = name, values, numbers

    def matching(self, wanted: Any) -> Mask:
        """The items that have one of some values, or that pass each of ``{operator: values}``."""
        passed = np.ones(len(self.values), bool)
        for sign, values in (wanted if isinstance(wanted, Mapping) else {"=": wanted}).items():
            if sign in _RANGES:
                for bound in as_list(values):
                    passed &= self._within(sign, bound)
            elif sign in ("=", "!="):
                having = np.zeros_like(passed)
                having[self.items_with(values)] = True
                passed &= having if sign == "=" else ~having
            else:
                known = ", ".join(["=", "!=", *_RANGES])
                raise SettingsError(f"Unknown comparison {quoted(str(sign))}. Use one of {known}.")
        return passed

    def items_with(self, wanted: Any) -> NDArray[np.intp]:
        """The items that have any of these values, with a warning about a value that none has.

        Text that a cell spells is that text alone. Otherwise 8.5 is 8.50, and true is True or yes.
        """
        found, absent = [np.empty(0, np.intp)], []
        for value in dict.fromkeys(as_list(wanted)):
            text = as_text(value)
            items = self.by_text.get(text)
            if items is None or not isinstance(value, str):
                items = self._by_number.get(_as_number(text), items)
            if items is None:
                absent.append(text)
            else:
                found.append(items)
        if absent:
            shown = listed(list(self.by_text), _VALUES_SHOWN)
            known = f" Its values include {shown}." * bool(shown)
            warn(f"No item has {listed(absent)} in column {quoted(self.name)}.{known}")
        return np.concatenate(found)

    @cached_property
    def by_text(self) -> dict[str, NDArray[np.intp]]:
        items = defaultdict(list)
        for item, values in enumerate(self.values):
            for value in values:
                items[value].append(item)
        return {value: np.array(own, np.intp) for value, own in items.items()}

    def _within(self, sign: str, bound: Any) -> Mask:
        try:
            number = float(as_text(bound))
        except ValueError:
            number = math.nan
        if math.isnan(number):
            raise SettingsError(f"{self.name}{sign} needs a number; got {quoted(as_text(bound))}.")
        items, numbers = self._numbered
        if not len(items):
            raise ServingError(
                f"Column {quoted(self.name)} holds no numbers, so {sign} cannot compare it. If "
                f"they are numbers, name it in {option('number_cols')} when you train."
            )
        within = np.zeros(len(self.values), bool)
        within[items[_RANGES[sign](numbers, number)]] = True
        return within

    @cached_property
    def _numbered(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Items, each with a number of its own. One with a list of sizes comes for each size."""
        if self._numbers is None:
            items = np.repeat(np.arange(len(self.values)), list(map(len, self.values)))
            numbers = np.array([_as_number(text) for own in self.values for text in own])
        else:
            items, numbers = np.arange(len(self.values)), np.array(self._numbers, float)
        return items[~np.isnan(numbers)], numbers[~np.isnan(numbers)]

    @cached_property
    def _by_number(self) -> dict[float, NDArray[np.intp]]:
        items, numbers = self._numbered
        order = numbers.argsort(kind="stable")
        distinct, starts = np.unique(numbers[order], return_index=True)
        return dict(zip(distinct.tolist(), np.split(items[order], starts)[1:], strict=True))


class CatalogueColumns:
    """A run's columns by name. A run that was trained with no catalogue has none."""

    def __init__(self, ids: Ids) -> None:
        self._columns = {
            clean(name): Column(name, values, (ids.numbers or {}).get(name))
            for name, values in (ids.catalogue or {}).items()
        }

    def column(self, name: str) -> Column:
        if not self._columns:
            raise ServingError(
                f"This run has no catalogue, and so no column {quoted(str(name))}. Train it with "
                f"{option('items')} and a file of the items' columns."
            )
        if (column := self._columns.get(as_text(name))) is None:
            raise ServingError(
                f"The run's catalogue has no column {quoted(str(name))}. Its columns are "
                f"{listed(list(self._columns))}."
            )
        return column


def _as_number(text: str) -> float:
    if text[-1:].isdecimal() and _NUMBER.fullmatch(text):
        return float(text)
    return _TRUTH.get(text.casefold(), math.nan)
