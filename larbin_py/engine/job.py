"""What a job may decide. Each default is the daemon's."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from larbin_py.chores import Work
from larbin_py.conf.settings import Settings
from larbin_py.frontier.entry import Entry
from larbin_py.inputs.arguments import typed_url
from larbin_py.net.reply import Reply
from larbin_py.outcomes import Outcome
from larbin_py.outputs.callbacks import Callbacks
from larbin_py.outputs.result import Output, Result
from larbin_py.web.urls import host_of

if TYPE_CHECKING:
    from larbin_py.engine.core import Global


class Job:
    name = "run"
    #: Whether each input line has its own outcome, under its own spelling.
    reports_each_input = False
    #: Whether a redirect is followed even out of scope, or to a URL that is known.
    follows_every_redirect = False
    #: Whether bodies are the engine's to digest and search for links.
    reads_pages = True
    accept_encoding = True
    #: Whether it uses the frontier at all.
    crawls = True
    #: Whether running it again after it has finished does it all again.
    repeats = False
    #: From the program that runs it.
    callbacks: Callbacks | None = None
    #: URLs from its command line.
    typed_urls: Sequence[str] = ()

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        """The hosts that the address guard lets through."""
        return [host_of(typed_url(url)) for url in (*settings.start_urls, *self.typed_urls)]

    def outputs(self, g: "Global") -> list[Output]:
        """Its own, besides those that the settings ask for. Called whenever the state is opened."""
        return []

    def start(self, g: "Global") -> None:
        """Add its sources of URLs, or start its own work."""

    def stop(self, g: "Global") -> None:
        pass

    def refusal(self, url: str) -> Outcome | None:
        """Its own rule of scope."""
        return None

    def is_folder(self, url: str) -> bool:
        """Whether the URL only leads to what `include` is about."""
        return False

    def reads_sitemaps(self, settings: Settings) -> bool:
        """Those that robots.txt names."""
        return settings.use_sitemaps and settings.follow_links and settings.depth_in_site > 0

    def redirected(self, g: "Global", entry: Entry, target: str) -> None:
        """Called before the target is judged."""

    def request_headers(self, g: "Global", entry: Entry) -> list[tuple[bytes, bytes]]:
        return []

    def on_head(self, g: "Global", entry: Entry, reply: Reply) -> None:
        """May choose where the body goes."""

    def retries(self, entry: Entry, reply: Reply) -> bool:
        """Whether a reply that the engine would take calls for another try."""
        return False

    def read_page(self, g: "Global", result: Result) -> Work:
        """In place of the engine's reading, if `reads_pages` is off."""
        return iter(())

    def figures(self, g: "Global") -> dict[str, Any]:
        """What it adds to the status."""
        return {}
