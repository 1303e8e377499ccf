"""Web pages that a server sends in place of a file, with status 200: logins, errors, notices."""

import itertools
import mimetypes
import re

from larbin_py.frontier.captures import Capture
from larbin_py.frontier.entry import Entry
from larbin_py.net.reply import Reply
from larbin_py.web.html import HTML_TYPES
from larbin_py.web.listings import has_page_extension, last_segment

_HTML_TAG = re.compile(
    rb"\s*(\xef\xbb\xbf)?\s*<(!--|(!doctype html|html|head|body|title|meta|script|h1|div|p)\b)", re.IGNORECASE
)
_REDIRECTED = "it redirects to a web page, such as a login or an error"


def stand_in_page(entry: Entry, reply: Reply, record: Capture | None) -> str:
    """Why an HTML reply is not the file, or "" if it is. `record` is of the copy that it would replace."""
    name = last_segment(entry.url)
    if has_page_extension(entry.url):  # a page may have moved, but another one must not take its place
        return _REDIRECTED if entry.chain and record and _stem(record.url) != _stem(entry.target) else ""
    if entry.chain and ("." in name or _stem(entry.target) != name):
        return _REDIRECTED
    if not _HTML_TAG.match(b"".join(itertools.islice(reply.decoded(), 2))[:1024]):
        return ""  # some servers call everything HTML
    if record and not record.content_type.lower().startswith(HTML_TYPES):
        return "a web page came in place of the file; if that is what you want, delete the old copy"
    media_type, packing = mimetypes.guess_type(name)
    is_generated = "." in name and b"last-modified" not in reply.headers
    if is_generated or packing or media_type not in (None, *HTML_TYPES):
        return "a web page came in place of the file, such as a login or an error"
    return ""


def _stem(url: str) -> str:
    return last_segment(url).partition(".")[0]
