"""The scheduler under a fake clock, with no sockets."""

import contextlib
import itertools
import random

import pytest

from larbin_py.frontier import queues, scheduler, site_queues, sites, workbench
from larbin_py.frontier.workbench import SITES_A_LOAD
from larbin_py.net.failure import Failure
from larbin_py.net.resolver import QUERIES_A_NAME
from larbin_py.web.urls import host_of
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


def hosts_apart(count, name="h", **traits):
    return {f"{name}{n}.test": Host(f"192.0.2.{n}", **traits) for n in range(count)}


def urls_on(hosts, count):
    return [f"http://{host}/{n}" for host in hosts for n in range(count)]


def test_a_negative_priority_goes_last_also_behind_later_urls(world):
    web = world(hosts_apart(1), "waitDuration 1")
    last, *rest = urls_on(web.hosts, 5)
    web.add([last], priority=-1)
    web.add(rest[:2])
    web.take_all()
    web.add(rest[2:])
    web.run_to_end()
    assert web.requests == [*rest, last]


def test_a_priority_puts_its_host_before_others(world):
    web = world(hosts_apart(20), "waitDuration 0")
    web.add(urls_on(web.hosts, 1))
    web.run_to_end()
    web.now += 60
    web.add(urls_on(web.hosts, 2))
    web.scheduler.sort(web.now)
    web.add(["http://h15.test/urgent"], priority=1)
    assert web.take().url == "http://h15.test/urgent"


def test_a_block_outlives_the_requests_for_its_last_urls(world, little_memory):
    web = world(hosts_apart(1), "waitDuration 0 siteConnexions 5 ipConnexions 5")
    web.add(urls := urls_on(web.hosts, 7))
    web.scheduler.sort(web.now)
    web.commit()
    web.take_all()
    web.settle(web.tickets[0])  # robots.txt
    web.take_all()
    assert len(web.tickets) == 5
    web.commit()
    web.crash()
    web.run_to_end()
    assert web.account.endings == dict.fromkeys(urls, 1)


def test_a_new_pace_reaches_hosts_that_wait_on_disk(world, little_memory, monkeypatch):
    monkeypatch.setattr(sites, "_HOSTS_A_STEP", 3)
    web = world(hosts_apart(20), "waitDuration 1000 ipWaitDuration 0")
    web.add(urls_on(web.hosts, 1))
    web.run_to_end()
    web.add(urls_on(web.hosts, 2))
    web.take_all()
    web.commit()
    on_disk = sorted(web.hosts.keys() - web.scheduler.sites.loaded.keys())
    assert len(on_disk) > 10

    hurried = on_disk[::2]
    web.hurry(hurried, wait=1)
    web.now += 2
    web.take_all()
    assert sorted(ticket.site.host for ticket in web.tickets) == hurried


def test_hosts_on_one_address_take_turns(world):
    web = world({f"h{n}.test": Host("192.0.2.1") for n in range(6)}, "waitDuration 2 ipWaitDuration 2")
    web.add(urls_on(web.hosts, 4))
    web.run_to_end()
    assert [url[-1] for url in web.requests] == [number for number in "0123" for _ in web.hosts]


@pytest.mark.parametrize(
    ("seconds", "longest"), [(0.01, workbench.TURN_REQUESTS), (workbench.TURN_SECONDS / 4, 4)]
)
def test_a_turn_ends_after_so_many_requests_or_seconds(world, seconds, longest):
    web = world(hosts_apart(3), "waitDuration 0 siteConnexions 1")
    web.add(urls := urls_on(web.hosts, 3 * longest))
    web.run_one_at_a_time(seconds)
    assert sorted(web.requests) == sorted(urls)
    assert max(len(list(turn)) for _, turn in itertools.groupby(web.requests, host_of)) == longest


def test_hosts_on_disk_get_a_turn_before_those_in_memory_are_done(world, little_memory):
    web = world(hosts_apart(12), "waitDuration 0 siteConnexions 1")
    web.add(urls_on(web.hosts, 1))
    web.run_to_end()
    web.requests.clear()
    web.add(urls_on(web.hosts, 31))
    while web.scheduler.backlog.unsorted:
        web.scheduler.sort(web.now)
    web.run_one_at_a_time()
    first_done = next(at for at, url in enumerate(web.requests) if url.endswith("/30"))
    assert {host_of(url) for url in web.requests[:first_done]} == set(web.hosts)


def test_silent_hosts_share_half_of_the_sockets(world):
    web = world(hosts_apart(10, dead=True), "retries 5 retryWait 10")
    web.add(urls_on(web.hosts, 1))
    web.run_one_at_a_time()
    web.now += 20
    tried_again = set()
    for _ in web.hosts:
        web.take_all()
        (ticket,) = web.tickets  # This world has two sockets.
        tried_again.add(ticket.site.host)
        web.settle(ticket)
    assert tried_again == set(web.hosts)


def test_names_that_got_no_answer_share_half_of_the_lookups(world):
    silent = hosts_apart(10)
    web = world(
        silent | {"new.test": Host("198.51.100.1")}, f"dnsConnexions {4 * QUERIES_A_NAME} retryWait 10"
    )
    web.add(urls_on(silent, 1))
    web.take()
    web.take()
    assert len(web.lookups) == len(silent)
    while web.lookups:
        web.scheduler.not_resolved(web.lookups.pop(), Failure("noDNS", "no answer"), web.now)
    web.now += 20
    web.add(["http://new.test/"])
    web.take()
    web.take()
    assert [site.host in silent for site in web.lookups] == [True, True, False]


def test_hosts_that_were_just_loaded_do_not_hold_up_the_lookups_of_earlier_ones(world):
    web = world(hosts_apart(250), "")
    web.add(urls_on(web.hosts, 1))
    web.scheduler.sort(web.now)
    while web.scheduler.workbench.ready:
        assert not web.scheduler.next(web.now)
    web.take()
    assert len(web.lookups) == SITES_A_LOAD
