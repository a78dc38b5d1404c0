"""Whatever a message advises is run, as flags and as keywords."""

import json
import shlex

import pytest

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option, spelling_flags

BACKSLASHES = '"1";"A1";"5"\n"1";"\\"B2\\"";"0"\n"2";"A1";"7"\n"2";"C3";"8"\n'
BASKETS = "tea,milk,jam,oats,rice\ntea,jam,,,\nmilk,,,,\noats,milk,tea,,\n"
WIDE = "User,Film A,Film B,Film C,Film D\nu1,5,,3,\nu2,,4,4,1\nu3,2,5,,\n"
LISTS = "user\thistory\nu1\tN1 N2 N3\nu2\tN2 N3\nu3\tN1 N3\n"
TRIPLES = "1\t10\t5\n1\t11\t7\n2\t10\t1\n3\t12\t9\n"
ITEM_FIRST = "".join(f"B{i},A{u},5.0,17000{u}\n" for i in range(2) for u in range(6))
TYPE_FIRST = "".join(f"click,1{u},50{u + i},2024-03-01\n" for u in range(4) for i in range(3))
LABELS = "user_id:token\titem_id:token\tlabel:float\n" + "".join(
    f"u{u}\ti{i}\t{int(u == i)}\n" for u in range(3) for i in range(3)
)
DATES = "user,item,date\nu,a,01/02/2024\nu,b,02/01/2024\n"
COMMAS = "user;item;rating\nu;a;1,234\nu;b;5\n"
TIME = {"split": "time"}

# The content, the first settings, the advice, and the users, items and pairs that it gives.
SPELLED_OUT = {
    "backslashes": (BACKSLASHES, {}, {"escape": "backslash"}, (2, 3, 4)),
    "a late backslash": (
        "user,item\n" + "1,a\n" * 20_000 + '2,"\\"b\\""\n',
        {},
        {"escape": "backslash"},
        (2, 2, 2),
    ),
    "a stray quote": ('user,item\n1,"a\n2,b\n', {}, {"quotes": False}, (2, 2, 2)),
    "two stray quotes": ('user,item\n1,"a\n2,b"\n', {}, {"quotes": False}, (2, 2, 2)),
    "items first": (ITEM_FIRST, {}, {"user_col": 2, "item_col": 1}, (6, 2, 12)),
    "padded baskets": (BASKETS, {}, {"layout": "baskets"}, (4, 5, 11)),
    "ragged baskets": ("tea\ntea,jam\ntea,jam,oats\nx,jam\n", {}, {"layout": "baskets"}, (4, 4, 8)),
    "baskets like lists": ("1 2 3\n2\n3 1\n", {}, {"layout": "baskets"}, (3, 3, 6)),
    "even lists": ("1,2,3,4,5\n2,3,4,5,6\n", {}, {"layout": "adjacency"}, (2, 5, 8)),
    "wide": (WIDE, {}, {"layout": "wide"}, (3, 4, 7)),
    "a list in a cell": (LISTS, {"item_col": "history"}, {"item_sep": "space"}, (3, 3, 7)),
    "count lines": ("3\n4\n" + TRIPLES, {}, {"skip_rows": 2}, (3, 3, 4)),
    "one line of counts": ("# sizes\n3\t4\n" + TRIPLES, {}, {"skip_rows": 2}, (3, 3, 4)),
    "too few skipped": ("3\n4\n" + TRIPLES, {"skip_rows": 1}, {"skip_rows": 2}, (3, 3, 4)),
    "labels": (LABELS, {}, {"rating_col": "label:float", "min_rating": 0}, (3, 3, 9)),
    "a header": ("ann,book\nbob,pen\n", {}, {"header": True}, (1, 1, 1)),
    "no header": ("ann,book\nbob,pen\n", {}, {"header": False}, (2, 2, 2)),
    "cp1252": ("user,item\n1,é\n".encode("cp1252"), {}, {"encoding": "cp1252"}, (1, 1, 1)),
    "utf-16": ("user,item\n1,a\n".encode("utf-16"), {}, {"encoding": "utf-16"}, (1, 1, 1)),
    "days first": (DATES, TIME, {"time_format": "%d/%m/%Y"}, (1, 2, 2)),
    "months first": (DATES, TIME, {"time_format": "%m/%d/%Y"}, (1, 2, 2)),
    "a point": (COMMAS, {"min_rating": 2}, {"decimal": "."}, (1, 2, 2)),
    "a comma": (COMMAS, {"min_rating": 2}, {"decimal": ","}, (1, 1, 1)),
    "one moment": ("user,item,time\nu,a,1\nu,b,1\n", TIME, {"split": "random"}, (1, 2, 2)),
    "unused times": (
        "user,item,t\nu,a,1\nu,b,2\n",
        {"time_col": "t", "split": "random"},
        {"split": "time"},
        (1, 2, 2),
    ),
}
# Here the message names the options, and the user supplies their values.
NAMED = {
    "events first": (TYPE_FIRST, {}, {"user_col": 2, "item_col": 3}, (4, 6, 12)),
    "three kinds of event": (
        "".join(f"e{row % 3},{row % 20},{row % 7}\n" for row in range(140)),
        {},
        {"user_col": 2, "item_col": 3},
        (20, 7, 140),
    ),
    "odd names": ("who,what,n\n1,2,3\n", {}, {"user_col": "who", "item_col": "what"}, (1, 1, 1)),
    "an odd separator": ("user~item\n1~2\n", {}, {"sep": "~"}, (1, 1, 1)),
    "odd times": ("user,item,t\nu,a,1\nu,b,2\n", TIME, {"time_col": "t"}, (1, 2, 2)),
    "ratings": ("user,item,rating\nu,a,1\nu,b,5\n", {}, {"min_rating": 2}, (1, 1, 1)),
    "odd ratings": (
        "user,item,fun\nu,a,1\nu,b,5\n",
        {},
        {"min_rating": 2, "rating_col": "fun"},
        (1, 1, 1),
    ),
}
CASES = SPELLED_OUT | NAMED


def spelled(settings, with_values=True):
    return [option(name, value if with_values else None) for name, value in settings.items()]


@pytest.mark.parametrize("case", CASES)
def test_advised_flags_work(case, write, command):
    content, first, advice, counts = CASES[case]
    with spelling_flags():
        before, after = spelled(first), spelled(advice)
        expected = spelled(advice, case in SPELLED_OUT)
    path = write(content)
    message = command("inspect", path, *shlex.split(" ".join(before))).stderr
    assert all(flag in message for flag in expected), message
    result = command("inspect", path, "--json", *shlex.split(" ".join(before + after)))
    summary = json.loads(result.stdout)
    assert (summary["users"], summary["items"], summary["interactions"]) == counts


@pytest.mark.parametrize("case", CASES)
def test_advised_keywords_work(case, read):
    content, first, advice, counts = CASES[case]
    try:
        message = read(content, **first).notes
    except DataError as error:
        message = str(error)
    assert all(keyword in message for keyword in spelled(advice, case in SPELLED_OUT)), message
    assert " --" not in message
    loaded = read(content, **first | advice)
    assert (len(loaded.users), len(loaded.items), len(loaded.pairs)) == counts


def test_escaped_quotes_leave_clean_ids(read):
    with pytest.raises(DataError) as error:
        read(BACKSLASHES)
    assert "quotes=False" not in str(error.value)
    assert read(BACKSLASHES, escape="backslash").items == ['"B2"', "A1", "C3"]
    assert read(BACKSLASHES, escape="\\", min_rating=5).pairs == [
        ("1", "A1"),
        ("2", "A1"),
        ("2", "C3"),
    ]


def test_the_order_is_noted_only_when_it_was_assumed(read):
    assert "order was assumed" in read(ITEM_FIRST).notes
    assert "assumed" not in read(ITEM_FIRST, user_col=2, item_col=1).notes
    assert "assumed" not in read("item,user\na,1\n").notes


def test_one_user_is_a_warning_in_inspect_and_train(write, command, tmp_path):
    path = write(TYPE_FIRST)
    for arguments in (["inspect"], ["train", "--model", "popularity", "--out", tmp_path / "run"]):
        message = command(*arguments, path).stderr
        assert "Warning: there is only one user, 'click'" in message
        assert "--user-col and --item-col" in message
        assert "order was assumed" in message
    assert "Warning" not in command("inspect", path, "--user-col", 2, "--item-col", 3).stderr


@pytest.mark.parametrize(
    ("titles", "advice", "second"),
    [
        ('id\tname\n10\tPlain Band\n11\t"Odd" Bob\n', {"quotes": False}, '"Odd" Bob'),
        ('id,name\n10,Plain Band\n11,"\\"Odd\\" Bob"\n', {"escape": "backslash"}, '"Odd" Bob'),
    ],
)
def test_advice_on_quotes_reaches_the_titles_file(read, write, titles, advice, second):
    plays = "user\titem\n1\t10\n1\t11\n2\t10\n"
    with pytest.raises(DataError, match=spelled(advice)[0]):
        read(plays, titles=write(titles))
    assert read(plays, titles=write(titles), **advice).data["item"].titles == ["Plain Band", second]


def test_a_quoted_catalogue_goes_with_an_unquoted_log(read, write):
    titles = write('id,title\n10,"Up, Up"\n')
    assert read("user\titem\n1\t10\n", titles=titles, quotes=False).data["item"].titles == [
        "Up, Up"
    ]


@pytest.mark.parametrize("titles", ["id~name\n1~a\n", "key,text\nab,cd\n"])
def test_a_titles_file_gets_no_advice_that_only_the_main_file_takes(read, write, titles):
    with pytest.raises(DataError, match="titles_id_col= and title_col=") as error:
        read("user,item\nu,1\n", titles=write(titles))
    assert not any(name in str(error.value) for name in ("sep=", "header=", "skip_rows=", "layout"))


def test_a_failed_split_says_how_many_rows_were_dropped(read):
    content = "Email,Created at,Lineitem sku\na@x,2024-01-01,s1\n,2024-01-02,s2\nb@x,2024-01-03,\n"
    with pytest.raises(DataError, match=r"2 of the 3 rows were dropped: no user \(1\), no item"):
        read(content, item_col="Lineitem sku", split="time")
