"""First each page becomes a file, as it was served. Once all names are known, the links are rewritten."""

import codecs
import os
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

from larbin_py.content.parsed import Parsed
from larbin_py.export.formats import Format
from larbin_py.export.page import Page
from larbin_py.export.redirects import load_redirects
from larbin_py.export.rows import Row, Source
from larbin_py.export.site import files, modules, names
from larbin_py.export.site.bounds import TooLarge, bounded_tree
from larbin_py.export.site.entry_page import EntryPage
from larbin_py.export.site.files import File
from larbin_py.export.site.links import Links
from larbin_py.export.site.pages import PageCopy, without_pixels
from larbin_py.export.site.requisites import rewrite_style, rewrite_svg
from larbin_py.text import count_of
from larbin_py.web import hrefs, html
from larbin_py.web.references import SVG_TYPE, finder_for

SCHEMA = f"PRAGMA cache_size = -4000; {files.SCHEMA} {modules.SCHEMA} {names.SCHEMA}"


class SiteCopy(Format):
    def __init__(self, root: Path, spool: Path, db: sqlite3.Connection, sources: Sequence[Source]) -> None:
        """`root` is empty but for `spool`, and `db` is a scratch database with SCHEMA."""
        self._root, self._spool, self._db, self._sources = root, spool, db, sources
        self._names, self._files = names.Names(db), files.Files(root, db)
        self._entry_page = EntryPage(db, root / self._names.claim("index.html", ""))
        self._modules = modules.Modules(db, self._files)
        self._needing_web = self._too_large = 0

    def write(self, row: Row, page: Page | None) -> None:
        assert page
        file = self._files.of(page.url) or self._store(row, page)
        self._files.add_url(page.url, file)
        self._files.add_url(row.url, file)

    def _store(self, row: Row, page: Page) -> File:
        staged, content_type = self._spool / "page", page.capture.content_type
        with page.pieces(self._spool) as content, staged.open("w+b") as stream:
            stream.writelines(content)
            stream.seek(0)
            if not page.media_type and html.looks_like_html(stream.read(1024)):
                content_type = "text/html"
        depth = row.depth + bool(row.via)  # What a sitemap lists has the depth of a seed.
        file = File(
            "", page.url, content_type, page.capture.content_key, row.content_time, depth, page.rendered
        )
        wanted = names.wanted_path(page.url, file.media_type)
        if file.digest and (same := self._files.at(wanted)) and same.digest == file.digest:
            return same  # as for / and /index.html
        file = file._replace(path=self._names.claim(wanted, page.url))
        (self._root / file.path).parent.mkdir(parents=True, exist_ok=True)
        os.utime(staged, (file.time, file.time))
        staged.replace(self._root / file.path)
        self._files.add(file)
        return file

    def finish(self) -> list[str]:
        load_redirects(self._db, self._sources)
        # The pages come first, since they tell which scripts are modules and which charset a style sheet has.
        for file in self._files:
            if file.media_type in html.HTML_TYPES:
                self._rewrite(file, self._page)
            self._entry_page.offer(file)
        self._modules.write_twins()
        for file in self._files:
            if file.media_type == SVG_TYPE:
                self._rewrite(file, self._svg)
            elif _needs_utf8(file):
                self._rewrite(file, self._text)
        counts = {
            "with images, styles or scripts missing; crawl with --requisites to get them": self._needing_web,
            "too large to rewrite, and copied as served": self._too_large,
        }
        notes = [f"{count_of(count, 'file')} {what}" for what, count in counts.items() if count]
        return [*notes, f"open {self._entry_page.path}"] if self._entry_page.write() else notes

    def _rewrite(self, file: File, rewritten: Callable[[File], bytes]) -> None:
        try:
            if (path := self._root / file.path).stat().st_size > html.MAX_PARSED_SIZE:
                raise TooLarge
            content = rewritten(file)
        except TooLarge:
            self._too_large += 1
            return
        # In place, since ext4 waits for the disk where a file is emptied or replaced.
        with path.open("r+b") as stream:
            stream.truncate(stream.write(content))
        os.utime(path, (file.time, file.time))

    def _page(self, file: File) -> bytes:
        markup = without_pixels((self._root / file.path).read_bytes())
        bounded_tree(parsed := Parsed(markup, file.content_type, file.url, rendered=file.rendered))
        self._entry_page.offer(file, parsed.title())
        encoding = html.text_encoding(markup, file.content_type)
        copy = PageCopy(self._files, self._modules, file, parsed, encoding)
        # No header names the charset now, and a browser may not look far enough for a <meta>.
        content = codecs.BOM_UTF8 + copy.markup().encode(errors="replace")
        self._needing_web += copy.needs_web
        return content

    def _svg(self, file: File) -> bytes:
        content = (self._root / file.path).read_bytes()
        try:
            return rewrite_svg(content.decode(), Links(self._files, file, file.url)).encode()
        except UnicodeDecodeError:  # It names its own encoding, and stays as it is.
            return content

    def _text(self, file: File) -> bytes:
        """In UTF-8, as the pages are now."""
        text = self._files.text(file)
        if file.media_type == "text/css":
            text = rewrite_style(text, Links(self._files, file, file.url))
        return text.encode(errors="replace")


def _needs_utf8(file: File) -> bool:
    if file.media_type == "text/plain":  # It may be a download, which must not change without cause.
        return (html.charset_of(file.content_type) or "utf-8").lower() != "utf-8"
    return finder_for(file.media_type) in (hrefs.in_style, hrefs.in_script)
