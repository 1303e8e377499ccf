"""What the pipeline asks of the stage that runs a page's scripts."""

from collections.abc import Generator
from typing import Any, Protocol

from larbin_py.fetcher.messages import Response
from larbin_py.frontier.tickets import PageTicket
from larbin_py.readers.reader import Document


class Rendering(Protocol):
    def recall(self, ticket: PageTicket) -> Response | None:
        """A response that the browser has had already, so that no request need go out."""

    def render(
        self, ticket: PageTicket, document: Document, response: Response
    ) -> Generator[Any, None, bool]:
        """Returns whether it has failed in a way that another try may mend."""

    def abandon(self) -> None:
        """No page that it has will go on."""
