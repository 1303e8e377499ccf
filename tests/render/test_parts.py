"""The parts that need no browser."""

import json
import random
import socket

import pytest

from larbin_py.net.poller import Poller
from larbin_py.render import devtools, private
from larbin_py.render.asks import Ask
from larbin_py.web.urls import resolve_with_routes


@pytest.mark.parametrize(
    ("body", "only_reads"),
    [
        ({"query": "{ a }"}, True),
        ({"query": "# note\n query A { user { subscription { id } } }"}, True),
        ([{"query": "fragment F on T { a } query { ...F }"}, {"query": "{ b }"}], True),
        ({"query": "mutation { a }"}, False),
        ({"query": "query A { a }, mutation B { b }", "operationName": "B"}, False),
        ({"query": "query A { a } # }\r mutation B { b }"}, False),
        ({"query": "# query\rmutation { a }"}, False),
        ([{"query": "{ a }"}, {"query": "mutation { b }"}], False),
        ({"extensions": {"persistedQuery": {}}}, False),
        ({"query": "red shoes"}, False),
        ({"query": "{ a }", "variables": json.loads("[" * 100 + "]" * 100)}, False),
        ([], False),
    ],
)
def test_a_post_must_be_a_graphql_query(body, only_reads):
    assert Ask("", "http://a.test/", "POST", "Fetch", {}, json.dumps(body).encode()).only_reads == only_reads


@pytest.mark.parametrize(
    ("url", "address", "is_allowed"),
    [
        ("http://127.0.0.1:8000/own", "127.0.0.1", True),
        ("http://127.0.0.1:8001/neighbour", "127.0.0.1", False),
        ("http://127.0.0.1:8081/status", "127.0.0.1", False),
        ("http://name.test/", "10.0.0.1", False),
        ("http://name.test:8081/", "93.184.215.14", True),
        ("http://[::ffff:a00:1]/", "", False),
        ("http://a.localhost/", "", False),
        ("http://name.test/", "", True),
    ],
)
def test_what_a_private_page_may_reach(url, address, is_allowed):
    origins = ["http://127.0.0.1:8000", "http://127.0.0.1:8081"]
    assert (private.refusal(origins, [8081], url, address) is None) == is_allowed


def test_routes_are_kept_and_anchors_are_not():
    hrefs = ["#/a b", "#!x", "b#/c?d=é#e", "#/", "#!", "#!/", "#top", "mailto:a#/b"]
    routes = ["a#/a%20b", "a#!x", "b#/c?d=%C3%A9", "a", "a", "a", "a"]
    assert resolve_with_routes("http://h/a#/old", hrefs) == [f"http://h/{route}" for route in routes]


def test_messages_may_be_cut_anywhere_and_a_huge_one_is_dropped(monkeypatch, rounds):
    monkeypatch.setattr(devtools, "MAX_MESSAGE", 200)
    for seed in range(rounds(30)):
        chance, poller, heard = random.Random(seed), Poller(), []
        names = ["é" * chance.choice([1, 20, 500]) + str(number) for number in range(10)]
        stream = b"".join(json.dumps({"method": name}, ensure_ascii=False).encode() + b"\0" for name in names)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            devtools.DevTools(poller, ours, lambda name, *_, heard=heard: heard.append(name), pytest.fail)
            while stream:
                stream = stream[theirs.send(stream[: chance.randint(1, 150)]) :]
                poller.poll(0)
        poller.close()
        assert heard == [name for name in names if len(name) < 100]
