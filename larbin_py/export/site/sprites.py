"""A browser refuses <use href="icons.svg#name"> on disk, so each such shape moves into the page."""

import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from turbohtml import Document, Element

from larbin_py.content.parsed import Parsed
from larbin_py.export.site.bounds import MAX_EMBEDDED, bounded_tree
from larbin_py.export.site.files import File, Files
from larbin_py.web.html import XHTML_TYPE

_ID_START = re.compile(r' id="|url\(#|href="#')
_USED_ID = re.compile(r'(?:url\(|href=")#([^)"]+)')


class Sprites:
    """Those of one page."""

    def __init__(self, files: Files) -> None:
        self._files, self._room = files, MAX_EMBEDDED
        self._prefixes: dict[File, str] = {}  # keep the ids of each file apart from all others
        self._shapes: dict[str, str] = {}  # markup by its new id

    def use(self, file: File, id: str) -> str | None:
        """The href of the shape within the page, or None if the file has no such shape."""
        elements = _by_id(self._files.root / file.path)
        prefix = self._prefixes.setdefault(file, f"sprite{len(self._prefixes)}-")
        waiting = [id := unquote(id)]
        while waiting and self._room > 0:
            if (name := waiting.pop()) in elements and prefix + name not in self._shapes:
                markup = elements[name].html
                self._shapes[prefix + name] = _ID_START.sub(rf"\g<0>{prefix}", markup)
                self._room -= len(markup)
                waiting += _USED_ID.findall(markup)  # such as its gradients
        return f"#{prefix}{id}" if prefix + id in self._shapes else None

    def add_to(self, document: Document) -> None:
        if self._shapes and (body := document.find("body")):
            hidden = 'aria-hidden="true" style="position:absolute;width:0;height:0"'
            body.insert_adjacent_html(
                "beforeend", f"<svg {hidden}><defs>{''.join(self._shapes.values())}</defs></svg>"
            )


@lru_cache(maxsize=4)
def _by_id(path: Path) -> dict[str, Element]:
    document = bounded_tree(Parsed(path.read_bytes(), XHTML_TYPE, ""))
    return {element.attr("id") or "": element for element in document.select("[id]")}
