"""What each route answers, and what it refuses."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import timed_shop
from tvdiff_pyg import Recommender
from tvdiff_pyg.server import limits
from tvdiff_pyg.server.schema import RecommendBody, SimilarBody

pytestmark = pytest.mark.filterwarnings("ignore::tvdiff_pyg.serving.ServingWarning")


def places(records):
    return [{"item": r.item, "rank": r.rank, "score": r.score, "title": r.title} for r in records]


def test_the_lists_are_those_of_the_recommender(client, model, run):
    filters = {"allow": model.items[:30], "deny": ["b1"], "include_seen": True}
    assert client.post("recommend", user="u1") == {
        "items": places(model.recommend("u1")),
        "source": "model",
        "run": str(run),
        "notes": [],
    }
    for route, body, expected in (
        ("recommend", {"user": "u1", "k": 3, **filters}, model.recommend("u1", 3, **filters)),
        ("recommend", {"items": ["a1", "c2"]}, model.recommend_basket(["a1", "c2"])),
        ("recommend", {"user": "u1", "items": ["c2"]}, model.recommend("u1", recent="c2")),
        ("recommend", {"user": "u1", "items": []}, model.recommend("u1")),
        ("similar", {"item": "a1", "k": 4, "deny": ["a2"]}, model.similar("a1", 4, deny="a2")),
    ):
        assert client.post(route, **body)["items"] == places(expected)


def test_a_ranked_run_takes_weights_and_the_catalogues_filters(start, tmp_path):
    rows = timed_shop.orders()
    items = rows[["item"]].drop_duplicates()
    items.assign(shelf=[int(item[1:]) % 6 for item in items.item]).to_csv(
        tmp_path / "items.csv", index=False
    )
    settings = {"items": tmp_path / "items.csv", "category_cols": "shelf", "weight_col": "amount"}
    model = Recommender("ranker", split="time", repeats=True, candidates=30, **settings)
    model.fit(rows, out=tmp_path / "run")
    client, rules = start(tmp_path / "run"), {"where": {"shelf": [0, "1"]}, "max_per": {"shelf": 2}}
    others = {"where": {"shelf": {"<=": 3.5, "!=": 0}}, "boost": {"shelf": {"2": 3}}}
    others |= {"pin": ["i9"], "diversity": 0.5, "offset": 2}
    assert client.post("recommend", user="u1", **others)["items"] == places(
        model.recommend("u1", **others)
    )

    found = client.post("recommend", user="u1", items=["i7", "i6"], weights=[1, 9.5], **rules)
    expected = model.recommend("u1", recent=["i7", "i6"], weights=[1, 9.5], **rules)
    assert found["items"] == places(expected) and len(expected) == 4
    assert client.post("similar", item="i6", **rules)["items"] == places(
        model.similar("i6", **rules)
    )
    trend = client.post("recommend", user="new", unknown="trend")
    assert trend["items"] == places(model.recommend("new", unknown="trend"))
    assert trend["source"] == "trend"
    assert "Its columns are" in client.post("similar", 422, item="i6", where={"x": "y"})["detail"]


def test_score_puts_the_known_items_in_order(client, model):
    items = ["a1", model.history("u1")[0].item, "c3"]
    scored = sorted(model.score({"u1": items}), key=lambda pair: -pair.score)
    answer = client.post("score", user="u1", items=[*items, "gone"])
    assert [(p["rank"], p["item"], p["score"]) for p in answer["items"]] == [
        (rank, pair.item, pair.score) for rank, pair in enumerate(scored, 1)
    ]
    assert answer["notes"] == ["Ignored in items: Unknown item 'gone'."]


def test_score_takes_a_cart_or_a_stranger(client, model):
    page = ["a1", "b1", "c1", "c3"]
    for body, expected in (
        ({"cart": ["c2"]}, model.recommend_basket("c2", allow=page)),
        ({"cart": ["c2"], "user": "new"}, model.recommend_basket("c2", allow=page)),
        ({"user": "new"}, model.recommend("new", allow=page, unknown="trend")),
        ({}, model.recommend("new", allow=page, unknown="trend")),
    ):
        assert client.post("score", items=page, **body)["items"] == places(expected)
    client.post("score", 404, items=page, user="new", unknown="error")


def test_an_unknown_user_gets_the_requests_policy_or_else_the_servers(start, run, model):
    client = start(run, unknown="popularity")
    answer = client.post("recommend", user=7)
    assert answer["items"] == places(model.recommend(7, unknown="popularity"))
    assert answer["source"] == "popularity" and "Unknown user '7'" in answer["notes"][0]
    skipped = client.post("recommend", user=7, unknown="skip")
    assert (skipped["items"], skipped["source"]) == ([], None)
    client.post("recommend", 404, user=7, unknown="error")
    assert client.metric('tvdiff_answers_total{source="popularity"}') == 1
    assert client.metric('tvdiff_requests_total{route="/v1/recommend",status="200"}') == 2


def test_a_client_is_never_shown_another_users_id(client):
    detail = client.post("recommend", 404, user="u1x")["detail"]
    assert detail.startswith("Unknown user 'u1x'. To go on") and "unknown='trend'" in detail


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("recommend", {}, 422, "give user, items, or both"),
        ("recommend", {"user": "u1", "dney": ["a1"]}, 422, "dney"),
        ("recommend", {"user": "u1", "k": 0}, 422, "k: "),
        ("recommend", {"user": "u1", "k": limits.LIST_LENGTH + 1}, 422, "1000"),
        ("recommend", {"user": "u1", "offset": limits.OFFSET + 1}, 422, "10,000"),
        ("recommend", {"user": True}, 422, "user: "),
        ("recommend", {"items": ["a1"] * (limits.LIST_LENGTH + 1)}, 422, "1000"),
        ("recommend", {"items": ["a1"], "weights": [1, 2]}, 422, "one of weights for each"),
        ("recommend", {"items": ["a1"], "weights": [float("nan")]}, 422, "weights.0"),
        ("recommend", {"items": ["a1"], "weights": [10**400]}, 422, "weights.0"),
        ("recommend", {"user": "u1", "allow": []}, 422, "no known item"),
        ("recommend", {"user": "u1", "include_seen": True, "exclude_seen": True}, 422, "not both"),
        ("recommend", {"items": ["gone"]}, 404, "no known item"),
        ("recommend", {"user": "\ud800"}, 404, "Unknown user"),
        ("recommend", {"user": "u1", "\ud800": 1}, 422, ""),
        ("together", {"item": "a1"}, 422, "no orders"),
        ("similar", {"item": "gone"}, 404, "Unknown item 'gone'"),
        ("score", {"user": "u1", "items": []}, 422, "items: "),
        ("score", {"user": "u1", "items": ["gone"]}, 404, "Unknown item 'gone'"),
        ("nothing", {}, 404, "Not Found"),
    ],
)
def test_a_bad_request_is_told_why(client, route, body, status, cause):
    assert cause in client.post(route, status, **body)["detail"]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b"user=u1", b'{"user": "\xff"}', b"[" * 10**5, b"9" * 10**4],
    ids=range(8),
)
def test_a_body_that_is_no_json_object_is_refused(client, body):
    status, text, _ = client.send("POST", "/v1/recommend", body)
    assert status in (400, 422) and isinstance(json.loads(text)["detail"], str)


_IDS = st.sampled_from(["u1", "a1", "b2", "trend", "", "\0", "\udfff"]) | st.integers(-1, 2000)
_VALUES = st.recursive(
    _IDS | st.none() | st.booleans() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_IDS.map(str), inner, max_size=2),
    max_leaves=4,
)
_FIELDS = st.sampled_from(sorted({*RecommendBody.model_fields, *SimilarBody.model_fields}))
_GOOD = {
    "recommend": {"user": "u1", "items": ["a1"]},
    "similar": {"item": "a1"},
    "together": {"item": "a1"},
    "score": {"user": "u1", "items": ["a1"]},
}


@settings(deadline=None, derandomize=True, database=None, max_examples=200)
@given(st.sampled_from(sorted(_GOOD)), st.dictionaries(_FIELDS, _VALUES, max_size=2))
def test_no_mistake_is_the_servers_fault(client, route, mistakes):
    status, text, _ = client.send("POST", f"/v1/{route}", json.dumps(_GOOD[route] | mistakes))
    assert status in (200, 404, 422), text


def test_a_body_is_limited_whether_or_not_it_declares_its_length(client):
    largest = b'{"user": "u1"}'.ljust(limits.BODY_BYTES)
    assert client.send("POST", "/v1/recommend", largest)[0] == 200
    assert client.send("POST", "/v1/recommend", iter([largest, b" "]))[0] == 413
    declared = {"Content-Length": str(limits.BODY_BYTES + 1)}
    assert client.send("POST", "/v1/recommend", None, declared)[0] == 413


def test_a_token_guards_all_but_health(start, run):
    client = start(run, token="secret")
    requests = [("POST", "/v1/similar", '{"item": "a1"}'), ("GET", "/metrics", None)]
    for request in (*requests, ("GET", "/openapi.json", None)):
        for wrong in ("", "Bearer", "Bearer secre", "Bearer sécret", "Basic secret", "secret"):
            status, _, headers = client.send(*request, {"Authorization": wrong} if wrong else {})
            assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")
        assert client.send(*request, {"Authorization": "bearer secret"})[0] == 200
    assert client.run() == run.name


def test_the_schema_lists_the_routes_and_their_limits(client):
    schema = json.loads(client.send("GET", "/openapi.json")[1])
    assert set(schema["paths"]) == {f"/v1/{route}" for route in _GOOD} | {"/health", "/metrics"}
    assert schema["components"]["schemas"]["RecommendBody"]["properties"]["k"]["maximum"] == 1000


def test_unknown_paths_share_one_label(client):
    client.send("GET", "/one-of-many")
    assert client.metric('tvdiff_requests_total{route="other",status="404"}') >= 1
    assert "one-of-many" not in client.send("GET", "/metrics")[1]
