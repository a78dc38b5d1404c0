import functools
import hashlib
import http.server
import logging
import os
import threading
from dataclasses import replace

import pooch
import pytest

from tvdiff_pyg.datasets import RATES, LastFM
from tvdiff_pyg.datasets.benchmarks import BenchmarkDataset
from tvdiff_pyg.datasets.built_in import download
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import BENCHMARKS

TRAIN, TEST = b"5\t10\t1\r\n5\t30\t1\r\n7\t30\t1\r\n", b"7\t10\t1\r\n7\t99\t1\r\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("lastfm", (1_887, 15_313, 73_758, 16_141, 18_440, 1_860)),
        ("amazon-beauty", (22_361, 12_100, 158_802, 39_685, 39_700, 17_537)),
        ("gowalla", (29_858, 40_981, 821_896, 205_474, 205_474, 29_009)),
        ("yelp2018", (31_668, 38_048, 1_237_259, 324_147, 324_147, 31_668)),
        ("gowalla-lightgcn", (29_858, 40_981, 810_128, 217_242, 217_242, 29_858)),
    ],
)
def test_real_benchmarks_have_their_published_counts(name, counts, mirror):
    dataset = next(cls for cls in BenchmarkDataset.__subclasses__() if cls.name == name)()
    data = dataset[0]
    test = data[RATES].edge_label_index
    sizes = (data["user"].num_nodes, data["item"].num_nodes, data[RATES].num_edges)
    in_file = test.size(1) + dataset.dropped_test_pairs
    assert (*sizes, test.size(1), in_file, len(test[0].unique())) == counts
    assert BENCHMARKS[name].counts == sizes


@pytest.fixture
def tiny_mirror(tmp_path, monkeypatch):
    """A three-pair stand-in for lastfm, pinned by both kinds of checksum."""
    folder = tmp_path / "mirror" / "lastfm"
    folder.mkdir(parents=True)
    (folder / "train.txt").write_bytes(TRAIN)
    (folder / "test.txt").write_bytes(TEST)
    pinned = replace(
        BENCHMARKS["lastfm"],
        train_checksum="git:" + hashlib.sha1(b"blob 24\0" + TRAIN).hexdigest(),
        test_checksum="sha256:" + hashlib.sha256(TEST).hexdigest(),
    )
    monkeypatch.setitem(BENCHMARKS, "lastfm", pinned)
    monkeypatch.setenv("TVDIFF_DATA_MIRROR", str(folder.parent))
    monkeypatch.setenv("TVDIFF_DATA_DIR", str(tmp_path / "cache"))
    return folder


def test_ids_are_renumbered_and_unseen_test_pairs_dropped(tiny_mirror):
    data = LastFM()[0]
    assert (data["user"].ids, data["item"].ids) == (["5", "7"], ["10", "30"])
    assert data[RATES].edge_index.tolist() == [[0, 0, 1], [0, 1, 1]]
    assert data[RATES].edge_label_index.tolist() == [[1], [0]]


def test_the_cache_is_used_and_a_damaged_file_fetched_again(tiny_mirror, tmp_path):
    LastFM()
    (tiny_mirror / "test.txt").unlink()
    (tmp_path / "cache/lastfm/train.txt").write_bytes(TRAIN[:8])
    assert LastFM()[0][RATES].edge_index.shape == (2, 3)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
def test_cached_files_follow_the_umask(tiny_mirror, tmp_path):
    before = os.umask(0o002)
    try:
        LastFM()
    finally:
        os.umask(before)
    assert {file.stat().st_mode & 0o777 for file in (tmp_path / "cache/lastfm").iterdir()} == {
        0o664
    }


@pytest.mark.slow
def test_a_download_that_fails_once_is_tried_again_in_silence(tiny_mirror, monkeypatch):
    requests, records = [], []

    class Flaky(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            return self.send_error(503) if len(requests) == 1 else super().do_GET()

    listener = logging.Handler()
    listener.emit = records.append
    monkeypatch.setattr(pooch.get_logger(), "handlers", [listener])
    handler = functools.partial(Flaky, directory=tiny_mirror.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("TVDIFF_DATA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            assert LastFM()[0][RATES].edge_index.shape == (2, 3)
        finally:
            server.shutdown()
    assert requests == ["/lastfm/train.txt", "/lastfm/train.txt", "/lastfm/test.txt"]
    assert records == []


def test_a_download_that_stalls_is_given_up(tiny_mirror, monkeypatch):
    done = threading.Event()

    class Stalling(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\nhalf")
            done.wait(10)

    monkeypatch.setattr(download, "_PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(download, "_RETRIES", 0)
    with http.server.HTTPServer(("127.0.0.1", 0), Stalling) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("TVDIFF_DATA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(DataError, match="timed out"):
            LastFM()
        done.set()


@pytest.mark.parametrize("fault", ["missing", "altered"])
def test_a_failed_download_says_where_to_put_the_files(fault, tiny_mirror, tmp_path):
    (tiny_mirror / "train.txt").unlink()
    if fault == "altered":
        (tiny_mirror / "train.txt").write_bytes(TRAIN[:8])
    with pytest.raises(DataError, match="by hand into") as error:
        LastFM()
    assert str(tmp_path / "cache" / "lastfm") in str(error.value)
    assert not any((tmp_path / "cache" / "lastfm").iterdir())
