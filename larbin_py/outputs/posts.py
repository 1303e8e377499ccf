"""Replay tools tell POSTs to one URL apart by a query that they make of the body.

See https://specs.webrecorder.net/request-body-canonicalization/latest/
"""

import json
from collections import Counter
from typing import Any
from urllib.parse import urlencode

_MAX_LENGTH = 4096  # as in pywb


def query_of_post(request: bytes) -> str:
    """Each value in the body under its nearest name. Only JSON is ever posted."""
    pairs, counts = [], Counter[str]()
    waiting: list[tuple[str, Any]] = [("", json.loads(request.partition(b"\r\n\r\n")[2]))]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.items())
        elif isinstance(value, list):
            waiting += [(name, each) for each in reversed(value)]
        elif name:
            counts[name] += 1
            text = value if isinstance(value, str) else json.dumps(value)
            pairs.append((f"{name}.{counts[name]}_" if counts[name] > 1 else name, text))
    return urlencode(pairs, errors="replace")[:_MAX_LENGTH]
