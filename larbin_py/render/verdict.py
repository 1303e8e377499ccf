"""What a visit means for its page: the rendered document, its links, and its outcome."""

from collections.abc import Generator, Iterator
from typing import NamedTuple

from larbin_py.content.shells import MAX_SIZE, page_text, shell_reason
from larbin_py.frontier.health import MISSING
from larbin_py.net.failure import Failure
from larbin_py.outcomes import RENDERED_THOUGH, RETRYABLE
from larbin_py.outputs.digests import digest_of
from larbin_py.outputs.result import Rendered
from larbin_py.readers.reader import LINKS_A_STEP
from larbin_py.render.devtools import Json
from larbin_py.render.loader import TOO_SLOW, outcome_of
from larbin_py.render.tab import MAX_DOCUMENT
from larbin_py.render.visit import Visit
from larbin_py.text import printable
from larbin_py.web.urls import resolve, resolve_with_routes, without_route

_LITTLE_TEXT = 1000


class _Missed(NamedTuple):
    """A request that did not get what the page wanted."""

    url: str
    failure: Failure
    may_pass: bool = False  # whether another try may get it
    is_own: bool = False  # whether it went to the page's own site

    def __str__(self) -> str:
        return f"{self.url[:200]} ended as {self.failure.outcome}" + (
            f" ({self.failure.detail})" if self.failure.detail else ""
        )


def judge(visit: Visit, sent: bytes) -> Generator[None, None, bool]:
    """Sets the document's facts. Returns whether it has failed in a way that another try may mend."""
    document, snapshot = visit.document, visit.snapshot or {}
    if "html" in snapshot:
        html = snapshot["html"].encode(errors="replace")
        document.rendered = Rendered(html, digest_of(html), visit.requested)
        yield
        yield from _note_links(visit, snapshot)
        # A page with content of its own has not moved, though it may lead on after a while.
        if (
            visit.moved_to
            and without_route(visit.moved_to) != without_route(visit.url)
            and shell_reason(html)
        ):
            document.moved_to = visit.moved_to
    if visit.is_overdue:
        document.end_as("renderTimeout", f"it had not settled after {document.settings.render_timeout:g} s")
    elif snapshot.get("tooBig"):
        document.end_as("renderFailed", f"its document is over {MAX_DOCUMENT // 1_000_000} MB")
    elif not document.rendered:
        document.end_as("renderFailed", visit.crash or "its scripts left no document to read")
    elif visit.moved_to == visit.url and visit.set_cookie:
        document.end_as("renderFailed", "it sets a cookie and loads itself again")
        return True
    else:
        return _judge_mishaps(visit, sent, document.rendered.html, snapshot.get("error", ""))
    return False


def _note_links(visit: Visit, snapshot: Json) -> Generator[None]:
    document, urls = visit.document, list(visit.history)
    base, most = snapshot["base"], document.settings.max_links
    hrefs = snapshot["routes"].split("\0", most)[:most]
    for at in range(0, len(hrefs), LINKS_A_STEP):
        urls += [url for url in resolve_with_routes(base, hrefs[at : at + LINKS_A_STEP]) if "#" in url]
        yield
    document.scripted_links = [url for url in dict.fromkeys(urls) if url != visit.url]
    if document.settings.get_requisites:
        document.scripted_requisites = [
            *visit.scripts(),
            *visit.requisites,
            *resolve(base, snapshot.get("images", ())),
        ]


def _judge_mishaps(visit: Visit, sent: bytes, html: bytes, error: str) -> bool:
    """Many a sound page has an error or a failed request, so most count only against one that shows it."""
    document, is_empty = visit.document, not visit.document.moved_to and _is_empty(html)
    missed = sorted(_missed(visit), key=lambda each: (not each.may_pass, not each.is_own))
    if (missed or error) and 2 * _text_size(html) < _text_size(sent) >= _LITTLE_TEXT:
        document.rendered, is_empty = None, True  # Broken scripts have wiped out what the server sent.
    if missed and (is_empty or (missed[0].may_pass and missed[0].is_own)):
        document.end_as("renderFailed", str(missed[0]))
        return missed[0].may_pass
    if error and is_empty:
        error = error.encode(errors="replace").decode()  # A script's string may hold half a character.
        document.end_as("renderFailed", f"it is empty after a script's error: {printable(error[:200])}")
    elif missed:
        document.detail = f"{RENDERED_THOUGH} {missed[0]}"
        document.detail += f", and {len(missed) - 1} more" if len(missed) > 1 else ""
    elif is_empty:
        document.detail = f"{RENDERED_THOUGH} it still has no content"
    return False


def _is_empty(html: bytes) -> bool:
    return _text_size(html) < _LITTLE_TEXT and shell_reason(html) in ("blank", "emptyRoot", "placeholder")


def _text_size(markup: bytes) -> int:
    """Counting stops at a few times `_LITTLE_TEXT`."""
    return min(len(page_text(markup[:MAX_SIZE], 4 * _LITTLE_TEXT)), 4 * _LITTLE_TEXT)


def _missed(visit: Visit) -> Iterator[_Missed]:
    for order, load in visit.loads.items():
        if failure := load.failure:
            may_pass = failure.outcome in RETRYABLE - {"tooBig", "hostParked"} and failure is not TOO_SLOW
            yield _Missed(load.url, failure, may_pass, not order.anonymous)
        elif load.status >= 400 and not (order.is_data and load.status in (401, 403, *MISSING)):
            may_pass = load.status >= 500 or load.status in (408, 429)
            yield _Missed(
                load.url, Failure(outcome_of(load.status), f"{load.status}"), may_pass, not order.anonymous
            )
    for url, failure in visit.refused.items():
        yield _Missed(url, failure)
