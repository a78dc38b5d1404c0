"""Training, inspecting and updating from a database."""

import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.database.reading import read_rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.runs import RunFolder

QUICK = ("--model", "popularity", "--split", "time")


def read(database, table="", query=""):
    with read_rows(database.uri, table, query) as batches:
        return [list(row.values()) for row in batches.read_all().to_pylist()]


def test_a_table_or_a_query_gives_the_same_run_as_a_file(database, orders_csv, cli, tmp_path):
    sources = {
        "file": [orders_csv],
        "table": [database.uri, "--table", "orders"],
        "query": [database.uri, "--query", "WITH o AS (SELECT * FROM orders) SELECT * FROM o;\n"],
    }
    for name, source in sources.items():
        cli("train", *source, *QUICK, "--out", tmp_path / name)
    file, table, query = (RunFolder(tmp_path / name).manifest().data for name in sources)
    assert file == table == query and file.timed
    assert "007" in RunFolder(tmp_path / "table").ids().items


def test_an_update_and_its_catalogue_come_from_the_database(database, orders_csv, cli_json):
    database.sql(
        "CREATE TABLE products AS SELECT DISTINCT product_id, 'Mug ' || product_id AS title, "
        "substr(product_id, 3) AS shelf FROM orders"
    )
    catalogue = {"items": database.uri, "items_table": "products"}
    model = Recommender("popularity", split="none", table="orders", **catalogue).fit(database.uri)
    assert model.titles["007"] == "Mug 007"
    assert cli_json("inspect", database.uri, "--table", "orders")["users"] == 30

    database.sql("INSERT INTO orders VALUES (77, '007', '2024-02-01 10:00:00')")
    assert "77" in model.update(database.uri).users  # The table is remembered.
    database.sql("INSERT INTO orders VALUES (78, '007', '2024-03-01 10:00:00')")
    model.update(
        database.uri,
        query="SELECT * FROM orders WHERE ordered_at >= '2024-03-01'",
        items=database.uri,
        items_query="SELECT product_id, 'Cup' AS title, shelf FROM products",
    )
    assert "78" in model.users and model.titles["007"] == "Cup"
    orders_csv.write_text("customer_id,product_id,ordered_at\n79,007,2024-04-01 10:00:00\n")
    assert "79" in model.update(orders_csv).users


@pytest.mark.parametrize("name", ['x"; DROP TABLE orders; --', "Order Lines", "a.b", "%s ? $1"])
def test_a_tables_name_stays_a_name(database, orders_csv, name):
    database.sql(f"""CREATE TABLE "{name.replace('"', '""')}" AS SELECT 'found' AS word""")
    assert read(database, name) == [["found"]]
    assert database.sql("SELECT count(*) FROM orders") == ["240"]


@pytest.mark.parametrize(
    "query", ["DELETE FROM orders RETURNING *", "SELECT 1) AS q; DELETE FROM orders; --"]
)
def test_a_query_changes_nothing(database, orders_csv, query):
    with pytest.raises(DataError, match="Cannot read"):
        read(database, query=query)
    assert database.sql("SELECT count(*) FROM orders") == ["240"]


def test_mistakes_are_named(database, orders_csv, cli):
    def said(*arguments):
        return " ".join(cli("inspect", *arguments, ok=False).stderr.split())

    assert "with --table or --query" in said(database.uri)
    assert "not both" in said(database.uri, "--table", "orders", "--query", "SELECT 1")
    assert "odrers" in said(database.uri, "--table", "odrers")
    assert "is not a database" in said(orders_csv, "--table", "orders")
    assert "--items-table" in said(orders_csv, "--items", database.uri)
    assert "no " in said(database.uri, "--query", "SELECT * FROM orders WHERE 1 = 0")


def test_a_missing_sqlite_file_is_not_made(cli, tmp_path):
    said = cli("inspect", f"sqlite:///{tmp_path}/shop.db", "--table", "orders", ok=False).stderr
    assert "no such file" in " ".join(said.split()) and not any(tmp_path.iterdir())


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_postgres_types_come_as_they_are_written(database):
    uuid = "8a9b9b72-82b8-49bc-8c9d-bd1c16f3ede1"
    database.sql(
        "CREATE SCHEMA IF NOT EXISTS sales; CREATE TYPE kind AS ENUM ('view');"
        f"CREATE TABLE sales.rows AS SELECT '{uuid}'::uuid, 'view'::kind, 12.5::money,"
        "12345678901234567890123::numeric, ARRAY[1.5] AS list"
    )
    assert read(database, "sales.rows") == [
        [uuid, "view", "12.50", "12345678901234567890123", ["1.5"]]
    ]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_rows_stream_and_a_late_failure_is_named(database):
    query = "SELECT repeat('x', 1000), 1 / (40000 - n) FROM generate_series(1, 40000) AS n"
    with read_rows(database.uri, "", query) as batches:
        assert 0 < len(batches.read_next_batch()) < 40000
        with pytest.raises(DataError, match="division by zero"):
            batches.read_all()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_sqlite_column_may_change_its_type_late(database):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 70000)"
    database.sql(f"CREATE TABLE t AS {numbers} SELECT i FROM n;\nINSERT INTO t VALUES ('85123A')")
    assert read(database, "t")[-2:] == [["70000"], ["85123A"]]
