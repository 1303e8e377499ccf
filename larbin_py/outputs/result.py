"""What became of one request, and what every output does with that."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from larbin_py.conf.settings import Settings
from larbin_py.frontier.captures import Capture
from larbin_py.frontier.entry import Entry
from larbin_py.net.reply import Reply
from larbin_py.outcomes import Outcome


class Location(NamedTuple):
    """Where an output put a reply."""

    file: str = ""  # relative to the crawl folder
    offset: int = 0
    length: int = 0  # 0 for a whole file. It takes in the conversion record that follows a rendered page's.


class Rendered(NamedTuple):
    """What a page's scripts made of it."""

    html: bytes  # in UTF-8, whatever its own <meta> says
    digest: str  # of that
    requested: Sequence[str] = ()  # the URLs that the browser asked for, which a replay needs


class StagedFile(NamedTuple):
    """A file in the spool that a reader has made ready, and the place that it is to get."""

    path: Path
    name: str
    replace: bool  # whether a file of that name may be overwritten
    capture: Capture


class Result(NamedTuple):
    entry: Entry
    outcome: Outcome
    detail: str
    time: float
    reply: Reply | None = None
    request: bytes = b""  # as sent, less any secrets
    address: str = ""
    unverified: bool = False  # whether it came over TLS with the certificate unchecked
    ends: bool = True  # False for a redirect that is followed
    # These are the facts of the same names on a readers.Document.
    wanted: bool = True
    has_content: bool = False
    redirect: str = ""
    digest: str = ""
    same_as: Capture | None = None
    change: str = ""
    links: Sequence[str] | None = None
    body: bytes = b""
    staged_file: StagedFile | None = None
    rendered: Rendered | None = None

    @property
    def url(self) -> str:
        """The URL that the outcome is reported under."""
        return self.entry.given or self.entry.url

    @property
    def final_url(self) -> str:
        return self.redirect or self.entry.target


NOWHERE = Location()
Staging = Generator[Any, None, Any]


class Output:
    """Is given every result, which it cannot change. Only what `keep` did belongs to a checkpoint."""

    def configure(self, settings: Settings) -> None:
        """Called before the first result, and again at each reload."""
        self.settings = settings

    def stage(self, result: Result, reply: Reply) -> Staging | None:
        """Slow work on a reply that is no redirect. It may span checkpoints, and returns what `keep` gets."""
        return None

    def keep(self, result: Result, staged: Any, location: Location) -> Location | None:
        """`location` is where the first output to store the reply put it. Returns where this one did."""
        raise NotImplementedError

    def sync(self) -> None:
        """Make all that was kept durable, or the journal's to finish. A commit follows."""

    def committed(self) -> None:
        """That commit has happened."""

    def seal(self) -> None:
        """No more results will come, so what is open may be finished."""

    def abandon(self) -> None:
        """Let go of all that is open. Recovery deals with what was not committed."""
