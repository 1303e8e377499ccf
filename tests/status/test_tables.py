"""The table of hosts and the charts, against plain reckoning."""

import contextlib
import random
from types import SimpleNamespace

import pytest

from larbin_py.frontier.queues import Queues
from larbin_py.frontier.site import RESOLVING
from larbin_py.frontier.sites import Sites
from larbin_py.state.database import open_for_writing
from larbin_py.state.folder import CrawlFolder
from larbin_py.status import hosts
from larbin_py.status.history import History


@pytest.fixture(params=[70, 1000])
def records(request, tmp_path, monkeypatch):
    monkeypatch.setattr(hosts, "HOSTS_A_TURN", request.param)
    (folder := CrawlFolder(tmp_path)).state.mkdir()
    with contextlib.closing(open_for_writing(folder)) as db:
        sites, dice = Sites(db, "test", lambda site: None), random.Random(1)
        for number in range(280):
            site = sites.get(f"h{number}.test")
            site.queued, site.pages, site.failures, site.received = (dice.randrange(4) for _ in range(4))
            site.last_end = dice.choice([0, 1.7e9 + dice.random()])
        sites.save()
        yield SimpleNamespace(
            sites=sites,
            queues=Queues(db, None),
            now=2e9,
            policy=SimpleNamespace(admission=SimpleNamespace(block_on=lambda site: "")),
        )


def all_pages(records, search="", only="all", sort="host", order="asc"):
    found, arguments = [], {"search": search, "only": only, "sort": sort, "order": order}
    while True:
        steps = hosts.host_table(lambda: records, hosts.parse_query(arguments))
        with pytest.raises(StopIteration) as end:
            while True:
                next(steps)
        found += [row["host"] for row in end.value.value["rows"]]
        if not (cursor := end.value.value["next"]):
            assert end.value.value["total"] == len(found)
            return found
        arguments["after"] = cursor


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("column", ["queued", "host", "pages", "failures", "received", "last_end"])
def test_paging_gives_each_host_once_and_in_order(records, column, descending):
    loaded = records.sites.loaded
    expected = sorted(sorted(loaded), key=lambda host: getattr(loaded[host], column), reverse=descending)
    assert all_pages(records, sort=column, order="desc" if descending else "asc") == expected


def test_search_and_filters(records):
    loaded = records.sites.loaded
    assert all_pages(records, " H27") == sorted(host for host in loaded if "h27" in host)
    assert all_pages(records, "%") == all_pages(records, "'") == []
    assert all_pages(records, only="failures") == sorted(host for host in loaded if loaded[host].failures)
    (site := next(site for site in loaded.values() if site.queued)).place = RESOLVING
    assert all_pages(records, only="resolving") == [site.host]


def test_a_steady_rate_is_a_flat_line_however_late_the_samples():
    history, dice, now = History(None), random.Random(2), 1_800_000_000.0
    for _ in range(400):
        now += dice.uniform(1, 1.6)
        history.record(now, round(now * 1000), round(now * 50_000), 0)
    assert history.chart("minutes", now + 0.9)["pages"] == pytest.approx([1000] * 150, rel=0.01)
    assert history.chart("hours", now + 0.9)["bytes"][-3:] == pytest.approx([50_000] * 3, rel=0.01)
    restarted = History(history.to_save())
    assert restarted.chart("days", now) == history.chart("days", now)
