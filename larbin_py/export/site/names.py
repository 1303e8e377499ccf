"""Paths that Linux, macOS and Windows all hold, tell apart, and open as the right type."""

import hashlib
import mimetypes
import posixpath
import re
import sqlite3
import unicodedata
from urllib.parse import unquote

from larbin_py.web.html import HTML_TYPES

SCHEMA = "CREATE TABLE names (key TEXT PRIMARY KEY, path TEXT NOT NULL, is_folder) WITHOUT ROWID;"
# In bytes. Together they leave some room within the 260 characters that Windows allows a whole path.
MAX_FOLDER, MAX_STEM = 120, 80

# A name that starts with a dot is hidden, and may configure a program. "~1" is how Windows shortens names.
_UNSAFE = re.compile(r'[<>:"/\\|?*]|\A[. ]|[. ]\Z|~(?=\d)')
_DEVICE = re.compile(r"\A(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³])(?= *(?:\.|\Z))", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,11}\Z")
_PYTHON_TYPES = mimetypes.MimeTypes()  # without the machine's own, so that names are the same everywhere
# A browser goes by the extension alone, and knows fewer than Python does. The first is the usual one.
_EXTENSIONS = {
    **dict.fromkeys(HTML_TYPES, (".html", ".htm")),
    "text/plain": (".txt",),
    "image/jpeg": (".jpg", ".jpeg"),
    "image/svg+xml": (".svg",),
    "image/webp": (".webp",),
    "image/x-icon": (".ico",),
    "font/woff": (".woff",),
    "font/woff2": (".woff2",),
    "application/octet-stream": (),
}
_BY_ENDING = {"script": (".js", ".mjs"), "json": (".json", ".webmanifest"), "xml": (".xml", ".xsl")}
_PAGE_EXTENSIONS = (".html", ".htm", ".shtml", ".xhtml")


def wanted_path(url: str, media_type: str) -> str:
    """HOST/PATH, with any query and route in the name. Two URLs may want the same one."""
    url, _, route = url.partition("#")
    address, _, query = url.partition("?")
    *folders, name = address.split("/")[2:]
    stem, extension = _with_extension(_decoded(name) or "index", media_type)
    stem += "".join(f"-{_decoded(part)}" for part in (query, route.strip("!/")) if part)
    folder = "/".join(_safe(_decoded(part)) for part in folders)
    return f"{_within(folder, MAX_FOLDER)}/{_within(_safe(stem), MAX_STEM)}{extension}"


def _decoded(text: str) -> str:
    """What is not UTF-8 stays encoded."""
    return text if "\ufffd" in (plain := unquote(text)) else plain


def _with_extension(name: str, media_type: str) -> tuple[str, str]:
    own = found[0] if (found := _EXTENSION.search(name, 1)) else ""
    right = _extensions(media_type)
    if own.lower() in right or not (right or own.lower() in _PAGE_EXTENSIONS):
        return name.removesuffix(own), own
    return name, right[0] if right else ".bin"


def _extensions(media_type: str) -> tuple[str, ...]:
    if media_type in _EXTENSIONS:
        return _EXTENSIONS[media_type]
    if found := re.search(r"(?:java|ecma)(script)\Z|[/+](json|xml)\Z", media_type):
        return _BY_ENDING[found[1] or found[2]]
    return tuple(_PYTHON_TYPES.guess_all_extensions(media_type))


def _safe(name: str) -> str:
    if not name.isprintable():  # Some disks ignore invisible characters, or refuse unassigned ones.
        name = "".join(character if character.isprintable() else "_" for character in name)
    return _DEVICE.sub(r"\1_", _UNSAFE.sub("_", unicodedata.normalize("NFC", name))) or "_"


def _within(text: str, size: int) -> str:
    if len(data := text.encode()) <= size:
        return text
    return f"{data[: size - 9].decode(errors='ignore')}-{_digest(text)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _key(path: str) -> str:
    """Equal for paths that some disk takes to be one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).upper().casefold())


class Names:
    """Gives out each path once. Folders that differ only in case become one, as they would on such a disk."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def claim(self, wanted: str, url: str) -> str:
        """If the name is taken, the file gets a digest of its URL before its extension."""
        *folders, name = wanted.split("/")
        parent = ""
        for folder in folders:
            parent = f"{self._folder(parent + folder)}/"
        stem, extension = posixpath.splitext(parent + name)
        path = stem + extension
        while not self._take(path, is_folder=False):
            path = f"{stem}-{_digest(url + path)}{extension}"
        return path

    def _folder(self, path: str) -> str:
        query = "SELECT path FROM names WHERE key = ? AND is_folder"
        while not (found := self._db.execute(query, (_key(path),)).fetchone()):
            if self._take(path, is_folder=True):
                return path
            path = f"{path}-{_digest(path)}"  # A file has the name.
        return str(*found)

    def _take(self, path: str, *, is_folder: bool) -> bool:
        insert = "INSERT OR IGNORE INTO names (key, path, is_folder) VALUES (?, ?, ?)"
        return bool(self._db.execute(insert, (_key(path), path, is_folder)).rowcount)
