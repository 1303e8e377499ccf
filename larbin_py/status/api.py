"""What the page and scripts can ask. An endpoint returns a value for JSON, a Response, or steps to one."""

from collections.abc import Callable, Collection, Generator
from typing import Any

from larbin_py.frontier import host_table
from larbin_py.inputs.reader import UrlReader
from larbin_py.outcomes import FINE, MEANINGS, RETRYABLE
from larbin_py.status import hosts, room_table
from larbin_py.status.console import Console
from larbin_py.status.history import SERIES
from larbin_py.status.serving import BODY, Refusal, Response
from larbin_py.text import printable

Query = dict[str, str]
Steps = Generator[float | None, Any, object]  # as in serving.Handling
Endpoint = Callable[[Console, Query], object]
_WHY_POLL, _WHY_POLLS = 0.02, 750


def _text(query: Query, name: str) -> str:
    if not (text := query.get(name, "").strip()):
        raise Refusal(400, f"the query needs `{name}`")
    return text


def _choice(query: Query, name: str, choices: Collection[str]) -> str:
    """The first choice is the default."""
    if (chosen := query.get(name, next(iter(choices)))) not in choices:
        raise Refusal(400, f"`{name}` is one of {', '.join(choices)}")
    return chosen


def _descending(query: Query) -> bool:
    return _choice(query, "order", ("desc", "asc")) == "desc"


def _metrics(console: Console, _query: Query) -> Response:
    from larbin_py.status.metrics import CONTENT_TYPE, exposition

    return Response(exposition(console.figures()), CONTENT_TYPE)


def _figures(console: Console, query: Query) -> object:
    """As /status.json, but with one page of the rooms."""
    figures = console.figures()
    if "rooms" not in figures:
        return figures
    if not (offset := query.get("offset", "0")).isdecimal() or len(offset) > 9:
        raise Refusal(400, "`offset` is a whole number")
    sort = _choice(query, "sort", room_table.COLUMNS)
    table = room_table.page_of(
        figures["rooms"], query.get("search", ""), sort, _descending(query), int(offset)
    )
    return figures | {"rooms": table}


def _hosts(console: Console, query: Query) -> Steps:
    sort, only = _choice(query, "sort", host_table.COLUMNS), _choice(query, "only", host_table.FILTERS)
    try:
        after = hosts.parse_cursor(query["after"]) if "after" in query else None
    except ValueError:
        raise Refusal(400, "`after` is the `next` of an earlier answer") from None
    asked = host_table.HostQuery(query.get("search", ""), only, sort, _descending(query), after)
    return hosts.host_table(console.records, asked)


def _host(console: Console, query: Query) -> object:
    host = _text(query, "host").lower()
    if not (page := hosts.host_page(console.records(), host)):
        raise Refusal(404, f"the crawl has not met {host[:300]}")
    return page


def _why(console: Console, query: Query) -> Steps:
    stories: list[dict[str, Any]] = []
    console.why(_text(query, "url"), stories.append)
    for _ in range(_WHY_POLLS):
        if stories:
            return stories[0]
        yield _WHY_POLL
    raise Refusal(504, "the node that knows this URL did not answer")


def _feed(console: Console, query: Query) -> Steps:
    name = printable(query.get("name", ""))[:200]
    feeding, reader = console.feeding(f"status page: {name}" if name else "status page"), UrlReader()
    while True:  # to the body's end even after a fault, as a browser reads no answer before that
        piece = yield BODY
        for batch in reader.feed(piece) if piece else reader.close():
            feeding.add(batch)
            yield 0
        if not piece:
            return feeding.finish()


def _outcomes(_console: Console, _query: Query) -> object:
    return {
        outcome: {
            "meaning": meaning,
            "advice": advice,
            "fine": outcome in FINE,
            "fault": outcome in RETRYABLE,
        }
        for outcome, (meaning, advice) in MEANINGS.items()
    }


def _action(act: Callable[[Console, Query], None]) -> Endpoint:
    def endpoint(console: Console, query: Query) -> object:
        act(console, query)
        return {"done": True}

    return endpoint


READINGS: dict[str, Endpoint] = {
    "/status.json": lambda console, _: console.figures(),
    "/metrics": _metrics,
    "/api/figures": _figures,
    "/api/chart": lambda console, query: console.chart(_choice(query, "span", SERIES)),
    "/api/recent": lambda console, _: console.recent(),
    "/api/outcomes": _outcomes,
    "/api/hosts": _hosts,
    "/api/host": _host,
    "/api/why": _why,
    "/api/stored": lambda console, query: console.stored_text(_text(query, "url")),
}
CHANGES: dict[str, Endpoint] = {
    "/api/token": lambda *_: {"valid": True},  # lets the page try a token out
    "/api/pause": _action(lambda console, _: console.pause()),
    "/api/resume": _action(lambda console, _: console.resume()),
    "/api/stop": _action(lambda console, _: console.stop()),
    "/api/drop": _action(lambda console, query: console.drop_host(_text(query, "host"))),
    "/api/feed": _feed,
}
