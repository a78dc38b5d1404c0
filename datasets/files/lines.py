"""The text of a file, which may be gzipped, in large pieces and within the limits."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.progress import Task

PIECE_CHARACTERS = 2**21


def read_text(path: Path, file: io.BufferedReader, encoding: str) -> Iterator[str]:
    """Pieces that may end anywhere. Every line end has become a line feed."""
    size, lines = os.fstat(file.fileno()).st_size if file.seekable() else 0, 0
    task = Task(f"Reading {path}", size or None)
    unpacked = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    try:
        with io.TextIOWrapper(unpacked, encoding) as text:
            while piece := text.read(PIECE_CHARACTERS):
                if not lines and "\0" in piece.partition("\n")[0]:
                    raise UnicodeError
                lines += piece.count("\n")
                if lines > limits.ROWS:
                    raise DataError(
                        f"{path} is over the limit of {limits.ROWS:,} lines. Use a part."
                    )
                task.reach(file.tell() if size else lines)
                # Byte-order marks also turn up between lines, where files were joined.
                yield piece.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    except UnicodeError:
        raise DataError(
            f"{path} is not {encoding} text. Name its encoding: Excel's CSV usually needs "
            f"{option('encoding', 'cp1252')}, and its Unicode text {option('encoding', 'utf-16')}."
        ) from None
    except (EOFError, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {error}. Fetch or pack it again.") from None
    task.finish()


def whole_lines(name: str, pieces: Iterable[str], skipped: int = 0) -> Iterator[str]:
    """The same text after its first ``skipped`` lines, in pieces that end with a line feed."""
    rest = ""
    for piece in pieces:
        if len(rest) + piece.find("\n") % (len(piece) + 1) > limits.LINE_CHARACTERS:
            raise DataError(
                f"{name} has a line that is over the limit of {limits.LINE_CHARACTERS:,} "
                "characters. Write one interaction on each line."
            )
        *above, text = (rest + piece).split("\n", skipped)
        skipped -= len(above)
        end = text.rfind("\n") + 1
        if end:
            yield text[:end]
        rest = text[end:]
    if rest and not skipped:
        yield rest + "\n"
