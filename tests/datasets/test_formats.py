import csv
import gzip

import pandas as pd
import pytest

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.errors import DataError, SettingsError

PAIRS = [("1", "10"), ("1", "11"), ("2", "10")]
CLEAN = "user,item,rating\n1,10,4.5\n1,11,3\n2,10,5\n"
BODY = CLEAN.split("\n", 1)[1]

SAME_AS_CLEAN = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "  "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "no header": BODY,
    "no header, decimal commas": "1;10;4,5\n1;11;3,0\n2;10;5,0\n",
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "a title": "Orders by customer and product\n\n" + CLEAN,
    "a padded title": "Report,,\n,,\n" + CLEAN,
    "a title and no header": "Orders by customer and product\n" + BODY,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Customer,Product,\n" + CLEAN,
    "padding and quotes": '"User ID", "Item ID"\n"1", " 10 "\n 1 ,11\n2,10\n',
    "another order": "RATING,movieId,Customer_No\n4,10,1\n3,11,1\n5,10,2\n",
    "ids before names": "user_name,user_id,title,product_id\nx,1,y,10\nx,1,y,11\nx,2,y,10\n",
    "one known name of two": "user,thing\n1,10\n1,11\n2,10\n",
    "a review over two lines": 'user,review,item\n1,"a,\nb",10\n1,5" wide,11\n2,,10\n',
    "u.data": "1\t10\t3\t881250949\t\n1\t11\t3\t891717742\t\n2\t10\t1\t878887116\t\n",
    "ratings.dat": "1::10::5::978300760\n1::11::3::978302109\n2::10::3::978301968\n",
    "RecBole": "user_id:token\tITEM_ID:TOKEN\trating:float\n" + BODY.replace(",", "\t"),
    "SELFRec": "1 10 1\n1 11 1\n2 10 1\n",
    "LightGCN": "1 10 11\n2 10\n",
    "JSON Lines": '{"user": 1, "item": "10"}\n\n{"item": 11, "user": 1}\n{"user":2,"item":10}',
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "indented JSON": "".join(f'{{\n "user": {u},\n "item": {i}\n}}\n' for u, i in PAIRS),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_form_gives_the_clean_result(read, form):
    loaded = read(SAME_AS_CLEAN[form])
    assert (loaded.pairs, loaded.dropped) == (PAIRS, {})


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",,", "no user and no item"),
        ("3", "no item"),
        ("3,1,2,4", "too many fields"),
        ("\ufeffuser,item,rating", "repeated header"),
        ("Total,31,12.5", "totals row"),
    ],
)
def test_a_stray_row_is_counted(read, row, reason):
    loaded = read(f"{CLEAN}{row}\n")
    assert (loaded.pairs, loaded.dropped) == (PAIRS, {reason: 1})


def test_a_late_surplus_field_costs_one_row(read):
    rows = [f"{number},a\n" for number in range(3000)]
    rows[2500] = "x,a,b\n"
    loaded = read("user,item\n" + "".join(rows))
    assert (len(loaded.pairs), loaded.dropped) == (2999, {"too many fields": 1})
    assert "row 2,502" in loaded.notes


@pytest.mark.parametrize("content", ["u1,tea\nu2,jam\n", "ann,book\nann,pen\n"])
def test_text_ids_keep_their_first_row(read, content):
    assert len(read(content).pairs) == 2


def test_a_first_row_that_could_be_either_is_asked_about(read):
    content = "ann,book\nbob,pen\n"
    with pytest.raises(DataError, match=r"'ann', 'book'.*header=False"):
        read(content)
    assert read(content, header=False).users == ["ann", "bob"]
    assert read(content, header=True).users == ["bob"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user,item\n", "no rows of data"),
        ("user,item\n,a\n", r"No interaction is left.*no user \(1\)"),
        ("who,what,when\n1,2,3\n", "'who', 'what', 'when'.*user_col= and item_col="),
        (",0,1\n0,7,8\n1,7,9\n", "user_col= and item_col="),
        ("user_id,customer_id,item\n1,2,3\n", "'user_id'.*'customer_id'.*user_col="),
        ("1,2,3,4,5\n1,3,3,4,5\n", "5 columns and no header"),
        ("user~item\n1~2\n", "one column.*sep="),
        ("Customer\nAnn Lee\nAnn Roy\n", "one column"),
        ("user,item,rating\n1,a,4,5\n1,b,3,5\n", "more than 3 fields in 2 rows, first in row 2"),
        ('user,item\n1,a\n2,"b\n3,c\n', "Row 3 .* quote.*quotes=False"),
        ('user,item\n1,"a\n2,b"\n', "spans lines"),
        ("user,item\n1,é\n".encode("cp1252"), "encoding="),
        ("user,item\n1,a\n".encode("utf-16"), "encoding="),
        ("user,item\n1,a\n".encode("utf-16-le"), "encoding="),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Cannot read"),
        (b"PAR1 and nothing more", "as Parquet"),
        ('[{"user": 1, "item": 2}, {"us', "Entry 2 of .* not a whole JSON"),
        ('{"user": 1, "item": 2}\n{"user": 1, "it', "Line 2 "),
        ('{"user": [1, 2], "item": 3}', "row 1, column 'user'.* is a list"),
        ('{"user": 1, "item": [{"sku": 2}]}', "row 1, column 'item'.* or an object"),
    ],
)
def test_the_message_names_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_columns_by_name_or_number(read):
    content = "What,Who Bought,n\na,1,1\n"
    assert read(content, user_col="who_bought", item_col="what").pairs == [("1", "a")]
    assert read(content, user_col=2, item_col=1).pairs == [("1", "a")]
    with pytest.raises(DataError, match="no column 'buyer'"):
        read(content, user_col="buyer", item_col=1)
    with pytest.raises(DataError, match="both the users and the items"):
        read(content, user_col=1, item_col=1)


def test_even_adjacency_lines_need_the_layout(read):
    assert read("1 7 8\n2 7 9\n", layout="adjacency").items == ["7", "8", "9"]


def test_quotes_as_plain_text(read):
    assert read('user\titem\n1\t"Odd" Al\n', quotes=False).items == ['"Odd" Al']


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "utf-16", "utf-16-be", "utf-8-sig"])
def test_encodings(read, encoding):
    assert read("user;item\r\n1;café\r\n".encode(encoding), encoding=encoding).items == ["café"]


def test_an_accent_is_one_id_in_either_normal_form(read):
    assert read("user,item\n1,caf\u00e9\n2,cafe\u0301\n").items == ["caf\u00e9"]


def test_doubtful_ids_are_kept_with_a_note(read):
    numbers = "".join(f"{user},a\n" for user in range(20))
    assert "'guest' is the only id" in read(f"user,item\n{numbers}guest,a\n").notes
    assert "look rounded" in read("user,item\n1,9.78031E+12\n").notes


def test_json_numbers_keep_their_digits(read):
    loaded = read(
        '{"user": 9007199254740993, "item": 1.50}\n{"user": null, "item": 1}\n{"user": 1}'
    )
    assert loaded.pairs == [("9007199254740993", "1.50")]
    assert loaded.dropped == {"no user": 1, "no item": 1}


def test_parquet_with_types_and_an_awkward_name(tmp_path, load):
    path = tmp_path / "it's [1]*.bin"
    frame = pd.DataFrame(
        {
            "time": pd.to_datetime(["2024-02-01", "2024-01-01", "2024-01-01"], utc=True),
            'a "b"': pd.array([2**53 + 1, 2**53 + 1, None], dtype="Int64"),
            "item": ["a", "b", "c"],
        }
    )
    frame.to_parquet(path)
    frame.to_parquet(tmp_path / "it's 1.bin")  # what the name matches as a pattern
    loaded = load(path, user_col='a "b"', split="leave-last-out")
    assert (loaded.test, loaded.dropped) == ([("9007199254740993", "a")], {"no user": 1})
    with pytest.raises(SettingsError, match="leave out sep"):
        load(path, sep=";")


def test_a_long_field_is_read_and_the_csv_module_left_as_found(read):
    before = csv.field_size_limit()
    assert read(f"user,item,review\n1,a,{'x' * 200_000}\n").pairs == [("1", "a")]
    assert csv.field_size_limit() == before


@pytest.mark.parametrize(
    "limit", ["FILE_BYTES", "ROWS", "COLUMNS", "LINE_CHARACTERS", "ID_CHARACTERS"]
)
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(DataError, match="over the limit"):
        read(CLEAN)


def test_what_is_not_a_readable_file(tmp_path, write, load):
    for source, message in [
        (tmp_path, "holds no data files"),
        (write(b"PK", "orders.ODS"), "Save it as CSV"),
        (write(b"PK", "orders.XLSX"), "as a workbook"),
        ("gowala", "Did you mean gowalla"),
        (write("", "orders.csv").with_name("order.csv"), r"Did you mean .*orders\.csv"),
        (tmp_path / "a" / "b.csv", "no file or benchmark"),
    ]:
        with pytest.raises(DataError, match=message):
            load(source)
