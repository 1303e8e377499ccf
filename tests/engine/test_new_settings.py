"""What a reload or a restart with other settings does to a crawl that is under way."""

import pytest

from tests.engine.test_manners import gaps, robots
from tests.support.larbin import wait_for
from tests.support.web import page, redirect


def reload(larbin, *conf_lines):
    larbin.write_conf(*conf_lines)
    larbin("reload")


def wait_until_idle(larbin, lines):
    wait_for(lambda: len(larbin.log()) >= lines and not larbin.status()["queued"])


@pytest.mark.parametrize("before", ["maxCrawlDelay 0.1", "ignoreRobots"])
def test_a_crawl_delay_that_did_not_count_is_kept_once_it_does(larbin, web, before):
    web.default, web.routes["/robots.txt"] = page(), robots("User-agent: *\nCrawl-delay: 0.3")
    larbin.daemon(f"startUrl {web.url()}", "maxCrawlDelay 0.1")
    assert wait_for(larbin.log)[0]["outcome"] == "hostParked"
    reload(larbin, before)
    reload(larbin)
    larbin("feed", *(web.url(f"/{n}") for n in range(3)))
    wait_until_idle(larbin, 5)
    assert min(gaps(web.page_requests[-3:])) >= 0.3


def test_one_parked_origin_does_not_cancel_the_delay_of_another(larbin, serve):
    parked = serve({"/robots.txt": robots("User-agent: *\nCrawl-delay: 86400")})
    slow = serve({"/robots.txt": robots("User-agent: *\nCrawl-delay: 0.3")}, default=page("/1", "/2"))
    larbin.crawl_all(f"startUrl {parked.url()}", f"startUrl {slow.url()}")
    assert min(gaps(slow.page_requests)) >= 0.3


def test_another_agent_gets_its_own_group(larbin, web):
    web.default = page("/old-only", "/new-only")
    web.routes["/robots.txt"] = robots(
        "User-agent: Old\nDisallow: /new\n\nUser-agent: New\nDisallow: /old\nCrawl-delay: 0.3"
    )
    larbin.daemon(f"startUrl {web.url()}", "UserAgent Old")
    wait_until_idle(larbin, 3)
    reload(larbin, "UserAgent New")
    larbin("feed", web.url("/old-too"))
    wait_until_idle(larbin, 5)
    assert web.paths == ["/", "/old-only", "/new-only"]
    assert gaps(web.page_requests)[-1] >= 0.3


@pytest.mark.parametrize("by_reload", [True, False])
@pytest.mark.parametrize(
    ("narrower", "outcome"),
    [("exclude /cal/", "excluded"), ("limitToDomain b.test end", "outOfScope"), ("depthInSite 0", "tooDeep")],
)
def test_a_narrower_scope_holds_for_found_urls_in_the_queue(larbin, web, narrower, outcome, by_reload):
    web.default, web.routes["/"] = page(), page("/cal/1", "/cal/2")
    starts = f"startUrl {web.url(host='a.test')} startUrl {web.url('/cal/seed', 'a.test')}"
    daemon = larbin.daemon(starts, "waitDuration 600")
    wait_for(larbin.log)
    if by_reload:
        reload(larbin, narrower)
        wait_until_idle(larbin, 4)
    larbin("stop")
    daemon.wait()
    log = larbin.crawl_all(narrower)
    assert web.paths == ["/", "/cal/seed"]
    assert log[web.url("/cal/1", "a.test")]["outcome"] == outcome

    larbin.crawl_all()
    assert web.paths == ["/", "/cal/seed", "/cal/1", "/cal/2"]


def test_a_narrower_scope_holds_for_a_redirect_that_waits_in_the_queue(larbin, web):
    web.default, web.routes["/"] = page(), redirect("/cal/1")
    larbin.daemon(f"startUrl {web.url()}", "waitDuration 600")
    wait_for(lambda: web.paths)
    reload(larbin, "exclude /cal/")
    assert (wait_for(larbin.log)[0]["outcome"], web.paths) == ("excluded", ["/"])
    reload(larbin)
    wait_for(lambda: larbin.outcomes() == {web.url(): "success"})
