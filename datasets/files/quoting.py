"""Where the rows of a text end. Arrow forgives a stray quote, and would join rows in silence."""

import re

import pyarrow as pa
import pyarrow.compute as pc


class Quoting:
    """The grammar of a row, as patterns that both Arrow and Python can match."""

    def __init__(self, sep: str, quotes: bool, escape: str | None) -> None:
        self._sep, self._marks = sep, '"' * quotes + (escape or "")
        s, e = f"\\x{ord(sep):02x}", f"\\x{ord(escape):02x}" if escape else ""
        q, escaped = '"' * quotes, f"|{e}." * bool(escape)
        quoted = f'"[^"{e}]*(?:(?:""{escaped})[^"{e}]*)*"' if quotes else r"[^\s\S]"
        bare = f"(?:(?:[^{q}{s}{e}\\n ]{escaped})(?:[^{s}{e}\\n]{escaped})*)?"
        pad = "" if sep == " " else " *"
        tight, padded = (f"(?:{lead}{quoted}{pad}|{pad}{bare})" for lead in ("", pad))
        self._tight_rows = f"(?s)^(?:{tight}[{s}\\n])*$"
        self._row = re.compile(f"{padded}(?:{s}{padded})*\\n", re.S)
        self._row_or_rest = re.compile(f"{self._row.pattern}|.+", re.S)
        start = f"(?<![^{s}\\n])"
        self._padding = re.compile(f"{start} *({quoted})|{start} +| +(?=\\n)", re.S)

    def rows(self, text: str) -> list[str]:
        """The text must consist of whole rows. A blank one is a line feed at most."""
        is_marked = any(mark in text for mark in self._marks)
        return self._row_or_rest.findall(text) if is_marked else text.split("\n")[:-1]

    def whole_rows(self, text: str) -> tuple[str, str]:
        """Its rows as Arrow needs them, and the rest from the first row that does not end well."""
        if self._sep == " " and any(gap in f"\n{text}" for gap in ("  ", " \n", "\n ")):
            text = self._padding.sub(r"\1", text)
        if not any(mark in text for mark in self._marks):
            return text, ""
        if pc.match_substring_regex(pa.scalar(text.encode()), self._tight_rows).as_py():
            return text, ""
        rows = self.rows(text)
        rest = "" if self._row.fullmatch(rows[-1]) else rows.pop()
        text = "".join(rows)
        return self._padding.sub(r"\1", text) if ' "' in text else text, rest
