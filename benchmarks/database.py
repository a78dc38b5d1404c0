"""Whether a million rows from PostgreSQL give the same run as from a CSV file.

    python -m benchmarks.database

It starts a server of its own, makes the rows there, and has PostgreSQL export them.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.postgres import running
from tvdiff_pyg.training import train

ORDERS = """
    SELECT setseed(0);
    CREATE TABLE orders AS SELECT
        floor(random() * {rows} / 50)::int AS customer_id,
        'P' || floor(random() ^ 3 * 5000) AS product_id,
        timestamp '2024-01-01' + n * interval '29 seconds' AS ordered_at
    FROM generate_series(1, {rows}) AS n;
    \\copy orders TO '{file}' CSV HEADER
"""
SETTINGS = {"model": "popularity", "split": "time", "test_users": 1000, "device": "cpu"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows, runs = parser.parse_args().rows, []
    with running() as server, TemporaryDirectory() as folder:
        file = Path(folder, "orders.csv")
        server.sql(ORDERS.format(rows=rows, file=file))
        sources = {"CSV": (file, {}), "PostgreSQL": (server.uri, {"table": "orders"})}
        for name, (source, reading) in sources.items():
            start = time.process_time()
            run = train(source, SETTINGS | reading, Path(folder, name))
            manifest, seconds = run.manifest(), time.process_time() - start
            print(f"{name}: fingerprint {manifest.data.fingerprint[:16]}, {seconds:.1f} s of CPU")
            del manifest.checksums[run.result_file.name]  # It holds the times that were taken.
            runs.append((manifest.data, manifest.checksums, run.finished_result().test))
    if runs[0] != runs[1]:
        sys.exit(f"The runs differ: {runs}")
    print(f"{rows:,} rows gave the same counts, ids, pairs, weights and test figures.")


if __name__ == "__main__":
    main()
