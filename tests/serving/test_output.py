import csv
import io
import os
import shutil
from dataclasses import astuple

import pyarrow.parquet
import pytest

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.serving import Item, ServingWarning
from tvdiff_pyg.serving.output import Output


def write(path, records):
    Output.choose(path, None, True).write(map(astuple, records), ["item", "title"], io.StringIO())


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "txt"])
@pytest.mark.parametrize(
    ("fault", "raised"), [(OSError("No space"), ServingError), (KeyboardInterrupt(), None)]
)
def test_a_failure_midway_keeps_the_old_file(tmp_path, suffix, fault, raised):
    def records():
        yield from [Item("a", "")] * 2000
        raise fault

    (tmp_path / f"out.{suffix}").write_text("old")
    with pytest.raises(raised or type(fault)):
        write(tmp_path / f"out.{suffix}", records())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_link_and_its_files_permissions_survive(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link.csv").symlink_to("private")
    write(tmp_path / "link.csv", [Item("é", 'a,"b"')])
    assert (tmp_path / "private").read_text("utf-8") == 'item,title\né,"a,""b"""\n'
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    with os.fdopen(os.open(tmp_path / "pipe.csv", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(tmp_path / "pipe.csv", [Item("a", "b")])
        assert reader.read() == "item,title\na,b\n"


@pytest.mark.parametrize("texts", [[], ["007", "2020-01-01", "null", "日本\n'😀"]])
def test_parquet_keeps_text_under_any_file_name(tmp_path, texts):
    path = tmp_path / "new" / "it's [a]*.parquet"
    write(path, [Item(text, "") for text in texts])
    with path.open("rb") as file:
        table = pyarrow.parquet.read_table(file)
    assert table.to_pydict() == {"item": texts, "title": [""] * len(texts)}
    assert table.schema.field("item").type == "string"


def test_a_table_shows_markup_and_colour_codes_as_text(cli, train_on):
    run = train_on({"u": ["x"], "v": ["[/tmp/x]", "\x1b[31mred"], "w": ["[/tmp/x]"]}, "popularity")
    assert cli("recommend", run, "--user", "u").stdout.splitlines() == [
        "user  rank  item          score",
        "u        1  [/tmp/x]     2.0000",
        "u        2  \\x1b[31mred  1.0000",
    ]


def test_a_table_spells_out_a_reversal_of_direction(cli, train_on):
    run = train_on({"u": ["x"], "v": ["gpj\u202e.exe"]}, "popularity")
    assert "gpj\\u202e.exe  1.0000" in cli("recommend", run, "--user", "u").stdout


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
def test_a_line_end_in_a_title_stays_inside_its_cell(end, tmp_path):
    write(tmp_path / "out.csv", [Item("b", f"Mug{end}=1+1")])
    assert (tmp_path / "out.csv").read_bytes().decode() == f'item,title\nb,"Mug{end}=1+1"\n'


def test_a_formula_behind_white_space_is_escaped(tmp_path):
    with pytest.warns(ServingWarning, match="2 values"):
        write(tmp_path / "out.csv", [Item("\t=1+1", "\r@x")])
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file))[1:] == [["'\t=1+1", "'\r@x"]]


def test_titles_and_filters_come_from_files(rows, run, tmp_path):
    (tmp_path / "titles.csv").write_text("sku;name\na1;Café\na2;=Tea\n", "cp1252")
    (tmp_path / "allow.txt").write_text("a1\na2\na3\n")
    (tmp_path / "deny.txt").write_text("a3\n")
    files = [part for file in tmp_path.iterdir() for part in (f"--{file.stem}", file)]
    flags = ("--allow-item", "b1", "--include-seen", "--encoding", "cp1252")
    listed, _ = rows("recommend", run, "--user", "u0", *files, *flags)
    assert {row["item"]: row["title"] for row in listed} == {"a1": "Café", "a2": "'=Tea", "b1": ""}
    assert list(listed[0]) == ["user", "rank", "item", "score", "title"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "--user ID"),
        (("--all", "--item", "a1"), "in one way"),
        (("--all", "--format", "parquet"), "--output"),
        (("--all", "--output", "lists.xlsx"), "--format"),
        (("--all", "--output", "."), "is a folder"),
        (("--all", "--title-col", "name"), "needs a titles file"),
        (("--all", "--titles", "titles.csv"), "a title for none"),
        (("--all", "--deny", "missing.txt"), "missing.txt"),
    ],
)
def test_a_bad_request_gets_a_message_and_no_output(
    cli, run, flags, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "titles.csv").write_text("item,title\nzz,Other\n")
    result = cli("recommend", run, *flags, ok=False)
    assert message in result.stderr and result.stdout == ""


def test_an_unfinished_run_serves_with_a_note(rows, run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    (copy / "result.json").unlink()
    listed, notes = rows("recommend", copy, "--user", "u1")
    assert len(listed) == 10 and "unfinished" in notes
