"""One export, from the folders to the format."""

# A NamedTuple would otherwise read its annotations at once, and so load what is imported lazily.
from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
lazy from tempfile import TemporaryDirectory

from larbin_py import runtime
from larbin_py.errors import LarbinError, UsageError
from larbin_py.export import formats, rows
from larbin_py.export.archive import Unreadable
from larbin_py.export.page import Page
from larbin_py.export.records import Fields, Records
from larbin_py.export.selection import Filter, latest_rows, row_for, scratch_database
from larbin_py.state.database import reading
from larbin_py.state.folder import CrawlFolder
from larbin_py.text import count_of
lazy from larbin_py.export.narrowing import Narrowing
lazy from larbin_py.export.near_duplicates import SCHEMA, NearDuplicates
lazy from larbin_py.export.site import copy
lazy from larbin_py.export.site_samples import teach
lazy from larbin_py.export.tree import Tree
lazy from larbin_py.export.wacz import open_package
lazy from larbin_py.web.urls import without_login

_ROWS_OF = {"csv": rows.ENDED_OR_REFUSED, "links": rows.STORED_OR_REDIRECTED, "wacz": rows.STORED_OR_ENDED}
_CAUSES_NAMED = 20


class Order(NamedTuple):
    folders: Sequence[CrawlFolder]
    urls: Sequence[str]  # if any, only these
    filter: Filter
    format: str
    form: str | None  # of the content
    output: Path | None
    distinct: bool
    max_size: int
    narrowing: Narrowing | None
    fields: Fields


class Report:
    def __init__(self) -> None:
        self.written = self.near_duplicates = self.over_limit = self.renamed = 0
        self.unknown: list[str] = []
        self.unreadable: Counter[str] = Counter()
        self.no_text: Counter[str] = Counter()
        self.of_selectors: list[str] = []
        self.of_format: list[str] = []

    def left_out(self, cause: str) -> None:
        known = cause in self.unreadable or len(self.unreadable) < _CAUSES_NAMED
        self.unreadable[cause if known else "more files cannot be read"] += 1

    def faults(self) -> list[str]:
        return [f"nothing is stored for {url[:200]}" for url in self.unknown] + [
            f"{count_of(count, 'page')} left out: {cause}" for cause, count in self.unreadable.items()
        ]

    def notes(self) -> list[str]:
        counts = {
            "left out as near-duplicates": self.near_duplicates,
            "cut off at --max-size": self.over_limit,
            "got a number after the name, which another page had": self.renamed,
        }
        notes = [f"{count_of(count, 'page')} {what}" for what, count in counts.items() if count]
        notes += [f"{count_of(count, 'page')} without text: {cause}" for cause, count in self.no_text.items()]
        notes += self.of_selectors + self.of_format
        return notes if self.written or self.faults() else ["nothing to export"]


def export(order: Order) -> Report:
    with contextlib.ExitStack() as stack:
        sources = [rows.Source(folder, stack.enter_context(reading(folder))) for folder in order.folders]
        for source in sources:
            stack.callback(source.archive.close)
        report = Report()

        def wanted() -> Iterator[rows.Row]:
            chosen = _by_url(order, sources, report) if order.urls else _all(order, sources)
            return filter(order.filter.passes, chosen)

        to_write = wanted()
        format = _open_format(order, sources, stack)
        if order.narrowing and order.narrowing.boilerplate:
            teach(order.narrowing.boilerplate, sources, wanted(), order.max_size)
        copies = None
        if order.distinct:
            runtime.started()
            copies = NearDuplicates(stack.enter_context(scratch_database(SCHEMA)), wanted(), order.max_size)
        for row in to_write:
            page = Page(row, row.capture, order.max_size, order.narrowing) if row.capture else None
            try:
                if copies and copies.has(row):
                    report.near_duplicates += 1
                    continue
                format.write(row, page)
            except Unreadable as error:
                report.left_out(str(error))
            else:
                report.written += 1
                report.over_limit += bool(page and page.over_limit)
                if page and page.no_text:
                    report.no_text[page.no_text] += 1
            runtime.started()
        report.of_format = format.finish()
        report.renamed = format.renamed
        report.of_selectors = [*(order.narrowing.notes() if order.narrowing else ()), *order.fields.notes()]
    return report


def _all(order: Order, sources: list[rows.Source]) -> Iterator[rows.Row]:
    ids = _ROWS_OF.get(order.format, rows.STORED) if order.filter.since is None else rows.STORED_OR_GONE
    return latest_rows(sources, lambda source: source.rows(ids, order.filter.refusals))


def _by_url(order: Order, sources: list[rows.Source], report: Report) -> Iterable[rows.Row]:
    found = {url: row_for(sources, url, stored=order.format != "csv") for url in order.urls}
    if order.filter.since is not None:
        found = {url: row or row_for(sources, url, stored=False) for url, row in found.items()}
    report.unknown = [without_login(url) for url, row in found.items() if not row]
    return filter(None, found.values())


def _open_format(order: Order, sources: list[rows.Source], stack: contextlib.ExitStack) -> formats.Format:
    if order.format == "files":
        return Tree(root := _empty_folder(order.output), _spool(stack, root))
    if order.format == "site":
        db = stack.enter_context(scratch_database(copy.SCHEMA))
        return copy.SiteCopy(root := _empty_folder(order.output), _spool(stack, root), db, sources)
    if order.format == "wacz":
        assert order.output
        return stack.enter_context(open_package(order.output, sources))
    fields, since = order.fields, order.filter.since
    if order.format == "csv":
        fields.check_free_of([*formats.OUTCOME_COLUMNS.split(","), "change"])
    else:
        records = Records(order.form or "text", fields, since)
    if order.format == "parquet":
        try:
            from larbin_py.export.parquet import open_parquet
        except ImportError:
            raise LarbinError("--format parquet needs pyarrow: pip install 'larbin-py[parquet]'") from None
        assert order.output
        return stack.enter_context(open_parquet(order.output, records))
    stream = stack.enter_context(formats.open_stream(order.output))
    match order.format:
        case "csv":
            return formats.Outcomes(stream, fields, since)
        case "links":
            return formats.LinkGraph(stream)
        case "page":
            return formats.BarePages(stream, order.form, _spool(stack, None))
    return formats.JsonLines(stream, records)


def _empty_folder(output: Path | None) -> Path:
    assert output
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} is not an empty folder; name a new one with -o")
    output.mkdir(parents=True, exist_ok=True)
    return output


def _spool(stack: contextlib.ExitStack, within: Path | None) -> Path:
    return Path(stack.enter_context(TemporaryDirectory(prefix=".larbin-export-", dir=within)))
