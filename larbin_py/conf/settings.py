"""The table of settings. The parser, `larbin check` and the manual all read it."""

from pathlib import Path

from larbin_py.conf import values as v
from larbin_py.conf.key import Key, compound, each, flag, listed, repeated, single
from larbin_py.conf.room_settings import RoomSettings
from larbin_py.net.proxy import Proxy
from larbin_py.version import __version__

_PORT = v.whole(0, 65535)
_NO_EFFECT = "Accepted from Larbin, with no effect: "


class Identity:
    """Identity"""

    contact = single(
        "From",
        "ADDRESS",
        v.header_text,
        "",
        "Where site owners can reach you. Sent in the User-Agent and From headers.",
    )
    user_agent = single(
        "UserAgent",
        "NAME",
        v.header_text,
        f"larbin-py/{__version__}",
        "The agent name, which also picks the robots.txt group.",
    )
    headers = repeated(
        "header",
        "SITE NAME VALUE",
        v.header,
        "An extra header for one origin, or for all with `*`. Never stored, and never sent on a redirect "
        "to another origin. VALUE is a secret.",
    )
    logins = repeated(
        "basicAuth",
        "URL USER:PASSWORD",
        v.login,
        "Basic authentication for the origin of URL. The credentials are a secret.",
    )
    use_cookies = flag("useCookies", True, "Keep cookies, and send them as a browser would.")
    cookie_file: Path | None = single(
        "cookieFile",
        "PATH",
        v.path,
        None,
        "A Netscape cookies.txt from a browser, curl or wget, to crawl while [logged in](#logins).",
    )


class Input:
    """Input"""

    start_urls = repeated(
        "startUrl", "URL", each(v.url), "A URL to start from. It may be a sitemap or a feed."
    )
    input_files = repeated(
        "inputFile",
        "PATH",
        each(v.path),
        "A file of URLs to start from. Read again on restart, if it changed.",
    )
    input_dir: Path | None = single(
        "inputDir", "PATH", v.path, None, "A folder watched for new files of URLs and for appended lines."
    )
    input_port = single("inputPort", "PORT", _PORT, 0, "Take URLs by Larbin's feed protocol. 0 is off.")
    input_address = single("inputAddress", "IP", v.address, "127.0.0.1", "Where `inputPort` listens.")
    url_tags = flag(
        "urlTags", False, "Lines on `inputPort` start with a numeric tag, which `save/` indexes show."
    )
    use_sitemaps = flag(
        "useSitemaps", True, "Read the sitemaps that robots.txt names. `crawl` also tries `/sitemap.xml`."
    )
    recrawl_after = single(
        "recrawlAfter",
        "AGE",
        v.age,
        0.0,
        "Check each page for changes once it is this old, as in `7d`. 0 is never.",
    )


class Scope:
    """Scope"""

    follow_links = flag("followLinks", True, "Look for links in pages.")
    depth_in_site = single(
        "depthInSite", "N", v.depth, 5, "Levels of links to follow from a seed, or `none` for no limit."
    )
    depth_by_site = flag("depthBySite", True, "Count levels afresh when a link leads to another host.")
    no_external_links = flag(
        "noExternalLinks", False, "Follow only links to the page's own host. Redirects may leave it."
    )
    lock_site = flag("lockSite", False, "As `noExternalLinks`, for redirects too.")
    domains = listed(
        "limitToDomain", "DOMAIN", v.domain, "Follow only links to these domains and their subdomains."
    )
    forbidden_extensions = listed(
        "forbiddenExtensions", "EXT", str.lower, "Follow no link that ends in one of these."
    )
    include = repeated(
        "include", "REGEX", each(v.pattern), "Follow only links that hold a match for one of these."
    )
    exclude = repeated("exclude", "REGEX", each(v.pattern), "Follow no link that holds a match.")
    get_cgi = flag("getCGI", True, "Follow links that hold `?`, `=` or `*`.")
    get_image = flag("getImage", False, "Fetch the images of pages.")
    get_requisites = flag(
        "getRequisites",
        False,
        "Fetch all that a page needs to be shown (images, scripts, styles, fonts), wherever it is.",
    )
    any_type = flag("anyType", False, "Keep every content type, not only HTML.")
    specific_search = flag(
        "specificSearch",
        False,
        "Keep only the types in `specificSet`, also under `specific/`. HTML is read for its links.",
    )
    specific_set: list[tuple[str, str]] = compound(
        "specificSet",
        "TYPE EXT... end end",
        v.type_pairs,
        [],
        "Pairs of a content type prefix and its file extension. Links with such an extension go first.",
    )
    page_no_duplicate = flag(
        "pageNoDuplicate",
        False,
        "Store a body once: a repeat gets a revisit record, and its links are not followed.",
    )


class Manners:
    """Manners"""

    wait_duration = single(
        "waitDuration",
        "S",
        v.decimal,
        60.0,
        "From the end of one page to the next request to that host name. Above 0, a host gets one socket.",
    )
    ip_wait_duration = single("ipWaitDuration", "S", v.decimal, 60.0, "The same for one address.")
    site_connexions = single(
        "siteConnexions",
        "N",
        v.whole(1),
        1,
        "Sockets to one host. Unless it is set, `crawl` goes up to 6 while replies stay quick.",
    )
    ip_connexions = single(
        "ipConnexions", "N", v.whole(1), 8, "Sockets to one address; never fewer than to one host."
    )
    paces = repeated("hostPace", "DOMAIN S N", v.pace, "The wait and the sockets for each host in a domain.")
    ignore_robots = flag(
        "ignoreRobots", False, "Ignore robots.txt and `nofollow`. Only for sites whose owner agrees."
    )
    max_crawl_delay = single(
        "maxCrawlDelay",
        "S",
        v.decimal,
        3600.0,
        "A host whose Crawl-delay is longer is not crawled, and its URLs end as `hostParked`.",
    )
    block_list: Path | None = single(
        "blockList",
        "PATH",
        v.path,
        None,
        "A file of hosts, domains and networks never to contact. "
        "`blocklist.txt` in the crawl folder always counts.",
    )
    allow_addresses = listed(
        "allowAddresses", "CIDR", v.network, "Private or local networks that may be fetched from."
    )
    retries = single("retries", "N", v.whole(0, 100), 8, "Further tries after a passing failure.")
    retry_wait = single(
        "retryWait", "S", v.decimal, 30.0, "The wait before the first retry. It doubles each time."
    )
    retry_for = single(
        "retryFor", "S", v.decimal, 86400.0, "Start no retry this long after the first failure."
    )


class Rendering:
    """Rendering"""

    render = single(
        "render",
        "WHICH",
        v.one_of("no", "auto", "all"),
        "no",
        "[Run the scripts](render.md) of `no` page, of those that need it (`auto`), or of `all`.",
    )
    render_timeout = single(
        "renderTimeout", "S", v.positive, 30.0, "For a page to settle. Waits for a host's turn do not count."
    )
    render_tabs = single("renderTabs", "N", v.whole(1, 64), 4, "Pages in the browser at once.")
    render_origins = listed(
        "renderOrigins",
        "URL",
        v.origin,
        "Private origins that the scripts of a page on a private address may reach, besides its own.",
    )
    render_browser: Path | None = single(
        "renderBrowser", "PATH", v.path, None, "Chromium or Chrome, if it is not found by its usual names."
    )
    render_sandbox = flag("renderSandbox", True, "With `no`, the browser runs without its sandbox.")


class Budgets:
    """Budgets"""

    exit_at_end = flag("exitAtEnd", False, "End when nothing is left.")
    limit_page = single(
        "limitPage", "N", v.whole(), 0, "End when the crawl has this many pages. 0 is no limit."
    )
    limit_time = single(
        "limitTime", "MINUTES", v.decimal, 0.0, "End this long after starting. 0 is no limit."
    )
    limit_bytes = single(
        "limitBytes", "SIZE", v.size, 0, "End when the crawl has received this much. 0 is no limit."
    )
    pages_per_host = single("pagesPerHost", "N", v.whole(), 0, "URLs to fetch from one host. 0 is no limit.")
    bandwidth = single("bondWidth", "SIZE", v.size, 0, "Bytes a second, sent plus received. 0 is no limit.")


class Network:
    """Network"""

    pages_connexions = single("pagesConnexions", "N", v.whole(1), 200, "Sockets in all.")
    dns_connexions = single(
        "dnsConnexions", "N", v.whole(1), 50, "DNS queries in flight. A name takes two, for IPv4 and IPv6."
    )
    dns_servers = listed(
        "dnsServers", "IP[:PORT]", v.name_server, "Name servers to use in place of the system's."
    )
    source_address = single("sourceAddress", "IP", v.address, "", "The local address to connect from.")
    proxy: Proxy | None = compound(
        "proxy",
        "HOST PORT or URL",
        v.proxy,
        None,
        "An HTTP or SOCKS5 proxy, as in `socks5://user:password@host:1080`. The URL is a secret.",
    )
    ca_files = repeated("caFile", "PATH", each(v.path), "PEM certificates to trust besides the system's.")
    tls_verify = flag(
        "tlsVerify", True, "Verify certificates. With `no`, HTTPS pages are marked as unverified."
    )
    tls_legacy = flag(
        "tlsLegacy", False, "Accept TLS 1.0 and 1.1, outdated ciphers, small keys and legacy renegotiation."
    )
    cluster = single(
        "cluster",
        "URL",
        v.secret,
        v.Secret(),
        "A Redis or Valkey server that holds a frontier shared by several nodes. The URL is a secret.",
    )
    cluster_name = single("clusterName", "NAME", v.header_text, "larbin", "Keeps crawls on one server apart.")
    cluster_lease = single("clusterLease", "S", v.positive, 15.0, "How long a silent node keeps its hosts.")


class Limits:
    """Limits"""

    connect_timeout = single("connectTimeout", "S", v.positive, 15.0, "To connect and shake hands.")
    read_timeout = single(
        "readTimeout",
        "S",
        v.positive,
        30.0,
        "For a reply to start, and the period over which `minSpeed` is measured.",
    )
    min_speed = single("minSpeed", "SIZE", v.size, 100, "Bytes a second below which a transfer is dropped.")
    fetch_timeout = single("fetchTimeout", "S", v.decimal, 300.0, "For a whole reply. 0 is no limit.")
    max_header_size = single("maxHeaderSize", "SIZE", v.size, 256 * 1024, "A reply's head. 0 is no limit.")
    max_page_size = single(
        "maxPageSize",
        "SIZE",
        v.size,
        100_000_000,
        "A body as received; the rest is cut off and the page marked. 0 is no limit.",
    )
    max_decoded_size = single(
        "maxDecodedSize", "SIZE", v.size, 200_000_000, "A compressed body once unpacked. 0 is no limit."
    )
    max_links = single("maxLinks", "N", v.whole(1), 100_000, "Links taken from one page.")
    max_redirects = single("maxRedirects", "N", v.whole(), 20, "Redirects followed from one URL.")
    max_url_length = single("maxUrlLength", "N", v.whole(16), 4096, "Characters in a link.")
    max_repeats = single(
        "maxRepeats",
        "N",
        v.whole(1, 1000),
        3,
        "Times in a row that a link may repeat a run of path segments.",
    )
    max_queries = single(
        "maxQueries",
        "N",
        v.whole(1),
        100_000,
        "Links with different queries on one path; a hundredth of this for a chain with no new text.",
    )


class Output:
    """Output"""

    crawl_dir = single("crawlDir", "PATH", v.path, Path(), "The crawl folder.")
    output_mode = single(
        "outputMode",
        "MODE",
        v.output_mode,
        "warc",
        "`warc`, `save`, `mirror`, `files`, `stats`, `none`, or Larbin's 0 to 3.",
    )
    warc_size = single(
        "warcSize", "SIZE", v.size, 1_000_000_000, "Start a new WARC file past this size. 0 is never."
    )
    archive_to = single(
        "archiveTo",
        "URL",
        v.archive,
        "",
        "Move each finished WARC file and its index to `s3://bucket/prefix` or a folder.",
    )
    callbacks = single(
        "callbacks", "MODULE", str, "", "A Python module or file with `loaded`, `failure` or `follow`."
    )
    links_info = flag("linksInfo", False, "Add each page's links to its line in `crawl.jsonl`.")
    min_free_disk = single(
        "minFreeDisk", "SIZE", v.size, 200_000_000, "Pause while the disk has less room than this."
    )


class Watching:
    """Watching"""

    http_port = single(
        "httpPort", "PORT", _PORT, 8081, "The status page; if it is taken, the next free one. 0 is off."
    )
    listen_address = single("listenAddress", "IP", v.address, "127.0.0.1", "Where the status page listens.")
    keep_serving = flag(
        "highLevelWebServer", False, "Keep the status page up after the crawl ends, until stopped."
    )
    log_file: Path | None = single(
        "logFile",
        "PATH",
        v.path,
        None,
        "Log here, not to standard error. With `--detach` it is `larbin.log` in the crawl folder.",
    )
    log_size = single(
        "logSize", "SIZE", v.size, 10_000_000, "Rotate the log at this size, keeping five. 0 is never."
    )
    print_stats = flag("printStats", False, "Log totals and rates every 8 seconds, not every minute.")
    fetch_info = flag("fetchInfo", False, "Log a line for each URL.")


class Inert:
    """Larbin keys with no effect"""

    can_reload = flag("canReload", False, _NO_EFFECT + "a crawl always resumes.")
    histograms = flag("histograms", False, _NO_EFFECT + "the status page always has charts.")
    debug = flag("debug", False, _NO_EFFECT + "the status page always shows sockets, queues and memory.")
    punycode = flag("punycode", False, _NO_EFFECT + "international host names are always encoded.")


SECTIONS = (
    Identity,
    Input,
    Scope,
    Manners,
    Rendering,
    Budgets,
    Network,
    Limits,
    Output,
    Watching,
    RoomSettings,
    Inert,
)
KEYS: dict[str, Key] = {
    attribute: key for section in SECTIONS for attribute, key in vars(section).items() if isinstance(key, Key)
}

_BROWSER_CONNEXIONS = 6
_ENDING_JOB = {
    "exit_at_end": True,
    "wait_duration": 0.0,
    "depth_in_site": v.NO_LIMIT,
    "any_type": True,
    "http_port": 0,
}
_SMALL_CRAWL = _ENDING_JOB | {
    "site_connexions": 2,
    "crawl_dir": Path("crawl"),
    "max_page_size": 1_000_000_000,
}
# Where each job's defaults differ from the daemon's.
JOB_DEFAULTS: dict[str, dict[str, object]] = {
    "run": {},
    "crawl": _SMALL_CRAWL | {"depth_by_site": False},
    "fetch": _SMALL_CRAWL | {"follow_links": False},
    "mirror": _ENDING_JOB
    | {
        "site_connexions": 10,
        "ip_connexions": 10,
        "output_mode": "none",
        "use_sitemaps": False,
        "max_page_size": 0,
        "fetch_timeout": 0.0,
        "max_links": 2_000_000,
        "max_repeats": 20,
    },
    "rooms": {"crawl_dir": Path("crawl"), "output_mode": "none"},
}
# A job that ends by itself holds nothing for long.
ENDING_DEFAULTS: dict[str, object] = {
    "retries": 4,
    "retry_wait": 2.0,
    "retry_for": 30.0,
    "max_crawl_delay": 120.0,
}
# These are read once; `reload` leaves them as they were.
START_ONLY = [
    "crawl_dir",
    "output_mode",
    "specific_search",
    "specific_set",
    "url_tags",
    "callbacks",
    "render",
    "render_browser",
    "render_sandbox",
    "http_port",
    "listen_address",
    "input_port",
    "input_address",
    "cluster",
    "cluster_name",
    "cluster_lease",
    "log_file",
    "log_size",
]


class Settings(
    Identity,
    Input,
    Scope,
    Manners,
    Rendering,
    Budgets,
    Network,
    Limits,
    Output,
    Watching,
    RoomSettings,
    Inert,
):
    def __init__(self, job: str = "run", chosen: dict[str, object] | None = None) -> None:
        """The job's defaults, under the values chosen for some attributes."""
        self.job = job
        self.chosen = chosen or {}
        vars(self).update({attribute: key.default for attribute, key in KEYS.items()})
        vars(self).update(JOB_DEFAULTS[job] | self.chosen)
        self.ip_wait_duration = self.wait_duration
        vars(self).update((ENDING_DEFAULTS if self.exit_at_end else {}) | self.chosen)

    @property
    def most_site_connexions(self) -> int:
        """A crawl of one site may grow to a browser's number, unless the user has named one."""
        grows = self.job == "crawl" and "site_connexions" not in self.chosen
        return _BROWSER_CONNEXIONS if grows else self.site_connexions

    @property
    def renders(self) -> bool:
        """A mirror copies files as they are."""
        return self.render != "no" and self.job in ("run", "crawl", "fetch")

    @property
    def is_logged_in(self) -> bool:
        # In a directory listing, "logout.php" is a file like any other.
        others = self.logins or any(header.is_credential for header in self.headers)
        return bool(self.cookie_file or (others and self.job != "mirror"))

    @property
    def agent(self) -> str:
        """The User-Agent value, as Larbin puts it together."""
        return f"{self.user_agent} {self.contact}".strip()
