"""A name is written off only when a server says that it has no address."""

import contextlib
import time

import pytest

from larbin_py.net.poller import Poller
from larbin_py.net.resolver import MIN_TTL, Resolver
from tests.support.dns import SERVFAIL


@pytest.fixture
def look_up(dns):
    with (
        contextlib.closing(Poller()) as poller,
        contextlib.closing(Resolver(poller, [dns.endpoint])) as names,
    ):

        def look_up(name):
            answers, until = [], time.monotonic() + 60
            names.resolve(name, answers.append)
            while not answers:
                assert time.monotonic() < until
                poller.poll(0.05)
                poller.run_timers()
            return answers[0]

        yield look_up


def test_a_server_that_is_usually_quick_is_waited_for(look_up, dns):
    for n in range(10):
        look_up(f"quick{n}.test")
    dns.delay = lambda name, is_ipv4: 1.5
    assert look_up("slow.test").addresses == ["127.0.0.1"]


@pytest.mark.parametrize("ipv4_ends_last", [False, True])
@pytest.mark.parametrize(
    ("ipv4", "ipv6", "final"),
    [
        (SERVFAIL, [], False),
        (SERVFAIL, None, False),
        ([], SERVFAIL, False),
        ([], [], True),
        (None, None, True),
    ],
)
def test_a_denial_of_one_family_does_not_hide_a_failure(look_up, dns, ipv4, ipv6, final, ipv4_ends_last):
    dns.names["a.test"], dns.for_ipv6["a.test"] = ipv4, ipv6
    dns.delay = lambda name, is_ipv4: 0.05 if is_ipv4 == ipv4_ends_last else 0
    answer = look_up("a.test")
    assert (answer.addresses, answer.final) == ([], final)


def test_a_failure_for_ipv4_is_not_kept_for_the_ttl_of_ipv6(look_up, dns):
    dns.names["a.test"], dns.for_ipv6["a.test"] = SERVFAIL, ["::1"]
    answer = look_up("a.test")
    assert (answer.addresses, answer.ttl) == (["::1"], MIN_TTL)
    dns.names["a.test"] = ["127.0.0.1"]
    answer = look_up("a.test")
    assert answer.addresses == ["127.0.0.1", "::1"]
    assert answer.ttl > MIN_TTL
