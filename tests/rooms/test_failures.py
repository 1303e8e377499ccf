"""Rooms, end to end, while the service fails or refuses."""

import itertools
import re
import time

import pytest

from tests.rooms.service import CHAT_HOSTS, LIVE, LOGIN, Room, answer
from tests.rooms.wire import batch, comment, frame, packet
from tests.support.larbin import wait_for
from tests.support.web import redirect, reply

BOMB = batch([bytes(5_000_000)], 3)
MISHAPS = {
    "the server closed the connection": lambda chat: chat.hang_up(),
    "connection reset by peer": lambda chat: chat.reset(),
    "garbage: a packet claims 4294967295 bytes": lambda chat: chat.send(b"\xff" * 40),
    "garbage: a zlib batch is damaged": lambda chat: chat.send(packet(b"junk", 5, 2)),
    "garbage: a batch unpacks to over": lambda chat: chat.send(BOMB),
}
WEBSOCKET_MISHAPS = {
    "a bad websocket frame": lambda chat: chat.write(b"\xff" * 40),
    "the server closed": lambda chat: chat.write(frame((1001).to_bytes(2), opcode=8)),
    "a WebSocket message is over": lambda chat: chat.send(bytes(5_000_000)),
}


@pytest.mark.parametrize("transport", ["wss", "tcp"])
def test_a_broken_room_comes_back_with_a_gap_and_spares_the_others(collector, service, transport):
    mishaps = MISHAPS | (WEBSOCKET_MISHAPS if transport == "wss" else {})
    collector.join(101, 102, conf=[f"roomTransport {transport}", "roomRetryWait 0.002"])
    for count, (reason, mishap) in enumerate(mishaps.items(), 1):
        for room in (101, 102):
            service.say(room, comment(reason))
        collector.until("connected", 101, comments=count)
        service.do(lambda mishap=mishap, chat=service.chats[101]: (mishap(chat), chat.forget()))
        collector.until("connected", 101, reconnects=count)

    gaps = collector.gaps(len(mishaps))
    assert [(room, why[: len(start)]) for (room, why), start in zip(gaps, mishaps, strict=True)] == [
        (101, start) for start in mishaps
    ]
    assert collector.texts(101) == collector.texts(102) == list(mishaps)
    assert len(service.history[102]) == 1
    assert len(service.named("getDanmuInfo")) == 2, "a token is good for many connections"


def test_a_silent_link_is_found_out_and_its_gap_starts_with_the_silence(collector, service):
    collector.join(101, conf=["roomHeartbeat 0.2", "roomSilence 1"])
    chat = service.chats[101]
    service.do(lambda: (setattr(chat, "mute", True), chat.forget()))
    assert collector.gaps(1)[0] == (101, "silent for 1 s after a heartbeat")
    assert collector.rows("SELECT ended - started FROM gaps")[0][0] > 1


def test_the_server_hangs_up_when_heartbeats_are_too_rare(collector, service):
    service.heartbeat_timeout = 0.3
    collector.start(101)
    assert collector.gaps(1)[0] == (101, "the server closed the connection")


@pytest.mark.parametrize("how", ["refuse", "hang up"])
def test_a_refused_token_is_replaced_after_ever_longer_waits(collector, service, how):
    service.rooms[101].on_auth = how
    collector.start(101, 102)
    wait_for(lambda: len(service.history[101]) >= 5)
    service.rooms[101].on_auth = "accept"
    collector.until("connected", 101, 102, reconnects=0)
    tries = service.history[101]
    assert len({chat.auth["key"] for chat in tries}) == len(tries)
    for failures, (before, after) in enumerate(itertools.pairwise(tries)):
        assert after.time - before.time > 0.05 * 2**failures * 0.75


def test_it_moves_through_the_hosts_and_gives_each_a_deadline(collector, service):
    service.chat_hosts = ["no.such.test", "bad name", "wrong-certificate.test", CHAT_HOSTS[0]]
    service.rooms[101].on_auth = "ignore"
    collector.start(101, conf=["connectTimeout 1.5"])
    wait_for(lambda: service.history[101])
    service.rooms[101].on_auth, service.chat_hosts = "accept", CHAT_HOSTS
    collector.until("connected", 101)
    for cause in ("no.such.test: no such host name", "Hostname mismatch", "did not let us in within 1.5 s"):
        assert cause in collector.log
    assert len(service.named("getDanmuInfo")) == 2


def test_chat_hosts_pass_the_guard_and_the_block_list(collector, service):
    (collector.larbin.folder / "blocked.txt").write_text("b.chat.test")
    service.chat_hosts = ["a.chat.test", "127.0.0.1", "b.chat.test"]
    collector.start(101, conf=["#guarded", "blockList blocked.txt"])
    wait_for(lambda: len(service.named("getDanmuInfo")) > 1)
    assert "allowAddresses 127.0.0.1/32 end" in collector.log
    assert "b.chat.test is on the block list" in collector.log
    assert not service.dialled


def test_barred_and_missing_rooms_are_left_alone(collector, service):
    service.rooms |= {1: Room(1, is_locked=True), 2: Room(2, is_hidden=True), 3: Room(3, encrypted=True)}
    collector.start(1, 2, 3, 404, 101, conf=["roomRefresh 0.2"])
    collector.until("connected", 101)
    assert [room["detail"] for room in collector.rooms.values()] == [
        *("it is locked", "it is hidden", "it has a password", "there is no such room", "")
    ]
    assert list(service.history) == [101]

    service.rooms[101].is_locked = True
    service.say(101, {"cmd": "ROOM_LOCK", "roomid": 101, "expire": "2027-01-01 00:00:00"})
    collector.until("locked", 101)
    wait_for(lambda: not service.chats)
    service.rooms[101].is_locked = False
    assert collector.gaps(1) == [(101, "it is locked")]
    assert [call.query["id"] for call in service.named("room_init")].count("404") == 1


def test_it_fails_if_no_room_exists(collector):
    assert "none of the rooms exists" in collector.run(404, expect=1).stderr


def test_rotated_keys_are_fetched_again_with_no_pause(collector, service):
    collector.join(101)
    service.keys.reverse()
    service.tokens.clear()
    service.do(service.chats[101].hang_up)
    collector.until("connected", 101, reconnects=1)
    assert len(service.named("nav")) == 2
    assert "nothing is asked" not in collector.log


@pytest.mark.parametrize(
    ("refusal", "tries", "pause"),
    [
        (reply("<html>blocked", 412), 1, "5 min"),
        (answer(status=429, Retry_After=1200), 1, "20 min"),
        (answer(code=-412), 1, "5 min"),
        (answer(code=-352), 2, "5 min"),
    ],
    ids=["412", "429", "-412", "-352"],
)
def test_a_refusal_stops_all_asking_but_no_healthy_room(collector, service, refusal, tries, pause):
    collector.join(101, 102)
    service.overrides["getDanmuInfo"] = refusal
    service.tokens.clear()
    service.do(service.chats[102].hang_up)
    wait_for(lambda: f"nothing is asked of it for {pause}" in collector.status["summary"])
    calls = len(service.calls)
    service.say(101, comment("still here"))
    assert collector.texts(101, 1) == ["still here"]
    time.sleep(0.3)
    assert len(service.calls) == calls
    assert [call.query["id"] for call in service.named("getDanmuInfo")] == ["101", *["102"] * (1 + tries)]


def test_a_restart_keeps_the_pause(collector, service):
    service.overrides["room_init"] = answer(status=412)
    collector.start(101)
    wait_for(lambda: "nothing is asked" in collector.log)
    collector.stop(expect=1)
    calls = len(service.calls)
    last_line = collector.run(101, conf=["limitTime 0.01"], expect=1).stderr.splitlines()[-1]
    assert "no room was joined: the service refused, so nothing is asked" in last_line
    assert "HTTP 412" in last_line
    assert len(service.calls) == calls


def test_a_refused_top_list_backs_off_alone_also_after_a_restart(collector, service):
    service.overrides["getListByArea"] = answer(code=-352)
    collector.start("--top", 2)
    wait_for(lambda: "the top list is not asked for" in collector.status["summary"])
    collector.stop(expect=1)
    assert re.search("no room was joined: .*-352.*UserAgent", collector.log)

    collector.start(101, "--top", 2)
    collector.until("connected", 101)
    assert "the top list is not asked for" in collector.status["summary"]
    collector.stop()
    assert len(service.named("getListByArea")) == 2, "once, and once more with fresh keys"

    wait_for(lambda: not service.chats)
    collector.join(101)
    assert "the service refused" not in collector.log + collector.status["summary"]


def test_a_refused_top_list_is_asked_for_again_after_its_pause(collector, service):
    service.top, refusals = [102], [answer(code=-352)] * 2
    service.overrides["getListByArea"] = lambda _: refusals.pop() if refusals else None
    collector.start(101, "--top", 1, conf=["roomRefusalPause 0.5"])
    collector.until("connected", 101, 102)
    _, refused, answered = service.named("getListByArea")
    assert answered.time - refused.time > 0.5


@pytest.mark.parametrize("call", ["get_info", "info"])
def test_a_refused_title_or_name_holds_up_no_room(collector, service, call):
    service.overrides[call] = answer(code=-352)
    collector.start(conf=["roomIds 101 end"])
    wait_for(lambda: "titles and names are not asked for" in collector.status["summary"])
    collector.reload("roomIds 101 102 end")
    collector.until("connected", 102)
    assert len(service.named(call)) == 1


def test_rooms_that_were_never_joined_are_named_at_the_end(collector, service):
    service.rooms[102].is_locked = True
    collector.start(101, 102)
    collector.until("connected", 101)
    collector.until("locked", 102)
    collector.stop()
    assert "never joined 1 room: 102" in collector.log
    collector.start(102)
    collector.until("locked", 102)
    collector.stop(expect=1)
    assert "no room was joined: it is locked" in collector.log


def test_the_pause_doubles_and_ends_and_covers_a_refused_upgrade(collector, service):
    service.upgrade_reply = reply("slow down", 429)
    collector.start(101, conf=["roomRefusalPause 0.3"])
    wait_for(lambda: len(service.dialled) >= 2 and "for 0.6 s" in collector.log)
    service.upgrade_reply = None
    collector.until("connected", 101)
    first, second, third = service.dialled[:3]
    assert second - first > 0.3
    assert third - second > 0.6


@pytest.mark.parametrize("how", ["cap", "accept and hang up"])
def test_rooms_over_a_limit_on_connections_step_back(collector, service, how):
    crowd = range(1, 9)
    service.rooms |= {room: Room(room, on_auth="accept" if how == "cap" else how) for room in crowd}
    service.most_chats = 1 if how == "cap" else None
    collector.start(101, *crowd, conf=["roomRetryWait 0.01"])
    wait_for(lambda: "Collect fewer rooms" in collector.log)
    tries = 0
    while tries != (tries := len(service.dialled)):
        time.sleep(0.5)
    assert tries < 100
    (joined,) = service.chats  # Under a cap, any room may be the first to get in.
    before = len(service.history[joined])
    service.do(service.chats[joined].hang_up)
    wait_for(lambda: len(service.history[joined]) > before)


def test_bad_api_replies_are_tried_again_and_no_redirect_is_followed(collector, service):
    replies = [
        redirect(f"https://{LIVE}:{service.api_port}/elsewhere"),
        reply("<html>"),
        reply("[" * 100_000),
        reply(" " * 3_000_000),
        answer([]),
        answer({"room_id": 2**70}),
        b"",
        b"\0junk\r\n\r\n" * 200,
    ]
    service.overrides["room_init"] = lambda _: replies.pop() if replies else None
    collector.join(101, conf=["roomRetryWait 0.001", "connectTimeout 1", f"roomLogin {LOGIN}"])
    assert not replies
    assert "no reply in 1 s" in collector.log
