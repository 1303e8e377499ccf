"""Whether a link's fragment names a place in its page, as a browser finds it."""

from typing import NamedTuple, cast
from urllib.parse import unquote

import turbohtml
from ada_url import join_url

from larbin_py.web.urls import host_of

_NAMES = turbohtml.XPath("//@id | //a/@name")
_LIVE_NAMES = turbohtml.XPath("//*[not(ancestor::template)]/@id | //a[not(ancestor::template)]/@name")
_CONTENT = ":is(a[href], h1, h2, p):not(noscript *, template *)"
# These sites answer to fragments such as #L10 and #readme with scripts, on pages that look complete.
_SCRIPTED_HOSTS = ("github.com", "gist.github.com", "gitlab.com")
_HOOKS = ("data-", "role", "aria-controls", "aria-expanded", "aria-haspopup")
# Code forges put this before each id in a rendered README, and a script goes there.
_FORGE_PREFIX = "user-content-"


class Anchors(NamedTuple):
    names: list[str]
    doubt: str  # why a browser may find others, or ""


def anchors_in(tree: turbohtml.Document, url: str, omission: str) -> Anchors:
    """`omission` says why the tree is not the whole page, if it is not."""
    names = cast("list[str]", (_LIVE_NAMES if tree.find("template") else _NAMES)(tree))
    if omission:
        return Anchors(names, omission)
    if tree.select_one("meta[http-equiv=refresh i][content*=url i]"):
        return Anchors(names, "the page forwards to another")
    if host_of(url) in _SCRIPTED_HOSTS or (tree.find("script") and not tree.select_one(_CONTENT)):
        return Anchors(names, "scripts build the page")
    return Anchors(names, "")


def names_for(fragment: str) -> list[str]:
    """The page must have one of these anchors. There are none if the fragment needs no anchor."""
    encoded = join_url("http://host/", f"#{fragment}").partition("#")[2].partition(":~:")[0]
    decoded = unquote(encoded)
    if decoded.lower() in ("", "top") or decoded.startswith(("/", "!")):
        return []
    return [encoded, decoded, _FORGE_PREFIX + decoded]


def may_be_for_script(fragment: str) -> bool:
    """As #tab=2 and #map/12/48.1 are, and #0, which keeps a button from scrolling."""
    return "=" in fragment or "/" in fragment or fragment == "0"


def has_script_hook(link: turbohtml.Element) -> bool:
    """Tabs, menus and dialogs are often opened by a link to an anchor that is not there."""
    return any(name.startswith(_HOOKS) or "click" in name for name in link.attrs)
