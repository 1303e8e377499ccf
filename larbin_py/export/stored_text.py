"""The start of a stored page, for the status page. It runs inside the crawl's loop."""

import contextlib
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from larbin_py.content.media import is_text, media_type_of
from larbin_py.errors import LarbinError
from larbin_py.export.archive import Archive
from larbin_py.export.content import Content
from larbin_py.export.lookup import content_of
from larbin_py.frontier.ledger import Ledger
from larbin_py.outputs.archiving.archiver import Archiver
from larbin_py.state.folder import CrawlFolder
from larbin_py.text import show_size
from larbin_py.web.html import decode_text
from larbin_py.web.urls import without_login

MAX_SIZE = 200_000
# Few bytes can cost much time, as chunks or gzip members of one byte each. So each stage is timed too.
_STAGE_SECONDS, _PIECE_SIZE = 0.02, 4096
_MOST_RECALLED, _POLL_SECONDS, _POLLS = 2_000_000, 0.02, 750


def stored_text(
    folder: CrawlFolder, ledger: Ledger, archiver: Archiver, url: str
) -> Generator[float, None, dict[str, Any]]:
    """`text` is the page's source, or a note if it is not text. `cut` says that a part is missing.

    While the page comes from the archive, it yields the seconds to wait.
    """
    id = content_of(ledger, url)
    if not id or not (capture := ledger.captures.get(id)) or not (row := ledger.row(id)):
        raise LarbinError(f"nothing is stored for {without_login(url)[:200]}")
    late = False

    def in_time(pieces: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal late
        until = time.thread_time() + _STAGE_SECONDS
        for piece in pieces:
            yield piece
            if time.thread_time() > until:
                late = True
                return

    with contextlib.closing(Archive(folder)) as archive:
        for gate in archive.recall(capture, archiver, most=_MOST_RECALLED):
            for _ in range(_POLLS):
                if not gate.is_open:
                    yield _POLL_SECONDS
            if not gate.is_open:
                raise LarbinError("the archive does not answer")
        content = Content(capture, in_time(archive.stored(capture, _PIECE_SIZE)), MAX_SIZE)
        body = b"".join(in_time(content))
        truncated = archive.is_truncated(capture)
    media_type = media_type_of(capture.content_type)
    if is_text(media_type, body):
        text, cut = decode_text(body, capture.content_type), content.cut or late or truncated
    else:
        text, cut = f"({show_size(capture.size)} of {media_type or 'data'}, which is not text)", False
    return {"url": row.url, "content_type": capture.content_type, "text": text, "cut": cut}
