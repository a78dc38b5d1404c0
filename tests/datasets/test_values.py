import pytest

from tvdiff_pyg.datasets.files.values import parse_number
from tvdiff_pyg.errors import DataError


def timed(*times):
    return "user;item;date\n" + "".join(f"u;{item};{time}\n" for item, time in enumerate(times))


def rated(*ratings):
    return timed(*ratings).replace("date", "rating")


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("2024-02-01", "2024-01-31T23:59:59"),
        ("2024-01-31T10:00:00-05:00", "2024-01-31 14:00:00Z"),
        ("2024-01-31 10:00:00.2 UTC", "2024-01-31 10:00:00.1 UTC"),
        ("01/02/2024", "31/01/2024 23:00"),
        ("2/1/2024", "1/31/2024"),
        ("1/31/2024 1:00 PM", "1/31/2024 11:00 AM"),
        ("01.02.2024", "31.01.2024"),
        ("2024/10/1", "2024/9/30"),
        ("1 Feb 2024", "31-Jan-24"),
        ("February 1, 2024", "Jan 31, 2024"),
        ("45323,5", "45323,25"),
        ("1,000,000,000", "999,999,999"),
        ("1700000000000001", "1700000000000000"),
    ],
)
def test_the_later_time_is_held_out(read, later, earlier):
    assert read(timed(later, earlier), split="time").test == [("u", "0")]


def test_dates_that_could_be_in_two_orders(read):
    content = timed("01/02/2024 9:00", "02/01/2024 9:00")
    with pytest.raises(DataError, match=r"row 2, .*'01/02/2024 9:00'.*time_format="):
        read(content, split="time")
    assert read(content, split="time", time_format="%d/%m/%Y").test == [("u", "0")]
    assert read(content, split="time", time_format="%m/%d/%Y %H:%M").test == [("u", "1")]
    assert len(read(content).pairs) == 2


def test_a_date_far_down_settles_the_order(read):
    content = timed("01/02/2024", *["02/01/2024"] * 2000, "13/01/2024")
    assert read(content, split="leave-last-out").test == [("u", "0")]


def test_a_long_column_of_unix_times(read):
    times = [1700000000 + (item * 7) % 2000 for item in range(2000)]
    loaded = read(timed(*times), split="leave-last-out")
    assert loaded.test == [("u", str(times.index(max(times))))]


def test_missing_and_unreadable_times(read):
    assert read(timed(1, "", 2), split="time").dropped == {"no time": 1}
    with pytest.raises(DataError, match=r"row 3, .*'soon' cannot be read"):
        read(timed("2024-01-01", "soon"), split="time")
    with pytest.raises(DataError, match="time_col="):
        read("user,item\n1,a\n", split="time")


@pytest.mark.parametrize(
    ("text", "mark", "number"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5", ",", 1234.5),
        ("4.5E+00", ".", 4.5),
        ("−2", ".", -2),
        ("(2)", ".", -2),
        ("2-", ".", -2),
        ("４.５", ".", 4.5),
        ("TRUE", ".", 1),
    ],
)
def test_numbers(text, mark, number):
    assert parse_number(text, mark) == number


def test_a_rating_that_could_be_two_numbers(read):
    with pytest.raises(DataError, match=r"'1,234'.*decimal="):
        read(rated("1,234", 5), min_rating=2)
    assert read(rated("1,234", 5), min_rating=2, decimal=".").items == ["0", "1"]
    assert read(rated("1,234", 5), min_rating=2, decimal=",").items == ["1"]
    assert read(rated("1,234", "4,5"), min_rating=2).items == ["1"]
    assert read("user,item,rating\n1,a,1.234\n1,b,4.000\n", min_rating=2).items == ["b"]


def test_missing_and_unreadable_ratings(read):
    loaded = read(rated("n/a", "", 1, 4), min_rating=4)
    assert loaded.dropped == {"no rating": 2, "rating below 4": 1}
    for text in ("good", "inf", "1e999"):
        with pytest.raises(DataError, match=f"row 3, .*'{text}' cannot be read"):
            read(rated(4, text), min_rating=4)
        assert len(read(rated(4, text)).pairs) == 2


@pytest.mark.parametrize("zero", ["0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "00.00.00"])
@pytest.mark.parametrize("settings", [{}, {"time_format": "%Y-%m-%d"}])
def test_a_zero_date_is_a_missing_time(read, zero, settings):
    loaded = read(timed("2024-01-10", zero, "2024-01-11"), split="time", **settings)
    assert (loaded.test, loaded.dropped) == ([("u", "2")], {"no time": 1})


def test_one_bad_time_among_good_ones_is_blamed_and_no_format_advised(read):
    with pytest.raises(DataError, match=r"row 3, .*'30/02/2024' cannot be read\. Mend") as error:
        read(timed("31/01/2024", "30/02/2024"), split="time")
    assert "time_format" not in str(error.value)
