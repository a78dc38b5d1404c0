"""Lists go to a table whole, or not at all."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.database.writing import write_table
from tvdiff_pyg.errors import DataError

OLD, NEW = pa.table({"item": ["old"], "rank": [1]}), pa.table({"item": ["a", "b"], "rank": [1, 2]})
TITLE = "=Mug'); DROP TABLE lists; -- 🍵"
KILLED = """
import os, sys
import pyarrow as pa
from tvdiff_pyg.database.connection import Transaction
from tvdiff_pyg.database.writing import write_table

address, column, last = sys.argv[1:]
rows, execute = pa.table({column: ["new" * 20] * 100_000}), Transaction.execute

def execute_and_die(self, sql, *values):
    cursor = execute(self, sql, *values)
    return os.kill(os.getpid(), 9) if sql.startswith(last) else cursor

def batches():
    yield rows
    if last == "a batch":
        os.kill(os.getpid(), 9)

Transaction.execute = execute_and_die
write_table(address, "lists", rows.schema, batches())
"""


def write(database, rows, table="lists"):
    write_table(database.uri, table, rows.schema, [rows])


def items(database):
    return database.sql("SELECT item FROM lists ORDER BY rank")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    rows = {"user": ["007", "u", "u", "v"], "item": [*"aabc"], "name": ["A", "A", TITLE, "C"]}
    model = Recommender("itemknn", split="none", title_col="name")
    model.fit(pa.table(rows), out=folder / "run")
    return model, folder / "run"


def test_the_command_and_python_write_exact_rows(database, model, cli):
    model, run = model
    said = cli("recommend", run, "--all", "--output", database.uri, "--table", "lists").stderr
    model.write(model.stream(), database.uri, table="again")
    expected = sorted(f"{r.user}|{r.rank}|{r.item}|{r.title}" for r in model.stream())
    for table in ("lists", "again"):
        assert sorted(database.sql(f'SELECT "user", rank, item, title FROM {table}')) == expected
    assert f"007|1|b|{TITLE}" in expected and "hunter2" not in said


def test_a_database_needs_a_table_and_a_table_a_database(database, model, cli, tmp_path):
    def said(*flags):
        return " ".join(cli("recommend", model[1], "--all", *flags, ok=False).stderr.split())

    write(database, OLD)
    for flags in ([], ["--format", "csv"]):
        refusal = said("--output", database.uri, *flags)
        assert "--table" in refusal and "hunter2" not in refusal
    assert "--output" in said("--table", "lists")
    assert "not a database" in said("--output", tmp_path / "lists.csv", "--table", "lists")
    assert items(database) == ["old"] and not (tmp_path / "lists.csv").exists()


@pytest.mark.parametrize("source", [("--table", "orders"), ("--query", 'SELECT * FROM "orders"')])
def test_the_table_that_a_run_came_from_is_not_replaced(database, orders_csv, source, cli):
    run = orders_csv.parent / "run"
    cli("train", database.uri, *source, "--model", "popularity", "--out", run)
    output = ("--output", database.uri, "--table", "orders")
    assert "another name" in " ".join(
        cli("recommend", run, "--all", *output, ok=False).stderr.split()
    )
    assert database.sql("SELECT count(customer_id) FROM orders") == ["240"]


def test_a_table_with_the_columns_keeps_its_types_and_views(database):
    database.sql(
        "CREATE TABLE lists (item bigint, rank smallint, made text DEFAULT 'tonight');\n"
        "CREATE VIEW best AS SELECT item + 1 AS next, made FROM lists WHERE rank = 1"
    )
    for item in ("12345678", "41"):
        write(database, pa.table({"item": [item], "rank": [1]}))
    assert database.sql("SELECT * FROM best") == ["42|tonight"]


@pytest.mark.parametrize("name", ['x"; DROP TABLE lists; --', "My Lists", "a.b"])
def test_a_table_of_any_name_and_columns_is_replaced(database, name):
    write(database, OLD)
    write(database, pa.table({"other": [1]}), name)
    write(database, NEW, name)
    assert database.sql(f'''SELECT * FROM "{name.replace('"', '""')}"''') == ["a|1", "b|2"]
    assert items(database) == ["old"]


def test_a_failed_write_leaves_the_old_table(database):
    database.sql("CREATE TABLE lists (item text, rank integer CHECK (rank < 2))")
    write(database, OLD)
    with pytest.raises(DataError, match=r"(?i)check constraint.*unchanged"):
        write(database, NEW)

    def failing():
        yield NEW[:1]
        assert items(database) == ["old"]  # A reader is not held up meanwhile.
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(database.uri, "lists", NEW.schema, failing())
    assert items(database) == ["old"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(
    ("column", "last"),
    [("item", "a batch"), ("item", "DELETE"), ("item", "INSERT"), ("other", "CREATE")],
)
def test_a_killed_write_leaves_the_old_table(database, column, last):
    write(database, OLD)
    killed = subprocess.run([sys.executable, "-c", KILLED, database.uri, column, last])
    assert killed.returncode == -signal.SIGKILL and items(database) == ["old"]
    write(database, NEW)
    assert items(database) == ["a", "b"]


def test_of_several_writers_at_once_one_is_left(database):
    write(database, OLD)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: write(database, NEW), range(12)))
    assert items(database) == ["a", "b"]
