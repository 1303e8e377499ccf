"""What became of one request, and what every output does with that."""

from collections.abc import Callable, Sequence

from larbin_py.chores import Work
from larbin_py.frontier.entry import Capture, Entry
from larbin_py.net.codings import DecodedTooBig
from larbin_py.net.reply import Reply
from larbin_py.outcomes import Outcome


class Result:
    request = b""  # as sent, less any secrets
    address = ""
    unverified = False  # whether it came over TLS with the certificate unchecked
    redirect = ""  # where the reply points
    ends = True  # False for a redirect that is followed
    wanted = True  # whether the reply is to be stored
    digest = ""
    same_as: Capture | None = None  # a stored body that this one repeats
    change = ""  # in a recrawl: "new", "changed", "unchanged" or "gone"
    links: Sequence[str] | None = None  # only if something asks for them
    # Where the main output put it.
    file = ""
    offset = length = 0

    def __init__(
        self, entry: Entry, outcome: Outcome, detail: str, time: float, reply: Reply | None = None
    ) -> None:
        self.entry, self.outcome, self.detail, self.time, self.reply = entry, outcome, detail, time, reply

    @property
    def url(self) -> str:
        """The URL that the outcome is reported under."""
        return self.entry.given or self.entry.url

    @property
    def final_url(self) -> str:
        return self.redirect or self.entry.target

    @property
    def has_content(self) -> bool:
        """Whether the reply's body is a page, or the start of one, that is not stored yet."""
        return self.outcome in ("success", "truncated") and self.wanted and not self.same_as


class Output:
    """Gets every result: `prepare`, then `keep`. Only what `keep` did belongs to a checkpoint."""

    def prepare(self, result: Result) -> Work | None:
        """Slow work on a reply, which may span checkpoints."""
        return None

    def keep(self, result: Result) -> None:
        raise NotImplementedError

    def sync(self) -> None:
        """Make all that was kept durable, or the journal's to finish. A commit follows."""


def decode_into(append: Callable[[bytes], None], result: Result, reply: Reply, limit: int) -> Work:
    """Hand over the body with no content coding. Past the limit, the result becomes a truncated one."""
    try:
        for count, piece in enumerate(reply.decoded(limit), 1):
            append(piece)
            if count % 4 == 0:
                yield
    except DecodedTooBig:
        result.outcome, result.detail = "truncated", "it unpacks to more than maxDecodedSize"
