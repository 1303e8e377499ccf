"""What the page and scripts can ask. An endpoint returns a value for JSON, a Response, or steps to one."""

import contextlib
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from larbin_py.frontier.block_list import entry_for
from larbin_py.inputs.reader import UrlReader
from larbin_py.outcomes import FINE, MEANINGS, RETRYABLE
from larbin_py.status import room_table
from larbin_py.status.arguments import choice, is_descending, offset_in
from larbin_py.status.console import Console
from larbin_py.status.history import SERIES
from larbin_py.status.serving import BODY, Refusal, Response
from larbin_py.status.why import follow
from larbin_py.text import printable
lazy from larbin_py.status.metrics import CONTENT_TYPE, exposition

Query = dict[str, str]
Steps = Generator[float | None, Any, object]  # as in serving.Handling
Endpoint = Callable[[Console, Query], object]
_POLL, _POLLS = 0.01, 60_000
_BLOCKS_SHOWN = 200


def _text(query: Query, name: str) -> str:
    if not (text := query.get(name, "").strip()):
        raise Refusal(400, f"the query needs `{name}`")
    return text


def _metrics(console: Console, _query: Query) -> Response:
    return Response(exposition(console.figures()), CONTENT_TYPE)


def _figures(console: Console, query: Query) -> object:
    """As /status.json, but with one page of the rooms."""
    figures = console.figures()
    if "rooms" not in figures:
        return figures
    sort = choice(query, "sort", room_table.COLUMNS)
    table = room_table.page_of(
        figures["rooms"], query.get("search", ""), sort, is_descending(query), offset_in(query)
    )
    return figures | {"rooms": table}


def _answer_to(ask: Callable[[Callable[[Any], None]], None]) -> Steps:
    answers: list[object] = []
    ask(answers.append)
    for _ in range(_POLLS):
        if answers:
            return answers[0]
        yield _POLL
    raise Refusal(504, "another node did not answer")


def _view(name: str) -> Endpoint:
    return lambda console, query: _answer_to(partial(console.view, name, query))


def _host(console: Console, query: Query) -> Steps:
    host = _text(query, "host")
    if not (page := (yield from _answer_to(partial(console.view, "host", query)))):
        raise Refusal(404, f"the crawl has not met {host[:300]}")
    return page


def _why(console: Console, query: Query) -> Steps:
    return _answer_to(partial(follow, console.why, _text(query, "url")))


def _feed(console: Console, query: Query) -> Steps:
    name = printable(query.get("name", ""))[:200]
    feeding, reader = console.feeding(f"status page: {name}" if name else "status page"), UrlReader()
    with contextlib.closing(feeding):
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


def _restraints(console: Console, query: Query) -> object:
    restraints, search = console.restraints(), query.get("search", "").strip().lower()
    with contextlib.suppress(ValueError):  # It may be only part of a name.
        search = search if search.isascii() and "/" not in search else entry_for(search)
    found = [entry for entry in restraints["blocked"] if search in entry]
    return restraints | {"blocked": found[:_BLOCKS_SHOWN], "total": len(found)}


def _retry(console: Console, query: Query) -> Steps:
    if (count := (yield from _answer_to(partial(console.retry_host, _text(query, "host"))))) is None:
        raise Refusal(507, "a failed write undid it; try again once the crawl has resumed")
    return {"queued": count}


def _pace(console: Console, query: Query) -> None:
    console.set_pace(_text(query, "host"), query.get("wait"), query.get("sockets", ""))


def _block(console: Console, query: Query) -> None:
    console.block([_text(query, "host")])


def _action(act: Endpoint) -> Endpoint:
    def endpoint(console: Console, query: Query) -> object:
        act(console, query)
        return {"done": True}

    return endpoint


READINGS: dict[str, Endpoint] = {
    "/status.json": lambda console, _: console.figures(),
    "/metrics": _metrics,
    "/api/figures": _figures,
    "/api/chart": lambda console, query: console.chart(choice(query, "span", SERIES)),
    "/api/recent": lambda console, _: console.recent(),
    "/api/outcomes": _outcomes,
    "/api/hosts": _view("hosts"),
    "/api/inputs": _view("inputs"),
    "/api/host": _host,
    "/api/restraints": _restraints,
    "/api/reach": lambda console, query: _answer_to(partial(console.reach, _text(query, "host"))),
    "/api/why": _why,
    "/api/stored": lambda console, query: console.stored_text(_text(query, "url")),
}
CHANGES: dict[str, Endpoint] = {
    "/api/token": lambda *_: {"valid": True},  # lets the page try a token out
    "/api/pause": _action(lambda console, _: console.pause()),
    "/api/resume": _action(lambda console, _: console.resume()),
    "/api/stop": _action(lambda console, _: console.stop()),
    "/api/block": _action(_block),
    "/api/drop": _action(_block),
    "/api/unblock": _action(lambda console, query: console.unblock([_text(query, "host")])),
    "/api/retry": _retry,
    "/api/pace": _action(_pace),
    "/api/feed": _feed,
}
