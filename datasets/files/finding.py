"""From paths, folders and patterns to the files that they name."""

import glob
import os
from collections import Counter
from difflib import get_close_matches
from pathlib import Path

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings.benchmarks import BENCHMARKS, DEMO
from tvdiff_pyg.text import listed


def find_files(paths: list[Path]) -> list[Path]:
    """Each file once. A path that exists is never taken for a pattern."""
    files: list[Path] = []
    for path in paths:
        if os.path.lexists(path):
            found = [path]
        else:
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            found = [match for match in matches if _is_data(match, path)]
        if not found:
            raise _not_found(path)
        for each in found:
            files += _files_in(each) if each.is_dir() else [each]
    files = list(dict.fromkeys(files))
    # Spark leaves an empty _SUCCESS and empty parts, which a shell's * also lists.
    return [file for file in files if not file.is_file() or file.stat().st_size] or files[:1]


def _is_data(path: Path, given: Path) -> bool:
    """Spark and Hive begin the names of their own files and folders with a dot or with _."""
    names = (name for name in path.parts if name not in given.parts and "=" not in name)
    return not any(name.startswith((".", "_")) for name in names)


def _files_in(folder: Path) -> list[Path]:
    if (folder / "_delta_log").exists():
        raise DataError(
            f"{folder} is a Delta table, whose files may hold deleted rows. Export it as Parquet."
        )
    files = sorted(path for path in folder.rglob("*") if _is_data(path, folder) and path.is_file())
    files = [file for file in files if file.stat().st_size]
    if not files:
        raise DataError(f"The folder {folder} holds no data files.")
    if len({Path(file.name.lower().removesuffix(".gz")).suffix for file in files}) > 1:
        sizes: Counter[str] = Counter()
        for file in files:
            sizes[file.suffix] += file.stat().st_size
        pattern = Path(glob.escape(str(folder)), "**", f"*{sizes.most_common(1)[0][0]}")
        raise DataError(
            f"The folder {folder} holds files of several kinds: {listed(sorted(sizes))}. Name the "
            f"files to read, or give a pattern in quotes, such as {str(pattern)!r}."
        )
    return files


def _not_found(path: Path) -> DataError:
    names = [DEMO, *BENCHMARKS]
    neighbours = {file.name: file for file in path.parent.glob("*")}
    if nearest := get_close_matches(str(path).lower(), names, n=1):
        hint = f"Did you mean {nearest[0]}?"
    elif nearest := get_close_matches(path.name, neighbours, n=1, cutoff=0.8):
        hint = f"Did you mean {neighbours[nearest[0]]}?"
    else:
        hint = f"Check the path, or choose from: {', '.join(names)}."
    return DataError(f"There is no file or benchmark named {str(path)!r}. {hint}")
