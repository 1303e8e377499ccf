"""Tells a firewall's challenge from the page that was asked for. Its status does not: it may be 202."""

from collections.abc import Mapping

# The headers by which AWS WAF, Cloudflare and Vercel announce one.
_HEADERS = (b"x-amzn-waf-action", b"cf-mitigated", b"x-vercel-mitigated")
_ACTIONS = (b"challenge", b"captcha")


def challenge_in(headers: Mapping[bytes, bytes]) -> str:
    """The header line that marks a reply as a challenge, or ""."""
    for name in _HEADERS:
        if name in headers and (action := headers[name].lower()) in _ACTIONS:
            return f"{name.decode()}: {action.decode()}"
    return ""
