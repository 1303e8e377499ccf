"""Finding a URL as a person typed it."""

from larbin_py.frontier.ledger import Ledger, UrlRow
from larbin_py.inputs.fields import has_scheme, parse_seed
from larbin_py.web.traps import without_session
from larbin_py.web.urls import route_of


def find_typed(ledger: Ledger, text: str) -> tuple[str, UrlRow | None]:
    """Its normal form, and its row. Raises ValueError if it is no URL."""
    url = parse_seed(text := text.strip()).url
    spellings = [url] if has_scheme(text) else [url, url.replace("https://", "http://", 1)]
    rows = map(ledger.find, dict.fromkeys([*spellings, *map(without_session, spellings)]))
    row = next(filter(None, rows), None)
    if route := route_of(text):
        routed = next(filter(None, (ledger.find(spelling + route) for spelling in spellings)), None)
        capture = ledger.captures.get(row.entry_id) if row else None
        if routed or (capture and capture.rendered_digest):  # Anywhere else it is a mere fragment.
            return url + route, routed
    return url, row
