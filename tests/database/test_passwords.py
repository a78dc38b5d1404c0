"""A password reaches the database, and nothing else."""

from urllib.parse import quote

import pytest

from tests.postgres import PASSWORD
from tvdiff_pyg.database.address import is_server, without_password

ESCAPED = quote(PASSWORD, "")
WORKING = [
    f"postgresql://shop:{ESCAPED}@/postgres?host=SOCKET",
    f"postgres://shop@/postgres?password={ESCAPED}&host=SOCKET",
    f"postgresql+psycopg2://shop@/postgres?host=SOCKET&pass%77ord={ESCAPED}&sslpassword=hunter2",
    "host=SOCKET dbname=postgres user=shop password = '" + PASSWORD.replace("'", r"\'") + "'",
]
BROKEN = [
    "postgresql://shop:hunter2@/postgres?host=SOCKET",
    "postgresql://shop:hunter2@s3cr@/postgres?host=SOCKET",
    "postgresql://shop:hunter2/s3cr@/postgres?host=SOCKET",
    "postgresql://shop:hunter2%zz@/postgres?host=SOCKET",
    "postgresql://shop@/postgres?host=SOCKET&password=hunter2&s3cr",
    "postgresql://shop@/postgres?host=SOCKET&password=hunter2&s3cr=t",
    "postgresql://shop@/postgres?host=SOCKET?password=hunter2",
    "postgresql://shop@/postgres&password=hunter2?host=SOCKET",
    "host=SOCKET user=shop password=hunter2 s3cr",
    "host=SOCKET user=shop password='hunter2 s3cr",
    "host=SOCKET dbname=postgresql://shop:hunter2@/postgres",
    "mysql://shop:hunter2@/postgres",
    "jdbc:postgresql:///postgres?password=hunter2",
]
pytestmark = pytest.mark.parametrize("database", ["postgres"], indirect=True)


def has_secret(text):
    return "hunter2" in text or "s3cr" in text


@pytest.mark.slow
@pytest.mark.parametrize("spelling", WORKING)
def test_it_is_in_no_file_and_no_message(spelling, database, orders_csv, cli, monkeypatch):
    monkeypatch.chdir(orders_csv.parent)
    address = spelling.replace("SOCKET", database.folder)
    reading = ("--table", "orders", "--items", address)
    items = ("--items-query", "SELECT DISTINCT product_id, 'Mug' AS title FROM orders")
    said = cli("train", address, *reading, *items, "--model", "popularity").output
    (run,) = (orders_csv.parent / "runs").iterdir()
    said += cli("update", run, address, *reading, "--out", "runs/next", "--json").output
    said += cli("inspect", address, "--table", "missing", ok=False).output
    said += cli("inspect", address, address, ok=False).output
    said += cli("inspect", "demo", "--titles", address, ok=False).output
    assert not has_secret(said)
    for path in run.parent.rglob("*"):
        assert not has_secret(path.name)
        assert path.is_dir() or not has_secret(path.read_text("latin-1")), path


@pytest.mark.slow
def test_it_is_in_no_file_of_an_experiment(database, orders_csv, cli, monkeypatch):
    monkeypatch.chdir(orders_csv.parent)
    items = "SELECT DISTINCT product_id, 'Mug' AS title FROM orders"
    source = (database.uri, "--table", "orders", "--items", database.uri, "--items-query", items)
    said = cli("compare", *source, "--models", "popularity,itemknn").output
    said += cli("tune", *source, "--model", "itemknn", "--trials", 1).output
    said += cli("tune", *source, "--model", "itemknn", "--trials", 1, "--json").output
    files = [path for path in orders_csv.parent.glob("experiments/**/*") if path.is_file()]
    assert files and not has_secret(said)
    assert not [path for path in files if has_secret(f"{path} {path.read_text('latin-1')}")]


@pytest.mark.parametrize("spelling", BROKEN)
def test_a_mistyped_address_is_not_quoted(spelling, database, orders_csv, cli):
    address = spelling.replace("SOCKET", database.folder)
    for arguments in ([address, "--table", "orders"], [orders_csv, "--items", address]):
        said = cli(
            "inspect", *arguments, *["--items-table", "x"] * ("--items" in arguments), ok=False
        )
        assert "Error: Cannot" in said.stderr and not has_secret(said.output)


def test_a_stored_address_takes_its_password_from_the_environment(
    database, orders_csv, cli, monkeypatch
):
    stored = without_password(database.uri)
    assert stored == f"postgresql://shop:***@/postgres?host={database.folder}"
    monkeypatch.setattr("tvdiff_pyg.database.address._real_addresses", {})
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert "240" in cli("inspect", stored, "--table", "orders").stdout


def test_a_file_is_not_taken_for_a_server(database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "host=a").mkdir()
    assert not any(map(is_server, ["host=a", "host=a/*.csv", "logs/host=b/x.csv", "C://x.csv"]))
