"""Finds the links that log out by their text, since a URL need not show it."""

from larbin_py.readers.reader import Document, Findings
from larbin_py.web import html
from larbin_py.web.actions import says_log_out
from larbin_py.web.references import References
from larbin_py.web.urls import resolve


class LogOutReader:
    def accepts(self, document: Document) -> bool:
        return bool(document.scope.log_out) and document.reply.media_type in html.HTML_TYPES

    def read(self, document: Document) -> Findings:
        url = document.entry.target
        tree, encoding, _ = yield from html.parse(
            document.pieces(), document.charset, xhtml=document.is_xhtml
        )
        hrefs, room = [], html.MAX_PARSED_SIZE  # An <a> that is left open is repeated in each later block.
        for count, link in enumerate(tree.iter_elements("a"), 1):
            href = link.attr("href") or ""
            labels = link.text, link.attr("title") or "", link.attr("aria-label") or ""
            if (room := room - len(href) - sum(map(len, labels))) < 0:
                break
            # One that leads only to a fragment is left to a script.
            if href.partition("#")[0] and any(says_log_out(" ".join(label.split())) for label in labels):
                hrefs.append(href)
            if not count % 1000:
                yield
        if hrefs and document.scope.log_out:
            document.scope.log_out.learn(resolve(References(tree, url).base, hrefs, encoding))
