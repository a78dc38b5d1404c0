"""Write a catalogue of random words for a data set's items, to measure what useless features cost.

Train on the data with and without ``--items`` and this file.
"""

import argparse
import csv
import random
from pathlib import Path

from tvdiff_pyg.datasets import load_data

WORDS = [f"word{number}" for number in range(5000)]
WORDS_IN_A_TITLE = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a benchmark's name, demo, or a file")
    parser.add_argument("output", type=Path)
    arguments, chance = parser.parse_args(), random.Random(0)
    by_zipf = [1 / rank for rank in range(1, len(WORDS) + 1)]
    with arguments.output.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["item", "description"])
        for item in load_data(arguments.data).data["item"].ids:
            writer.writerow([item, " ".join(chance.choices(WORDS, by_zipf, k=WORDS_IN_A_TITLE))])


if __name__ == "__main__":
    main()
