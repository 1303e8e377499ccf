"""The Python API. Each function runs the same engine as the command of that name, in one thread.

`settings` is conf text, as `-s` takes it.
"""

import contextlib
import os
import tempfile
from collections import deque
from collections.abc import Iterable
from typing import Any

from larbin_py.conf.parser import quote
from larbin_py.engine.job import Job
from larbin_py.errors import LarbinError
from larbin_py.jobs.call import Call
from larbin_py.jobs.crawl import CrawlJob
from larbin_py.jobs.fetch import FetchJob
from larbin_py.jobs.pages import Pages, Turns
from larbin_py.jobs.session import GRACE_SECONDS, Session, open_session
from larbin_py.outputs.callbacks import Callback, Callbacks, Follow
from larbin_py.outputs.page import Link, Page

__all__ = ["Link", "Page", "Pages", "crawl", "fetch", "run"]
StrPath = str | os.PathLike[str]


def fetch(
    urls: str | Iterable[str], *, directory: StrPath | None = None, settings: str | Iterable[str] = ()
) -> Pages:
    """Yield one page for each distinct URL, failures too, as they end.

    With a `directory`, pages are also stored there, and an unfinished call resumes.
    """
    urls = _listed(urls)
    call = Call("fetch", urls if directory else [], {"urls": len(urls), "prints": False})
    return Pages(_turns(call, FetchJob(urls), directory, _listed(settings)))


def crawl(
    url: str | Iterable[str],
    *,
    directory: StrPath | None = None,
    settings: str | Iterable[str] = (),
    follow: Follow | None = None,
) -> Pages:
    """Yield every page beneath the URL or URLs, failures too. `follow` says which links to take."""
    urls = _listed(url)
    return Pages(
        _turns(Call("crawl", sorted(set(urls))), CrawlJob(urls), directory, _listed(settings), follow)
    )


def run(
    conf: StrPath | None = None,
    *,
    loaded: Callback | None = None,
    failure: Callback | None = None,
    follow: Follow | None = None,
    settings: str | Iterable[str] = (),
) -> dict[str, Any]:
    """Run a conf until it ends, is stopped or is interrupted. Returns the figures of `status --json`."""
    call, job = Call("run", conf=os.fspath(conf) if conf else None, pieces=_listed(settings)), Job()
    job.callbacks = Callbacks(loaded, failure, follow)
    with open_session(call, job, call.settings()) as session:
        session.run()
        _finish(session)
        return session.controls.figures()


def _turns(
    call: Call, job: Job, directory: StrPath | None, settings: list[str], follow: Follow | None = None
) -> Turns:
    pages: deque[Page] = deque()
    job.callbacks = Callbacks(pages.append, pages.append, follow, every_end=True)
    with contextlib.ExitStack() as undo:
        place = directory or undo.enter_context(tempfile.TemporaryDirectory(prefix="larbin-"))
        call.pieces = [
            *["outputMode none"] * (not directory),
            *settings,
            f"crawlDir {quote(os.fspath(place))}",
        ]
        session = undo.enter_context(open_session(call, job, call.settings()))
        while session.g.running:
            session.turn()
            while pages:
                yield pages.popleft()
            yield None
        _finish(session, grace=0)


def _finish(session: Session, grace: float = GRACE_SECONDS) -> None:
    session.wind_down(grace)
    if session.g.error:
        raise LarbinError(session.g.error)


def _listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
