"""The new hrefs of one file in the copy."""

import base64
import posixpath
import re
from urllib.parse import quote

from larbin_py.export.site.bounds import MAX_EMBEDDED, MAX_RESOLVED, TooLarge
from larbin_py.export.site.files import File, Files
from larbin_py.web.urls import resolve, route_of

ROUTE_MARKS = ("#/", "#!")
# A page from the web cannot reach the reader's disk, and its copy must not either.
_ON_DISK = re.compile(r"[\x00- ]*+f[\t\r\n]*+i[\t\r\n]*+l[\t\r\n]*+e[\t\r\n]*+:", re.IGNORECASE)


class Links:
    def __init__(self, files: Files, file: File, base: str, encoding: str = "utf-8") -> None:
        self._files, self._base, self._encoding = files, base, encoding
        self._folder = f"{posixpath.dirname(file.path)}/"
        self._room, self._resolved = MAX_EMBEDDED, 0
        self._urls: dict[str, str | None] = {}

    def url(self, href: str) -> str | None:
        if href not in self._urls:
            self._urls[href] = next(iter(resolve(self._base, [href], self._encoding)), None)
        self._resolved += len(self._base) + len(href)
        if self._resolved > MAX_RESOLVED:
            raise TooLarge
        return self._urls[href]

    def target(self, href: str) -> File | None:
        return self._reached(url, href) if (url := self.url(href)) else None

    def _reached(self, url: str, href: str) -> File | None:
        target = self._files.reached_by(url)
        if "#" not in href or not (route := route_of(href)):
            return target
        if (routed := self._files.reached_by(url + route)) and routed.rendered:
            return routed
        return None if target and target.rendered else target  # Only its scripts could show the route.

    def new_href(self, href: str) -> str | None:
        """To the file if the copy has it, or else to the web. None for one that stays, such as mailto:."""
        if not (url := self.url(href)):
            return "about:blank#blocked" if _ON_DISK.match(href) else None
        target, fragment = self._reached(url, href), fragment_of(href)
        if target and target.rendered and fragment.startswith(ROUTE_MARKS):
            fragment = fragment_of(fragment[1:])
        return (self.to(target.path) if target else url) + fragment

    def to(self, path: str) -> str:
        """It starts with a dot, as an import must."""
        shared = posixpath.commonprefix([self._folder, path]).rfind("/") + 1
        return ("../" * self._folder.count("/", shared) or "./") + quote(path[shared:])

    def embedded(self, href: str) -> str | None:
        """As a data: URL, for what a browser loads only from the page's origin, which no file shares."""
        target = self.target(href)
        if not target or (size := (path := self._files.root / target.path).stat().st_size) > self._room:
            return self.new_href(href)
        self._room -= size
        data = base64.b64encode(path.read_bytes()).decode()
        return f"data:{quote(target.media_type, '/+')};base64,{data}{fragment_of(href)}"


def fragment_of(href: str) -> str:
    """With its "#", if it has one."""
    return "".join(href.rstrip().partition("#")[1:])
