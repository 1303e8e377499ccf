"""The figures of the whole crawl, from those that each node reports."""

from collections import Counter
from collections.abc import Iterable

from larbin_py.frontier import causes
from larbin_py.frontier.causes import Cause
from larbin_py.frontier.host_table import FAILING_HOSTS_SHOWN
from larbin_py.frontier.shared.server import PARTITIONS, Json

SILENT_SECONDS = 3  # without a heartbeat, after which a node that still has its lease counts as stalled
_SUMMED = ("pages", "failed")
_SUMMED_BY_NAME = ("outcomes", "refused_links", "changes", "totals")
# Only running nodes count for the rest. One that is gone may have been of an older version, too.
_SUMMED_WHILE_ALIVE = ("pages_per_s", "bytes_per_s", "ended_per_s", "retrying", "inputs_total")
_LARGEST = ("longest_queue_s", "last_ending")
_OTHERS = ("state", "memory_bytes", "hosts", "failing_hosts", "limited_by", "page_sizes", "archive")
SHARED = (*_SUMMED, *_SUMMED_BY_NAME, *_SUMMED_WHILE_ALIVE, *_LARGEST, *_OTHERS)


def of_all(me: str, nodes: dict[str, Json]) -> Json:
    own, running = nodes[me], {name: node for name, node in nodes.items() if node["alive"]}
    running = {name: node for name, node in running.items() if "limited_by" in node}
    totals: Json = {name: sum(node[name] for node in nodes.values()) for name in _SUMMED}
    totals |= {name: _added(node[name] for node in nodes.values()) for name in _SUMMED_BY_NAME}
    totals |= {name: sum(node[name] for node in running.values()) for name in _SUMMED_WHILE_ALIVE}
    totals |= {name: max(node[name] for node in running.values()) for name in _LARGEST}
    sizes = (node["page_sizes"] for node in nodes.values() if "page_sizes" in node)
    failing = [row | {"node": name} for name, node in running.items() for row in node["failing_hosts"]]
    failing.sort(key=lambda row: -row["queued"] - row["failures"])
    return totals | {
        "totals": dict.fromkeys(own["totals"], 0) | totals["totals"],
        "hosts": dict.fromkeys(own["hosts"], 0) | _added(node["hosts"] for node in running.values()),
        "page_sizes": [list(map(sum, zip(*rows, strict=True))) for rows in zip(*sizes, strict=True)],
        "failing_hosts": failing[:FAILING_HOSTS_SHOWN],
        "limited_by": _limit(own, running),
        "nodes": [
            _row(name, node, is_running=name in running) | {"self": name == me}
            for name, node in sorted(nodes.items())
        ],
    }


def _added(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter()))


def _row(name: str, node: Json, *, is_running: bool) -> Json:
    return {
        "name": name,
        "pages": node["pages"],
        "state": node["state"] if node["alive"] else "gone",
        "limited_by": node["limited_by"]["what"] if is_running else "",
        "archive": node["archive"] if is_running else None,
    } | {
        field: node[field] if node["alive"] else 0 for field in ("pages_per_s", "partitions", "memory_bytes")
    }


def _limit(own: Json, running: dict[str, Json]) -> Json:
    """A node that stands still comes first, and then the one that has most hosts at work."""
    if own["state"] != "running" or not own["queued"]:
        return dict(own["limited_by"])
    for name, node in running.items():
        if (silence := own["beat"] - node["beat"]) > SILENT_SECONDS:
            text = f"The node {name} has been silent for {silence:.0f} s. Its hosts wait out its lease."
            return _only(causes.LEASE._replace(text=text))
        if node["state"] in ("paused", "waiting"):
            return dict(node["limited_by"], text=f"On the node {name}: {node['limited_by']['text']}")
    busiest = max(running.values(), key=lambda node: (node["hosts"]["working"], node["retrying"]))
    if sum(node["partitions"] for node in running.values()) < PARTITIONS and not busiest["hosts"]["working"]:
        return _only(causes.LEASE)
    return dict(busiest["limited_by"])


def _only(cause: Cause) -> Json:
    return cause._asdict() | {"hosts": [], "shares": {cause.what: 1}}
