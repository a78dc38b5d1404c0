import ast
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tvdiff_pyg.errors import DataError

PAIRS = [("007", "a"), ("007", "b"), ("7", "a")]


@pytest.fixture
def folder(tmp_path):
    """Make a folder from names, each with its text, bytes or Parquet columns."""

    def make(files):
        for name, content in files.items():
            path = tmp_path / "in [1]" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict):
                pq.write_table(pa.table(content), path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "in [1]"

    return make


def test_csvs_as_a_folder_a_pattern_a_list_and_arguments(folder, load, command, monkeypatch):
    root = folder(
        {
            "a.csv": "user,item\n007,a\n007,b\n",
            "b.csv.gz": gzip.compress(b"note;Item;User\nx;a;7\ny;a;007\n"),
            "c.csv": "user,item\n",
            "_SUCCESS": "",
        }
    )
    monkeypatch.chdir(root)
    for source in (root, "*.csv*", ["a.csv", root / "b.csv.gz", "a.csv"], sorted(root.iterdir())):
        loaded = load(source)
        assert (loaded.pairs, loaded.dropped) == (PAIRS, {"repeat of a pair": 1})
    assert "Read 3 files: 'a.csv', 'b.csv.gz', 'c.csv'" in load(root).notes
    assert json.loads(command("inspect", "a.csv", "b.csv.gz", "--json").stdout)["interactions"] == 3


def test_spark_s_folder_with_partitions(folder, load):
    root = folder(
        {
            "user=007/day=2024-01-02/part-0.snappy.parquet": {"item": ["a"]},
            "user=007/day=2024-01-01/part-0.snappy.parquet": {"item": ["b"]},
            "user=7/day=2024-01-01/part-1.snappy.parquet": {"item": ["a"], "extra": [1]},
            "user=__HIVE_DEFAULT_PARTITION__/day=2024-01-01/part-0.parquet": {"item": ["a"]},
            "user=7/day=2024-01-01/.part-1.snappy.parquet.crc": "crc",
            "_temporary/0/part-9.parquet": {"item": ["z"]},
            "_SUCCESS": "",
            "_metadata": "PAR1",
        }
    )
    loaded = load(root, split="leave-last-out", time_col="day")
    assert (loaded.pairs, loaded.test, loaded.dropped) == (PAIRS, [("007", "a")], {"no user": 1})


def test_parquet_shards_are_joined_by_name_and_type(folder, load):
    root = folder(
        {
            "0.parquet": {"user": [1], "item": ["a"]},
            "1.parquet": {"item": ["b", "c"], "user": [1.0, float("nan")]},
        }
    )
    assert load(root).pairs == [("1", "a"), ("1", "b")]


def test_a_mixed_folder_advises_a_pattern_that_works(folder, load):
    root = folder({"user=7/0.parquet": {"item": ["a"]}, "README.md": "Orders"})
    with pytest.raises(DataError, match="several kinds") as error:
        load(root)
    pattern = ast.literal_eval(str(error.value).split("such as ")[1].removesuffix("."))
    assert load(pattern).pairs == [("7", "a")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "user,item,rating\n1,a,5\n", "b.csv": "user,item,tag\n1,a,x\n"}, "not laid out"),
        ({"a.dat": "1::10::5::9\n", "b.dat": "10::Up::Drama\n"}, "3 columns and no header"),
        ({"a.csv": "user,item\n1,10\n", "b.csv": "2,10\n"}, "not laid out"),
        ({"a.csv": "user,item\n1,a\n", "b.csv": b"user,item\n1,\xe9\n"}, r"b\.csv is not utf-8"),
        ({"a.pq": {"user": [1], "item": [1]}, "b.pq": {"user": [1]}}, "missing from 1 of the"),
        ({"a.parquet": {"user": [1], "item": [1]}, "_delta_log/0.json": "{}"}, "Delta table"),
    ],
)
def test_files_that_do_not_belong_together(folder, load, files, message):
    with pytest.raises(DataError, match=message):
        load(folder(files))


def test_one_file_settles_the_dates_of_another(folder, load):
    header = "user,item,date\n"
    root = folder({"a.csv": header + "u,a,01/02/2024\n", "b.csv": header + "u,b,31/01/2024\n"})
    assert load(root, split="leave-last-out").test == [("u", "a")]


def test_baskets_of_two_files_stay_apart(folder, load):
    assert len(load(folder({"a.csv": "x,y\n", "b.csv": "x,z\n"}), layout="baskets").users) == 2


def test_the_test_pairs_may_be_several_files(folder, read):
    root = folder({"a.csv": "user,item\n1,b\n", "b.csv": "user,item\n2,a\n"})
    assert read("user,item\n1,a\n2,b\n", test=root).test == [("1", "b"), ("2", "a")]


def test_nothing_to_read(tmp_path, load):
    for source, message in [(tmp_path / "*.csv", "no file"), ([], "list"), ([("u", "a")], "list")]:
        with pytest.raises(DataError, match=message):
            load(source)
