"""The tables that the operator looks through: the hosts, one host, and the inputs."""

from collections.abc import Callable, Generator, Mapping
from typing import Any

from larbin_py.engine.core import Global
from larbin_py.errors import UsageError
from larbin_py.status import hosts, input_table
from larbin_py.status.why import Records

View = dict[str, Any]
_FLUSHED_AT_MOST = 200  # changed hosts; more are left to the next checkpoint


def show_view(
    g: Global,
    records: Callable[[], Records],
    name: str,
    arguments: Mapping[str, str],
    answer: Callable[[View | None], None],
) -> None:
    """Of this node. Raises UsageError for arguments that make no sense."""
    if name == "hosts":
        query, sites = hosts.parse_query(arguments), g.store.scheduler.sites
        if len(sites.changed) <= _FLUSHED_AT_MOST and not g.rolled_back:
            sites.flush()
        _step_through(g, hosts.host_table(records, query), answer)
    elif name == "host":
        answer(hosts.host_page(records(), hosts.host_in(arguments.get("host", ""))))
    elif name == "inputs":
        answer(input_table.page_of(g.feeder, input_table.parse_query(arguments)))
    else:
        raise UsageError(f"there is no view of {name}")


def _step_through(g: Global, steps: Generator[float, None, View], answer: Callable[[View], None]) -> None:
    try:
        g.poller.after(next(steps), lambda: _step_through(g, steps, answer))
    except StopIteration as end:
        answer(end.value)


def merged(name: str, arguments: Mapping[str, str], views: Mapping[str, View | None]) -> View | None:
    """One view of the whole crawl, from each node's by the node's name."""
    found = {node: view for node, view in views.items() if view}
    if name == "host":
        return hosts.merged_host([view | {"node": node} for node, view in found.items()]) if found else None
    tables = [view | {"rows": [row | {"node": node} for row in view["rows"]]} for node, view in found.items()]
    if name == "inputs":
        return input_table.merged(tables, input_table.parse_query(arguments))
    return hosts.merged_table(tables, hosts.parse_query(arguments))


def arguments_for_nodes(name: str, arguments: Mapping[str, str]) -> Mapping[str, str]:
    """What each node must be asked, for `merged` to have enough."""
    if name != "inputs":
        return arguments
    query = input_table.parse_query(arguments)
    return {"search": query.search, "rows": str(min(query.offset + query.rows, input_table.MOST_ROWS))}
