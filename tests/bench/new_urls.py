"""What a new URL costs, from the scope to its host's queue on disk: `python -m tests.bench.new_urls [HOSTS]`.

Each page brings 35 new URLs, a fifth of them on other hosts, and there is a checkpoint every 500 pages.
"""

import random
import sys
import tempfile
import time

from larbin_py import runtime
from larbin_py.engine.job import Job
from larbin_py.frontier.links import Links
from larbin_py.jobs.call import Call
from larbin_py.jobs.session import open_session
from tests.bench.webs import SECTIONS, host_name

PAGES, NEW_A_PAGE, PAGES_A_TURN, PAGES_A_CHECKPOINT = 30_000, 35, 10, 500


def links_of_page(dice, hosts):
    own = dice.randrange(hosts)
    urls = [
        f"https://{host_name(own if dice.random() < 0.8 else dice.randrange(hosts))}/{dice.choice(SECTIONS)}/"
        f"how-to-do-the-thing-{dice.getrandbits(40):x}{'?page=2' if dice.random() < 0.1 else ''}"
        for _ in range(NEW_A_PAGE)
    ]
    return Links(urls, f"https://{host_name(own)}/", via_id=1, hops=1)


def measure(folder, hosts):
    call, dice, spent = Call("run", pieces=[f"crawlDir {folder} httpPort 0"]), random.Random(1), 0
    with open_session(call, Job(), call.settings()) as session:
        g, scheduler = session.g, session.g.store.scheduler
        runtime.started()
        for _ in range(PAGES // PAGES_A_CHECKPOINT):
            pages = [links_of_page(dice, hosts) for _ in range(PAGES_A_CHECKPOINT)]
            began = time.process_time()
            for count, links in enumerate(pages, 1):
                g.store.pipeline.follow(links)
                if count % PAGES_A_TURN == 0:
                    scheduler.sort(g.poller.tick(), at_leisure=count == PAGES_A_CHECKPOINT)
            g.checkpoint()
            spent += time.process_time() - began
        urls = scheduler.ledger.last_id
        print(
            f"{urls:,} URLs on {hosts:,} hosts, {scheduler.backlog.unsorted:,} not yet sorted: {spent / urls * 1e6:.1f} µs each"
        )


if __name__ == "__main__":
    runtime.starting()
    with tempfile.TemporaryDirectory() as scratch:
        measure(scratch, int((sys.argv[1:] or [1000])[0]))
