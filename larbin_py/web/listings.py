"""Directory listings. Names come from where the links lead, never from their text."""

import re
import unicodedata
from collections.abc import Iterable
from hashlib import sha256
from urllib.parse import unquote

_LISTING_TITLE = re.compile(r"\s*(Index of|Directory listing|\S+ - /|/)", re.IGNORECASE)


def entries_beneath(folder_url: str, urls: Iterable[str]) -> dict[str, str]:
    """Each URL that lies beneath the folder, by its path from there, still percent-encoded.

    That leaves out parent links and sort links, however they are written.
    """
    top = folder_url.partition("?")[0].removesuffix("/").split("/")[2:]
    plain_top = list(map(unquote, top))
    entries: dict[str, str] = {}
    for url in urls:
        segments = url.split("/")[2:]
        start, rest = segments[: len(top)], segments[len(top) :]
        if (
            "?" not in url
            and rest
            and rest[0]
            and all(rest[:-1])
            and (start == top or list(map(unquote, start)) == plain_top)
        ):
            entries.setdefault("/".join(rest), url)
    return entries


def is_generated(title: str, hrefs: Iterable[str]) -> bool:
    """Whether a folder's page is the server's listing, and not an index.html that lies in the folder."""
    return bool(_LISTING_TITLE.match(title)) or any(href.startswith("?") for href in hrefs)


def unclash(paths: Iterable[str]) -> dict[str, str]:
    """New names for those that a volume which ignores case would take for an earlier one."""
    first: dict[str, str] = {}
    renamed = {}
    for path in sorted(paths):
        plain = unquote(path, errors="surrogateescape").removesuffix("/")
        if first.setdefault(unicodedata.normalize("NFC", plain).casefold(), plain) != plain:
            digest = sha256(plain.encode(errors="surrogateescape")).hexdigest()[:8]
            renamed[path] = f"{path.removesuffix('/')}~{digest}{'/' * path.endswith('/')}"
    return renamed
