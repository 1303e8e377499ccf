"""Every way in which a URL can end."""

from typing import Literal

from larbin_py.errors import UsageError

Outcome = Literal[
    "success",
    "duplicate",
    "err30X",
    "err40X",
    "err50X",
    "challenge",
    "noDNS",
    "noConnection",
    "tlsError",
    "tlsUnknownIssuer",
    "tlsLegacy",
    "proxyError",
    "timeout",
    "earlyStop",
    "badResponse",
    "truncated",
    "tooBig",
    "badType",
    "badListing",
    "badUrl",
    "redirectLoop",
    "forbiddenRobots",
    "robotsUnreachable",
    "forbiddenAddress",
    "blocked",
    "hostParked",
    "hostBudget",
    "renderTimeout",
    "renderFailed",
    "callbackError",
    "noSitemap",
    "logsOut",
    "tooDeep",
    "outSite",
    "outOfScope",
    "excluded",
    "forbiddenExtension",
    "forbiddenCGI",
    "trapLength",
    "trapRepeat",
    "trapQuery",
    "trapSession",
]

# What each means, and what to do about it.
MEANINGS: dict[Outcome, tuple[str, str]] = {
    "success": ("The server sent the page.", "Nothing. `larbin recrawl` checks it for changes."),
    "duplicate": (
        "The same content was already stored under another URL.",
        "Nothing. Without `pageNoDuplicate`, each copy is stored.",
    ),
    "err30X": (
        "A redirect that was not followed, mostly because its target is already known.",
        "Ask `larbin why` about its target.",
    ),
    "err40X": ("The server has no such page, or refused it.", "Check the URL."),
    "err50X": ("The server failed.", "Run `larbin retry` later."),
    "challenge": (
        "A firewall sent a test for browsers in place of the page.",
        "Ask the site's owner to admit the crawler, or raise `waitDuration`. Then run `larbin retry`.",
    ),
    "noDNS": ("The host name could not be resolved.", "Check the name, then run `larbin retry`."),
    "noConnection": ("The server could not be reached.", "Run `larbin retry` once it is up."),
    "tlsError": ("The TLS handshake or the certificate failed.", "`tlsVerify no` skips the checks."),
    "tlsUnknownIssuer": (
        "The certificate's issuer is unknown, or an intermediate is left out and could not be fetched.",
        "Name the issuer's certificate in `caFile`.",
    ),
    "tlsLegacy": (
        "The server refuses current TLS versions or ciphers, or has a weak certificate.",
        "`tlsLegacy` accepts outdated ones.",
    ),
    "proxyError": ("The proxy refused the request.", "Check `proxy` and its credentials."),
    "timeout": ("The server took too long to answer.", "Raise `readTimeout`, then run `larbin retry`."),
    "earlyStop": ("The connection ended before a reply.", "Run `larbin retry` later."),
    "badResponse": (
        "The reply was not usable HTTP.",
        "Try the URL in a browser. If it works there, run `larbin retry`.",
    ),
    "truncated": (
        "Only part of the body was taken, or its compression is damaged.",
        "If a limit cut it, raise `maxPageSize` or `fetchTimeout`. Then run `larbin retry`.",
    ),
    "tooBig": ("The reply's head is past its limit.", "Raise `maxHeaderSize`."),
    "badType": ("The content type is not wanted.", "`anyType` takes every type."),
    "badListing": (
        "`mirror` could not take a folder's entries from its page.",
        "Name the page that lists the files; for part of an S3 bucket, that is `BUCKET/?prefix=PATH/`.",
    ),
    "badUrl": ("The input is not an http or https URL.", "Correct the line."),
    "redirectLoop": (
        "The redirects go in a circle, or past `maxRedirects`.",
        "If a browser gets through, raise `maxRedirects` or set `cookieFile`. Then run `larbin retry`.",
    ),
    "forbiddenRobots": (
        "robots.txt forbids it.",
        "With the owner's consent, `--ignore-robots` (key `ignoreRobots`) overrides it.",
    ),
    "robotsUnreachable": (
        "robots.txt could not be read, so nothing is allowed.",
        "Run `larbin retry` later.",
    ),
    "forbiddenAddress": ("The address is not a public one.", "`allowAddresses` admits it."),
    "blocked": (
        "The host is on the block list.",
        "`larbin unblock` takes it off, and queues its URLs again.",
    ),
    "hostParked": ("The host asks for a longer wait than we hold for.", "Raise `maxCrawlDelay`."),
    "hostBudget": ("The host has had its `pagesPerHost`.", "Raise `pagesPerHost`."),
    "renderTimeout": (
        "Its scripts did not come to rest. What the server sent is stored, with any that they had built.",
        "Raise `renderTimeout`, then run `larbin retry`.",
    ),
    "renderFailed": (
        "Its scripts crashed the browser, or did not get what they need. What the server sent is stored.",
        "Ask `larbin why` about the page, and about the request that it names. Then run `larbin retry`.",
    ),
    "callbackError": ("A callback raised an exception.", "Fix it, then run `larbin retry`."),
    "noSitemap": (
        "The site has no `/sitemap.xml`. Nothing named it, so it gets no line in the log.",
        "Nothing.",
    ),
    "logsOut": (
        "The crawl is logged in, and the link would log out or act in the user's name.",
        "If it is safe, name it yourself: `larbin fetch` takes any URL.",
    ),
    "tooDeep": ("More links from a seed than `depthInSite` allows.", "Raise `depthInSite` (`--depth`)."),
    "outSite": (
        "On another host, with `noExternalLinks` or `lockSite` set.",
        "Turn those off, or give the URL as a seed.",
    ),
    "outOfScope": (
        "Outside `limitToDomain`, or not beneath a start URL.",
        "Add its domain to `limitToDomain`, or give it as a start URL.",
    ),
    "excluded": ("Left out by `include` or `exclude`.", "Change the patterns."),
    "forbiddenExtension": ("Its extension is in `forbiddenExtensions`.", "Take the extension off that list."),
    "forbiddenCGI": ("It has a query, and `getCGI` is off.", "Set `getCGI`."),
    "trapLength": ("Longer than `maxUrlLength`.", "Raise it for a real page."),
    "trapRepeat": (
        "Its path repeats itself more than `maxRepeats` times.",
        "Raise it for a real page.",
    ),
    "trapQuery": (
        "Its path has had `maxQueries` queries, or a long chain of them that brings nothing new.",
        "Raise `maxQueries` to go on, or `exclude` the path.",
    ),
    "trapSession": ("A known URL but for a session id.", "Nothing. The page is fetched under its first URL."),
}

# The detail of a page that was not rendered, and has little or no content as the server sent it.
LOOKS_LIKE_SHELL = "it looks like a shell that scripts fill in; see --render"
# How the detail of a page begins that is empty, or did not get all that its scripts asked for.
RENDERED_THOUGH = "rendered though"
# The reply is a page, or the start of one.
WITH_CONTENT: frozenset[Outcome] = frozenset(
    {"success", "truncated", "renderTimeout", "renderFailed", "callbackError"}
)
# The URL was dealt with as the operator wished.
FINE: frozenset[Outcome] = frozenset({"success", "duplicate", "err30X", "noSitemap"})
# Links refused for these reasons are logged. Other refused links are only explained on request.
TRAPS: frozenset[Outcome] = frozenset({"trapLength", "trapRepeat", "trapQuery", "trapSession"})
# What the scope may say of a link.
OUT_OF_SCOPE: frozenset[Outcome] = frozenset(
    {
        "logsOut",
        "tooDeep",
        "outSite",
        "outOfScope",
        "excluded",
        "forbiddenExtension",
        "forbiddenCGI",
        "trapLength",
        "trapRepeat",
    }
)
# What `larbin retry` queues unless it is told otherwise.
RETRYABLE: frozenset[Outcome] = frozenset(
    {
        "err40X",
        "err50X",
        "challenge",
        "noDNS",
        "noConnection",
        "tlsError",
        "tlsUnknownIssuer",
        "tlsLegacy",
        "proxyError",
        "timeout",
        "earlyStop",
        "badResponse",
        "truncated",
        "tooBig",
        "badListing",
        "redirectLoop",
        "robotsUnreachable",
        "hostParked",
        "renderTimeout",
        "renderFailed",
        "callbackError",
    }
)


def outcome_named(word: str) -> Outcome:
    """For --outcome, in any letter case."""
    for name in MEANINGS:
        if name.lower() == word.lower():
            return name
    raise UsageError(f"--outcome: there is no {word}; the outcomes are {', '.join(MEANINGS)}")
