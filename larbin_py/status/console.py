"""What the status page and the control socket may ask of a running crawl."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, Protocol

from larbin_py.inputs.seed import Batch
from larbin_py.state.folder import CrawlFolder
from larbin_py.status.why import Records


class Console(Protocol):
    """An action that cannot be done raises LarbinError with a message for the operator."""

    #: The status page, with its token. Only for the control socket to tell.
    page_url: str

    @property
    def folder(self) -> CrawlFolder: ...

    def figures(self) -> dict[str, Any]: ...

    def chart(self, span: str) -> dict[str, Any]:
        """`span` is a key of history.SERIES."""

    def recent(self) -> dict[str, list[dict[str, Any]]]:
        """The latest "fetches" and "failures", newest first."""

    def records(self) -> Records:
        """For why.py and hosts.py. Good for this turn only."""

    def view(
        self, name: str, arguments: Mapping[str, str], answer: Callable[[dict[str, Any] | None], None]
    ) -> None:
        """One of control/views.py, of the whole crawl. Raises UsageError for arguments that make no sense."""

    def why(self, text: str, answer: Callable[[dict[str, Any]], None]) -> None:
        """Calls `answer` with the URL's story: at once, unless another node has to be asked."""

    def stored_text(self, url: str) -> Generator[float, None, dict[str, Any]]:
        """The stored content of a URL as text, cut to a size fit to show. It yields seconds to wait."""

    def feeding(self, name: str) -> Feeding: ...

    def checkpoint(self) -> None:
        """Commit now, so that a reader of the folder sees all that has ended."""

    def pause(self) -> None: ...

    def resume(self) -> None: ...

    def stop(self) -> None: ...

    def reload(self) -> str:
        """Returns what it did."""

    def restraints(self) -> dict[str, Any]:
        """What the operator has `blocked`, and the `paces` that they have set."""

    def reach(self, name: str, answer: Callable[[dict[str, Any]], None]) -> None:
        """What blocking the name would do: its `entry`, the fields of a Reach, and a `text` that says so."""

    def block(self, names: Sequence[str]) -> None: ...

    def unblock(self, names: Sequence[str]) -> dict[str, bool]:
        """Queues again what the blocks dropped. Returns whether each entry was on the list."""

    def set_pace(self, name: str, wait: str | None, sockets: str = "") -> None:
        """The numbers are as they were typed. With no wait, the conf's pace holds again."""

    def retry_host(self, name: str, done: Callable[[int | None], None]) -> None:
        """As `requeue`, for the failures in a domain."""

    def requeue(self, order: dict[str, Any], done: Callable[[int | None], None]) -> None:
        """For `retry` and `recrawl`. `done` gets the count, or None if a failed write undid it."""


class Feeding(Protocol):
    """One delivery of URLs, of any size."""

    def add(self, batch: Batch) -> None: ...

    def finish(self) -> dict[str, Any]:
        """Make it durable. Returns the fields of a feeder.Report."""

    def close(self) -> None:
        """No more will come. Unless it is finished, it has broken off."""
