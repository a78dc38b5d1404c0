"""Numbers from text, with no silent guess where a value can be read in two ways."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files.distinct import TextColumn
from tvdiff_pyg.datasets.files.table import HALF_CHARACTER, Cells, as_mask
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.text import clean

Floats = NDArray[np.float64]
Parser = Callable[[str], float]

ERROR_CELLS = {"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!"}
"""What a spreadsheet shows where a formula failed."""
_MISSING = {"", "na", "n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-"}
_ZERO_DATE = re.compile(r"0+([-/.]0+){2}([ t][0:.+z ]*)?")
"""What MySQL and others write for no date."""
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_CURRENCY = re.compile(r"\s*([a-z]{0,2}[$£¥\u20a0-\u20c0]|usd|eur|gbp|chf)\s*")
_LARGEST = 1e25
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})"
        rf"([{mark}]\d*)?(e[-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


class PlainForm(NamedTuple):
    """A way to write values that leaves no doubt, so that Arrow can convert them in bulk."""

    zero: str
    """How it writes zero. That text is judged in place of all the others."""
    fits: Callable[[Cells], pa.Array]
    convert: Callable[[Cells], Floats] = lambda cells: cells.cast("float64").to_numpy()


def matching(pattern: str) -> Callable[[Cells], pa.Array]:
    return partial(pc.match_substring_regex, pattern=f"^({pattern})$")


NUMBER_FORMS = (
    PlainForm("0", lambda c: pc.and_(pc.ascii_is_decimal(c), pc.less(pc.binary_length(c), 20))),
    PlainForm("0.0", matching(r"\d{4,19}\.\d+|\d{1,3}\.(\d\d?|\d{4,})")),  # 1.234 may be 1,234
)


class ParsedColumn(TextColumn):
    """Reads a column in every way at once, and gives up a way at the first value that it fails.

    So one 31/01/2024 settles 01/02/2024, and one 4,5 settles 1,234, wherever they stand. A row's
    value is that of its key, plus the part of the cell that Arrow has converted.
    """

    def __init__(
        self, parsers: Sequence[Parser], advice: str, forms: Sequence[PlainForm] = NUMBER_FORMS
    ) -> None:
        super().__init__()
        self._ways: dict[Parser, list[float]] = {parser: [] for parser in parsers}
        """The ways that remain, each with its value of every key."""
        self._forms, self._advice = forms, advice
        self._converted: list[Floats] = [np.empty(0)]
        self._doubt: DataError | None = None
        self._has_values = False

    def finish(self, outcome: Callable[[Floats], NDArray[np.generic]]) -> Floats:
        """The values, NaN where missing. Ways that remain must agree on the ``outcome``."""
        codes = self.codes()
        self._converted = [np.concatenate(self._converted)]
        ways = (np.array(values)[codes] + self._converted[0] for values in self._ways.values())
        first: Floats = next(ways)
        if self._doubt and any((outcome(first) != outcome(other)).any() for other in ways):
            raise self._doubt
        return first

    def keep(self, rows: NDArray[np.bool_]) -> None:
        super().keep(rows)
        self._converted = [np.concatenate(self._converted)[rows]]

    def _keys(self, cells: Cells) -> Cells:
        keys = pc.utf8_trim_whitespace(cells)
        converted, is_left = np.zeros(len(keys)), np.ones(len(keys), bool)
        for form in sorted(self._forms, key=lambda form: not form.fits(keys[:1]).true_count):
            if is_left.any() and (fits := is_left & as_mask(form.fits(keys))).any():
                with suppress(pa.ArrowInvalid):  # such as February 30, which a parser will name
                    converted[fits] = form.convert(keys.filter(fits))
                    keys, is_left = pc.if_else(fits, form.zero, keys), is_left & ~fits
        if is_left.any():
            others, converted[is_left] = self._split(keys.filter(is_left))
            keys = pc.replace_with_mask(keys, pa.array(is_left), others)
        self._converted.append(converted)
        return keys

    def _split(self, cells: Cells) -> tuple[Cells, Floats]:
        """The keys and the converted parts of cells that have no plain form."""
        return cells, np.zeros(len(cells))

    def _judge(self, keys: list[str]) -> None:
        is_present = [not self._is_missing(key) for key in keys]
        furthest = 0
        for parser in list(self._ways):
            values = []
            try:
                for key, present in zip(keys, is_present, strict=True):
                    values.append(parser(key) if present else math.nan)
                self._ways[parser] += values
            except (ValueError, OverflowError):
                furthest = max(furthest, len(values))
                del self._ways[parser]
        if not self._ways:
            key, advice = keys[furthest], "Mend it, or empty it to drop its row."
            if not self._has_values and not any(is_present[:furthest]):
                advice = f"{self._advise(key)} If only this one is odd, mend it."
            raise self._error(key, f"cannot be read. {advice}")
        self._has_values |= any(is_present)
        newest = [values[len(values) - len(keys) :] for values in self._ways.values()]
        if not self._doubt and len(differing := np.flatnonzero(np.ptp(newest, axis=0) > 0)):
            key = keys[differing[0]]
            self._doubt = self._error(key, f"can be read in more than one way. {self._advise(key)}")

    def _is_missing(self, key: str) -> bool:
        return is_missing(key)

    def _advise(self, key: str) -> str:
        return self._advice


class LabelColumn(ParsedColumn):
    """Marks positive and negative examples if it holds only 1 and 0 or -1, and else nothing."""

    def __init__(self) -> None:
        super().__init__([partial(_number_or, 2, ".,")], "", forms=())

    def labels(self) -> Floats | None:
        labels = self.finish(np.sign)
        return labels if np.isin(np.nan_to_num(labels), (-1, 0, 1)).all() else None


class EventColumn(ParsedColumn):
    """Numbers the kinds of event."""

    def __init__(self) -> None:
        kinds: dict[str, int] = {}
        super().__init__([lambda text: kinds.setdefault(clean(text), len(kinds))], "", forms=())
        self._kinds = kinds

    @property
    def kinds(self) -> dict[str, int]:
        self.codes()  # the last rows may not have been judged yet
        return self._kinds

    def _is_missing(self, key: str) -> bool:
        return not free_text(key)  # an event may well be called none


def count_column(decimal: str | None, sep: str | None) -> ParsedColumn:
    """For a column that nobody asked for, and so is never refused: text that is no number is 1."""
    marks = decimal or (",." if sep == ";" else ".,")
    return ParsedColumn([partial(_number_or, 1, marks)], "", NUMBER_FORMS[:1])


def rating_column(
    decimal: str | None,
    sep: str | None,
    rule: str = "Ratings must be numbers",
    setting: str = "rating_col",
) -> ParsedColumn:
    parsers: list[Parser] = [NUMBER_PARSERS[mark] for mark in decimal or ".,"]
    if decimal is None and sep != ";":
        # Only a file with semicolons is likely to mean a thousand by 1.000.
        parsers[1] = lambda text: parse_number(text, "," if "," in text else ".")
    advice = (
        f"{rule}: name their decimal mark with {option('decimal', '.')} or "
        f"{option('decimal', ',')}, or another column with {option(setting)}."
    )
    return ParsedColumn(parsers, advice)


def single_precision(numbers: Floats, where: str) -> NDArray[np.float32]:
    """Refuses a number that is infinite, or so large that a sum of such numbers would be."""
    if (huge := numbers[np.abs(numbers) > _LARGEST]).size:
        raise DataError(f"The number {huge[0]:g} in {where} is too large. Mend it, or empty it.")
    return numbers.astype(np.float32)


def is_missing(text: str) -> bool:
    word = text.strip().lower()
    return word in _MISSING or text in ERROR_CELLS or bool(_ZERO_DATE.fullmatch(word))


def free_text(cell: str) -> str:
    """A title or a feature as it is kept. Half of an emoji could be neither stored nor shown."""
    text = clean(cell).replace(HALF_CHARACTER, "?")
    return "" if text in ERROR_CELLS or text in ("NULL", "\\N") else text


def sign(text: str) -> int:
    """-1, 0 or 1. Text that is no number counts as positive."""
    if text[:1] in "123456789" and not text.endswith("-"):  # spares parsing nearly every value
        return 1
    return int(np.sign(_number_or(1, ".,", text.strip())))


def _number_or(default: float, marks: str, text: str) -> float:
    for mark in marks:
        with suppress(ValueError):
            return parse_number(text, mark)
    return default


def parse_number(text: str, mark: str) -> float:
    """A finite number or a price as spreadsheets write it, given its decimal mark."""
    plain = _CURRENCY.sub("", unicodedata.normalize("NFKC", text).lower().replace("−", "-"))
    plain = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", _TRUTH.get(plain, plain))  # accountants' (5)
    if not (plain.isdecimal() or _NUMBERS[mark].fullmatch(plain)):
        raise ValueError(text)
    number = float(re.sub(rf"[^-+\de{mark}]", "", plain).replace(mark, "."))
    if not math.isfinite(number):
        raise ValueError(text)
    return number


NUMBER_PARSERS: dict[str, Parser] = {mark: partial(parse_number, mark=mark) for mark in ".,"}
