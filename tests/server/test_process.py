"""``tvdiff-pyg serve``, from its start to SIGTERM."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from tvdiff_pyg import extras
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.server import process


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot catch SIGTERM")
def test_it_listens_on_loopback_and_drains(run, model, connect, until):
    command = [sys.executable, "-m", "tvdiff_pyg", "serve", run, "--port", "0", "--device", "cpu"]
    environment = os.environ | {"TVDIFF_TOKEN": "secret\n"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = server.stderr.readline()
            port = int(re.fullmatch(r"Serving .* at http://127\.0\.0\.1:(\d+)\n", line)[1])
            connect(port).post("recommend", 401, user="u1")

            body = b'{"user": "u1"}'
            headers = {"Authorization": "Bearer secret", "Content-Length": str(len(body))}
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as unfinished:
                unfinished.request("POST", "/v1/recommend", body[:5], headers)
                connect(port).run()  # By now the server has the start of that request too.
                server.terminate()
                until(lambda: not accepts_connections(port))
                unfinished.send(body[5:])
                answer = json.load(unfinished.getresponse())
            assert answer["items"][0]["item"] == model.recommend("u1")[0].item
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_port_that_is_taken_is_named(cli, other_run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        notes = cli("serve", other_run, "--port", port, ok=False).stderr
    assert f"port {port}" in notes and "--port" in notes


def test_it_does_not_start_without_a_run_or_with_an_empty_token(cli, tmp_path, monkeypatch):
    assert "not a run folder" in cli("serve", tmp_path, "--port", 0, ok=False).stderr
    monkeypatch.setenv("TVDIFF_TOKEN", " ")
    assert "TVDIFF_TOKEN" in cli("serve", tmp_path, "--port", 0, ok=False).stderr


@pytest.mark.parametrize(
    ("host", "address"), [("0.0.0.0", "0.0.0.0"), ("", "0.0.0.0"), ("::", "::")]
)
def test_beyond_loopback_it_needs_a_token(cli, other_run, host, address, monkeypatch):
    def never_listen(address, _):
        raise SettingsError(f"Would listen on {address}.")

    def said(*flags):
        return cli("serve", other_run, "--host", host, *flags, ok=False).stderr

    monkeypatch.setattr(process, "_listen", never_listen)
    monkeypatch.delenv("TVDIFF_TOKEN", raising=False)
    assert "TVDIFF_TOKEN" in said() and "--no-token" in said()
    assert f"Would listen on {address}." in said("--no-token")
    monkeypatch.setenv("TVDIFF_TOKEN", "secret")
    assert f"Would listen on {address}." in said()


def test_a_missing_extra_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    assert '".[serve]"' in cli("serve", tmp_path, "--port", 0, ok=False).stderr
