"""What an operator does to hosts from the shell, and how they undo it."""

import json
import os
import pty

from tests.support.larbin import wait_for
from tests.support.web import page, reply


def hosts(larbin):
    return {row["host"]: row for row in map(json.loads, larbin("hosts", "--json").stdout.splitlines())}


def test_a_block_drops_queues_and_retries_at_once_and_unblocking_brings_them_back(larbin, start, web):
    web.default, web.routes = page(), {"b.shy.test/": reply(status=500)}
    urls = [web.url(f"/{n}", "a.shy.test") for n in range(4)] + [web.url(host="b.shy.test")]
    site = start("retryWait 3600", "hostPace a.shy.test 3600 1")
    site.post("/api/feed", "\n".join(urls))
    wait_for(lambda: larbin.log() and larbin.status()["retrying"])
    assert "err50X (500), next try in" in larbin("hosts", "B.shy.test:80").stdout

    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    assert larbin.spawn("block", "shy.test", stdin=theirs).wait() == 1
    for end in (ours, theirs):
        os.close(end)
    assert site.get("/api/restraints")["blocked"] == []
    said = larbin("block", "https://SHY.test/page").stdout
    assert "So far that is a.shy.test, b.shy.test. It drops 4 queued URLs." in said
    wait_for(lambda: list(larbin.outcomes().values()).count("blocked") == 4)
    row = hosts(larbin)["a.shy.test"]
    assert (row["state"], row["queued"], row["pages"], row["last_end"] > 0) == ("blocked", 0, 1, True)
    assert larbin("block").stdout == "shy.test\n"
    assert "still blocked by the entry shy.test" in larbin("unblock", "a.shy.test", expect=1).stderr

    web.routes = {}
    larbin("unblock", "shy.test")
    wait_for(lambda: larbin.outcomes()[urls[-1]] == "success")
    assert (larbin.status()["queued"], len(web.paths)) == (3, 3)  # The slow host's wait still holds.
    larbin("pace", "a.shy.test", "0")
    wait_for(lambda: set(larbin.outcomes().values()) == {"success"})


def test_a_pace_lasts_until_it_is_reset(larbin, start, web):
    web.default = page()
    site = start()
    larbin("pace", "slow.test", "3600")
    for wrong in ({"wait": "nan"}, {"wait": 1, "sockets": 0}, {"host": "10.0.0.0/8", "wait": 1}):
        assert site.ask("POST", "/api/pace", headers=site.bearer, **{"host": "a.test"} | wrong).status == 400
    site.process.kill()
    site.process.wait()
    site = start(*(f"startUrl {web.url(f'/{n}', 'www.slow.test')}" for n in range(3)))
    wait_for(larbin.log)
    assert larbin("pace").stdout.startswith("hostPace slow.test 3600 ")
    assert len(web.paths) == 1
    larbin("pace", "slow.test", "--reset")
    wait_for(lambda: len(larbin.log()) == 3)
    running = hosts(larbin)
    site.process.terminate()
    site.process.wait()
    assert (hosts(larbin), running["www.slow.test"]["pages"]) == (running, 3)


def test_an_edit_of_the_block_list_needs_no_reload_and_a_bad_one_changes_nothing(larbin, start, web):
    web.default, file = page(), larbin.folder / "blocklist.txt"
    file.write_text("a.test\n")
    site = start(f"startUrl {web.url(host='a.test')}")
    file.write_text("b.test\n192.0.2.0/99\n")
    assert "blocklist.txt:2" in wait_for(lambda: site.get("/api/restraints")["problem"])
    assert list(larbin.outcomes().values()) == ["blocked"]
    file.write_text("b.test\n192.0.2.0/24\n")
    wait_for(lambda: list(larbin.outcomes().values()) == ["success"])
    listing = site.get("/api/restraints")
    assert (listing["blocked"], listing["problem"]) == (["192.0.2.0/24", "b.test"], "")
