"""Finding a URL as a person typed it."""

from larbin_py.frontier.ledger import Ledger, UrlRow
from larbin_py.inputs.fields import has_scheme, parse_seed
from larbin_py.web.traps import without_session


def find_typed(ledger: Ledger, text: str) -> tuple[str, UrlRow | None]:
    """Its normal form, and its row. Raises ValueError if it is no URL."""
    url = parse_seed(text := text.strip()).url
    spellings = [url] if has_scheme(text) else [url, url.replace("https://", "http://", 1)]
    rows = map(ledger.find, dict.fromkeys([*spellings, *map(without_session, spellings)]))
    return url, next(filter(None, rows), None)
