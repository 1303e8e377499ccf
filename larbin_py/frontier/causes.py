"""What a site, or a whole crawl, can be waiting for, and the key that would shorten the wait."""

from typing import NamedTuple


class Cause(NamedTuple):
    what: str
    text: str
    key: str = ""


_NO_KEY = "No setting would help."
WAIT_DURATION = Cause("politeness", "Each host gets {wait} s of rest between pages.", "waitDuration")
HOST_PACE = Cause("hostPace", "Hosts with a pace of their own get {wait} s of rest.", "hostPace")
CRAWL_DELAY = Cause("Crawl-delay", f"Hosts ask for {{wait}} s between pages in robots.txt. {_NO_KEY}")
RETRY_AFTER = Cause("Retry-After", f"Hosts have asked us to come back later. {_NO_KEY}")
OVERLOAD = Cause(
    "overloaded hosts",
    f"Hosts that answered 429 or 503, or far slower than usual, rest until they recover. {_NO_KEY}",
)
RETRIES = Cause("retries", "All that is left is waiting for another try.", "retryWait")
ADDRESS_WAIT = Cause("shared address", "Hosts on one address share its {wait} s of rest.", "ipWaitDuration")
ADDRESS_SOCKETS = Cause("shared address", "Hosts on one address wait for its sockets.", "ipConnexions")
SLOW_SERVERS = Cause("slow servers", f"Most of the time goes on waiting for replies. {_NO_KEY}")
SITE_SOCKETS = Cause("slow servers", "Hosts use all the sockets that they may have.", "siteConnexions")
PACED_SOCKETS = Cause("slow servers", "Hosts use all the sockets of their own pace.", "hostPace")
SOCKETS = Cause("sockets", "Hosts are ready, but every socket waits for a server.", "pagesConnexions")
LOOKUPS = Cause("DNS", "Hosts wait for their turn at the resolver.", "dnsConnexions")
SLOW_RESOLVER = Cause("DNS", "The resolver is slow to answer.", "dnsServers")
BANDWIDTH = Cause("bandwidth", "The bandwidth limit is reached.", "bondWidth")
LEASE = Cause("cluster", "URLs wait for a node to take over their hosts.", "clusterLease")
SLOW_CLUSTER = Cause("cluster", "The cluster's server is slow to answer.", "cluster")
GIVEN_BACK = Cause("network", "Requests fail on this machine's side; see its network and `ulimit -n`.")
CPU = Cause("CPU", "This process uses a whole core. More nodes would share the work.", "cluster")
SHARED_CPU = Cause("shared CPU", f"This process waits for a core that other work is using. {_NO_KEY}")
SLOW_DISK = Cause("disk", "Most of the time goes on waiting for the disk. Try a faster one.", "crawlDir")
CALLBACKS = Cause("callbacks", "The crawl stands still while a callback waits.", "callbacks")
BROWSER = Cause("browser", "Pages wait to be rendered. With idle cores, more tabs would help.", "renderTabs")

# Those that pass with time alone, so that pages come in bursts a wait apart.
RESTS = frozenset({WAIT_DURATION, HOST_PACE, CRAWL_DELAY, RETRY_AFTER, OVERLOAD, ADDRESS_WAIT})
SLOWED_BY_LOOP = frozenset(
    {SLOW_SERVERS, SITE_SOCKETS, PACED_SOCKETS, SOCKETS, ADDRESS_SOCKETS, LOOKUPS, SLOW_RESOLVER}
)
