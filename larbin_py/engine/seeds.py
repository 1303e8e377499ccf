"""The operator's URLs, which are queued with no judgement of scope."""

from larbin_py.engine.job import Job
from larbin_py.engine.store import Store
from larbin_py.inputs.seed import Batch
from larbin_py.web.urls import origin_of, route_of


def accept(batch: Batch, job: Job, store: Store, now: float, *, typed: bool = False) -> int:
    """Returns how many URLs were queued."""
    for line in batch.rejected:
        if refusal := job.refusal_of(line):
            store.pipeline.add(refusal, line.reason)
    if store.renderer:
        batch.seeds = [seed._replace(url=seed.url + route_of(seed.given)) for seed in batch.seeds]
    queued = [url for links in job.seed_links(batch.seeds) for url in store.pipeline.add(links)]
    count = len(queued)
    if special := [seed for seed in batch.seeds if seed.login or seed.again]:
        new = set(queued)
        for seed in special:
            if seed.login:  # A file is not read again, but what was typed comes with every start.
                store.credentials.add_login(origin_of(seed.url), seed.login, keep=not typed)
            count += seed.again and seed.url not in new and store.scheduler.requeue_url(seed.url, now)
    return count
