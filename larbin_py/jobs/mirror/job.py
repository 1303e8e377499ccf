"""`larbin mirror`. An entry's tag is its path in the copy, percent-encoded as in a URL."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import quote

from larbin_py.conf.settings import Settings
from larbin_py.engine.job import Parts
from larbin_py.errors import LarbinError, UsageError
from larbin_py.inputs.arguments import TYPED, typed_url
from larbin_py.inputs.feeder import Feeder
from larbin_py.inputs.fields import parse_seed
from larbin_py.inputs.seed import Batch, Seed
from larbin_py.jobs.call import Call, split_name
from larbin_py.jobs.fetch import ListJob
from larbin_py.jobs.mirror.local_copy import LocalCopy
from larbin_py.jobs.mirror.partial import Partials
from larbin_py.jobs.mirror.reader import MirrorReader
from larbin_py.jobs.mirror.scope import MirrorScope
from larbin_py.jobs.mirror.transfer import MirrorTransfer
from larbin_py.outputs.layouts import FileOutput
from larbin_py.pipeline.chain import Chain
from larbin_py.pipeline.redirects import EveryRedirect
from larbin_py.readers.bodies import DecodeLimit, WholeBody
from larbin_py.readers.reader import Reader
from larbin_py.scope.scope import Scope
from larbin_py.web.urls import host_of


def roots_of(arguments: list[str]) -> list[Seed]:
    """From URL and NAME=URL arguments."""
    roots = []
    for argument in arguments:
        name, text = split_name(argument)
        url = typed_url(text)
        if name.startswith("/") or ".." in name.split("/"):
            raise UsageError(f"the name {name} would lead out of the mirror's folder")
        if name:
            path = "/".join(part for part in quote(os.fsencode(name)).split("/") if part not in ("", "."))
        else:
            path = url.partition("//")[2].partition("?")[0].removesuffix("/") if len(arguments) > 1 else ""
        roots.append(parse_seed(text)._replace(tag=path))
    if len({root.url for root in roots}) < len(roots) or len({root.tag for root in roots}) < len(roots):
        raise UsageError("a URL or a name is given twice")
    return roots


class MirrorJob(ListJob):
    accept_encoding = b"identity"

    def __init__(self, call: Call, would_fetch: Callable[[str, Path], None] | None = None) -> None:
        """With `would_fetch`, only listings are fetched and nothing is written."""
        self._roots, self._would_fetch = roots_of(call.arguments), would_fetch
        self._top = Path(call.options["into"]).absolute()
        self._extensions = tuple(f".{extension}" for extension in call.options["extensions"])

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        return [*super().typed_hosts(settings), *(host_of(root.url) for root in self._roots)]

    def add_sources(self, feeder: Feeder, settings: Settings) -> None:
        super().add_sources(feeder, settings)
        feeder.push(TYPED, Batch(self._roots))

    def check_feeding(self) -> None:
        raise LarbinError("`larbin mirror` takes no URLs")

    def scope(self, settings: Settings) -> Scope:
        return MirrorScope(settings, self._extensions)

    def chain(self, parts: Parts) -> Chain:
        outputs, callbacks = self.outputs(parts), self.all_callbacks(parts, only_output=False)
        shares_body = bool(outputs or callbacks)  # Those, such as WARC, need each file as one whole reply.
        copy = LocalCopy(self._top, parts.folder, parts.journal, parts.scheduler.ledger.captures, shares_body)
        partials = Partials(parts.folder.state / "partial", parts.folder.spool)
        self._reader = MirrorReader(
            copy, partials, parts.scheduler.sites, parts.statistics, self._would_fetch
        )
        readers: list[Reader] = [self._reader, *([WholeBody()] if callbacks else [])]
        if any(isinstance(output, FileOutput) for output in outputs):
            readers.append(DecodeLimit())
        transfer = MirrorTransfer(copy, partials, dry_run=bool(self._would_fetch))
        return Chain(transfer, readers, EveryRedirect(), callbacks, [*outputs, copy])

    def warnings(self) -> list[str]:
        if self._reader.took_none_of_some:
            return ["Warning: no file was taken; --ext, --include, --exclude or --depth left some out."]
        return []
