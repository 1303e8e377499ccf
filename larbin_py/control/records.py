"""What the stories of URLs and the rows of hosts are told from, in a running crawl."""

from larbin_py.engine.core import Global
from larbin_py.outputs.archiving.receipts import Receipts
from larbin_py.status.why import Records


def records_of(g: Global) -> Records:
    scheduler, rules = g.store.scheduler, g.rules
    return Records(
        scheduler.ledger,
        scheduler.sites,
        scheduler.queues,
        g.poller.now,
        rules.against,
        rules.scope.refusal,
        rules.policy,
        Receipts(g.folder.warcs),
        _halted(g),
    )


def _halted(g: Global) -> str:
    if g.ending:
        return f"The crawl has ended ({g.ending}); raise any such limit, and start it again."
    if g.disk_trouble:
        return f"The crawl is paused ({g.disk_trouble}); make room on the disk."
    return "The crawl is paused; `larbin resume` goes on with it." if g.paused else ""
