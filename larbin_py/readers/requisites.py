"""The requisites of what is not a page: style sheets, scripts, SVG images, and the Link header."""

from larbin_py.frontier.entry import REQUISITE
from larbin_py.readers.reader import Document, Findings, Hrefs
from larbin_py.web import hrefs, html
from larbin_py.web.href_list import HrefList
from larbin_py.web.references import SVG_TYPE, References, finder_for, in_link_header

MAX_TEXT_SIZE = 10_000_000


class RequisiteReader:
    def accepts(self, document: Document) -> bool:
        settings = document.settings
        return settings.get_requisites and settings.follow_links and document.has_content

    def read(self, document: Document) -> Findings:
        reply, url = document.reply, document.entry.target
        content_type, found = reply.header(b"content-type"), []
        if reply.media_type in (*html.HTML_TYPES, "text/css"):
            found += in_link_header(b",".join(reply.every(b"link")).decode(errors="replace"))
        if reply.media_type == SVG_TYPE:
            charset = html.charset_of(content_type) or "utf-8"
            tree, _, _ = yield from html.parse(document.pieces(), charset, xhtml=True)
            found += References(tree, url, requisites=True).requisites
        elif find := finder_for(reply.media_type):
            text = html.decode_text(document.start(MAX_TEXT_SIZE), content_type)
            yield
            for count, span in enumerate(find(text), 1):
                found.append(span.href)
                if not count % 1000:
                    yield
            if find is hrefs.in_script:
                yield
                found += hrefs.in_bundle(text)
        if found:
            yield Hrefs(url, HrefList.of(found[: document.settings.max_links]), "utf-8", REQUISITE)
