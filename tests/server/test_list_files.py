"""``serve --allow FILE`` and ``--deny FILE``."""

import pytest

from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.server import limits
from tvdiff_pyg.server.following import Follower


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SETTLE_SECONDS", 0)
    (tmp_path / "items.txt").write_text("a1\na10\n")
    return tmp_path / "items.txt"


def permitted(runs):
    runs.check_lists()
    run = runs.current.served
    return {item for item, is_on in zip(run.items.ids, run.on_offer, strict=True) if is_on}


def test_a_denied_item_leaves_every_answer_and_every_later_run(
    start, run, other_run, file, tmp_path, until
):
    (tmp_path / "current").symlink_to(other_run)
    client = start(tmp_path / "current", deny=file)

    def answers():
        forced = {"k": 99, "pin": ["b2"], "include_unavailable": True}
        found = client.post("recommend", items=["a2"], **forced)["items"]
        found += client.post("similar", item="b1", k=99)["items"]
        found += client.post("score", user="u1", items=["b2", "a1", "c1"])["items"]
        return [place["item"] for place in found]

    assert answers().count("b2") == 3 and "a1" not in answers()
    file.write_text("b2\n")
    until(lambda: answers().count("a1") == 3)
    assert "b2" not in answers()
    (tmp_path / "next").symlink_to(run)
    (tmp_path / "next").replace(tmp_path / "current")
    until(lambda: client.runs.current.name == str(run))
    assert "b2" not in answers()


@pytest.mark.parametrize("content", [None, b"", b"a1\na", b"a1\n\xff\xfe\xfd\n", b"<html>\n"])
@pytest.mark.parametrize("kind", ["allow", "deny"])
def test_a_damaged_or_half_written_file_leaves_the_last_good_list(other_run, file, kind, content):
    reports = []
    runs = Follower(other_run, "cpu", reports.append, **{kind: file})
    before = permitted(runs)
    assert len(before) == (2 if kind == "allow" else 34)
    file.unlink() if content is None else file.write_bytes(content)
    assert permitted(runs) == permitted(runs) == before
    assert sum("Keeping the last good" in line for line in reports) == (content != b"")
    file.write_text("item\nc1")
    assert len(permitted(runs)) == (1 if kind == "allow" else 35) and not runs.lists[0].refusal


def test_a_file_that_is_still_changing_can_only_deny_more(other_run, file, monkeypatch):
    runs = Follower(other_run, "cpu", print, deny=file)
    monkeypatch.setattr(limits, "SETTLE_SECONDS", 60)
    file.write_text("b1\n")
    assert not {"a1", "a10", "b1"} & permitted(runs)
    monkeypatch.setattr(limits, "EMPTY_FILE_SECONDS", 0)
    file.write_text("")
    assert len(permitted(runs)) == 36


@pytest.mark.parametrize("kind", ["allow", "deny"])
def test_a_server_does_not_start_without_its_file(other_run, tmp_path, kind):
    with pytest.raises(TVDiffError, match=r"missing\.txt"):
        Follower(other_run, "cpu", print, **{kind: tmp_path / "missing.txt"})
