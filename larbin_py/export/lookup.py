"""One URL's row, by the index."""

from larbin_py.errors import UsageError
from larbin_py.frontier.ledger import Ledger
from larbin_py.frontier.lookup import find_typed
from larbin_py.web.urls import without_login


def entry_of(ledger: Ledger, text: str) -> int | None:
    """The id of the row that stands for a URL as a user typed it."""
    try:
        _, row = find_typed(ledger, text)
    except ValueError as error:
        raise UsageError(f"{without_login(text)[:200]}: {error}") from None
    return row.entry_id if row else None


def content_of(ledger: Ledger, text: str) -> int | None:
    """The same, but a redirect to a page that was fetched in its own right leads to that page."""
    tried = set()
    while (id := entry_of(ledger, text)) and id not in tried:
        if ledger.captures.get(id):
            return id
        if not (ending := ledger.ending(id)) or not ending.final_url:
            break
        tried.add(id)
        text = ending.final_url
    return None
