"""A small file can be made to grow into gigabytes. Such a file is copied as it was served."""

import itertools

from turbohtml import Document

from larbin_py.content.parsed import Parsed
from larbin_py.web.html import MAX_PARSED_SIZE

MAX_EMBEDDED = 10_000_000  # bytes of other files within one
MAX_RESOLVED = 100_000_000  # characters in all URLs of a file, each of which may repeat a long base


class TooLarge(Exception):
    pass


def bounded_tree(parsed: Parsed) -> Document:
    """A tree can be far larger than its source, as an open <a> is repeated in each later block."""
    sizes = itertools.accumulate(map(len, (document := parsed.document()).serialize_iter()))
    if not parsed.whole or any(size > MAX_PARSED_SIZE for size in sizes):
        raise TooLarge
    return document
