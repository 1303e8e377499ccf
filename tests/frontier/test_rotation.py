"""More sites and URLs than memory holds."""

import itertools
import random

import pytest

from tests.support.larbin import with_constants
from tests.support.web import page, redirect

HOSTS, PAGES = 40, 9


@pytest.mark.parametrize(("wait", "shuffled"), [(0, False), (0.15, False), (0.15, True)])
def test_sites_take_turns_in_memory_and_forget_nothing(larbin, web, wait, shuffled):
    larbin.command = with_constants(
        frontier__workbench__MIN_SITES_IN_MEMORY=4,
        frontier__workbench__TURN_REQUESTS=3,
        frontier__sites__MAX_IDLE_SITES=1,
        frontier__site_queues__ENTRIES_IN_MEMORY=1,
        frontier__scheduler__URLS_A_SORT=20,
        frontier__workbench__SITES_A_LOAD=2,
    )
    web.default = page()
    web.routes["/0"] = lambda request: (
        redirect(web.url(f"/from-{request.host}", "h0.test"), Set_Cookie="c=1")
        if request.host < "h2"
        else page()
    )
    urls = [web.url(f"/{n}", f"h{host}.test") for host in range(HOSTS) for n in range(PAGES)]
    (larbin.folder / "seeds.txt").write_text(
        "\n".join(random.Random(1).sample(urls, len(urls)) if shuffled else urls)
    )
    larbin.crawl_all("inputFile seeds.txt pagesConnexions 2 ipWaitDuration 0", f"waitDuration {wait}")

    assert sorted((line["url"], line["outcome"]) for line in larbin.log()) == sorted(
        (url, "success") for url in urls
    )
    assert len({(request.host, request.target) for request in web.requests}) == len(web.requests)
    for host in range(HOSTS):
        requests = [request for request in web.page_requests if request.host == f"h{host}.test"]
        assert min(after.time - before.time for before, after in itertools.pairwise(requests)) >= wait
    first = [request for request in web.page_requests if request.host == "h1.test"]
    later = first[[request.target for request in first].index("/0") + 1 :]
    assert {request.headers.get("cookie") for request in later} <= {"c=1"}
    # Memory holds four sites, yet three times as many get their start before any is done.
    order = [request.host for request in web.page_requests]
    last_requests = {host: at for at, host in enumerate(order)}
    assert len(set(order[: min(last_requests.values())])) >= 12


def test_sites_in_mid_turn_do_not_close_each_others_connections(larbin, web):
    """A site's queue is dry until its first page is read, and by then another has taken its socket."""
    hosts, pages = 12, 30
    web.default, web.routes["/"] = page(), page(*(f"/{n}" for n in range(pages)), text="word " * 400_000)
    starts = (f"startUrl {web.url(host=f'h{n}.test')}" for n in range(hosts))
    larbin.crawl_all(*starts, "pagesConnexions 3 siteConnexions 1 maxPageSize 0")
    assert len(web.page_requests) == hosts * (pages + 1)
    assert len({request.connection for request in web.requests}) <= 5 * hosts
