"""The lines of crawl.jsonl."""

import json
import logging
from json.encoder import encode_basestring_ascii as quoted

from larbin_py.outputs.result import Location, Output, Result
from larbin_py.state.journal import Journal
from larbin_py.text import timestamp

log = logging.getLogger(__name__)
FILE_NAME = "crawl.jsonl"
_MAX_WARNINGS = 20


class CrawlLog(Output):
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._trapped_paths: set[str] = set()

    def keep(self, result: Result, staged: None, location: Location) -> None:
        if result.ends:
            self._journal.lines_for(FILE_NAME).append(_line(result, location))
            if self.settings.fetch_info:
                log.info("%s %s %s", result.outcome, result.reply.status if result.reply else "-", result.url)
            if result.outcome == "trapQuery":
                self._warn_of_trap(result.url.partition("?")[0][:300])

    def _warn_of_trap(self, path: str) -> None:
        if path not in self._trapped_paths and len(self._trapped_paths) < _MAX_WARNINGS:
            self._trapped_paths.add(path)
            log.warning("%s is cut short as a trap; see maxQueries", path)


def _line(result: Result, location: Location) -> str:
    """Written by hand because it runs for every URL, and takes a third of the time of `json.dumps`."""
    entry, reply = result.entry, result.reply
    line = (
        f'{{"url":{quoted(result.url)},"outcome":"{result.outcome}",'
        f'"status":{reply.status if reply else "null"},'
        f'"via":{quoted(entry.via) if entry.via else "null"},"time":"{timestamp(result.time)}",'
        f'"final_url":{quoted(result.final_url)},"depth":{entry.hops}'
    )
    if reply:
        line += f',"type":{quoted(reply.media_type[:100])},"size":{reply.body.size}'
        if reply.truncated and result.wanted:
            line += f',"truncated":"{reply.truncated}"'
        if reply.repaired:
            line += ',"repaired":true'
    if location.file:
        line += f',"file":{quoted(location.file)}'
        if location.length:
            line += f',"offset":{location.offset}'
    if result.detail:
        line += f',"detail":{quoted(result.detail)}'
    if entry.tag:
        line += f',"tag":{quoted(entry.tag)}'
    if result.change:
        line += f',"change":"{result.change}"'
    if result.rendered:
        line += ',"rendered":true'
    if result.unverified:
        line += ',"tls_verified":false'
    if result.links is not None:
        line += f',"links":{json.dumps(result.links)}'
    return line + "}\n"
