"""The fields of a page, as JSON Lines and Parquet hold them."""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from larbin_py.errors import UsageError
from larbin_py.export.page import Page
from larbin_py.export.rows import Row
from larbin_py.text import printable
lazy from larbin_py.export.narrowing import Counted

# The user may know better where a site keeps these.
_REPLACEABLE = ("title", "language", "canonical", "description", "author", "published")
_OWN = (
    "url",
    "final_url",
    "time",
    "status",
    "outcome",
    "type",
    *_REPLACEABLE,
    "noindex",
    "digest",
    "tag",
    "truncated",
    "rendered",
)
_FIELD = re.compile(r"\s*(\w[\w -]*?)\s*=(.*)", re.DOTALL)


class Fields:
    """Those that `--field` adds."""

    def __init__(self, options: Sequence[str]) -> None:
        self.selectors: dict[str, Counted] = {}
        for option in options:
            if not (found := _FIELD.fullmatch(option)):
                raise UsageError(
                    f"--field {printable(option[:200])}: write NAME=SELECTOR, as in price=.price"
                )
            if (name := found[1]) in self.selectors:
                raise UsageError(f"--field {name} is given twice")
            self.selectors[name] = Counted(f"--field {name}=", found[2])

    def check_free_of(self, columns: Sequence[str]) -> None:
        for name in self.selectors:
            if name.lower() in columns:
                raise UsageError(f"--field {name}: each row has a field of that name; choose another")

    def of(self, page: Page | None) -> dict[str, str | None]:
        if not (self.selectors and page and page.parsed):
            return dict.fromkeys(self.selectors)
        document = page.parsed.document()
        page.cut |= not page.parsed.whole
        return {name: selector.first(document) for name, selector in self.selectors.items()}

    def notes(self) -> list[str]:
        return [selector.note() for selector in self.selectors.values() if not selector.matched]


class Records:
    def __init__(self, form: str, fields: Fields, since: float | None) -> None:
        self._form, self.fields, self._since = form, fields, since
        change, content = [] if since is None else ["change"], [] if form == "none" else [form]
        fields.check_free_of([name for name in (*_OWN, *change, *content) if name not in _REPLACEABLE])
        self.names = list(dict.fromkeys([*_OWN, *change, *fields.selectors, *content]))

    def of(self, row: Row, page: Page | None) -> dict[str, Any]:
        """It has every name, in order. `page` is None for one that is gone."""
        record: dict[str, Any] = dict.fromkeys(self.names)
        record.update(url=row.given or row.url, outcome=row.outcome or None, tag=row.tag or None)
        if self._since is not None:
            record["change"] = row.change_since(self._since)
        if not page:
            gone = {"final_url": row.redirect or row.url, "time": row.changed, "status": row.status or None}
            return record | gone | {"truncated": False, "rendered": False}
        # This builds the tree first, which tells the encoding that the source needs.
        record.update(page.metadata._asdict(), final_url=page.url, time=row.content_time)
        content = None
        if self._form != "none":
            content = record[self._form] = page.as_form(self._form)
        record.update(status=page.status or None, type=page.media_type, title=page.title)
        record.update(self.fields.of(page), digest=_digest(page, content))
        record.update(truncated=page.cut, rendered=page.rendered)
        return record


def _digest(page: Page, content: str | None) -> str | None:
    """Of the content, so that rows which say the same have the same, whatever else their markup holds."""
    if content is not None:
        return f"sha256:{sha256(content.encode(errors='replace')).hexdigest()}"
    return page.capture.rendered_digest or page.capture.payload_digest or None
