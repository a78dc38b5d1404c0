"""Remake the README's picture of the dashboard, from real runs.

    python scripts/screenshot.py [PATH]

PATH is a run or a folder of runs. Without it, TV-Diff+ is first trained on lastfm.
"""

import argparse
import asyncio
import html
import re
import subprocess
import tempfile
from pathlib import Path

from tvdiff_pyg.tui.app import Dashboard
from tvdiff_pyg.tui.charts.canvas import DOT_BITS
from tvdiff_pyg.tui.state.run_list import RunList
from tvdiff_pyg.tui.state.train_process import PROGRAM

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "dashboard.svg"
SIZE = (160, 48)
CELL_WIDTH, CELL_HEIGHT, ASCENT = 12.2, 24.4, 18.5  # as Rich lays its pictures out


async def take_screenshot(path: Path) -> str:
    """The dashboard as SVG, on the newest finished run of tvdiff, or else on the newest run."""
    run_list = RunList(path)
    run_list.scan()
    if not run_list.runs:
        raise SystemExit(f"There are no runs in {path}.")
    if failed := [run.name for run in run_list.runs if run.reason]:
        raise SystemExit(f"Leave out {', '.join(failed)}: a failure's reason may show a path.")
    first = next(
        (run for run in run_list.runs if run.result and run.result.model == "tvdiff"), None
    )
    app = Dashboard(run_list, first)
    async with app.run_test(size=SIZE) as pilot:
        while app.main_screen.summary.run is None:
            await pilot.pause()
        await pilot.pause()
        return app.export_screenshot(title="tvdiff-pyg dashboard", simplify=True)


def make_font_independent(svg: str) -> str:
    """Place each word by itself and draw Braille as dots: viewers' fonts differ in their widths."""

    def pieces(match: re.Match[str]) -> str:
        style, left, y, text = match[1], float(match[2]), float(match[3]), html.unescape(match[4])
        drawn, dots = "", ""
        for word in re.finditer(r"[⠀-⣿]|[^\s⠀-⣿]{1,12}", text):
            x, pattern = left + word.start() * CELL_WIDTH, ord(word[0][0]) - ord("⠀")
            if 0 <= pattern < 256:
                dots += "".join(
                    f"M{x + (across + 0.2) * CELL_WIDTH / 2:.0f} "
                    f"{y - ASCENT + (down + 0.2) * CELL_HEIGHT / 4:.0f}h3v3h-3z"
                    for across, bits in enumerate(DOT_BITS)
                    for down, bit in enumerate(bits)
                    if pattern & bit
                )
            else:
                place = f'x="{x:.1f}" y="{y}" textLength="{len(word[0]) * CELL_WIDTH:.1f}"'
                drawn += f'<text class="{style}" {place}>{html.escape(word[0])}</text>'
        return drawn + (f'<path class="{style}" d="{dots}"/>' if dots else "")

    line = r'<text class="([^"]+-r\d+)" x="([^"]+)" y="([^"]+)"[^>]*>([^<]*)</text>'
    return re.sub(line, pieces, svg)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path)
    parser.add_argument("--output", type=Path, default=PICTURE)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.path is None:
            train = [*PROGRAM, "train", "lastfm", "--refit"]
            subprocess.run([*train, "--out", Path(folder, "lastfm-tvdiff")], check=True)
        picture = asyncio.run(take_screenshot(arguments.path or Path(folder)))
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text(make_font_independent(picture), encoding="utf-8")
    print(arguments.output)


if __name__ == "__main__":
    main()
