"""Numbers from text, with no silent guess where a value can be read in two ways."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import lru_cache, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files.cells import Cells, Distinct, PlainForm, chosen
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.text import clean, quoted

Floats = NDArray[np.float64]
Parser = Callable[[str], float]
RowOf = Callable[[str], int]
"""The number of the first row that has a text."""

_MISSING = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"}
_ZERO_DATE = re.compile(r"0+([-/.]0+){2}([ t][0:.+z ]*)?")
"""What MySQL and others write for no date."""
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_LABELS = (-1, 0, 1)
_LARGEST = 1e25
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}
_WHOLE = PlainForm(r"\d{1,19}", lambda texts: texts.cast("float64").to_numpy(), most_digits=19)
_DECIMAL = _WHOLE._replace(pattern=r"\d{1,19}(\.\d{1,19})?")


class ParsedColumn:
    """Reads a column in every way at once, and gives up a way at the first value that it fails.

    So one 31/01/2024 settles 01/02/2024, and one 4,5 settles 1,234, wherever they stand.
    """

    def __init__(self, parsers: Sequence[Parser], advice: str) -> None:
        self.where, self._advice = "", advice
        self.parsers = list(parsers)
        """The ways that remain."""
        self._blocks: list[dict[Parser, Floats]] = []
        self._doubt: DataError | None = None
        self._has_values = False

    def fork(self) -> Self:
        """A copy to which rows can be added on trial."""
        other = copy(self)
        other._blocks = self._blocks.copy()
        return other

    def add(self, row_numbers: Sequence[int], cells: Cells) -> None:
        form = self._plain_form() if self._has_values else None
        plain = form.read(cells) if form else np.full(len(cells), np.nan)
        is_other = np.isnan(plain)
        others = Distinct.of(chosen(cells, is_other))

        def row_of(text: str) -> int:
            return row_numbers[int(np.flatnonzero(is_other)[others.first_row(text)])]

        by_values: dict[bytes, Floats] = {}  # ways that agree share one array
        block = {}
        for parser, values in self._parse(others.texts, row_of).items():
            if (key := values.tobytes()) not in by_values:
                by_values[key] = plain.copy()
                by_values[key][is_other] = values[others.codes]
            block[parser] = by_values[key]
        self._blocks.append(block)

    def finish(self, outcome: Callable[[Floats], NDArray[np.generic]]) -> Floats:
        """The values, NaN where missing. Ways that remain must agree on the ``outcome``."""
        ways = (np.concatenate([block[way] for block in self._blocks]) for way in self.parsers)
        first = next(ways)
        if self._doubt and any((outcome(first) != outcome(other)).any() for other in ways):
            raise self._doubt
        return first

    def _plain_form(self) -> PlainForm | None:
        """One that every remaining way reads alike."""
        if {*self.parsers} <= {NUMBER_PARSERS["."], _any_number}:
            return _DECIMAL
        return _WHOLE if {*self.parsers} <= {*NUMBER_PARSERS.values()} else None

    def _parse(self, texts: list[str], row_of: RowOf) -> dict[Parser, Floats]:
        """Each remaining way's values of these distinct texts."""
        present = [text for text in texts if not is_missing(text)]
        readings, furthest = {}, 0
        for parser in self.parsers:
            values: dict[str, float] = {}
            try:
                for text in present:
                    values[text] = parser(text.strip())
            except (ValueError, OverflowError):
                furthest = max(furthest, len(values))
            else:
                readings[parser] = np.array([values.get(text, math.nan) for text in texts], float)
        self.parsers = list(readings)
        if not readings:
            text = present[furthest]
            advice = "Mend it, or empty it to drop its row."
            if not furthest and not self._has_values:  # else the others are read as they stand
                advice = f"{self._advice} If only this one is odd, mend it."
            raise self._error(row_of(text), text, f"cannot be read. {advice}")
        self._has_values |= bool(present)

        differing = np.flatnonzero(np.ptp(list(readings.values()), axis=0) > 0)
        if self._doubt is None and len(differing):
            text, fault = texts[differing[0]], f"can be read in more than one way. {self._advice}"
            self._doubt = self._error(row_of(text), text, fault)
        return readings

    def _error(self, row_number: int, text: str, fault: str) -> DataError:
        return DataError(f"In row {row_number:,}, {self.where}: {quoted(text)} {fault}")


class LabelColumn(ParsedColumn):
    """Marks positive and negative examples if it holds only 1 and 0 or -1, and else nothing."""

    def __init__(self) -> None:
        super().__init__([lambda text: _LABELS.index(_any_number(text)) - 1], advice="")

    def add(self, row_numbers: Sequence[int], cells: Cells) -> None:
        if self.parsers:
            with suppress(DataError):
                super().add(row_numbers, cells)

    def labels(self) -> Floats | None:
        return self.finish(np.sign) if self.parsers else None


class EventColumn(ParsedColumn):
    """Numbers the kinds of event."""

    def __init__(self) -> None:
        super().__init__([float], advice="")
        self.kinds: dict[str, int] = {}

    def _parse(self, texts: list[str], row_of: RowOf) -> dict[Parser, Floats]:
        kinds = self.kinds
        numbers = [kinds.setdefault(k, len(kinds)) if k else math.nan for k in map(clean, texts)]
        return {float: np.array(numbers, float)}


def count_column(decimal: str | None, sep: str | None) -> ParsedColumn:
    """For a column that nobody asked for, and so is never refused: text that is no number is 1."""

    def count(text: str) -> float:
        for mark in decimal or (",." if sep == ";" else ".,"):
            with suppress(ValueError):
                return parse_number(text, mark)
        return 1.0

    return ParsedColumn([count], advice="")


def rating_column(
    decimal: str | None,
    sep: str | None,
    rule: str = "Ratings must be numbers",
    setting: str = "rating_col",
) -> ParsedColumn:
    parsers: list[Parser] = [NUMBER_PARSERS[mark] for mark in decimal or ".,"]
    if decimal is None and sep != ";":
        # Only a file with semicolons is likely to mean a thousand by 1.000.
        parsers[1] = _any_number
    advice = (
        f"{rule}: name their decimal mark with {option('decimal', '.')} or "
        f"{option('decimal', ',')}, or another column with {option(setting)}."
    )
    return ParsedColumn(parsers, advice)


def weight_column(decimal: str | None, sep: str | None) -> ParsedColumn:
    return rating_column(decimal, sep, "Weights must be finite numbers", "weight_col")


def single_precision(numbers: Floats, where: str) -> NDArray[np.float32]:
    """Refuses a number that is infinite, or so large that a sum of such numbers would be."""
    if (huge := numbers[np.abs(numbers) > _LARGEST]).size:
        raise DataError(f"The number {huge[0]:g} in {where} is too large. Mend it, or empty it.")
    return numbers.astype(np.float32)


def is_missing(text: str) -> bool:
    word = text.strip().lower()
    return word in _MISSING or (word[0] == "0" and bool(_ZERO_DATE.fullmatch(word)))


def sign(text: str) -> int:
    """-1, 0 or 1. Text that is no number counts as positive."""
    if text[:1] in "123456789" and not text.endswith("-"):  # spares parsing nearly every value
        return 1
    try:
        return int(np.sign(_any_number(text.strip())))
    except ValueError:
        return 1


def _any_number(text: str) -> float:
    return parse_number(text, "," if "," in text else ".")


def parse_number(text: str, mark: str) -> float:
    """A finite number as spreadsheets write it, given its decimal mark."""
    number = float(text if text.isdecimal() else _plain_number(text, mark))
    if not math.isfinite(number):
        raise ValueError(text)
    return number


NUMBER_PARSERS: dict[str, Parser] = {mark: partial(parse_number, mark=mark) for mark in ".,"}


@lru_cache(maxsize=4096)
def _plain_number(text: str, mark: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-")
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", _TRUTH.get(text, text))  # accountants' (5), 5-
    if not _NUMBERS[mark].fullmatch(text):
        raise ValueError(text)
    return re.sub(rf"[^-+\de{mark}]", "", text).replace(mark, ".")
