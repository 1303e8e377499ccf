"""The shapes of URL that endless sites produce."""

import re
from collections import Counter
from collections.abc import Sequence

_LONGEST_RUN = 8  # segments in a repeated run
_SESSION = re.compile(
    r"""
    ;(?:jsessionid|phpsessid|sessionid|sid)=[\w.!:-]*
    | /\((?:[a-z]\([0-9a-z_-]{20,}\))+\)(?=/)   # ASP.NET's cookieless sessions
    | (?<=[?&])(?:
        (?:jsessionid|phpsessid|aspsessionid[a-z]*|oscsid|zenid)=[^&]*
        | (?:sid|sessid|sessionid|session_id)=[0-9a-z]{26,}   # a short one may well name content
      )(?:&|$)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TRACKING = re.compile(
    r"""(?<=[?&])(?: (?:utm|mtm|hsa)_\w+ | pk_(?:campaign|kwd|source|medium|content) | _g[al]
        | (?:fb|g|d|ms|y|tw|tt)cl(?:k?id) | [gw]braid | mc_[ce]id | _hs(?:enc|mi)
        | mkt_tok | igshid | srsltid )=[^&]*(?:&|$)""",
    re.VERBOSE,
)


def repeats_itself(url: str, most: int) -> bool:
    """Whether a run of path segments comes more than `most` times in a row, or one twice as often in all."""
    if url.count("/") < most + 3:
        return False
    segments = url.partition("?")[0].split("/")[3:]
    if len(set(segments)) > len(segments) - most:
        return False
    if max(Counter(segments).values()) > 2 * most:
        return True
    return any(
        segments[start : start + length * (most + 1)] == run * (most + 1)
        for length in range(1, _LONGEST_RUN + 1)
        for start in range(len(segments) - length * (most + 1) + 1)
        # Map tiles and sharded stores repeat numbers in good faith.
        if not "".join(run := segments[start : start + length]).isdigit()
    )


def may_hold_session(urls: Sequence[str]) -> bool:
    """A quick look at many URLs together. Most batches have none, and need no closer one."""
    text = "\n".join(urls).lower()
    return "sid=" in text or "session" in text or "zenid=" in text or "/(" in text


def without_tracking(url: str) -> str:
    """Less the parameters that only tell a site's statistics where a visitor came from."""
    path, mark, query = url.partition("?")
    stripped, count = _TRACKING.subn("", mark + query)
    return path + stripped.rstrip("?&") if count else url


def without_session(url: str) -> str:
    """For telling whether a page is known. The request keeps the id."""
    if "=" not in url and "(" not in url:
        return url
    stripped = _SESSION.sub("", url)
    return url if stripped == url else stripped.rstrip("?&")
