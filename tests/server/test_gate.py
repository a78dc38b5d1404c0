"""Who may ask, and what becomes of clients that stall or leave."""

import json
import socket
import threading
from contextlib import ExitStack, suppress

import pytest

from tvdiff_pyg.server import app as routes
from tvdiff_pyg.server import limits

BODY = b'{"user": "u1"}'
REQUEST = b"POST /v1/recommend HTTP/1.1\r\nHost: localhost\r\nContent-Length: 14\r\n\r\n" + BODY


def connection_to(client):
    return socket.create_connection(("127.0.0.1", client.port), timeout=20)


def read_until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while data := connection.recv(2**16):
            received += data
    return received


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *[(host, 200) for host in ("localhost", "LocalHost:8000", "127.0.0.1:1", "[::1]:8000")],
        *[(host, 403) for host in ("shop.example", "localhost.example:80", "127.0.0.1.example")],
    ],
)
def test_with_no_token_the_host_must_be_this_machine(client, host, status):
    assert client.send("POST", "/v1/recommend", BODY, {"Host": host})[0] == status
    assert client.send("GET", "/health", None, {"Host": host})[0] == status


def test_with_a_token_a_proxy_may_send_any_host(start, other_run):
    client = start(other_run, token="secret")
    headers = {"Host": "recommender", "Authorization": "Bearer secret"}
    assert client.send("POST", "/v1/recommend", BODY, headers)[0] == 200

    schema = json.loads(client.send("GET", "/openapi.json", None, headers)[1])
    assert schema["components"]["securitySchemes"]["token"] == {"type": "http", "scheme": "bearer"}
    assert schema["security"] == [{"token": []}]
    assert schema["paths"]["/health"]["get"]["security"] == [{}]
    assert "400" in schema["paths"]["/v1/recommend"]["post"]["responses"]


def test_health_gives_the_runs_name_and_not_its_path(client):
    assert json.loads(client.send("GET", "/health")[1]) == {"status": "ok", "run": "first"}
    assert client.send("HEAD", "/health")[:2] == (200, "")


@pytest.mark.parametrize(
    "sent",
    [b"", REQUEST[:20], REQUEST[:-5], REQUEST + REQUEST[:-5]],
    ids=["nothing", "half a line", "half a body", "half of a second body"],
)
def test_a_client_that_stalls_is_cut_off(client, sent, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 20 if REQUEST in sent else 0.05)
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.05)
    with connection_to(client) as stalled:
        stalled.sendall(sent)
        assert read_until_closed(stalled).count(b"200 OK") == sent.count(REQUEST)


def test_silent_connections_make_room_for_a_new_one(start, other_run, monkeypatch):
    monkeypatch.setattr(limits, "SPARE_CONNECTIONS", 3 - limits.QUEUE)
    client = start(other_run)
    with ExitStack() as stack:
        silent = [stack.enter_context(connection_to(client)) for _ in range(5)]
        assert client.post("recommend", user="u1")["items"]
        assert [read_until_closed(connection) for connection in silent[:3]] == [b""] * 3
        silent[-1].sendall(REQUEST)
        assert silent[-1].recv(15) == b"HTTP/1.1 200 OK"


def test_a_request_whose_client_has_gone_is_never_scored(start, other_run, until, monkeypatch):
    scored, released, answer_all = [], threading.Event(), routes.answer_all

    def held(run, bodies, *rest):
        scored.extend(body.user for body in bodies)
        released.wait(20)
        return answer_all(run, bodies, *rest)

    monkeypatch.setattr(routes, "answer_all", held)
    client = start(other_run)
    with connection_to(client) as patient:
        patient.sendall(REQUEST)
        until(lambda: scored)
        with connection_to(client) as gone:
            gone.sendall(REQUEST.replace(b"u1", b"u2"))
            until(lambda: client.metric("tvdiff_waiting") == 1)
        until(lambda: 'status="499"} 1.0' in client.send("GET", "/metrics")[1])
        released.set()
        client.post("recommend", user="u3")
    assert scored == ["u1", "u3"]
