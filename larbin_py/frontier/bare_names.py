"""A seed with no scheme or port is fetched over HTTPS, or over HTTP if nothing answers on port 443."""

from larbin_py.frontier.site import Origin, Site
from larbin_py.web.urls import origin_of

_SILENCE_SECONDS = 300  # after this long, port 443 is tried again


def is_bare(url: str, given: str) -> bool:
    return ":" not in given.partition("/")[0] and url.startswith("https")


def target_for(url: str, site: Site, now: float) -> str:
    """The https URL, or its http twin. While neither port answers, they take turns."""
    plain_url = "http" + url.removeprefix("https")
    secure = site.origin(origin_of(url))
    # Whoever can spoil a handshake must not be able to move us to plain text.
    if secure.answered or secure.robots or not (outage := secure.outage):
        return url
    if now > max(outage.retry_at, outage.given_up_at) + _SILENCE_SECONDS:
        return url
    return plain_url if _silences(secure) > _silences(site.origin(origin_of(plain_url))) else url


def _silences(origin: Origin) -> int:
    return origin.outage.attempts if origin.outage and origin.outage.outcome == "noConnection" else 0
