"""robots.txt and politeness, as the server sees them. Only lower bounds on time are asserted."""

import itertools
import json
from email.utils import formatdate

import pytest

from tests.support.larbin import wait_for
from tests.support.web import RESET, in_turn, page, redirect, reply


def robots(text):
    return reply(text, content_type="text/plain")


def gaps(requests):
    return [after.time - before.time for before, after in itertools.pairwise(requests)]


def seeds(larbin, urls):
    (larbin.folder / "seeds.txt").write_text("\n".join(urls))
    return "inputFile seeds.txt"


def test_rules_are_obeyed_and_named(larbin, web):
    web.default = page("/x.pdf", "/x.pdf?1", "/pub/x.pdf", "/go")
    web.routes = {
        "/robots.txt": robots("User-agent: *\nDisallow: /*.pdf$\nAllow: /pub/*.pdf$"),
        "/go": redirect("/y.pdf"),
    }
    log = larbin.crawl_all(f"startUrl {web.url()}")
    assert sorted(web.paths) == ["/", "/go", "/pub/x.pdf", "/x.pdf?1"]
    assert (log[web.url("/x.pdf")]["outcome"], log[web.url("/x.pdf")]["detail"]) == (
        "forbiddenRobots",
        "Disallow: /*.pdf$",
    )
    assert log[web.url("/go")]["outcome"] == "forbiddenRobots"

    assert larbin.crawl_all("ignoreRobots")[web.url("/x.pdf")]["outcome"] == "success"


@pytest.mark.parametrize(
    "trouble",
    [reply(status=503), reply(status=429), RESET, [b"HTTP/1.1 200\r\nContent-Length: 9\r\n\r\n", RESET]],
)
def test_urls_are_held_while_robots_txt_is_unreachable(larbin, web, trouble):
    web.default = page("/p")
    web.routes["/robots.txt"] = in_turn(trouble, robots("User-agent: *\nDisallow: /p"))
    larbin.crawl_all(f"startUrl {web.url()}")
    assert [request.target for request in web.requests] == ["/robots.txt", "/robots.txt", "/"]


def test_nothing_is_fetched_if_robots_txt_stays_unreachable(larbin, web):
    web.routes["/robots.txt"] = reply(status=500)
    larbin.crawl_all(seeds(larbin, [web.url(f"/{n}") for n in range(300)]))
    assert [request.target for request in web.requests] == ["/robots.txt"] * 3
    assert list(larbin.outcomes().values()) == ["robotsUnreachable"] * 300


def test_redirected_robots_txt_applies_to_the_first_origin(larbin, web):
    web.default = page("/p")
    web.routes = {
        "a.test/robots.txt": redirect(web.url("/rules", "b.test")),
        "b.test/rules": robots("User-agent: *\nDisallow: /p"),
        "c.test/robots.txt": redirect("/robots.txt"),
    }
    larbin.crawl_all(f"startUrl {web.url(host='a.test')}", f"startUrl {web.url(host='c.test')}")
    assert larbin.outcomes()[web.url("/p", "a.test")] == "forbiddenRobots"
    assert larbin.outcomes()[web.url("/p", "c.test")] == "success"
    asked = [request.host for request in web.requests if request.target == "/robots.txt"]
    assert sorted(asked) == ["a.test"] + ["c.test"] * 6


def test_robots_txt_is_kept_across_restarts_and_read_again_after_a_day(larbin, web):
    web.default = page()
    larbin.crawl_all(f"startUrl {web.url('/1')}")
    web.routes["/robots.txt"] = robots("User-agent: *\nDisallow: /")
    larbin.crawl_all(f"startUrl {web.url('/2')}")
    larbin.move_clock(86500)
    larbin.crawl_all(f"startUrl {web.url('/3')}")
    assert [request.target for request in web.requests] == ["/robots.txt", "/1", "/2", "/robots.txt"]


def test_nofollow(larbin, web):
    web.routes = {
        "/": page("meta", "header", "other", "ours"),
        "/meta": page("no1", text='<meta name=ROBOTS content="noindex, NOFOLLOW">'),
        "/ours": page("no2", text="<meta name=larbin-py content=none>"),
        "/header": reply("<a href=no3>", X_Robots_Tag="nofollow"),
        "/other": reply(
            "<meta name=otherbot content=nofollow><a href=yes>", X_Robots_Tag="otherbot: nofollow"
        ),
    }
    larbin.crawl_all(f"startUrl {web.url()}")
    assert sorted(web.paths) == sorted([*web.routes, "/yes"])


@pytest.mark.parametrize("wait", ["waitDuration 0.2 ipWaitDuration 0", "ipWaitDuration 0.2"])
def test_the_wait_runs_from_the_end_of_a_page_and_means_one_socket(larbin, web, wait):
    web.default = [0.15, page()]
    larbin.crawl_all(seeds(larbin, [web.url(f"/{n}") for n in range(4)]), wait, "siteConnexions 4")
    assert len(web.paths) == 4
    assert min(gaps(web.page_requests)) >= 0.35


def test_names_on_one_address_share_its_wait_in_rotation(larbin, web):
    web.default = page()
    urls = [web.url(f"/{n}", f"h{host}.test") for host in range(20) for n in range(2)]
    larbin.crawl_all(seeds(larbin, urls), "waitDuration 0.05")
    assert min(gaps(web.page_requests)) >= 0.05
    assert web.paths == ["/0"] * 20 + ["/1"] * 20


def test_hundreds_of_names_on_one_address_are_all_served(larbin, web):
    web.default = page()
    larbin.crawl_all(seeds(larbin, [web.url("/", f"h{host}.test") for host in range(450)]), "ipConnexions 2")
    assert list(larbin.outcomes().values()) == ["success"] * 450


@pytest.mark.parametrize(
    ("hosts", "conf", "most"),
    [(1, "siteConnexions 3 ipConnexions 1", 3), (6, "ipConnexions 4", 4), (6, "pagesConnexions 2", 2)],
)
def test_sockets_are_limited(larbin, web, hosts, conf, most):
    web.default = [0.1, page()]
    larbin.crawl_all(seeds(larbin, [web.url(f"/{n}", f"h{n % hosts}.test") for n in range(18)]), conf)
    starts = [request.time for request in web.page_requests]
    assert len(starts) == 18
    assert max(sum(start <= other < start + 0.1 for other in starts) for start in starts) == most


def test_input_sorted_by_host_starves_nobody(larbin, web):
    web.default = page()
    urls = [web.url(f"/{n}", "big.test") for n in range(20_000)] + [
        web.url("/", f"h{n}.test") for n in range(30)
    ]
    larbin.crawl_all(seeds(larbin, urls), "pagesConnexions 1", "limitPage 400")
    assert len({request.host for request in web.page_requests}) == 31
    assert len(web.paths) == 400


def test_crawl_delay_and_host_pace(larbin, web):
    web.default = page("/1", "/2")
    web.routes["slow.test/robots.txt"] = robots("User-agent: *\nCrawl-delay: 0.3")
    web.routes["absurd.test/robots.txt"] = robots("User-agent: *\nCrawl-delay: 86400")
    starts = [f"startUrl {web.url(host=host)}" for host in ("slow.test", "www.paced.test", "absurd.test")]
    larbin.crawl_all(*starts, "hostPace paced.test 0.3 1")
    for host in ("slow.test", "www.paced.test"):
        assert min(gaps([request for request in web.page_requests if request.host == host])) >= 0.3
    assert larbin.outcomes()[web.url(host="absurd.test")] == "hostParked"


@pytest.mark.parametrize("by_date", [False, True])
def test_retry_after_holds_the_whole_host(larbin, web, by_date):
    headers = {"Retry_After": formatdate(1001, usegmt=True), "Date": formatdate(1000, usegmt=True)}
    web.default = in_turn(reply(status=429, **(headers if by_date else {"Retry_After": 1})), page())
    larbin.crawl_all(seeds(larbin, [web.url("/1"), web.url("/2")]))
    assert gaps(web.page_requests)[0] >= 1
    assert list(larbin.outcomes().values()) == ["success", "success"]


@pytest.mark.parametrize("target_host", ["a.test", "b.test"])
def test_retry_after_on_a_redirect_holds_its_target_and_its_host(larbin, web, target_host):
    web.default, web.routes["/1"] = page(), redirect(web.url("/target", target_host), Retry_After=1)
    larbin.crawl_all(seeds(larbin, [web.url("/1", "a.test"), web.url("/2", "a.test")]))
    first, *later = web.page_requests
    assert {request.target for request in later if request.time >= first.time + 1} == {"/2", "/target"}


def test_a_job_that_ends_by_itself_does_not_follow_a_redirect_that_is_for_tomorrow(larbin, web):
    web.default, web.routes["/"] = page(), redirect("/target", Retry_After=86400)
    larbin("fetch", web.url(), expect=1)
    assert (web.paths, larbin.outcomes("crawl")) == (["/"], {web.url(): "hostParked"})


def test_a_job_that_ends_by_itself_does_not_hold_for_a_host_that_refuses_all(larbin, web):
    web.routes = {"far.test/0": reply(status=503, Retry_After=86400)}
    web.default = reply(status=503)
    larbin.crawl_all(
        seeds(larbin, [web.url(f"/{n}", host) for host in ("far.test", "busy.test") for n in range(100)]),
        "retryWait 0.01",
    )
    assert set(larbin.outcomes().values()) <= {"err50X", "hostParked"}
    assert len(larbin.log()) == 200
    assert len(web.paths) < 60


def test_a_host_that_gets_slower_gets_more_rest(larbin, web):
    web.default = in_turn(page(), page(), [1.5, page()], page())
    larbin.crawl_all(seeds(larbin, [web.url(f"/{n}") for n in range(4)]))
    assert gaps(web.page_requests)[2] >= 2.5


@pytest.mark.parametrize(
    ("conf", "answer", "committed"),
    [
        ("waitDuration 600 ipWaitDuration 0", [600], False),
        ("waitDuration 600 ipWaitDuration 0", page(), True),
        ("ipWaitDuration 600", [600], False),
        ("ipWaitDuration 600", page(), True),
        ("retries 0", reply(status=500, Retry_After=600), True),
    ],
    ids=["host, in flight", "host", "address, in flight", "address", "Retry-After"],
)
def test_a_wait_survives_a_kill(larbin, serve, web, conf, answer, committed):
    web.default, other = answer, serve(address="127.0.0.2", default=page())
    daemon = larbin.daemon(seeds(larbin, [web.url("/1"), web.url("/2")]), conf)
    wait_for(larbin.log if committed else lambda: web.paths)
    if committed:
        larbin("feed", web.url("/3"))  # it returns after one more checkpoint
    daemon.kill()
    daemon.wait()
    larbin.daemon("inputFile seeds.txt", conf)
    larbin("feed", other.url())  # by the time that this is logged, the first host would have had its turn
    wait_for(lambda: other.url() in larbin.outcomes())
    assert web.paths == ["/1"]


def test_the_default_wait_is_a_minute_and_why_says_so(larbin, web):
    web.default = page("/1", "/2")
    (larbin.folder / "larbin.conf").write_text(f"startUrl {web.url()} httpPort 0")
    larbin.until_up(larbin.spawn("run"))
    wait_for(larbin.log)
    story = json.loads(larbin("why", "--json", web.url("/2")).stdout)
    assert (story["state"], dict(story["facts"])["Wait between pages"]) == ("queued", "60.0 s")
    assert "behind 1 URL" in story["summary"]
    assert web.paths == ["/"]
    assert larbin.status()["limited_by"]["key"] == "waitDuration"


def test_the_bandwidth_limit(larbin, web):
    web.default = reply(bytes(100_000))
    larbin.crawl_all(seeds(larbin, [web.url(f"/{n}") for n in range(4)]), "bondWidth 200k", "readTimeout 0.4")
    assert list(larbin.outcomes().values()) == ["success"] * 4
    assert sum(gaps(web.page_requests)) >= 1.2
