"""The scheduler under a fake clock, with no sockets."""

import contextlib
import random

import pytest

from larbin_py.frontier import queues, scheduler, site_queues, sites, workbench
from tests.frontier.scheduler_world import Host, World

CONFS = [
    "waitDuration 5 ipWaitDuration 2",
    "waitDuration 3 ipWaitDuration 0 ipConnexions 2",
    "waitDuration 0 siteConnexions 2 ipConnexions 3",
]


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(workbench, "MIN_SITES_IN_MEMORY", 4)
    monkeypatch.setattr(workbench, "SITES_A_LOAD", 2)
    monkeypatch.setattr(workbench, "TURN_REQUESTS", 3)
    monkeypatch.setattr(sites, "MAX_IDLE_SITES", 1)
    monkeypatch.setattr(site_queues, "ENTRIES_IN_MEMORY", 1)
    monkeypatch.setattr(scheduler, "URLS_A_SORT", 7)
    monkeypatch.setattr(queues, "_IDS_A_BLOCK", 3)


@pytest.fixture
def world(tmp_path):
    with contextlib.ExitStack() as undo:

        def make(hosts, conf="", seed=0):
            random.seed(seed)  # Retries are put off by a random time.
            (folder := tmp_path / str(seed)).mkdir()
            return undo.enter_context(contextlib.closing(World(folder, hosts, conf, seed)))

        yield make


def random_hosts(dice):
    return {
        f"h{n}.test": Host(
            f"192.0.2.{dice.choice([1, 1, 2, 10 + n])}", dice.choice([0, 0, 0, 20]), dice.random() < 0.1
        )
        for n in range(dice.choice([2, 8, 25]))
    }


def random_step(world, dice):
    def url(folder="p"):
        return f"http://{dice.choice(list(world.hosts))}/{folder}/{dice.randrange(12)}"

    match dice.choices(
        ["add", "take", "settle", "wait", "rest", "commit", "crash", "other"], [3, 8, 14, 4, 3, 2, 0.6, 1]
    )[0]:
        case "add":
            urls = [url() for _ in range(dice.randrange(1, 12))]
            world.add(urls, dice.choice(["", "http://via.test/"]), dice.choice([0, 0, 0, 0, 1, 9, -1]))
        case "take":
            if not world.take() and world.lookups and world.resolver_is_up:
                world.resolve()
        case "settle" if world.tickets:
            how = dice.choices(["finish", "retry", "move", "give back"], [6, 2, 2, 1])[0]
            world.settle(dice.choice(world.tickets), how, url("target"))
        case "wait":
            world.now += dice.choice([0.01, 0.5, 2, 30])
        case "rest":
            world.take_all()
            world.check_nothing_is_left_waiting()
        case "commit":
            world.commit()
        case "crash":
            world.crash()
        case "other" if dice.random() < 0.4:
            world.resolver_is_up = not world.resolver_is_up
        case "other" if world.account.accepted:
            world.requeue(dice.choice(sorted(world.account.accepted)))


@pytest.mark.parametrize("conf", CONFS)
@pytest.mark.parametrize("memory", ["little", "plenty"])
def test_each_url_ends_once_no_wait_is_breached_and_nothing_waits_for_nothing(
    request, world, rounds, conf, memory
):
    if memory == "little":
        request.getfixturevalue("little_memory")
    for seed in range(rounds(20)):
        dice = random.Random(seed)
        web = world(random_hosts(dice), f"{conf} retries 2 retryWait 4", seed)
        for _ in range(400):
            random_step(web, dice)
        web.run_to_end()

        ledger = web.scheduler.ledger
        assert web.account.endings == dict.fromkeys(web.account.accepted, 1), seed
        assert all(ledger.ending(ledger.find(url).id) for url in web.account.accepted)
        assert web.scheduler.outcomes.total() == len(web.account.accepted)
        assert web.scheduler.backlog.settled()


@pytest.mark.parametrize("obstacle", ["a shared address", "a Crawl-delay", "a retry", "a dead resolver"])
def test_hosts_that_must_wait_hold_up_no_other(world, little_memory, obstacle):
    waiting = [f"w{n}.test" for n in range(60)]
    hosts = {f"free{n}.test": Host(f"198.51.100.{n}") for n in range(20)}
    for n, name in enumerate(waiting):
        hosts[name] = Host(
            f"192.0.2.{n % 2 if obstacle == 'a shared address' else n}", 100 * ("Crawl" in obstacle)
        )
    web = world(hosts, "waitDuration 1 ipWaitDuration 60 retryWait 1000")
    web.add([f"http://{name}/first" for name in hosts if name not in waiting])
    web.run_to_end()
    web.now += 60

    web.resolver_is_up = obstacle != "a dead resolver"
    web.add([f"http://{name}/{n}" for name in waiting for n in range(3)])
    for _ in range(3):
        web.take_all()
        for ticket in list(web.tickets):
            web.settle(ticket, "retry" if obstacle == "a retry" else "finish")
    web.add(free := [f"http://{name}/second" for name in hosts if name not in waiting])
    web.take_all()
    assert set(free) <= set(web.requests)
    assert len(web.scheduler.sites.loaded) < len(free) + 10


@pytest.mark.parametrize("state", ["unsorted", "sorted", "committed", "restarted", "in memory"])
def test_a_higher_priority_moves_a_queued_url_forward(world, state):
    web = world({"a.test": Host("192.0.2.1")}, "waitDuration 1")
    web.add(urls := [f"http://a.test/{n}" for n in range(200)])
    if state != "unsorted":
        web.scheduler.sort(web.now)
    if state in ("committed", "restarted"):
        web.commit()
    if state == "restarted":
        web.crash()
    if state == "in memory":
        web.take_all()
    web.add([urls[150]], priority=3)
    web.add([urls[2], urls[170]], priority=9)
    web.add([urls[170]], priority=1)
    web.run_to_end()
    assert web.requests == [
        urls[2],
        urls[170],
        urls[150],
        *(url for n, url in enumerate(urls) if n not in (2, 150, 170)),
    ]
