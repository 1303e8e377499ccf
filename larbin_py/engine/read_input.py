"""The phase that brings the operator's URLs into the frontier."""

from larbin_py.engine.core import Global
from larbin_py.engine.discover import record_refusals
from larbin_py.engine.requeue import queue_again
from larbin_py.frontier.bare_names import is_bare
from larbin_py.frontier.entry import BARE_NAME, PAGE, SITEMAP, Candidate
from larbin_py.inputs.arguments import TYPED
from larbin_py.inputs.seed import Batch
from larbin_py.inputs.sources import Values
from larbin_py.text import printable
from larbin_py.web.urls import origin_of

# More than sockets get: URLs that are not loaded yet cannot be served fairly.
_SLICE_SECONDS = 0.03
_URLS_A_CHECKPOINT = 50_000


def read_input(g: Global) -> None:
    until = g.poller.now + _SLICE_SECONDS
    while not g.store.frontier.trouble and (item := g.feeder.next()):
        name, batch = item
        g.feeder.count(name, batch, accept(g, batch, typed=name == TYPED))
        g.busy = True
        if g.store.known.unsaved > _URLS_A_CHECKPOINT:
            g.next_checkpoint = 0  # so that its sync still fits in a turn
            break
        if g.poller.tick() > until:
            break


def add_conf_sources(g: Global) -> None:
    if typed := [*g.settings.start_urls, *g.job.typed_urls]:
        g.feeder.add(TYPED, Values(typed))
    for path in g.settings.input_files:
        g.feeder.add_file(path)


def accept(g: Global, batch: Batch, *, typed: bool = False) -> int:
    """Offer a batch to the frontier, with no judgement of scope. Returns how many URLs were queued."""
    seeds, each = batch.seeds, g.job.reports_each_input
    if each and batch.rejected:
        lines = [(printable(line.text), 0, 0, -1, 0, PAGE, "", "", "badUrl") for line in batch.rejected]
        record_refusals(g, lines, None, [line.reason for line in batch.rejected])
    if not seeds:
        return 0
    candidates: list[Candidate] = [
        (
            url,
            0,
            0,
            -1 if depth is None else depth,
            priority,
            SITEMAP if sitemap else BARE_NAME if is_bare(url, given) else PAGE,
            tag or "",
            given if each and given != url else "",
            "",
        )
        for url, given, priority, depth, tag, sitemap, _, _ in seeds
    ]
    queued = g.store.frontier.offer(candidates, [seed.given for seed in seeds] if each else None)
    g.store.ledger.flush_urls()  # now, in this slice, and not all at once in the checkpoint
    count = len(queued)
    if special := [seed for seed in seeds if seed.login or seed.again]:
        new = {candidate[0] for candidate in queued}
        for seed in special:
            if seed.login:
                _keep_login(g, origin_of(seed.url), seed.login, typed=typed)
            count += seed.again and seed.url not in new and queue_again(g, seed.url)
    return count


def _keep_login(g: Global, origin: str, credentials: str, *, typed: bool) -> None:
    g.rules.requests.add_login(origin, credentials)
    if not typed:  # a file is not read again, but what was typed comes with every start
        g.store.db.execute("REPLACE INTO logins VALUES (?, ?)", (origin, credentials))
