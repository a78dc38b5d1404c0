"""Whether `update` survives SIGKILL: the old run is untouched, and the same command then succeeds.

    python -m benchmarks.killed_update RUN FILE

The moments are drawn evenly from the time that an unbroken update takes. Each command is forked
from this process, so that no kill is wasted on its imports. The second attempt must give the same
tensors, to the bit, as the unbroken one.
"""

import argparse
import hashlib
import io
import multiprocessing
import random
import signal
import sys
import time
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tvdiff_pyg.cli.commands import make_app
from tvdiff_pyg.runs import RunFolder


def exit_code(command: list[object], kill_after: float | None = None) -> int | None:
    def quietly() -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            make_app()(list(map(str, command)))

    process = multiprocessing.get_context("fork").Process(target=quietly)
    process.start()
    process.join(kill_after)
    process.kill()
    process.join()
    return process.exitcode


def digests(folder: Path, pattern: str = "*") -> dict[str, str]:
    return {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in folder.glob(pattern)}


def progress(folder: RunFolder) -> str:
    signs = {
        "finished": folder.result_file,
        "saving": folder.best_file,
        "judging or training": folder.manifest_file,
        "setting up": folder.path,
    }
    return next((stage for stage, sign in signs.items() if sign.exists()), "reading")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", type=Path, help="a finished run's folder")
    parser.add_argument("file", type=Path, help="newer rows")
    parser.add_argument("--kills", type=int, default=20)
    arguments, chance = parser.parse_args(), random.Random(0)
    command = ["update", arguments.run, arguments.file, "--device", "cpu", "--out"]
    old = digests(arguments.run)
    import_module("tvdiff_pyg.training")

    with TemporaryDirectory() as scratch:
        whole, began = Path(scratch, "whole"), time.perf_counter()
        if exit_code([*command, whole]):
            sys.exit("The update fails even when it is left alone.")
        seconds, expected = time.perf_counter() - began, digests(whole, "*.safetensors")

        stages, untouched, recovered, tries = Counter[str](), 0, 0, 0
        while stages.total() < arguments.kills:
            out = Path(scratch, str(tries := tries + 1))
            if exit_code([*command, out], chance.uniform(0, seconds)) != -signal.SIGKILL:
                continue  # It had already ended, so this was no kill.
            stages[progress(RunFolder(out))] += 1
            succeeded = exit_code([*command, out]) == 0 and RunFolder(out).result() is not None
            recovered += succeeded and digests(out, "*.safetensors") == expected
            untouched += digests(arguments.run) == old

    print(f"{arguments.kills} kills within {seconds:.1f} s, while: {dict(stages)}")
    print(f"The old run was untouched after {untouched}.")
    print(f"The same command then gave the unbroken update's tensors after {recovered}.")
    sys.exit(not untouched == recovered == arguments.kills)


if __name__ == "__main__":
    main()
