"""Makes everything up to now survive a crash, in one step."""

from larbin_py.engine.core import Global
from larbin_py.engine.sequencer import enqueue
from larbin_py.engine.visit import Visit
from larbin_py.frontier.clock_steps import note_clock


def checkpoint(g: Global) -> None:
    if g.rolled_back:
        return
    store = g.store
    enqueue(g, store.frontier.take_urgent())

    # First the bytes that the commit will vouch for.
    for output in {store.warc, *store.outputs}:
        output.sync()
    store.journal.prepare()

    store.ledger.flush()
    store.known.save()
    store.queues.flush()
    store.sites.save()
    store.waits.save(g.poller.now - g.rules.pace.address_wait * store.frontier.nodes)
    store.counters.save()
    if history := g.history.to_save(g.poller.now, older_than=60 if g.running else 0):
        store.notes.set("history", history)
    store.frontier.prepare_commit()
    g.feeder.save()
    note_clock(store.db, g.poller.tick())
    store.db.commit()

    # Then all that must not be seen unless it is committed.
    store.warc.committed()
    g.feeder.committed()
    store.journal.carry_out()
    visits = (visit for visit in g.pool.active.values() if isinstance(visit, Visit) and visit.paced)
    store.waits.committed((visit.site.host, visit.address) for visit in visits)
    store.frontier.committed()
