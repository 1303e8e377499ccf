"""Style sheets."""

from larbin_py.frontier.entry import REQUISITE
from larbin_py.readers.reader import Document, Findings, Hrefs
from larbin_py.web.references import style_links

_MAX_SIZE = 2_000_000


class StyleReader:
    def accepts(self, document: Document) -> bool:
        settings = document.settings
        is_style = document.reply.media_type == "text/css"
        return is_style and settings.get_requisites and settings.follow_links and document.has_content

    def read(self, document: Document) -> Findings:
        yield Hrefs(document.entry.target, style_links(document.start(_MAX_SIZE)), "utf-8", REQUISITE)
