"""`larbin fetch`: a list of URLs, each with one outcome, following no links."""

import base64
import contextlib
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from larbin_py.conf.settings import Settings
from larbin_py.engine.core import Global
from larbin_py.engine.job import Job
from larbin_py.errors import LarbinError
from larbin_py.inputs.arguments import pipe_name
from larbin_py.inputs.reader import parse_seed
from larbin_py.inputs.sources import Pipe
from larbin_py.jobs.call import Call
from larbin_py.net.resolver import is_address
from larbin_py.outputs.page import Page, PageOutput
from larbin_py.outputs.result import Output, Result
from larbin_py.text import timestamp
from larbin_py.web.urls import host_of, normalize

_TEXT_TYPES = ("json", "xml", "javascript")


class FetchJob(Job):
    name = "fetch"
    reports_each_input = follows_every_redirect = repeats = True

    def __init__(
        self,
        urls: Sequence[str],
        files: Sequence[Path] = (),
        pipes: Sequence[Path | None] = (),
        *,
        prints: bool = False,
    ) -> None:
        self.typed_urls, self._files, self._pipes, self._prints = urls, files, pipes, prints

    @classmethod
    def from_call(cls, call: Call) -> "FetchJob":
        """To go on with what it has read already."""
        return cls(call.arguments[: call.options["urls"]], prints=call.options["prints"])

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        # Lists come from anywhere, so a name in one is not trusted as a start URL's is.
        hosts = {host_of(normalize(url)) for url in settings.start_urls}
        for url in self.typed_urls:
            with contextlib.suppress(ValueError):  # it gets its outcome when it is read
                if is_address(host := host_of(parse_seed(url).url)) or host == "localhost":
                    hosts.add(host)
        return hosts

    def outputs(self, g: Global) -> list[Output]:
        return [_StandardOutput(g.settings.max_decoded_size)] if self._prints else []

    def start(self, g: Global) -> None:
        for file in self._files:
            g.feeder.add_file(file)
        for pipe in self._pipes:
            g.feeder.add(pipe_name(pipe), Pipe(pipe))


class _StandardOutput(PageOutput):
    def __init__(self, max_decoded: int) -> None:
        super().__init__(self._print, max_decoded)

    def _print(self, page: Page, result: Result) -> None:
        line: dict[str, object] = {
            "url": page.url,
            "outcome": page.outcome,
            "status": page.status,
            "time": timestamp(result.time),
            "final_url": page.final_url,
            "tag": page.tag,
            "detail": page.detail,
            "headers": page.headers,
        }
        media_type = result.reply.media_type if result.reply else ""
        if media_type.startswith("text/") or media_type.endswith(_TEXT_TYPES):
            line["text"] = page.text
        elif result.reply:
            line["body_base64"] = base64.b64encode(page.body).decode()
        try:
            sys.stdout.write(json.dumps(line) + "\n")
            sys.stdout.flush()
        except OSError as error:  # not the crawl's disk, and nothing to wait for
            raise LarbinError(f"cannot write to standard output: {error.strerror}") from None
