"""Numbers from text, with no silent guess where a value can be read in two ways."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files.table import clean, listed, quoted
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option

Floats = NDArray[np.float64]
Parser = Callable[[str], float]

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


class ParsedColumn:
    """Reads a column in every way at once, and gives up a way at the first value that it fails.

    So one 31/01/2024 settles 01/02/2024, and one 4,5 settles 1,234, wherever they stand.
    """

    def __init__(self, parsers: Sequence[Parser], advice: str) -> None:
        self.where, self._advice = "", advice
        self._readings: dict[Parser, list[Floats]] = {parser: [] for parser in parsers}
        self._doubt: DataError | None = None
        self._has_values = False

    def add(self, row_numbers: Sequence[int], texts: Sequence[str]) -> None:
        is_whole = all(map(str.isdecimal, texts)) and max(map(len, texts), default=0) < 20
        if is_whole and self._readings.keys() <= {*NUMBER_PARSERS.values()}:
            numbers = np.array(texts, dtype=np.float64)  # Unix times, at a fraction of the cost
            for blocks in self._readings.values():
                blocks.append(numbers)
            self._has_values |= bool(texts)
            return

        present = [text for text in dict.fromkeys(texts) if not is_missing(text)]
        furthest = 0
        for parser, blocks in list(self._readings.items()):
            values: dict[str, float] = {}
            try:
                for text in present:
                    values[text] = parser(text.strip())
            except (ValueError, OverflowError):
                del self._readings[parser]
                furthest = max(furthest, len(values))
            else:
                blocks.append(np.array([values.get(text, math.nan) for text in texts]))
        if not self._readings:
            text = present[furthest]
            advice = "Mend it, or empty it to drop its row."
            if not furthest and not self._has_values:  # else the others are read as they stand
                advice = f"{self._advice} If only this one is odd, mend it."
            raise self._error(row_numbers[texts.index(text)], text, f"cannot be read. {advice}")
        self._has_values |= bool(present)

        latest = [blocks[-1] for blocks in self._readings.values()]
        differing = np.flatnonzero(np.ptp(latest, axis=0) > 0)
        if self._doubt is None and len(differing):
            fault = f"can be read in more than one way. {self._advice}"
            self._doubt = self._error(row_numbers[differing[0]], texts[differing[0]], fault)

    def finish(self, outcome: Callable[[Floats], NDArray[np.generic]]) -> Floats:
        """The values, NaN where missing. Ways that remain must agree on the ``outcome``."""
        first, *others = (np.concatenate(blocks) for blocks in self._readings.values())
        if self._doubt and any((outcome(first) != outcome(other)).any() for other in others):
            raise self._doubt
        return first

    def _error(self, row_number: int, text: str, fault: str) -> DataError:
        return DataError(f"In row {row_number:,}, {self.where}: {quoted(text)} {fault}")


class LabelColumn(ParsedColumn):
    """Marks positive and negative examples if it holds only 1 and 0 or -1, and else nothing."""

    def __init__(self) -> None:
        super().__init__([lambda text: _LABELS.index(_any_number(text)) - 1], advice="")

    def add(self, row_numbers: Sequence[int], texts: Sequence[str]) -> None:
        if self._readings:
            with suppress(DataError):
                super().add(row_numbers, texts)

    def labels(self) -> Floats | None:
        return self.finish(np.sign) if self._readings else None


class EventColumn(ParsedColumn):
    """Each row's weight, by the kind of its event."""

    def __init__(self, weights: dict[str, float]) -> None:
        self._weights = {clean(event): weight for event, weight in weights.items()}
        super().__init__([self._weights.__getitem__], advice="")

    def add(self, row_numbers: Sequence[int], texts: Sequence[str]) -> None:
        weights = {}
        for text in dict.fromkeys(texts):
            if (event := clean(text)) and event not in self._weights:
                fault = (
                    f"is not among the events, {listed(list(self._weights))}. Give it a weight in "
                    f"{option('event_weights')}, or 0 to leave its rows out."
                )
                raise self._error(row_numbers[texts.index(text)], text, fault)
            weights[text] = self._weights.get(event, math.nan)
        for blocks in self._readings.values():
            blocks.append(np.array([weights[text] for text in texts]))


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
