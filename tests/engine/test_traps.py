"""Long chains of queries are followed, and endless ones are cut short and named."""

import calendar
import datetime
import random

import pytest

from tests.support.web import page

SHORT = ("-s", "maxQueries 10000 useSitemaps no")  # a chain is judged from its 100th link on


def number_in(request):
    return int(request.target.partition("=")[2] or 0)


def chain(text, length=10**9):
    def answer(request):
        n = number_in(request)
        return page(*[f"/?after={n + 1}"] * (n + 1 < length), text=text(n))

    return answer


def words(seed):
    return " ".join(random.Random(seed).choices(["red", "green", "old", "new", "fox", "dog", "runs"], k=8))


TABLES = {
    "numbers": lambda n: "".join(f"<tr><td>{5 * n + row}<td>in stock" for row in range(5)),
    "page and row": lambda n: "".join(f"<li>item {n}-{row}" for row in range(5)),
    "few words": lambda n: "".join(f"<p>{words(5 * n + row)}" for row in range(5)),
    "gaps": lambda n: "".join(f"<p>{words(5 * n + row)}" for row in range(5) if n % 4 == 0),
}


def month(n):
    year, index = divmod(2030 * 12 + n, 12)
    return year, index + 1


def days(n):
    return calendar.Calendar().itermonthdates(*month(n))


CALENDARS = {
    "grid": lambda n: calendar.HTMLCalendar().formatmonth(*month(n)) + f"<p>Made in {random.random()} s",
    "iso days": lambda n: "".join(f"<td>{day}: no events" for day in days(n)),
    "named days": lambda n: "".join(f"<td>{day:%A %d %B %Y}: no events" for day in days(n) if day.month == month(n)[1]),
    "one day": lambda n: f"<h1>{datetime.date(2030, 1, 1) + datetime.timedelta(n):%d %B %Y}</h1><p>{random.randbytes(8).hex()}",
    "counter": lambda n: f"<h1>Week {n}</h1><p>Nothing in week {n}<p>Back to {n - 1}<p>On to {n + 1}",
}  # fmt: skip


def test_a_table_of_1300_pages_is_taken_whole(larbin, web):
    web.default = chain(TABLES["numbers"], 1300)
    assert "trap" not in larbin("crawl", web.url()).stderr
    assert list(larbin.outcomes("crawl").values()) == ["success"] * 1300


@pytest.mark.parametrize("name", TABLES)
def test_a_chain_that_brings_new_text_is_no_trap(larbin, web, name):
    web.default = chain(TABLES[name], 250)
    larbin("crawl", web.url(), *SHORT)
    assert len(web.paths) == 250


@pytest.mark.parametrize("name", CALENDARS)
def test_an_empty_calendar_is_cut_short_and_named(larbin, web, name):
    web.default = chain(CALENDARS[name])
    errors = larbin("crawl", web.url(), *SHORT, "--max-pages", 300, expect=1).stderr
    last = len(web.paths) - 1
    assert 99 <= last < 200
    assert f"{web.url(f'/?after={last + 1}')} (on {web.url(f'/?after={last}')})" in errors
    assert "Incomplete" in errors


def test_a_cut_crawl_is_incomplete_until_the_path_is_excluded(larbin, web):
    web.default = chain(CALENDARS["grid"])
    for _ in range(2):
        assert "Incomplete" in larbin("crawl", web.url(), *SHORT, expect=1).stderr
    assert "trapQuery" not in larbin("crawl", web.url(), *SHORT, "--exclude", "after=").stderr


def test_a_higher_limit_takes_up_what_was_cut(larbin, web):
    web.default = chain(lambda n: "the same", 40)
    larbin("crawl", web.url(), "-s", "maxQueries 1000 useSitemaps no", expect=1)
    assert "trapQuery" not in larbin("crawl", web.url(), *SHORT).stderr
    assert len(web.paths) == len(set(web.paths)) == 40


def test_the_daemon_logs_where_it_cut(larbin, web):
    web.default = chain(CALENDARS["grid"])
    larbin.write_conf(f"startUrl {web.url()} exitAtEnd depthInSite none maxQueries 1000")
    assert f"{web.url()} is cut short as a trap" in larbin("run").stderr


def test_a_path_that_repeats_itself_is_named(larbin, web):
    web.default = page("x/")
    assert web.url("/x/x/x/x/") in larbin("crawl", web.url()).stderr
