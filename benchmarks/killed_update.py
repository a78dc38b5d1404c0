"""Whether `update` survives SIGKILL: the old run is untouched, and the same command then succeeds.

    python -m benchmarks.killed_update RUN FILE

The moments are drawn evenly from the time that an unbroken update takes after the new folder
appears. Before that it has written nothing, and most of a small update is spent on imports. The
second attempt must give the same tensors, to the bit, as the unbroken one.
"""

import argparse
import hashlib
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tvdiff_pyg.runs import RunFolder


def digests(folder: Path, pattern: str = "*") -> dict[str, str]:
    return {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in folder.glob(pattern)}


def start(command: list[object], out: Path) -> subprocess.Popen[bytes]:
    """Begin an update, and wait until its folder exists."""
    arguments = [sys.executable, "-m", "tvdiff_pyg", *map(str, command), "--out", str(out)]
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not out.exists() and process.poll() is None:
        time.sleep(0.001)
    return process


def progress(folder: RunFolder) -> str:
    if folder.result_file.exists():
        return "finished"
    if folder.best_file.exists():
        return "saving"
    return "judging or training" if folder.exists() else "setting up"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", type=Path, help="a finished run's folder")
    parser.add_argument("file", type=Path, help="newer rows")
    parser.add_argument("--kills", type=int, default=20)
    arguments, chance = parser.parse_args(), random.Random(0)
    command, old = ["update", arguments.run, arguments.file], digests(arguments.run)

    with TemporaryDirectory() as scratch:
        whole = Path(scratch, "whole")
        process, began = start(command, whole), time.perf_counter()
        if process.wait():
            sys.exit("The update fails even when it is left alone.")
        seconds, expected = time.perf_counter() - began, digests(whole, "*.safetensors")

        stages, untouched, recovered, tries = Counter[str](), 0, 0, 0
        while stages.total() < arguments.kills:
            tries += 1
            process = start(command, out := Path(scratch, str(tries)))
            time.sleep(chance.uniform(0, seconds))
            process.kill()
            if process.wait() != -signal.SIGKILL:
                continue  # It had already ended, so this was no kill.
            stages[progress(RunFolder(out))] += 1
            succeeded = start(command, out).wait() == 0 and RunFolder(out).result() is not None
            recovered += succeeded and digests(out, "*.safetensors") == expected
            untouched += digests(arguments.run) == old

    print(f"{arguments.kills} kills within {seconds:.1f} s, while: {dict(stages)}")
    print(f"The old run was untouched after {untouched}.")
    print(f"The same command then gave the unbroken update's tensors after {recovered}.")
    sys.exit(not untouched == recovered == arguments.kills)


if __name__ == "__main__":
    main()
