"""How many connections one site gets."""

import pytest

from larbin_py.frontier.ramp import REST_SECONDS, Ramp
from tests.support.web import page, reply


def test_it_grows_while_replies_stay_quick_and_shrinks_at_the_first_slow_one():
    ramp, counts = Ramp(2, 6, 2), []
    for _ in range(40):
        ramp.replied(0.1, 0.1, now=0)
        counts.append(ramp.sockets)
    assert counts == sorted(counts) and (counts[0], counts[-1]) == (2, 6)
    # The usual latency has crept up with the load, and is no longer the measure.
    ramp.replied(0.3, 0.25, now=1)
    for _ in range(40):
        assert ramp.sockets == 2
        ramp.replied(0.1, 0.1, now=REST_SECONDS)
    for _ in range(40):
        ramp.replied(0.1, 0.1, now=REST_SECONDS + 1)
    assert ramp.sockets == 6


@pytest.mark.parametrize(
    ("command", "robots", "most"),
    [
        (["crawl"], "", 6),
        (["crawl", "--per-host", 2], "", 2),
        (["crawl", "-s", "hostPace 127.0.0.1 0 3"], "", 3),
        (["crawl"], "User-agent: *\nCrawl-delay: 0.001", 1),
    ],
)
def test_a_crawl_grows_to_six_unless_it_is_told_a_number(larbin, web, command, robots, most):
    web.default = [0.25 if most == 6 else 0.03, page(*(f"/{n}" for n in range(60)))]
    web.routes["/robots.txt"] = reply(robots, content_type="text/plain")
    larbin(*command, web.url())
    assert web.most_at_once == most


def test_a_server_that_fails_now_and_then_gets_no_more_than_two(larbin, web):
    web.default = [0.03, page(*(f"/{n}" for n in range(40)))]
    web.routes["/0"] = reply(status=500)
    larbin("crawl", "--retries", 0, web.url())
    assert web.most_at_once == 2
