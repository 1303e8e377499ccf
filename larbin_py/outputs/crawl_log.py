"""The lines of crawl.jsonl."""

import json
from json.encoder import encode_basestring_ascii as quoted

from larbin_py.outputs.result import Result
from larbin_py.text import timestamp

FILE_NAME = "crawl.jsonl"


def log_line(result: Result, *, with_links: bool = False) -> str:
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
    if result.file:
        line += f',"file":{quoted(result.file)}'
        if result.length:
            line += f',"offset":{result.offset}'
    if result.detail:
        line += f',"detail":{quoted(result.detail)}'
    if entry.tag:
        line += f',"tag":{quoted(entry.tag)}'
    if result.change:
        line += f',"change":"{result.change}"'
    if result.unverified:
        line += ',"tls_verified":false'
    if with_links and result.links is not None:
        line += f',"links":{json.dumps(result.links)}'
    return line + "}\n"
