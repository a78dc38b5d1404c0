"""Interactions from one file or from several."""

from pathlib import Path

from tvdiff_pyg.datasets.files.finding import find_files
from tvdiff_pyg.datasets.files.opening import is_parquet, open_file, open_table
from tvdiff_pyg.datasets.files.reader import InteractionReader
from tvdiff_pyg.datasets.files.selection import key_columns
from tvdiff_pyg.datasets.files.typed import parquet_table
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.progress import tracked
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted, listed


def read_files(
    name: str, paths: list[Path], settings: DataSettings, expect_adjacency: bool = False
) -> SourceRows:
    """Read files, folders and patterns as one table."""
    files = find_files(paths)
    is_one_file = len(files) == 1 and files == paths
    reader = InteractionReader(name, settings)
    if not is_one_file and all(_is_parquet_file(file, settings) for file in files):
        reader.add(parquet_table(name, files, settings))
    else:
        keys = key_columns(settings)
        for file in tracked(files, len(files), f"Reading {name}"):
            expect_lists = expect_adjacency or reader.layout == "adjacency"
            with open_table(file, settings, keys, expect_lists) as table:
                table.basket_prefix = f"{file}:" if len(files) > 1 else ""
                reader.add(table)
    rows = reader.finish()
    if not is_one_file:
        names = listed([file.name for file in files], most=5)
        rows.notes.insert(0, f"Read {counted(len(files), 'file')}: {names}.")
    return rows


def _is_parquet_file(path: Path, settings: DataSettings) -> bool:
    if not path.is_file():
        return False  # a pipe can be opened only once
    with open_file(path) as file:
        return is_parquet(file, settings)
