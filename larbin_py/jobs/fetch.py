"""`larbin fetch`: a list of URLs, each with one outcome, following no links."""

import base64
import contextlib
import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from larbin_py.conf.settings import Settings
from larbin_py.engine.job import Job, Parts
from larbin_py.errors import LarbinError
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.links import Links
from larbin_py.inputs.arguments import pipe_name
from larbin_py.inputs.feeder import Feeder
from larbin_py.inputs.fields import parse_seed
from larbin_py.inputs.seed import Rejected, Seed
from larbin_py.inputs.sources import Pipe
from larbin_py.jobs.call import Call
from larbin_py.net.failure import Failure
from larbin_py.net.resolver import is_address
from larbin_py.outputs.page import page_of
from larbin_py.outputs.result import Location, Output, Result
from larbin_py.pipeline.chain import Chain
from larbin_py.pipeline.redirects import EveryRedirect
from larbin_py.readers.bodies import DecodeLimit, WholeBody
from larbin_py.scope.scope import Scope
from larbin_py.text import printable, timestamp
from larbin_py.web.urls import host_of, normalize

_TEXT_TYPES = ("json", "xml", "javascript")


class ListJob(Job):
    """A job that owes each of its URLs its content, and so has failed if any did not get it."""

    fine_outcomes = frozenset({"success", "duplicate", "excluded"})

    def has_failed(self, outcomes: Counter[str]) -> bool:
        return not self.fine_outcomes.issuperset(+outcomes)


class _ListScope(Scope):
    def queued_refusal(self, entry: Entry) -> Failure | None:
        """`include` and `exclude` pick among the inputs."""
        return None if entry.chain else self.left_out(entry.url)


class FetchJob(ListJob):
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
    def from_call(cls, call: Call) -> FetchJob:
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

    def add_sources(self, feeder: Feeder, settings: Settings) -> None:
        super().add_sources(feeder, settings)
        for file in self._files:
            feeder.add_file(file)
        for pipe in self._pipes:
            feeder.add(pipe_name(pipe), Pipe(pipe))

    def links_of(self, seeds: list[Seed]) -> Links:
        """Each input has its own outcome, under its own spelling."""
        given = [seed.given if seed.given != seed.url else "" for seed in seeds]
        return (
            super()
            .links_of(seeds)
            ._replace(given=given if any(given) else (), keys=[seed.given for seed in seeds])
        )

    def refusal_of(self, line: Rejected) -> Links | None:
        return Links([printable(line.text)], refusal="badUrl")

    def scope(self, settings: Settings) -> Scope:
        return _ListScope(settings)

    def outputs(self, parts: Parts) -> list[Output]:
        return [*super().outputs(parts), *([_StandardOutput()] if self._prints else [])]

    def chain(self, parts: Parts) -> Chain:
        chain = super().chain(parts)._replace(redirects=EveryRedirect())
        return chain._replace(readers=[*chain.readers, WholeBody(), DecodeLimit()]) if self._prints else chain


class _StandardOutput(Output):
    def keep(self, result: Result, staged: None, location: Location) -> None:
        if not result.ends:
            return
        page = page_of(result)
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
