import random
import sqlite3
from contextlib import closing

import pytest

from tests.postgres import postgres  # noqa: F401 - a fixture


class SQLite:
    def __init__(self, path):
        self.uri = str(path)

    def sql(self, statements):
        """The last statement's rows, as psql would print them."""
        *first, last = statements.split(";\n")
        with closing(sqlite3.connect(self.uri, isolation_level=None)) as connection:
            connection.executescript(";".join(first))
            return ["|".join(map(str, row)) for row in connection.execute(last)]


@pytest.fixture(params=["postgres", "sqlite"])
def database(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return SQLite(tmp_path / "my shop?.db")
    server = request.getfixturevalue("postgres")
    server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return server


@pytest.fixture
def orders_csv(database, tmp_path):
    """The same rows as a file, and as the database's table `orders`."""
    pick = random.Random(0)
    rows = [
        (str(user), f"{item:03}", f"2024-01-{day:02} {user % 24:02}:30:00")
        for day in range(1, 9)
        for user, item in ((user, pick.randrange(25)) for user in range(30))
    ]
    database.sql(
        "CREATE TABLE orders (customer_id integer, product_id text, ordered_at timestamp);\n"
        f"INSERT INTO orders VALUES {', '.join(map(str, rows))}"
    )
    path = tmp_path / "orders.csv"
    path.write_text("\n".join(["customer_id,product_id,ordered_at", *map(",".join, rows), ""]))
    return path
