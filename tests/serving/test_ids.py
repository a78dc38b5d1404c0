import unicodedata

import pytest

from tvdiff_pyg.datasets.files.id_lists import read_users
from tvdiff_pyg.errors import DataError, ServingError
from tvdiff_pyg.serving import ServingWarning
from tvdiff_pyg.serving.vocabulary import NEW, Vocabulary

USERS = Vocabulary("user", ["007", "7", "17850.0", "17865.0", "12", "12.0", "José", "v2.0"])


@pytest.mark.filterwarnings("error")
def test_an_exact_id_is_never_taken_for_another():
    asked = ["007", 7, " 12 ", "12.0", unicodedata.normalize("NFD", "José")]
    assert USERS.find(asked) == {"007": 0, "7": 1, "12": 4, "12.0": 5, "José": 6}
    assert USERS.find(["07", "v2", "17850.00"]) == {"07": NEW, "v2": NEW, "17850.00": NEW}


@pytest.mark.parametrize("id_", ["a" + "\u0315\u0300" * 500, "e\u0301" * 3000])
def test_an_id_that_would_be_slow_to_normalise_is_merely_unknown(id_):
    assert USERS.find(id_) == {id_: NEW}


def test_a_whole_number_finds_its_other_spelling_with_a_note():
    with pytest.warns(ServingWarning, match="'17850' as '17850.0'.*1 more"):
        assert USERS.find([17850, 7.0]) == {"17850.0": 2, "7": 1}


@pytest.mark.parametrize(("asked", "meant"), [("josé", "José"), ("1785", "17850.0")])
def test_an_unknown_id_gets_a_hint(asked, meant):
    with pytest.raises(ServingError, match=f"Did you mean '{meant}'"):
        USERS.row(asked)


@pytest.mark.parametrize("asked", ["shoper-2345", "Xhopper-2345", "SHOPPER-2345"])
def test_a_hint_is_found_among_many_ids(asked):
    many = Vocabulary("user", [f"shopper-{n}" for n in range(5000)])
    assert many.describe_unknown([asked]).endswith("Did you mean 'shopper-2345'?")


@pytest.mark.parametrize(
    "content",
    [
        "007\na,b",
        "\ufeff007\r\n\r\na,b\r\n",
        "007\ra,b\r",
        '"007"\n"a,b"\n',
        'CustomerID\n007\n"a,b"\n',
        'name,user_id\nx,007\ny,\nz\nw,"a,b"\n',
        "name;user\nx;007\ny;a,b\n",
    ],
)
def test_a_file_of_ids_as_people_save_it(tmp_path, content):
    (tmp_path / "ids").write_bytes(content.encode())
    assert read_users(tmp_path / "ids", ["007", "a,b"], "utf-8") == ["007", "a,b"]


def test_a_known_id_is_not_taken_for_a_header(tmp_path):
    (tmp_path / "ids").write_text('user\n"q"\n')
    assert read_users(tmp_path / "ids", ["user", '"q"'], "utf-8") == ["user", '"q"']


@pytest.mark.parametrize(
    ("content", "message"), [(b"\n", "no users"), (b"Jos\xe9", "encoding="), (None, "Cannot read")]
)
def test_a_bad_file_of_ids_is_explained(tmp_path, content, message):
    if content:
        (tmp_path / "ids").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_users(tmp_path / "ids", [], "utf-8")


def test_ids_keep_their_spelling_in_every_output(cli, rows, train_on):
    users = ["007", "7", "1e5", "100000", "17850"]
    run = train_on({user: [f"{n}0"] for n, user in enumerate(users)}, "popularity")
    assert {row["user"] for row in rows("recommend", run, "--all")[0]} == set(users)
    result = cli("recommend", run, "--user", "17850.0", "-k", 1, "--format", "jsonl")
    assert result.stdout == '{"user": "17850", "rank": 1, "item": "00", "score": 1.0}\n'
    assert "'17850.0' as '17850'" in result.stderr
