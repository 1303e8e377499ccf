"""The "WBI" signature that some API calls need."""

import hashlib
import re
from collections.abc import Mapping
from urllib.parse import quote, urlencode

_ORDER = (
    *(46, 47, 18, 2, 53, 8, 23, 32, 15, 50, 10, 31, 58, 3, 45, 35),
    *(27, 43, 5, 49, 33, 9, 42, 19, 29, 28, 14, 39, 12, 38, 41, 13),
)
_KEY_IN_URL = re.compile(r"/([0-9a-fA-F]{32})\.\w+$")
_LEFT_OUT = str.maketrans("", "", "!'()*")


def mixed_key(img_url: str, sub_url: str) -> str:
    """The service hands out its two keys as the names of images. Empty if they are not there."""
    keys = "".join(found[1] for url in (img_url, sub_url) if (found := _KEY_IN_URL.search(url)))
    return "".join(keys[at] for at in _ORDER) if len(keys) == 64 else ""


def signed_query(parameters: Mapping[str, object], key: str, now: float) -> str:
    pairs = sorted(
        (name, str(value).translate(_LEFT_OUT)) for name, value in {**parameters, "wts": int(now)}.items()
    )
    query = urlencode(pairs, quote_via=quote)
    return f"{query}&w_rid={hashlib.md5((query + key).encode(), usedforsecurity=False).hexdigest()}"
