"""The page, as a real browser shows it."""

import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import RunFolder

HOSTILE = (
    "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"
    "</li></style><!-- {{ 7 * 7 }} &amp; \"'" + "W" * 200
)
DAY, START = 86_400, 1_704_110_400  # Noon on 1 January 2024.


def purchases(day, users=range(80)):
    """Each customer keeps to one of six aisles of 10 products."""
    pick = random.Random(day)
    pairs = [(user, user % 6 * 10 + pick.randrange(10)) for user in users]
    return [
        {
            "user": f"person{user}@mail",
            "item": f"P{item}",
            "time": START + day * DAY,
            "name": f"{item} {HOSTILE}",
        }
        for user, item in pairs
    ]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A run and its third update. The two updates between them are deleted."""
    root = tmp_path_factory.mktemp("runs")
    rows = [row for day in range(7) for row in purchases(day)] + purchases(6, range(80, 85))
    rows.append(rows[0] | {"item": None})
    model = Recommender("itemknn", deploy=True, test_from="2024-01-06", title_col="name")
    model.fit(pa.Table.from_pylist(rows), out=root / "first")
    for day in (7, 8, 9):
        model.update(pa.Table.from_pylist(purchases(day)), out=root / str(day))
        shutil.rmtree(root / str(day - 1), ignore_errors=True)
    return root / "first", root / "9"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not (program or os.environ.get("TVDIFF_SKIP_NOTHING")):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


def text_of(path):
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<.*?>", "", path.read_text("utf-8")).split())


@pytest.mark.slow
@pytest.mark.parametrize("width", [320, 1280])
def test_in_a_browser_titles_stay_text_and_nothing_overflows(browser, runs, cli, tmp_path, width):
    cli("report", runs[1], "--out", tmp_path / "report.html")
    page, happened = browser.new_page(viewport={"width": width, "height": 700}, offline=True), []
    page.on("request", lambda request: happened.append(request.url))
    for event in ("dialog", "console", "pageerror"):
        page.on(event, lambda what: happened.append(what))
    page.goto(address := (tmp_path / "report.html").as_uri())

    assert happened == [address] and page.title() == "Recommendations: 9"
    assert page.locator("script, img, link, iframe").count() == 0
    titles = page.locator("main bdi").all_inner_texts()
    assert len(titles) > 50 and {title.partition(" ")[2] for title in titles} == {HOSTILE}
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("#daily circle.lists").count() == 3

    bars = page.locator("#returning .bar")
    counts = [int(text) for text in bars.locator("b").all_inner_texts()]
    lengths = [bar.bounding_box()["width"] for bar in bars.locator("rect:not(.track)").all()]
    assert lengths == pytest.approx([lengths[0] * n / counts[0] for n in counts], abs=1)


def test_the_headline_counts_what_the_lists_found(runs, tmp_path):
    Recommender.load(runs[0]).report(tmp_path / "report.html")
    text, result = text_of(tmp_path / "report.html"), RunFolder(runs[0]).result()
    users = sum(group["users"] for group in result.groups.values())
    found, *baselines = (
        round(figures["precision@10"] * 10 * users)
        for figures in (result.test, result.popularity, result.recent_popularity)
    )
    assert f"found {found / max(baselines) - 1:.0%} more of customers’ next purchases" in text
    assert f"held {found}, and" in text and f"That is {found - max(baselines)} more." in text
    assert "This is a backtest. The purchases after 5 January 2024 were hidden" in text
    assert "5 customers with no earlier purchase" in text and "too few customers" in text
    assert "No product was named1" in text
    assert "person" not in text and str(runs[0].parent) not in text


@pytest.fixture(scope="module")
def order_lines():
    """Every order holds a pot and its lid. A third of them are by guests."""
    kinds = random.Random(0).choices(range(30), k=20 * 240)
    return pa.Table.from_pylist(
        [
            {
                "order_id": f"{day}-{user}",
                "user": None if user % 3 == 0 else f"u{user}",
                "item": f"{part} {kinds[day * 240 + user]}",
                "time": START + day * DAY + user,
            }
            for day in range(20)
            for user in range(240)
            for part in ("pot", "lid")
        ]
    )


def test_with_repeats_it_names_the_harder_baseline_and_counts_no_guest(order_lines, tmp_path):
    Recommender("itemknn", repeats=True).fit(order_lines).report(tmp_path / "page.html")
    text = text_of(tmp_path / "page.html")
    assert "160 customers · 60 products" in text
    assert "What they had bought before" in text


def test_with_no_orders_it_shows_what_is_alike(order_lines, tmp_path):
    Recommender("itemknn", order_col="none").fit(order_lines).report(tmp_path / "page.html")
    text = text_of(tmp_path / "page.html")
    assert "Products that are alike" in text and "bought together" not in text


def test_with_orders_it_counts_what_is_bought_together(order_lines, tmp_path):
    Recommender("itemknn", repeats=True).fit(order_lines).report(tmp_path / "page.html")
    text = text_of(tmp_path / "page.html")
    assert "What is bought together" in text
    orders = Counter(order_lines["item"].to_pylist())
    shown = re.findall(r"(?:lid|pot) (\d+) (?:pot|lid) \1 (\d+) ", text)
    assert len(shown) == 6 and all(int(count) == orders[f"pot {kind}"] for kind, count in shown)


def test_a_chain_of_updates_is_drawn_without_its_older_runs(runs, tmp_path):
    Recommender.load(runs[1]).report(tmp_path / "report.html")
    text = text_of(tmp_path / "report.html")
    assert "7 Jan 8 Jan 9 Jan" in text and "in 3 of 3 updates" in text


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"split": "none"}, "This run has no backtest to show."),
        ({"split": "random"}, "cannot tell the lists apart from best sellers.*That flatters them"),
    ],
)
def test_it_claims_no_more_than_the_test_shows(settings, said, tmp_path):
    rows = pa.Table.from_pylist([row for day in range(6) for row in purchases(day)])
    Recommender("popularity", **settings).fit(rows.select([0, 1])).report(tmp_path / "page.html")
    assert re.search(said, text_of(tmp_path / "page.html"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")
@pytest.mark.parametrize(
    "file",
    sorted(Path(__file__).parents[1].glob("fixtures/format-*/*/run.json")),
    ids=lambda file: "/".join(file.parts[-3:-1]),
)
def test_every_released_run_has_a_page(file, tmp_path):
    model, result = Recommender.load(file.parent, device="cpu"), RunFolder(file.parent).result()
    if result is None:
        with pytest.raises(RunError, match="has not finished"):
            model.report(tmp_path / "page.html")
        return
    model.report(tmp_path / "page.html")
    has_counts = bool(result.backtest or (result.test and not result.update))
    assert ("This is a backtest" in text_of(tmp_path / "page.html")) == has_counts
