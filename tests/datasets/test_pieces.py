"""A text gives the rows that were written, wherever its pieces end and whatever is odd in it."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tvdiff_pyg.datasets.files import limits, lines
from tvdiff_pyg.datasets.files.columns import ITEM, USER
from tvdiff_pyg.datasets.files.opening import open_table
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings

HEADER = ["user", "item", "note"]
fields = st.lists(st.sampled_from([*'aé",;§\\\n', "\n\n", "a b"]), max_size=3).map("".join)
whole_rows = st.tuples(fields, fields, fields).map(lambda row: ["u" + row[0], *row[1:]])
odd_rows = st.sampled_from([[], ["u"], ["u", "a\nb"], ["u", "a", "b", "", ""], HEADER])


def rows_of(path, piece, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "PIECE_CHARACTERS", piece)
        keys = {USER: None, ITEM: None}
        with open_table(path, DataSettings(**options), keys) as table:
            return [
                (number, *row)
                for numbers, columns in table.read([0, 1, 2])
                for number, *row in zip(numbers, *(c.to_pylist() for c in columns), strict=True)
            ]


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    rows=st.lists(whole_rows | odd_rows, max_size=12),
    sep=st.sampled_from(",;\t§"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    escape=st.sampled_from([None, "\\"]),
    piece=st.sampled_from([33, 50, 1000]),
)
def test_rows_keep_their_cells_and_their_numbers(write, rows, sep, end, quoting, escape, piece):
    def line(row):
        text = io.StringIO()
        options = {"quoting": quoting, "escapechar": escape, "doublequote": not escape}
        csv.writer(text, delimiter=sep, lineterminator="\n", **options).writerow(row)
        return text.getvalue().replace("\n", end)

    rows = [["u", "a", "b"], *rows, *[["u", "a", "b"]] * len(rows)]
    path = write("".join(map(line, [HEADER, *rows])))
    found = rows_of(path, piece, sep=sep, escape=escape, header=True, skip_rows=0)
    numbered = [(number, row) for number, row in enumerate(rows, 2) if row not in ([], HEADER)]
    assert found == [(number, *[*row, "", ""][:3]) for number, row in numbered]


@pytest.mark.parametrize("piece", [7, 1000])
def test_an_array_may_be_cut_anywhere_and_be_longer_than_a_line(write, monkeypatch, piece):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 60)
    records = [dict(zip(HEADER, (f"u{n}", "}]", "[{"), strict=True)) for n in range(9)]
    expected = [(n + 1, f"u{n}", "}]", "[{") for n in range(9)]
    assert rows_of(write(json.dumps(records)), piece) == expected


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ("1,2,2024-02-30", r"In row 2,003, column 'time' of .*'2024-02-30' cannot be read"),
        ('1,"2"x,2024-02-03', "Row 2,003 of .* has a quote that is stray"),
        ('1,"2,2024-02-03', "Row 2,003 of .* never closed"),
        ("1,2,2024-02-03T10:00Z", "In row 2,003, .* has a time zone, unlike"),
        (f"1,{'x' * 5000},2024-02-03", "In row 2,003, .* over the limit"),
    ],
)
def test_a_fault_far_down_keeps_its_row_number(read, monkeypatch, odd, message):
    monkeypatch.setattr(lines, "PIECE_CHARACTERS", 4096)
    half = "1,2,2024-01-31\n" * 1000
    with pytest.raises(DataError, match=message):
        read(f"user,item,time\n{half}\n{half}{odd}\n{half}", split="time")


@pytest.mark.parametrize("start", ['1,"', "1,"])
def test_an_endless_field_is_refused_before_the_rest_is_read(read, monkeypatch, start):
    monkeypatch.setattr(lines, "PIECE_CHARACTERS", 100)
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 1000)
    filler = "x\n" if '"' in start else "xx"
    content = ("user,item\n" + "1,a\n" * 99 + start + filler * 50_000).encode() + b"\xff"
    with pytest.raises(DataError, match=r"never closed|over the limit of 1,000"):
        read(content)
